//! What a process knows of a pool beyond its status: what it recorded, and how its own tries went.
//!
//! A restart loses this. The planner then assumes that anything on record may just have happened.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::output::{Send, Step, Subject};
use super::seen::Seen;
use crate::api::{
    Action, Departure, Ledger, NoticeStatus, RepairStatus, RolloutStatus, Status, UpgradeStatus, Write,
};
use crate::model::{Fault, FaultKind, MachineKey, Workload};

/// How soon an eviction is sent again that a budget refuses. A webhook may move the pod on that signal.
const FIRST_KNOCK: Duration = Duration::from_secs(30);
const SLOWEST_KNOCK: Duration = Duration::from_mins(2);

/// How long a look at a Node's pods serves to tell which machine to replace next.
pub(super) const GLANCE_LIFE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug)]
pub struct Memory {
    pub(super) born: Timestamp,
    /// The last record that we stored, and then any that we may have.
    notes: Vec<Notes>,
    attempts: Vec<Attempt>,
    setbacks: HashMap<Subject, Setback>,
    /// When each budget, by UID, last let go a pod that we evicted.
    releases: HashMap<String, Timestamp>,
    /// The Node and the controller of each pod that we evicted.
    evicted: HashSet<(String, String)>,
    pub(super) layout_read: Option<Timestamp>,
    pub(super) unscheduled_read: Option<Timestamp>,
    /// The last pass that saw the group, unless the API server failed it.
    pub(super) last_look: Option<Timestamp>,
    /// What the termination hook was last told of each machine that waits on it.
    hooked: HashMap<MachineKey, (Action, Timestamp)>,
    /// By Node.
    glances: HashMap<String, (Timestamp, Glance)>,
}

/// What a Node's pods mean for its turn in a rollout.
#[derive(Clone, Debug)]
pub(super) struct Glance {
    /// The pod that may not be evicted, and why.
    pub veto: Option<String>,
    /// It runs nothing that lasts.
    pub is_empty: bool,
}

impl Glance {
    pub fn of(Workload { pods, .. }: &Workload) -> Self {
        let mut running = pods.iter().filter(|pod| pod.stops_by.is_none());
        let veto = running.find_map(|pod| Some(format!("pod {} {}", pod.id, pod.veto.as_ref()?)));
        Self { veto, is_empty: pods.iter().all(|pod| pod.runs_job) }
    }
}

/// The parts of status that the planner acts on.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Notes {
    pub departures: Vec<Departure>,
    pub writes: Vec<Write>,
    pub ledger: Option<Ledger>,
    pub rollout: Option<RolloutStatus>,
    pub upgrade: Option<UpgradeStatus>,
    pub repair: Option<RepairStatus>,
    pub notices: Vec<NoticeStatus>,
}

