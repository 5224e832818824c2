//! A machine on its way out, as the planner knows it.

use std::time::Duration;

use jiff::Timestamp;

use super::clock::Clock;
use super::given::Given;
use super::output::Effects;
use super::stopwatch::Stopwatch;
use crate::api::{self, Stage};
use crate::model::{Machine, MachineKey};

/// Why a machine leaves, in the order of [`api::CAUSES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The cloud ends it. We only drain.
    Interrupted,
    Unhealthy,
    ScaleIn,
    /// A rollout added it, and does not keep it.
    Surge,
    Requested,
    Maintenance,
    Outdated,
    Expired,
}

impl Cause {
    /// Whether another machine takes its place.
    pub fn is_replacement(self) -> bool {
        self == Self::Unhealthy || self > Self::Surge
    }

    /// Whether `rollout` sees to it.
    pub fn is_rolled(self) -> bool {
        self == Self::Surge || self.is_replacement()
    }

    pub fn word(self) -> String {
        api::CAUSES[self as usize].to_owned()
    }

    /// A departure of an unknown cause goes on only if the count calls for one.
    fn read(word: Option<&str>) -> Self {
        use Cause::*;
        [Interrupted, Unhealthy, Surge, Requested, Maintenance, Outdated, Expired]
            .into_iter()
            .find(|cause| Some(cause.word().as_str()) == word)
            .unwrap_or(Self::ScaleIn)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Departure {
    pub provider_id: String,
    pub key: MachineKey,
    /// For people. A Node is touched only by way of its machine.
    pub node: Option<String>,
    pub cause: Cause,
    pub why: String,
    pub deadline: Option<Timestamp>,
    pub stage: Stage,
    pub since: Timestamp,
    pub drain_started: Option<Timestamp>,
    pub timeout: Stopwatch,
    pub wait: Option<Wait>,
    pub blocked_since: Option<Timestamp>,
    pub outlives_group: bool,
    pub cut_short: bool,
    /// The machine stays. All that is left to do is to take our marks off.
    pub called_off: bool,
    /// The cloud may be removing it for us, so it cannot be called off.
    pub committed: bool,
}

/// What a departure waits on. The text says what exactly, and is only ever shown.
#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    /// For a place in its pool, or for a turn among all pools.
    Turn,
    Room(String),
    Pod(String),
    Volume(String),
    Cloud(String),
    Cluster(String),
}

impl Wait {
    fn parts(&self) -> (&'static str, Option<&String>) {
        match self {
            Self::Turn => ("Turn", None),
            Self::Room(by) => ("Room", Some(by)),
            Self::Pod(by) => ("Pod", Some(by)),
            Self::Volume(by) => ("Volume", Some(by)),
            Self::Cloud(by) => ("Cloud", Some(by)),
            Self::Cluster(by) => ("Cluster", Some(by)),
        }
    }

    fn read(stored: &api::Departure) -> Option<Self> {
        let Some(by) = &stored.blocked_by else { return stored.waiting_on.as_ref().map(|_| Self::Turn) };
        let kinds = [Self::Room, Self::Volume, Self::Cloud, Self::Cluster].map(|kind| kind(by.clone()));
        let named = kinds.into_iter().find(|wait| Some(wait.parts().0) == stored.waiting_on.as_deref());
        Some(named.unwrap_or_else(|| Self::Pod(by.clone())))
    }
}

/// How long before a deadline a drain starts, with or without a new machine.
pub const LAST_CALL: Duration = Duration::from_mins(5);

pub fn is_imminent(deadline: Option<Timestamp>, clock: Clock) -> bool {
    deadline.is_some_and(|deadline| deadline <= clock.now + LAST_CALL)
}

/// One departure after a pass, unless that ends it.
pub struct Move {
    pub departure: Option<Departure>,
    pub effects: Effects,
}

impl Departure {
    pub fn new(machine: &Machine, node: Option<String>, cause: Cause, why: &str, clock: Clock) -> Self {
        Self {
            provider_id: machine.provider_id.0.clone(),
            key: machine.provider_id.key(),
            node,
            cause,
            why: why.to_owned(),
            deadline: None,
            stage: Stage::Chosen,
            since: clock.stamp,
            drain_started: None,
            timeout: Stopwatch::default(),
            wait: None,
            blocked_since: None,
            outlives_group: machine.outlives_group,
            cut_short: false,
            called_off: false,
            committed: false,
        }
    }

