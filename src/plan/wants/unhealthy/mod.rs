//! Machines that have been ill for long enough, by our own clock, while no brake holds.

mod brakes;
mod signs;
mod streak;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::Duration;

use self::brakes::Brakes;
use self::signs::Symptom;
use super::due::Due;
use crate::api::{Finding, NOT_READY, Reason, Repair, RepairStatus, STARTING, Sign, Stage};
use crate::model::{Group, Machine, MachineKey, Phase};
use crate::plan::count::{Borrowed, Newcomer};
use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::output::Effects;
use crate::plan::record::Record;
use crate::plan::roster::{Roster, Want};
use crate::plan::seen::Need;

/// Other pools' Nodes wake nobody here, and looks at this pace show that the clock has not jumped.
const PACE: Duration = Duration::from_secs(30);
const LONGEST_GAP: Duration = Duration::from_secs(100);
/// Keeps status small.
const MOST_SIGNS: usize = 100;

struct Case<'a> {
    machine: &'a Machine,
    symptom: Symptom,
    sign: Sign,
}

impl Case<'_> {
    fn is_overdue(&self, given: &Given) -> bool {
        given.clock.has_lasted(self.sign.since, self.symptom.after)
    }

    fn is_ill(&self, given: &Given) -> bool {
        self.sign.sign != STARTING || given.clock.has_lasted(self.sign.first_seen, self.symptom.after)
    }
}

pub fn find(
    given: &Given,
    group: &Group,
    record: &Record,
    roster: &Roster,
    machines: &[&Machine],
) -> Result<Due, Need> {
    let has_had_node = record.nodes_seen_on.is_some() || !given.seen.nodes.is_empty();
    let Some(repair) = given.spec.repair().filter(|_| has_had_node) else { return Ok(Due::default()) };
    let mut cases = examine(given, group, record, repair, machines);
    let mut due = Due::default();
    let mut streak = streak::standing(given, group, record.repair.streak.as_ref());

    // Once its drain has begun, a machine goes whether or not it recovers.
    for departure in roster.open().filter(|it| it.cause == Cause::Unhealthy && it.has_begun()) {
        due.machines.insert(departure.key.clone(), Want::still(departure));
    }
    let begun = record
        .departures
        .iter()
        .filter(|it| it.cause == Cause::Unhealthy && it.has_begun() && it.stage < Stage::Terminating);
    for departure in begun {
        let is_news = streak
            .as_ref()
            .is_none_or(|streak| streak.at < departure.drain_started.unwrap_or(departure.since));
        if let Some(sign) =
            record.repair.signs.iter().find(|sign| is_news && sign.provider_id == departure.provider_id)
        {
            streak = Some(streak::extended(given, group, streak, sign));
        }
    }

    // A surge that shows the same illness must not stop the repair that it is for, or that would never end.
    let owed = Borrowed::read(given, false);
    let newcomers = owed.surge.iter().flat_map(|surge| surge.newcomers.iter().rev().map(Newcomer::key));
    let surge: Vec<_> = newcomers.take(owed.offset_at(given, group.target).try_into().unwrap_or(0)).collect();
    let ill: HashSet<_> = cases
        .iter()
        .filter(|case| case.is_ill(given))
        .map(|case| case.machine.provider_id.key())
        .filter(|key| !surge.contains(key))
        .collect();
    let brakes = if ill.is_empty() {
        None
    } else {
        let own = cases
            .iter()
            .filter(|case| case.sign.sign == NOT_READY)
            .map(|case| (case.machine.provider_id.key(), case.sign.zone.clone()));
        Some(Brakes::new(given, group, repair, ill.len().try_into().unwrap_or(u32::MAX), own, &surge)?)
    };
    cases.truncate(if given.seen.holds_rollout { usize::MAX } else { MOST_SIGNS });
    for case in &mut cases {
        let relapse = streak::holds_until(given, streak.as_ref(), &case.sign).map(|until| {
            format!("Three replacements in a row were ill. Repair goes on with a new template, an edit to repair, or at {until}")
        });
        let brake = brakes
            .as_ref()
            .and_then(|brakes| brakes.on(&case.sign.zone))
            .or(relapse)
            .filter(|_| case.is_ill(given));
        if std::mem::replace(&mut case.sign.braked, brake.is_some()) && brake.is_none() {
            case.sign.since = given.clock.stamp;
        }
        let (key, why) = (case.machine.provider_id.key(), &case.symptom.words);
        match brake {
            _ if !case.is_overdue(given) || due.cause(&key).is_some() => {}
            Some(brake) => {
                let message =
                    format!("{} is not repaired, though {why}. {brake}.", given.name_of(case.machine));
                due.stall.get_or_insert(Finding::new(Reason::RepairSuspended, message));
            }
            None => drop(due.machines.insert(key.clone(), Want::new(key, Cause::Unhealthy, why))),
        }
    }

    let ends = cases.iter().filter_map(|case| given.clock.until(case.sign.since, case.symptom.after));
    due.effects = Effects::alarm(ends.chain(given.clock.after(PACE).filter(|_| !cases.is_empty())).min());
    let status = RepairStatus { signs: cases.into_iter().map(|case| case.sign).collect(), streak };
    Ok(Due { repair: Some(status).filter(|status| *status != RepairStatus::default()), ..due })
}

