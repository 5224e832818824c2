//! Tells a request from drift, and stops where acting would surprise someone.

use std::time::Duration;

use super::Notice;
use super::draft::{Draft, machines};
use super::owner::Owner;
use super::size::Goal;
use crate::api::annotations::{CONFIRM_REPLICAS, SPENT_CONFIRMATION};
use crate::api::{Finding, HoldCause, Ledger, Reason};

/// The most machines that go without someone having just asked for it.
const UNASKED_SHRINK: u32 = 5;
const CONTESTED_AFTER: usize = 3;
const DAY: Duration = Duration::from_hours(24);

/// Accounts for the cloud's `target`, and returns an objection to moving it to the goal, if there is one.
pub(super) fn weigh(draft: &mut Draft, target: u32, goal: &Goal) -> Option<Finding> {
    let asked = match goal.owner {
        Owner::User(replicas) => Some(replicas),
        Owner::Autoscaler | Owner::Nobody => None,
    };
    let autoscaled = goal.owner == Owner::Autoscaler;
    let max = draft.spec.max_replicas;
    let last = draft.plan.status.ledger.take();
    let mut ledger = Ledger { target, asked, max, autoscaled, ..last.clone().unwrap_or_default() };

    // A confirmation is noted as spent one write before its hold is released, and that second write can be lost.
    // It then still counts, but only for that very hold.
    let is_same_hold =
        |last: &Ledger| last.confirmable && last.target == target && last.autoscaled == autoscaled;
    ledger.confirmable = !draft.pool.has_spent_confirmation() || last.as_ref().is_some_and(is_same_hold);
    ledger.vacated &= last.as_ref().is_some_and(|last| last.target == target);

    match last {
        None => ledger.hold = Some(HoldCause::Adoption),
        Some(last) if last.autoscaled && !autoscaled => ledger.hold = Some(HoldCause::HandBack),
        Some(last) => {
            let asked_anew = asked.is_some() && asked != last.asked;
            if asked_anew {
                ledger.hold = None;
            }
            if asked_anew || max != last.max && asked.is_none() {
                // The user's word covers the machines that they could see, and not a surge since then.
                if target > last.target.max(goal.count) + UNASKED_SHRINK {
                    ledger.hold = Some(HoldCause::Drift);
                }
            } else if !is_between(target, last.target, goal.count) {
                note_drift(draft, &mut ledger, goal.count);
            }
        }
    }
    ledger.restored |= target == goal.count;
    let objection = contest(draft, &mut ledger, goal.count).or(hold(draft, &mut ledger, goal));
    if ledger.hold.is_none() {
        // Also one that nothing needed, or it would lie in wait for a hold that nobody has seen.
        draft.annotate(SPENT_CONFIRMATION, draft.pool.annotation(CONFIRM_REPLICAS).map(str::to_owned));
        ledger.confirmable = false;
    }
    draft.plan.status.ledger = Some(ledger);
    objection
}

fn is_between(value: u32, one: u32, other: u32) -> bool {
    (one.min(other)..=one.max(other)).contains(&value)
}

fn note_drift(draft: &mut Draft, ledger: &mut Ledger, goal: u32) {
    ledger.hold.get_or_insert(HoldCause::Drift);
    if ledger.undone.len() >= CONTESTED_AFTER {
        // The day of quiet starts again.
        ledger.undone.pop();
        ledger.undone.push(draft.stamp);
    } else if ledger.restored {
        ledger.undone.retain(|&at| !draft.has_lasted(at, DAY));
        ledger.undone.push(draft.stamp);
    }
    ledger.restored = false;
    let message =
        format!("Someone else set the cloud's target to {}; the spec asks for {goal}.", ledger.target);
    draft.announce(Notice::warning("Drifted", message));
}

fn contest(draft: &mut Draft, ledger: &mut Ledger, goal: u32) -> Option<Finding> {
    let &latest = ledger.undone.get(CONTESTED_AFTER - 1)?;
    if !draft.waits(latest, DAY) {
        ledger.undone.clear();
        return None;
    }
    (ledger.target != goal).then(|| {
        let message = format!(
            "Another writer undid the count of {goal} three times in a day, so the operator has stopped; the \
             cloud's target is {}. If that is an autoscaler, set autoscaling: Enabled. Any edit to the spec, \
             or a quiet day, starts the operator again.",
            ledger.target
        );
        Finding::new(Reason::ContestedReplicas, message)
    })
}

fn hold(draft: &mut Draft, ledger: &mut Ledger, goal: &Goal) -> Option<Finding> {
    let (target, count) = (ledger.target, goal.count);
    let surplus = target.saturating_sub(count);
    if surplus <= UNASKED_SHRINK && (surplus == 0 || count > 0) {
        ledger.hold = None;
    }
    let cause = ledger.hold?;

    if ledger.confirmable && draft.pool.confirms(count) {
        ledger.hold = None;
        draft.announce(Notice::normal(
            "ShrinkConfirmed",
            format!("Shrinking from {target} to {count}, as confirmed."),
        ));
        return None;
    }

    let cause = match cause {
        HoldCause::Adoption => "This pool has just adopted the group",
        HoldCause::HandBack => "An autoscaler has just handed the count back",
        HoldCause::Drift => "Someone else raised the count in the cloud",
    };
    let field = if goal.owner == Owner::Autoscaler { "raise maxReplicas" } else { "change replicas" };
    let name = draft.pool.metadata.name.as_deref().unwrap_or_default();
    let namespace = draft.pool.metadata.namespace.as_deref().unwrap_or_default();
    let first = if ledger.confirmable { "" } else { "remove the annotation, which has been used, and then " };
    let message = format!(
        "{cause}, and going from {target} to {count} would remove {}. Either {field}, or {first}run: \
         kubectl -n {namespace} annotate --overwrite mpool {name} {CONFIRM_REPLICAS}={count}",
        machines(surplus)
    );
    Some(Finding::new(Reason::ShrinkNeedsConfirmation, message))
}

/// What holds in every pass, whether or not it gets as far as the count. An edit is seen only once.
pub(super) fn begin(draft: &mut Draft) {
    if let Some(ledger) = &mut draft.plan.status.ledger {
        // A pass that still sees the group short puts this back.
        ledger.short_since = None;
        if draft.pool.was_edited() {
            ledger.undone.clear();
        }
    }
    if draft.pool.annotation(SPENT_CONFIRMATION) != draft.pool.annotation(CONFIRM_REPLICAS) {
        draft.annotate(SPENT_CONFIRMATION, None);
    }
}
