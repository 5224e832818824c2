//! The world of a pass, with faults between the operator and everything else.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::core::Status as Refusal;

use super::checks;
use super::cloud::TAG_RULES;
use super::cluster::{self, uid};
use super::process::Link;
use super::tally::{Case, note, note_if};
use super::world::{Mishap, Simulation};
use crate::api::{Departure, MachinePool, Stage, Status};
use crate::cluster::{Error, Precondition};
use crate::controller::pass::World;
use crate::model::*;
use crate::plan::{Edit, Need, Notice, Outcome, Plan, Rival, Seen, Send, Step};

const TURN_WAIT: Duration = Duration::from_secs(5);
const POD_WATCH_LIFE: Duration = Duration::from_mins(3);

pub struct Operator<'a> {
    simulation: &'a mut Simulation,
    uid: &'a str,
    link: &'a mut Link,
    /// The moment that this pass's fresh read showed.
    as_of: Option<Timestamp>,
}

fn refusal(what: &str) -> Error {
    Error::Refused { what: what.into(), status: Box::new(Refusal { code: 403, ..Refusal::default() }) }
}

impl<'a> Operator<'a> {
    pub fn new(simulation: &'a mut Simulation, pool: &'a MachinePool, link: &'a mut Link) -> Self {
        Self { simulation, uid: uid(pool), link, as_of: None }
    }

    /// Makes a write, and returns its answer if that arrives.
    fn write<T>(
        &mut self,
        what: &dyn std::fmt::Debug,
        write: impl FnOnce(&mut Simulation) -> T,
    ) -> Option<T> {
        let faults = &mut self.simulation.faults;
        let mishap = faults.mishap.take_if(|(_, after)| *after == 0).map(|(mishap, _)| mishap);
        faults.mishap = faults.mishap.map(|(mishap, after)| (mishap, after - 1));
        if faults.crashed || note_if(mishap == Some(Mishap::LostRequest), Case::LostRequest) {
            return None;
        }
        faults.crashed = note_if(mishap == Some(Mishap::Crash), Case::Crash);
        note_if(mishap == Some(Mishap::LostReply), Case::LostReply);
        self.simulation.writes += 1;
        self.simulation.trace(&(self.uid, what, mishap));
        Some(write(self.simulation)).filter(|_| mishap.is_none())
    }

    fn write_to_cluster<T>(
        &mut self,
        what: &dyn std::fmt::Debug,
        write: impl FnOnce(&mut Simulation) -> T,
    ) -> Result<T, Error> {
        self.write(what, write).ok_or(Error::Unreachable { what: "write".into(), cause: "no answer".into() })
    }

    fn stored(&self, pool: &MachinePool, when: Precondition) -> Result<&Arc<MachinePool>, Error> {
        let stored = self.simulation.cluster.pool(self.uid).ok_or(Error::NotFound("write".into()))?;
        let holds = when == Precondition::SamePool
            || stored.metadata.resource_version == pool.metadata.resource_version;
        holds.then_some(stored).ok_or(Error::Conflict("write".into()))
    }

    /// The Nodes of the group as it was read, and of the departures on record.
    fn relate(&self, pool: &MachinePool, seen: &mut Seen) {
        let is_listed = |id: &ProviderId| match seen.group() {
            Some(group) => group.machines.iter().any(|it| it.provider_id == *id),
            None => pool.spec.provider_id_list.iter().flatten().any(|listed| *listed == id.0),
        };
        let is_recorded = |id: &ProviderId| {
            pool.status.iter().flat_map(|it| &it.departures).any(|it| it.provider_id == id.0)
        };
        let nodes = self
            .simulation
            .watched
            .nodes
            .iter()
            .filter(|it| is_listed(&it.provider_id) || is_recorded(&it.provider_id));
        seen.nodes = nodes.map(|node| (node.provider_id.key(), vec![node.clone()])).collect();
    }

