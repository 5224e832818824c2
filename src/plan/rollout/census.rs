//! Which machines the pool can rely on while others are replaced.

use std::collections::{HashMap, HashSet};

use super::queue::Candidate;
use super::scope::Scope;
use super::trial::{Trial, Trials, Verdict, has_no_nodes};
use crate::api::{RolloutStatus, Stage};
use crate::model::{Group, Machine, MachineKey, Mark};
use crate::plan::count::{Goal, Newcomer, difference};
use crate::plan::departure::{Cause, Departure};
use crate::plan::given::Given;
use crate::plan::roster::Want;
use crate::plan::seen::Need;
use crate::plan::wants::{is_protected, unaccounted};

pub struct Census<'a> {
    /// The machines that a shrink takes.
    pub shrunk: HashSet<&'a MachineKey>,
    /// The replacements whose drain has begun, and goes on.
    pub going: Vec<Want>,
    /// Those that have left the target, and are not gone yet.
    pub ending: u32,
    /// The new machines that are not leaving under another cause.
    pub trials: Vec<&'a Trial<'a>>,
    /// Other machines that are not due, and that may show the image to be bad: they have no Node, or one that came
    /// during this rollout and is not Ready.
    pub ailing: Vec<&'a Machine>,
    /// The machines that stay, and are still cordoned by a departure.
    shut: Vec<MachineKey>,
}

impl<'a> Census<'a> {
    pub fn new(
        given: &Given,
        group: &'a Group,
        status: &RolloutStatus,
        Scope { count, roster, due, shrink, .. }: Scope<'a>,
        trials: &'a Trials<'a>,
    ) -> Result<Self, Need> {
        let is_dead = |key: &MachineKey| due.cause(key) == Some(Cause::Unhealthy) && !given.is_ready(key);
        let shrunk: HashSet<_> =
            shrink.wants.iter().map(|want| &want.machine).filter(|key| !is_dead(key)).collect();
        let going = roster
            .open()
            .filter(|it| it.cause.is_replacement() && it.has_begun() && !shrunk.contains(&it.key));
        let free = going.filter_map(|it| given.machine(&it.key));
        let mut free: Vec<_> = free.filter(|machine| !is_protected(given, machine)).collect();
        // A Node may join while the cloud keeps refusing a machine that had none.
        for doubt in unaccounted(given, count, &free)? {
            free.retain(|machine| *machine != doubt.machine);
        }
        let going = free.iter().map(|machine| machine.provider_id.key());
        // If nobody would fill their places any more, only those go on that have a new machine already.
        let most = if count.goal.is_refilled(group) { usize::MAX } else { count.goal.surge as usize };
        let going: Vec<_> = going.filter_map(|key| due.machines.get(&key).cloned()).take(most).collect();
        let stays = |key: &MachineKey| !shrunk.contains(key) && going.iter().all(|want| want.machine != *key);
        let is_ailing = |machine: &&Machine| {
            let key = machine.provider_id.key();
            let is_suspect = given
                .node(&key)
                .map_or(!has_no_nodes(given), |node| !node.ready && node.created > status.started);
            is_suspect
                && machine.counts()
                && stays(&key)
                && due.cause(&key).is_none()
                && trials.all.iter().all(|it| it.key != key)
        };
        let is_ending = |it: &Departure| {
            it.cause.is_rolled() && it.stage == Stage::Terminating && given.machine(&it.key).is_some()
        };
        let is_shut = |key: &MachineKey| {
            given.nodes(key).iter().any(|node| node.ready && node.mark() >= Some(Mark::Cordoned))
        };
        let is_member = |key: &MachineKey| given.machine(key).is_some_and(Machine::counts);
        Ok(Self {
            shut: roster
                .departures
                .iter()
                .map(|it| it.key.clone())
                .filter(|key| is_member(key) && stays(key) && is_shut(key))
                .collect(),
            ending: roster.departures.iter().map(|it| u32::from(is_ending(it))).sum(),
            trials: trials.all.iter().filter(|trial| stays(&trial.key)).collect(),
            ailing: group.machines.iter().filter(is_ailing).collect(),
            shrunk,
            going,
        })
    }

