//! The planner's input.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use kube::core::ObjectMeta;

use super::output::Subject;
use crate::api::{GroupStatus, MachinePool, Management};
use crate::model::{
    Attachments, Evidence, Fault, Group, Layout, Lookup, Machine, MachineKey, Node, Operation, Particulars,
    Progress, Reading, Replica, Shape, TagRules, Unscheduled, Urgency, Warning, Workload,
};

#[derive(Clone, Debug)]
pub struct Seen {
    pub now: Timestamp,
    /// Absent until there is a read that began after our last write.
    pub reading: Option<Reading>,
    /// When that read began.
    pub read_at: Timestamp,
    /// Whether it was made for this pass.
    pub fresh: bool,
    pub shape: Option<Shape>,
    pub tag_rules: &'static TagRules,
    /// Whether cluster-autoscaler's status lists the group.
    pub cluster_autoscaler: Evidence,
    /// The other pools that name the group.
    pub rivals: Vec<Rival>,
    /// The Nodes of the group's machines, and of those that the pool has on record.
    pub nodes: HashMap<MachineKey, Vec<Arc<Node>>>,
    /// The Nodes and pods for which a step of an earlier pass has yet to end.
    pub under_way: HashSet<Subject>,

    /// The notices that a queue has brought since the last pass.
    pub warnings: Vec<(MachineKey, Warning)>,
    /// Why none can come, though the pool asks for them.
    pub deafness: Option<String>,
    /// When the watch on Nodes last failed.
    pub blinded_at: Option<Timestamp>,
    pub read_only: bool,
    /// For a forecast, which outlines a rollout and does not play it.
    pub holds_rollout: bool,
    /// The Node that the operator runs on.
    pub own_node: Option<String>,
    /// How many drains of this pool may be moving, given what other pools are doing.
    pub drain_allowance: usize,
    /// Why the API server does not let the pool be edited, if an earlier plan of this pass found that out.
    pub edit_refusal: Option<String>,

    pub asked: Asked,
}

/// The answers to the [`Need`]s of this pass.
#[derive(Clone, Debug, Default)]
pub struct Asked {
    pub workloads: HashMap<String, Workload>,
    /// The Nodes whose entry in `workloads` comes from a watch, which may have fallen behind.
    pub watched: HashSet<String>,
    pub attachments: Option<Attachments>,
    /// Whether the cloud's rate limit leaves room for a write. If not, the pool is woken when it does.
    pub ticket: Option<Result<(), Fault>>,
    pub operations: HashMap<Operation, Result<Progress, Fault>>,
    /// The machines whose entry in `nodes` comes straight from the API server.
    pub confirmed: HashSet<MachineKey>,
    pub strangers: Option<Vec<Arc<Node>>>,
    pub served_nodes: Option<Vec<Arc<Node>>>,
    /// With those: the machines that other served pools have on record as without a Ready Node, and their zones.
    pub unready: Vec<(MachineKey, String)>,
    pub particulars: HashMap<MachineKey, Particulars>,
    pub layout: Option<Arc<Layout>>,
    pub unscheduled: Option<Vec<Unscheduled>>,
    /// By namespace.
    pub replicas: HashMap<String, Vec<Replica>>,
    /// Why the API server did not answer one of them. It is asked nothing more in this pass.
    pub failure: Option<String>,
}

