//! Auto Scaling groups on moto.

use serde_json::json;

use super::moto::Moto;

#[test]
fn the_main_scenario_passes_on_moto() {
    let moto = Moto::start("us-west-1");
    moto.add_group("workers", 2);
    moto.main_scenario(
        json!({"aws": {"region": moto.region, "autoScalingGroup": "workers"}}),
        "workers",
        |_| {},
    );
}

#[test]
fn a_group_is_made_measured_tagged_and_deleted_on_moto() {
    let moto = Moto::start("us-west-2");
    let definition = json!({"launchTemplate": {"name": "nodes", "version": "1"}, "zones": ["us-west-2a"]});
    let pool = moto.pool(json!({
        "aws": {"region": moto.region, "autoScalingGroup": "workers", "definition": definition},
        "replicas": 0,
        "maxReplicas": 3,
        "tags": {"team": "data"},
        "deletionPolicy": "Delete",
    }));
    moto.wait_size(&pool, "workers", 0);
    assert_eq!(moto.tag("workers", "team"), "data");
    moto.rig.until_eq(|| pool.status("capacity"), json!({"cpu": "2", "memory": "8Gi"}));
    assert_eq!(pool.status("nodeInfo"), json!({"architecture": "amd64"}));

    pool.edit(json!({"replicas": 2, "tags": {"team": null, "tier": "gold"}}));
    moto.wait_size(&pool, "workers", 2);
    assert_eq!([moto.tag("workers", "team"), moto.tag("workers", "tier")], [json!(null), json!("gold")]);

    pool.delete();
    pool.wait_gone();
    assert!(moto.group("workers").is_null());
}
