//! An Amazon EKS managed node group.
