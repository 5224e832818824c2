//! A spec's definition as an agent pool's properties, and how an agent pool differs from it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::agent_pool::AgentPool;
use super::size::write_autoscaler;
use super::word::Word;
use crate::api::block::Taint;
use crate::api::block::aks::{Definition, Mode};
use crate::model::{Bounds, Creation, DefinitionDrift};

/// AKS adds labels and taints of its own, as it does to every Spot pool.
const AKS_PREFIX: &str = "kubernetes.azure.com/";

pub fn new_agent_pool(definition: &Definition, creation: &Creation) -> Value {
    let mode = definition.mode.unwrap_or(Mode::User);
    let floor = u32::from(mode == Mode::System);
    let mut properties = json!({
        "type": "VirtualMachineScaleSets",
        "count": creation.target.max(floor),
        "vmSize": definition.vm_size,
        "mode": mode,
        "availabilityZones": definition.availability_zones,
        "vnetSubnetID": definition.vnet_subnet_id,
        "podSubnetID": definition.pod_subnet_id,
        "osDiskSizeGB": definition.os_disk_size_gb,
        "scaleSetPriority": definition.scale_set_priority,
        "nodeLabels": definition.labels,
        "nodeTaints": definition.taints.as_ref().map(|taints| taints.iter().map(spell).collect::<Vec<_>>()),
        "tags": creation.tags,
    });
    if let Some(properties) = properties.as_object_mut() {
        properties.retain(|_, value| !value.is_null());
    }
    if creation.autoscaled {
        let Bounds { min, max } = creation.bounds;
        write_autoscaler(&mut properties, Some(Bounds { min: min.max(floor), max: max.max(floor) }));
    }
    properties
}

/// Edits the properties that `pool` was read from. An empty list is sent as one, since AKS may keep what a
/// write leaves out.
pub fn mend(definition: &Definition, pool: &AgentPool, properties: &mut Value) {
    if let Some(mode) = definition.mode {
        properties["mode"] = json!(mode);
    }
    if let Some(labels) = &definition.labels {
        let kept = pool.node_labels.iter().flatten().filter(|(key, _)| key.starts_with(AKS_PREFIX));
        let wanted = labels.iter().filter(|(key, _)| !key.starts_with(AKS_PREFIX));
        properties["nodeLabels"] = json!(kept.chain(wanted).collect::<BTreeMap<_, _>>());
    }
    if let Some(taints) = &definition.taints {
        let kept = pool.node_taints.iter().flatten().filter(|taint| taint.starts_with(AKS_PREFIX)).cloned();
        properties["nodeTaints"] = kept.chain(users_own(taints.iter().map(spell))).collect();
    }
}

pub fn drift(definition: &Definition, pool: &AgentPool) -> DefinitionDrift {
    let word = |word: &Option<Word>, usual: &str| word.as_ref().map_or(usual, |word| &word.0).to_owned();
    let zones = |zones: &Vec<String>| listed(zones.iter().cloned().collect());
    let labels = |labels: &BTreeMap<String, String>| {
        listed(users_own(labels.iter().map(|(key, value)| format!("{key}={value}"))))
    };
    // A taint without a value is spelled with or without the equals sign.
    let taints = |taints: Vec<String>| listed(users_own(taints.iter().map(|it| it.replace("=:", ":"))));

    let mendable = [
        ("mode", word(&pool.mode, "User"), definition.mode.map(|mode| format!("{mode:?}"))),
        (
            "labels",
            pool.node_labels.as_ref().map(labels).unwrap_or_default(),
            definition.labels.as_ref().map(labels),
        ),
        (
            "taints",
            taints(pool.node_taints.clone().unwrap_or_default()),
            definition.taints.as_ref().map(|it| taints(it.iter().map(spell).collect())),
        ),
    ];
    let refused = [
        ("vmSize", pool.size.vm_sizes().join(", "), Some(definition.vm_size.clone())),
        (
            "availabilityZones",
            pool.availability_zones.as_ref().map(zones).unwrap_or_default(),
            definition.availability_zones.as_ref().map(zones),
        ),
        ("vnetSubnetID", pool.vnet_subnet_id.clone().unwrap_or_default(), definition.vnet_subnet_id.clone()),
        ("podSubnetID", pool.pod_subnet_id.clone().unwrap_or_default(), definition.pod_subnet_id.clone()),
        (
            "osDiskSizeGB",
            pool.os_disk_size_gb.map(|size| size.to_string()).unwrap_or_default(),
            definition.os_disk_size_gb.map(|size| size.to_string()),
        ),
        (
            "scaleSetPriority",
            word(&pool.scale_set_priority, "Regular"),
            definition.scale_set_priority.map(|priority| format!("{priority:?}")),
        ),
    ];
    DefinitionDrift {
        outdates: false,
        mendable: differences(mendable, str::eq),
        refused: differences(refused, str::eq_ignore_ascii_case),
    }
}

/// Each field comes with its value in AKS, and its value in the spec if it has one.
fn differences(
    fields: impl IntoIterator<Item = (&'static str, String, Option<String>)>,
    agree: fn(&str, &str) -> bool,
) -> Vec<String> {
    let differing = fields.into_iter().filter_map(|(name, actual, wanted)| {
        let wanted = wanted.filter(|wanted| !agree(&actual, wanted))?;
        Some(format!("{name} ({actual:?} in AKS, {wanted:?} in the spec)"))
    });
    differing.collect()
}

fn users_own(entries: impl Iterator<Item = String>) -> BTreeSet<String> {
    entries.filter(|entry| !entry.starts_with(AKS_PREFIX)).collect()
}

fn listed(entries: BTreeSet<String>) -> String {
    Vec::from_iter(entries).join(", ")
}

fn spell(Taint { key, value, effect }: &Taint) -> String {
    format!("{key}={value}:{effect:?}")
}
