//! Tags, load balancers and the definition. None of it may hold up a resize, so each has a lane of its own.

mod balancers;
mod definition;
mod hook;
mod tags;
#[cfg(test)]
mod tests;
mod upgrade;

use std::collections::BTreeSet;

pub use definition::flaw;
pub use hook::{Hook, next as hook};
pub use tags::first_tags;
pub use upgrade::{Upgrade, next as upgrade};

use super::given::{Fate, Given};
use super::journal::{Lane, Order};
use super::record::Record;
use super::roster::Roster;
use crate::api::Finding;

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
            living.and_then(|it| definition::next(given, it)),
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
    definition::refusal(given, group).or_else(|| tags::refusal(given, group))
}