    /// Behind a silent watch they stay as they were, until that watch is replaced.
    fn watched_pods(&mut self) -> HashMap<String, Workload> {
        let Simulation { now, faults, workloads, .. } = &*self.simulation;
        self.link.pods.retain(|_, (_, begun)| *now < *begun + POD_WATCH_LIFE && !faults.cluster_reads_fail);
        for (node, (watched, _)) in &mut self.link.pods {
            let truth = workloads.workload(node, *now);
            if !note_if(faults.watch_is_silent && watched.pods != truth.pods, Case::OldPods) {
                *watched = truth;
            }
        }
        self.link.pods.iter().map(|(node, (watched, _))| (node.clone(), watched.clone())).collect()
    }

    fn take(&mut self, step: &Step) -> Outcome {
        if !matches!(step, Step::Evict { .. })
            && note_if(self.simulation.faults.refuses_nodes, Case::NodeWriteRefused)
        {
            return Outcome::Failed("cannot write the Node".into());
        }
        let uid = self.uid;
        let outcome = self.write_to_cluster(step, |simulation| {
            checks::step(simulation, uid, step);
            match step {
                Step::Mark(node, marking) => simulation.cluster.mark(&node.name, marking.clone()),
                Step::Hint(node, hint) => {
                    simulation.cluster.edit_node(&node.name, |node| node.hint.clone_from(hint))
                }
                Step::NoteRoute(_) | Step::LabelDisks(..) => unreachable!("no history has routes or disks"),
                Step::DeleteNode(node) => simulation.cluster.delete_node(&node.name),
                Step::Evict { pod, .. } => {
                    let outcome = simulation.workloads.evict(&pod.id, simulation.now);
                    checks::eviction(simulation, uid, pod, &outcome);
                    return outcome;
                }
            }
            Outcome::Done
        });
        outcome.unwrap_or_else(|error| Outcome::Failed(error.to_string()))
    }
}

