//! Repairing machines.

use machinepool_sim::GroupSpec;
use serde_json::json;

use super::Fixture;
use crate::rig::Rig;

pub fn a_dead_node_is_replaced_once_the_brake_lifts(kind: &Fixture, rig: &Rig) {
    let group = kind.group(rig, GroupSpec { max: 3, ..GroupSpec::new("workers", 3) });
    let repair = json!({"unhealthy": "Replace", "notReadyAfter": "2s", "drainTimeout": "1s"});
    let pool = rig.pool("workers", &group, json!({"replicas": 3, "rollout": {"minReady": "0s"}}));
    pool.wait_size(&group, 3);
    let [dead, spared, _] = group.machines().try_into().unwrap();
    rig.pod("lone", &dead.node_name, json!({"metadata": {"ownerReferences": []}}));
    for machine in [&dead, &spared] {
        rig.kubelet.set_dead(&machine.node_name, true);
    }
    pool.wait("two dead Nodes", |pool| pool["status"]["readyReplicas"] == 1);

    pool.edit(json!({"repair": repair}));
    assert!(pool.wait_reason("RepairSuspended").contains("2 of the pool's 3 machines are ill"));
    assert!(group.removals().is_empty());

    rig.kubelet.set_dead(&spared.node_name, false);
    pool.wait_up_to_date(&group, 1);
    pool.wait_size(&group, 3);
    assert_eq!(group.removals()[0].machine.id, dead.id);
    assert!(pool.wait_event("MachinesChosen").contains("its Node is NotReady"));
    assert_eq!(rig.operator.metric(r#"removals_total{cause="Unhealthy"}"#), Some(1.0));
}
