//! How many machines there should be: who says so, within which bounds, and whether acting on it would
//! surprise someone.

mod borrowed;
mod goal;
mod hold;
mod ledger;
mod owner;
mod ownership;
mod scheduled;
mod surge;
#[cfg(test)]
mod tests;
mod vacancy;

pub use borrowed::{Borrowed, Debt};
pub use goal::Goal;
pub use hold::{how_to_confirm, reports_answered_hold};
pub use owner::Owner;
pub use ownership::{Ownership, ownership};
pub use surge::{Newcomer, Surge, difference};

use self::scheduled::CountDebt;
use super::gate::{Gate, Idleness};
use super::given::{Fate, Given};
use super::journal::{Journal, Trust};
use super::output::Effects;
use super::record::Record;
use super::seen::Rival;
use crate::api::{Finding, Ledger, Reason};
use crate::model::{Group, LaunchFailure};

pub struct Count<'a> {
    pub goal: Goal,
    /// Above this, machines go for no other cause than the count, once our writes have taken effect.
    pub shrinks_to: u32,
    /// Someone who does not own the count has taken the surge away.
    pub lost_surge: bool,
    /// The zones of the machines that the surge is for, and that have none beside them yet.
    pub surge_zones: Vec<String>,
    /// The read shows the outcome of all our writes, and more may be made.
    is_settled: bool,
    pub ledger: Option<Ledger>,
    /// Why the size is left as it is.
    pub objection: Option<Finding>,
    /// A target to send though it is no growth: it gives up places that stay empty, or has launches tried again.
    pub retarget: Option<u32>,
    /// The group's, unless it is from before our last growth.
    pub launch_failure: Option<&'a LaunchFailure>,
    /// The confirmation on the pool, if there is one, has had its turn.
    pub spends_confirmation: bool,
    pub borrowed: Borrowed,
    /// What the group launched when one of its Nodes was last seen.
    pub nodes_seen_on: Option<String>,
    pub effects: Effects,
}

pub fn settle<'a>(
    given: &Given<'a>,
    record: &Record,
    gate: &Gate,
    journal: &Journal,
    trust: Trust,
    owner: Owner,
) -> Count<'a> {
    let is_settled = gate.is_open() && trust == Trust::Settled;
    // Whatever was agreed before, taking the group is an adoption.
    let last = record.ledger.clone().filter(|_| Rival::of(given.pool).holds);
    let last = last.map(|ledger| ledger::carry_over(given, ledger, journal, owner));
    let mut owed = Borrowed::read(given, is_settled);
    if let Some(group) = given.group().filter(|_| is_settled && given.fate != Fate::LetsGo) {
        let found = group.target.saturating_sub_signed(owed.offset_at(given, group.target));
        let is_followed = owner == Owner::Nobody && given.fate == Fate::Lives;
        owed.count =
            CountDebt::review(owed.count, given, group, last.as_ref(), found).filter(|_| is_followed);
    }
    let goal_at = |target| Goal::new(given, owner, &owed, target, owed.offset_at(given, target));
    let (goal, expected) = (goal_at(given.target()), goal_at(journal.expected_target(given)));
    let lost_surge = is_settled
        && owner != Owner::Autoscaler
        && owed.surge.as_ref().zip(given.group()).is_some_and(|(surge, group)| {
            surge.was_taken(group.target) && !group.limits.reclaims_lower_target
        });
    let (goal, borrowed) = match given.group().filter(|_| is_settled && given.fate == Fate::Lives) {
        Some(group) => anchor(given, group, goal, owed),
        None => (goal, owed),
    };
    let unweighed = Count {
        goal,
        shrinks_to: if is_settled { goal.aim() } else { expected.aim() },
        lost_surge,
        is_settled,
        surge_zones: Vec::new(),
        launch_failure: vacancy::launch_failure(given, last.as_ref()),
        ledger: last.clone(),
        objection: None,
        retarget: None,
        spends_confirmation: false,
        borrowed,
        nodes_seen_on: nodes_seen_on(given, record),
        effects: Effects::default(),
    };
    let Some(group) = given.group() else {
        // A group that is made again starts with a clean sheet.
        return Count { ledger: last.filter(|_| !gate.is_open()), ..unweighed };
    };
    // The ledger opens with the claim, so that whatever is asked for from then on is no adoption.
    if !matches!(gate, Gate::Open | Gate::Idle(Idleness::Adopting)) {
        return unweighed;
    }
    if gate.is_open() && goal.flips_switch(group) == Some(false) {
        let objection =
            Finding::new(Reason::Updating, "The autoscaler goes off first, or it would undo the rest.");
        return Count { objection: Some(objection), ..unweighed };
    }

    let weighed = match (given.fate, trust) {
        (Fate::DeletesGroup, _) => Count { ledger: Some(last.unwrap_or_default()), ..unweighed },
        // A read that may show either side of a write tells nothing of what others did.
        (Fate::Lives, _) if trust == Trust::Settled || last.is_none() && !gate.is_open() => {
            let ledger::Weighing { ledger, objection, spends_confirmation, effects } =
                ledger::weigh(given, group, last, &goal);
            Count { ledger: Some(ledger), objection, spends_confirmation, effects, ..unweighed }
        }
        _ => unweighed,
    };
    Count { objection: impossible(given, group, &goal).or(weighed.objection), ..weighed }
}

