//! An API server that holds pools, Nodes and pods.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::json;

use super::cloud::Cloud;
use crate::api::MachinePool;
use crate::model::{Mark, Node, Phase, Pod, PodId, Preference};

const GRACE_PERIOD: Duration = Duration::from_secs(3);

/// How a user writes `spec.replicas`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Via {
    Scale,
    Edit,
    ServerSideApply,
}

#[derive(Clone, Default)]
pub struct Cluster {
    /// Oldest first. Users edit the first.
    pub pools: Vec<Arc<MachinePool>>,
    pub nodes: Vec<Arc<Node>>,
    /// Each with the name of its Node.
    pub pods: Vec<(String, Pod)>,
    /// The Nodes that were marked when a pool was lost.
    pub orphans: Vec<String>,
    registered: Vec<String>,
    version: u32,
}

pub fn manifest() -> MachinePool {
    let spec =
        json!({"aws": {"region": "here", "autoScalingGroup": "group"}, "scaleIn": {"maxParallel": "50%"}});
    MachinePool::new("", serde_json::from_value(spec).unwrap())
}

pub fn uid(pool: &MachinePool) -> &str {
    pool.metadata.uid.as_deref().unwrap()
}

pub fn annotate(pool: &mut MachinePool, key: &str, value: Option<String>) {
    let annotations = pool.metadata.annotations.get_or_insert_default();
    match value {
        Some(value) => annotations.insert(key.to_owned(), value),
        None => annotations.remove(key),
    };
}

impl Cluster {
    pub fn pool(&self, wanted: &str) -> Option<&Arc<MachinePool>> {
        self.pools.iter().find(|pool| uid(pool) == wanted)
    }

    pub fn create_pool(&mut self, mut pool: MachinePool, now: Timestamp) {
        self.version += 1;
        let name = Some(format!("pool-{}", self.version));
        let meta = &mut pool.metadata;
        (meta.uid, meta.name, meta.resource_version) = (name.clone(), name.clone(), name);
        (meta.generation, meta.creation_timestamp) = (Some(1), Some(Time(now)));
        self.pools.push(Arc::new(pool));
    }

    pub fn delete_pool(&mut self, index: usize, now: Timestamp) {
        if let Some(pool) = self.pools.get(index) {
            let mut pool = MachinePool::clone(pool);
            pool.metadata.deletion_timestamp.get_or_insert(Time(now));
            self.store(pool);
        }
    }

    /// Drops the first pool, whatever its finalizers.
    pub fn lose_pool(&mut self) {
        self.pools.remove(0);
        self.orphans
            .extend(self.nodes.iter().filter(|node| node.mark.is_some()).map(|node| node.name.clone()));
    }

    /// With the schema's rules on bounds.
    pub fn edit_as_user(&mut self, edit: impl FnOnce(&mut MachinePool)) {
        let Some(old) = self.pools.first() else { return };
        let mut new = MachinePool::clone(old);
        edit(&mut new);
        let spec = &new.spec;
        let in_bounds =
            spec.replicas == old.spec.replicas || spec.replicas.is_none_or(|it| spec.clamp(it) == it);
        if in_bounds && spec.min_replicas.zip(spec.max_replicas).is_none_or(|(min, max)| min <= max) {
            self.store(new);
        }
    }

    pub fn store(&mut self, mut new: MachinePool) -> MachinePool {
        let index = self.pools.iter().position(|pool| uid(pool) == uid(&new)).unwrap();
        let old = &self.pools[index];
        if new.spec != old.spec || new.metadata.deletion_timestamp != old.metadata.deletion_timestamp {
            new.metadata.generation = old.metadata.generation.map(|generation| generation + 1);
        }
        self.version += 1;
        new.metadata.resource_version = Some(self.version.to_string());
        self.pools[index] = Arc::new(new.clone());
        if new.metadata.deletion_timestamp.is_some()
            && new.metadata.finalizers.as_ref().is_none_or(Vec::is_empty)
        {
            self.pools.remove(index);
        }
        new
    }

    /// Registers Nodes, each with a pod, and ends the pods that have stopped or lost their machine.
    pub fn play_kubelet(&mut self, cloud: &Cloud, now: Timestamp) {
        let machines = &cloud.group.machines;
        for machine in machines.iter().filter(|machine| machine.phase == Phase::Running) {
            if !self.registered.contains(&machine.name) {
                self.registered.push(machine.name.clone());
                self.nodes.push(Arc::new(Node {
                    name: machine.name.clone(),
                    uid: machine.name.clone(),
                    provider_id: machine.provider_id.clone(),
                    ready: true,
                    cordoned: false,
                    preference: Preference::None,
                    mark: None,
                }));
                self.add_pod(self.nodes.len() - 1, false, now);
            }
        }
        let runs = |node: &str| machines.iter().any(|machine| machine.name == node && machine.is_member());
        self.pods.retain(|(node, pod)| runs(node) && pod.stops_by.is_none_or(|at| at > now));
        for node in self.nodes.iter_mut().filter(|node| node.ready && !runs(&node.name)) {
            Arc::make_mut(node).ready = false;
        }
    }

    /// As the scheduler would: never on a Node that is cordoned.
    pub fn add_pod(&mut self, node: usize, held: bool, now: Timestamp) {
        let Some(node) = self.nodes.get(node).filter(|node| node.ready && !node.cordoned) else { return };
        self.version += 1;
        let id = PodId { namespace: String::new(), name: self.version.to_string(), uid: String::new() };
        let hold = held.then(|| "is held by a budget".to_owned());
        let pod = Pod { id, created: now, critical: false, tolerates_cordon: false, stops_by: None, hold };
        self.pods.push((node.name.clone(), pod));
    }

    pub fn hold_pods(&mut self) {
        self.pods.iter_mut().for_each(|(_, pod)| pod.hold = Some("is held by a budget".to_owned()));
    }

    pub fn release_pods(&mut self) {
        self.pods.iter_mut().for_each(|(_, pod)| pod.hold = None);
    }

    pub fn evict(&mut self, id: &PodId, now: Timestamp) {
        for (_, pod) in self.pods.iter_mut().filter(|(_, pod)| pod.id == *id) {
            assert!(pod.hold.is_none(), "a pod that is held was evicted");
            pod.stops_by.get_or_insert(now + GRACE_PERIOD);
        }
    }

    pub fn mark(&mut self, name: &str, mark: Option<Mark>) {
        for node in self.nodes.iter_mut().filter(|node| node.name == name).map(Arc::make_mut) {
            (node.mark, node.cordoned) = (mark, mark >= Some(Mark::Cordoned));
        }
    }
}
