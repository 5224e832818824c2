//! A route to each Node's pods, and the disks that every machine reads. Each write is to one machine, so that
//! trouble with one holds up no other, and none of them comes before a resize.

mod disks;
mod routes;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::drain::ask;
use super::gate::{Gate, Gates, edit_refused};
use super::given::{Fate, Given};
use super::journal::{Journal, Order};
use super::output::{Effects, Step};
use super::seen::Need;
use super::words::first_few;
use crate::api::annotations::{OWNED_DISKS, OWNED_ROUTES};
use crate::api::{Finding, Reason, Tally};
use crate::model::{Change, Fitting, Group, Node};

/// These keep status small.
const MOST_AT_ONCE: usize = 10;
const MOST_FAILING: usize = 50;
const MOST_NAMED: usize = 20;

#[derive(Default)]
pub struct Fittings {
    pub routes: Part,
    pub disks: Part,
    pub may_write: bool,
}

#[derive(Default)]
pub struct Part {
    pub orders: Vec<Order>,
    pub tally: Option<Tally>,
    /// What is ours, once the orders may have been sent.
    pub owned: BTreeSet<String>,
    pub stall: Option<Finding>,
    pub effects: Effects,
}

/// How routes, or disks, stand.
#[derive(Default)]
struct Survey {
    in_place: u32,
    /// What will come by itself, and what will not.
    awaited: Vec<String>,
    troubles: Vec<String>,
    orders: Vec<Order>,
    steps: Vec<Step>,
    effects: Effects,
}

pub fn next(given: &Given, writes: &Gate, gates: &Gates, journal: &Journal) -> Result<Fittings, Need> {
    let unchanged = |tally: &Option<Tally>, annotation| Part {
        tally: tally.clone(),
        owned: given.pool.annotation_list(annotation),
        ..Part::default()
    };
    let (routes, disks) =
        (unchanged(&given.status.pod_routes, OWNED_ROUTES), unchanged(&given.status.disks, OWNED_DISKS));
    // What cannot be noted as ours would never be taken off again.
    let Some(group) =
        given.group().filter(|_| given.fate != Fate::LetsGo && given.seen.edit_refusal.is_none())
    else {
        return Ok(Fittings { routes, disks, may_write: false });
    };
    // The machines that the cloud's own rollout makes need theirs too.

    let gate = if group.is_upgrading() { &gates.interrupted } else { writes };
    Ok(Fittings {
        routes: routes::next(given, group, gate, journal, routes.owned)?,
        disks: disks::next(given, group, gate, journal, disks.owned),
        may_write: gate.is_open(),
    })
}

/// A listing that fails in passing is trouble only while one of these waits for it.
fn member_nodes<'a>(given: &'a Given, group: &'a Group) -> impl Iterator<Item = &'a Node> {
    group.machines.iter().filter(|it| it.is_member()).filter_map(|it| given.node(&it.provider_id.key()))
}

impl Fittings {
    pub fn orders(&self) -> impl Iterator<Item = &Order> {
        self.routes.orders.iter().chain(&self.disks.orders)
    }

    pub fn stall(&self) -> Option<Finding> {
        self.routes.stall.clone().or(self.disks.stall.clone())
    }
}

impl Survey {
    /// `items` tell the write from others of its kind.
    fn order(
        &mut self,
        given: &Given,
        group: &Arc<Group>,
        fitting: Fitting,
        summary: String,
        items: Vec<String>,
    ) {
        let mut order = Order::change(given, group, Change::Fit(fitting), summary);
        order.write.items = items;
        self.orders.push(order);
    }

    /// `cure` goes with a quota that is used up.
    fn close(mut self, given: &Given, gate: &Gate, journal: &Journal, reason: Reason, cure: &str) -> Part {
        let (mut orders, mut failing) = (Vec::new(), 0);
        for order in self.orders {
            let entry = journal.entries.iter().find(|entry| entry.write.has_aim_of(&order.write));
            let error = entry
                .and_then(|entry| entry.write.error.as_ref())
                .filter(|_| entry.is_some_and(|it| it.met_objection()));
            match error {
                Some(Finding { reason: Reason::LaunchFailed, message }) => {
                    let words = message.rsplit_once(". ").map_or(message.as_str(), |(words, _)| words);
                    self.troubles.push(format!("cannot {}: {words}. {cure}", order.write.summary));
                }
                Some(error) => self.troubles.push(format!(
                    "cannot {}: {}",
                    order.write.summary,
                    error.message.trim_end_matches('.')
                )),
                None => self.awaited.push(format!("about to {}", order.write.summary)),
            }
            failing += usize::from(error.is_some());
            if entry.is_some() || orders.len() < failing + MOST_AT_ONCE && failing < MOST_FAILING {
                orders.push(Order { passes_obstacle: gate.is_open(), ..order });
            }
        }
        let asking = ask(given, self.steps.into_iter().filter(|_| gate.is_open()));
        let refusal =
            asking.failure.map(|failure| Finding::new(Reason::ClusterRefused, edit_refused(&failure)));
        let stall = (!self.troubles.is_empty())
            .then(|| Finding::new(reason, format!("Not in place: {}.", first_few(self.troubles.clone()))));
        let missing = self.troubles.into_iter().chain(self.awaited).take(MOST_NAMED).collect();
        let tally = Some(Tally { in_place: self.in_place, missing });
        Part {
            orders,
            tally,
            owned: BTreeSet::new(),
            stall: stall.or(refusal),
            effects: asking.effects.and(self.effects),
        }
    }
}
