//! An Alibaba Cloud ESS scaling group.
