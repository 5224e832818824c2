//! What Google knows of a group, beyond the core's state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::names::Place;
use super::native;
use crate::cloud::GroupState;

/// Faults of operations, and the other side of each behaviour that Google does not document.
#[derive(Clone, Default)]
pub(super) struct Quirks {
    pub hold_operations: bool,
    pub fail_next_operation: bool,
    pub other_busy_error: bool,
    pub autoscaler_blocks_resize: bool,
    pub surge_in_target_size: bool,
}

/// What an instance group has beyond the core's state. `None` is the usual value.
#[derive(Clone, Default)]
pub(super) struct Manager {
    pub is_paginated: bool,
    pub place: Option<Place>,
    pub template: Option<String>,
    pub base_name: Option<String>,
    pub description: Option<String>,
    pub update_policy: BTreeMap<String, Value>,
    pub autoscaler_mode: Option<String>,
    /// The names of instances that were deleted before they could be created.
    pub abandoned: BTreeSet<String>,
    /// The machines that it is trying to bring back, after a failure for lack of stock.
    pub preempted: BTreeSet<String>,
    /// The template that each machine was made from.
    pub launches: Arc<BTreeMap<String, String>>,
    /// The fields that are only shown again, in the shape of a group.
    pub settings: Value,
}

/// What a node pool has beyond its instance groups.
#[derive(Clone, Default)]
pub(super) struct NodePool {
    pub has_bounds_per_zone: bool,
    pub is_autopilot: bool,
    pub is_sandboxed: bool,
    /// How often its instance groups were given new templates.
    pub revision: u32,
    /// How many blue-green upgrades have begun. Each renames the instance groups.
    pub generation: u32,
    /// The machines from before the last blue-green upgrade.
    pub blue: BTreeSet<String>,
    pub config: Config,
    pub initial_node_count: Option<u32>,
    /// The fields that are only shown again, in the shape of a node pool.
    pub settings: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Config {
    pub machine_type: Option<String>,
    pub disk_size_gb: Option<u32>,
    pub spot: bool,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    /// Only in a request: a pool's are its group's tags.
    pub resource_labels: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Taint {
    pub key: String,
    #[serde(skip_serializing_if = "String::is_empty", default)]
    value: String,
    effect: Effect,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl NodePool {
    pub(super) fn machine_type(&self) -> &str {
        self.config.machine_type.as_deref().unwrap_or("e2-standard-2")
    }

    pub(super) fn disk_size(&self) -> u32 {
        self.config.disk_size_gb.unwrap_or(100)
    }

    pub(super) fn is_autopilot(group: &GroupState) -> bool {
        group.native.get::<Self>().is_some_and(|pool| pool.is_autopilot)
    }

    pub(super) fn has_blue(group: &GroupState) -> bool {
        let blue = native::<Self>(group).blue;
        group.machines.iter().any(|machine| blue.contains(&machine.id))
    }
}

/// Merges a request's fields over earlier ones, but for those at the `handled` pointers.
pub(super) fn keep(settings: &mut Value, mut given: Value, handled: &[&str]) {
    for (parent, key) in handled.iter().filter_map(|at| at.rsplit_once('/')) {
        given
            .pointer_mut(parent)
            .and_then(Value::as_object_mut)
            .and_then(|fields: &mut Map<_, _>| fields.remove(key));
    }
    json_patch::merge(settings, &given);
}

/// The usual `view`, with what requests have set.
pub(super) fn shown(mut view: Value, settings: &Value) -> Value {
    if settings.is_object() {
        json_patch::merge(&mut view, settings);
    }
    view
}