    /// The machines that will be left on top of the count, whether or not they serve.
    pub fn unspent(&self, group: &Group, goal: &Goal) -> i32 {
        let left = group.filled().saturating_sub(number(self.shrunk.len())).min(goal.level());
        difference(left, goal.count + number(self.going.len()))
    }

    /// Those of them that serve, once these are `given_back`. It is negative if the pool is short of its count.
    pub fn spare(&self, group: &Group, goal: &Goal, given_back: &[Want]) -> i32 {
        let unpassed = self.trials.iter().filter(|trial| !trial.newcomer.passed).map(|trial| &trial.key);
        let unfit: HashSet<_> =
            unpassed.chain(given_back.iter().map(|want| &want.machine)).chain(&self.shut).collect();
        self.unspent(group, goal) - number(unfit.len() + self.ailing.len()).cast_signed()
    }

    /// For each zone, how many new machines it has that stand in for no old one yet.
    pub fn zones(&self, given: &Given<'a>, goal: &Goal) -> HashMap<&'a str, i32> {
        let passed = self.trials.iter().filter(|trial| trial.newcomer.passed);
        let unpassed = self.trials.len() - passed.clone().count();
        let came =
            passed.rev().take((goal.surge as usize).saturating_sub(unpassed)).map(|trial| (trial.machine, 1));
        let go = self.going.iter().filter_map(|want| Some((given.machine(&want.machine)?, -1)));
        came.chain(go).fold(HashMap::new(), |mut zones, (machine, change)| {
            *zones.entry(machine.zone.as_str()).or_default() += change;
            zones
        })
    }

    /// The zones of those among the first `few` to go that have no new machine beside them yet.
    pub fn lacking_zones(
        &self,
        given: &Given<'a>,
        goal: &Goal,
        waiting: &[Candidate],
        few: u32,
    ) -> Vec<String> {
        let going = self.going.iter().filter_map(|want| given.machine(&want.machine));
        let next = going.chain(waiting.iter().map(|it| it.machine)).take(few as usize);
        let mut zones: Vec<_> = next.map(|machine| machine.zone.clone()).collect();
        for trial in self.trials.iter().rev().take(goal.surge as usize) {
            if let Some(place) = zones.iter().position(|zone| *zone == trial.machine.zone) {
                zones.remove(place);
            }
        }
        zones
    }

    /// What keeps the pool from having its machines, in words that follow "waiting for".
    pub fn awaited(&self, given: &Given, group: &Group) -> Option<String> {
        let trial = self.trials.iter().find_map(|trial| match &trial.verdict {
            Verdict::Pending(lack) | Verdict::Failed(lack) => {
                Some(format!("new machine {}, which {lack}", given.name_of(trial.machine)))
            }
            Verdict::Passed => None,
        });
        let ailing = self.ailing.first().map(|it| format!("{} to have a Ready Node", given.name_of(it)));
        let is_raised = group.bounds.is_some_and(|bounds| bounds.min > group.target);
        let launch = is_raised.then_some("the autoscaler to follow the raised minimum");
        let launch = launch.or((group.filled() != group.target).then_some("the group to reach its target"));
        trial.or(ailing).or(launch.map(str::to_owned))
    }
}

/// A machine that has passed is remembered for as long as the one that it stands in for is there.
pub fn remembered(
    trials: &Trials,
    standing_in: u32,
    mut is_of_interest: impl FnMut(&Trial) -> bool,
) -> Vec<Newcomer> {
    let latest = trials.all.iter().rev().enumerate();
    let kept = latest.filter(|(place, trial)| {
        *place < standing_in as usize || !trial.newcomer.passed && is_of_interest(trial)
    });
    let mut kept: Vec<_> = kept.map(|(_, trial)| trial.newcomer.clone()).collect();
    kept.reverse();
    kept
}

pub fn number(length: usize) -> u32 {
    length.try_into().unwrap_or(u32::MAX)
}
