//! Keeps Nodes in step with machines.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::objects::{is_workload, unless_gone};
use crate::cloud::{Cause, Core, Machine, MachineState, Removal};

const PARALLEL_REGISTRATIONS: usize = 8;

/// A machine was removed while its Node still had pods that a drain would have waited for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disruption {
    pub node: String,
    pub cause: Cause,
    /// Each as `namespace/name`.
    pub pods: Vec<String>,
}

#[derive(Default)]
pub(super) struct Nodes {
    /// Every Node that we ever registered, and whether we last reported it Ready.
    registered: HashMap<String, bool>,
    /// The Nodes whose machine's removal has been looked into.
    inspected: HashSet<String>,
    pub disruptions: Vec<Disruption>,
}

/// What has to be done, as of one look at the cloud.
#[derive(Default)]
struct Work {
    register: Vec<Node>,
    inspect: Vec<Removal>,
    report: Vec<(String, bool)>,
}

impl Nodes {
    /// `None` for a Node that is not ours.
    pub(super) fn is_alive(&self, node: &str) -> Option<bool> {
        self.registered.get(node).copied()
    }

    pub(super) async fn sync(&mut self, client: &Client, core: &Core, dead: &HashSet<String>) -> Result<()> {
        let work = self.survey(core, dead)?;
        let api = Api::<Node>::all(client.clone());
        for removal in work.inspect {
            self.inspect(client, removal).await?;
        }
        for (name, ready) in work.report {
            let patch = Patch::Strategic(json!({"status": {"conditions": [ready_condition(ready)]}}));
            unless_gone(api.patch_status(&name, &PatchParams::default(), &patch).await)?;
            self.registered.insert(name, ready);
        }
        let creations = stream::iter(work.register).map(|node| register(api.clone(), node));
        let mut outcome = Ok(());
        for created in creations.buffer_unordered(PARALLEL_REGISTRATIONS).collect::<Vec<_>>().await {
            match created {
                Ok(name) => {
                    self.registered.insert(name, true);
                    // Another pass is due: pods may be waiting for this Node, or it may be meant to be dead.
                    core.announce();
                }
                Err(error) => outcome = Err(error.into()),
            }
        }
        outcome
    }

    fn survey(&self, core: &Core, dead: &HashSet<String>) -> Result<Work> {
        let world = core.lock();
        let mut work = Work::default();
        let mut present = HashSet::new();
        for group in world.groups.values() {
            for machine in &group.machines {
                present.insert(&machine.node_name);
                let joins = machine.state == MachineState::Running && !group.knobs.no_nodes;
                if joins && !self.registered.contains_key(&machine.node_name) {
                    work.register.push(node(machine, &group.key.region)?);
                }
            }
            let unseen = |node: &String| self.registered.contains_key(node) && !self.inspected.contains(node);
            work.inspect.extend(group.removals.iter().filter(|it| unseen(&it.machine.node_name)).cloned());
        }
        for (name, &reported) in &self.registered {
            let ready = present.contains(name) && !dead.contains(name);
            if ready != reported {
                work.report.push((name.clone(), ready));
            }
        }
        Ok(work)
    }

    /// Reads live, since a watch that lags would blame a drain that had finished.
    async fn inspect(&mut self, client: &Client, removal: Removal) -> Result<()> {
        let node = removal.machine.node_name;
        let on_node = ListParams::default().fields(&format!("spec.nodeName={node}"));
        let listed = Api::<Pod>::all(client.clone()).list(&on_node).await?;
        let workloads = listed.iter().filter(|pod| is_workload(pod));
        let pods: Vec<_> = workloads
            .map(|pod| format!("{}/{}", pod.namespace().unwrap_or_default(), pod.name_any()))
            .collect();
        self.inspected.insert(node.clone());
        if !pods.is_empty() {
            self.disruptions.push(Disruption { node, cause: removal.cause, pods });
        }
        Ok(())
    }
}

async fn register(api: Api<Node>, node: Node) -> kube::Result<String> {
    unless_gone(api.create(&PostParams::default(), &node).await)?;
    Ok(node.name_any())
}

fn node(machine: &Machine, region: &str) -> serde_json::Result<Node> {
    let capacity = json!({"cpu": "4", "memory": "16Gi", "pods": "110"});
    serde_json::from_value(json!({
        "metadata": {
            "name": machine.node_name,
            "labels": {
                "kubernetes.io/arch": "amd64",
                "kubernetes.io/os": "linux",
                "kubernetes.io/hostname": machine.node_name,
                "topology.kubernetes.io/region": region,
                "topology.kubernetes.io/zone": machine.zone,
            },
        },
        "spec": {"providerID": machine.provider_id, "podCIDR": machine.pod_range(), "podCIDRs": [machine.pod_range()]},
        "status": {
            "capacity": capacity,
            "nodeInfo": {"kubeletVersion": format!("v{}", machine.version.as_deref().unwrap_or("1.34.3"))},
            "allocatable": capacity,
            "addresses": [{"type": "InternalIP", "address": machine.address}],
            "conditions": [ready_condition(true)],
        },
    }))
}

fn ready_condition(ready: bool) -> Value {
    let (status, reason) = if ready { ("True", "KubeletReady") } else { ("Unknown", "NodeStatusUnknown") };
    let now = Timestamp::now();
    json!({"type": "Ready", "status": status, "reason": reason, "lastHeartbeatTime": now, "lastTransitionTime": now})
}
