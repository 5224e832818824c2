//! Who owns the count, and the annotation that says so.

use super::Notice;
use super::draft::Draft;
use crate::api::annotations::{MANAGED_BY, OWNS_MANAGED_BY};
use crate::api::{Author, Autoscaler, Autoscaling, Finding, Reason};
use crate::model::{Evidence, Group};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Owner {
    User(u32),
    Autoscaler,
    /// No user has stated a count, so the cloud's is followed.
    Nobody,
}

pub(super) fn decide(draft: &mut Draft, group: &Group) -> Result<Owner, Finding> {
    let last = draft.before.autoscaler.clone();
    let autoscaler = match evidence(draft, group) {
        Evidence::None => None,
        Evidence::Found { name, detail } => Some(Autoscaler {
            name,
            evidence: detail,
            answered_scale: last.and_then(|last| last.answered_scale),
        }),
        Evidence::Unknown(why) if last.is_none() && !had_verdict(draft) => {
            let message = format!(
                "Nothing is resized until it is known whether an autoscaler owns the count: {why}. \
                 Mend that, or set autoscaling to Enabled or Disabled."
            );
            return Err(Finding::new(Reason::AutoscalerUnknown, message));
        }
        Evidence::Unknown(_) => last,
    };
    mark_hand_off(draft, autoscaler.as_ref());
    let owner = match draft.pool.replicas() {
        _ if autoscaler.is_some() => Owner::Autoscaler,
        None | Some((_, Author::Operator)) => Owner::Nobody,
        Some((replicas, _)) => Owner::User(replicas),
    };
    if let Some(ledger) = &mut draft.plan.status.ledger {
        // The ledger stands still during a pause, and must learn of a hand-off in that time all the same.
        ledger.autoscaled |= autoscaler.is_some();
    }
    draft.plan.status.autoscaler = autoscaler;
    Ok(owner)
}

/// Why the verdict rests on an earlier pass, if it does.
pub(super) fn doubt(draft: &Draft, group: &Group) -> Option<String> {
    match evidence(draft, group) {
        Evidence::Unknown(why) => Some(why),
        _ => None,
    }
}

fn evidence(draft: &Draft, group: &Group) -> Evidence {
    match (draft.spec.autoscaling, draft.pool.foreign_managed_by()) {
        (Autoscaling::Enabled, _) => Evidence::found("declared", "the spec says autoscaling: Enabled"),
        (_, Some("false")) | (Autoscaling::Disabled, None) => Evidence::None,
        (_, Some(_)) => Evidence::found("annotation", format!("the pool has the annotation {MANAGED_BY}")),
        (Autoscaling::Detect, None) => group.autoscaler.clone().or(draft.seen.cluster_autoscaler.clone()),
    }
}

/// A ledger is opened only on a verdict. So without an autoscaler on record, that verdict was "none".
fn had_verdict(draft: &Draft) -> bool {
    draft.plan.status.ledger.is_some()
}

fn mark_hand_off(draft: &mut Draft, autoscaler: Option<&Autoscaler>) {
    let foreign = draft.pool.foreign_managed_by().is_some();
    let ours = (autoscaler.is_some() && !foreign).then(|| "true".to_owned());
    draft.annotate(OWNS_MANAGED_BY, ours.clone());
    if !foreign {
        draft.annotate(MANAGED_BY, ours);
    }
    match (&draft.before.autoscaler, autoscaler) {
        (None, Some(autoscaler)) => {
            let message = format!("An autoscaler owns the count: {}.", autoscaler.evidence);
            draft.announce(Notice::normal("HandedOff", message));
        }
        (Some(_), None) => {
            draft.announce(Notice::normal("HandedBack", "No autoscaler owns the count any more."))
        }
        _ => {}
    }
}
