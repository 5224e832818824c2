//! What must hold of repairs and interruptions.

use std::time::Duration;

use super::tally::{Case, note, note_if};
use super::world::Simulation;
use crate::api::{Departure, MachinePool, Stage, Status};
use crate::model::Node;

/// The shortest that any history lets an illness last, less the rounding of status.
const LEAST_ILLNESS: Duration = Duration::from_secs(58);

fn is_ill(node: &Node) -> bool {
    !node.ready || !node.conditions.is_empty()
}

/// As far as the operator's watch shows it.
pub fn note_illness(Simulation { now, cloud, watched, past, .. }: &mut Simulation) {
    let is_well = |name: &String| {
        watched.node(name).is_some_and(|node| !is_ill(node) && !node.provider_id.0.is_empty())
    };
    past.ill_since.retain(|name, _| !is_well(name));
    // An old read may still list the machine of a Node that has outlived it.
    let machines = cloud.group.machines.iter().map(|machine| &machine.name);
    for name in machines.chain(watched.nodes.iter().map(|node| &node.id.name)).filter(|name| !is_well(name)) {
        past.ill_since.entry(name.clone()).or_insert(*now);
    }
}

pub fn has_cause(departure: &Departure, cause: &str) -> bool {
    departure.cause.as_deref() == Some(cause) && !departure.called_off
}

/// No repair begins before its time, or in the middle of an outage.
pub fn status(
    Simulation { now, cloud, watched, past, .. }: &Simulation,
    pool: &MachinePool,
    status: &Status,
) {
    note_if(
        status.condition("Ready").is_some_and(|ready| ready.reason == "RepairSuspended"),
        Case::RepairBraked,
    );
    note_if(status.departures.iter().any(|it| has_cause(it, "Interrupted")), Case::Interrupted);
    let is_repaired = |it: &&Departure| has_cause(it, "Unhealthy") && it.stage > Stage::Chosen;
    let earlier: Vec<_> = pool
        .status
        .iter()
        .flat_map(|it| &it.departures)
        .filter(is_repaired)
        .map(|it| &it.provider_id)
        .collect();
    for departure in status.departures.iter().filter(is_repaired).filter(|it| {
        it.stage < Stage::Terminating && !earlier.contains(&&it.provider_id) && !past.is_tampered
    }) {
        let name = &departure.provider_id;
        let since = past
            .ill_since
            .get(name)
            .unwrap_or_else(|| panic!("{name} is repaired, and is well"))
            .max(&past.watched_since);
        assert!(
            *since + LEAST_ILLNESS <= *now,
            "{name} is repaired, and has been seen ill only since {since}"
        );
        let is_listed =
            |node: &&Node| pool.spec.provider_id_list.iter().flatten().any(|id| *id == node.provider_id.0);
        let stays = |node: &&Node| {
            cloud.machine(&node.id.name).is_some_and(|it| it.counts()) && node.warning.is_none()
        };
        // A Node that dies in its first seconds looks like one that is starting.
        let is_dead =
            |node: &&Node| !node.ready && node.ready_changed > node.created + Duration::from_secs(10);
        let dead =
            watched.nodes.iter().map(|node| &**node).filter(is_listed).filter(stays).filter(is_dead).count()
                as u32;
        let most =
            pool.spec.repair().unwrap().most_ill(past.highest_target) + status.surge_replicas.unwrap_or(0);
        assert!(dead <= most, "{name} is repaired while {dead} Nodes are dead");
        note(Case::RepairChecked);
    }
}