/// Notes the surge as a read that can be trusted shows it.
fn anchor(given: &Given, group: &Group, goal: Goal, mut owed: Borrowed) -> (Goal, Borrowed) {
    let goal = owed.surge.as_ref().map_or(goal, |surge| {
        // A refill that the cloud takes from nobody but its autoscaler is left to that.
        let least = if goal.can_grow(group) { i32::MIN } else { 0 };
        Goal::new(
            given,
            goal.owner,
            &owed,
            group.target,
            goal.offset.clamp(least, surge.accounted(given, group)),
        )
    });
    owed.surge = owed.surge.map(|surge| surge.settled(group, goal.offset));
    owed.max.iter_mut().for_each(|debt| debt.for_rollout &= goal.count <= debt.was);
    (goal, owed)
}

/// What a rollout asks of the count.
#[derive(Clone, Default)]
pub struct Extra {
    /// How many machines it wants on top.
    pub surge: u32,
    pub zones: Vec<String>,
    /// The machines that are still on trial, or stand in for an old one.
    pub newcomers: Vec<Newcomer>,
}

/// Takes in what a rollout asks, and then sees to the empty places.
pub fn aim<'a>(given: &Given<'a>, record: &Record, mut count: Count<'a>, extra: &Extra) -> Count<'a> {
    (count.goal.surge, count.surge_zones) = (extra.surge, extra.zones.clone());
    count.borrowed.surge.iter_mut().for_each(|noted| noted.newcomers.clone_from(&extra.newcomers));
    let Some(group) = given.group().filter(|_| count.is_settled && given.fate != Fate::LetsGo) else {
        return count;
    };
    let is_lent = count.borrowed.lent_max(given).is_some();
    count.borrowed.surge.take_if(|surge| surge.is_over(group) && !is_lent);
    let Some(ledger) = count.ledger.clone().filter(|_| count.objection.is_none()) else { return count };
    let short_since = record.ledger.as_ref().and_then(|ledger| ledger.short_since);
    let vacancy = vacancy::settle(given, group, &count.goal, ledger, short_since, count.launch_failure);
    let effects = count.effects.and(Effects::alarm(vacancy.alarm));
    Count { ledger: Some(vacancy.ledger), retarget: vacancy.retarget, effects, ..count }
}

fn impossible(given: &Given, group: &Group, goal: &Goal) -> Option<Finding> {
    let floor = group.limits.floor.as_ref().filter(|(floor, _)| goal.count < *floor.min(&group.target));
    match given.fate {
        Fate::LetsGo => None,
        Fate::DeletesGroup => group.deletion_protection.as_ref().map(|protection| {
            let message = format!(
                "{protection}. Lift that in the cloud, or set deletionPolicy: Retain to keep the group."
            );
            Finding::new(Reason::DeletionProtected, message)
        }),
        Fate::Lives if let Some((_, finding)) = floor => Some(finding.clone()),
        Fate::Lives
            if !group.limits.accepts_target
                && goal.owner != Owner::Autoscaler
                && goal.level() != group.target =>
        {
            let message = "The cloud takes no count while the group's own autoscaler is on. \
                           Switch that off in the cloud, or let it own the count with autoscaling: Detect.";
            Some(Finding::new(Reason::GroupNotResizable, message))
        }
        Fate::Lives => None,
    }
}

/// A new template may send machines to another cluster, so what was seen of the last one no longer counts.
fn nodes_seen_on(given: &Given, record: &Record) -> Option<String> {
    let last = record.nodes_seen_on.clone();
    let Some(group) = given.group() else { return last };
    let sees_node = group.machines.iter().any(|machine| !given.nodes(&machine.provider_id.key()).is_empty());
    match (&group.template, last) {
        (Some(template), _) if sees_node => Some(template.clone()),
        (None, None) if sees_node => Some(String::new()),
        (Some(template), Some(last)) if !last.is_empty() && last != *template => None,
        (_, last) => last,
    }
}
