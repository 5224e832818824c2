//! What must hold of each write. These work from the truth, and not from what the operator believes.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::cloud::{Cloud, FOREIGN, LONGEST_LAG};
use super::cluster::{BYSTANDER, uid};
use super::tally::{Case, note, note_if};
use super::workloads::Kind;
use super::world::{Doom, Simulation};
use super::{calendar, care, rolling};
use crate::api::annotations::BORROWED;
use crate::api::{
    Author, Autoscaling, DeletionPolicy, Drain, FINALIZER, MachinePool, Management, Status, WhenNoRoom,
};
use crate::model::{Change, Creation, Evidence, Group, Machine, Mark, Phase, Pod};
use crate::plan::{Edit, Outcome, Rival, Step};

/// Status keeps whole seconds.
const ROUNDING: Duration = Duration::from_secs(2);

pub fn is_autoscaled(pool: &MachinePool, cloud: &Cloud) -> bool {
    match (pool.spec.autoscaling, pool.foreign_managed_by()) {
        (Autoscaling::Enabled, _) => true,
        (_, Some(value)) => value != "false",
        (autoscaling, None) => autoscaling == Autoscaling::Detect && cloud.group.autoscaler != Evidence::None,
    }
}

/// The count that the pool should have, given the cloud's.
pub fn goal(pool: &MachinePool, cloud: &Cloud) -> u32 {
    match (is_deleted(pool), pool.spec.deletion_policy) {
        (false, _) => calendar::clamp(pool, cloud, unbounded(pool, cloud)),
        (true, DeletionPolicy::Delete) => 0,
        (true, DeletionPolicy::Retain) => cloud.group.target,
    }
}

fn unbounded(pool: &MachinePool, cloud: &Cloud) -> u32 {
    let asked =
        pool.replicas().filter(|(_, author)| *author != Author::Operator && !is_autoscaled(pool, cloud));
    let count = asked.map(|(replicas, _)| replicas).or(calendar::borrowed_count(pool, cloud));
    count.unwrap_or(cloud.group.target.saturating_sub_signed(rolling::offset(pool, cloud)))
}

pub fn is_deleted(pool: &MachinePool) -> bool {
    pool.metadata.deletion_timestamp.is_some()
}

pub fn is_hands_off(pool: &MachinePool) -> bool {
    pool.spec.management == Management::Observe || pool.is_paused()
}

pub fn has_finalizer(pool: &MachinePool) -> bool {
    pool.metadata.finalizers.iter().flatten().any(|finalizer| finalizer == FINALIZER)
}

/// Whether a shrink of the present group would need a confirmation, had nobody asked for it.
pub fn is_large_shrink(pool: &MachinePool, cloud: &Cloud) -> bool {
    let usual = if is_deleted(pool) { 0 } else { pool.spec.clamp(unbounded(pool, cloud)) };
    let (target, goal) = (cloud.group.target, goal(pool, cloud).max(usual));
    let surplus =
        target.saturating_sub(goal).saturating_sub(rolling::offset(pool, cloud).max(0).unsigned_abs());
    surplus > 0 && (goal == 0 || surplus > pool.spec.scale_in.largest_unasked_shrink(target))
}

fn acting_pool(simulation: &Simulation, uid: &str) -> Arc<MachinePool> {
    let pool = simulation.cluster.pool(uid).expect("a pool that is gone was acted for");
    assert!(!is_hands_off(pool), "a pool that is hands-off was acted for");
    assert!(Rival::of(pool).holds, "a pool acted without the claim");
    pool.clone()
}

fn draining_pool(simulation: &Simulation, uid: &str, machine: &str) -> Arc<MachinePool> {
    let pool = acting_pool(simulation, uid);
    let is_retained = pool.spec.deletion_policy == DeletionPolicy::Retain;
    assert!(!(is_retained && is_deleted(&pool)), "a retained pool drained as it went");
    let is_on_record = pool
        .status
        .iter()
        .flat_map(|it| &it.departures)
        .any(|it| it.provider_id == machine && !it.called_off);
    assert!(is_on_record, "{machine} was acted on with no departure on record");
    pool
}

