//! What a Node says of its route and its disks.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::slim::SlimNode;
use crate::model::{NodeFittings, NodeId};

const DISK_PREFIX: &str = "disk.machinepool.dev/";
const CONDITION: &str = "NetworkUnavailable";

pub fn of(node: &SlimNode) -> NodeFittings {
    let labels = node.metadata.labels.iter().flatten();
    NodeFittings {
        is_routed: node.status.conditions.iter().any(|it| it.r#type == CONDITION && it.status == "False"),
        disks: labels.filter_map(|(key, _)| key.strip_prefix(DISK_PREFIX)).map(str::to_owned).collect(),
    }
}

/// The merge patch that leaves the labels of exactly these disks, unless the Node has them.
pub fn labels_patch(node: &SlimNode, disks: &[String]) -> Option<Value> {
    let present = of(node).disks;
    let label =
        |disk: &String| (format!("{DISK_PREFIX}{disk}"), json!(disks.contains(disk).then_some("true")));
    let labels: Map<_, _> = present.iter().chain(disks).map(label).collect();
    (present != disks)
        .then(|| json!({"metadata": {"resourceVersion": node.metadata.resource_version, "labels": labels}}))
}

/// A strategic patch of status, with the reason that Kubernetes' own route controller gives.
pub fn routed_patch(node: &NodeId, now: Timestamp) -> Value {
    let now = format!("{now:.0}");
    let condition = json!({
        "type": CONDITION, "status": "False", "reason": "RouteCreated", "message": "machinepool found or made a route",
        "lastTransitionTime": now, "lastHeartbeatTime": now,
    });
    json!({"metadata": {"uid": node.uid}, "status": {"conditions": [condition]}})
}
