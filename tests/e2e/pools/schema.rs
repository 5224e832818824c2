//! What the API server accepts.

use machinepool_sim::{GroupSpec, Kind, workspace};
use serde_json::json;

use crate::rig::{Pool, Rig};

#[test]
fn the_crd_in_the_repository_is_the_one_that_the_binary_prints() {
    let printed = std::process::Command::new(env!("CARGO_BIN_EXE_machinepool")).arg("crd").output().unwrap();
    let stored = std::fs::read(workspace().join("crds/machinepools.yaml")).unwrap();
    assert!(printed.stdout == stored, "run `make generate`");
}

#[test]
fn every_sample_is_valid() {
    let rig = Rig::without_operator();
    let applied = rig
        .kubectl(&format!("apply --dry-run=server -f {}", workspace().join("config/samples").display()), "");
    assert!(applied.unwrap().lines().count() >= Kind::ALL.len());
}

#[test]
fn an_invalid_manifest_is_refused_with_the_field_and_the_fix() {
    let rig = Rig::without_operator();
    let group = rig.cloud.add_group(Kind::Aws, GroupSpec::default());
    for (spec, expected) in [
        (json!({"aws": null}), "set exactly one cloud block"),
        (
            json!({"eks": {"region": "us-east-1", "cluster": "a", "nodeGroup": "b"}}),
            "set exactly one cloud block",
        ),
        (json!({"aws": {"region": "evil.example/"}}), "spec.aws.region"),
        (json!({"aws": {"autoScalingGroup": null}}), "spec.aws.autoScalingGroup: Required"),
        (json!({"replicas": -1}), "spec.replicas in body should be greater than or equal to 0"),
        (json!({"replicas": 10_001}), "spec.replicas in body should be less than or equal to 10000"),
        (json!({"replicas": 10, "maxReplicas": 5}), "ask for fewer, or raise maxReplicas"),
        (json!({"replicas": 1, "minReplicas": 2}), "ask for more, or lower minReplicas"),
        (json!({"minReplicas": 6, "maxReplicas": 5}), "spec.minReplicas"),
        (json!({"rollout": {"maxAge": "30m"}}), "use a time of at least 1h"),
        (json!({"rollout": {"maxAge": "30d"}}), "such as 720h for 30 days"),
        (json!({"rollout": {"maxSurge": "2"}}), "without quotes"),
        (json!({"nodeStartupTimeout": "0s"}), "use a time above zero"),
        (json!({"autoscaling": "On"}), r#"supported values: "Detect", "Enabled", "Disabled""#),
        (json!({"scaleIn": {"maxParallel": 0}}), "use a number from 1"),
        (json!({"scaleIn": {"maxParallel": "150%"}}), "a share from 1% to 100%"),
        (json!({"scaleIn": {"drainTimeout": "2 days"}}), "such as 30m"),
        (json!({"scaleIn": {"drainTimeout": "0s"}}), "leave it out to wait for ever"),
        (json!({"scaleIn": {"whenNoRoom": "Stop"}}), r#"supported values: "Proceed", "Wait""#),
        (json!({"scaleIn": {"confirmAbove": -1}}), "use a number from 0"),
        (json!({"scaleIn": {"confirmAbove": "5"}}), "without quotes"),
        (json!({"scaleIn": {"confirmAbove": "101%"}}), "a share from 0% to 100%"),
        (json!({"scaleIn": {"loadBalancerDelay": "-5s"}}), "such as 0s or 1m30s"),
        (json!({"scaleIn": {"loadBalancerDelay": "30"}}), "such as 0s or 1m30s"),
        (json!({"replica": 3}), r#"unknown field "spec.replica""#),
    ] {
        let refusal =
            rig.kubectl("create -f -", &rig.manifest("bad", &group, spec.clone()).to_string()).unwrap_err();
        assert!(refusal.contains(expected), "{spec}: {refusal}");
    }
}

#[test]
fn scale_in_has_its_defaults_and_the_operator_reads_its_extremes() {
    let rig = Rig::start();
    let group = rig.cloud.add_group(Kind::Aws, GroupSpec::new("workers", 0));
    let pool = rig.pool("workers", &group, json!({"scaleIn": {}}));
    let defaults =
        ["whenNoRoom", "confirmAbove", "loadBalancerDelay"].map(|it| pool.spec("scaleIn")[it].take());
    assert_eq!(defaults, [json!("Proceed"), json!(5), json!("30s")]);
    for (above, delay) in [(json!(0), "0s"), (json!("0%"), "1m30s"), (json!("100%"), "99999h")] {
        pool.edit(
            json!({"scaleIn": {"whenNoRoom": "Wait", "confirmAbove": above, "loadBalancerDelay": delay}}),
        );
        pool.wait_ready();
    }
}

#[test]
fn a_pool_cannot_be_pointed_at_another_group() {
    let rig = Rig::without_operator();
    rig.pool("workers", &rig.cloud.add_group(Kind::Aws, GroupSpec::default()), json!({}));
    for spec in [
        json!({"aws": {"autoScalingGroup": "theirs"}}),
        json!({"aws": {"region": "eu-west-1"}}),
        json!({"aws": null, "eks": {"region": "us-east-1", "cluster": "a", "nodeGroup": "b"}}),
    ] {
        let refusal =
            rig.kubectl(&format!("patch mpool workers --type=merge -p {}", json!({"spec": spec})), "");
        assert!(refusal.unwrap_err().contains("create another pool"));
    }
}

#[test]
fn a_new_pool_has_no_count_and_does_not_look_healthy() {
    let rig = Rig::without_operator();
    let group = rig.cloud.add_group(Kind::Aws, GroupSpec::default());
    let pool = Pool::create(&rig, rig.manifest("workers", &group, json!({"replicas": null})));
    assert!(pool.get()["spec"].get("replicas").is_none());
    assert_eq!(pool.get()["status"], json!({"observedGeneration": -1}));
}
