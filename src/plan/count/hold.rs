//! Shrinks that wait for a person, and the confirmation that releases one.

use super::goal::Goal;
use super::owner::Owner;
use crate::api::annotations::CONFIRM_REPLICAS;
use crate::api::{Finding, HoldCause, Ledger, MachinePool, Reason};
use crate::plan::given::Given;
use crate::plan::output::Notice;
use crate::plan::words::machines;

pub struct Held {
    pub ledger: Ledger,
    pub objection: Option<Finding>,
    pub spends_confirmation: bool,
    pub notice: Option<Notice>,
}

pub fn weigh(given: &Given, last: Option<&Ledger>, mut ledger: Ledger, goal: &Goal) -> Held {
    let (pool, target, count) = (given.pool, ledger.target, goal.count);
    let is_small = |level: u32, count: u32| {
        let surplus = target.saturating_sub(level);
        surplus <= given.spec.scale_in.largest_unasked_shrink(target) && (surplus == 0 || count > 0)
    };
    // What a schedule takes away has been asked for. What it keeps for now has to be asked about when it ends.
    let usual_level = goal.usual.saturating_add_signed(goal.offset);
    let is_small_now = is_small(goal.level().max(usual_level), count.max(goal.usual));
    let is_new_drift = ledger.hold == Some(HoldCause::Drift) && last.is_none_or(|last| last.hold.is_none());
    if is_small_now && (is_new_drift || is_small(usual_level, goal.usual)) {
        ledger.hold = None;
    }
    if is_small_now && ledger.hold.is_some() {
        return Held {
            ledger: Ledger { confirmable: false, ..ledger },
            objection: None,
            spends_confirmation: true,
            notice: None,
        };
    }
    if target <= count {
        ledger.waived.clear();
    }

    // A confirmation is noted as spent one write before its hold is released, and that second write can be lost.
    // It then still counts, but only for that very hold.
    let is_same = |last: &&Ledger| last.target == target && last.autoscaled == ledger.autoscaled;
    let shown = last.filter(is_same);
    let is_usable = !pool.has_spent_confirmation() || shown.is_some_and(|last| last.confirmable);
    // Whoever confirmed had not been shown the machines that have come since.
    let is_outgrown = pool.confirms(count) && last.is_some_and(|last| last.target < target);
    let is_usable = is_usable && !is_outgrown;
    let is_confirmed = is_usable && pool.confirms(count) && given.seen.edit_refusal.is_none();
    let doubted =
        shown.filter(|last| last.asked == ledger.asked).map(|last| last.doubted.clone()).unwrap_or_default();
    let released = |ledger| {
        let notice =
            Notice::normal("ShrinkConfirmed", format!("Shrinking from {target} to {count}, as confirmed."));
        Held {
            ledger: Ledger { hold: None, confirmable: false, ..ledger },
            objection: None,
            spends_confirmation: true,
            notice: Some(notice),
        }
    };

    let cause = match ledger.hold {
        Some(_) if is_confirmed => return released(ledger),
        None if is_confirmed && !doubted.is_empty() => {
            ledger.waived.extend(doubted);
            return released(ledger);
        }
        None => {
            let confirmable = !doubted.is_empty() && pool.annotation(CONFIRM_REPLICAS).is_none();
            // One that nothing needs is spent too, or it would lie in wait for a hold that nobody has seen.
            return Held {
                ledger: Ledger { confirmable, ..ledger },
                objection: None,
                spends_confirmation: true,
                notice: None,
            };
        }
        Some(HoldCause::Adoption) => "This pool has just adopted the group",
        Some(HoldCause::HandBack) => "An autoscaler has just handed the count back",
        Some(HoldCause::Drift) => "Someone else raised the count in the cloud",
    };
    let field = if goal.owner == Owner::Autoscaler { "raise maxReplicas" } else { "change replicas" };
    let message = format!(
        "{cause}, and going from {target} to {count} would remove {}. Either {field}, or {}",
        machines(target.saturating_sub(goal.level())),
        how_to_confirm(given, count, is_usable)
    );
    let objection = Some(Finding::new(Reason::ShrinkNeedsConfirmation, message));
    Held {
        ledger: Ledger { confirmable: is_usable, ..ledger },
        objection,
        spends_confirmation: is_outgrown,
        notice: None,
    }
}

/// The end of a message. `is_usable` says that no used confirmation is in the way.
pub fn how_to_confirm(given: &Given, count: u32, is_usable: bool) -> String {
    let first = if is_usable { "" } else { "remove the annotation, which has been used, and then " };
    format!("{first}run: {} {CONFIRM_REPLICAS}={count}", given.kubectl("annotate --overwrite"))
}

/// Whether the pool's status still reports a hold that its confirmation releases.
pub fn reports_answered_hold(pool: &MachinePool) -> bool {
    let Some(ledger) = pool.status.as_ref().and_then(|status| status.ledger.as_ref()) else { return false };
    let surge = pool.status.as_ref().and_then(|status| status.surge_replicas).unwrap_or(0);
    (ledger.hold.is_some() || !ledger.doubted.is_empty())
        && pool.confirms(Owner::of(pool).count(&pool.spec, ledger.target.saturating_sub(surge)))
        && (ledger.confirmable || !pool.has_spent_confirmation())
}
