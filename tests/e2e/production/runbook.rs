//! The pages whose commands are run as they stand.

use std::sync::Arc;

use machinepool_sim::{ControlPlane, GroupSpec, Kind, reference_pages};
use serde_json::json;

use super::tools::{follow_recipe, follow_recipes, read};
use crate::rig::{Pool, Rig};

#[test]
fn the_reference_pages_are_those_that_the_code_gives() {
    for (path, text) in reference_pages(env!("CARGO_BIN_EXE_machinepool").as_ref()).unwrap() {
        assert!(read(path) == text, "{path} has drifted: run `make generate`");
    }
    assert!(read("docs/reasons.md").contains("| `DeletionProtected` | The cloud protects"));
}

#[test]
fn the_tutorial_can_be_followed() {
    let rig = Rig::on(Arc::new(ControlPlane::start().unwrap()));
    rig.control_plane.install_crd().unwrap();
    rig.control_plane.start_controllers().unwrap();
    rig.operator.set_env("MACHINEPOOL_NAMESPACE", "default").start();
    let group = rig.group(Kind::Aws, GroupSpec::tutorial());
    let steps = [
        "1. Adopt a group",
        "2. Scale it",
        "3. Meet a blocked drain",
        "4. Let it finish",
        "5. Roll out an image",
        "6. Repair a machine",
    ];
    follow_recipes(&rig, "tutorial", &steps, &[]);
    assert_eq!((group.target(), group.removals().len()), (3, 5));
}

#[test]
fn the_how_tos_can_be_followed() {
    let rig = Rig::start();
    let [blue, green] =
        [("blue", 2), ("green", 0)].map(|(name, size)| rig.group(Kind::Aws, GroupSpec::new(name, size)));
    blue.set_tag("team", "web");
    let follow = |heading| {
        follow_recipe(
            &rig,
            "how-to",
            heading,
            &[("POOL", "blue"), ("REGION", "us-east-1"), ("TAG", "team=web"), ("POD", "report")],
        )
    };
    follow("Take a group over from Terraform");
    assert!(rig.cloud.writes().is_empty());
    let pool = Pool::named(&rig, "blue");
    follow("Make Flux and Argo CD wait for Nodes");
    rig.pod("report", &blue.machines()[0].node_name, json!({}));
    follow("Protect Jobs and local data");
    rig.pool("green", &green, json!({}));
    follow("Move to a new pool, blue/green");
    pool.wait_reason("DrainBlocked");
    assert_eq!(green.target(), 2);
    rig.kubectl("delete pod report --wait=false", "").unwrap();
    pool.wait_size(&blue, 0);
    follow("Run beside cluster-autoscaler");
    rig.until_eq(|| blue.bounds(), (2, 50));

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({"group": "keda.sh", "scope": "Namespaced", "names": {"kind": "ScaledObject", "plural": "scaledobjects"},
    "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}]});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "scaledobjects.keda.sh"}, "spec": spec});
    rig.kubectl("apply -f -", &crd.to_string()).unwrap();
    rig.until("KEDA's kind is served", || rig.kubectl("get scaledobjects", "").is_ok());
    follow("Scale from KEDA");
    pool.scale(3);
    pool.wait_size(&blue, 3);
}

#[test]
fn a_night_goes_as_the_runbook_says_with_a_stated_count() {
    night(false);
}

#[test]
fn a_night_goes_as_the_runbook_says_under_an_autoscaler() {
    night(true);
}

fn night(autoscaled: bool) {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    pool.edit(json!({"minReplicas": 1, "maxReplicas": 3}));
    group.set_autoscaler(autoscaled);
    pool.wait("its owner", |pool| pool["status"]["autoscaler"].is_object() == autoscaled);
    let follow = |heading| {
        follow_recipe(
            &rig,
            "troubleshooting",
            heading,
            &[
                ("POOL", "workers"),
                ("MIN", "4"),
                ("MAX", "6"),
                ("USUAL_MIN", "1"),
                ("UNTIL", "2999-01-01T00:00:00Z"),
            ],
        )
    };

    follow("Add capacity now");
    pool.wait_size(&group, 4);

    follow("Stop everything");
    pool.wait("a pause", |_| pool.condition("Paused")["status"] == "True");
    group.set_bounds(0, 6);
    pool.wait_reason("Paused");
    pool.assert_at_rest(&group);
    assert_eq!(group.bounds(), (0, 6));

    follow("Go on again");
    rig.until_eq(|| group.bounds(), (4, 6));

    follow("Give the count back");
    rig.until_eq(|| group.bounds(), (1, 6));
    group.set_target(5);
    pool.wait_size(&group, 5);
    pool.assert_at_rest(&group);
    assert!(group.removals().is_empty());
}

#[test]
fn a_new_template_is_rolled_out_as_the_how_to_says() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    pool.edit(json!({"rollout": {"minReady": "0s"}}));
    group.launch_asg_from_version("2");
    for heading in ["1. See what is outdated", "2. See what would happen", "3. Switch it on, and wait"] {
        follow_recipe(&rig, "rollouts", heading, &[("POOL", "workers")]);
    }
    assert_eq!((group.removals().len(), pool.status("upToDateReplicas")), (1, json!(1)));
    let removals = r#"removals_total{cause="Outdated"}"#;
    assert_eq!([removals, "drain_duration_seconds_count"].map(|it| rig.operator.metric(it)), [Some(1.0); 2]);
}

#[test]
fn nights_and_a_patch_window_are_set_up_as_the_how_to_says() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    let variables = [
        ("POOL", "workers"),
        ("REGION", "us-east-1"),
        ("GROUP", "workers"),
        ("UNTIL", "2999-01-01T00:00:00Z"),
    ];
    let recipes = ["1. Write the manifest", "2. See the week, and try a moment", "3. Apply it", "Work late"];
    follow_recipes(&rig, "schedules", &recipes, &variables);
    let pool = Pool::named(&rig, "workers");
    pool.wait_size(&group, 1);
    assert_eq!(pool.spec("rollout")["windows"][0]["timeZone"], "Europe/Berlin");
}
