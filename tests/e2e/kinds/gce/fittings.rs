//! Pod routes and shared disks.

use machinepool_sim::{Group, GroupSpec, Kind, workspace};
use serde_json::{Value, json};

use super::FIXTURE;
use crate::cli::pipe;
use crate::rig::{Pool, Rig};

const LABEL: &str = "disk.machinepool.dev/models";

fn wait_fitted(rig: &Rig, pool: &Pool, group: &Group, size: u32) {
    pool.wait_size(group, size);
    rig.until_eq(
        || [pool.status("podRoutes"), pool.status("disks")],
        [json!({"inPlace": size}), json!({"inPlace": size})],
    );
    rig.until_eq(
        || rig.cloud.gce_routes(),
        group.machines().into_iter().map(|it| (it.pod_range(), it.id)).collect(),
    );
    for machine in group.machines() {
        assert_eq!(rig.cloud.gce_disks(&machine), ["weights READ_ONLY"]);
        rig.until("the Node says so", || {
            let node = rig.node(&machine.node_name).unwrap();
            let mut conditions = node["status"]["conditions"].as_array().unwrap().iter();
            node["metadata"]["labels"][LABEL] == "true"
                && conditions.any(|it| it["type"] == "NetworkUnavailable" && it["status"] == "False")
        });
    }
}

#[test]
fn both_follow_a_growth_a_rollout_a_shrink_and_a_deletion() {
    FIXTURE.run(|_, rig| {
        rig.cloud.add_gce_disk("models", "us-central1", 10);
        rig.cloud.add_gce_disk("models", "us-central1-c", 10);
        let group = rig.group(Kind::Gce, GroupSpec::new("workers", 2));
        let sample =
            std::fs::read_to_string(workspace().join("config/samples/gce-routes-and-disks.yaml")).unwrap();
        let mut spec = serde_saphyr::from_str::<Value>(&sample).unwrap()["spec"].take();
        json_patch::merge(&mut spec, &group.spec_block());
        json_patch::merge(
            &mut spec,
            &json!({"replicas": 2, "gce": {"podRoutes": {"clusterCIDR": "10.0.0.0/8"}}}),
        );
        let first = group.machines().swap_remove(0);
        rig.until("its Node", || rig.node(&first.node_name).is_some());
        let plan = pipe(rig, "plan -f -", rig.manifest("workers", &group, spec.clone()).to_string()).exits(1);
        plan.prints(&format!("route {} to {}", first.pod_range(), first.id)).prints("attach disk models to");
        let pool = rig.pool("workers", &group, spec);
        wait_fitted(rig, &pool, &group, 2);
        pool.assert_at_rest(&group);

        pool.scale(3);
        wait_fitted(rig, &pool, &group, 3);
        pool.edit(json!({"rollout": {"outdated": "Replace", "maxSurge": 2, "minReady": "0s"}}));
        group.renew_instance_template();
        pool.wait_up_to_date(&group, 3);
        wait_fitted(rig, &pool, &group, 3);
        pool.scale(2);
        wait_fitted(rig, &pool, &group, 2);

        rig.operator.kill();
        group.replace_machine(&group.machines()[0]);
        rig.until("another machine", || {
            group.machines().len() == 2
                && group
                    .removals()
                    .iter()
                    .all(|it| group.machines().iter().all(|other| other.id != it.machine.id))
        });
        rig.operator.start();
        wait_fitted(rig, &pool, &group, 2);

        pool.edit(json!({"deletionPolicy": "Delete", "gce": {"podRoutes": null, "disks": null}}));
        rig.until("the disks are detached", || {
            group.machines().iter().all(|it| rig.cloud.gce_disks(it).is_empty())
        });
        assert!(
            group
                .machines()
                .iter()
                .all(|it| rig.node(&it.node_name).unwrap()["metadata"]["labels"][LABEL].is_null())
        );
        assert_eq!(rig.cloud.gce_routes().len(), 2);
        pool.delete();
        pool.wait_gone();
        assert!(rig.cloud.gce_routes().is_empty() && !group.exists());
    });
}

#[test]
fn each_obstacle_is_reported_with_its_cure_and_the_other_machines_go_on() {
    FIXTURE.run(|kind, rig| {
        let (group, pool) = kind.adopted(rig, 3);
        let says =
            |words: &str| pool.wait(words, |pool| pool["status"]["conditions"].to_string().contains(words));
        rig.cloud.set_gce_network(false, false);
        rig.cloud.limit_gce_routes(Some(2));
        pool.edit(json!({"gce": {"podRoutes": {"clusterCIDR": "10.0.0.0/8"}}}));
        says("Set canIpForward");
        rig.cloud.set_gce_network(true, true);
        says("Shared VPC");
        rig.cloud.set_gce_network(true, false);
        says("quota of static routes");
        rig.until_eq(|| pool.status("podRoutes")["inPlace"].take(), json!(2));
        rig.cloud.limit_gce_routes(None);
        pool.wait_size(&group, 3);

        rig.cloud.add_gce_disk("models", "us-central1", 1);
        pool.edit(json!({"gce": {"disks": [{"name": "models"}]}}));
        says("there is no such disk in us-central1-c");
        says("is already being used by");
        rig.until_eq(|| pool.status("disks")["inPlace"].take(), json!(1));
        pool.scale(4);
        rig.until_eq(|| group.target(), 4);
    });
}

#[test]
fn a_range_or_a_device_name_that_cannot_work_is_refused() {
    let rig = Rig::without_operator();
    let group = rig.cloud.add_group(Kind::Gce, GroupSpec::default());
    for (fields, expected) in [
        (json!({"podRoutes": {"clusterCIDR": "10.244.0.0"}}), "use an IPv4 range"),
        (json!({"podRoutes": {"clusterCIDR": "fd00::/48"}}), "use an IPv4 range"),
        (json!({"podRoutes": {"clusterCIDR": "0.0.0.0/0"}}), "use an IPv4 range"),
        (json!({"disks": [{"name": "a"}, {"name": "b", "deviceName": "a"}]}), "a device name of its own"),
    ] {
        let refusal = rig
            .kubectl("apply -f -", &rig.manifest("workers", &group, json!({"gce": fields})).to_string())
            .unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
