//! Node groups on moto. It names a backing group but neither makes nor resizes it, so the tests do.

use serde_json::{Value, json};

use super::NODE_ROLE;
use crate::kinds::aws::moto::Moto;

fn add_cluster(moto: &Moto) {
    moto.call(
        "eks",
        "create_cluster",
        json!({"name": "main", "roleArn": NODE_ROLE, "resourcesVpcConfig": {}}),
    );
}

fn block(moto: &Moto) -> Value {
    json!({"region": moto.region, "cluster": "main", "nodeGroup": "workers"})
}

/// `null` if there is none.
fn node_group(moto: &Moto) -> Value {
    let name = json!({"clusterName": "main", "nodegroupName": "workers"});
    moto.try_call("eks", "describe_nodegroup", name)["nodegroup"].take()
}

fn add_backing_group(moto: &Moto) -> String {
    let name = node_group(moto)["resources"]["autoScalingGroups"][0]["name"].as_str().unwrap().to_owned();
    moto.add_group(&name, 2);
    name
}

#[test]
fn the_main_scenario_passes_on_moto() {
    let moto = Moto::start("eu-west-1");
    add_cluster(&moto);
    let definition = json!({
        "clusterName": "main",
        "nodegroupName": "workers",
        "nodeRole": NODE_ROLE,
        "subnets": ["subnet-0a"],
        "scalingConfig": {"minSize": 0, "desiredSize": 2, "maxSize": 10},
    });
    moto.call("eks", "create_nodegroup", definition);
    let backing = add_backing_group(&moto);
    moto.main_scenario(json!({"eks": block(&moto)}), &backing, |size| {
        moto.rig.until_eq(|| node_group(&moto)["scalingConfig"]["desiredSize"].take(), json!(size));
        moto.call_on(&backing, "set_desired_capacity", json!({"DesiredCapacity": size}));
    });
}

/// moto takes a node group's tags only at its creation.
#[test]
fn a_node_group_is_made_measured_tagged_and_deleted_on_moto() {
    let moto = Moto::start("eu-west-2");
    add_cluster(&moto);
    let mut block = block(&moto);
    block["definition"] = json!({
        "nodeRole": NODE_ROLE,
        "subnets": ["subnet-0a"],
        "instanceTypes": ["g4dn.xlarge"],
        "capacityType": "SPOT",
        "labels": {"tier": "gold"},
        "taints": [{"key": "gpu", "effect": "NoSchedule"}],
    });
    let spec = json!({"eks": block, "replicas": 2, "maxReplicas": 10, "tags": {"team": "data"}, "deletionPolicy": "Delete"});
    let pool = moto.pool(spec);
    moto.rig.until_eq(|| node_group(&moto)["tags"]["team"].take(), json!("data"));
    let backing = add_backing_group(&moto);
    moto.wait_size(&pool, &backing, 2);
    assert_eq!(moto.tag(&backing, "team"), "data");
    moto.rig
        .until_eq(|| pool.status("capacity"), json!({"cpu": "4", "memory": "16Gi", "nvidia.com/gpu": "1"}));

    pool.edit(json!({"eks": {"definition": {"labels": {"tier": "silver"}, "taints": []}}}));
    pool.wait_ready();
    let edited = node_group(&moto);
    assert_eq!([&edited["labels"], &edited["taints"]], [&json!({"tier": "silver"}), &json!([])]);

    pool.delete();
    pool.wait_gone();
    assert!(node_group(&moto).is_null());
    assert_eq!(moto.group(&backing)["Instances"], json!([]));
}
