//! What must always hold. These work from the truth, and not from what the operator believes.

use jiff::Timestamp;
use serde_json::json;

use super::Simulation;
use super::cloud::{Cloud, FOREIGN};
use super::cluster::uid;
use crate::api::{Author, Autoscaling, DeletionPolicy, FINALIZER, MachinePool, Management, Status};
use crate::model::{Change, Creation, Evidence, Machine};
use crate::plan::{Edit, Rival, Step};

/// The count that the pool should have, given the cloud's.
fn goal(pool: &MachinePool, cloud: &Cloud) -> u32 {
    let autoscaled = match (pool.spec.autoscaling, pool.foreign_managed_by()) {
        (Autoscaling::Enabled, _) => true,
        (_, Some(value)) => value != "false",
        (autoscaling, None) => autoscaling == Autoscaling::Detect && cloud.group.autoscaler != Evidence::None,
    };
    let asked = pool.replicas().filter(|(_, author)| *author != Author::Operator && !autoscaled);
    let count = pool.spec.clamp(asked.map_or(cloud.group.target, |(replicas, _)| replicas));
    if pool.metadata.deletion_timestamp.is_some() { 0 } else { count }
}

fn assert_may_act(simulation: &Simulation, uid: &str) {
    let pool = simulation.cluster.pool(uid).expect("a pool that is gone was acted for");
    assert!(
        pool.spec.management == Management::Manage && !pool.is_paused(),
        "a pool that is hands-off was acted for"
    );
    assert!(Rival::of(pool).holds, "a pool acted without the claim");
    let is_retained = pool.spec.deletion_policy == DeletionPolicy::Retain;
    assert!(!(is_retained && pool.metadata.deletion_timestamp.is_some()), "a retained pool acted as it went");
}

pub fn creation(simulation: &Simulation, own: &str, creation: &Creation) {
    assert_may_act(simulation, own);
    let pool = simulation.cluster.pool(own).unwrap();
    let is_wanted = pool.spec.block.names().has_definition() && pool.metadata.deletion_timestamp.is_none();
    assert!(is_wanted, "a group was made that nobody asked for");
    assert!((creation.bounds.min..=creation.bounds.max).contains(&creation.target), "{creation:?}");
}

pub fn change(simulation: &Simulation, own: &str, change: &Change) {
    let Simulation { now, cloud, cluster, watched, .. } = simulation;
    assert_may_act(simulation, own);
    let pool = cluster.pool(own).unwrap();
    let target = cloud.group.target;
    let after = match change {
        Change::Resize(resize) => resize.target.unwrap_or(target),
        Change::Remove(machines) => {
            let has_pod = |machine: &&Machine| cluster.pods.iter().any(|(node, _)| *node == machine.name);
            assert_eq!(machines.iter().find(has_pod), None, "a machine went with a pod on it");
            target.saturating_sub(machines.len() as u32)
        }
        Change::Tag { remove, .. } => {
            return assert!(!remove.iter().any(|key| key == FOREIGN), "someone else's tag was removed");
        }
        Change::Attach(name) | Change::Detach(name) => {
            return assert_ne!(name, FOREIGN, "someone else's load balancer was touched");
        }
        _ => {
            assert!(pool.metadata.deletion_timestamp.is_some(), "a live pool's group was deleted");
            let mut others = watched.pools.iter().filter(|other| uid(other) != own);
            assert!(
                others.all(|it| it.metadata.deletion_timestamp.is_some()),
                "a group that is named was deleted"
            );
            0
        }
    };
    let goal = goal(pool, cloud);
    let is_toward_goal = (goal.min(target)..=goal.max(target)).contains(&after);
    // A removal that kept the target looks just like one that was undone while launches fail.
    let seems_vacated = cloud.group.limits.removal_may_keep_target && cloud.group.launch_failure.is_some();
    let ends_removal =
        (cloud.unfilled > 0 || seems_vacated) && (cloud.group.filled()..target).contains(&after);
    assert!(
        is_toward_goal || ends_removal || cloud.is_busy() || cloud.is_disturbed(*now),
        "{change:?} takes {target} to {after}, not toward {goal}"
    );
}

pub fn resize(cloud: &Cloud, target: u32, now: Timestamp) {
    assert!(
        target >= cloud.group.filled() || cloud.is_disturbed(now),
        "the cloud was left to pick a machine"
    );
}

