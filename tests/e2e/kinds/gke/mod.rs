//! A Google GKE node pool.
