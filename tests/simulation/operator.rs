//! The world of a pass, with faults between the operator and everything else.

use std::time::Duration;

use jiff::Timestamp;

use super::cloud::TAG_RULES;
use super::cluster::{self, uid};
use super::{Simulation, checks};
use crate::api::{MachinePool, Status};
use crate::cluster::{Error, Precondition};
use crate::controller::pass::World;
use crate::model::*;
use crate::plan::{Asked, Edit, Need, Notice, Plan, Rival, Seen, Step};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// The write takes effect, and the process ends.
    Crash,
    LostReply,
    LostRequest,
}

#[derive(Default)]
pub struct Faults {
    /// What strikes a write, and how many go through before.
    pub mishap: Option<(Mishap, u32)>,
    pub crashed: bool,
    pub throttled: bool,
    pub lag_seconds: u64,
    pub watch_is_silent: bool,
}

pub struct Operator<'a> {
    simulation: &'a mut Simulation,
    uid: &'a str,
}

impl<'a> Operator<'a> {
    pub fn new(simulation: &'a mut Simulation, pool: &'a MachinePool) -> Self {
        Self { simulation, uid: uid(pool) }
    }

    /// Makes a write, and returns its answer if that arrives.
    fn write<T>(&mut self, write: impl FnOnce(&mut Simulation) -> T) -> Option<T> {
        let faults = &mut self.simulation.faults;
        let mishap = faults.mishap.take_if(|(_, after)| *after == 0).map(|(mishap, _)| mishap);
        faults.mishap = faults.mishap.map(|(mishap, after)| (mishap, after - 1));
        if faults.crashed || mishap == Some(Mishap::LostRequest) {
            return None;
        }
        faults.crashed = mishap == Some(Mishap::Crash);
        self.simulation.writes += 1;
        Some(write(self.simulation)).filter(|_| mishap.is_none())
    }

    fn write_to_cluster<T>(&mut self, write: impl FnOnce(&mut Simulation) -> T) -> Result<T, Error> {
        self.write(write).ok_or(Error::Unreachable { what: "write".into(), cause: "no answer".into() })
    }

    fn stored(&self, pool: &MachinePool, when: Precondition) -> Result<MachinePool, Error> {
        let stored = self.simulation.cluster.pool(self.uid).ok_or(Error::NotFound("write".into()))?;
        let holds = when == Precondition::SamePool
            || stored.metadata.resource_version == pool.metadata.resource_version;
        holds.then(|| MachinePool::clone(stored)).ok_or(Error::Conflict("write".into()))
    }

    fn read_cloud(&self) -> Reading {
        let Simulation { now, cloud, faults, .. } = &*self.simulation;
        self.admit().map(|()| cloud.read(*now - Duration::from_secs(faults.lag_seconds)))
    }

    fn admit(&self) -> Result<(), Fault> {
        match self.simulation.faults.throttled {
            true => Err(Fault::new(FaultKind::Throttled { retry_after: None }, "slow down")),
            false => Ok(()),
        }
    }
}

impl World for Operator<'_> {
    fn now(&self) -> Timestamp {
        self.simulation.now
    }

    async fn observe(&mut self, _: &MachinePool) -> Seen {
        let watched = &self.simulation.watched;
        Seen {
            now: self.now(),
            reading: Some(self.read_cloud()),
            fresh: false,
            shape: None,
            tag_rules: TAG_RULES,
            cluster_autoscaler: Evidence::None,
            rivals: watched
                .pools
                .iter()
                .filter(|pool| uid(pool) != self.uid)
                .map(|pool| Rival::of(pool))
                .collect(),
            nodes: watched.nodes.iter().map(|node| (node.provider_id.key(), node.clone())).collect(),
            read_only: false,
            own_node: None,
            drain_allowance: 0,
            asked: Asked::default(),
        }
    }

    async fn look_up(&mut self, _: &MachinePool, need: Need, seen: &mut Seen) -> Result<(), Error> {
        let Simulation { cloud, cluster, .. } = &*self.simulation;
        match need {
            Need::Reading | Need::FreshRead => (seen.reading, seen.fresh) = (Some(self.read_cloud()), true),
            Need::Operation(operation) => {
                let progress =
                    if cloud.is_busy() { Progress::Running { retry_after: None } } else { Progress::Done };
                seen.asked.operations.insert(operation, progress);
            }
            Need::Workloads(nodes) => seen.asked.workloads.extend(nodes.into_iter().map(|name| {
                let pods = cluster
                    .pods
                    .iter()
                    .filter(|(node, _)| *node == name)
                    .map(|(_, pod)| pod.clone())
                    .collect();
                (name, Workload { pods, staying_claims: Vec::new() })
            })),
            Need::Attachments(_) => seen.asked.attachments = Some(Attachments::default()),
            Need::LiveNodes(machines) => {
                let live = cluster.nodes.iter().filter(|node| machines.contains(&node.provider_id.key()));
                let live = live.map(|node| Node::clone(node)).collect();
                seen.confirm_nodes(machines, live);
            }
        }
        Ok(())
    }

    fn drain_allowance(&self) -> usize {
        10
    }

    fn expect(&mut self, plan: &Plan) {
        assert!(plan.drains <= self.drain_allowance());
    }

    async fn confirm(&mut self, pool: &MachinePool) -> Result<(), Error> {
        self.stored(pool, Precondition::Unchanged).map(drop)
    }

    async fn edit(&mut self, pool: &MachinePool, edit: &Edit) -> Result<MachinePool, Error> {
        let mut new = self.stored(pool, Precondition::Unchanged)?;
        checks::edit(self.simulation, &new, edit);
        if edit.replicas.is_some() {
            (new.spec.replicas, new.metadata.managed_fields) = (edit.replicas, None);
        }
        new.spec.provider_id_list = edit.provider_ids.clone().or(new.spec.provider_id_list);
        new.metadata.finalizers = edit.finalizers.clone().or(new.metadata.finalizers);
        edit.annotations.iter().for_each(|(key, value)| cluster::annotate(&mut new, key, value.clone()));
        self.write_to_cluster(|simulation| simulation.cluster.store(new))
    }

    async fn report(
        &mut self,
        pool: &MachinePool,
        status: &Status,
        when: Precondition,
    ) -> Result<MachinePool, Error> {
        let mut new = self.stored(pool, when)?;
        checks::status(status);
        new.status = Some(status.clone());
        self.write_to_cluster(|simulation| simulation.cluster.store(new))
    }

    async fn take(&mut self, step: &Step) -> Result<(), Error> {
        let uid = self.uid;
        self.write_to_cluster(|simulation| {
            checks::step(simulation, uid, step);
            let Simulation { cluster, now, .. } = simulation;
            match step {
                Step::Mark { node, mark } => cluster.mark(node, *mark),
                Step::Evict(pod) => cluster.evict(pod, *now),
                Step::DeleteNode { node, .. } => cluster.nodes.retain(|other| other.name != *node),
            }
        })
    }

    async fn send(&mut self, request: &Request) -> Result<Option<Operation>, Fault> {
        self.admit()?;
        let uid = self.uid;
        let answer = self.write(|simulation| match request {
            Request::Create(creation) => {
                checks::creation(simulation, uid, creation);
                simulation.cloud.create(creation, simulation.now);
                Ok(None)
            }
            Request::Change(_, change) => {
                checks::change(simulation, uid, change);
                simulation.cloud.request(change, simulation.now)
            }
        });
        answer.unwrap_or_else(|| Err(Fault::unreachable("no answer")))
    }

    fn announce(&mut self, _: &MachinePool, _: &Notice) {
        self.simulation.writes += 1;
    }
}
