use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use super::{Ran, command, pipe, run};
use crate::rig::{Rig, control_plane_with_crd, night_until};

#[test]
fn the_fleet_and_a_pool_are_shown_without_cloud_credentials() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    pool.wait_size(&group, 2);
    let lost = rig.pool("lost", &rig.cloud.absent_group(Kind::Aws, "lost"), json!({}));
    lost.wait_reason("GroupNotFound");
    lost.patch(json!({"metadata": {"labels": {"team": "data"}}}));
    rig.operator.kill();
    let status = |words| {
        Ran::of(command(&rig, words).env_clear().env("KUBECONFIG", rig.control_plane.kubeconfig()), "")
            .exits(0)
    };

    let fleet = status("status").prints("/lost: ").prints("Check the names in the spec");
    let rows: Vec<_> =
        fleet.out.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[1..3], ["lost aws - - - - - GroupNotFound", "workers aws 2 2 2 0-20 spec InSync"]);
    assert_eq!(status("status -l team=data -o json").json()["pools"].as_array().unwrap().len(), 1);
    status("status -A -l team=data").prints("NAMESPACE");

    let machine = &group.machines()[0];
    status("status workers")
        .prints(&machine.node_name)
        .prints(&format!("1 in {}", machine.zone))
        .prints(&machine.address.to_string());
    let machines = status("status workers -o json").json()["machines"].take();
    assert_eq!(machines[0]["providerID"], group.provider_ids()[0]);
    run(&rig, "status absent").exits(1).says("there is no pool absent");
    run(&rig, "status --context absent").exits(1).says("no usable kubeconfig");
}

#[test]
fn a_watch_lasts_until_the_latest_edit_has_landed() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    rig.operator.kill();
    pool.scale(1);
    run(&rig, "status workers --watch --timeout 1s")
        .exits(1)
        .prints("Pending")
        .says("did not settle in time");

    rig.operator.start();
    run(&rig, "status workers --watch --timeout 90s").exits(0).prints("1 desired, 1 current");
    assert_eq!(group.machines().len(), 1);
}

#[test]
fn a_blocked_departure_is_shown_with_its_cause() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    let annotations = json!({"karpenter.sh/do-not-disrupt": "true"});
    rig.pod("db", &group.machines()[0].node_name, json!({"metadata": {"annotations": annotations}}));
    pool.scale(0);
    pool.wait_reason("DrainBlocked");
    run(&rig, "status workers")
        .exits(0)
        .prints("Ready, cordoned")
        .prints("Draining")
        .prints("do-not-disrupt");
    rig.until("the watch names the pod", || {
        run(&rig, "status -w --timeout 1s").exits(1).err.contains("Draining, but pod")
    });
}

#[test]
fn a_watch_fails_on_a_stall_but_not_on_one_that_was_just_answered() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    let pool = rig.pool("workers", &group, json!({"replicas": 0}));
    run(&rig, "status --watch --timeout 90s").exits(1).says("cannot go on (ShrinkNeedsConfirmation)");

    pool.annotate("machinepool.dev/confirm-replicas", Some("0"));
    run(&rig, "status --watch --timeout 90s").exits(0);

    // The confirmation is spent, so it does not answer the next hold.
    group.set_target(1);
    pool.wait_reason("ShrinkNeedsConfirmation");
    run(&rig, "status --watch --timeout 90s").exits(1).says("cannot go on");
}

#[test]
fn a_confirmed_hold_is_pending_until_its_release_is_reported() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    let pool = rig.pool("workers", &group, json!({"replicas": 0}));
    pool.wait_reason("ShrinkNeedsConfirmation");
    rig.operator.kill();

    for (annotation, number, reason) in [
        ("machinepool.dev/confirm-replicas", "7", "ShrinkNeedsConfirmation"),
        ("machinepool.dev/confirm-replicas", "0", "Pending"),
        // The first of the operator's two writes.
        ("machinepool.dev/spent-confirmation", "0", "Pending"),
    ] {
        pool.annotate(annotation, Some(number));
        let shown = run(&rig, "status workers -o json").exits(0).json();
        assert_eq!(shown["reason"], reason, "{annotation}={number}");
    }
}

#[test]
fn a_watch_that_is_not_allowed_fails_at_once() {
    let rig = Rig::without_operator();
    rig.pool("workers", &rig.group(Kind::Aws, GroupSpec::new("workers", 0)), json!({}));
    let kubectl = |words: &str| rig.kubectl(words, "").unwrap();
    kubectl("create serviceaccount viewer");
    let rule = json!({"apiGroups": ["machinepool.dev"], "resources": ["machinepools"], "verbs": ["list"]});
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "viewer"}, "rules": [rule]});
    rig.kubectl("apply -f -", &role.to_string()).unwrap();
    kubectl(&format!("create rolebinding viewer --role viewer --serviceaccount {}:viewer", rig.namespace));
    let kubeconfig = rig.control_plane.kubeconfig_for(&kubectl("create token viewer")).unwrap();
    let as_viewer = |words| Ran::of(command(&rig, words).arg("--kubeconfig").arg(&kubeconfig), "");

    rig.until("the role is in force", || as_viewer("status").code == 0);
    as_viewer("status --watch --timeout 90s").exits(1).says("cannot watch machinepools");
}

#[test]
fn an_undecodable_pool_fails_the_status_that_it_belongs_to() {
    let rig = Rig::on(control_plane_with_crd());
    rig.operator.start();
    let (_group, pool) = rig.adopted(1);
    pool.patch(json!({"metadata": {"labels": {"team": "data"}}}));
    run(&rig, "status --watch --timeout 90s").exits(0);
    rig.operator.kill();
    rig.make_undecodable(&rig.pool("odd", &rig.cloud.absent_group(Kind::Aws, "odd"), json!({})));

    for words in ["status", "status -o json", "status --watch --timeout 90s"] {
        run(&rig, words).exits(1).prints("workers").says("/odd: ").says("1 pool could not be read");
    }
    let others = run(&rig, "status -l team=data --watch --timeout 90s").exits(0);
    assert!(!others.err.contains("/odd"), "{}", others.err);
}

#[test]
fn status_and_plan_tell_what_schedules_bring() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    let night = json!({"name": "night", "start": "0 20 * * MON-FRI", "end": "0 7 * * MON-FRI", "timeZone": "Europe/Berlin", "maxReplicas": 0});
    let manifest = rig.manifest("workers", &group, json!({"replicas": 2, "schedules": [night]})).to_string();
    pipe(&rig, "plan -f - --at 2040-01-04T12:00:00Z", &manifest)
        .exits(0)
        .prints("Wed 2040-01-04 20:00 Europe/Berlin: night holds the pool at 0");
    let saturday = pipe(&rig, "plan -f - --at 2040-01-07T12:00[Europe/Berlin]", &manifest).exits(1);
    saturday.prints("2 → 0").prints("Mon 2040-01-09 07:00 Europe/Berlin: night ends");
    run(&rig, "plan workers --at tomorrow").exits(2).says("expected a time");
    assert!(rig.cloud.writes().is_empty());

    pool.edit(json!({"schedules": [night_until(120)]}));
    run(&rig, "status workers --watch --timeout 90s")
        .exits(0)
        .prints("schedule night holds the pool at 0")
        .prints("UTC: night ends");
}
