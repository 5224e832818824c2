//! What one pool's drains are waiting on. It is watched, and only for as long as they wait.

use std::collections::{HashMap, HashSet};

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::storage::v1::VolumeAttachment;
use tokio::time::Instant;

use super::mirror::Mirrors;
use super::pod_view;
use crate::model::Workload;

#[derive(Default)]
pub struct Waits {
    /// By Node.
    pub(super) pods: Mirrors<Pod>,
    /// By namespace.
    pub(super) budgets: Mirrors<PodDisruptionBudget>,
    /// The name and the volume of each empty Node's VolumeAttachments. It gets no new one, so they are listed once.
    pub(super) volumes: HashMap<String, Vec<(String, String)>>,
    /// By name.
    pub(super) attachments: Mirrors<VolumeAttachment>,
    /// Whether a Service is exposed on the Nodes, and when that was read.
    pub(super) node_ports: Option<(bool, Instant)>,
}

impl Waits {
    /// Those of the Nodes for which every watch is still running.
    pub fn workloads(&self) -> HashMap<String, Workload> {
        let of = |node: &String| {
            let pods = self.pods.get(node)?;
            let budgets = pod_view::evicted_namespaces(&pods).into_iter().map(|it| self.budgets.get(&it));
            let budgets = budgets.collect::<Option<Vec<_>>>()?.concat();
            Some((node.clone(), pod_view::workload(&pods, &budgets)))
        };
        self.pods.keys().filter_map(of).collect()
    }

    /// A Node that has had a pod again has its volumes listed again. Budgets serve the drains to come too.
    pub fn keep_only(&mut self, draining: &HashSet<&str>, detaching: &HashSet<&str>, has_departures: bool) {
        self.pods.keep_only(|node| draining.contains(node));
        self.volumes.retain(|node, _| detaching.contains(node.as_str()));
        self.attachments.keep_only(|name| self.volumes.values().flatten().any(|(other, _)| other == name));
        if !has_departures {
            *self = Self::default();
        }
    }
}
