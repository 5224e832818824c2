//! What must hold at the end of a history.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::checks::{goal, has_finalizer, holds, is_autoscaled, is_deleted, is_hands_off, is_large_shrink};
use super::cloud::{Cloud, INVALID_TAG};
use super::cluster::uid;
use super::rolling::{self, is_due, serves};
use super::tally::{Case, note, note_if};
use super::workloads::Kind;
use super::world::Simulation;
use crate::api::annotations::BORROWED;
use crate::api::{DeletionPolicy, Drain, MachinePool, Management, Status, WhenNoRoom};
use crate::model::{Node, Phase};
use crate::plan::Rival;

/// Nothing that is stuck keeps a pool from growing, or its list of machines from being fresh.
pub fn grows_in_spite_of_all(simulation: &mut Simulation, run_for: fn(&mut Simulation, Duration)) {
    let is_behind = |Simulation { cloud, .. }: &Simulation, pool: &MachinePool| {
        let is_contested = pool.status.as_ref().is_some_and(|status| reason(status) == "ContestedReplicas");
        let names = cloud.group.machines.iter().map(|machine| &machine.name);
        let is_stale = !pool.spec.provider_id_list.iter().flatten().eq(names);
        let is_short = !is_hands_off(pool)
            && !is_contested
            && takes_growth(pool, cloud)
            && cloud.group.target < goal(pool, cloud);
        cloud.exists && !is_deleted(pool) && (is_short || is_stale)
    };
    let is_stuck = simulation.faults.refuses_nodes
        || simulation.workloads.pods.iter().any(|pod| pod.kind == Kind::Vetoed);
    let target = simulation.cloud.group.target;
    // A failed write may have earned a wait of five minutes.
    for _ in 0..60 {
        run_for(simulation, Duration::from_secs(7));
        if !simulation.holder().is_some_and(|pool| is_behind(simulation, pool)) {
            note_if(is_stuck && simulation.cloud.group.target > target, Case::GrewWhileStuck);
            return;
        }
    }
    panic!("it never caught up: {}", json!(simulation.holder()));
}

fn takes_growth(pool: &MachinePool, cloud: &Cloud) -> bool {
    cloud.group.limits.accepts_target || is_autoscaled(pool, cloud) && cloud.group.bounds.is_some()
}

fn reason(status: &Status) -> &str {
    status.condition("Ready").map_or("", |ready| &ready.reason)
}

/// Every pool has reached its spec or gives the true reason why not, and nothing is left half done.
pub fn at_rest(simulation: &Simulation) {
    let Simulation { cloud, cluster, past, .. } = simulation;
    for pool in &cluster.pools {
        let status = pool.status.as_ref().unwrap();
        assert_eq!(status.observed_generation, pool.metadata.generation);
        // A group that is missing may only be hidden, so its departures are kept.
        let is_departing = !status.departures.is_empty();
        let is_stuck = is_departing && cloud.exists && !lacks_room(simulation, pool);
        assert!(!is_stuck, "it never finished: {}", json!(pool));
        assert!(is_true(simulation, pool, reason(status)), "its reason is not true: {}", json!(pool));
        note(match (holds(status, "Ready"), holds(status, "Stalled")) {
            (true, _) => Case::ReadyAtRest,
            (_, true) => Case::StalledAtRest,
            _ => Case::IdleAtRest,
        });
        if cloud.exists {
            assert_eq!(
                (
                    status.target_replicas,
                    status.replicas.zip(status.surge_replicas).map(|(own, surge)| own + surge)
                ),
                (Some(cloud.group.target), Some(cloud.group.filled()))
            );
        }
        let has_duties = is_departing
            || status.rollout.is_some()
            || pool.spec.deletion_policy == DeletionPolicy::Delete
            || pool.annotation(BORROWED).is_some();
        assert!(!has_finalizer(pool) || has_duties, "{}", json!(pool));
    }
    assert!(cluster.pools.iter().filter(|pool| Rival::of(pool).holds).count() <= 1);
    // The marks of a pool that was lost, finalizer and all, wait for the group's next holder.
    let marked =
        cluster.nodes.iter().filter(|node| node.marking.is_some() && cloud.machine(&node.id.name).is_some());
    let marked: Vec<_> = marked
        .filter(|it| {
            simulation.holder().is_some() || !(past.was_misled || past.orphans.contains(&it.id.name))
        })
        .collect();
    let is_blocked = simulation.holder().is_some_and(|pool| lacks_room(simulation, pool));
    assert!(marked.iter().all(|node| is_blocked && !node.cordoned), "{marked:?}");

    let is_rolling =
        |pool: &Arc<MachinePool>| pool.status.as_ref().unwrap().rollout.is_some() && !is_hands_off(pool);
    let hinted =
        cluster.nodes.iter().find(|node| node.hint.is_some() && cloud.machine(&node.id.name).is_some());
    let is_orphan = |node: &Node| {
        simulation.holder().is_none() && (past.was_misled || past.orphans.contains(&node.id.name))
    };
    assert!(
        hinted.is_none_or(|node| is_orphan(node) || simulation.holder().is_some_and(is_rolling)),
        "{hinted:?}"
    );
    bounds_are_back(simulation);
}

