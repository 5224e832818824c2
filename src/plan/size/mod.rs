//! The next write to the group's size: its target, its bounds, its autoscaler, or a removal.

mod life;
mod removal;
mod resize;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::count::{Borrowed, Count, Surge};
use super::gate::Gate;
use super::given::{Fate, Given, Sight};
use super::journal::{Journal, Order, Trust};
use super::roster::Roster;
use super::words::machines;
use crate::api::{Finding, Reason};
use crate::model::{Bounds, Change, Group};

#[derive(Default)]
pub struct Sizing {
    pub order: Option<Order>,
    /// What is owed once that order may have been sent, if it moves a bound.
    pub borrowed: Option<Borrowed>,
    /// The note to leave before the order is sent, if it moves the target during a rollout.
    pub surge: Option<Surge>,
    /// Why there can be no order, though one is called for.
    pub impasse: Option<Finding>,
}

impl From<Order> for Sizing {
    fn from(order: Order) -> Self {
        Self { order: Some(order), ..Self::default() }
    }
}

impl From<Finding> for Sizing {
    fn from(impasse: Finding) -> Self {
        Self { impasse: Some(impasse), ..Self::default() }
    }
}

/// It is given whether or not the cloud may be written to, since status says what is left undone.
pub fn next(
    given: &Given,
    drain_gate: &Gate,
    count: &Count,
    journal: &Journal,
    trust: Trust,
    roster: &Roster,
) -> Sizing {
    let (group, goal) = match given.sight {
        Sight::Group(group) => (group, &count.goal),
        Sight::Missing { .. } if given.fate == Fate::Lives => return life::create(given),
        _ => return Sizing::default(),
    };
    if goal.flips_switch(group) == Some(false) {
        return Order::change(given, group, Change::DisableAutoscaler, "switch the autoscaler off".into())
            .into();
    }
    if count.objection.is_some() {
        return Sizing::default();
    }
    // No machine is removed before the bounds allow it.
    if let Some(sizing) = resize::next(given, group, count, journal, roster) {
        return sizing;
    }
    let removal = || removal::next(given, group, count, journal, roster).filter(|_| trust == Trust::Settled);
    let deletion = || {
        life::delete(given, group, journal, roster)
            .filter(|_| given.fate == Fate::DeletesGroup)
            .map(Sizing::from)
    };
    match drain_gate.is_open().then(|| removal().or_else(deletion)).flatten() {
        Some(sizing) => sizing,
        None if goal.flips_switch(group).is_some()
            && group.target == goal.count
            && roster.departures.is_empty() =>
        {
            enable_autoscaler(given, group)
        }
        None => Sizing::default(),
    }
}

fn enable_autoscaler(given: &Given, group: &Arc<Group>) -> Sizing {
    // Those of a schedule are set afterwards, so that they are known to be borrowed.
    let Some(max) = given.spec.max_replicas.or(group.bounds.map(|bounds| bounds.max)) else {
        return Finding::new(
            Reason::BoundsRequired,
            "The managed autoscaler needs a maximum. Set maxReplicas.",
        )
        .into();
    };
    let min = given
        .spec
        .min_replicas
        .or(group.bounds.map(|bounds| bounds.min))
        .unwrap_or(group.limits.lowest_target());
    let (min, max) = (min.min(group.target), max.max(group.target).max(group.limits.lowest_max));
    let summary = format!("switch the autoscaler on, from {min} to {}", machines(max));
    let mut order = Order::change(given, group, Change::EnableAutoscaler(Bounds { min, max }), summary);
    (order.write.min, order.write.max) = (Some(min), Some(max));
    order.into()
}
