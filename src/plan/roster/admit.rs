//! Admits the departures that are wanted, and calls off those that no longer are.

use std::collections::HashMap;

use jiff::Timestamp;

use super::Roster;
use crate::model::MachineKey;
use crate::plan::departure::{Cause, Departure};
use crate::plan::given::{Fate, Given};
use crate::plan::output::{Effects, Notice};
use crate::plan::words::first_few;

/// A machine that should go.
#[derive(Clone, Debug)]
pub struct Want {
    pub machine: MachineKey,
    pub cause: Cause,
    /// Why this one.
    pub why: String,
    /// When the cloud ends it.
    pub deadline: Option<Timestamp>,
}

impl Want {
    pub fn new(machine: MachineKey, cause: Cause, why: impl Into<String>) -> Self {
        Self { machine, cause, why: why.into(), deadline: None }
    }

    /// For a departure that is to go on.
    pub fn still(departure: &Departure) -> Self {
        Self {
            deadline: departure.deadline,
            ..Self::new(departure.key.clone(), departure.cause, &departure.why)
        }
    }
}

/// A machine leaves under the most urgent cause that wants it.
pub fn admit(given: &Given, roster: Roster, mut wants: Vec<Want>) -> Roster {
    wants.sort_by_key(|want| want.cause);
    let clock = given.clock;
    let mut unmet: HashMap<_, _> = wants.iter().rev().map(|want| (&want.machine, want)).collect();
    let (mut departures, mut cancelled, mut chosen) = (Vec::new(), Vec::new(), Vec::new());
    for departure in roster.departures {
        // Nobody will be there to uncordon a machine that lives on outside the group.
        let is_stranded = given.fate == Fate::LetsGo && departure.outlives_group && !departure.called_off;
        match unmet.get(&departure.key).copied() {
            Some(_) if departure.called_off => {}
            Some(want) => {
                unmet.remove(&departure.key);
                departures.push(Departure {
                    cause: want.cause,
                    why: want.why.clone(),
                    deadline: want.deadline,
                    ..departure
                });
            }
            None if departure.is_open() || is_stranded => {
                cancelled.push(departure.name());
                departures.push(departure.call_off(clock));
            }
            None => departures.push(departure),
        }
    }
    let mut interrupted = Vec::new();
    for want in wants.iter().filter(|want| unmet.remove(&want.machine).is_some()) {
        let Some(machine) = given.machine(&want.machine) else { continue };
        let node = given.node(&want.machine).map(|node| node.id.name.clone());
        let list = if want.cause == Cause::Interrupted { &mut interrupted } else { &mut chosen };
        list.push(format!("{} ({})", node.as_ref().unwrap_or(&machine.name), want.why));
        departures.push(Departure {
            deadline: want.deadline,
            ..Departure::new(machine, node, want.cause, &want.why, clock)
        });
    }

    let notices = [
        ("DepartureCancelled", "No longer removing", cancelled),
        ("MachinesChosen", "Chose to remove", chosen),
        ("Interrupted", "The cloud is about to end", interrupted),
    ];
    let notices = notices.into_iter().filter(|(.., names)| !names.is_empty());
    let notices = notices
        .map(|(reason, words, names)| Notice::normal(reason, format!("{words} {}.", first_few(names))));
    Roster { departures, effects: roster.effects.and(Effects::notices(notices)), ..roster }
}
