//! What the commands for people ask of the cluster.

mod dry_run;
mod edits;

use std::collections::HashSet;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1;
use kube::api::{ListParams, Patch, PatchParams, WatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;

pub use dry_run::{Conflict, Proposal};

use super::error::{Error, request};
use super::{Cluster, Stored, list_all};
use crate::api::MachinePool;
use crate::api::annotations::PAUSED;
use crate::model::MachineKey;

/// Flux undoes what any manager named `kubectl…` has written, and the operator's own name marks its notes.
const MANAGER: &str = "machinepool-cli";

const OPERATOR_LABEL: &str = "app.kubernetes.io/name=machinepool";

/// A Node, as a person wants to see it.
pub struct NodeDetails {
    pub machine: MachineKey,
    pub name: String,
    pub ready: bool,
    pub cordoned: bool,
    pub zone: Option<String>,
    pub addresses: Vec<String>,
    pub version: Option<String>,
    pub created: Option<jiff::Timestamp>,
}

impl Cluster {
    /// Without a namespace, those of all.
    pub async fn list_pools(&self, namespace: Option<&str>) -> Result<Vec<Stored>, Error> {
        list_all(&self.pools(namespace), ListParams::default(), Some).await
    }

    /// Fails if pools may not be watched, which a watch would only retry.
    pub async fn check_pool_watch(&self, namespace: Option<&str>) -> Result<(), Error> {
        let (api, params) = (self.pools::<Stored>(namespace), WatchParams::default());
        request("watch machinepools", api.watch(&params, "0")).await.map(drop)
    }

    pub async fn set_paused(&self, namespace: &str, name: &str, paused: bool) -> Result<(), Error> {
        let api = self.pools::<MachinePool>(Some(namespace));
        let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
        let patch = Patch::Merge(json!({"metadata": {"annotations": {PAUSED: paused.then_some("true")}}}));
        request(format!("patch {namespace}/{name}"), api.patch_metadata(name, &params, &patch))
            .await
            .map(drop)
    }

    /// Fails if Nodes cannot be listed, which a watch would only retry.
    pub async fn check_nodes(&self) -> Result<(), Error> {
        request("list nodes", self.nodes().list_metadata(&ListParams::default().limit(1))).await.map(drop)
    }

    /// The Node of the operator's pod, or of the leader's if it has several.
    pub async fn operator_node(&self) -> Result<Option<String>, Error> {
        let running = ListParams::default().labels(OPERATOR_LABEL).fields("status.phase=Running");
        let place = |pod: v1::Pod| Some((pod.namespace()?, pod.name_any(), pod.spec?.node_name?));
        let pods = list_all(&Api::all(self.client.clone()), running, place).await?;
        if let [(_, _, node)] = &pods[..] {
            return Ok(Some(node.clone()));
        }
        for (namespace, name, node) in pods {
            let leases = Api::<Lease>::namespaced(self.client.clone(), &namespace);
            let holders = list_all(&leases, ListParams::default(), |it| it.spec?.holder_identity).await?;
            if holders.contains(&name) {
                return Ok(Some(node));
            }
        }
        Ok(None)
    }

    pub async fn node_details(&self, machines: &HashSet<MachineKey>) -> Result<Vec<NodeDetails>, Error> {
        let keep = |node| details(node).filter(|node| machines.contains(&node.machine));
        list_all(&Api::all(self.client.clone()), ListParams::default(), keep).await
    }
}

fn details(node: v1::Node) -> Option<NodeDetails> {
    let (name, zone) = (node.name_any(), node.labels().get("topology.kubernetes.io/zone").cloned());
    let created = node.creation_timestamp().map(|time| time.0);
    let (spec, status) = (node.spec?, node.status.unwrap_or_default());
    let addresses = status.addresses.into_iter().flatten().filter(|address| address.type_.ends_with("IP"));
    Some(NodeDetails {
        machine: MachineKey::of(&spec.provider_id?),
        name,
        ready: status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True"),
        cordoned: spec.unschedulable == Some(true),
        created,
        version: status.node_info.map(|info| info.kubelet_version).filter(|version| !version.is_empty()),
        zone,
        addresses: addresses.map(|address| address.address).collect(),
    })
}
