//! Pods, their controllers, one disruption budget, and a scheduler.

use std::time::Duration;

use jiff::Timestamp;

use super::cloud::{Cloud, Image};
use super::cluster::{BYSTANDER, Cluster};
use super::tally::{Case, note, note_if};
use crate::model::{Advice, Budget, Layout, Node, Pod, PodId, Replica, Unscheduled, Workload};
use crate::plan::Outcome;

const GRACE_PERIOD: Duration = Duration::from_secs(3);
const LONG_GRACE_PERIOD: Duration = Duration::from_secs(40);
/// How long the budget stays closed after it has let a pod go, when it allows one at a time.
const RECOVERY: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    Slow,
    Budgeted,
    Vetoed,
    /// It tolerates the cordon, and its replacement takes the same Node.
    Homing,
    /// Its budget never allows an eviction, but a webhook moves it when it sees one.
    Webhooked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    All,
    OneAtATime,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Tenant {
    pub name: u32,
    pub controller: u32,
    pub kind: Kind,
    pub node: Option<String>,
    pub created: Timestamp,
    pub stops_by: Option<Timestamp>,
    /// It is on the Node that its predecessor was evicted from.
    pub came_back: bool,
}

pub struct Workloads {
    pub pods: Vec<Tenant>,
    pub allowance: Allowance,
    /// How many pods a Node holds.
    pub slots: usize,
    recovers_at: Timestamp,
    named: u32,
}

fn id(pod: &Tenant) -> PodId {
    PodId { namespace: String::new(), name: pod.name.to_string(), uid: String::new() }
}

fn is_avoided(node: &Node) -> bool {
    node.marking.is_some() || node.hint.as_ref().is_some_and(|hint| hint.advice == Advice::Avoid)
}

impl Workloads {
    pub fn new(slots: usize) -> Self {
        Self {
            pods: Vec::new(),
            allowance: Allowance::OneAtATime,
            slots,
            recovers_at: Timestamp::MIN,
            named: 0,
        }
    }

    pub fn on<'a>(&'a self, node: &'a str) -> impl Iterator<Item = &'a Tenant> {
        self.pods.iter().filter(move |pod| pod.node.as_deref() == Some(node))
    }

    pub fn add(&mut self, kind: Kind, node: &str, now: Timestamp) {
        self.named += 1;
        let (name, node) = (self.named, Some(node.to_owned()));
        self.pods.push(Tenant {
            name,
            controller: name,
            kind,
            node,
            created: now,
            stops_by: None,
            came_back: false,
        });
    }

    fn is_held(&self, pod: &Tenant, now: Timestamp) -> bool {
        match (pod.kind, self.allowance) {
            (Kind::Webhooked, _) | (Kind::Budgeted, Allowance::Nothing) => true,
            (Kind::Budgeted, Allowance::OneAtATime) => now < self.recovers_at,
            _ => false,
        }
    }

    pub fn workload(&self, node: &str, now: Timestamp) -> Workload {
        let view = |pod: &Tenant| Pod {
            id: id(pod),
            controller: Some(pod.controller.to_string()),
            created: pod.created,
            tolerates_cordon: pod.kind == Kind::Homing,
            stops_by: pod.stops_by,
            veto: (pod.kind == Kind::Vetoed).then(|| "may not be evicted".into()),
            budget: matches!(pod.kind, Kind::Budgeted | Kind::Webhooked).then(|| Budget {
                uid: format!("{:?}", pod.kind),
                hold: self.is_held(pod, now).then(|| "is held by a budget".into()),
            }),
            ..Pod::default()
        };
        Workload { pods: self.on(node).map(view).collect(), ..Workload::default() }
    }

    pub fn replicas(&self, cloud: &Cloud) -> Vec<Replica> {
        let runs =
            |pod: &Tenant| pod.node.as_ref().is_some_and(|node| cloud.image_of(node) != Image::Crashes);
        let replica = |pod: &Tenant| Replica {
            id: id(pod),
            controller: pod.controller.to_string(),
            ready_since: runs(pod).then_some(pod.created),
        };
        self.pods.iter().filter(|pod| pod.stops_by.is_none()).map(replica).collect()
    }

