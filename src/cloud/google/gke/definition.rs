//! Makes a node pool from its definition, and tells how the two differ.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde_json::{Value, json};

use super::{Autoscaling, NodePool, Taint, cluster_path, no_cluster, read_cluster, upgrade};
use crate::api::block::gke::{Definition, Gke, TABLE};
use crate::api::block::{self, TaintEffect};
use crate::cloud::definition as fields;
use crate::cloud::google::client::{Api, Client};
use crate::cloud::google::error::Expected;
use crate::cloud::google::operation::Write;
use crate::cloud::nulls::without_nulls;
use crate::model::{Creation, DefinitionDrift, Export, Fault};

/// GKE puts this key on a gVisor node pool, and refuses a request that names it.
const SANDBOX: &str = "sandbox.gke.io/runtime";

/// What GKE only reports, or tells a second time.
const OUTPUTS: [&str; 17] = [
    "/conditions",
    "/etag",
    "/instanceGroupUrls",
    "/kubeletCertInfo",
    "/podIpv4CidrSize",
    "/selfLink",
    "/status",
    "/statusMessage",
    "/updateInfo",
    "/config/effectiveCgroupMode",
    "/config/bootDisk",
    "/networkConfig/createPodRange",
    "/networkConfig/network",
    "/networkConfig/networkTierConfig",
    "/networkConfig/podIpv4CidrBlock",
    "/networkConfig/podIpv4RangeUtilization",
    "/networkConfig/subnetwork",
];

