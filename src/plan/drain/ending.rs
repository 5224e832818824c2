//! The two ways in which a departure ends: its marks are taken off, or its machine is gone. It stays on record
//! until its Nodes are seen to be right, so neither a crash nor a refusal leaves one cordoned unnoticed.

use std::sync::Arc;

use super::steps::{ask, mark};
use crate::model::{MachineKey, Marking, Node, Phase};
use crate::plan::clock::POLL;
use crate::plan::departure::{Departure, Move, Wait};
use crate::plan::given::{Fate, Given};
use crate::plan::journal::Journal;
use crate::plan::output::{Effects, Step, Subject};
use crate::plan::seen::Need;

/// Status is a record and never an order, so something else must show that a Node is this pool's.
fn own_nodes<'a>(given: &Given<'a>, machine: &MachineKey) -> Vec<&'a Arc<Node>> {
    let is_listed = given.machine(machine).is_some()
        || given.spec.provider_id_list.iter().flatten().any(|id| MachineKey::of(id) == *machine);
    let is_own = |node: &&Arc<Node>| {
        let subject = Subject::Node(node.id.clone());
        let was_asked_for =
            given.seen.under_way.contains(&subject) || given.memory.setback(&subject).is_some();
        is_listed || was_asked_for || node.marking.as_ref().is_some_and(|it| it.pool == given.name)
    };
    given.nodes(machine).iter().filter(is_own).collect()
}

/// The index may not have seen a mark yet, so Nodes that it shows as clean are read live.
pub fn prepare(given: &Given, departures: &[Departure]) -> Result<(), Need> {
    let seems_clean = |departure: &&Departure| {
        departure.node.is_some() && given.nodes(&departure.key).iter().all(|node| node.marking.is_none())
    };
    let unsure = departures.iter().filter(|it| it.called_off && given.cluster_answers()).filter(seems_clean);
    given.require_live_nodes(unsure.map(|departure| departure.key.clone()))
}

pub fn unmark(given: &Given, departure: Departure) -> Move {
    // While we could not take ours off, the group's next holder may have put its own in their place.
    let is_holders =
        |marking: &Marking| given.seen.rivals.iter().any(|it| it.holds && it.name == marking.pool);
    let mut nodes = own_nodes(given, &departure.key);
    nodes.retain(|node| !node.marking.as_ref().is_some_and(is_holders));
    if let Some(asking) = mark(given, nodes.iter().copied(), None) {
        return departure.waiting(asking.failure.map(Wait::Cluster)).with(asking.effects);
    }
    let is_being_marked =
        nodes.iter().any(|node| given.seen.under_way.contains(&Subject::Node(node.id.clone())));
    match given.seen.asked.failure.clone() {
        None if !is_being_marked => Move { departure: None, effects: Effects::default() },
        failure => {
            departure.waiting(failure.map(Wait::Cluster)).with(Effects::alarm(given.clock.after(POLL)))
        }
    }
}

pub fn see_off(given: &Given, journal: &Journal, departure: Departure) -> Result<Move, Need> {
    if given.fate == Fate::LetsGo || !journal.shows_gone(given, &departure.key) {
        let is_leaving =
            given.machine(&departure.key).is_some_and(|machine| machine.phase != Phase::Retained);
        return Ok(departure.with(Effects::moving(is_leaving)));
    }
    let nodes: Vec<_> = own_nodes(given, &departure.key).into_iter().filter(|node| !node.deleted).collect();
    if nodes.is_empty() {
        return Ok(Move { departure: None, effects: Effects::default() });
    }
    let asking = ask(given, nodes.iter().map(|node| Step::DeleteNode(node.id.clone())));
    // The shared read that shows a machine gone is usually what brings this pass about.
    let is_fresh = given.seen.fresh || !given.clock.has_lasted(given.seen.read_at, POLL);
    if !asking.effects.steps.is_empty() && !is_fresh {
        return Err(Need::FreshRead);
    }
    Ok(departure.waiting(asking.failure.map(Wait::Cluster)).with(asking.effects))
}