impl Notes {
    fn of(status: &Status) -> Self {
        Self {
            departures: status.departures.clone(),
            writes: status.writes.clone(),
            ledger: status.ledger.clone(),
            rollout: status.rollout.clone(),
            upgrade: status.upgrade.clone(),
            repair: status.repair.clone(),
            notices: status.notices.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Attempt {
    write: Write,
    tries: u32,
    pub at: Timestamp,
    /// How long to wait before the same write is sent again, should it fail.
    pub pause: Duration,
    /// The last try that the cloud did not say no to.
    unrefused_at: Option<Timestamp>,
}

/// How a step went.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// A budget did not allow the eviction.
    NotNow,
    /// Admission objects to this very eviction, in these words.
    Denied(String),
    /// The operator could not take the step, in the API server's words.
    Failed(String),
}

#[derive(Clone, Debug)]
pub(super) struct Setback {
    pub outcome: Outcome,
    pub retry_at: Timestamp,
    tries: u32,
}

impl Setback {
    /// A single failure is no news.
    pub fn lasting_failure(&self) -> Option<String> {
        match &self.outcome {
            Outcome::Failed(why) if self.tries > 1 => Some(why.clone()),
            _ => None,
        }
    }
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self {
            born: now,
            notes: Vec::new(),
            attempts: Vec::new(),
            setbacks: HashMap::new(),
            releases: HashMap::new(),
            evicted: HashSet::new(),
            layout_read: None,
            unscheduled_read: None,
            glances: HashMap::new(),
            last_look: None,
            hooked: HashMap::new(),
        }
    }

    /// Called before `new` is written over `stored`, which may or may not succeed.
    pub fn may_record(&mut self, stored: &Status, new: &Status) {
        // What was written for another pool must never come to pass for our own record.
        let stored = if stored.selector.is_none() || stored.selector == new.selector { stored } else { new };
        for notes in [self.recall(stored), Notes::of(new)] {
            if !self.notes.contains(&notes) {
                // Nearly every pool has one, and a first push would make room for four.
                self.notes.reserve_exact(1);
                self.notes.push(notes);
            }
        }
    }

    pub fn has_recorded(&mut self, status: &Status) {
        self.notes = vec![Notes::of(status)];
        self.attempts.retain(|attempt| status.writes.iter().any(|write| write.has_aim_of(&attempt.write)));
        if status.departures.is_empty() {
            (self.releases, self.evicted) = Default::default();
            self.setbacks.retain(|subject, _| !matches!(subject, Subject::Node(_) | Subject::Pod(_)));
        }
    }

    /// What `stored` says, unless someone else wrote that: by hand, or from a backup.
    pub(super) fn recall(&self, stored: &Status) -> Notes {
        let stored = Notes::of(stored);
        self.notes.first().filter(|_| !self.notes.contains(&stored)).cloned().unwrap_or(stored)
    }

    /// Notes a try. `pause` gives the wait after that many tries of the same write.
    pub fn tried(
        &mut self,
        send: &Send,
        fault: Option<&Fault>,
        at: Timestamp,
        pause: impl Fn(u32) -> Duration,
    ) {
        let write = &send.write;
        if fault.is_none() && matches!(write.action, Action::Heartbeat | Action::Release) {
            self.hooked.extend(write.items.iter().map(|id| (MachineKey::of(id), (write.action, at))));
        }
        let tries = self.attempt_of(write).filter(|_| write.error.is_some()).map_or(1, |last| last.tries + 1);
        let unrefused_at = match fault {
            // A no to a repeat says nothing of the try before it, which may even be why the cloud is busy.
            Some(fault) if fault.kind != FaultKind::Unreachable => {
                self.unrefused_at(write).filter(|_| send.is_repeat)
            }
            _ => Some(at),
        };
        self.attempts.retain(|attempt| !attempt.write.has_aim_of(write));
        self.attempts.push(Attempt { write: write.clone(), tries, at, pause: pause(tries), unrefused_at });
    }

    pub(super) fn has_released(&self, machine: &MachineKey) -> bool {
        self.hooked.get(machine).is_some_and(|(action, _)| *action == Action::Release)
    }

    pub(super) fn last_heartbeat(&self, machine: &MachineKey) -> Option<Timestamp> {
        self.hooked.get(machine).map(|(_, at)| *at)
    }

    pub(super) fn attempt_of(&self, write: &Write) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.write.has_aim_of(write))
    }

    /// The latest time at which the cloud may have accepted a write that is on record.
    pub(super) fn unrefused_at(&self, write: &Write) -> Option<Timestamp> {
        self.attempt_of(write).map_or(Some(self.born), |attempt| attempt.unrefused_at)
    }

    /// Notes how a step went. `pause` gives the wait after that many failures.
    pub fn took(&mut self, step: &Step, outcome: Outcome, at: Timestamp, pause: impl Fn(u32) -> Duration) {
        let tries = self.setbacks.remove(&step.subject()).map_or(1, |last| last.tries + 1);
        // An eviction whose answer was lost may have gone through.
        if let (Outcome::Done | Outcome::Failed(_), Step::Evict { pod, .. }) = (&outcome, step) {
            self.releases.extend(pod.budget.iter().map(|budget| (budget.uid.clone(), at)));
        }
        let pause = match (&outcome, step) {
            (Outcome::Done, Step::Evict { pod, node, .. }) => {
                return self.evicted.extend(pod.controller.iter().map(|uid| (node.clone(), uid.clone())));
            }
            (Outcome::Done, _) => return,
            (Outcome::NotNow, _) => (FIRST_KNOCK * 2_u32.saturating_pow(tries - 1)).min(SLOWEST_KNOCK),
            (Outcome::Denied(_) | Outcome::Failed(_), _) => pause(tries),
        };
        self.setbacks.insert(step.subject(), Setback { outcome, retry_at: at + pause, tries });
    }

    pub(super) fn setback(&self, subject: &Subject) -> Option<&Setback> {
        self.setbacks.get(subject)
    }

    /// The latest time at which this budget may have let go a pod of ours.
    pub(super) fn released_at(&self, budget: &str) -> Timestamp {
        self.known_release(budget).unwrap_or(self.born)
    }

    pub(super) fn known_release(&self, budget: &str) -> Option<Timestamp> {
        self.releases.get(budget).copied()
    }

    pub(super) fn last_release(&self) -> Option<Timestamp> {
        self.releases.values().max().copied()
    }

    pub(super) fn has_evicted(&self, node: &str, controller: &str) -> bool {
        self.evicted.contains(&(node.to_owned(), controller.to_owned()))
    }

    /// Notes the costly reads of a pass, so that the next ones can be spaced.
    pub fn looked(&mut self, seen: &Seen) {
        self.layout_read = seen.asked.layout.as_ref().map(|_| seen.now).or(self.layout_read);
        self.unscheduled_read = seen.asked.unscheduled.as_ref().map(|_| seen.now).or(self.unscheduled_read);
        let looked = if seen.group().is_some() { Some(seen.now) } else { self.last_look };
        self.last_look = looked.filter(|_| seen.asked.failure.is_none());
        if let Some(group) = seen.group() {
            self.hooked.retain(|key, _| group.machines.iter().any(|it| it.provider_id.key() == *key));
        }
        self.glances.retain(|_, (at, _)| seen.now < *at + GLANCE_LIFE);
        let workloads = seen.asked.workloads.iter();
        self.glances
            .extend(workloads.map(|(node, workload)| (node.clone(), (seen.now, Glance::of(workload)))));
    }

    pub(super) fn glance(&self, node: &str, now: Timestamp) -> Option<&Glance> {
        self.glances.get(node).filter(|(at, _)| now < *at + GLANCE_LIFE).map(|(_, glance)| glance)
    }

    /// Lets what failed be tried again at once, as after an edit that may have cured it.
    pub fn forgive(&mut self) {
        for attempt in &mut self.attempts {
            (attempt.tries, attempt.pause) = (0, Duration::ZERO);
        }
        for setback in self.setbacks.values_mut().filter(|setback| setback.outcome != Outcome::NotNow) {
            setback.retry_at = Timestamp::MIN;
        }
    }
}
