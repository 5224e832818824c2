//! Reads the groups that were found, and tells which cluster each serves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::Notify;

use crate::api::Block;
use crate::cli::names::group_name;
use crate::cloud::{Accounts, Subject};
use crate::model::{Group, Lookup, UNPROPAGATED};

/// How long one group may keep the others waiting.
const PATIENCE: Duration = Duration::from_mins(5);

/// Tags whose key ends in a cluster's name.
const CLUSTER_PREFIXES: [&str; 2] =
    ["kubernetes.io/cluster/", "sigs.k8s.io/cluster-api-provider-aws/cluster/"];
/// Tags whose value is a cluster's name: the older one of AWS, kOps' on Google, and ACK's.
const CLUSTER_KEYS: [&str; 3] = ["KubernetesCluster", "k8s-io-cluster-name", "ack.aliyun.com"];

/// Reads them all together, as the operator would. One that has gone since it was found is left out.
pub async fn read(blocks: Vec<Block>, subject: fn(Block) -> Subject) -> Result<Vec<(Block, Group)>> {
    let (accounts, answered) = (Accounts::new(PATIENCE), Arc::new(Notify::new()));
    let watches = blocks.iter().map(|block| {
        let (subject, answered) = (subject(block.clone()), answered.clone());
        accounts.watch(subject, None, Arc::new(move || answered.notify_one()))
    });
    let watches = watches.collect::<Result<Vec<_>, _>>()?;

    let mut groups = Vec::new();
    for (block, watch) in blocks.into_iter().zip(watches) {
        let reading = tokio::time::timeout(PATIENCE, async {
            loop {
                match watch.latest() {
                    Some(reading) => return reading,
                    None => answered.notified().await,
                }
            }
        });
        let what = || format!("cannot read {}", group_name(&block));
        if let Lookup::Found(group) = reading.await.with_context(what)?.with_context(what)? {
            groups.push((block, Arc::unwrap_or_clone(group)));
        }
    }
    Ok(groups)
}

/// Whether or not they reach its machines.
pub fn tags(group: &Group) -> BTreeMap<String, String> {
    let plain = |value: &str| value.strip_suffix(UNPROPAGATED).unwrap_or(value).to_owned();
    group.tags.iter().map(|(key, value)| (key.clone(), plain(value))).collect()
}

/// The cluster of a managed pool.
pub fn cluster_of(block: &Block) -> Option<String> {
    serde_json::json!(block)[block.names().kind()]["cluster"].as_str().map(str::to_owned)
}

pub fn tagged_clusters(tags: &BTreeMap<String, String>) -> impl Iterator<Item = &str> {
    tags.iter().filter_map(|(key, value)| {
        let in_key = CLUSTER_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix));
        in_key.or(CLUSTER_KEYS.contains(&key.as_str()).then_some(value))
    })
}
