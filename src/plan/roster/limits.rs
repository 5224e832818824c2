//! The two limits on drains.
//!
//! A *place* is the right to have a Ready Node cordoned. A pool has `maxParallel` of them, and a departure keeps
//! its place however long it is blocked. A *turn* is the right to be moving. All pools share the operator's, and
//! a departure that is blocked gives its turn up. A machine with no Ready Node needs neither, nor does one that
//! the cloud is about to take.

use std::cmp::Reverse;

use super::{Roster, room};
use crate::api::{Drain, Stage};
use crate::model::Mark;
use crate::plan::clock::POLL;
use crate::plan::departure::{Departure, Move, Wait};
use crate::plan::gate::Gates;
use crate::plan::given::Given;
use crate::plan::journal::Dispatch;
use crate::plan::output::{Drains, Effects, Notice};
use crate::plan::seen::Need;

const NAMES_IN_AN_EVENT: usize = 10;

fn is_limited(given: &Given, departure: &Departure) -> bool {
    given.is_ready(&departure.key) && !departure.is_urgent(given.clock)
}

fn holds_place(given: &Given, departure: &Departure) -> bool {
    is_limited(given, departure)
        && given.nodes(&departure.key).iter().filter(|node| node.ready).any(|node| match node.mark() {
            Some(mark) => mark >= Mark::Cordoned,
            // A cordon may be on its way to the index.
            None => !departure.is_open() && (departure.called_off || departure.drain_started.is_some()),
        })
}

fn is_moving(given: &Given, departure: &Departure) -> bool {
    departure.drain_started.is_some()
        && departure.stage < Stage::Terminating
        && departure.wait.is_none()
        && is_limited(given, departure)
}

/// Starts the drains for which there is a place, a turn and room. Replacements need `may_replace` too.
pub fn start(given: &Given, mut roster: Roster, gates: &Gates, may_replace: bool) -> Result<Roster, Need> {
    if given.spec.scale_in.drain == Drain::Skip {
        return Ok(roster);
    }
    let (clock, departures) = (given.clock, &mut roster.departures);
    let begin = |it: Departure| Departure {
        drain_started: Some(clock.stamp),
        ..it.at(Stage::Draining, clock).waiting(None)
    };
    let is_unbegun = |it: &Departure| it.is_open() && it.drain_started.is_none() && it.node.is_some();
    for departure in departures
        .iter_mut()
        .filter(|it| is_unbegun(it) && it.is_urgent(clock) && gates.of(it.cause).is_open())
    {
        *departure = begin(departure.clone());
    }
    if !gates.ordinary.is_open() {
        return Ok(roster);
    }
    let limit = given.spec.scale_in.places(given.target());
    let held = departures.iter().filter(|departure| holds_place(given, departure)).count();
    let mut places = limit.saturating_sub(held);
    let needs_place = |departure: &Departure| is_limited(given, departure) && !holds_place(given, departure);

    // Nodes that come back to life, or a lower limit, can leave too many cordoned. Those with the least done wait.
    let is_started =
        |it: &&mut Departure| it.is_open() && it.drain_started.is_some() && holds_place(given, it);
    let mut started: Vec<_> = departures.iter_mut().filter(is_started).collect();
    started.sort_by_key(|departure| (Reverse(departure.stage), departure.drain_started));
    for departure in started.into_iter().skip(limit).filter(|departure| departure.stage <= Stage::Draining) {
        *departure = departure.clone().anew(clock);
    }

    // Those whose cordon has yet to arrive come before any new one.
    for departure in
        departures.iter_mut().filter(|it| it.is_open() && it.drain_started.is_some() && needs_place(it))
    {
        match places.checked_sub(1) {
            Some(left) => places = left,
            None => *departure = departure.clone().anew(clock),
        }
    }

    let moving = departures.iter().filter(|departure| is_moving(given, departure)).count();
    let mut turns = given.seen.drain_allowance.saturating_sub(moving);
    let is_own = |departure: &Departure| departure.node.is_some() && departure.node == given.seen.own_node;
    for index in 0..departures.len() {
        let departure = departures[index].clone();
        if !is_unbegun(&departure) || departure.cause.is_replacement() && !may_replace {
            continue;
        }
        // The operator's own Node waits for the others, in case the operator finds nowhere else to run.
        let goes_first = |it: &Departure| {
            it.is_open() && !is_own(it) && it.stage < Stage::Removing && it.blocker().is_none()
        };
        let (place, turn) =
            (usize::from(needs_place(&departure)), usize::from(given.is_ready(&departure.key)));
        let lacks_place = place > places || held > limit && turn > 0;
        let wait = if lacks_place || is_own(&departure) && departures.iter().any(goes_first) {
            Some(Wait::Turn)
        } else if turn > turns {
            (places, roster.drains.waiting) = (places - place, roster.drains.waiting + 1);
            Some(Wait::Turn)
        } else {
            room::lacking(given, departures, &departure)?.map(Wait::Room)
        };
        departures[index] = match wait {
            Some(_) => departure.at(Stage::Chosen, clock).waiting(wait),
            None => {
                (places, turns) = (places - place, turns - turn);
                begin(departure)
            }
        };
    }
    Ok(roster)
}

