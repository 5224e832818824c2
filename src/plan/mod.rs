//! Every decision, as a pure function of a pool and what was seen of the world.
//!
//! Nothing here does I/O, reads a clock or knows a cloud. When a decision needs more than was seen, it
//! says what ([`Need`]), and the caller asks again with that added. Each stage takes values and returns
//! values, and uses only the stages before it.

mod clock;
mod count;
mod departure;
mod drain;
mod fittings;
mod gate;
mod given;
mod journal;
mod memory;
mod output;
mod record;
mod report;
mod rollout;
mod roster;
#[cfg(test)]
mod scene;
mod seen;
mod size;
mod stopwatch;
mod upkeep;
mod wants;
mod words;

pub use count::{Owner, reports_answered_hold};
pub use memory::{Memory, Outcome};
pub use output::{About, Drains, Edit, Notice, Plan, Send, Step, Subject};
pub use report::unreadable;
pub use rollout::Outline;
pub use seen::{Need, Rival, Seen};
pub use wants::is_news;

use self::given::Given;
use self::record::Record;
use self::rollout::Scope;
use crate::api::{Finding, MachinePool};

pub fn decide(pool: &MachinePool, seen: &Seen, memory: &Memory) -> Result<Plan, Need> {
    let given = &Given::new(pool, seen, memory)?;
    let record = &Record::read(given);

    // What has happened since the last pass, and what may happen now.
    let claim = gate::claim(given);
    let journal = journal::review(given, record)?;
    let roster = roster::follow(given, record, &claim, &journal)?;
    let trust = journal.trust(&roster.unconfirmed);
    let ownership = count::ownership(given, record, &journal);
    let gate = gate::for_writes(given, &claim, ownership.doubt.as_ref());

    // How many machines there should be, and which ones go.
    let count = count::settle(given, record, &gate, &journal, trust, ownership.owner);
    let gates = gate::for_drains(given, &claim, &gate, count.objection.as_ref(), trust);
    let (drain_gate, notices) = (gates.ordinary.clone(), wants::queued(given, record));
    let interrupted = wants::interrupted(given, &gates.interrupted, &roster, &notices);
    let due = wants::due(given, record, &roster, &notices, &interrupted)?;
    let shrink = wants::shrink(given, &drain_gate, &count, &journal, trust, &roster, &due)?;
    #[rustfmt::skip]
    let scope = Scope {
        gate: &drain_gate, trust, journal: &journal, count: &count, roster: &roster, due: &due, shrink: &shrink,
    };
    let rollout = rollout::next(given, record, scope)?;
    let count = count::aim(given, record, count, &rollout.extra);
    let hints = rollout::hints(given, &claim, rollout.advices.as_ref());

    // Their drains.
    let roster = roster::admit(given, roster, [&interrupted[..], &shrink.wants, &rollout.wants].concat());
    let roster = roster::start(given, roster, &gates, rollout.has_counted)?;
    let moves = drain::advance(given, &gates, &journal, &roster.departures)?;
    let roster = roster::ration(given, roster, moves);
    let aftermath = drain::aftermath(given, record, &roster.departures, &roster.effects.steps)?;

    // The one write to the cloud.
    let upkeep = upkeep::next(given, record, &roster);
    let sizing = size::next(given, &drain_gate, &count, &journal, trust, &roster);
    let hook = upkeep::hook(given, record, &gates.interrupted, &count.borrowed, &roster)?;
    let upgrade = upkeep::upgrade(given, record, &gates.interrupted, &journal, &count, &roster)?;
    let fittings = fittings::next(given, &gate, &gates, &journal)?;
    let orders = hook.order.iter().chain(&sizing.order).chain(&upkeep.orders).chain(&upgrade.order);
    let orders: Vec<_> = orders.chain(fittings.orders()).collect();
    let dispatch = journal::dispatch(given, &journal, trust, gate.is_open(), &orders, &roster.drained())?;
    drain::confirm(given, &roster.departures, &roster.effects.steps, dispatch.send.as_ref())?;
    let roster = roster::await_cloud(given, roster, &dispatch);

    #[rustfmt::skip]
    let stages = report::Stages {
        claim, gate, drain_gate, ownership, count, journal, notices, hook, due, shrink, rollout, hints, roster,
        aftermath, sizing, upkeep, upgrade, fittings, dispatch,
    };
    Ok(report::plan(given, record, stages))
}

/// What the spec asks for and the cloud cannot do. In a plan's status, other trouble can hide it.
pub fn refusal(pool: &MachinePool, seen: &Seen) -> Option<Finding> {
    upkeep::refusal(&Given::new(pool, seen, &Memory::new(seen.now)).ok()?)
}

/// The rollout that a pool's spec calls for, whether or not it may run.
pub fn outline(pool: &MachinePool, seen: &Seen) -> Result<Option<Outline>, Need> {
    let memory = Memory::new(seen.now);
    let given = &Given::new(pool, seen, &memory)?;
    let record = &Record::read(given);
    let (journal, gate) = (journal::review(given, record)?, gate::Gate::Idle(gate::Idleness::Observing));
    let count = count::settle(given, record, &gate, &journal, journal.trust(&[]), Owner::of(pool));
    let due = wants::due(given, record, &Default::default(), &wants::queued(given, record), &[])?;
    rollout::outline(given, &count, &due)
}
