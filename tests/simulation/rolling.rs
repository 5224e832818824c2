//! What must hold of a rollout.

use std::time::Duration;

use serde_json::Value;

use super::cloud::{Cloud, Image, LONGEST_LAG};
use super::tally::{Case, note, note_if};
use super::world::Simulation;
use crate::api::annotations::{BORROWED, REPLACE_OLDER_THAN};
use crate::api::{Departure, MachinePool, Remedy, Status};
use crate::model::Machine;

/// How long a change in the cloud can go unseen: a poll at rest, and its lag.
const UNSEEN: Duration = LONGEST_LAG.saturating_add(Duration::from_secs(65));

pub fn note_of(annotation: Option<&str>) -> Option<Value> {
    serde_json::from_str::<Value>(annotation?).unwrap().get("surge").cloned()
}

pub fn has_note(pool: &MachinePool) -> bool {
    note_of(pool.annotation(BORROWED)).is_some()
}

/// What the operator says that it has added to the target. [`count_is_kept`] holds it to that.
pub fn offset(pool: &MachinePool, cloud: &Cloud) -> i32 {
    let Some(note) = note_of(pool.annotation(BORROWED)) else { return 0 };
    let at = |level: &Value| {
        let [machines, target] =
            ["machines", "target"].map(|field| level[field].as_i64().map(|it| it as i32));
        Some((machines? + cloud.group.target as i32 - target?).clamp(machines?.min(0), machines?.max(0)))
    };
    match [&note, &note["next"]].into_iter().rfind(|level| level["target"] == cloud.group.target) {
        Some(level) => at(level).unwrap(),
        None => at(&note).into_iter().chain(at(&note["next"])).min().unwrap(),
    }
}

pub fn is_replacement(departure: &Departure) -> bool {
    !matches!(departure.cause.as_deref(), Some("ScaleIn" | "Surge" | "Interrupted"))
}

pub fn departure<'a>(pool: &'a MachinePool, machine: &str) -> Option<&'a Departure> {
    pool.status.iter().flat_map(|status| &status.departures).find(|it| it.provider_id == machine)
}

pub fn is_due(
    Simulation { cloud, cluster, now, .. }: &Simulation,
    pool: &MachinePool,
    machine: &Machine,
) -> bool {
    let (rollout, born) = (pool.spec.rollout(), cloud.origins[&machine.name].born);
    let older_than = pool.annotation(REPLACE_OLDER_THAN).map(|time| time.parse::<jiff::Timestamp>().unwrap());
    // A birth may be known only to the minute, but a Node shows that its machine was there.
    let had_node = |time| {
        cluster.node(&machine.name).is_some_and(|node| node.created < time && !node.provider_id.0.is_empty())
    };
    let is_older = |time| born + Duration::from_mins(1) <= time || had_node(time);
    cluster.node(&machine.name).is_some_and(|node| node.wants_replacing && !node.provider_id.0.is_empty())
        || pool.spec.repair().is_some()
            && cluster.node(&machine.name).is_none_or(|node| {
                !node.ready || !node.conditions.is_empty() || node.provider_id.0.is_empty()
            })
        || machine.outdated && rollout.outdated == Remedy::Replace
        || older_than.is_some_and(is_older)
        || rollout.max_age.is_some_and(|age| born + Duration::from(age) <= *now)
}

/// Whether the spec allows the target to grow to `after`, from a count of `goal`.
pub fn may_surge(simulation: &Simulation, pool: &MachinePool, goal: u32, after: u32) -> bool {
    let is_asked_for =
        pool.spec.rollout.as_ref().is_some_and(|it| it.outdated == Remedy::Replace || it.max_age.is_some())
            || pool.annotation(REPLACE_OLDER_THAN).is_some()
            || pool.spec.repair().is_some()
            || simulation.watched.nodes.iter().any(|node| node.wants_replacing);
    note_if(
        is_asked_for && (goal + 1..=goal + pool.spec.rollout().limits(goal).0).contains(&after),
        Case::Surged,
    )
}

pub fn serves(Simulation { cluster, .. }: &Simulation, machine: &Machine) -> bool {
    cluster.node(&machine.name).is_some_and(|node| node.ready && !node.provider_id.0.is_empty())
}

/// As a Ready Node's drain begins, those that serve and stay are at least the count less `maxUnavailable`. Old
/// machines that serve nobody are not the rollout's doing.
pub fn enough_serve(simulation: &Simulation, pool: &MachinePool, goal: u32, name: &str) {
    let Simulation { cloud, cluster, past, now, .. } = simulation;
    let Some(status) = pool.status.as_ref().and_then(|status| status.rollout.as_ref()) else { return };
    if cloud.was_disturbed_after(*now - UNSEEN)
        || past.was_misled
        || !departure(pool, name).is_some_and(is_replacement)
    {
        return;
    }
    let stands = |machine: &Machine| {
        let node = cluster.node(&machine.name);
        let is_old = node.is_some_and(|node| node.created <= status.started)
            || machine.outdated
            || is_due(simulation, pool, machine);
        machine.counts()
            && machine.name != name
            && !node.is_some_and(|node| node.cordoned && node.ready)
            && (is_old || serves(simulation, machine))
    };
    let (standing, unavailable) = (cloud.group.count(stands), pool.spec.rollout().limits(goal).1);
    assert!(standing + unavailable >= goal, "{standing} machines are left to serve, for a count of {goal}");
    note(Case::ServingChecked);
}

/// No attempt goes past its first machine while a workload of that has crashed.
pub fn status(Simulation { cloud, workloads, past, .. }: &Simulation, pool: &MachinePool, status: &Status) {
    let (Some(old), Some(new)) = (pool.status.as_ref().and_then(|it| it.rollout.as_ref()), &status.rollout)
    else {
        return;
    };
    note_if(new.failure.is_some(), Case::RolloutFailed);
    if let Some(canary) = old.canary.as_ref().filter(|_| new.proven && !past.is_tampered) {
        let was_ready = |controller: u32| {
            canary.workloads.iter().any(|it| it.controller == controller.to_string() && it.ready > 0)
        };
        let mut pods =
            workloads.pods.iter().filter(|pod| was_ready(pod.controller) && pod.stops_by.is_none());
        let crashed =
            pods.find(|pod| pod.node.as_ref().is_none_or(|node| cloud.image_of(node) == Image::Crashes));
        assert!(crashed.is_none(), "the canary passed with {crashed:?}");
        note(Case::CanaryProven);
    }
}

/// Where nobody states a count, a rollout leaves the target where it found it.
pub fn count_is_kept(
    Simulation { cloud, past, now, .. }: &mut Simulation,
    pool: &MachinePool,
    goal: u32,
    borrowed: Option<&str>,
) {
    match (has_note(pool), note_of(borrowed).is_some()) {
        (false, true) => {
            past.steady_count = Some(goal).filter(|&goal| {
                pool.spec.schedules.is_empty()
                    && goal == cloud.group.target
                    && !cloud.was_disturbed_after(*now - LONGEST_LAG)
            })
        }
        (true, false) if let Some(count) = past.steady_count.take().filter(|_| !past.was_misled) => {
            assert_eq!(pool.spec.clamp(cloud.group.target), count, "the count was not kept");
            note(Case::CountKept);
        }
        _ => {}
    }
}
