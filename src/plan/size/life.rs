//! The two ends of a group's life: making one that is missing, and deleting one with its pool.

use std::sync::Arc;

use super::Sizing;
use crate::api::annotations::{OWNED_LOAD_BALANCERS, OWNED_ROUTES};
use crate::api::{Action, Autoscaling, Finding, Reason};
use crate::model::{Bounds, Change, Creation, Group, Request};
use crate::plan::given::Given;
use crate::plan::journal::{Journal, Order};
use crate::plan::roster::Roster;
use crate::plan::upkeep::{first_tags, flaw};
use crate::plan::words::machines;

pub fn create(given: &Given) -> Sizing {
    if let Some(flaw) = flaw(given) {
        return flaw.into();
    }
    let spec = given.spec;
    let target = spec.clamp(spec.replicas.unwrap_or(0));
    let bounds = Bounds { min: spec.min_replicas.unwrap_or(0), max: spec.max_replicas.unwrap_or(target) };
    let autoscaled = spec.autoscaling == Autoscaling::Enabled;
    if autoscaled && spec.max_replicas.is_none() {
        return Finding::new(Reason::BoundsRequired, "An autoscaled group needs a maximum. Set maxReplicas.")
            .into();
    }
    let request = Request::Create(Creation { target, bounds, autoscaled, tags: first_tags(given) });
    let mut order =
        Order::new(given, request, Action::Create, format!("create the group with {}", machines(target)));
    order.write.items = vec![target.to_string()];
    order.into()
}

/// The group is first shrunk to nothing in the usual way. Where a cloud keeps a last machine, that one is drained,
/// and goes with the group.
pub fn delete(given: &Given, group: &Arc<Group>, journal: &Journal, roster: &Roster) -> Option<Order> {
    let drained = roster.drained();
    let is_due = group.target <= group.limits.lowest_target()
        && group.machines.iter().all(|machine| drained.contains(&machine.provider_id.key()))
        && [OWNED_LOAD_BALANCERS, OWNED_ROUTES]
            .iter()
            .all(|note| given.pool.annotation_list(note).is_empty())
        && !journal.is_behind;
    is_due.then(|| {
        let mut order = Order::change(given, group, Change::Delete, "delete the group".into());
        order.write.machines = group.machines.iter().map(|machine| machine.provider_id.0.clone()).collect();
        order
    })
}
