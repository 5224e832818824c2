//! Tells a request from drift, and stops for a rival writer.

use std::time::Duration;

use super::goal::Goal;
use super::hold;
use super::owner::Owner;
use crate::api::{Action, Finding, HoldCause, Ledger, Reason};
use crate::model::Group;
use crate::plan::given::Given;
use crate::plan::journal::Journal;
use crate::plan::output::{Effects, Notice};

const CONTESTED_AFTER: usize = 3;
const DAY: Duration = Duration::from_hours(24);

pub struct Weighing {
    pub ledger: Ledger,
    /// Why the target is not moved to the goal.
    pub objection: Option<Finding>,
    pub spends_confirmation: bool,
    pub effects: Effects,
}

/// What holds in every pass, whether or not it gets as far as weighing: an edit or a landing is seen only once.
pub fn carry_over(given: &Given, mut ledger: Ledger, journal: &Journal, owner: Owner) -> Ledger {
    // A pass that still sees the group short puts this back.
    ledger.short_since = None;
    // The ledger stands still during a pause, and must learn of a hand-off in that time all the same.
    ledger.autoscaled |= owner == Owner::Autoscaler;
    if given.pool.was_edited() {
        ledger.undone.clear();
    }
    if let Some((write, group)) = journal.ended.as_ref().zip(given.group())
        && let Some(target) = write.target
    {
        (ledger.restored, ledger.written) = (true, Some(target));
        ledger.grown_at = if write.from < write.target { Some(write.since) } else { ledger.grown_at };
        // If the cloud has filled the places again, that shows as drift, and so cannot go on for ever.
        ledger.vacated = write.action == Action::Remove
            && group.limits.removal_may_keep_target
            && Some(group.target) == write.from
            && group.filled() < group.target;
        ledger.target = if ledger.vacated { group.target } else { target };
    }
    journal.trail.kept_in(ledger)
}

/// Accounts for the cloud's target.
pub fn weigh(given: &Given, group: &Group, last: Option<Ledger>, goal: &Goal) -> Weighing {
    let (target, asked, max) = (group.target, goal.owner.asked(), given.spec.max_replicas);
    let autoscaled = goal.owner == Owner::Autoscaler;
    let Some(last) = last else {
        let opened =
            Ledger { target, asked, max, autoscaled, hold: Some(HoldCause::Adoption), ..Ledger::default() };
        return conclude(given, None, opened, goal, Effects::default());
    };
    let vacated = last.vacated && last.target == target;
    let mut ledger = Ledger { target, asked, max, autoscaled, vacated, over_since: None, ..last.clone() };
    let asked_anew = asked.is_some() && asked != last.asked;
    let mut effects = Effects::default();

    if last.autoscaled && !autoscaled {
        ledger.hold = Some(HoldCause::HandBack);
    } else if asked_anew || max != last.max && asked.is_none() {
        // The user's word covers the machines that they could see, and not a surge since then.
        let unseen = target.saturating_sub(last.target.max(goal.level()));
        let is_surprise = unseen > given.spec.scale_in.largest_unasked_shrink(target);
        ledger.hold = is_surprise.then_some(HoldCause::Drift).or(ledger.hold.filter(|_| !asked_anew));
        ledger.waived.clear();
    } else if target > last.target.max(goal.level()) {
        let since = last.over_since.unwrap_or(given.clock.stamp);
        if let alarm @ Some(_) = given.clock.until(since, group.limits.surplus_grace) {
            let message = format!(
                "The group is at {target}, which may be the cloud replacing a machine. Waiting to see."
            );
            return Weighing {
                ledger: Ledger { over_since: Some(since), ..last },
                objection: Some(Finding::new(Reason::CloudBusy, message)),
                spends_confirmation: false,
                effects: Effects::alarm(alarm),
            };
        }
        (ledger, effects) = drifted(given, ledger, goal);
    } else if target < last.target.min(goal.level()) && !group.limits.reclaims_lower_target {
        (ledger, effects) = drifted(given, ledger, goal);
    }
    if let Some(schedule) = given.schedule.filter(|_| asked_anew && goal.count != goal.usual) {
        let message = format!("Scaling to {} has no effect while schedule {schedule}.", goal.usual);
        effects.notices.push(Notice::warning("ScaleIgnored", message));
    }
    conclude(given, Some(&last), ledger, goal, effects)
}

fn drifted(given: &Given, mut ledger: Ledger, goal: &Goal) -> (Ledger, Effects) {
    ledger.hold.get_or_insert(HoldCause::Drift);
    if ledger.undone.len() >= CONTESTED_AFTER {
        // The day of quiet starts again.
        ledger.undone.truncate(CONTESTED_AFTER - 1);
        ledger.undone.push(given.clock.stamp);
    } else if ledger.restored {
        ledger.undone.retain(|&at| !given.clock.has_lasted(at, DAY));
        ledger.undone.push(given.clock.stamp);
    }
    let message = format!(
        "Someone else set the cloud's target to {}; the spec asks for {}.",
        ledger.target, goal.count
    );
    (Ledger { restored: false, ..ledger }, Effects::notices([Notice::warning("Drifted", message)]))
}

fn conclude(
    given: &Given,
    last: Option<&Ledger>,
    mut ledger: Ledger,
    goal: &Goal,
    effects: Effects,
) -> Weighing {
    ledger.restored |= ledger.target == goal.level();
    let third = ledger.undone.get(CONTESTED_AFTER - 1).copied();
    let contested_until = third.and_then(|at| given.clock.until(at, DAY));
    if third.is_some() && contested_until.is_none() {
        ledger.undone.clear();
    }
    let contest = contested_until.filter(|_| ledger.target != goal.level()).map(|_| {
        let message = format!(
            "Another writer undid the count of {} three times in a day, so the operator has stopped; the \
             cloud's target is {}. If that is an autoscaler, set autoscaling: Enabled. Any edit to the spec, \
             or a quiet day, starts the operator again.",
            goal.count, ledger.target
        );
        Finding::new(Reason::ContestedReplicas, message)
    });
    let held = hold::weigh(given, last, ledger, goal);
    Weighing {
        spends_confirmation: held.spends_confirmation,
        ledger: held.ledger,
        objection: contest.or(held.objection),
        effects: effects.and(Effects::alarm(contested_until)).and(Effects::notices(held.notice)),
    }
}
