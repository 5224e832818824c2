//! Everything that exists in a history, and the passing of time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::care;
use super::cloud::{Cloud, Flavor};
use super::cluster::{self, BYSTANDER, Cluster, uid};
use super::process::Process;
use super::tally::{Case, note, note_if};
use super::workloads::{Allowance, Kind, Tenant, Workloads};
use crate::api::{MachinePool, Status, WhenNoRoom};
use crate::model::{Advice, Bounds, Evidence, Fault, FaultKind, Node, Reading};
use crate::plan::Rival;

/// A pool gets at most one pass in this time. It is no whole second, since status rounds its times.
pub const TICK: Duration = Duration::from_millis(700);

const AUTOSCALER_PACE: Duration = Duration::from_secs(25);

/// How a history begins.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    pub size: u32,
    /// The kind of the one pod that each Node gets.
    pub kind: Kind,
    /// The operator's limit on moving drains.
    pub turns: usize,
    /// How many pods a Node holds.
    pub slots: usize,
}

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
    pub secret_fails: bool,
    pub lag: Duration,
    pub watch_is_silent: bool,
    pub refuses_nodes: bool,
    pub refuses_edits: bool,
    pub cluster_reads_fail: bool,
    pub refused_machine: Option<String>,
    pub hides_operations: bool,
}

/// What the checks need to know of the past.
#[derive(Default)]
pub struct Past {
    /// The machines whose removal the cloud has accepted from the operator.
    pub doomed: BTreeMap<String, Doom>,
    /// For each Node that is cordoned, since when its drain has had no help from the budget.
    pub stuck_since: BTreeMap<String, Timestamp>,
    /// The highest that the target has been, which an old read may still show.
    pub highest_target: u32,
    /// The cloud's own minimum and maximum, as long as it is clear what those are.
    pub own_bounds: [Option<u32>; 2],
    /// The target of a group that the holder found, or that rose, with no word from a user since.
    pub unasked: Option<u32>,
    pub has_confirmed: bool,
    /// Someone else wrote the status, and the operator has not written it since.
    pub is_tampered: bool,
    /// The operator has had to believe such a status.
    pub was_misled: bool,
    /// The Nodes that were marked when a pool went without taking its marks off.
    pub orphans: Vec<String>,
    pub statuses: Vec<Status>,
    pub restored_at: Option<Timestamp>,
    /// The Nodes for which a step has failed, and none has gone through since.
    pub set_back: BTreeSet<String>,
    /// The count when a rollout began to move the target, unless anyone has had a say in it since.
    pub steady_count: Option<u32>,
    /// Since when the operator has run with no restart, and with no jump of its clock.
    pub watched_since: Timestamp,
    /// Since when each machine has had no Ready Node, or has shown a symptom.
    pub ill_since: BTreeMap<String, Timestamp>,
    /// When the last drain began that was on record before the spec asked to wait for room.
    pub last_free_start: Option<Timestamp>,
    /// The last window that a user set.
    pub window: Option<Range<Timestamp>>,
    /// The count when a schedule was added, unless anyone has had a say in it since.
    pub evening_count: Option<u32>,
}

pub struct Doom {
    pub at: Timestamp,
    /// The spec, or a person, allowed it to end with pods on it.
    pub is_allowed: bool,
    /// Under `drain: Skip`, which asks for no cordon.
    pub is_undrained: bool,
}

pub struct Simulation {
    pub now: Timestamp,
    pub start: Start,
    pub cloud: Cloud,
    pub cluster: Cluster,
    pub workloads: Workloads,
    /// The cluster as the operator's watches last showed it.
    pub watched: Cluster,
    pub process: Process,
    pub faults: Faults,
    pub past: Past,
    /// New Nodes get no provider ID.
    pub joins_anonymously: bool,
    /// When the autoscaler next looks at pods and Nodes, if it is one that does.
    pub autoscaler_due: Option<Timestamp>,
    /// Every write that the operator has made, anywhere.
    pub writes: u32,
    /// Each event and each write is printed.
    pub is_traced: bool,
    holder: Option<String>,
    /// The machines that have had a Node, and have not ended.
    registered: Vec<String>,
}

impl Simulation {
    pub fn new(flavor: Flavor, start: Start) -> Self {
        let now = Timestamp::UNIX_EPOCH + Duration::from_hours(500_000);
        let cloud = Cloud::new(flavor, start.size, now);
        let (min, max) = cloud.group.bounds.map(|bounds| (bounds.min, bounds.max)).unzip();
        let mut simulation = Self {
            now,
            start,
            cloud,
            cluster: Cluster::default(),
            workloads: Workloads::new(start.slots),
            watched: Cluster::default(),
            process: Process::default(),
            faults: Faults::default(),
            past: Past { own_bounds: [min, max], ..Past::default() },
            joins_anonymously: false,
            autoscaler_due: None,
            writes: 0,
            is_traced: false,
            holder: None,
            registered: Vec::new(),
        };
        simulation.cluster.register(BYSTANDER, false, now);
        simulation.workloads.add(Kind::Plain, BYSTANDER, now);
        simulation.cluster.create_pool(cluster::manifest(), now);
        simulation.advance(now);
        simulation
    }