pub fn creation(simulation: &mut Simulation, own: &str, creation: &Creation) {
    let pool = acting_pool(simulation, own);
    assert!(
        pool.spec.block.names().has_definition() && !is_deleted(&pool),
        "a group was made that nobody asked for"
    );
    assert!((creation.bounds.min..=creation.bounds.max).contains(&creation.target), "{creation:?}");
    (simulation.past.own_bounds, simulation.past.unasked) = Default::default();
    note(Case::GroupMade);
}

/// For a request, whatever the cloud says to it.
pub fn request(simulation: &Simulation, own: &str, change: &Change) {
    let pool = acting_pool(simulation, own);
    let is_leaving_group = is_deleted(&pool) && pool.spec.deletion_policy == DeletionPolicy::Retain;
    assert!(
        !is_leaving_group || matches!(change, Change::Resize(it) if it.target.is_none()),
        "a retained pool sent {change:?}"
    );
    match change {
        Change::Remove(machines) => {
            for machine in machines {
                let pool = draining_pool(simulation, own, &machine.name);
                assert!(
                    !care::has_cause(rolling::departure(&pool, &machine.name).unwrap(), "Interrupted"),
                    "the cloud was raced"
                );
            }
        }
        Change::Tag { remove, .. } => {
            assert!(!remove.iter().any(|key| key == FOREIGN), "someone else's tag was removed")
        }
        Change::Attach(name) | Change::Detach(name) => {
            assert_ne!(name, FOREIGN, "someone else's load balancer was touched")
        }
        Change::Delete => {
            assert!(is_deleted(&pool), "a live pool's group was deleted");
            let mut others = simulation.watched.pools.iter().filter(|other| uid(other) != own);
            assert!(others.all(|other| is_deleted(other)), "a group that is named was deleted");
            note(Case::GroupDeleted);
        }
        _ => {}
    }
}

/// For a request that the cloud is about to accept. `as_of` is the moment that its read showed.
pub fn acceptance(simulation: &mut Simulation, own: &str, change: &Change, as_of: Timestamp) {
    let pool = acting_pool(simulation, own);
    let Simulation { cloud, past, .. } = &mut *simulation;
    let (target, goal, is_blind) = (cloud.group.target, goal(&pool, cloud), cloud.was_disturbed_after(as_of));
    let after = match change {
        Change::Resize(resize) => {
            past.own_bounds = if is_blind { [None, None] } else { past.own_bounds };
            resize.target.unwrap_or(target).max(resize.min.unwrap_or(0))
        }
        Change::Remove(machines) => (target - cloud.unfilled).saturating_sub(machines.len() as u32),
        _ => return,
    };
    let is_toward_goal = (goal.min(target)..=goal.max(target)).contains(&after);
    // A removal that kept the target looks just like one that was undone while launches fail.
    let seems_vacated = cloud.group.limits.removal_may_keep_target && cloud.group.launch_failure.is_some();
    let ends_removal =
        (cloud.unfilled > 0 || seems_vacated) && (cloud.group.filled()..target).contains(&after);
    // The check at rest sees to it that these are refilled.
    let to_refill = match change {
        Change::Remove(machines) => machines
            .iter()
            .filter_map(|it| rolling::departure(&pool, &it.name))
            .filter(|it| it.cause.as_deref() != Some("ScaleIn"))
            .count(),
        _ => 0,
    };
    let is_refilled = to_refill > 0 && after + to_refill as u32 >= goal.min(target - cloud.unfilled);
    let is_right = is_toward_goal
        || ends_removal
        || is_refilled
        || after > target && rolling::may_surge(simulation, &pool, goal, after);
    let Simulation { cloud, past, .. } = &mut *simulation;
    note(if is_right { Case::TargetChecked } else { Case::TargetExcused });
    assert!(is_right || is_blind, "{change:?} takes {target} to {after}, not toward {goal}");

    if let Change::Remove(machines) = change {
        let is_held = past.unasked == Some(target) && is_large_shrink(&pool, cloud) && !is_deleted(&pool);
        assert!(
            !is_held || is_blind || past.has_confirmed || past.was_misled,
            "a shrink that nobody asked for went ahead"
        );
        machines.iter().for_each(|machine| doom(simulation, &pool, machine));
    }
}

fn timeout(pool: &MachinePool, machine: &str) -> Option<Duration> {
    let is_repair = rolling::departure(pool, machine).is_some_and(|it| care::has_cause(it, "Unhealthy"));
    pool.spec
        .repair()
        .filter(|_| is_repair)
        .map(|repair| repair.drain_timeout.into())
        .or(pool.spec.scale_in.timeout())
}

