//! A pool's name, from its group's. It depends on no other group, so that a later import renames nothing.

use sha2::{Digest, Sha256};

use crate::api::Block;
use crate::cli::names::is_object_name;

/// So that the name can also be a label's value.
const LONGEST: usize = 63;
const HASH_DIGITS: usize = 6;

pub fn of(block: &Block, cluster: Option<&str>) -> String {
    let (kind, path) = (block.names().kind(), block.names().path());
    let own = path.last().copied().unwrap_or_default();
    // With nothing between its scope and itself, a group's name is unique as it stands.
    if path.len() == 2 && own.len() <= LONGEST && is_object_name(own) {
        return own.to_owned();
    }
    let lower = format!("{} {own}", cluster.unwrap_or_default()).to_ascii_lowercase();
    let words: Vec<_> =
        lower.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let mut stem = if words.is_empty() { kind.to_owned() } else { words.join("-") };
    stem.truncate(LONGEST - HASH_DIGITS - 1);
    let hash = hex::encode(Sha256::digest(format!("{kind}\0{}", path.join("\0"))));
    format!("{}-{}", stem.trim_end_matches('-'), &hash[..HASH_DIGITS])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn name(group: &str) -> String {
        of(
            &serde_json::from_value(json!({"aws": {"region": "us-east-1", "autoScalingGroup": group}}))
                .unwrap(),
            None,
        )
    }

    #[test]
    fn names_never_change() {
        assert_eq!(name("nodes.example.com"), "nodes.example.com");
        assert_eq!(name("Prod_Workers (new)"), "prod-workers-new-c4ede0");
    }

    proptest! {
        #[test]
        fn any_name_becomes_a_valid_one_of_its_own(group in "\\PC{1,100}") {
            let (one, other) = (name(&group), name(&format!("{group}_")));
            prop_assert!(is_object_name(&one) && one.len() <= LONGEST, "{one}");
            prop_assert_ne!(one, other);
        }
    }
}
