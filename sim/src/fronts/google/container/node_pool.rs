//! What a node pool has beyond its instance groups, and how GKE shows it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pool_link;
use crate::cloud::{GroupState, LaunchFailure, Life};
use crate::fronts::Kind;
use crate::fronts::google::compute::Mig;
use crate::fronts::google::operation::Operation;
use crate::fronts::google::{names, native};

pub(super) const VERSION: &str = "1.34.1-gke.1000";
/// GKE adds this resource label by itself.
pub(super) const PROVISIONING_MODEL: &str = "goog-gke-node-pool-provisioning-model";

#[derive(Clone, Default)]
pub(in crate::fronts::google) struct NodePool {
    pub has_bounds_per_zone: bool,
    /// How many blue-green upgrades have begun. Each renames the instance groups.
    pub generation: u32,
    /// The machines from before the last blue-green upgrade.
    pub blue: BTreeSet<String>,
    pub(super) config: Config,
    pub(super) initial_node_count: Option<u32>,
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
    key: String,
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
    pub(in crate::fronts::google) fn machine_type(&self) -> &str {
        self.config.machine_type.as_deref().unwrap_or("e2-standard-2")
    }

    pub(super) fn disk_size(&self) -> u32 {
        self.config.disk_size_gb.unwrap_or(100)
    }

    pub(in crate::fronts::google) fn has_blue(group: &GroupState) -> bool {
        let blue = native::<Self>(group).blue;
        group.machines.iter().any(|machine| blue.contains(&machine.id))
    }
}

/// The operation that GKE itself runs while a test has the pool upgrading or busy.
pub(in crate::fronts::google) fn maintenance(group: &GroupState) -> Option<Operation> {
    let kind = match group.key.kind {
        Kind::Gke if is_upgrading(group) => "UPGRADE_NODES",
        Kind::Gke if group.knobs.busy => "AUTO_REPAIR_NODES",
        _ => return None,
    };
    Some(Operation::maintenance(kind, &group.key, group.serial, group.created))
}

pub(super) fn etag(group: &GroupState) -> String {
    let pool = native::<NodePool>(group);
    let config = json!([pool.machine_type(), pool.disk_size(), pool.config.labels, pool.config.taints]);
    format!("{:016x}", names::digest((group.serial, config, &group.tags, group.zones(), autoscaling(group))))
}

pub(super) fn view(group: &GroupState, running: &[Operation]) -> Value {
    let (pool, migs) = (native::<NodePool>(group), Mig::all(group));
    let urls = |is_blue| migs.iter().filter(|mig| mig.is_blue == is_blue).map(Mig::link).collect::<Value>();
    let blue_green = NodePool::has_blue(group).then(|| {
        json!({"blueGreenInfo": {
            "phase": "NODE_POOL_SOAKING",
            "blueInstanceGroupUrls": urls(true),
            "greenInstanceGroupUrls": urls(false),
        }})
    });
    let mut resource_labels = group.tags.clone();
    resource_labels
        .insert(PROVISIONING_MODEL.into(), if pool.config.spot { "spot" } else { "on-demand" }.into());
    let condition = condition(group);
    let status = match running.iter().find(|operation| operation.groups.contains(&group.key)) {
        _ if group.life == Life::Deleting => "STOPPING",
        Some(operation) if operation.kind == "CREATE_NODE_POOL" => "PROVISIONING",
        Some(_) => "RECONCILING",
        None if condition.is_some() => "RUNNING_WITH_ERROR",
        None => "RUNNING",
    };
    json!({
        "name": group.key.name,
        "selfLink": pool_link(&group.key),
        "etag": etag(group),
        "version": VERSION,
        "status": status,
        "conditions": condition.as_slice(),
        "locations": group.zones(),
        "initialNodeCount": pool.initial_node_count.unwrap_or(1),
        "instanceGroupUrls": migs.iter().map(Mig::link).collect::<Value>(),
        "autoscaling": autoscaling(group),
        "upgradeSettings":
            if pool.generation > 0 { json!({"strategy": "BLUE_GREEN"}) } else { json!({"strategy": "SURGE", "maxSurge": 1}) },
        "updateInfo": blue_green,
        "config": {
            "machineType": pool.machine_type(),
            "diskSizeGb": pool.disk_size(),
            "imageType": "COS_CONTAINERD",
            "spot": pool.config.spot,
            "labels": (!pool.config.labels.is_empty()).then_some(&pool.config.labels),
            "taints": pool.config.taints,
            "resourceLabels": resource_labels,
        },
    })
}

fn is_upgrading(group: &GroupState) -> bool {
    group.knobs.surge > 0 || NodePool::has_blue(group)
}

fn autoscaling(group: &GroupState) -> Value {
    let zones = group.parts.len() as u32;
    if !group.knobs.autoscaler {
        json!({})
    } else if native::<NodePool>(group).has_bounds_per_zone {
        json!({"enabled": true, "minNodeCount": group.min / zones, "maxNodeCount": group.max / zones})
    } else {
        json!({"enabled": true, "totalMinNodeCount": group.min, "totalMaxNodeCount": group.max})
    }
}

fn condition(group: &GroupState) -> Option<Value> {
    let is_short = group.machines.iter().filter(|machine| machine.counts()).count() < group.target() as usize;
    let (code, message) = match group.knobs.launch_failure.filter(|_| is_short)? {
        LaunchFailure::Quota => ("GCE_QUOTA_EXCEEDED", "Quota 'CPUS' exceeded."),
        LaunchFailure::NoCapacity => ("GCE_STOCKOUT", "The zone does not have enough resources available."),
    };
    Some(json!({"code": code, "canonicalCode": "RESOURCE_EXHAUSTED", "message": message}))
}
