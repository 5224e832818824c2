//! What the commands for people ask of the cluster.