pub async fn create(client: &Client, block: &Gke, creation: &Creation) -> Result<Write, Fault> {
    let definition = block.definition.as_deref().ok_or_else(Fault::no_definition)?;
    let zones = match &definition.zones {
        Some(zones) => zones.len(),
        None => {
            let cluster = read_cluster(client, block).await?;
            cluster.ok_or_else(|| Fault::refused(no_cluster(block)))?.locations.len()
        }
    };
    let mut stated = json!(definition);
    stated["taints"] =
        json!(definition.taints.as_ref().map(|taints| Vec::from_iter(taints.iter().map(taint))));
    // The API writes these two numbers as text.
    let as_text = |number: &mut Value| *number = number.to_string().into();
    stated.pointer_mut("/maxPodsConstraint/maxPodsPerNode").into_iter().for_each(as_text);
    stated["accelerators"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .for_each(|it| as_text(&mut it["acceleratorCount"]));
    if let Some(floor) = &definition.version {
        stated["version"] = upgrade::first_version(client, block, floor).await?.into();
    }
    let mut pool = fields::request(&TABLE, &stated);
    pool["name"] = json!(block.node_pool);
    // GKE takes one count for every zone. A resize adds the rest.
    pool["initialNodeCount"] = json!(creation.target as usize / zones.max(1));
    pool["autoscaling"] =
        json!(creation.autoscaled.then(|| Autoscaling::default().turned_on(creation.bounds)));
    fields::set(&mut pool, ["config", "resourceLabels"], json!(creation.tags));
    let path = [cluster_path(block), vec!["nodePools"]].concat();
    let write = Write::new("nodePools.create", Api::Container, &block.location, Method::POST, &path);
    Ok(write.body(json!({"nodePool": without_nulls(pool)})).done_if(Expected::AlreadyExists))
}

/// Its labels and taints are those that GKE did not add, and any that the definition names.
fn actual(pool: &NodePool, named: impl Fn(&str) -> bool) -> Value {
    let (mut actual, is_users) =
        (fields::read(&TABLE, &pool.whole), |key: &str| !is_added_by_gke(pool, key) || named(key));
    actual["labels"] = json!(BTreeMap::from_iter(pool.config.labels.iter().filter(|(key, _)| is_users(key))));
    let taints =
        pool.config.taints.iter().filter(|taint| is_users(&taint.key)).map(|Taint { key, value, effect }| {
            let effect = match effect.as_str() {
                "NO_EXECUTE" => "NoExecute",
                "PREFER_NO_SCHEDULE" => "PreferNoSchedule",
                _ => "NoSchedule",
            };
            json!({"key": key, "value": value, "effect": effect})
        });
    actual["taints"] = taints.collect();
    let as_number = |text: &mut Value| *text = json!(fields::text(text).parse::<u32>().ok());
    actual.pointer_mut("/maxPodsConstraint/maxPodsPerNode").into_iter().for_each(as_number);
    actual["accelerators"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .filter_map(|it| it.get_mut("acceleratorCount"))
        .for_each(as_number);
    actual
}

pub fn drift(definition: &Definition, pool: &NodePool) -> DefinitionDrift {
    let mut stated = json!(definition);
    fields::state_taint_values(&mut stated);
    let named = |key: &str| {
        !stated["labels"][key].is_null() || definition.taints.iter().flatten().any(|it| it.key == key)
    };
    let mut drift = fields::compare(&TABLE, &stated, &actual(pool, named));
    let is_sent = |field| edits(definition, pool).any(|(edited, _)| edited == field);
    drift.differences.retain(|it| !matches!(it.field, "labels" | "taints") || is_sent(it.field));
    drift
}

pub fn export(pool: &NodePool) -> Option<Box<Export>> {
    let mut actual = actual(pool, |_| false);
    actual["extra"] = fields::rest(&TABLE, &pool.whole, &OUTPUTS);
    // Left out, each of these would be the cloud's default, which may be true.
    for (field, keys) in [
        ("management", ["autoRepair", "autoUpgrade"]),
        ("shieldedInstanceConfig", ["enableSecureBoot", "enableIntegrityMonitoring"]),
    ] {
        actual[field] = keys.into_iter().map(|key| (key, actual[field][key] == true)).collect();
    }
    let settings =
        [("locationPolicy", pool.autoscaling.location_policy.as_ref().is_some_and(|it| it != "BALANCED"))];
    fields::export::<Definition>(&TABLE, actual, fields::in_use(settings))
}

/// The fields that GKE has to be given anew, each with its whole value.
pub fn edits(definition: &Definition, pool: &NodePool) -> impl Iterator<Item = (&'static str, Value)> {
    let config = &pool.config;
    let labels = definition.labels.as_ref().and_then(|wanted| {
        let whole = replacement(pool, config.labels.iter().collect(), wanted.iter().collect(), |it| it.0)?;
        Some(("labels", json!(BTreeMap::from_iter(whole))))
    });
    let taints = definition.taints.as_ref().and_then(|wanted| {
        let (actual, wanted) = (config.taints.iter().cloned().collect(), wanted.iter().map(taint).collect());
        Some(("taints", json!(replacement(pool, actual, wanted, |it| &it.key)?)))
    });
    labels.into_iter().chain(taints)
}

/// The labels or taints to send in place of the actual ones, unless those are right.
fn replacement<T: Ord + Clone>(
    pool: &NodePool,
    actual: BTreeSet<T>,
    wanted: BTreeSet<T>,
    key: fn(&T) -> &String,
) -> Option<BTreeSet<T>> {
    let is_kept = |it: &&T| is_added_by_gke(pool, key(it)) && wanted.iter().all(|ours| key(ours) != key(it));
    let whole: BTreeSet<_> = actual.iter().filter(is_kept).chain(&wanted).cloned().collect();
    let is_sandboxs_own = |it: &T| key(it) == SANDBOX && actual.contains(it);
    (whole != actual).then(|| whole.into_iter().filter(|it| !is_sandboxs_own(it)).collect())
}

/// GKE labels and taints Nodes with GPUs, Arm processors, a sandbox and more. A compute class and a taint for
/// Spot VMs are the user's, unless GKE made the node pool.
fn is_added_by_gke(pool: &NodePool, key: &str) -> bool {
    match key.split_once('/') {
        Some(("cloud.google.com", _)) if pool.autoscaling.autoprovisioned == Some(true) => true,
        Some(("cloud.google.com", "gke-spot" | "gke-preemptible")) => false,
        Some(("cloud.google.com", name)) => name.starts_with("gke-"),
        Some((domain, _)) if domain.ends_with(".gke.io") => true,
        _ => matches!(key, "nvidia.com/gpu" | "google.com/tpu" | "kubernetes.io/arch"),
    }
}

fn taint(taint: &block::Taint) -> Taint {
    let effect = match taint.effect {
        TaintEffect::NoSchedule => "NO_SCHEDULE",
        TaintEffect::PreferNoSchedule => "PREFER_NO_SCHEDULE",
        TaintEffect::NoExecute => "NO_EXECUTE",
    };
    Taint { key: taint.key.clone(), value: taint.value.clone(), effect: effect.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_and_taints_that_gke_adds_are_no_drift() {
        let definition = serde_json::from_value(json!({"labels": {}, "taints": []})).unwrap();
        let pool = serde_json::from_value(json!({"config": {
            "labels": {"sandbox.gke.io/runtime": "gvisor"},
            "taints": [{"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}],
        }}));
        assert_eq!(drift(&definition, &pool.unwrap()), DefinitionDrift::default());
    }

    #[test]
    fn a_compute_class_and_a_spot_taint_can_be_dropped_unless_gke_made_the_node_pool() {
        let definition = serde_json::from_value(json!({"labels": {}, "taints": []})).unwrap();
        let taint =
            |name| json!({"key": format!("cloud.google.com/{name}"), "value": "x", "effect": "NO_SCHEDULE"});
        let sent = |autoprovisioned: bool| {
            let config = json!({
                "labels": {"cloud.google.com/compute-class": "x"},
                "taints": (["compute-class", "gke-spot", "gke-queued"].map(taint)),
            });
            let pool = json!({"config": config, "autoscaling": {"autoprovisioned": autoprovisioned}});
            edits(&definition, &serde_json::from_value(pool).unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(sent(false), [("labels", json!({})), ("taints", json!([taint("gke-queued")]))]);
        assert_eq!(sent(true), []);
    }

    #[test]
    fn the_sandboxs_key_is_not_sent_back_even_if_the_definition_repeats_it() {
        let labels = json!({"sandbox.gke.io/runtime": "gvisor", "tier": "web"});
        let definition = serde_json::from_value(json!({"labels": labels})).unwrap();
        let pool =
            serde_json::from_value(json!({"config": {"labels": {"sandbox.gke.io/runtime": "gvisor"}}}));
        assert_eq!(
            edits(&definition, &pool.unwrap()).collect::<Vec<_>>(),
            [("labels", json!({"tier": "web"}))]
        );
    }
}