fn examine<'a>(
    given: &Given,
    group: &Group,
    record: &Record,
    repair: &Repair,
    machines: &[&'a Machine],
) -> Vec<Case<'a>> {
    let (clock, recorded) = (given.clock, &record.repair.signs);
    // Time counts only while we watch: not across a restart, an outage of the API server or a jump of the clock.
    let was_watching = given.memory.last_look.is_some_and(|at| {
        (at..at + LONGEST_GAP).contains(&clock.now)
            && given.seen.blinded_at.is_none_or(|blinded| blinded < at)
    });
    let listed: HashSet<_> =
        given.spec.provider_id_list.iter().flatten().map(|id| MachineKey::of(id)).collect();
    let cases = machines.iter().flat_map(|&machine| {
        let (id, key) = (&machine.provider_id.0, machine.provider_id.key());
        let known = |sign: &str| recorded.iter().find(|it| it.provider_id == *id && it.sign == sign);
        let node = given.node(&key);
        let is_unknown = recorded.iter().all(|it| it.provider_id != *id);
        // Had it been here with no Node at the last look, that would be on record.
        let had_node = listed.contains(&key)
            && record.nodes_seen_on.is_some()
            && given.memory.last_look.is_some()
            && !given.pool.was_edited()
            && recorded.len() < MOST_SIGNS;
        let seems_new = node
            .map_or(!had_node && !given.seen.holds_rollout || machine.phase == Phase::Joining, |node| {
                signs::is_starting(given, node)
            });
        let is_new = known(STARTING).is_some() || is_unknown && seems_new;
        let earlier = recorded.iter().find(|it| it.provider_id == *id);
        let came = node
            .map(|node| node.created)
            .or(earlier.and_then(|it| it.came))
            .or(is_new.then_some(clock.stamp));
        let zone = earlier
            .filter(|_| node.is_none())
            .map_or_else(|| zone_of(given, group, machine), |it| it.zone.clone());
        let symptoms = signs::of(given, group, repair, machine, is_new).into_iter();
        symptoms
            .map(|symptom| {
                let fresh = Sign {
                    provider_id: id.clone(),
                    sign: symptom.sign.clone(),
                    first_seen: clock.stamp,
                    since: clock.stamp,
                    zone: zone.clone(),
                    came,
                    braked: false,
                };
                let sign = match known(&symptom.sign).cloned() {
                    // A forecast says what will come of it, if nothing changes.
                    _ if given.seen.holds_rollout && !is_new => {
                        Sign { since: jiff::Timestamp::UNIX_EPOCH, ..fresh }
                    }
                    Some(known) if was_watching || given.seen.holds_rollout => known,
                    Some(known) => Sign { since: clock.stamp, ..known },
                    None => fresh,
                };
                Case { machine, symptom, sign }
            })
            .collect::<Vec<_>>()
    });
    cases.collect()
}

/// As Nodes name it, which on some clouds is not as machines do.
fn zone_of(given: &Given, group: &Group, machine: &Machine) -> String {
    let neighbours = group.machines.iter().filter(|other| other.zone == machine.zone);
    let node = [machine].into_iter().chain(neighbours).find_map(|it| given.node(&it.provider_id.key()));
    node.map_or(&machine.zone, |node| &node.zone).clone()
}
