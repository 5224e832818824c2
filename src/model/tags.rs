//! What a cloud accepts as a tag.

/// Follows the value of a tag that does not reach new machines, so that one in the spec is set again.
pub const UNPROPAGATED: &str = " (not propagated)";

#[derive(Debug)]
pub struct TagRules {
    /// Whether two keys that differ only in case are one key.
    pub ignores_key_case: bool,
    /// Says what is wrong with a key and its value.
    pub check: fn(&str, &str) -> Result<(), &'static str>,
}

/// Names the pool that made a group. Its key and value are valid on every cloud.
pub const MAKER_TAG: &str = "machinepool-pool";
