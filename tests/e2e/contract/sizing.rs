//! Who owns the count, and getting there.

use machinepool_sim::{Cause, GroupSpec};
use serde_json::json;

use super::Fixture;
use crate::rig::{MANAGED_BY, Rig};

pub fn adopting_changes_nothing_and_then_nothing_is_written(kind: &Fixture, rig: &Rig) {
    let group = kind.group(rig, GroupSpec::new("workers", 8));
    let pool = rig.pool("workers", &group, json!({}));
    pool.wait_size(&group, 8);
    assert_eq!(pool.spec("replicas"), 8);
    assert_eq!(pool.status("cloud"), kind.kind.name());
    assert_eq!(pool.condition("NodesReady")["status"], "True");
    pool.wait_capacity();
    pool.assert_at_rest(&group);

    let before = pool.get();
    rig.operator.start();
    rig.polls(&group);
    assert_eq!(pool.get(), before);
    assert!(rig.cloud.writes().is_empty());
}

pub fn grows_and_then_shrinks_by_name_after_a_drain(kind: &Fixture, rig: &Rig) {
    let (group, pool) = kind.adopted(rig, 3);
    pool.scale(5);
    pool.wait_size(&group, 5);

    rig.pod_on_each(&group);
    let marked = group.machines().swap_remove(1);
    rig.patch_node(
        &marked.node_name,
        json!({"metadata": {"annotations": {"machinepool.dev/remove-first": "true"}}}),
    );
    pool.assert_at_rest(&group);
    pool.scale(3);
    pool.wait_size(&group, 3);

    let removals = group.removals();
    assert_eq!(removals.iter().map(|removal| removal.cause).collect::<Vec<_>>(), [Cause::ByName; 2]);
    assert_eq!(removals[0].machine.id, marked.id);
    assert!(removals.iter().all(|removal| rig.node(&removal.machine.node_name).is_none()));
    assert!(pool.get()["metadata"]["finalizers"].is_null());
    assert!(pool.wait_event("ScalingDown").starts_with("Asked the cloud to remove"));
    rig.assert_unharmed(&group);
}

pub fn goes_to_zero_and_back(kind: &Fixture, rig: &Rig) {
    let group = kind.group(rig, GroupSpec { min: 1, ..GroupSpec::new("workers", 2) });
    let pool = rig.pool("workers", &group, json!({"replicas": 2}));
    pool.wait_ready();
    pool.scale(0);
    pool.wait_size(&group, 0);
    assert_eq!(pool.spec("providerIDList"), json!([]));
    pool.assert_at_rest(&group);
    pool.scale(1);
    pool.wait_size(&group, 1);
    rig.assert_unharmed(&group);
}

pub fn drift_is_put_back(kind: &Fixture, rig: &Rig) {
    let (group, pool) = kind.adopted(rig, 4);
    group.set_target(2);
    assert!(pool.wait_event("Drifted").contains("target to 2"));
    pool.wait_size(&group, 4);
}

pub fn follows_an_autoscaler_and_takes_the_count_back(kind: &Fixture, rig: &Rig) {
    let (group, pool) = kind.adopted(rig, 3);
    group.set_autoscaler(true);
    rig.until_eq(|| pool.annotation(MANAGED_BY), Some("true".into()));
    let ready_since = pool.condition("Ready")["lastTransitionTime"].clone();
    group.set_target(7);
    pool.wait_size(&group, 7);
    assert_eq!(pool.spec("replicas"), 7);
    assert_eq!(pool.condition("Ready")["lastTransitionTime"], ready_since);
    assert!(rig.cloud.writes().is_empty());

    group.set_autoscaler(false);
    rig.until_eq(|| pool.annotation(MANAGED_BY), None);
    pool.wait("no autoscaler", |pool| pool["status"]["autoscaler"].is_null());
    pool.scale(8);
    pool.wait_size(&group, 8);
}

pub fn the_annotation_hands_the_count_off(kind: &Fixture, rig: &Rig) {
    let (group, pool) = kind.adopted(rig, 3);
    pool.annotate(MANAGED_BY, Some("my-autoscaler"));
    pool.wait_event("HandedOff");
    group.set_target(7);
    pool.wait_size(&group, 7);
    group.hold_terminations(true);
    group.set_target(6);
    pool.wait("the count copied", |pool| pool["spec"]["replicas"] == 6);
    pool.assert_at_rest(&group);
    assert_eq!(pool.annotation(MANAGED_BY).as_deref(), Some("my-autoscaler"));
    assert!(rig.cloud.writes().is_empty());
}

pub fn bounds_hold_under_an_autoscaler(kind: &Fixture, rig: &Rig) {
    let group = kind.group(rig, GroupSpec::new("workers", 5));
    group.set_autoscaler(kind.bounds_need_autoscaler);
    rig.pod_on_each(&group);
    let pool =
        rig.pool("workers", &group, json!({"autoscaling": "Enabled", "minReplicas": 1, "maxReplicas": 9}));
    rig.until_eq(|| group.bounds(), (1, 9));
    pool.wait_size(&group, 5);

    pool.edit(json!({"maxReplicas": 3}));
    rig.until_eq(|| group.bounds(), (1, 3));
    pool.wait_size(&group, 3);
    rig.assert_unharmed(&group);

    pool.edit(json!({"minReplicas": 4, "maxReplicas": 6}));
    rig.until_eq(|| group.bounds(), (4, 6));
    pool.wait_size(&group, 4);
    assert_eq!(pool.spec("replicas"), 4);
}

pub fn lists_every_machine_across_pages(kind: &Fixture, rig: &Rig) {
    rig.cloud.set_page_size(2);
    let sizes = [("big", 11), ("one", 1), ("two", 2), ("none", 0)];
    let groups = sizes.map(|(name, size)| kind.group(rig, GroupSpec::new(name, size)));
    let pools = groups.each_ref().map(|group| rig.pool(group.name(), group, json!({})));
    for (pool, group) in pools.iter().zip(&groups) {
        pool.wait_size(group, group.target());
    }
}

pub fn an_upgrades_surge_is_listed_and_not_corrected(kind: &Fixture, rig: &Rig) {
    let (group, pool) = kind.adopted(rig, 3);
    group.set_upgrading(2);
    pool.wait("five machines", |pool| {
        pool["spec"]["providerIDList"].as_array().is_some_and(|ids| ids.len() == 5)
    });
    rig.polls(&group);
    assert!(pool.status("departures").is_null());
    group.set_upgrading(0);
    pool.wait_size(&group, 3);
    assert!(rig.cloud.writes().is_empty());
}
