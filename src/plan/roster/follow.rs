//! Brings the departures on record in line with what the cloud and the Nodes show.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{LONGEST, Roster};
use crate::api::Stage;
use crate::model::{Machine, Mark, Phase};
use crate::plan::departure::{Cause, Departure, Wait};
use crate::plan::gate::Claim;
use crate::plan::given::{Fate, Given};
use crate::plan::journal::Journal;
use crate::plan::output::Effects;
use crate::plan::record::Record;
use crate::plan::seen::Need;

pub fn follow(given: &Given, record: &Record, claim: &Claim, journal: &Journal) -> Result<Roster, Need> {
    let mut roster = Roster::default();
    let strays = strays(given, record, claim).take(LONGEST.saturating_sub(record.departures.len()));
    for departure in record.departures.iter().cloned().chain(strays) {
        let (departure, doubt) = match given.machine(&departure.key) {
            Some(machine) => listed(given, departure, machine)?,
            None if journal.shows_gone(given, &departure.key) => (gone(given, journal, departure), None),
            None => (departure, None),
        };
        let is_asked_for = journal.may_be_removing(&departure.key);
        let committed = !departure.called_off && (departure.stage == Stage::Terminating || is_asked_for);
        roster.unconfirmed.extend(doubt.map(|_| departure.key.clone()));
        roster.effects = roster.effects.and(Effects::alarm(doubt));
        roster.departures.push(Departure { committed, ..departure });
    }
    Ok(roster)
}

/// Also returns until when the read is doubted, if it is.
fn listed(
    given: &Given,
    departure: Departure,
    machine: &Machine,
) -> Result<(Departure, Option<Timestamp>), Need> {
    let clock = given.clock;
    let departure =
        Departure { outlives_group: departure.outlives_group || machine.outlives_group, ..departure };
    // A machine may show as ending for a moment before it waits on the hook.
    let departure =
        if departure.cut_short && given.is_held(&departure.key) { departure.anew(clock) } else { departure };
    // The cloud holds it for a drain, unless it has had one from a departure that then asked for its end.
    let is_drained = departure.stage == Stage::Terminating
        || departure.stage == Stage::Removing && departure.cause != Cause::Interrupted;
    let awaits_drain = given.is_held(&departure.key) && !is_drained;
    if !machine.is_member() && !awaits_drain {
        let kept =
            (machine.phase == Phase::Retained).then(|| Wait::Cloud(format!("it is {}", machine.state)));
        let cut_short = departure.cut_short || departure.stage < Stage::Removing;
        return Ok((
            Departure { called_off: false, cut_short, ..departure }
                .at(Stage::Terminating, clock)
                .waiting(kept),
            None,
        ));
    }
    if departure.stage == Stage::Terminating {
        return Ok(match given.lag_after(departure.since)? {
            // It is back for longer than a stale read explains: the cloud gave up on the removal.
            None => (departure.anew(clock), None),
            doubt => (departure, doubt),
        });
    }
    let is_known =
        given.nodes(&departure.key).iter().any(|node| Some(&node.id.name) == departure.node.as_ref());
    let departure = match given.node(&departure.key).filter(|_| !is_known) {
        // A Node that has only now appeared has to be drained like any other.
        Some(node) if departure.is_open() => {
            Departure { node: Some(node.id.name.clone()), ..departure.anew(clock) }
        }
        _ => departure,
    };
    Ok((departure, None))
}

fn gone(given: &Given, journal: &Journal, departure: Departure) -> Departure {
    let is_asked_for = journal.may_be_removing(&departure.key)
        || journal.ended.as_ref().is_some_and(|write| write.machines.contains(&departure.provider_id));
    // A machine that left before we removed it may have been detached, and still be running.
    match (is_asked_for || departure.stage == Stage::Terminating) && !departure.outlives_group {
        true => departure.at(Stage::Terminating, given.clock),
        false => departure.call_off(given.clock),
    }
}

/// Marks can outlast their departure, as when a pool is replaced in the middle of a drain. Each becomes a
/// departure that is called off, unless its machine turns out to be leaving.
fn strays<'a>(
    given: &'a Given,
    record: &'a Record,
    claim: &'a Claim,
) -> impl Iterator<Item = Departure> + 'a {
    let may_adopt = matches!(claim, Claim::Holder | Claim::Claiming) && given.fate != Fate::LetsGo;
    let recorded: HashSet<_> = record.departures.iter().map(|departure| &departure.key).collect();
    let machines = given.group().filter(|_| may_adopt).into_iter().flat_map(|group| &group.machines);
    machines.filter_map(move |machine| {
        let key = machine.provider_id.key();
        let node =
            given.nodes(&key).iter().find(|node| node.marking.is_some() && !recorded.contains(&key))?;
        let why = "its Node had the operator's marks";
        let stray = Departure::new(machine, Some(node.id.name.clone()), Cause::ScaleIn, why, given.clock);
        // The last holder may have had a drained machine removed too lately for reads to show that.
        Some(match *claim == Claim::Claiming && node.mark() == Some(Mark::OutOfLoadBalancers) {
            true => stray.at(Stage::Terminating, given.clock),
            false => stray.call_off(given.clock),
        })
    })
}