pub fn step(simulation: &Simulation, own: &str, step: &Step) {
    let is_on_record = |node: &str| {
        let pool = simulation.cluster.pool(own).unwrap();
        let has_finalizer = pool.metadata.finalizers.iter().flatten().any(|finalizer| finalizer == FINALIZER);
        has_finalizer
            && pool.status.iter().flat_map(|status| &status.departures).any(|it| it.provider_id == node)
    };
    match step {
        Step::Mark { mark: None, .. } => {}
        Step::Mark { node, .. } => {
            assert_may_act(simulation, own);
            assert!(is_on_record(node), "{node} was marked before its departure was on record");
        }
        Step::Evict(pod) => {
            assert_may_act(simulation, own);
            let mut nodes =
                simulation.cluster.pods.iter().filter(|(_, it)| it.id == *pod).map(|(node, _)| node);
            assert!(nodes.all(|node| is_on_record(node)), "a pod was evicted from a Node that stays");
        }
        Step::DeleteNode { node, .. } => {
            let exists = simulation.cloud.group.machines.iter().any(|machine| machine.name == *node);
            assert!(!exists, "Node {node} was deleted before its machine was gone");
        }
    }
}

pub fn edit(simulation: &Simulation, pool: &MachinePool, edit: &Edit) {
    if let Some(replicas) = edit.replicas {
        assert_eq!(pool.spec.clamp(replicas), replicas, "the API server would refuse this count");
        assert!(!matches!(pool.replicas(), Some((_, Author::Applier(_)))), "an applier's field was taken");
    }
    let Some(ids) = &edit.provider_ids else { return };
    assert!(ids.is_sorted());
    let dropped = pool.spec.provider_id_list.iter().flatten().filter(|id| !ids.contains(id));
    let has_node = |id: &String| simulation.cluster.nodes.iter().any(|node| node.name == *id && node.ready);
    assert!(!dropped.into_iter().any(has_node), "a running machine left the list");
}

fn holds(status: &Status, type_: &str) -> bool {
    status.condition(type_).is_some_and(|condition| condition.status == "True")
}

/// The rules of kstatus.
pub fn status(status: &Status) {
    assert!(
        ["Ready", "Reconciling", "Stalled"].iter().filter(|it| holds(status, it)).count() <= 1,
        "{status:?}"
    );
    assert!(status.condition("Ready").is_some_and(|ready| !ready.message.is_empty()), "{status:?}");
    let is_current = status.conditions.iter().all(|it| it.observed_generation == status.observed_generation);
    assert!(is_current && status.observed_generation > Some(0), "{status:?}");
}

/// Every pool has reached its spec or says why not, and nothing is left half done.
pub fn at_rest(Simulation { cloud, cluster, .. }: &Simulation) {
    for pool in &cluster.pools {
        let status = pool.status.as_ref().unwrap();
        assert_eq!(status.observed_generation, pool.metadata.generation);
        // A group that is missing may only be hidden, so its departures are kept.
        let is_departing = !status.departures.is_empty();
        assert!(
            !(holds(status, "Reconciling") || is_departing && cloud.exists),
            "it never finished: {}",
            json!(pool)
        );
        if holds(status, "Ready") {
            let group = &cloud.group;
            assert!(
                pool.metadata.deletion_timestamp.is_none() && group.target == goal(pool, cloud),
                "{pool:#?}"
            );
            assert_eq!(status.replicas, Some(group.filled()));
            let is_tagged = pool.spec.tags.iter().all(|(key, value)| group.tags.get(key) == Some(value));
            let is_attached = |name: &&str| group.balancers.iter().any(|balancer| balancer.name == *name);
            assert!(
                is_tagged && pool.spec.block.names().load_balancers().iter().all(is_attached),
                "{pool:#?}"
            );
        }
        let has_finalizer = pool.metadata.finalizers.as_ref().is_some_and(|all| !all.is_empty());
        assert!(
            !has_finalizer || is_departing || pool.spec.deletion_policy == DeletionPolicy::Delete,
            "{}",
            json!(pool)
        );
    }
    let holders = cluster.pools.iter().filter(|pool| Rival::of(pool).holds).count();
    assert!(holders <= 1);
    // The marks of a pool that was lost, finalizer and all, wait for the group's next holder.
    let marked = cluster.nodes.iter().filter(|node| node.ready && node.mark.is_some());
    let marked: Vec<_> = marked.filter(|node| holders > 0 || !cluster.orphans.contains(&node.name)).collect();
    assert!(marked.is_empty(), "{marked:?}");
}
