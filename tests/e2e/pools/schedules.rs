//! The wiring of schedules. Their rules are in the tables of the calendar and the planner.

use std::time::Duration;

use jiff::Timestamp;
use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use crate::rig::{Pool, Rig, night_until};

#[test]
fn a_boundary_needs_no_poll_and_git_stays_in_sync_across_it() {
    let rig = Rig::without_operator();
    rig.operator.set_env("MACHINEPOOL_POLL_INTERVAL", "1h").set_env("TZDIR", "/nonexistent").start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 7));
    let later = json!({"name": "later", "start": "0 0 29 2 *", "end": "1 0 29 2 *", "timeZone": "Asia/Tokyo", "maxReplicas": 0});
    let spec = json!({"replicas": 7, "minReplicas": 2, "maxReplicas": 9, "scaleIn": {"maxParallel": 7}, "schedules": [night_until(120), later]});
    let mut manifest = rig.manifest("workers", &group, spec);
    let until = Timestamp::now() + Duration::from_secs(5);
    manifest["metadata"]["annotations"] = json!({"machinepool.dev/ignore-schedules-until": until});
    rig.apply(manifest.clone());
    let pool = Pool::named(&rig, "workers");
    pool.wait_size(&group, 0);
    assert!(pool.wait_event("ScheduleStarted").contains("night holds the pool at 0"));
    assert_eq!(
        rig.kubectl("diff --server-side --field-manager gitops -f -", &manifest.to_string()),
        Ok(String::new())
    );

    pool.scale(3);
    assert!(pool.wait_event("ScaleIgnored").contains("schedule night"));
    manifest["spec"]["schedules"][0] = night_until(1);
    rig.apply(manifest);
    rig.until_after(Duration::from_mins(1), "the night is over", || group.target() == 7);
    pool.wait_size(&group, 7);
    assert_eq!(group.bounds(), (2, 9));
    rig.assert_unharmed(&group);
}

#[test]
fn what_cel_can_see_is_refused_and_the_rest_is_reported() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    let with = |field: &str, value| {
        let mut schedule = night_until(120);
        schedule[field] = value;
        json!({"schedules": [schedule]})
    };
    for (spec, expected) in [
        (with("start", json!("0 0 20 * * *")), "use five cron fields"),
        (with("start", json!("TZ=UTC 0 20 * * *")), "the zone goes in timeZone"),
        (with("end", json!("0 7 L * *")), "spec.schedules[0].end"),
        (with("maxReplicas", json!(null)), "set minReplicas, maxReplicas or both"),
        (with("minReplicas", json!(1)), "is above maxReplicas"),
        (json!({"schedules": [night_until(1), night_until(2)]}), "a name of its own"),
        (json!({"rollout": {"windows": [{"start": "@daily", "end": "@daily"}]}}), "would never begin"),
    ] {
        let refusal =
            rig.kubectl("create -f -", &rig.manifest("bad", &group, spec.clone()).to_string()).unwrap_err();
        assert!(refusal.contains(expected), "{spec}: {refusal}");
    }
    pool.edit(with("timeZone", json!("Europe/Berln")));
    pool.scale(2);
    rig.until_eq(|| group.target(), 2);
    assert!(pool.wait_reason("InvalidSchedule").contains("schedules[0].timeZone"));
}

#[test]
fn cluster_autoscaler_keeps_the_count_through_a_night_that_leaves_it_no_room() {
    let rig = Rig::start();
    let report = |max: u32| {
        let status = json!({"time": "now", "nodeGroups": [{"name": "workers", "health": {"minSize": 0, "maxSize": max}}]});
        let (metadata, data) =
            (json!({"name": "cluster-autoscaler-status"}), json!({"status": status.to_string()}));
        rig.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
    };
    report(20);
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    let pool = rig.pool("workers", &group, json!({}));
    pool.wait_event("HandedOff");
    pool.edit(json!({"schedules": [night_until(120)]}));
    pool.wait_size(&group, 0);
    report(0);
    pool.assert_at_rest(&group);
    assert_eq!(pool.status("autoscaler")["name"], "cluster-autoscaler");
}