fn is_interrupted(cluster: &super::cluster::Cluster, node: &str) -> bool {
    cluster.node(node).is_some_and(|node| node.warning.is_some())
}

fn doom(Simulation { now, past, cluster, .. }: &mut Simulation, pool: &MachinePool, machine: &Machine) {
    let scale_in = &pool.spec.scale_in;
    let stuck = past.stuck_since.get(&machine.name).zip(timeout(pool, &machine.name));
    let has_timed_out =
        stuck.is_some_and(|(&since, timeout)| since + timeout <= *now + ROUNDING || past.was_misled);
    let is_anonymous = cluster
        .node(&machine.name)
        .is_some_and(|node| node.provider_id.0.is_empty() && (past.has_confirmed || !node.ready));
    let is_allowed =
        scale_in.drain == Drain::Skip || note_if(has_timed_out, Case::EndedOnTimeout) || is_anonymous;
    past.doomed.entry(machine.name.clone()).or_insert(Doom {
        at: *now,
        is_allowed,
        is_undrained: scale_in.drain == Drain::Skip,
    });
}

pub fn node_of(step: &Step) -> &String {
    match step {
        Step::NoteRoute(node)
        | Step::LabelDisks(node, _)
        | Step::Mark(node, _)
        | Step::Hint(node, _)
        | Step::DeleteNode(node) => &node.name,
        Step::Evict { node, .. } => node,
    }
}

pub fn step(simulation: &mut Simulation, own: &str, step: &Step) {
    let node = node_of(step);
    assert_ne!(node, BYSTANDER, "a Node outside the group was touched");
    let was_cordoned = simulation.cluster.node(node).is_some_and(|node| node.cordoned);
    match step {
        Step::DeleteNode(_) => {
            assert!(
                simulation.cloud.machine(node).is_none(),
                "Node {node} was deleted before its machine was gone"
            );
            note(Case::NodeDeleted);
        }
        Step::NoteRoute(_) | Step::LabelDisks(..) => unreachable!("no history has routes or disks"),
        Step::Hint(_, hint) => assert!(hint.is_none() || has_finalizer(&acting_pool(simulation, own))),
        Step::Evict { pod, .. } => {
            let pool = draining_pool(simulation, own, node);
            assert!(pod.veto.is_none(), "a pod was evicted that may not be");
            let is_vetoed = simulation.workloads.on(node).any(|pod| pod.kind == Kind::Vetoed);
            let is_bound_to_end = timeout(&pool, node).is_some() || is_interrupted(&simulation.watched, node);
            assert!(
                !note_if(is_vetoed, Case::EvictedBesideVeto) || is_bound_to_end,
                "a pod was evicted for nothing"
            );
        }
        Step::Mark(_, marking) => {
            let pool = marking.as_ref().map(|_| draining_pool(simulation, own, node));
            assert!(
                pool.as_deref().is_none_or(has_finalizer),
                "{node} was marked with no finalizer on its pool"
            );
            match (
                was_cordoned,
                pool.filter(|_| marking.as_ref().is_some_and(|it| it.mark >= Mark::Cordoned)),
            ) {
                (false, Some(pool)) => cordon(simulation, &pool, node),
                (true, None) => uncordon(simulation, node),
                _ => {}
            }
        }
    }
}

