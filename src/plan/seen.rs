//! The planner's input.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::{MachinePool, Management};
use crate::model::{
    Attachments, Evidence, Group, Lookup, Machine, MachineKey, Node, Operation, Progress, Reading, Shape,
    TagRules, Workload,
};

#[derive(Clone, Debug)]
pub struct Seen {
    pub now: Timestamp,
    /// Absent until there is a read that began after our last write.
    pub reading: Option<Reading>,
    /// Whether `reading` was made for this pass.
    pub fresh: bool,
    pub shape: Option<Shape>,
    pub tag_rules: &'static TagRules,
    /// Whether cluster-autoscaler's status lists the group.
    pub cluster_autoscaler: Evidence,
    /// The other pools that name the group.
    pub rivals: Vec<Rival>,
    /// The Nodes of the group's machines, and of those that the pool has on record.
    pub nodes: HashMap<MachineKey, Arc<Node>>,

    pub read_only: bool,
    /// The Node that the operator runs on.
    pub own_node: Option<String>,
    /// How many Nodes this pool may be emptying, given what other pools are doing.
    pub drain_allowance: usize,

    pub asked: Asked,
}

/// The answers to the [`Need`]s of this pass.
#[derive(Clone, Debug, Default)]
pub struct Asked {
    pub workloads: HashMap<String, Workload>,
    pub attachments: Option<Attachments>,
    pub operations: HashMap<Operation, Progress>,
    /// The machines whose entry in `nodes` comes straight from the API server.
    pub confirmed: HashSet<MachineKey>,
    /// Why the API server did not answer one of them.
    pub failure: Option<String>,
}

/// What has to be looked up before a decision can be made.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// There is nothing to do until the poller has read the group.
    Reading,
    /// The group and its autoscalers, read now.
    FreshRead,
    Operation(Operation),
    /// The pods on these Nodes.
    Workloads(Vec<String>),
    /// What is attached to these Nodes, whose workloads are known.
    Attachments(Vec<String>),
    /// The Nodes of these machines, read now. Their workloads are to be forgotten, and so read again.
    LiveNodes(Vec<MachineKey>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rival {
    /// Its namespace and name.
    pub name: String,
    pub uid: String,
    pub created: Option<Timestamp>,
    pub holds: bool,
    pub observes: bool,
    pub deleted: bool,
}

impl Rival {
    pub fn of(pool: &MachinePool) -> Self {
        let meta = &pool.metadata;
        let held_by = pool.status.as_ref().and_then(|status| status.group.as_ref()?.held_by.as_ref());
        Self {
            name: [&meta.namespace, &meta.name].map(|part| part.as_deref().unwrap_or_default()).join("/"),
            uid: meta.uid.clone().unwrap_or_default(),
            created: meta.creation_timestamp.as_ref().map(|time| time.0),
            holds: held_by.is_some() && held_by == meta.uid.as_ref(),
            observes: pool.spec.management == Management::Observe,
            deleted: meta.deletion_timestamp.is_some(),
        }
    }
}

impl Seen {
    pub fn group(&self) -> Option<&Arc<Group>> {
        match &self.reading {
            Some(Ok(Lookup::Found(group))) => Some(group),
            _ => None,
        }
    }

    pub fn node_of(&self, machine: &Machine) -> Option<&Node> {
        self.node(&machine.provider_id.0)
    }

    pub fn node(&self, provider_id: &str) -> Option<&Node> {
        self.nodes.get(&MachineKey::of(provider_id)).map(Arc::as_ref)
    }

    /// Answers [`Need::LiveNodes`] with those of the machines' Nodes that exist.
    pub fn confirm_nodes(&mut self, machines: Vec<MachineKey>, mut live: Vec<Node>) {
        for machine in &machines {
            self.nodes.remove(machine);
        }
        live.sort_by_key(|node| node.ready);
        for node in live {
            self.asked.workloads.remove(&node.name);
            self.nodes.insert(node.provider_id.key(), Arc::new(node));
        }
        self.asked.confirmed.extend(machines);
    }

    pub(super) fn require_workloads<'a>(&self, nodes: impl Iterator<Item = &'a str>) -> Result<(), Need> {
        let unknown = nodes.filter(|node| !self.asked.workloads.contains_key(*node));
        let unknown: Vec<_> = unknown.map(str::to_owned).collect();
        if unknown.is_empty() { Ok(()) } else { Err(Need::Workloads(unknown)) }
    }
}
