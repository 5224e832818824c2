//! How the commands check and write the names of pools, groups and namespaces.

use kube::ResourceExt;

use crate::api::Block;

/// Whether this is a name that Kubernetes takes for a pool. Anything else must not become part of a URL.
pub fn is_object_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '-'))
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

pub fn place(namespace: Option<&str>) -> String {
    namespace.map_or("any namespace".to_owned(), |namespace| format!("namespace {namespace}"))
}

pub fn full_name(pool: &impl ResourceExt) -> String {
    format!("{}/{}", pool.namespace().unwrap_or_default(), pool.name_any())
}

/// The kind of a pool's group and its names, such as `aws us-east-1/workers`.
pub fn group_name(block: &Block) -> String {
    format!("{} {}", block.names().kind(), block.names().path().join("/"))
}
