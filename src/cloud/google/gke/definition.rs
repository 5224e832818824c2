//! Makes a node pool from its definition, and tells how the two differ.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde_json::{Value, json};

use super::{Autoscaling, NodePool, Taint, cluster_path, no_cluster, read_cluster};
use crate::api::block::gke::{Definition, Gke};
use crate::api::block::{self, TaintEffect};
use crate::cloud::google::client::{Api, Client};
use crate::cloud::google::error::Expected;
use crate::cloud::google::nulls::without_nulls;
use crate::cloud::google::operation::Write;
use crate::model::{Creation, DefinitionDrift, Fault};

/// GKE puts this key on a gVisor node pool, and refuses a request that names it.
const SANDBOX: &str = "sandbox.gke.io/runtime";

pub async fn create(client: &Client, block: &Gke, creation: &Creation) -> Result<Write, Fault> {
    let definition = block.definition.as_ref().ok_or_else(Fault::no_definition)?;
    let zones = match &definition.zones {
        Some(zones) => zones.len(),
        None => {
            let cluster = read_cluster(client, block).await?;
            cluster.ok_or_else(|| Fault::refused(no_cluster(block)))?.locations.len()
        }
    };
    let pool = json!({
        "name": block.node_pool,
        "locations": definition.zones,
        // GKE takes one count for every zone. A resize adds the rest.
        "initialNodeCount": creation.target as usize / zones.max(1),
        "autoscaling": creation.autoscaled.then(|| Autoscaling::default().turned_on(creation.bounds)),
        "config": {
            "machineType": definition.machine_type,
            "diskSizeGb": definition.disk_size_gb,
            "spot": definition.spot,
            "labels": definition.labels,
            "taints": definition.taints.as_ref().map(|taints| taints.iter().map(taint).collect::<Vec<_>>()),
            "resourceLabels": creation.tags,
        },
    });
    let path = [cluster_path(block), vec!["nodePools"]].concat();
    let write = Write::new("nodePools.create", Api::Container, &block.location, Method::POST, &path);
    Ok(write.body(json!({"nodePool": without_nulls(pool)})).done_if(Expected::AlreadyExists))
}

pub fn drift(definition: &Definition, pool: &NodePool) -> DefinitionDrift {
    let config = &pool.config;
    let fixed = [
        ("machineType", json!(definition.machine_type), json!(config.machine_type)),
        ("diskSizeGb", json!(definition.disk_size_gb), json!(config.disk_size_gb)),
        ("spot", json!(definition.spot), json!(config.spot)),
        (
            "zones",
            json!(definition.zones.as_ref().map(BTreeSet::from_iter)),
            json!(BTreeSet::from_iter(&pool.locations)),
        ),
    ];
    let refused = fixed.into_iter().filter(|(_, wanted, actual)| !wanted.is_null() && wanted != actual);
    let describe =
        |(field, wanted, actual)| format!("{field}: {actual} in the cloud and {wanted} in the spec");
    DefinitionDrift {
        outdates: false,
        mendable: edits(definition, pool).map(|(field, value)| format!("{field} to {value}")).collect(),
        refused: refused.map(describe).collect(),
    }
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
