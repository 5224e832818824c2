//! What a cloud accepts as a tag.

#[derive(Debug)]
pub struct TagRules {
    /// Whether two keys that differ only in case are one key.
    pub ignores_key_case: bool,
    /// Says what is wrong with a key and its value.
    pub check: fn(&str, &str) -> Result<(), &'static str>,
}