/// All that is left is to drain Nodes whose pods have nowhere to go, and the pool was told to wait for that.
fn lacks_room(Simulation { cluster, workloads, .. }: &Simulation, pool: &MachinePool) -> bool {
    let departures = &pool.status.as_ref().unwrap().departures;
    let is_stranded = |node: &str| {
        workloads.on(node).next().is_some() && workloads.free_slots(cluster).all(|(other, _)| other == node)
    };
    let is_asked_to = pool.spec.scale_in.when_no_room == WhenNoRoom::Wait;
    !departures.is_empty()
        && departures
            .iter()
            .all(|it| is_stranded(&it.provider_id) && (is_asked_to || rolling::is_replacement(it)))
}

fn matches_spec(Simulation { cloud, .. }: &Simulation, pool: &MachinePool) -> bool {
    let (group, spec) = (&cloud.group, &pool.spec);
    let is_tagged = spec.tags.iter().all(|(key, value)| group.tags.get(key) == Some(value));
    let is_attached = |name: &&str| group.balancers.iter().any(|balancer| balancer.name == *name);
    let is_bounded = group.bounds.is_none_or(|bounds| {
        spec.min_replicas.is_none_or(|min| min == bounds.min)
            && spec.max_replicas.is_none_or(|max| max == bounds.max)
    });
    cloud.exists
        && !is_deleted(pool)
        && group.target == goal(pool, cloud)
        && is_tagged
        && is_bounded
        && spec.block.names().load_balancers().iter().all(is_attached)
}

fn is_true(simulation: &Simulation, pool: &MachinePool, reason: &str) -> bool {
    let Simulation { cloud, cluster, past, .. } = simulation;
    let (group, spec, goal) = (&cloud.group, &pool.spec, goal(pool, cloud));
    let has_own_leftovers =
        pool.metadata.annotations.iter().flatten().any(|(key, _)| key.contains("/owned-") || key == BORROWED);
    let has_due = group.machines.iter().any(|machine| is_due(simulation, pool, machine));
    let differs = !matches_spec(simulation, pool) || has_own_leftovers || has_due;
    let is_known = |machine: &str| cluster.node(machine).is_some_and(|node| !node.provider_id.0.is_empty());
    let is_anonymous =
        |machine: &str| cluster.node(machine).is_some_and(|node| node.ready && node.provider_id.0.is_empty());
    let must_drain = group.target > goal && spec.scale_in.drain == Drain::Evict;
    let has_anonymous =
        simulation.joins_anonymously || group.machines.iter().any(|it| is_anonymous(&it.name));
    // A rollout waits for such a machine, or passes it over.
    let is_ailing = has_anonymous || group.machines.iter().any(|machine| !serves(simulation, machine));
    let is_rolling = has_due || rolling::has_note(pool);
    match reason {
        "InSync" => {
            if is_rolling && !is_hands_off(pool) {
                is_ailing
            } else {
                matches_spec(simulation, pool)
            }
        }
        "RollingOut" => is_rolling && is_ailing,
        "RolloutFailed" => is_ailing,
        "RepairSuspended" => pool.spec.repair().is_some() && has_due,
        "Paused" => pool.is_paused() && differs,
        "Observing" => spec.management == Management::Observe && differs,
        "GroupNotFound" => !cloud.exists && (!spec.block.names().has_definition() || is_hands_off(pool)),
        "GroupAlreadyClaimed" => cluster
            .pools
            .iter()
            .any(|other| uid(other) != uid(pool) && other.spec.management == Management::Manage),
        "ShrinkNeedsConfirmation" => is_large_shrink(pool, cloud),
        "ContestedReplicas" => group.target != goal && (cloud.rival_moves >= 3 || past.was_misled),
        "DrainBlocked" => lacks_room(simulation, pool),
        "GroupNotResizable" => !takes_growth(pool, cloud),
        "InvalidTags" => spec.tags.contains_key(INVALID_TAG),
        "NodeUnaccounted" => {
            (must_drain || rolling::has_note(pool))
                && group.machines.iter().any(|machine| is_anonymous(&machine.name))
        }
        "NodesNotVisible" => {
            must_drain && group.machines.iter().all(|it| it.phase == Phase::Running && !is_known(&it.name))
        }
        "BoundsRequired" => {
            let has_no_room = !cloud.exists || group.bounds.is_some_and(|bounds| bounds.max == 0);
            is_autoscaled(pool, cloud) && spec.max_replicas.is_none() && has_no_room
        }
        _ => false,
    }
}

/// A bound that nobody else has set is where the operator found it, as far as the count allows.
fn bounds_are_back(simulation: &Simulation) {
    let (group, [min, max]) = (&simulation.cloud.group, simulation.past.own_bounds);
    let pool = simulation.holder().filter(|pool| {
        !is_hands_off(pool) && !rolling::has_note(pool) && holds(pool.status.as_ref().unwrap(), "Ready")
    });
    let (Some(pool), Some(bounds)) = (pool, group.bounds) else { return };
    let is_back = min.is_none_or(|min| bounds.min == min.min(group.target))
        && max.is_none_or(|max| bounds.max == max.max(group.target));
    assert!(is_back, "the bounds are {bounds:?}, and were {min:?} and {max:?}: {}", json!(pool));
    note_if(
        max.is_some_and(|max| simulation.past.highest_target > max && group.target <= max),
        Case::BoundGivenBack,
    );
}
