//! Living with autoscalers, and with tools that apply manifests.

use machinepool_sim::{Fault, Group, GroupSpec, Kind, Scope};
use serde_json::{Value, json};

use crate::rig::{MANAGED_BY, Pool, Rig};

fn autoscaled(rig: &Rig, size: u32) -> Group {
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", size));
    group.set_autoscaler(true);
    group
}

/// The pool as a backup holds it: no status, no UID and no field ownership.
fn backup(pool: &Pool) -> Value {
    let mut saved = pool.get();
    saved["metadata"] = json!({"name": pool.name, "annotations": saved["metadata"]["annotations"]});
    saved.as_object_mut().unwrap().remove("status");
    saved
}

fn report_groups(rig: &Rig, status: &str) {
    let metadata = json!({"name": "cluster-autoscaler-status"});
    rig.apply(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": status}}),
    );
}

fn listing(name: &str, min: u32, max: u32) -> String {
    format!(
        "time: 2026-01-01 00:00:00.1 +0000 UTC\nautoscalerStatus: Running\nnodeGroups:\n- name: {name}\n  \
         health:\n    status: Healthy\n    minSize: {min}\n    maxSize: {max}\n"
    )
}

#[test]
fn a_manifest_without_replicas_never_resizes_however_often_it_is_applied() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 8));
    let pool = Pool::named(&rig, "workers");
    for _ in 0..10 {
        rig.apply(rig.manifest("workers", &group, json!({})));
        pool.wait_ready();
    }
    group.set_target(9);
    pool.wait_size(&group, 9);
    assert_eq!(pool.spec("replicas"), 9);
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_count_that_only_the_operator_wrote_is_still_followed_after_a_restore() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 2));
    let pool = rig.pool("workers", &group, json!({}));
    for (size, restore) in [(3, "create -f -"), (4, "apply -f -"), (5, "apply --server-side -f -")] {
        pool.wait_ready();
        let saved = backup(&pool);
        pool.delete();
        group.set_target(size);
        rig.kubectl(restore, &saved.to_string()).unwrap();
        pool.wait_size(&group, size);
        assert_eq!(pool.spec("replicas"), size, "{restore}");
    }
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn stating_the_count_that_the_operator_filled_in_makes_it_the_users() {
    let rig = Rig::start();
    for (name, apply) in [("client", "apply -f -"), ("server", "apply --server-side -f -")] {
        let group = rig.group(Kind::Aws, GroupSpec::new(name, 3));
        rig.kubectl(apply, &rig.manifest(name, &group, json!({})).to_string()).unwrap();
        let pool = Pool::named(&rig, name);
        pool.wait_ready();
        rig.kubectl(apply, &rig.manifest(name, &group, json!({"replicas": 3})).to_string()).unwrap();
        pool.wait("the count held", |pool| pool["status"]["ledger"]["asked"] == 3);
        group.set_target(2);
        pool.wait_event("Drifted");
        pool.wait_size(&group, 3);
    }
}

