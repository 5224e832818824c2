//! An Azure AKS agent pool.