/// Takes in each departure's move, but for those that would set a blocked drain going with no turn free.
pub fn ration(given: &Given, roster: Roster, moves: Vec<Move>) -> Roster {
    let will_move = |next: &Move| next.departure.as_ref().is_some_and(|it| is_moving(given, it));
    let earlier_stage = |before: &Departure, next: &Move| {
        next.departure.as_ref().map_or(before.stage, |it| it.stage.min(before.stage))
    };
    let resumes = |before: &Departure, next: &Move| {
        (!is_moving(given, before) || before.stage == Stage::Removing)
            && earlier_stage(before, next) < Stage::Removing
            && will_move(next)
    };
    // A removal that the cloud refused is only being tried again.
    let is_refused = |before: &Departure| before.stage == Stage::Removing && before.wait.is_some();
    let going_on = roster
        .departures
        .iter()
        .zip(&moves)
        .filter(|(before, next)| will_move(next) && !resumes(before, next) && !is_refused(before));
    let mut drains = Drains { moving: going_on.count(), ..roster.drains };

    let (mut departures, mut gone, mut effects) = (Vec::new(), Vec::new(), roster.effects);
    for (before, mut next) in roster.departures.into_iter().zip(moves) {
        gone.extend((next.departure.is_none() && !before.called_off).then(|| before.name()));
        if resumes(&before, &next) {
            if drains.moving < given.seen.drain_allowance {
                drains.moving += 1;
            } else {
                drains.waiting += 1;
                let stage = earlier_stage(&before, &next);
                next = before
                    .at(stage, given.clock)
                    .halted(given, Wait::Turn)
                    .with(Effects::alarm(given.clock.after(POLL)));
            }
        }
        departures.extend(next.departure);
        effects = effects.and(next.effects);
    }
    let notices = gone.chunks(NAMES_IN_AN_EVENT).map(|names| {
        let verb = if names.len() == 1 { "is" } else { "are" };
        Notice::normal("MachineRemoved", format!("{} {verb} gone.", names.join(", ")))
    });
    Roster { departures, drains, effects: effects.and(Effects::notices(notices)), ..roster }
}

/// A drained machine that the cloud does not take keeps its place, and gives up its turn.
pub fn await_cloud(given: &Given, mut roster: Roster, dispatch: &Dispatch) -> Roster {
    let drained = roster.drained();
    for departure in roster.departures.iter_mut().filter(|it| drained.contains(&it.key) && it.wait.is_none())
    {
        let trouble = dispatch.refusal_of(&departure.key).or(dispatch.hindrance());
        departure.wait = trouble.map(|finding| Wait::Cloud(finding.message.clone()));
    }
    roster.drains.moving = roster.departures.iter().filter(|departure| is_moving(given, departure)).count();
    roster
}
