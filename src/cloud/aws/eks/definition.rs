//! How a node group differs from the spec's definition, and the edits that mend its labels and taints.

use serde_json::{Value, json};
use std::collections::BTreeMap;

use aws_sdk_eks::types::{
    AmiTypes, CapacityTypes, NodeRepairConfig, Nodegroup, NodegroupUpdateConfig, NodegroupUpdateStrategies,
    Taint, TaintEffect, UpdateLabelsPayload, UpdateTaintsPayload,
};

use crate::api::block;
use crate::api::block::Effect;
use crate::api::block::eks::{CapacityType, Definition, TABLE};
use crate::cloud::definition;
use crate::model::{DefinitionDrift, Difference, Export};

/// Labels and taints under this prefix are EKS's own.
const RESERVED: &str = "eks.amazonaws.com/";

fn actual(described: &Nodegroup) -> Value {
    let template =
        described.launch_template().map(|it| json!({"name": it.name, "id": it.id, "version": it.version}));
    let taints = taints(described).into_iter().map(|taint| {
        let effect = match taint.effect {
            Some(TaintEffect::NoExecute) => "NoExecute",
            Some(TaintEffect::PreferNoSchedule) => "PreferNoSchedule",
            _ => "NoSchedule",
        };
        json!({"key": taint.key, "value": taint.value.unwrap_or_default(), "effect": effect})
    });
    json!({
        "version": described.version,
        "releaseVersion": described.release_version,
        "launchTemplate": template,
        "labels": labels(described),
        "taints": Value::from_iter(taints),
        "nodeRepairConfig": described.node_repair_config().map(|it| json!({"enabled": it.enabled == Some(true)})),
        "nodeRole": described.node_role,
        "subnets": described.subnets,
        "instanceTypes": described.instance_types,
        "amiType": described.ami_type().map(AmiTypes::as_str),
        "capacityType": described.capacity_type().map(CapacityTypes::as_str),
        "diskSize": described.disk_size,
    })
}

pub fn has_custom_image(described: &Nodegroup) -> bool {
    described.ami_type() == Some(&AmiTypes::Custom)
}

pub fn drift(described: &Nodegroup, wanted: &Definition) -> DefinitionDrift {
    let mut stated = json!(wanted);
    definition::state_taint_values(&mut stated);
    let mut drift = definition::compare(&TABLE, &stated, &actual(described));
    let is_other = ["launchTemplate.name", "launchTemplate.id"].iter().any(|field| drift.of(field).is_some());
    if let Some(edit) = drift.of_mut("launchTemplate.version").filter(|_| is_other) {
        edit.refusal = Some("It is a version of another template than the group's.".into());
    }
    if has_custom_image(described) {
        let versions = [("version", &wanted.version), ("releaseVersion", &wanted.release_version)];
        drift.differences.retain(|it| versions.iter().all(|(field, _)| it.field != *field));
        drift.differences.extend(versions.into_iter().filter_map(|(field, to)| {
            let refusal = Some(
                "The launch template names an image, and that decides the version. Leave the field out."
                    .to_owned(),
            );
            Some(Difference {
                field,
                from: "the image's".into(),
                to: to.clone()?,
                effect: Effect::Upgrades,
                refusal,
            })
        }));
    }
    drift
}

pub fn export(described: &Nodegroup) -> Option<Box<Export>> {
    let mut actual = actual(described);
    if actual["launchTemplate"]["name"].is_string() {
        actual["launchTemplate"]["id"] = Value::Null;
    }
    if has_custom_image(described) {
        ["version", "releaseVersion", "amiType"].into_iter().for_each(|field| actual[field] = Value::Null);
    }
    let is_usual = |it: &NodegroupUpdateConfig| {
        it.max_unavailable == Some(1) && it.update_strategy != Some(NodegroupUpdateStrategies::Minimal)
    };
    let is_switch =
        |it: &NodeRepairConfig| *it == NodeRepairConfig::builder().set_enabled(it.enabled).build();
    let left_out = definition::in_use([
        ("nodeRepairConfig's limits and overrides", !described.node_repair_config().is_none_or(is_switch)),
        ("remoteAccess", described.remote_access.is_some()),
        ("updateConfig", !described.update_config().is_none_or(is_usual)),
        ("warmPoolConfig", described.warm_pool_config.is_some()),
    ]);
    definition::export::<Definition>(&TABLE, actual, left_out)
}

pub fn label_edit(described: &Nodegroup, wanted: &Definition) -> Option<UpdateLabelsPayload> {
    let (actual, wanted) = (labels(described), wanted.labels.as_ref()?);
    let set = wanted.clone().into_iter().filter(|(key, value)| actual.get(key) != Some(value));
    let remove = actual.keys().filter(|&key| !wanted.contains_key(key));
    let edit =
        set.fold(UpdateLabelsPayload::builder(), |edit, (key, value)| edit.add_or_update_labels(key, value));
    (actual != *wanted).then(|| remove.fold(edit, |edit, key| edit.remove_labels(key)).build())
}

pub fn taint_edit(described: &Nodegroup, wanted: &Definition) -> Option<UpdateTaintsPayload> {
    let (actual, wanted) = (taints(described), wanted_taints(wanted)?);
    let set = wanted.iter().filter(|&taint| !actual.iter().any(|it| spell(it) == spell(taint)));
    // A key and an effect name a taint, so one that only gets a new value is not removed.
    let is_wanted = |taint: &Taint| wanted.iter().any(|it| it.key == taint.key && it.effect == taint.effect);
    let remove = actual.iter().filter(|taint| !is_wanted(taint));
    let edit = set.cloned().fold(UpdateTaintsPayload::builder(), |edit, it| edit.add_or_update_taints(it));
    let edit = remove.cloned().fold(edit, |edit, taint| edit.remove_taints(taint)).build();
    (edit.add_or_update_taints.is_some() || edit.remove_taints.is_some()).then_some(edit)
}

pub fn capacity_type(wanted: &Definition) -> Option<CapacityTypes> {
    Some(match wanted.capacity_type? {
        CapacityType::OnDemand => CapacityTypes::OnDemand,
        CapacityType::Spot => CapacityTypes::Spot,
    })
}

pub fn wanted_taints(wanted: &Definition) -> Option<Vec<Taint>> {
    let taints = wanted.taints.as_ref()?.iter().map(|taint| {
        let effect = match taint.effect {
            block::TaintEffect::NoSchedule => TaintEffect::NoSchedule,
            block::TaintEffect::PreferNoSchedule => TaintEffect::PreferNoSchedule,
            block::TaintEffect::NoExecute => TaintEffect::NoExecute,
        };
        let value = Some(taint.value.clone()).filter(|value| !value.is_empty());
        Taint::builder().key(&taint.key).set_value(value).effect(effect).build()
    });
    Some(taints.collect())
}

fn labels(described: &Nodegroup) -> BTreeMap<String, String> {
    let labels = described.labels.clone().into_iter().flatten();
    labels.filter(|(key, _)| !key.starts_with(RESERVED)).collect()
}

fn taints(described: &Nodegroup) -> Vec<Taint> {
    let taints = described.taints().iter().filter(|it| !it.key().unwrap_or_default().starts_with(RESERVED));
    taints.cloned().collect()
}

fn spell(taint: &Taint) -> String {
    let effect = taint.effect().map(TaintEffect::as_str).unwrap_or_default();
    format!("{}={}:{effect}", taint.key().unwrap_or_default(), taint.value().unwrap_or_default())
}
