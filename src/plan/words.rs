//! Phrases that messages share.

use sha2::{Digest, Sha256};

/// "1 machine", "2 machines".
pub fn machines(count: impl TryInto<u32>) -> String {
    match count.try_into().unwrap_or(u32::MAX) {
        1 => "1 machine".to_owned(),
        count => format!("{count} machines"),
    }
}

/// The first few of a list, and how many more there are.
pub fn first_few(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let few = items.by_ref().take(3).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => few,
        more => format!("{few} and {more} more"),
    }
}

/// Short enough for status, and changes whenever the settings do.
pub fn digest(settings: &serde_json::Value) -> String {
    hex::encode(&Sha256::digest(settings.to_string())[..8])
}
