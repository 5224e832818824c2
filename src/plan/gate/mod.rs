//! What may happen now: to the group, and to the machines that are leaving it.

mod claim;
#[cfg(test)]
mod tests;

pub use claim::{Claim, claim};

use super::departure::Cause;
use super::given::{Fate, Given, Sight};
use super::journal::Trust;
use crate::api::{Finding, Management, Reason};

#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    Open,
    /// Nothing goes on, and departures keep their place.
    Frozen(Finding),
    /// Nothing goes on, and departures are called off.
    Closed(Finding),
    /// The same, but it is no trouble unless there is something to do.
    Idle(Idleness),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Idleness {
    Observing,
    Paused,
    ReadOnly,
    /// The claim has yet to be seen.
    Adopting,
    /// The pool is deleted, and leaves its group behind.
    LettingGo,
}

impl Idleness {
    pub fn explained(self) -> (Reason, &'static str) {
        match self {
            Self::Observing => (Reason::Observing, "management is Observe"),
            Self::Paused => (Reason::Paused, "the pool is paused"),
            Self::ReadOnly => (Reason::ReadOnly, "the operator is read-only"),
            Self::Adopting => (Reason::Adopting, "the pool is only now taking charge"),
            Self::LettingGo => (Reason::Deleting, "the pool is deleted"),
        }
    }
}

impl Gate {
    pub fn is_open(&self) -> bool {
        *self == Self::Open
    }
}

fn hands_off(given: &Given) -> Option<Idleness> {
    if given.spec.management == Management::Observe {
        Some(Idleness::Observing)
    } else if given.pool.is_paused() {
        Some(Idleness::Paused)
    } else {
        given.seen.read_only.then_some(Idleness::ReadOnly)
    }
}

/// `owner_doubt` says why it is not known who owns the count.
pub fn for_writes(given: &Given, claim: &Claim, owner_doubt: Option<&Finding>) -> Gate {
    let hands_off = hands_off(given);
    let may_go_on = hands_off.is_none() && *claim == Claim::Holder;
    let stopped = |finding| if may_go_on { Gate::Frozen(finding) } else { Gate::Closed(finding) };
    let not_found = |message| stopped(Finding::new(Reason::GroupNotFound, message));
    match (&given.sight, claim, hands_off) {
        (Sight::Blind(finding), ..) => stopped(finding.clone()),
        (Sight::Elsewhere(finding), ..) => Gate::Closed(finding.clone()),
        (Sight::Missing { .. }, ..) if given.fate != Fate::Lives => {
            stopped(Finding::new(Reason::Deleting, "Waiting to be sure that the group is gone."))
        }
        (Sight::Missing { message, .. }, ..) if !given.spec.block.names().has_definition() => {
            not_found(format!(
                "{message}. Check the names in the spec and the account, or add a definition to make it."
            ))
        }
        (Sight::Missing { message, .. }, _, Some(idleness)) => {
            not_found(format!("{message}. It is not made, since {}.", idleness.explained().1))
        }
        (_, Claim::Outsider { finding, .. }, _) => Gate::Closed(finding.clone()),
        (Sight::Missing { .. }, Claim::Holder, None) => Gate::Open,
        (Sight::Missing { .. }, ..) => {
            Gate::Closed(Finding::new(Reason::Creating, "The group is about to be made."))
        }
        _ if let Some(doubt) = owner_doubt => Gate::Closed(doubt.clone()),
        (_, _, Some(idleness)) => Gate::Idle(idleness),
        (_, Claim::Claiming, None) => Gate::Idle(Idleness::Adopting),
        (_, Claim::Aside, None) => Gate::Idle(Idleness::LettingGo),
        (Sight::Group(group), Claim::Holder, None) => group.bar().cloned().map_or(Gate::Open, Gate::Frozen),
    }
}

/// What may happen to departures.
pub struct Gates {
    pub ordinary: Gate,
    /// The cloud does not wait for a hold, a contest, an upgrade or a read that lags.
    pub interrupted: Gate,
}

impl Gates {
    pub fn of(&self, cause: Cause) -> &Gate {
        if cause == Cause::Interrupted { &self.interrupted } else { &self.ordinary }
    }
}

/// `objection` is one to the count.
pub fn for_drains(
    given: &Given,
    claim: &Claim,
    writes: &Gate,
    objection: Option<&Finding>,
    trust: Trust,
) -> Gates {
    let is_in_charge = *claim == Claim::Holder && hands_off(given).is_none() && given.group().is_some();
    Gates {
        ordinary: beyond(given, writes, objection, trust),
        interrupted: beyond(given, if is_in_charge { &Gate::Open } else { writes }, None, Trust::Settled),
    }
}

/// Drains need all that writes need, and more.
fn beyond(given: &Given, writes: &Gate, objection: Option<&Finding>, trust: Trust) -> Gate {
    let refused = |message| Gate::Frozen(Finding::new(Reason::ClusterRefused, message));
    match writes {
        _ if given.fate == Fate::LetsGo => Gate::Idle(Idleness::LettingGo),
        Gate::Frozen(_) | Gate::Closed(_) | Gate::Idle(_) => writes.clone(),
        Gate::Open if given.group().is_none() => {
            Gate::Frozen(Finding::new(Reason::Creating, "The group is being made."))
        }
        Gate::Open if let Some(objection) = objection => Gate::Closed(objection.clone()),
        Gate::Open if trust == Trust::Behind => {
            let message =
                "The cloud shows something else than it did a moment ago. Waiting for it to settle.";
            Gate::Frozen(Finding::new(Reason::CloudBusy, message))
        }
        Gate::Open if let Some(refusal) = &given.seen.edit_refusal => refused(edit_refused(refusal)),
        Gate::Open if let Some(failure) = &given.seen.asked.failure => refused(format!(
            "The drain cannot go on: {failure}. Check the operator's RBAC and the API server."
        )),
        Gate::Open => Gate::Open,
    }
}

pub fn edit_refused(refusal: &str) -> String {
    format!("The operator {refusal}. Check its RBAC and the cluster's admission rules.")
}
