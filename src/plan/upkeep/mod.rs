//! Tags, load balancers and the definition. None of it may hold up a resize, so each has a lane of its own.

mod balancers;
mod hook;
mod tags;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use hook::{Hook, next as hook};
pub use tags::first_tags;

use super::given::{Fate, Given};
use super::journal::{Lane, Order};
use super::record::Record;
use super::roster::Roster;
use super::words::first_few;
use crate::api::{Finding, Reason};
use crate::model::{Change, Group};

pub struct Upkeep {
    pub orders: Vec<Order>,
    pub refusal: Option<Finding>,
    /// What is ours on the group, once these orders may have been sent. It stays so until it is seen gone.
    pub tags: BTreeSet<String>,
    pub balancers: BTreeSet<String>,
}

pub fn next(given: &Given, record: &Record, roster: &Roster) -> Upkeep {
    let is_quiet = |lane| record.writes.iter().all(|write| Lane::of(write) != lane);
    // What cannot be noted as ours would never be taken off again.
    let group = given.group().filter(|_| given.fate != Fate::LetsGo && given.seen.edit_refusal.is_none());
    let living = group.filter(|_| given.fate == Fate::Lives);
    let balancing = group.and_then(|group| balancers::next(given, group, roster));
    Upkeep {
        tags: tags::owned(given, is_quiet(Lane::Tags)),
        balancers: balancers::owned(given, is_quiet(Lane::LoadBalancers), balancing.as_ref()),
        orders: [
            living.and_then(|it| redefinition(given, it)),
            living.and_then(|it| tags::next(given, it)),
            balancing,
        ]
        .into_iter()
        .flatten()
        .collect(),
        refusal: refusal(given),
    }
}

/// What the spec asks for and the cloud cannot do.
pub fn refusal(given: &Given) -> Option<Finding> {
    let group = given.group()?;
    if group.definition.refused.is_empty() {
        return tags::refusal(given, group);
    }
    let message = format!(
        "The definition differs from the group in a way that would need new machines: {}. Put the definition \
         back, or create a pool for a new group and delete this one. Scaling goes on meanwhile.",
        group.definition.refused.join("; ")
    );
    Some(Finding::new(Reason::DefinitionRefused, message))
}

fn redefinition(given: &Given, group: &Arc<Group>) -> Option<Order> {
    let fields = Some(&group.definition.mendable).filter(|fields| !fields.is_empty())?;
    let mut order =
        Order::change(given, group, Change::Redefine, format!("update {}", first_few(fields.clone())));
    order.write.items.clone_from(fields);
    Some(order)
}