    pub fn trace(&self, what: &dyn std::fmt::Debug) {
        if self.is_traced {
            let group = &self.cloud.group;
            println!("{:.1} [{} of {}] {what:?}", self.now, group.filled(), group.target);
        }
    }

    pub fn holder(&self) -> Option<&Arc<MachinePool>> {
        self.cluster.pools.iter().find(|pool| Rival::of(pool).holds)
    }

    pub fn next_due(&self) -> Timestamp {
        if self.watched.version != self.cluster.version {
            return self.now;
        }
        let due = [
            self.cloud.next_due(),
            self.workloads.next_due(self.now),
            self.process.next_due(),
            self.autoscaler_due,
        ];
        due.into_iter().flatten().min().unwrap_or(Timestamp::MAX)
    }

    pub fn advance(&mut self, now: Timestamp) {
        self.now = now;
        self.cloud.advance(now);
        self.past.highest_target = self.past.highest_target.max(self.cloud.group.target);
        let holder = self.holder().map(|pool| uid(pool).to_owned());
        if std::mem::replace(&mut self.holder, holder).is_some_and(|last| Some(last) != self.holder) {
            self.cloud.forget_writer();
        }
        // An operation can fail.
        let cloud = &self.cloud;
        self.past
            .doomed
            .retain(|name, _| cloud.is_busy() || !cloud.machine(name).is_some_and(|it| it.is_member()));
        self.play_kubelets();
        self.workloads.advance(&self.cluster, now);
        care::note_illness(self);
        if self.autoscaler_due.is_some_and(|due| due <= now) {
            self.autoscaler_due = Some(now + AUTOSCALER_PACE);
            self.autoscale();
        }
        if self.watched.version != self.cluster.version
            && !note_if(self.faults.watch_is_silent, Case::SilentWatch)
        {
            self.deliver_changes();
        }
        let due =
            self.process.0.iter().filter(|(_, it)| it.link.read_due <= now).map(|(pool, _)| pool.clone());
        for pool in due.collect::<Vec<_>>() {
            let reading = self.read_cloud();
            self.process.0.get_mut(&pool).unwrap().link.store(reading, false, now);
        }
    }

    /// As cluster-autoscaler does: a machine for pods that have none, and none that is empty, within the bounds.
    fn autoscale(&mut self) {
        let Self { cloud, cluster, workloads, past, now, .. } = self;
        let (group, Bounds { min, max }) =
            (&cloud.group, cloud.group.bounds.unwrap_or(Bounds { min: 0, max: 12 }));
        if group.autoscaler == Evidence::None || group.is_scaling() || cloud.is_busy() {
            return;
        }
        let is_unneeded = |name: &&String| {
            let node = cluster.node(name).filter(|node| workloads.on(&node.id.name).next().is_none());
            let is_kept = |node: &Node| node.hint.as_ref().is_some_and(|hint| hint.advice == Advice::Keep);
            node.is_some_and(|node| !note_if(is_kept(node), Case::NewNodeKept))
        };
        match group.machines.iter().map(|machine| &machine.name).find(is_unneeded).cloned() {
            Some(machine) if group.target > min => cloud.scale_in(&machine, *now),
            None if group.target < max && !workloads.unscheduled().is_empty() => {
                cloud.drift(group.target + 1, *now)
            }
            _ => return,
        }
        (past.steady_count, past.evening_count, past.unasked) = (None, None, None);
        note(Case::AutoscalerActed);
    }

    fn play_kubelets(&mut self) {
        for machine in Cluster::newcomers(&self.cloud, &self.registered) {
            self.cluster.register(&machine, self.joins_anonymously, self.now);
            self.cluster.edit_node(&machine, |node| {
                node.zone.clone_from(&self.cloud.machine(&machine).unwrap().zone)
            });
            // A machine that replaces another gets that one's pods.
            if self.holder().and_then(|pool| pool.status.as_ref()?.rollout.as_ref()).is_none() {
                self.workloads.add(self.start.kind, &machine, self.now);
            }
            self.registered.push(machine);
        }
        let ended: Vec<_> =
            self.registered.extract_if(.., |machine| self.cloud.machine(machine).is_none()).collect();
        for machine in ended {
            self.assert_no_pod_is_lost(&machine);
            self.cluster.set_ready(&machine, false, self.now);
            self.workloads.pods.retain(|pod| pod.node.as_ref() != Some(&machine));
        }
    }

