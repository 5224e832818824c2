//! How a node group differs from the spec's definition, and the edits that mend its labels and taints.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_eks::types::{
    AmiTypes, CapacityTypes, Nodegroup, Taint, TaintEffect, UpdateLabelsPayload, UpdateTaintsPayload,
};

use crate::api::block;
use crate::api::block::eks::{CapacityType, Definition};
use crate::cloud::aws::differing_sets;
use crate::model::DefinitionDrift;

/// Labels and taints under this prefix are EKS's own.
const RESERVED: &str = "eks.amazonaws.com/";

pub fn drift(described: &Nodegroup, wanted: &Definition) -> DefinitionDrift {
    let (labels, taints) = (labels(described), taints(described));
    let spelled_labels = |labels: &BTreeMap<String, String>| -> Vec<_> {
        labels.iter().map(|(key, value)| format!("{key}={value}")).collect()
    };
    let spelled_taints = |taints: &[Taint]| -> Vec<_> { taints.iter().map(spell).collect() };
    let mendable = [
        ("labels", spelled_labels(&labels), wanted.labels.as_ref().map(spelled_labels)),
        ("taints", spelled_taints(&taints), wanted_taints(wanted).as_deref().map(spelled_taints)),
    ];
    let mendable = mendable.into_iter().filter_map(|(field, actual, wanted)| {
        let (actual, wanted) = (BTreeSet::from_iter(actual), BTreeSet::from_iter(wanted?));
        (actual != wanted).then(|| format!("{field} from {actual:?} to {wanted:?}"))
    });

    let differing = |field: &str, actual: Option<&str>, wanted: &str| {
        let actual = actual.unwrap_or("unset");
        (actual != wanted).then(|| format!("{field} is {actual} in the cloud and {wanted} in the spec"))
    };
    let capacity = described.capacity_type().map(CapacityTypes::as_str);
    let image = described.ami_type().map(AmiTypes::as_str);
    let refused = [
        differing("nodeRole", described.node_role(), &wanted.node_role),
        differing_sets("subnets", described.subnets(), Some(&wanted.subnets)),
        differing_sets("instanceTypes", described.instance_types(), wanted.instance_types.as_ref()),
        wanted.ami_type.as_ref().and_then(|wanted| differing("amiType", image, wanted)),
        capacity_type(wanted).and_then(|wanted| differing("capacityType", capacity, wanted.as_str())),
    ];
    DefinitionDrift {
        outdates: false,
        mendable: mendable.collect(),
        refused: refused.into_iter().flatten().collect(),
    }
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