    pub fn read(stored: &api::Departure, clock: Clock) -> Self {
        let past = |time: Option<Timestamp>| time.map(|time| clock.past(time));
        Self {
            provider_id: stored.provider_id.clone(),
            key: MachineKey::of(&stored.provider_id),
            node: stored.node.clone(),
            cause: Cause::read(stored.cause.as_deref()),
            why: stored.reason.clone(),
            deadline: stored.deadline,
            stage: stored.stage,
            since: clock.past(stored.since),
            drain_started: past(stored.drain_started),
            timeout: Stopwatch {
                used: Duration::from_secs(stored.timeout_used_seconds.unwrap_or(0).into()),
                counted_at: past(stored.timeout_counted_at),
            },
            wait: Wait::read(stored),
            blocked_since: past(stored.blocked_since),
            outlives_group: stored.outlives_group,
            cut_short: stored.cut_short,
            called_off: stored.called_off,
            committed: false,
        }
    }

    pub fn stored(&self, clock: Clock) -> api::Departure {
        let (waiting_on, blocked_by) = self.wait.as_ref().map(Wait::parts).unzip();
        let blocked_by = blocked_by.flatten().cloned();
        api::Departure {
            provider_id: self.provider_id.clone(),
            node: self.node.clone(),
            cause: Some(self.cause.word()),
            reason: self.why.clone(),
            deadline: self.deadline,
            stage: self.stage,
            since: self.since,
            drain_started: self.drain_started,
            timeout_used_seconds: self.timeout.used.as_secs().try_into().ok().filter(|&seconds| seconds > 0),
            timeout_counted_at: self.timeout.counted_at,
            waiting_on: waiting_on.map(str::to_owned),
            blocked_since: blocked_by.as_ref().map(|_| self.blocked_since.unwrap_or(clock.stamp)),
            blocked_by,
            outlives_group: self.outlives_group,
            cut_short: self.cut_short,
            called_off: self.called_off,
        }
    }

    pub fn name(&self) -> String {
        self.node.as_ref().unwrap_or(&self.provider_id).clone()
    }

    /// Whether it is going ahead, and could still be called off.
    pub fn is_open(&self) -> bool {
        !self.called_off && !self.committed
    }

    /// The cloud is about to take the machine, so no limit holds its drain up.
    pub fn is_urgent(&self, clock: Clock) -> bool {
        !self.called_off && (self.cause == Cause::Interrupted || is_imminent(self.deadline, clock))
    }

    /// How long its drain may be stuck.
    pub fn patience(&self, given: &Given) -> Option<Duration> {
        match self.cause {
            Cause::Interrupted => None,
            Cause::Unhealthy => given.spec.repair().map(|repair| repair.drain_timeout.into()),
            _ => given.spec.scale_in.timeout(),
        }
    }

    pub fn has_timed_out(&self, given: &Given) -> bool {
        self.timeout.has_run_out(self.patience(given))
    }

    pub fn has_begun(&self) -> bool {
        self.stage > Stage::Chosen
    }

    /// What is in the way of its drain.
    pub fn blocker(&self) -> Option<&String> {
        match &self.wait {
            Some(Wait::Room(by) | Wait::Pod(by) | Wait::Volume(by)) => Some(by),
            _ => None,
        }
    }

    #[must_use]
    pub fn at(self, stage: Stage, clock: Clock) -> Self {
        let since = if self.stage == stage { self.since } else { clock.stamp };
        Self { stage, since, ..self }
    }

    #[must_use]
    pub fn waiting(self, wait: Option<Wait>) -> Self {
        Self { wait, ..self }
    }

    /// Whether it waits on the operator, so that its timeout stands still.
    pub fn is_halted(&self) -> bool {
        matches!(self.wait, Some(Wait::Turn | Wait::Cloud(_) | Wait::Cluster(_)))
    }

    #[must_use]
    pub fn halted(self, given: &Given, wait: Wait) -> Self {
        let timeout =
            if self.is_halted() { self.timeout } else { self.timeout.stopped(given, self.patience(given)) };
        Self { timeout, wait: Some(wait), ..self }
    }

    #[must_use]
    pub fn with(self, effects: Effects) -> Move {
        Move { departure: Some(self), effects }
    }

    /// As if it had just been chosen.
    #[must_use]
    pub fn anew(self, clock: Clock) -> Self {
        let fresh = Self {
            drain_started: None,
            timeout: Stopwatch::default(),
            called_off: false,
            cut_short: false,
            ..self
        };
        fresh.at(Stage::Chosen, clock)
    }

    #[must_use]
    pub fn call_off(self, clock: Clock) -> Self {
        Self { called_off: true, committed: false, ..self.anew(clock).waiting(None) }
    }
}
