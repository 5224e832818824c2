//! A YAML or JSON document that knows the line of each of its keys.

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

pub const MOST_BYTES: usize = 16 << 20;
const MOST_DEPTH: usize = 64;
const MOST_VALUES: usize = 2_000_000;
/// How many values the aliases of one document may stand for.
const MOST_ALIASED: usize = 100_000;
/// The weight of a value without its text.
const VALUE_WEIGHT: usize = 16;

pub enum Node {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

pub struct Entry {
    pub key: String,
    pub line: u64,
    pub value: Node,
}

pub fn parse(bytes: &[u8]) -> Result<Vec<Node>> {
    ensure!(bytes.len() <= MOST_BYTES, "is larger than {} MiB", MOST_BYTES >> 20);
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MOST_DEPTH,
            max_nodes: MOST_VALUES,
            max_events: 2 * MOST_VALUES,
            max_documents: MOST_VALUES,
            // Hundreds of pools may well share one anchor.
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MOST_ALIASED },
        // As kubectl reads them.
        legacy_octal_numbers: true,
        // Only a pool is held to having each key once.
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::PassThrough,
        emit_comments: false,
        with_snippet: false,
    };
    let yaml = separate_json_objects(bytes);
    let mut reader = yaml.as_slice();
    // The parser's budgets start anew with each document.
    let mut weight = 0;
    let documents = serde_saphyr::read_with_options(&mut reader, options).map(|document| {
        let document: Node = document.map_err(|error| {
            anyhow!("{}", error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
        })?;
        weight += document.weight();
        ensure!(weight <= 2 * MOST_BYTES, "holds too many values once its aliases are expanded");
        Ok(document)
    });
    documents.collect()
}

/// kubectl takes JSON objects one after another, as jq prints them. YAML needs a marker between them, which
/// goes on the object's own line so that lines keep their numbers.
fn separate_json_objects(mut rest: &[u8]) -> Vec<u8> {
    let mut yaml = Vec::with_capacity(rest.len());
    while let Some(next) = start_of_second_object(rest) {
        let object = rest[..next].trim_ascii_end();
        let breaks = rest[object.len()..next].iter().filter(|&&byte| byte == b'\n').count();
        yaml.extend_from_slice(object);
        yaml.extend(std::iter::repeat_n(b'\n', breaks.max(1)).chain(*b"--- "));
        rest = &rest[next..];
    }
    yaml.extend_from_slice(rest);
    yaml
}

fn start_of_second_object(bytes: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let after = bytes[values.byte_offset()..].trim_ascii_start();
    after.starts_with(b"{").then_some(bytes.len() - after.len())
}

impl Node {
    pub fn entries(&self) -> &[Entry] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().rfind(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        if let Self::Scalar(value) = self.get(key)? { value.as_str() } else { None }
    }

    pub fn first_line(&self) -> u64 {
        self.entries().first().map_or(1, |entry| entry.line)
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Scalar(value) => value.clone(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(entries) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect()
            }
        }
    }

    fn weight(&self) -> usize {
        VALUE_WEIGHT
            + match self {
                Self::Scalar(value) => value.as_str().map_or(0, str::len),
                Self::List(items) => items.iter().map(Self::weight).sum(),
                Self::Map(entries) => {
                    entries.iter().map(|entry| entry.key.len() + entry.value.weight()).sum()
                }
            }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    /// kubectl sends `3.0` as 3.
    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Scalar(value.to_string().parse::<i64>().map_or(value.into(), Value::from)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Node>()? {
            entries.push(Entry { line: key.defined.line(), key: key.value, value });
        }
        Ok(Node::Map(entries))
    }
}
