//! An API server's pools and Nodes.

use std::net::IpAddr;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::json;

use super::cloud::{Cloud, Image};
use crate::api::MachinePool;
use crate::model::{Mark, Marking, Node, NodeId, Phase, Preference, ProviderId};

/// The Node of a machine in no group.
pub const BYSTANDER: &str = "i-999";

#[derive(Clone, Default)]
pub struct Cluster {
    /// Oldest first. Users edit the first.
    pub pools: Vec<Arc<MachinePool>>,
    /// Each is named for its machine.
    pub nodes: Vec<Arc<Node>>,
    /// The UID of a pool that holds a value which the operator does not know.
    pub undecodable: Option<String>,
    /// Changes with every write.
    pub version: u32,
}

pub fn manifest() -> MachinePool {
    let spec =
        json!({"aws": {"region": "here", "autoScalingGroup": "group"}, "scaleIn": {"maxParallel": "30%"}});
    MachinePool::new("", serde_json::from_value(spec).unwrap())
}

pub fn uid(pool: &MachinePool) -> &str {
    pool.metadata.uid.as_deref().unwrap()
}

pub fn address(machine: &str) -> IpAddr {
    [10, 0, 0, machine[2..].parse::<u32>().unwrap() as u8].into()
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

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.id.name == name).map(Arc::as_ref)
    }

    pub fn create_pool(&mut self, mut pool: MachinePool, now: Timestamp) {
        self.version += 1;
        let name = Some(format!("pool-{}", self.version));
        let meta = &mut pool.metadata;
        (meta.uid, meta.name, meta.resource_version) = (name.clone(), name.clone(), name);
        (meta.generation, meta.creation_timestamp) = (Some(1), Some(Time(now)));
        self.pools.push(Arc::new(pool));
    }

    pub fn delete_pool(&mut self, now: Timestamp) {
        self.edit_as_user(|pool| {
            pool.metadata.deletion_timestamp = pool.metadata.deletion_timestamp.take().or(Some(Time(now)))
        });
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
        if **old == new {
            return new;
        }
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

    pub fn register(&mut self, machine: &str, is_anonymous: bool, now: Timestamp) {
        self.version += 1;
        self.nodes.push(Arc::new(Node {
            id: NodeId { name: machine.into(), uid: machine.into() },
            provider_id: ProviderId(if is_anonymous { "" } else { machine }.into()),
            created: now,
            addresses: vec![address(machine)],
            ready: true,
            ready_changed: now,
            cordoned: false,
            deleted: false,
            preference: Preference::None,
            marking: None,
            hint: None,
            conditions: Vec::new(),
            zone: String::new(),
            warning: None,
            taints: Vec::new(),
            wants_replacing: false,
            pod_range: None,
            fittings: Default::default(),
            version: String::new(),
            label: None,
        }));
    }

    pub fn edit_node(&mut self, name: &str, edit: impl FnOnce(&mut Node)) {
        if let Some(node) = self.nodes.iter_mut().find(|node| node.id.name == name) {
            self.version += 1;
            edit(Arc::make_mut(node));
        }
    }

    pub fn mark(&mut self, name: &str, marking: Option<Marking>) {
        self.edit_node(name, |node| {
            node.marking = marking;
            node.cordoned = node.mark() >= Some(Mark::Cordoned);
        });
    }

    pub fn set_ready(&mut self, name: &str, ready: bool, now: Timestamp) {
        if self.node(name).is_some_and(|node| node.ready != ready) {
            self.edit_node(name, |node| (node.ready, node.ready_changed) = (ready, now));
        }
    }

    pub fn delete_node(&mut self, name: &str) {
        self.version += 1;
        self.nodes.retain(|node| node.id.name != name);
    }

    /// The machines that run, and that are not among those which have `registered`.
    pub fn newcomers(cloud: &Cloud, registered: &[String]) -> Vec<String> {
        let running = cloud.group.machines.iter().filter(|machine| machine.phase == Phase::Running);
        running
            .filter(|machine| {
                !registered.contains(&machine.name) && cloud.image_of(&machine.name) != Image::NeverJoins
            })
            .map(|machine| machine.name.clone())
            .collect()
    }
}
