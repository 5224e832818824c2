//! The termination hook, on the two clouds that have one.

use std::time::Duration;

use machinepool_sim::{Group, GroupSpec, Kind};
use serde_json::json;

use crate::rig::{Pool, Rig};

const OURS: &str = "machinepool";

fn hooked(rig: &Rig, kind: Kind) -> (Group, Pool<'_>) {
    let group = rig.group(kind, GroupSpec::new("workers", 3));
    let pool = rig.pool("workers", &group, json!({"interruptions": {"cloudScaleIn": "Drain"}}));
    rig.until_eq(|| group.hooks().get(OURS).copied(), Some(Duration::from_mins(5)));
    pool.wait_size(&group, 3);
    (group, pool)
}

fn the_clouds_scale_in_waits_for_a_drain(kind: Kind) {
    let rig = Rig::start();
    let (group, pool) = hooked(&rig, kind);
    rig.pod_on_each(&group);
    rig.kubelet.hold_pods(true);
    group.set_hook("theirs", Duration::from_hours(1));
    group.set_target(2);
    let beats = || {
        rig.cloud.writes().iter().filter(|call| call.operation == "RecordLifecycleActionHeartbeat").count()
    };
    rig.until_eq(beats, 1);
    let held = group.machines().into_iter().find(|machine| group.waits_on_hook(OURS, machine)).unwrap();
    rig.until("its Node is cordoned", || rig.is_cordoned(&held.node_name));
    assert!(pool.status("departures")[0]["deadline"].is_string());
    rig.operator.start();
    rig.until_eq(beats, 2);
    assert!(group.waits_on_hook(OURS, &held));

    rig.kubelet.hold_pods(false);
    rig.until("we let it go", || !group.waits_on_hook(OURS, &held));
    pool.assert_at_rest(&group);
    assert!(group.waits_on_hook("theirs", &held));
    assert!(rig.block_on(rig.api("v1", "Pod").list(&Default::default())).unwrap().items.len() == 2);

    pool.edit(json!({"interruptions": null}));
    rig.until_eq(|| Vec::from_iter(group.hooks().into_keys()), vec!["theirs".to_owned()]);
    rig.until_eq(|| pool.annotation("machinepool.dev/borrowed"), None);
    rig.assert_calls_are_allowed(kind);
}

#[test]
fn aws_waits_for_a_drain() {
    the_clouds_scale_in_waits_for_a_drain(Kind::Aws);
}

#[test]
fn alibaba_waits_for_a_drain() {
    the_clouds_scale_in_waits_for_a_drain(Kind::Alibaba);
}

#[test]
fn our_own_removal_does_not_wait_for_the_hook_which_goes_with_the_pool() {
    for kind in [Kind::Aws, Kind::Alibaba] {
        let rig = Rig::start();
        let (group, pool) = hooked(&rig, kind);
        rig.pod_on_each(&group);
        pool.scale(2);
        pool.wait_size(&group, 2);
        rig.assert_unharmed(&group);
        pool.delete();
        pool.wait_gone();
        assert!(group.hooks().is_empty());
    }
}
