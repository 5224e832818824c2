//! What `--full` adds to a manifest: all that the group has, in words that change nothing.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::api::{Autoscaling, Block};
use crate::cli::names::group_name;
use crate::cli::terminal;
use crate::cloud;
use crate::model::{Group, MAKER_TAG, UNPROPAGATED};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    min_replicas: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_replicas: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    autoscaling: Option<Autoscaling>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    tags: BTreeMap<String, String>,
}

/// Returns the block with its definition, and says on stderr what is left out.
pub fn express(block: &Block, group: &Group) -> Result<(Block, Settings)> {
    let export = group.export.as_deref().cloned().unwrap_or_default();
    let mut defined = json!(block);
    defined[block.names().kind()]["definition"] = export.definition;

    let (check, mut tags) = (cloud::tag_rules(block).check, group.tags.clone());
    // The operator's tags always reach the machines, so stating one that does not would change the group.
    let unpropagated = tags
        .extract_if(.., |_, value| value.ends_with(UNPROPAGATED))
        .map(|(key, _)| format!("the tag {key}"));
    let left_out: Vec<_> = export.left_out.into_iter().chain(unpropagated).collect();
    tags.retain(|key, value| key != MAKER_TAG && check(key, value).is_ok());
    if !left_out.is_empty() {
        terminal::note(&format!("Left out of {}: {}", group_name(block), left_out.join(", ")));
    }

    let (min_replicas, max_replicas) = group.bounds.map(|bounds| (bounds.min, bounds.max)).unzip();
    let autoscaling = (group.autoscaler_switch == Some(true)).then_some(Autoscaling::Enabled);
    Ok((serde_json::from_value(defined)?, Settings { min_replicas, max_replicas, autoscaling, tags }))
}
