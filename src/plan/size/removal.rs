//! Removes drained machines by name.

use std::sync::Arc;
use std::time::Duration;

use super::Sizing;
use crate::api::{Stage, Write};
use crate::model::{Change, Group, Machine};
use crate::plan::count::{Count, Surge};
use crate::plan::departure::{Cause, Departure};
use crate::plan::given::Given;
use crate::plan::journal::{Journal, Order, last_try};
use crate::plan::output::{About, Notice};
use crate::plan::roster::Roster;
use crate::plan::words::first_few;

/// How long a drained machine waits for the drains beside it, to share their removal.
const GATHERING: Duration = Duration::from_secs(2);

pub fn next(
    given: &Given,
    group: &Arc<Group>,
    count: &Count,
    journal: &Journal,
    roster: &Roster,
) -> Option<Sizing> {
    let above_floor = group.target.saturating_sub(group.limits.lowest_target());
    let drained = roster.drained();
    let drained = roster.open().filter(|departure| drained.contains(&departure.key));
    // One machine that the cloud objects to must keep no other. So those of a refused batch are tried singly, and last.
    let refusal =
        |it: &Departure| last_try(&journal.entries, &it.key).filter(|_| journal.was_refused(&it.key));
    let (refused, untried): (Vec<_>, Vec<_>) = drained.partition(|departure| refusal(departure).is_some());
    let is_about_to_join = |it: &Departure| {
        it.cause != Cause::Interrupted
            && (Stage::Draining..Stage::Removing).contains(&it.stage)
            && it.wait.is_none()
    };
    let is_early = |it: &&Departure| !given.clock.has_lasted(it.since, GATHERING);
    if (1..group.limits.removal_batch).contains(&untried.len())
        && untried.iter().all(is_early)
        && roster.open().any(is_about_to_join)
    {
        // A drain that is moving brings a pass each second.
        return None;
    }
    let due = refused.into_iter().min_by_key(|departure| {
        let own = refusal(departure).filter(|entry| entry.write.machines.len() == 1);
        given.memory.attempt_of(&own?.write).map(|attempt| attempt.at + attempt.pause)
    });
    let leaving = if untried.is_empty() { due.into_iter().collect() } else { untried };
    let leaving =
        leaving.into_iter().filter_map(|departure| Some((departure, given.machine(&departure.key)?)));
    let leaving: Vec<_> = leaving.take(group.limits.removal_batch.min(above_floor as usize)).collect();
    let target = group.target - u32::try_from(leaving.len()).ok().filter(|&number| number > 0)?;

    let machines: Vec<Machine> = leaving.iter().map(|(_, machine)| (*machine).clone()).collect();
    let summary = format!("remove {}", first_few(machines.iter().map(|machine| machine.name.clone())));
    let ids = machines.iter().map(|machine| machine.provider_id.0.clone()).collect();
    let order = Order::change(given, group, Change::Remove(machines), summary);
    let rolled: i32 = leaving.iter().map(|(departure, _)| i32::from(departure.cause != Cause::ScaleIn)).sum();
    let (from, to) = ((count.goal.offset, group.target), (count.goal.offset - rolled, target));
    let surge = Surge::before_write(count.borrowed.surge.clone(), given, from, to);
    let order = Order {
        write: Write { from: Some(group.target), target: Some(target), machines: ids, ..order.write },
        notices: leaving
            .into_iter()
            .flat_map(|(departure, machine)| farewells(given, departure, machine))
            .collect(),
        ..order
    };
    Some(Sizing { surge, ..order.into() })
}

fn farewells(given: &Given, departure: &Departure, machine: &Machine) -> Vec<Notice> {
    let message = format!(
        "Pool {} has asked the cloud to remove this Node's machine ({}).",
        given.name,
        departure.cause.word()
    );
    let nodes = given.nodes(&departure.key).iter();
    let on_nodes = nodes
        .map(|node| Notice::normal("RemovingMachine", &message).about(About::Node(node.id.name.clone())));
    let survives = machine.outlives_group.then(|| {
        let message =
            format!("{} was attached by hand, so it keeps running outside the group.", machine.name);
        Notice::warning("MachineSurvives", message)
    });
    on_nodes.chain(survives).collect()
}
