//! Machines that the group would no longer launch, or that were made before a time which the pool names.

use std::time::Duration;

use jiff::Timestamp;

use super::due::Due;
use crate::api::annotations::REPLACE_OLDER_THAN;
use crate::api::{Finding, Reason, Remedy};
use crate::model::Machine;
use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::output::Effects;
use crate::plan::seen::Need;

/// A cloud may give a machine's birth only to the minute.
const PRECISION: Duration = Duration::from_mins(1);

pub fn by_template(given: &Given, machines: &[&Machine]) -> Due {
    let is_asked_for = given.spec.rollout().outdated == Remedy::Replace;
    let outdated = machines.iter().copied().filter(|machine| is_asked_for && given.is_outdated(machine));
    Due::of(outdated, Cause::Outdated, "it is outdated")
}

pub fn by_birth(given: &Given, machines: &[&Machine]) -> Result<Due, Need> {
    let time = match given.pool.annotation_time(REPLACE_OLDER_THAN) {
        Ok(Some(time)) => time,
        Ok(None) => return Ok(Due::default()),
        Err(message) => {
            return Ok(Due {
                stall: Some(Finding::new(Reason::InvalidAnnotation, message)),
                ..Due::default()
            });
        }
    };
    if time > given.clock.now {
        return Ok(Due { effects: Effects::alarm(Some(time)), ..Due::default() });
    }
    let births = given.births(machines)?;
    let is_older = |machine: &Machine, born: Timestamp| {
        let had_node = given.nodes(&machine.provider_id.key()).iter().any(|node| node.created < time);
        born < time && (had_node || born + PRECISION <= time)
    };
    let older = machines
        .iter()
        .zip(&births)
        .filter(|(machine, born)| born.is_some_and(|born| is_older(machine, born)));
    let due = Due::of(older.map(|(machine, _)| *machine), Cause::Outdated, &format!("made before {time:.0}"));
    Ok(due.and(Due::of_unknown_age(given, &births)))
}
