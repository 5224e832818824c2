//! Auto Scaling groups on moto.

use machinepool_sim::{Notice, aws_event};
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

#[test]
fn a_notice_is_taken_from_a_queue_and_the_hook_is_made_on_moto() {
    let moto = Moto::start("eu-north-1");
    moto.add_group("workers", 1);
    let url = moto.call("sqs", "create_queue", json!({"QueueName": "notices"}))["QueueUrl"].take();
    let named = format!("http://sqs.{}.localhost/123456789012/notices", moto.region);
    moto.rig.operator.set_env("MACHINEPOOL_AWS_INTERRUPTION_QUEUE", &named).start();
    let interruptions = json!({"spot": "Drain", "cloudScaleIn": "Drain"});
    let pool = moto.pool(json!({"aws": {"region": moto.region, "autoScalingGroup": "workers"}, "interruptions": interruptions}));
    let id = moto.wait_size(&pool, "workers", 1).remove(0);
    let hooks =
        moto.call("autoscaling", "describe_lifecycle_hooks", json!({"AutoScalingGroupName": "workers"}));
    assert_eq!(hooks["LifecycleHooks"][0]["LifecycleHookName"], "machinepool");

    for body in ["nonsense".to_owned(), aws_event(id.rsplit('/').next().unwrap(), Notice::Spot)] {
        moto.call("sqs", "send_message", json!({"QueueUrl": url, "MessageBody": body}));
    }
    pool.wait("the notice", |pool| pool["status"]["departures"][0]["cause"] == "Interrupted");
    let counts = json!({"ApproximateNumberOfMessages": "0", "ApproximateNumberOfMessagesNotVisible": "0"});
    let query =
        json!({"QueueUrl": url, "AttributeNames": Vec::from_iter(counts.as_object().unwrap().keys())});
    moto.rig.until_eq(
        || moto.call("sqs", "get_queue_attributes", query.clone())["Attributes"].take(),
        counts.clone(),
    );
}
