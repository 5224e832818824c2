//! How GKE shows a node pool.

use serde_json::{Value, json};

use crate::cloud::{Change, GroupState, LaunchFailure, Life};
use crate::fronts::Kind;
use crate::fronts::google::compute::Mig;
use crate::fronts::google::operation::Operation;
use crate::fronts::google::state::{NodePool, shown};
use crate::fronts::google::{names, native};

pub(super) const VERSION: &str = "1.34.1-gke.1000";
const NEXT_VERSION: &str = "1.35.1-gke.500";

/// The latest first.
pub(super) const VERSIONS: [&str; 3] = ["1.35.2-gke.100", NEXT_VERSION, VERSION];
pub(super) const IMAGE_TYPES: [&str; 2] = ["COS_CONTAINERD", "UBUNTU_CONTAINERD"];

/// GKE adds this resource label by itself.
pub(super) const PROVISIONING_MODEL: &str = "goog-gke-node-pool-provisioning-model";

/// The key of the label and the taint that GKE gives a gVisor node pool. No request may name it.
pub(super) const SANDBOX: &str = "sandbox.gke.io/runtime";

/// The operation that GKE itself runs while a test has the pool upgrading or busy.
pub(in crate::fronts::google) fn maintenance(group: &GroupState) -> Option<Operation> {
    let kind = match group.key.kind {
        Kind::Gke if is_upgrading(group) && !group.runs_upgrade() => "UPGRADE_NODES",
        Kind::Gke if group.knobs.busy => "AUTO_REPAIR_NODES",
        _ => return None,
    };
    Some(Operation::maintenance(kind, &group.key, group.serial, group.created))
}

pub(super) fn control_plane<'a>(mut pools: impl Iterator<Item = &'a GroupState>) -> &'static str {
    if pools.any(|pool| pool.upgrade.has_new_control_plane) { NEXT_VERSION } else { VERSION }
}

pub(super) fn version(group: &GroupState) -> &str {
    group.upgrade.version.as_deref().unwrap_or(VERSION)
}

pub(super) fn etag(group: &GroupState) -> String {
    let pool = native::<NodePool>(group);
    let config = json!([
        pool.machine_type(),
        pool.disk_size(),
        pool.config.labels,
        pool.config.taints,
        pool.settings,
        version(group)
    ]);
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
    let mut labels = pool.config.labels.clone();
    let mut taints: Vec<_> = pool.config.taints.iter().map(|taint| json!(taint)).collect();
    if pool.is_sandboxed {
        labels.insert(SANDBOX.into(), "gvisor".into());
        taints.push(json!({"key": SANDBOX, "value": "gvisor", "effect": "NO_SCHEDULE"}));
    }
    let condition = condition(group);
    let status = match running.iter().find(|operation| operation.groups.contains(&group.key)) {
        _ if group.life == Life::Deleting => "STOPPING",
        Some(operation) if operation.kind == "CREATE_NODE_POOL" => "PROVISIONING",
        Some(_) => "RECONCILING",
        None if condition.is_some() => "RUNNING_WITH_ERROR",
        None => "RUNNING",
    };
    let view = json!({
        "name": group.key.name,
        "selfLink": names::pool_link(&group.key),
        "etag": etag(group),
        "version": version(group),
        "management": {"autoRepair": false, "autoUpgrade": false},
        "maxPodsConstraint": {"maxPodsPerNode": "110"},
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
            "diskType": "pd-balanced",
            "serviceAccount": "default",
            "spot": pool.config.spot,
            "labels": (!labels.is_empty()).then_some(labels),
            "taints": taints,
            "sandboxConfig": pool.is_sandboxed.then(|| json!({"type": "GVISOR"})),
            "resourceLabels": resource_labels,
        },
    });
    shown(view, &pool.settings)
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

/// A shortage stays on the node pool after it has passed.
fn condition(group: &GroupState) -> Option<Value> {
    let failure = group.activities.iter().rev().find_map(|activity| match activity.change {
        Change::LaunchFailed(failure) => Some(failure),
        _ => None,
    });
    let (code, message) = match failure? {
        LaunchFailure::Quota => ("GCE_QUOTA_EXCEEDED", "Quota 'CPUS' exceeded."),
        LaunchFailure::NoCapacity => ("GCE_STOCKOUT", "The zone does not have enough resources available."),
    };
    Some(json!({"code": code, "canonicalCode": "RESOURCE_EXHAUSTED", "message": message}))
}