    /// Called as a machine ends.
    fn assert_no_pod_is_lost(&self, machine: &str) {
        let (Some(doom), Some(node)) = (self.past.doomed.get(machine), self.cluster.node(machine)) else {
            return;
        };
        // A Node that registers after the last look is one of the races that the manual names.
        let is_excused = doom.is_allowed || node.created >= doom.at;
        let is_lost = |pod: &&Tenant| !pod.came_back && (node.ready || pod.stops_by.is_none());
        let lost = self.workloads.on(machine).find(is_lost);
        note_if(lost.is_none(), Case::EndedEmpty);
        assert!(is_excused || lost.is_none(), "a machine ended with a pod on it: {lost:?}");
    }

    /// Wakes the pools that the watches of pools and Nodes would.
    fn deliver_changes(&mut self) {
        let (old, now) = (std::mem::replace(&mut self.watched, self.cluster.clone()), self.now);
        let new = &self.watched;
        let is_served = |pool: &str| new.pool(pool).is_some() && new.undecodable.as_deref() != Some(pool);
        self.process.0.retain(|pool, _| is_served(pool));

        let rivals = |cluster: &Cluster| cluster.pools.iter().map(|pool| Rival::of(pool)).collect::<Vec<_>>();
        let rivals_changed = rivals(&old) != rivals(new) || old.undecodable != new.undecodable;
        let differs = |node: &&Arc<Node>| old.node(&node.id.name) != new.node(&node.id.name);
        let changed: Vec<_> = old
            .nodes
            .iter()
            .chain(&new.nodes)
            .filter(differs)
            .filter(|it| !it.provider_id.0.is_empty())
            .collect();
        let came_or_went =
            changed.iter().any(|it| old.node(&it.id.name).is_none() || new.node(&it.id.name).is_none());
        for pool in &new.pools {
            if note_if(!is_served(uid(pool)), Case::PassSkippedAsUndecodable) {
                continue;
            }
            let link = &mut self.process.session(pool, now).link;
            let lists = |id: &String| changed.iter().any(|node| node.provider_id.0 == *id);
            let is_same = old.pool(uid(pool)).is_some_and(|old| Arc::ptr_eq(old, pool));
            if !is_same || rivals_changed || pool.spec.provider_id_list.iter().flatten().any(lists) {
                link.wake(now);
            }
            link.read_due = if came_or_went { now } else { link.read_due };
        }
    }

    pub fn due_pools(&self) -> Vec<Arc<MachinePool>> {
        let is_due = |pool: &&Arc<MachinePool>| {
            self.process.0.get(uid(pool)).and_then(|it| it.link.pass_due).is_some_and(|due| due <= self.now)
        };
        self.watched.pools.iter().filter(is_due).cloned().collect()
    }

    pub fn reach_cloud(&self) -> Result<(), Fault> {
        if note_if(self.faults.secret_fails, Case::SecretFailed) {
            Err(Fault::credentials("cannot read the Secret"))
        } else if note_if(self.faults.throttled, Case::Throttled) {
            Err(Fault::new(FaultKind::Throttled { retry_after: None }, "slow down"))
        } else {
            Ok(())
        }
    }

    pub fn read_cloud(&self) -> Reading {
        self.reach_cloud().map(|()| self.cloud.read(self.now - self.faults.lag))
    }

    pub fn restart(&mut self) {
        self.trace(&"restart");
        self.past.watched_since = self.now;
        (self.faults.crashed, self.faults.watch_is_silent) = (false, false);
        (self.process, self.watched) = Default::default();
    }

    pub fn set_undecodable(&mut self, on: bool) {
        self.cluster.undecodable = self.cluster.pools.first().filter(|_| on).map(|pool| uid(pool).to_owned());
        self.cluster.version += 1;
    }

    pub fn drop_windows(&mut self) {
        for pool in self.cluster.pools.clone() {
            let mut pool = MachinePool::clone(&pool);
            pool.spec.rollout.iter_mut().for_each(|rollout| rollout.windows.clear());
            self.cluster.store(pool);
        }
    }

    /// Ends whatever holds a drain up. None of it wakes a pool.
    pub fn free_workloads(&mut self) {
        (self.workloads.allowance, self.start.kind) = (Allowance::All, Kind::Plain);
        let waits_for_room =
            self.cluster.pools.iter().any(|pool| pool.spec.scale_in.when_no_room == WhenNoRoom::Wait);
        self.workloads.pods.retain(|pod| pod.kind != Kind::Vetoed && !waits_for_room);
        self.workloads
            .pods
            .iter_mut()
            .filter(|pod| pod.kind == Kind::Slow)
            .for_each(|pod| pod.kind = Kind::Plain);
        self.workloads.slots = 100;
        for name in self.cluster.nodes.iter().map(|node| node.id.name.clone()).collect::<Vec<_>>() {
            self.cluster.edit_node(&name, |node| node.warning = None);
        }
    }
}
