//! A Node, in the model's terms.

use ipnet::Ipv4Net;

use super::hints::{self, OWNS_SCALE_DOWN_DISABLED, SCALE_DOWN_DISABLED};
use super::slim::SlimNode;
use super::{fittings, labels, marks, warning};
use crate::api::annotations::REPLACE;
use crate::model::{Node, NodeId, Preference, ProviderId};

pub const REMOVE_FIRST: &str = "machinepool.dev/remove-first";
const ZONE: &str = "topology.kubernetes.io/zone";
const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
const TO_BE_DELETED_TAINT: &str = "ToBeDeletedByClusterAutoscaler";

pub fn view(node: &SlimNode) -> Node {
    let (meta, ready) = (&node.metadata, node.status.conditions.iter().find(|it| it.r#type == "Ready"));
    let created = meta.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default();
    let addresses = node.status.addresses.iter().filter(|address| address.type_ == "InternalIP");
    Node {
        id: NodeId { name: meta.name.clone().unwrap_or_default(), uid: meta.uid.clone().unwrap_or_default() },
        provider_id: ProviderId(node.spec.provider_id.clone()),
        created,
        addresses: addresses.filter_map(|address| address.address.parse().ok()).collect(),
        ready: ready.is_some_and(|ready| ready.status == "True"),
        ready_changed: ready
            .and_then(|ready| ready.last_transition_time.as_ref())
            .map_or(created, |time| time.0),
        conditions: conditions(node),
        zone: node.label(ZONE).unwrap_or_default().to_owned(),
        version: node.status.info.kubelet_version.clone(),
        pod_range: node
            .spec
            .pod_cidrs
            .iter()
            .find_map(|range| range.parse().ok())
            .map(|range: Ipv4Net| range.trunc()),
        fittings: fittings::of(node),
        warning: warning::of(node, created),
        cordoned: node.spec.unschedulable,
        deleted: meta.deletion_timestamp.is_some(),
        preference: preference(node),
        marking: marks::in_force(node),
        hint: hints::in_force(node),
        taints: node
            .spec
            .taints
            .iter()
            .filter(|it| it.effect != "PreferNoSchedule")
            .map(|it| it.key.clone())
            .collect(),
        wants_replacing: node.annotation(REPLACE) == Some("true"),
        label: labels::of(node),
    }
}

/// Those that every sound Node has would only take up memory.
fn conditions(node: &SlimNode) -> Vec<(String, String)> {
    let is_usual = |type_: &str, status: &str| {
        type_ == "Ready" && status == "True"
            || status == "False" && (type_.ends_with("Pressure") || type_ == "NetworkUnavailable")
    };
    let telling = node.status.conditions.iter().filter(|it| !is_usual(&it.r#type, &it.status));
    telling.map(|it| (it.r#type.clone(), it.status.clone())).collect()
}

fn preference(node: &SlimNode) -> Preference {
    let says = |key| node.annotation(key).is_some_and(|value| value != "false");
    if says(SCALE_DOWN_DISABLED) && !says(OWNS_SCALE_DOWN_DISABLED) || says(DO_NOT_DISRUPT) {
        Preference::Never
    } else if says(REMOVE_FIRST) || node.spec.taints.iter().any(|taint| taint.key == TO_BE_DELETED_TAINT) {
        Preference::First
    } else {
        Preference::None
    }
}
