//! What goes through GKE itself: the autoscaler, upgrades and the definition.

use machinepool_sim::{Cause, GroupSpec, Outcome};
use serde_json::{Value, json};

use super::FIXTURE;
use crate::kinds::gce::assert_outdated_machines_are_counted;
use crate::rig::Rig;

#[test]
fn the_autoscaler_is_switched_with_total_bounds() {
    FIXTURE.run(|kind, rig| {
        let (group, pool) = kind.adopted(rig, 1);
        pool.edit(json!({"autoscaling": "Enabled", "minReplicas": 1, "maxReplicas": 7}));
        rig.until_eq(|| (group.has_autoscaler(), group.bounds()), (true, (1, 7)));
        pool.wait_ready();
        pool.edit(json!({"autoscaling": "Disabled", "replicas": 2}));
        pool.wait_size(&group, 2);
        assert!(!group.has_autoscaler());
    });
}

#[test]
fn bounds_for_each_zone_become_totals_even_if_set_size_would_be_refused() {
    FIXTURE.run(|kind, rig| {
        let group = kind.group(rig, GroupSpec::new("workers", 3));
        group.autoscale_per_zone(1, 3);
        group.refuse_resize_under_autoscaler(true);
        let pool = rig.pool("workers", &group, json!({}));
        pool.wait_ready();
        assert_eq!([pool.status("minReplicas"), pool.status("maxReplicas")], [3, 9]);
        pool.edit(json!({"minReplicas": 4}));
        pool.wait_size(&group, 4);
        assert_eq!(group.bounds(), (4, 9));
    });
}

#[test]
fn writes_to_one_cluster_queue_however_it_says_that_it_is_busy() {
    FIXTURE.run(|kind, rig| {
        let groups = ["a", "b", "c", "d"].map(|name| kind.group(rig, GroupSpec::new(name, 0)));
        groups[..2].iter().for_each(|group| group.use_other_busy_error(true));
        groups[0].set_busy(true);
        let spec = json!({"autoscaling": "Enabled", "maxReplicas": 5});
        let pools = groups.each_ref().map(|group| rig.pool(group.name(), group, spec.clone()));
        for pool in &pools {
            pool.wait_reason("CloudBusy");
        }
        assert!(rig.cloud.writes().is_empty());

        groups[0].set_busy(false);
        for (pool, group) in pools.iter().zip(&groups) {
            pool.wait_ready();
            assert!(group.has_autoscaler());
        }
        assert_eq!(rig.cloud.writes().iter().filter(|call| call.outcome == Outcome::Ok).count(), 4);
    });
}

#[test]
fn upgrades_that_raise_the_target_are_listed_and_not_corrected() {
    FIXTURE.run(|kind, rig| {
        let (group, pool) = kind.adopted(rig, 3);
        let lists = |machines: usize| {
            rig.until_eq(|| pool.spec("providerIDList").as_array().map(Vec::len), Some(machines));
            pool.wait_reason("UpgradeInProgress");
        };
        group.count_surge_in_target_size(true);
        group.set_upgrading(1);
        lists(4);
        group.set_upgrading(0);
        pool.wait_size(&group, 3);

        group.start_blue_green_upgrade();
        lists(6);
        group.finish_blue_green_upgrade();
        pool.wait_size(&group, 3);
        assert!(rig.cloud.writes().is_empty());
    });
}

#[test]
fn a_blue_green_upgrade_does_not_double_the_count_that_a_pool_follows() {
    FIXTURE.run(|kind, rig| {
        let group = kind.group(rig, GroupSpec::new("workers", 1));
        let pool = rig.pool("workers", &group, json!({}));
        pool.wait_size(&group, 1);
        group.start_blue_green_upgrade();
        pool.wait_reason("UpgradeInProgress");
        rig.until_eq(|| pool.status("replicas"), json!(2));
        assert_eq!(pool.spec("replicas"), 1);
    });
}

#[test]
fn a_tag_waits_until_the_node_pool_is_empty_while_scaling_goes_on() {
    FIXTURE.run(|kind, rig| {
        let (group, pool) = kind.adopted(rig, 2);
        pool.edit(json!({"tags": {"team": "data"}}));
        assert!(pool.wait_reason("DefinitionRefused").contains("team"));
        pool.scale(3);
        rig.until_eq(|| pool.status("readyReplicas"), json!(3));
        assert!(group.tags().is_empty() && group.removals().is_empty());

        pool.edit(json!({"replicas": 0, "scaleIn": {"drain": "Skip", "maxParallel": 3}}));
        pool.wait_size(&group, 0);
        assert_eq!(group.tags()["team"], "data");
        let removals = group.removals();
        assert!(removals.iter().all(|removal| removal.cause == Cause::ByName), "{removals:?}");
    });
}