fn cordon(simulation: &mut Simulation, pool: &MachinePool, name: &str) {
    simulation.past.stuck_since.insert(name.to_owned(), simulation.now);
    let Simulation { now, cloud, cluster, watched, workloads, past, .. } = &*simulation;
    let is_ready =
        |cluster: &super::cluster::Cluster, name: &str| cluster.node(name).is_some_and(|node| node.ready);
    if !is_ready(cluster, name)
        || is_interrupted(watched, name)
        || cluster.nodes.iter().any(|node| node.ready != is_ready(watched, &node.id.name))
    {
        return;
    }
    let cordoned =
        cluster.nodes.iter().filter(|node| node.ready && node.cordoned && node.warning.is_none()).count() + 1;
    let limit = pool.spec.scale_in.places(past.highest_target);
    note_if(cordoned == limit, Case::LastPlaceTaken);
    assert!(cordoned <= limit, "{cordoned} Ready Nodes are cordoned, with a limit of {limit}");

    let departure = rolling::departure(pool, name);
    let has_just_started =
        departure.and_then(|it| it.drain_started).is_some_and(|at| at + ROUNDING / 8 >= *now);
    if has_just_started {
        rolling::enough_serve(simulation, pool, goal(pool, cloud), name);
    }
    let began_under_wait = pool.spec.scale_in.when_no_room == WhenNoRoom::Wait
        && departure.and_then(|it| it.drain_started) > past.last_free_start;
    let waits_for_room = began_under_wait || departure.is_some_and(rolling::is_replacement);
    if waits_for_room && !is_deleted(pool) && has_just_started {
        let room: usize =
            workloads.free_slots(cluster).filter(|(node, _)| *node != name).map(|(_, free)| free).sum();
        let pods = workloads.on(name).filter(|pod| pod.stops_by.is_none()).count();
        assert!(pods <= room, "a drain began with {pods} pods and room for {room}");
        note(Case::RoomChecked);
    }
}

fn uncordon(Simulation { past, cloud, .. }: &mut Simulation, name: &str) {
    past.stuck_since.remove(name);
    let is_doomed = past.doomed.get(name).is_some_and(|doom| !doom.is_undrained)
        && cloud.machine(name).is_some_and(|it| !it.is_member() || cloud.is_busy());
    assert!(!is_doomed, "Node {name} was uncordoned as its machine was being removed");
    note(Case::CordonLifted);
}

/// A budget that lets a pod go gives its other Nodes their time anew.
pub fn eviction(
    Simulation { now, past, workloads, cluster, .. }: &mut Simulation,
    own: &str,
    pod: &Pod,
    outcome: &Outcome,
) {
    let timeout = |node: &str| {
        cluster.pool(own).and_then(|pool| timeout(pool, node)).unwrap_or(Duration::from_hours(1))
    };
    if *outcome == Outcome::Done && pod.budget.is_some() && pod.hold().is_none() {
        for (node, since) in
            past.stuck_since.iter_mut().filter(|(node, since)| **since + timeout(node) > *now + ROUNDING)
        {
            if workloads.on(node).any(|pod| pod.kind == Kind::Budgeted && pod.stops_by.is_none()) {
                *since = *now;
            }
        }
    }
}

/// Whether a step takes the drain of a Ready Node forward.
pub fn moves_drain(Simulation { cluster, watched, .. }: &Simulation, step: &Step) -> bool {
    let (Some(node), Some(seen)) = (cluster.node(node_of(step)), watched.node(node_of(step))) else {
        return false;
    };
    let is_forward = match step {
        Step::Evict { pod, .. } => pod.hold().is_none(),
        Step::Mark(_, Some(marking)) => marking.mark == Mark::Cordoned && !node.cordoned,
        Step::NoteRoute(_)
        | Step::LabelDisks(..)
        | Step::Mark(_, None)
        | Step::Hint(..)
        | Step::DeleteNode(_) => false,
    };
    is_forward && node.ready && seen.ready && seen.warning.is_none()
}

pub fn turns(simulation: &Simulation, moved: usize) {
    note_if(moved == simulation.start.turns, Case::LastTurnTaken);
    assert!(moved <= simulation.start.turns, "{moved} drains moved at once");
}

pub fn edit(simulation: &mut Simulation, pool: &MachinePool, edit: &Edit) {
    if let Some(replicas) = edit.replicas {
        assert_eq!(pool.spec.clamp(replicas), replicas, "the API server would refuse this count");
        assert!(!matches!(pool.replicas(), Some((_, Author::Applier(_)))), "an applier's field was taken");
    }
    if let Some(borrowed) = edit.annotations.get(BORROWED).filter(|_| !is_deleted(pool)) {
        rolling::count_is_kept(simulation, pool, goal(pool, &simulation.cloud), borrowed.as_deref());
    }
    let letting_go_since = pool.status.as_ref().and_then(|status| status.letting_go_since);
    let has_tried = letting_go_since.is_some_and(|since| since + Duration::from_mins(1) <= simulation.now);
    if edit.finalizers.is_some() && (has_tried || simulation.past.is_tampered && !Rival::of(pool).holds) {
        // It has tried for as long as it may, or someone has taken its claim away.
        simulation.past.orphans.extend(simulation.cluster.nodes.iter().map(|node| node.id.name.clone()));
    }
    let Some(ids) = &edit.provider_ids else { return };
    assert!(ids.is_sorted());
    let mut dropped = pool.spec.provider_id_list.iter().flatten().filter(|id| !ids.contains(id));
    let runs = |id: &String| simulation.cloud.machine(id).is_some() && simulation.cluster.node(id).is_some();
    assert!(!dropped.any(runs), "a running machine left the list");
}

