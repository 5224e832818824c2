//! Schedules and windows. Each lasts for minutes, and its name or its place in `Past` gives its times outright.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::checks::{is_autoscaled, is_deleted, is_hands_off};
use super::cloud::Cloud;
use super::tally::{Case, note, note_if};
use super::world::Simulation;
use crate::api::annotations::BORROWED;
use crate::api::{Author, MachinePool, Schedule, Stage, Status};

/// From the start of the next minute, for so many.
pub fn period(now: Timestamp, minutes: i64) -> (Range<Timestamp>, Value) {
    let [start, end] =
        [1, 1 + minutes].map(|later| Timestamp::from_second((now.as_second() / 60 + later) * 60).unwrap());
    let cron = |time: Timestamp| time.strftime("%M %H %d %m *").to_string();
    (start..end, json!({"name": format!("{start} {end}"), "start": cron(start), "end": cron(end)}))
}

fn times(schedule: &Schedule) -> Range<Timestamp> {
    let (start, end) = schedule.name.split_once(' ').unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

fn owed(pool: &MachinePool) -> Value {
    pool.annotation(BORROWED).map_or(Value::Null, |json| serde_json::from_str(json).unwrap())
}

/// The count that the operator says it has borrowed. [`count_is_back`] holds it to that.
pub fn borrowed_count(pool: &MachinePool, cloud: &Cloud) -> Option<u32> {
    owed(pool)["count"]["was"].as_u64().map(|was| was as u32).filter(|_| !is_autoscaled(pool, cloud))
}

/// The nearest count that the bounds in force allow.
pub fn clamp(pool: &MachinePool, cloud: &Cloud, count: u32) -> u32 {
    let min = &owed(pool)["min"];
    let is_due_back =
        min["forSchedule"] == true && is_autoscaled(pool, cloud) && pool.spec.min_replicas.is_none();
    let count = count.max(min["was"].as_u64().filter(|_| is_due_back).unwrap_or(0) as u32);
    match pool.spec.schedules.iter().find(|schedule| times(schedule).contains(&cloud.now)) {
        None => pool.spec.clamp(count),
        Some(Schedule { min_replicas, max_replicas, .. }) => {
            let least = min_replicas.or(pool.spec.min_replicas).unwrap_or(0);
            let most = max_replicas.or(pool.spec.max_replicas.map(|max| max.max(min_replicas.unwrap_or(0))));
            count.max(least).min(most.unwrap_or(u32::MAX))
        }
    }
}

/// How long it is until every schedule is over.
pub fn time_left(simulation: &Simulation) -> Duration {
    let ends = simulation.cluster.pools.iter().flat_map(|pool| &pool.spec.schedules).map(|it| times(it).end);
    ends.max().and_then(|end| end.duration_since(simulation.now).try_into().ok()).unwrap_or_default()
}

/// Nothing that could wait begins to drain outside its window.
pub fn status(Simulation { now, past, .. }: &Simulation, pool: &MachinePool, status: &Status) {
    note_if(status.schedule.is_some(), Case::Scheduled);
    let Some(window) =
        past.window.as_ref().filter(|_| !pool.spec.rollout().windows.is_empty() && !past.is_tampered)
    else {
        return;
    };
    let begun = |status: &Status| {
        let begun =
            status.departures.iter().filter(|it| it.stage > Stage::Chosen && it.stage < Stage::Terminating);
        begun.map(|it| (it.provider_id.clone(), it.cause.clone())).collect::<Vec<_>>()
    };
    let earlier = pool.status.as_ref().map(begun).unwrap_or_default();
    for (machine, cause) in
        begun(status).into_iter().filter(|(machine, _)| earlier.iter().all(|(it, _)| it != machine))
    {
        let can_wait = note_if(matches!(cause.as_deref(), Some("Outdated" | "Expired")), Case::WindowChecked);
        assert!(!can_wait || window.contains(now), "{machine} began to drain outside its window");
    }
}

/// Where nobody states a count, and nobody has had a say in it since the evening, it is the same in the morning.
pub fn count_is_back(simulation: &Simulation) {
    let (Some(evening), Some(pool)) = (simulation.past.evening_count, simulation.holder()) else { return };
    let is_ready = pool
        .status
        .as_ref()
        .and_then(|status| status.condition("Ready"))
        .is_some_and(|it| it.status == "True");
    if is_ready && !is_hands_off(pool) && pool.annotation(BORROWED).is_none() && !simulation.past.was_misled {
        assert_eq!(simulation.cloud.group.target, evening, "the count did not come back");
        note(Case::CountBack);
    }
}

/// The count to expect back, if a schedule is added now.
pub fn evening_count(simulation: &Simulation) -> Option<u32> {
    let (cloud, pool) = (&simulation.cloud, simulation.holder()?);
    let is_followed = matches!(pool.replicas(), Some((_, Author::Operator))) && !is_autoscaled(pool, cloud);
    let is_still =
        pool.annotation(BORROWED).is_none() && pool.status.as_ref()?.writes.is_empty() && !is_deleted(pool);
    let is_known = !cloud.was_disturbed_after(simulation.now - Duration::from_mins(2)) && cloud.unfilled == 0;
    (is_followed && is_still && is_known).then(|| pool.spec.clamp(cloud.group.target))
}