    pub fn unscheduled(&self) -> Vec<Unscheduled> {
        let pods = self.pods.iter().filter(|pod| pod.node.is_none());
        pods.map(|pod| Unscheduled {
            id: id(pod),
            controller: pod.controller.to_string(),
            created: pod.created,
            fits_nowhere: true,
        })
        .collect()
    }

    /// How many more pods each Node takes.
    pub fn free_slots<'a>(&'a self, cluster: &'a Cluster) -> impl Iterator<Item = (&'a str, usize)> {
        let open =
            cluster.nodes.iter().filter(|node| node.ready && !node.cordoned && node.id.name != BYSTANDER);
        let living = |node| self.on(node).filter(|pod| pod.stops_by.is_none()).count();
        open.map(move |node| (node.id.name.as_str(), self.slots.saturating_sub(living(&node.id.name))))
    }

    pub fn layout(&self, cluster: &Cluster) -> Layout {
        let open: Vec<_> = self.free_slots(cluster).map(|(node, _)| node).collect();
        let nodes = cluster.nodes.iter().map(|node| node.id.name.as_str());
        let nodes: Vec<_> =
            nodes.map(|node| (node, if open.contains(&node) { self.slots } else { 0 })).collect();
        let living = self.pods.iter().filter(|pod| pod.stops_by.is_none());
        Layout::of_slots(
            &nodes,
            &living.filter_map(|pod| Some((id(pod), pod.node.as_deref()?))).collect::<Vec<_>>(),
        )
    }

    pub fn find(&self, wanted: &PodId) -> Option<&Tenant> {
        self.pods.iter().find(|pod| id(pod) == *wanted)
    }

    pub fn evict(&mut self, wanted: &PodId, now: Timestamp) -> Outcome {
        let Some(pod) = self.find(wanted).filter(|pod| pod.stops_by.is_none()).cloned() else {
            return Outcome::Done;
        };
        let is_held = note_if(self.is_held(&pod, now), Case::BudgetRefused);
        if !is_held || note_if(pod.kind == Kind::Webhooked, Case::WebhookMovedPod) {
            let grace = if pod.kind == Kind::Slow { LONG_GRACE_PERIOD } else { GRACE_PERIOD };
            self.pods
                .iter_mut()
                .filter(|it| it.name == pod.name)
                .for_each(|it| it.stops_by = Some(now + grace));
            self.recovers_at = if pod.kind == Kind::Budgeted { now + RECOVERY } else { self.recovers_at };
            self.named += 1;
            let node =
                pod.node.clone().filter(|_| pod.kind == Kind::Homing).inspect(|_| note(Case::PodCameBack));
            self.pods.push(Tenant { name: self.named, came_back: node.is_some(), node, created: now, ..pod });
        }
        if is_held { Outcome::NotNow } else { Outcome::Done }
    }

    /// Ends the pods that have stopped, and places those that have no Node.
    pub fn advance(&mut self, cluster: &Cluster, now: Timestamp) {
        let is_alive = |node: &String| cluster.node(node).is_some_and(|node| node.ready);
        self.pods
            .retain(|pod| pod.stops_by.is_none_or(|at| at > now) || !pod.node.as_ref().is_some_and(is_alive));
        while let Some(index) = self.pods.iter().position(|pod| pod.node.is_none()) {
            let free = self.free_slots(cluster).filter(|(_, free)| *free > 0);
            let Some((node, _)) = free.min_by_key(|(node, _)| cluster.node(node).map(is_avoided)) else {
                return;
            };
            self.pods[index].node = Some(node.to_owned());
        }
    }

    pub fn next_due(&self, now: Timestamp) -> Option<Timestamp> {
        self.pods.iter().filter_map(|pod| pod.stops_by).filter(|&at| at > now).min()
    }
}