impl World for Operator<'_> {
    fn now(&self) -> Timestamp {
        self.simulation.now
    }

    fn outcomes(&mut self) -> Vec<(Step, Outcome)> {
        std::mem::take(&mut self.link.outcomes)
    }

    async fn observe(&mut self, pool: &MachinePool) -> Seen {
        let Simulation { now, watched, past, cloud, .. } = &mut *self.simulation;
        if past.is_tampered && !self.link.knows_status {
            past.was_misled = true;
            cloud.forget_writer();
        }
        let rival = |other: &Arc<MachinePool>| match watched.undecodable == other.metadata.uid {
            true => {
                Rival::unreadable(&other.metadata, other.status.as_ref().and_then(|it| it.group.as_ref()))
            }
            false => Rival::of(other),
        };
        let is_old = |reading: &Reading| reading.as_ref().is_ok_and(|it| *it != cloud.read(*now));
        note_if(self.link.read_at < *now && self.link.reading.as_ref().is_some_and(is_old), Case::OldCache);
        let mut seen = Seen {
            read_at: self.link.read_at,
            rivals: watched.pools.iter().filter(|other| uid(other) != self.uid).map(rival).collect(),
            ..Seen::new(*now, self.link.reading.clone(), TAG_RULES)
        };
        self.relate(pool, &mut seen);
        seen.recall_workloads(self.watched_pods());
        seen
    }

    async fn look_up(&mut self, pool: &MachinePool, need: Need, seen: &mut Seen) -> Result<(), Error> {
        let Simulation { now, cloud, cluster, workloads, watched, faults, .. } = &*self.simulation;
        match need {
            Need::Reading | Need::FreshRead => {
                let reading = self.simulation.read_cloud();
                self.as_of = Some(*now - faults.lag);
                self.link.store(reading.clone(), true, *now);
                seen.refresh(reading, *now);
                self.relate(pool, seen);
            }
            Need::Ticket(_) => {
                let waits = note_if(faults.throttled && fastrand::bool(), Case::WaitedForTurn);
                self.link.pass_due = self.link.pass_due.or(waits.then(|| *now + TURN_WAIT));
                let throttled = Fault::new(FaultKind::Throttled { retry_after: None }, "slow down");
                seen.asked.ticket = Some(if waits { Err(throttled) } else { Ok(()) });
            }
            Need::Operation(operation) => {
                let progress = match self.simulation.reach_cloud() {
                    _ if note_if(faults.hides_operations, Case::OperationHidden) => {
                        Err(Fault::unreachable("no answer"))
                    }
                    Ok(()) if cloud.is_busy() => Ok(Progress::Running { retry_after: None }),
                    reached => reached
                        .map(|()| {
                            cloud.last_outcome.clone().map_or_else(Progress::Failed, |()| Progress::Done)
                        })
                        .inspect(|_| self.link.forget(*now)),
                };
                seen.asked.operations.insert(operation, progress);
            }
            Need::Particulars(machines) => seen.asked.particulars.extend(machines.iter().map(|machine| {
                (
                    machine.provider_id.key(),
                    Particulars {
                        born: Some(cloud.origins[&machine.name].born),
                        addresses: vec![cluster::address(&machine.name)],
                    },
                )
            })),
            Need::ServedNodes => {
                let is_served = |node: &&Arc<Node>| {
                    pool.spec.provider_id_list.iter().flatten().any(|id| *id == node.provider_id.0)
                };
                seen.asked.served_nodes = Some(watched.nodes.iter().filter(is_served).cloned().collect());
            }
            Need::Strangers => seen.note_strangers(watched.nodes.clone()),
            _ if note_if(faults.cluster_reads_fail, Case::ClusterReadFailed) => return Err(refusal("list")),
            Need::Workloads(nodes) => {
                let read: HashMap<_, _> =
                    nodes.into_iter().map(|node| (node.clone(), workloads.workload(&node, *now))).collect();
                let is_draining =
                    |node: &str| watched.node(node).is_some_and(|it| it.mark() >= Some(Mark::Cordoned));
                let followed = read.iter().filter(|(node, _)| is_draining(node));
                self.link
                    .pods
                    .extend(followed.map(|(node, workload)| (node.clone(), (workload.clone(), *now))));
                seen.note_workloads(read);
            }
            Need::Attachments(_) => seen.asked.attachments = Some(Attachments::default()),
            Need::LiveNodes(machines) => {
                let (live, others): (Vec<_>, _) =
                    cluster.nodes.iter().cloned().partition(|it| machines.contains(&it.provider_id.key()));
                if live.iter().filter(|node| node.ready).count() < machines.len() {
                    seen.note_strangers(others);
                }
                seen.confirm_nodes(machines, live);
            }
            Need::Layout => seen.asked.layout = Some(Arc::new(workloads.layout(cluster))),
            Need::Replicas(namespaces) => {
                seen.asked.replicas.extend(namespaces.into_iter().map(|it| (it, workloads.replicas(cloud))))
            }
            Need::Unscheduled => seen.asked.unscheduled = Some(workloads.unscheduled()),
        }
        Ok(())
    }

    fn drain_allowance(&self) -> usize {
        self.simulation.start.turns
    }

    fn expect(&mut self, plan: &Plan) {
        let is_draining =
            |it: &&Departure| !it.called_off && (Stage::Draining..Stage::Terminating).contains(&it.stage);
        let draining = plan.status.departures.iter().filter(is_draining);
        self.link.pods.retain(|node, _| draining.clone().any(|it| it.node.as_ref() == Some(node)));
        self.link.set_moving(plan.moving, self.simulation.now);
    }

    async fn confirm(&mut self, pool: &MachinePool) -> Result<(), Error> {
        self.stored(pool, Precondition::Unchanged).map(drop)
    }

    async fn edit(&mut self, pool: &MachinePool, edit: &Edit) -> Result<MachinePool, Error> {
        let mut new = MachinePool::clone(self.stored(pool, Precondition::Unchanged)?);
        if note_if(self.simulation.faults.refuses_edits, Case::EditRefused) {
            return Err(refusal("patch the pool"));
        }
        checks::edit(self.simulation, &new, edit);
        if edit.replicas.is_some() {
            (new.spec.replicas, new.metadata.managed_fields) = (edit.replicas, None);
        }
        new.spec.provider_id_list = edit.provider_ids.clone().or(new.spec.provider_id_list);
        new.metadata.finalizers = edit.finalizers.clone().or(new.metadata.finalizers);
        edit.annotations.iter().for_each(|(key, value)| cluster::annotate(&mut new, key, value.clone()));
        self.write_to_cluster(edit, |simulation| simulation.cluster.store(new))
    }

    async fn report(
        &mut self,
        pool: &MachinePool,
        status: &Status,
        when: Precondition,
    ) -> Result<MachinePool, Error> {
        let mut new = MachinePool::clone(self.stored(pool, when)?);
        let read = match &self.link.reading {
            Some(Ok(Lookup::Found(group))) => Some(&**group),
            _ => None,
        };
        checks::status(self.simulation, &new, status, read);
        checks::first_sight(self.simulation, &new, status);
        let old = new.status.replace(status.clone());
        let summary = (&status.conditions[0].message, &status.departures, &status.writes, &status.ledger);
        let stored = self.write_to_cluster(&summary, |simulation| {
            simulation.past.is_tampered = false;
            simulation.past.statuses.extend(old);
            simulation.cluster.store(new)
        });
        self.link.knows_status |= stored.is_ok();
        stored
    }

    fn start(&mut self, _: &MachinePool, steps: Vec<Step>) {
        let mut moved = BTreeSet::new();
        for step in steps {
            let (node, moves) = (checks::node_of(&step).clone(), checks::moves_drain(self.simulation, &step));
            let outcome = self.take(&step);
            // Trying a failed step again takes no turn. The drain needs one to go on from there.
            let set_back = &mut self.simulation.past.set_back;
            match outcome {
                _ if matches!(step, Step::Hint(..)) => {}
                Outcome::Done => moved.extend((!set_back.remove(&node) && moves).then_some(node)),
                Outcome::Failed(_) => drop(set_back.insert(node)),
                Outcome::NotNow | Outcome::Denied(_) => {}
            }
            if !matches!(step, Step::Evict { .. }) {
                self.link.wake(self.simulation.now);
            }
            self.link.outcomes.push((step, outcome));
        }
        checks::turns(self.simulation, moved.len());
    }

    async fn send(&mut self, Send { request, .. }: &Send) -> Result<Option<Operation>, Fault> {
        self.simulation.reach_cloud()?;
        let (uid, as_of) = (self.uid, self.as_of.expect("a write rested on no fresh read"));
        let answer = match request {
            Request::Create(creation) => self.write(creation, |simulation| {
                checks::creation(simulation, uid, creation);
                simulation.cloud.create(creation, simulation.now);
                Ok(None)
            }),
            Request::Change(_, change) => self.write(change, |simulation| {
                checks::request(simulation, uid, change);
                simulation.cloud.admits(change)?;
                let is_refused =
                    |machine: &Machine| simulation.faults.refused_machine.as_ref() == Some(&machine.name);
                if matches!(change, Change::Remove(machines) if machines.iter().any(is_refused)) {
                    note(Case::MachineRefused);
                    return Err(Fault::refused("that machine cannot be removed"));
                }
                checks::acceptance(simulation, uid, change, as_of);
                Ok(simulation.cloud.accept(change, as_of, simulation.now))
            }),
        };
        if answer.as_ref().is_none_or(Result::is_ok) {
            self.link.forget(self.simulation.now);
        }
        answer.unwrap_or_else(|| Err(Fault::unreachable("no answer")))
    }

    fn announce(&mut self, _: &MachinePool, notice: &Notice) {
        self.simulation.trace(notice);
        self.simulation.writes += 1;
    }
}
