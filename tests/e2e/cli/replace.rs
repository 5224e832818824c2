use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use super::{pipe, run};
use crate::rig::Rig;

#[test]
fn a_node_and_then_a_whole_pool_are_replaced() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    pool.edit(json!({"rollout": {"minReady": "0s"}}));
    rig.pod_on_each(&group);
    let node = group.machines().swap_remove(1).node_name;

    run(&rig, "replace").exits(2);
    run(&rig, &format!("replace {node} typo")).exits(1).says("there is no Node typo");
    run(&rig, "replace --pool typo").exits(1).says("there is no pool typo");
    run(&rig, &format!("replace {node} --dry-run"))
        .exits(0)
        .prints("1 machine; the group has at most 3")
        .prints("evict pod");
    rig.assert_unmarked(&node);

    run(&rig, &format!("replace node/{node} --watch --timeout 90s"))
        .exits(0)
        .says("rollout: 0 done, 1 in flight, 0 left");
    assert_eq!(group.removals().into_iter().map(|it| it.machine.node_name).collect::<Vec<_>>(), [node]);

    run(&rig, "replace --pool workers -w --timeout 90s").exits(0).prints("2 machines to replace");
    pool.wait_up_to_date(&group, 3);
    rig.assert_unharmed(&group);
}

#[test]
fn plan_and_status_show_outdated_machines_before_anything_is_replaced() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(4);
    let machines = group.machines();
    group.protect(&machines[0], true);
    rig.pod("lone", &machines[1].node_name, json!({"metadata": {"ownerReferences": []}}));
    rig.pod("web", &machines[2].node_name, json!({}));
    group.launch_asg_from_version("2");
    pool.wait("the count", |pool| pool["status"]["upToDateReplicas"] == 0);

    run(&rig, "status workers").exits(0).prints("Ready, outdated   v1.34.3");
    assert!(rig.kubectl("get mpool", "").unwrap().contains("UP-TO-DATE"));
    run(&rig, "plan workers").exits(0);
    let manifest = rig
        .manifest("workers", &group, json!({"rollout": {"outdated": "Replace", "maxSurge": 5}}))
        .to_string();
    pipe(&rig, "plan -f -", &manifest)
        .exits(1)
        .prints("the group has at most 5")
        .prints("(it is protected)")
        .prints("has no controller");
    let rollout = pipe(&rig, "plan -f - -o json", &manifest).json()["pools"][0]["rollout"].take();
    assert_eq!(rollout["order"].as_array().unwrap().len(), 2, "{rollout}");
    run(&rig, &format!("replace {}", machines[0].node_name)).exits(1).says("no machine would be replaced");
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn plan_shows_what_switching_repair_on_would_replace() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(3);
    let manifest = rig
        .manifest("workers", &group, json!({"replicas": 3, "repair": {"unhealthy": "Replace"}}))
        .to_string();
    pipe(&rig, "plan -f -", &manifest).exits(0);
    for (dead, expected) in [(0, "its Node is NotReady"), (1, "RepairSuspended")] {
        rig.kubelet.set_dead(&group.machines()[dead].node_name, true);
        pool.wait("a dead Node", |pool| pool["status"]["readyReplicas"] == 2 - dead);
        pipe(&rig, "plan -f -", &manifest).exits(1).prints(expected);
    }
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_machine_that_is_slow_to_go_is_not_both_done_and_left() {
    let rig = Rig::start();
    let group = rig.group(Kind::Gke, GroupSpec::new("workers", 2));
    rig.pool("workers", &group, json!({"replicas": 2, "rollout": {"minReady": "0s"}})).wait_size(&group, 2);

    let ran = run(&rig, "replace --pool workers -w --timeout 90s").exits(0).says("1 done");
    for (_, progress) in ran.err.lines().filter_map(|line| line.split_once("rollout: ")) {
        assert_eq!(progress.split(' ').flat_map(str::parse::<u32>).sum::<u32>(), 2, "{}", ran.err);
    }
}
