//! Machines that are older than `maxAge`.

use super::due::Due;
use crate::model::Machine;
use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::output::Effects;
use crate::plan::seen::Need;

pub fn find(given: &Given, machines: &[&Machine]) -> Result<Due, Need> {
    let Some(max_age) = given.spec.rollout().max_age else { return Ok(Due::default()) };
    let (clock, births) = (given.clock, given.births(machines)?);
    let expired = machines
        .iter()
        .zip(&births)
        .filter(|(_, born)| born.is_some_and(|born| clock.has_lasted(born, max_age.into())));
    let due = Due::of(expired.map(|(machine, _)| *machine), Cause::Expired, "older than maxAge");
    let next = births.iter().flatten().filter_map(|&born| clock.until(born, max_age.into())).min();
    Ok(Due { effects: Effects::alarm(next), ..due }.and(Due::of_unknown_age(given, &births)))
}
