//! Which machines should go, and why. Each cause has a file, and says nothing of when or how.

mod choice;
mod doubt;
mod due;
mod expired;
mod outdated;
mod requested;
mod scale_in;
#[cfg(test)]
mod tests;
mod unhealthy;
mod warned;

pub use choice::is_protected;
pub use doubt::{is_invisible, unaccounted};
pub use due::Due;
pub use scale_in::{Shortfall, Shrink, in_doubt};

pub use warned::{interrupted, is_news, queued};

use super::count::Count;
use super::gate::Gate;
use super::given::{Fate, Given};
use super::journal::{Journal, Trust};

use super::record::Record;
use super::roster::{Roster, Want};
use super::seen::Need;
use crate::api::NoticeStatus;
use crate::model::Machine;

/// The machines to replace, the most urgent cause first. The cloud replaces those that it has `interrupted`.
pub fn due(
    given: &Given,
    record: &Record,
    roster: &Roster,
    queued: &[NoticeStatus],
    interrupted: &[Want],
) -> Result<Due, Need> {
    let Some(group) = given.group().filter(|_| given.fate == Fate::Lives) else {
        let repair = given.status.repair.as_ref().map(|_| record.repair.clone());
        return Ok(Due { repair, ..Due::default() });
    };
    let is_spared =
        |machine: &&Machine| interrupted.iter().all(|want| want.machine != machine.provider_id.key());
    let machines: &Vec<_> =
        &group.machines.iter().filter(|machine| machine.counts()).filter(is_spared).collect();
    let mut maintenance = warned::maintenance(given, group, roster, queued);
    maintenance.machines.retain(|key, _| interrupted.iter().all(|want| want.machine != *key));
    Ok(unhealthy::find(given, group, record, roster, machines)?
        .and(requested::find(given, machines))
        .and(maintenance)
        .and(outdated::by_template(given, machines))
        .and(outdated::by_birth(given, machines)?)
        .and(expired::find(given, machines)?))
}

/// The machines that go with none in their place.
pub fn shrink(
    given: &Given,
    gate: &Gate,
    count: &Count,
    journal: &Journal,
    trust: Trust,
    roster: &Roster,
    due: &Due,
) -> Result<Shrink, Need> {
    let target = journal.expected_target(given);
    Ok(match (gate, given.group()) {
        (Gate::Open, Some(group)) => scale_in::wants(given, group, count, target, trust, roster, due)?,
        // A change of mind is honoured all the same, as far as the last known target shows one.
        (Gate::Open | Gate::Frozen(_), _) => {
            scale_in::kept(roster.open(), target.saturating_sub(count.shrinks_to))
        }
        (Gate::Closed(_) | Gate::Idle(_), _) => Shrink::default(),
    })
}