/// What has to be looked up before a decision can be made.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// There is nothing to do until the poller has read the group.
    Reading,
    /// The group and its autoscalers, read now.
    FreshRead,
    Ticket(Urgency),
    Operation(Operation),
    /// What the cloud knows of these machines. Each gets an answer, if only an empty one.
    Particulars(Vec<Machine>),
    /// The pods on these Nodes, read now.
    Workloads(Vec<String>),
    /// What is attached to these Nodes, whose workloads are known.
    Attachments(Vec<String>),
    /// The Nodes of these machines, read now. If one has no Ready Node, the strangers are read anew too.
    LiveNodes(Vec<MachineKey>),
    /// The cluster's Nodes that are not in [`Seen::nodes`].
    Strangers,
    /// The Nodes of all the pools that this operator serves.
    ServedNodes,
    Layout,
    Unscheduled,
    /// The pods with a controller in these namespaces.
    Replicas(Vec<String>),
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
        let group = pool.status.as_ref().and_then(|status| status.group.as_ref());
        Self {
            observes: pool.spec.management == Management::Observe,
            ..Self::unreadable(&pool.metadata, group)
        }
    }

    /// A pool whose spec cannot be read keeps the claim that it has, and waits for none.
    pub fn unreadable(meta: &ObjectMeta, group: Option<&GroupStatus>) -> Self {
        Self {
            name: pool_name(meta),
            uid: meta.uid.clone().unwrap_or_default(),
            created: meta.creation_timestamp.as_ref().map(|time| time.0),
            holds: group.is_some_and(|group| group.held_by.is_some() && group.held_by == meta.uid),
            observes: true,
            deleted: meta.deletion_timestamp.is_some(),
        }
    }
}

/// With its namespace.
pub fn pool_name(meta: &ObjectMeta) -> String {
    [&meta.namespace, &meta.name].map(|part| part.as_deref().unwrap_or_default()).join("/")
}

impl Seen {
    /// Nothing but the reading.
    pub fn new(now: Timestamp, reading: Option<Reading>, tag_rules: &'static TagRules) -> Self {
        Self {
            now,
            reading,
            read_at: now,
            fresh: false,
            shape: None,
            tag_rules,
            cluster_autoscaler: Evidence::None,
            rivals: Vec::new(),
            nodes: HashMap::new(),
            under_way: HashSet::new(),
            warnings: Vec::new(),
            deafness: None,
            blinded_at: None,
            read_only: false,
            holds_rollout: false,
            own_node: None,
            drain_allowance: 0,
            edit_refusal: None,
            asked: Asked::default(),
        }
    }

    pub fn group(&self) -> Option<&Arc<Group>> {
        match &self.reading {
            Some(Ok(Lookup::Found(group))) => Some(group),
            _ => None,
        }
    }

    /// Answers [`Need::FreshRead`]. The last look at the Nodes has to come after it.
    pub fn refresh(&mut self, reading: Reading, begun: Timestamp) {
        (self.reading, self.read_at, self.fresh) = (Some(reading), begun, true);
        self.asked.confirmed.clear();
        self.asked.attachments = None;
    }

    /// Spares the pass a read of these Nodes' pods, until it acts on them.
    pub fn recall_workloads(&mut self, workloads: HashMap<String, Workload>) {
        self.asked.watched = workloads.keys().cloned().collect();
        self.asked.workloads = workloads;
    }

    /// Answers [`Need::Workloads`].
    pub fn note_workloads(&mut self, workloads: HashMap<String, Workload>) {
        self.asked.watched.retain(|node| !workloads.contains_key(node));
        self.asked.workloads.extend(workloads);
    }

    /// Answers [`Need::Strangers`] from any list of Nodes that holds them all.
    pub fn note_strangers(&mut self, mut nodes: Vec<Arc<Node>>) {
        nodes.retain(|node| !self.nodes.contains_key(&node.provider_id.key()));
        nodes.sort_by(|one, other| one.id.name.cmp(&other.id.name));
        self.asked.strangers = Some(nodes);
    }

    /// Answers [`Need::LiveNodes`] with those of the machines' Nodes that exist. Their pods are read again.
    pub fn confirm_nodes(&mut self, machines: Vec<MachineKey>, live: Vec<Arc<Node>>) {
        for machine in &machines {
            self.nodes.remove(machine);
        }
        for node in live {
            self.asked.workloads.remove(&node.id.name);
            self.nodes.entry(node.provider_id.key()).or_default().push(node);
        }
        self.asked.confirmed.extend(machines);
        // Another Node may turn out to be ready for that look.
        self.asked.attachments = None;
    }
}