#[test]
fn a_server_side_applier_keeps_its_field_and_is_named_once() {
    let rig = Rig::start();
    let group = autoscaled(&rig, 12);
    let pool = Pool::named(&rig, "workers");
    for size in [12, 13, 14] {
        group.set_target(size);
        rig.apply(rig.manifest("workers", &group, json!({"replicas": 3})));
        pool.wait_size(&group, size);
        assert_eq!(pool.spec("replicas"), 3);
    }
    pool.wait_event("ReplicasIgnored");
    pool.assert_at_rest(&group);
    let warnings = pool.events("ReplicasIgnored");
    assert!(warnings.len() == 1 && warnings[0].starts_with("gitops applies replicas: 3"), "{warnings:?}");
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn an_applied_count_is_not_answered_until_the_cloud_moves() {
    let rig = Rig::start();
    let group = autoscaled(&rig, 7);
    let manifest = rig.manifest("workers", &group, json!({"replicas": 3})).to_string();
    let pool = Pool::named(&rig, "workers");
    rig.kubectl("apply -f -", &manifest).unwrap();
    rig.until_eq(|| pool.spec("replicas"), json!(7));
    pool.wait_ready();

    rig.kubectl("apply -f -", &manifest).unwrap();
    pool.assert_at_rest(&group);
    assert_eq!((pool.spec("replicas"), pool.status("replicas")), (json!(3), json!(7)));
    group.set_target(8);
    rig.until_eq(|| pool.spec("replicas"), json!(8));
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_scale_under_an_autoscaler_is_answered_once_for_each_value() {
    let rig = Rig::start();
    let group = autoscaled(&rig, 4);
    let pool = rig.pool("workers", &group, json!({}));
    pool.wait_ready();
    pool.scale(2);
    assert!(pool.wait_event("ScaleIgnored").contains("scaling policy"));
    assert_eq!(pool.spec("replicas"), 4);
    pool.scale(2);
    pool.assert_at_rest(&group);
    assert_eq!(pool.spec("replicas"), 2);
    pool.scale(6);
    rig.until_eq(|| pool.spec("replicas"), json!(4));
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_users_count_survives_a_copy_that_was_planned_before_it() {
    let rig = Rig::without_operator();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 2));
    let proxy = rig.proxy_api_server();
    rig.operator.start();
    let pool = rig.pool("workers", &group, json!({}));
    pool.wait_size(&group, 2);

    proxy.swallow_watches();
    pool.scale(4);
    group.set_target(3);
    rig.polls(&group);
    assert_eq!(pool.spec("replicas"), 4);
    proxy.cut();
    pool.wait_size(&group, 4);
}

#[test]
fn the_value_false_and_disabled_each_overrule_the_evidence() {
    let rig = Rig::start();
    let group = autoscaled(&rig, 2);
    let pool = rig.pool("workers", &group, json!({}));
    pool.wait_event("HandedOff");
    pool.annotate(MANAGED_BY, Some("false"));
    pool.wait_event("HandedBack");
    pool.scale(3);
    pool.wait_size(&group, 3);
    assert_eq!(pool.annotation(MANAGED_BY).as_deref(), Some("false"));

    pool.patch(json!({"metadata": {"annotations": {MANAGED_BY: null}}, "spec": {"autoscaling": "Disabled", "replicas": 4}}));
    pool.wait_size(&group, 4);
    assert_eq!(pool.annotation(MANAGED_BY), None);
    assert!(group.has_autoscaler());
}

#[test]
fn an_annotation_that_a_user_also_states_is_not_removed() {
    let rig = Rig::start();
    let group = autoscaled(&rig, 2);
    let mut manifest = rig.manifest("workers", &group, json!({}));
    rig.apply(manifest.clone());
    let pool = Pool::named(&rig, "workers");
    pool.wait_event("HandedOff");
    manifest["metadata"]["annotations"] = json!({MANAGED_BY: "true"});
    rig.apply(manifest);
    group.set_autoscaler(false);
    pool.wait("the annotation as its owner", |pool| pool["status"]["autoscaler"]["name"] == "annotation");
    pool.assert_at_rest(&group);
    assert_eq!(pool.annotation(MANAGED_BY).as_deref(), Some("true"));
}

#[test]
fn cluster_autoscalers_status_counts_when_the_group_has_room_to_move() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    report_groups(&rig, &listing("workers", 1, 9));
    assert!(pool.wait_event("HandedOff").contains("cluster-autoscaler-status"));

    // Neither a report that cannot be read nor one from an autoscaler that is starting is a hand-back.
    for status in ["Cluster-autoscaler status at noon", "time: noon\nautoscalerStatus: Initializing"] {
        report_groups(&rig, status);
        rig.operator.start();
        rig.polls(&group);
        pool.wait("the doubt", |pool| pool["status"].to_string().contains("the last answer stands"));
        pool.wait_ready();
        assert_eq!(pool.annotation(MANAGED_BY).as_deref(), Some("true"));
    }
    report_groups(&rig, &listing("workers", 2, 2));
    rig.until_eq(|| pool.annotation(MANAGED_BY), None);
}

#[test]
fn restarting_together_with_cluster_autoscaler_is_no_hand_back() {
    let rig = Rig::start();
    let (_, pool) = rig.adopted(2);
    report_groups(&rig, &listing("workers", 1, 9));
    pool.wait_event("HandedOff");
    rig.operator.kill();
    rig.kubectl("delete configmap cluster-autoscaler-status", "").unwrap();
    rig.operator.set_env("MACHINEPOOL_POLL_INTERVAL", "1h").start();
    pool.wait("the doubt", |pool| pool["status"].to_string().contains("as during a restart"));
    assert_eq!(pool.annotation(MANAGED_BY).as_deref(), Some("true"));

    rig.operator.set_env("MACHINEPOOL_POLL_INTERVAL", "300ms").start();
    pool.wait_event("HandedBack");
}

#[test]
fn nothing_is_resized_before_a_first_good_read() {
    let rig = Rig::without_operator();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 3));
    rig.cloud.inject(Fault::ServerError, Scope::reads());
    report_groups(&rig, "{{{");
    rig.operator.start();
    let pool = rig.pool("workers", &group, json!({"replicas": 4}));
    pool.wait_reason("CloudUnreachable");
    assert!(pool.status("replicas").is_null() && pool.spec("providerIDList").is_null());
    rig.cloud.clear_faults();
    pool.wait_reason("AutoscalerUnknown");
    assert!(rig.cloud.writes().is_empty());
    report_groups(&rig, &listing("another", 0, 9));
    pool.wait_size(&group, 4);
}

#[test]
fn a_bound_is_sent_in_one_call_and_without_the_specs_count() {
    let rig = Rig::start();
    let group = autoscaled(&rig, 0);
    let pool = rig.pool("workers", &group, json!({"maxReplicas": 20}));
    pool.wait_ready();
    pool.edit(json!({"minReplicas": 2}));
    pool.wait_size(&group, 2);
    group.set_target(9);
    pool.edit(json!({"maxReplicas": 30}));
    rig.until_eq(|| group.bounds(), (2, 30));
    pool.wait_size(&group, 9);
    let writes = rig.cloud.writes();
    assert!(
        writes.len() == 2 && writes.iter().all(|call| !call.params.contains_key("DesiredCapacity")),
        "{writes:?}"
    );
}