#[test]
fn labels_and_taints_change_in_place_beside_those_of_the_sandbox() {
    FIXTURE.run(|kind, rig| {
        let (group, pool) = kind.adopted(rig, 1);
        group.use_sandbox();
        let taints = json!([{"key": "batch", "effect": "NoSchedule"}]);
        pool.edit(kind.in_block(json!({"definition": {"labels": {"tier": "web"}, "taints": taints}})));
        rig.until("both are sent", || rig.cloud.writes().len() >= 2);
        let writes = rig.cloud.writes();
        assert!(!writes[0].params.contains_key("nodeVersion") && !writes[0].params.contains_key("imageType"));
        assert_eq!(writes[0].params["labels"], r#"{"labels":{"tier":"web"}}"#);
        assert!(writes[1].params["taints"].contains("NO_SCHEDULE"));
        pool.wait_ready();
        pool.assert_at_rest(&group);
        assert!(group.removals().is_empty());
    });
}

#[test]
fn a_node_pool_grows_while_another_of_its_cluster_is_upgraded() {
    FIXTURE.run(|kind, rig| {
        let other = kind.group(rig, GroupSpec::new("other", 0));
        let (group, pool) = kind.adopted(rig, 1);
        other.set_upgrading(1);
        pool.scale(3);
        pool.wait_size(&group, 3);

        pool.edit(json!({"autoscaling": "Enabled", "maxReplicas": 5}));
        pool.wait_reason("CloudBusy");
        assert!(rig.cloud.writes().iter().all(|call| call.operation == "instanceGroupManagers.resize"));
        other.set_upgrading(0);
        rig.until("the autoscaler is on", || group.has_autoscaler());
    });
}

#[test]
fn an_autopilot_cluster_is_left_out_of_an_import_and_refused_to_a_pool() {
    FIXTURE.run(|kind, rig| {
        let standard = kind.group(rig, GroupSpec::new("workers", 0));
        let autopilot = kind.group(rig, GroupSpec { cluster: "auto".into(), ..GroupSpec::new("pool-1", 0) });
        autopilot.use_autopilot();
        let block = standard.spec_block();
        for searched in ["gke", "gce"] {
            let project = block["gke"]["project"].as_str().unwrap();
            let mut import = rig.operator.command();
            let output =
                import.args(["import", searched, "--project", project, "-o", "json"]).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let list: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!((&list["items"][0]["spec"], &list["items"][1]), (&block, &Value::Null));
        }
        assert!(rig.pool("auto", &autopilot, json!({})).wait_reason("CloudRefused").contains("Autopilot"));
    });
}

#[test]
fn a_template_that_someone_else_renews_leaves_machines_outdated() {
    FIXTURE.run(assert_outdated_machines_are_counted);
}

#[test]
fn an_autoscaled_pool_is_made_from_a_full_definition_at_its_minimum() {
    FIXTURE.run(|kind, rig| {
        let group = rig.tracked(rig.cloud.absent_group(kind.kind, "workers"));
        let definition = json!({
            "machineType": "t2a-standard-2",
            "zones": ["us-central1-b", "us-central1-a"],
            "diskSizeGb": 50,
            "spot": true,
            "taints": [{"key": "batch", "value": "yes", "effect": "NoExecute"}],
        });
        let spec =
            json!({"autoscaling": "Enabled", "minReplicas": 3, "maxReplicas": 8, "gke": {"definition": definition}});
        let pool = rig.pool("workers", &group, spec);
        pool.wait_size(&group, 3);
        assert_eq!((group.has_autoscaler(), group.bounds(), group.zone_targets().len()), (true, (3, 8), 2));
        assert!(group.removals().is_empty());
    });
}

#[test]
fn a_zonal_cluster_is_found_and_a_missing_one_is_named() {
    FIXTURE.run(|kind, rig| {
        let region = Some("us-central1-b".to_owned());
        let group = kind.group(rig, GroupSpec { region, zones: 1, ..GroupSpec::new("workers", 0) });
        rig.pool("workers", &group, json!({"replicas": 1})).wait_size(&group, 1);
        let lost = rig.pool("lost", &group, kind.in_block(json!({"cluster": "other"})));
        assert!(lost.wait_reason("GroupNotFound").contains("no cluster other"));
    });
}

#[test]
fn tags_recreate_nodes_once_the_pool_allows_that() {
    let rig = Rig::start();
    let (group, pool) = FIXTURE.adopted(&rig, 1);
    pool.edit(json!({"tags": {"team": "data"}}));
    assert!(pool.wait_reason("DefinitionRefused").contains("rollout.outdated: Replace"));
    pool.edit(json!({"rollout": {"outdated": "Replace"}}));
    rig.until("the machine is replaced", || !group.removals().is_empty());
    pool.wait_size(&group, 1);
    rig.polls(&group);
    let [update] = rig.cloud.writes().try_into().unwrap();
    assert!(update.params["resourceLabels"].contains("goog-gke-node-pool-provisioning-model"));
    assert_eq!(group.tags()["team"], "data");
}