pub fn holds(status: &Status, type_: &str) -> bool {
    status.condition(type_).is_some_and(|condition| condition.status == "True")
}

/// A drift is judged when it is first seen. What the end of a schedule then adds to a small one has been asked for.
pub fn first_sight(Simulation { past, cloud, .. }: &mut Simulation, pool: &MachinePool, status: &Status) {
    let target = |status: &Status| status.ledger.as_ref().map(|ledger| ledger.target);
    let is_news = pool.status.as_ref().and_then(target).is_some_and(|old| Some(old) != target(status));
    if is_news && past.unasked == target(status) && status.schedule.is_some() && !is_large_shrink(pool, cloud)
    {
        past.unasked = None;
    }
}

/// `read` is the group as the pass saw it.
pub fn status(simulation: &Simulation, pool: &MachinePool, status: &Status, read: Option<&Group>) {
    assert!(
        ["Ready", "Reconciling", "Stalled"].iter().filter(|it| holds(status, it)).count() <= 1,
        "{status:?}"
    );
    let ready = status.condition("Ready").filter(|ready| !ready.message.is_empty()).unwrap();
    let is_current = status.conditions.iter().all(|it| it.observed_generation == status.observed_generation);
    assert!(is_current && status.observed_generation > Some(0), "{status:?}");
    note_if(ready.reason == "ShrinkNeedsConfirmation", Case::ShrinkHeld);
    note_if(ready.reason == "NodeUnaccounted", Case::DoubtHeld);
    note_if(status.departures.iter().any(|it| it.cause.as_deref() == Some("Surge")), Case::SurgeGivenBack);
    rolling::status(simulation, pool, status);
    care::status(simulation, pool, status);
    calendar::status(simulation, pool, status);
    let knows_template = read.is_some_and(|read| read.template == simulation.cloud.group.template);
    if status.rollout.is_none() && pool.spec.repair.is_none() && knows_template {
        choice(simulation, pool, status);
    }
}

/// No up-to-date machine is chosen while an outdated one stays that is otherwise its equal.
fn choice(
    Simulation { cloud, watched, workloads, now, past, .. }: &Simulation,
    pool: &MachinePool,
    status: &Status,
) {
    let is_in = |status: &Status, machine: &Machine| {
        status.departures.iter().any(|it| it.provider_id == machine.name && !it.called_off)
    };
    let is_ordinary = |machine: &&Machine| {
        let is_free = workloads.workload(&machine.name, *now).pods.iter().all(|pod| pod.hold().is_none());
        let node = watched.node(&machine.name).filter(|node| !node.provider_id.0.is_empty());
        machine.phase == Phase::Running && is_free && node.is_some_and(|node| node.ready && !node.cordoned)
    };
    let is_new = |machine: &&Machine| {
        is_in(status, machine) && !pool.status.as_ref().is_some_and(|old| is_in(old, machine))
    };
    for chosen in cloud.group.machines.iter().filter(is_new).filter(is_ordinary).filter(|_| !past.is_tampered)
    {
        // The read is as good as the truth if it counts as many outdated machines, and shows this one running.
        let is_settled =
            watched.node(&chosen.name).is_some_and(|it| it.created + LONGEST_LAG + ROUNDING * 2 < *now);
        if !note_if(chosen.outdated, Case::OutdatedChosen)
            && is_settled
            && status.outdated_replicas == Some(cloud.group.count(|it| it.is_member() && it.outdated))
        {
            let mut spared = cloud
                .group
                .machines
                .iter()
                .filter(|it| it.outdated && it.zone == chosen.zone && !is_in(status, it));
            assert_eq!(
                spared.find(is_ordinary),
                None,
                "{} was chosen before an outdated machine",
                chosen.name
            );
        }
    }
}
