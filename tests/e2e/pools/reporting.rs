//! Status tells the truth.

use machinepool_sim::{GroupSpec, Kind, LaunchFailure};
use serde_json::json;

use crate::rig::Rig;

#[test]
fn replaced_machines_show_without_any_word_from_kubernetes() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(3);
    let old = group.provider_ids();
    group.register_nodes(false);
    group.machines().iter().for_each(|machine| group.replace_machine(machine));
    rig.until("all three are new", || {
        let ids = group.provider_ids();
        ids.len() == 3 && !ids.iter().any(|id| old.contains(id)) && pool.spec("providerIDList") == json!(ids)
    });
}

#[test]
fn a_node_that_appears_brings_a_look_long_before_the_next_poll() {
    let rig = Rig::without_operator();
    rig.operator.set_env("MACHINEPOOL_POLL_INTERVAL", "1h").start();
    let spec = GroupSpec { region: Some("eu-north-1".into()), ..GroupSpec::new("workers", 1) };
    let group = rig.group(Kind::Aws, spec);
    let pool = rig.pool("workers", &group, json!({"autoscaling": "Enabled"}));
    pool.wait_size(&group, 1);
    group.set_target(2);
    pool.wait_size(&group, 2);
}

#[test]
fn machines_without_a_ready_node_are_named_and_not_removed() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(3);
    let machines = group.machines();
    rig.kubectl(&format!("delete node {}", machines[0].node_name), "").unwrap();
    rig.kubelet.set_dead(&machines[1].node_name, true);
    pool.wait("one ready Node", |pool| pool["status"]["readyReplicas"] == 1);
    let nodes_ready = pool.condition("NodesReady");
    let message = nodes_ready["message"].as_str().unwrap();
    assert_eq!(nodes_ready["status"], "False");
    assert!(message.contains(&format!("{} (InService; no Node)", machines[0].id)), "{message}");
    assert!(message.contains(&format!("Node {} is not Ready", machines[1].node_name)), "{message}");
    pool.wait_ready();
    pool.assert_at_rest(&group);
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_failed_launch_shows_in_the_clouds_words_and_clears_when_it_is_over() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    group.fail_launches(Some(LaunchFailure::NoCapacity));
    pool.scale(2);
    let message = pool.wait_reason("LaunchFailed");
    assert!(message.contains("1 of 2 machines") && message.contains("capacity"), "{message}");
    assert_eq!(pool.wait_event("LaunchFailed"), message);
    pool.assert_at_rest(&group);
    group.fail_launches(None);
    pool.wait_size(&group, 2);
}

#[test]
fn an_autoscalers_move_shows_in_scaling_and_leaves_ready_alone() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 2));
    let pool = rig.pool("workers", &group, json!({"autoscaling": "Enabled"}));
    pool.wait_size(&group, 2);
    group.hold_boots(true);
    group.set_target(4);
    rig.until_eq(|| pool.condition("Scaling")["status"].take(), json!("True"));
    assert_eq!(
        [pool.condition("Ready")["status"].take(), pool.condition("Reconciling")["status"].take()],
        ["True", "False"]
    );
}

#[test]
fn a_pool_of_thousands_lists_every_machine() {
    let rig = Rig::start();
    // Its own cloud has no kubelet, so that no Node is registered.
    let cloud = rig.block_on(machinepool_sim::Cloud::start()).unwrap();
    let group = cloud.add_group(Kind::Aws, GroupSpec::new("workers", 5000));
    for (name, value) in cloud.env() {
        rig.operator.set_env(&name, &value);
    }
    rig.operator.set_env("MACHINEPOOL_POLL_INTERVAL", "1h").start();
    let pool = rig.pool("workers", &group, json!({}));
    rig.kubectl("wait --for=condition=Ready mpool workers --timeout=90s", "").unwrap();
    rig.operator.kill();
    assert_eq!(pool.spec("providerIDList"), json!(group.provider_ids()));
    pool.delete();
}

#[test]
fn an_edit_that_the_api_server_refuses_shows_on_the_pool() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    rig.forbid(
        json!({"apiGroups": ["machinepool.dev"], "resources": ["machinepools"]}),
        "size(object.spec.providerIDList) > 1",
    );
    rig.until("the rule is in force", || {
        let patch = r#"{"spec":{"providerIDList":["a","b"]}}"#;
        rig.kubectl(&format!("patch mpool workers --dry-run=server --type=merge -p {patch}"), "").is_err()
    });
    pool.scale(2);
    assert!(pool.wait_reason("ClusterRefused").contains("cannot patch the pool"));
    rig.kubectl(&format!("delete validatingadmissionpolicybinding {}", rig.namespace), "").unwrap();
    pool.wait_size(&group, 2);
}
