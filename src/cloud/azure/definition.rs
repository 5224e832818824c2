//! A spec's definition as an agent pool's properties, and an agent pool as a definition.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::agent_pool::{AgentPool, Properties};
use super::size::write_autoscaler;
use crate::api::block::Taint;
use crate::api::block::aks::{Definition, Mode, TABLE};
use crate::cloud::definition;
use crate::model::{Bounds, Creation, DefinitionDrift, Export};

/// AKS adds labels and taints of its own, as it does to every Spot pool.
const AKS_PREFIX: &str = "kubernetes.azure.com/";

/// What AKS only reports.
const OUTPUTS: [&str; 6] = [
    "/eTag",
    "/provisioningState",
    "/powerState",
    "/status",
    "/currentOrchestratorVersion",
    "/virtualMachineNodesStatus",
];

pub fn new_agent_pool(wanted: &Definition, creation: &Creation) -> Value {
    let mode = wanted.mode.unwrap_or(Mode::User);
    let floor = u32::from(mode == Mode::System);
    // A new agent pool gets the newest image.
    let wanted = Definition { mode: Some(mode), node_image_version: None, ..wanted.clone() };
    let mut properties = definition::request(&TABLE, &stated(&wanted));
    properties["type"] = "VirtualMachineScaleSets".into();
    (properties["count"], properties["tags"]) = (creation.target.max(floor).into(), json!(creation.tags));
    if creation.autoscaled {
        let Bounds { min, max } = creation.bounds;
        write_autoscaler(&mut properties, Some(Bounds { min: min.max(floor), max: max.max(floor) }));
    }
    properties
}

/// The definition in AKS's spelling, and without what is AKS's own.
fn stated(wanted: &Definition) -> Value {
    let mut wanted = wanted.clone();
    wanted.labels.iter_mut().for_each(|labels| labels.retain(|key, _| !key.starts_with(AKS_PREFIX)));
    let taints = wanted.taints.take().map(|taints| {
        let own = taints.into_iter().filter(|taint| !taint.key.starts_with(AKS_PREFIX));
        Value::from_iter(own.map(|Taint { key, value, effect }| format!("{key}={value}:{effect:?}")))
    });
    let mut stated = json!(wanted);
    stated["taints"] = taints.into();
    stated
}

/// Edits the properties that `pool` was read from. An empty list is sent as one, since AKS may keep what a
/// write leaves out.
pub fn mend(wanted: &Definition, fields: &[&str], pool: &AgentPool, properties: &mut Value) {
    let mut stated = stated(wanted);
    if let Some(labels) = stated["labels"].as_object_mut() {
        let kept = pool.node_labels.iter().flatten().filter(|(key, _)| key.starts_with(AKS_PREFIX));
        labels.extend(kept.map(|(key, value)| (key.clone(), json!(value))));
    }
    if let Some(taints) = stated["taints"].as_array_mut() {
        let kept = pool.node_taints.iter().flatten().filter(|taint| taint.starts_with(AKS_PREFIX));
        taints.splice(..0, kept.map(|taint| json!(taint)));
    }
    definition::write(&TABLE, &stated, |field| fields.contains(&field), properties);
}

fn actual(pool: &AgentPool, properties: &Value) -> Value {
    let mut actual = definition::read(&TABLE, properties);
    let labels = pool.node_labels.iter().flatten().filter(|(key, _)| !key.starts_with(AKS_PREFIX));
    actual["labels"] = json!(BTreeMap::from_iter(labels));
    actual["taints"] = taints(pool).map(|[key, value, effect]| format!("{key}={value}:{effect}")).collect();
    (actual["vmSize"], actual["version"]) = (pool.size.vm_sizes().join(", ").into(), pool.version().into());
    actual
}

/// A taint without a value is spelled with or without the equals sign.
fn taints(pool: &AgentPool) -> impl Iterator<Item = [&str; 3]> {
    pool.node_taints.iter().flatten().filter(|taint| !taint.starts_with(AKS_PREFIX)).filter_map(|taint| {
        let (pair, effect) = taint.rsplit_once(':')?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        Some([key, value, effect])
    })
}

/// The node image is left to `upgrade`.
pub fn drift(wanted: &Definition, pool: &AgentPool, properties: &Properties) -> DefinitionDrift {
    let wanted = Definition { node_image_version: None, ..wanted.clone() };
    definition::compare(&TABLE, &stated(&wanted), &actual(pool, &json!(properties)))
}

pub fn export(pool: &AgentPool, properties: &Properties) -> Option<Box<Export>> {
    let properties = json!(properties);
    let mut actual = actual(pool, &properties);
    actual["taints"] = taints(pool)
        .map(|[key, value, effect]| json!({"key": key, "value": value, "effect": effect}))
        .collect();
    actual["extra"] = definition::rest(&TABLE, &properties, &OUTPUTS);
    if pool.size.vm_sizes().len() != 1 {
        actual["vmSize"] = Value::Null;
    }
    definition::export::<Definition>(&TABLE, actual, definition::in_use([("type", !pool.has_scale_set())]))
}
