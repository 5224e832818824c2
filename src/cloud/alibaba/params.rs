//! The parameters of an RPC call, which are flat: lists and structures are spelled into the names.

use std::collections::BTreeMap;
use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// All but the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Default)]
pub struct Params(BTreeMap<String, String>);

impl Params {
    pub fn with(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.0.insert(name.into(), value.to_string());
        self
    }

    pub fn with_optional(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |params, value| params.with(name, value))
    }

    /// `Name.1`, `Name.2` and so on.
    pub fn with_list(self, name: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        (1..).zip(values).fold(self, |params, (index, value)| params.with(format!("{name}.{index}"), value))
    }

    /// The fields of an object, each spelled as its shape calls for.
    pub fn with_all(self, prefix: &str, value: &Value) -> Self {
        let name =
            |key: &dyn Display| if prefix.is_empty() { key.to_string() } else { format!("{prefix}.{key}") };
        match value {
            Value::Null => self,
            Value::Object(fields) => {
                fields.iter().fold(self, |params, (key, value)| params.with_all(&name(key), value))
            }
            Value::Array(items) => {
                (1..).zip(items).fold(self, |params, (index, item)| params.with_all(&name(&index), item))
            }
            Value::String(text) => self.with(prefix, text),
            other => self.with(prefix, other),
        }
    }

    /// In the one spelling that a signature covers.
    pub fn query(&self) -> String {
        let encode = |text| utf8_percent_encode(text, ESCAPED);
        let pairs = self.0.iter().map(|(name, value)| format!("{}={}", encode(name), encode(value)));
        pairs.collect::<Vec<_>>().join("&")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_sorted_and_escapes_all_but_unreserved_characters() {
        let params = Params::default().with("Value", "a b*~+&=/é").with_list("Ids", ["x", "y"]);
        assert_eq!(params.query(), "Ids.1=x&Ids.2=y&Value=a%20b%2A~%2B%26%3D%2F%C3%A9");
    }
}
