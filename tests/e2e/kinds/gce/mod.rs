//! Google's managed instance groups.

mod credentials;
mod fittings;
mod life;
mod sizing;

use machinepool_sim::{Call, Group, Kind};
use serde_json::{Value, json};

use crate::contract::{Balancer, Fixture, contract};
use crate::rig::Rig;

contract!(FIXTURE);

pub const FIXTURE: Fixture = Fixture {
    kind: Kind::Gce,
    prepare: |_| {},
    bounds_need_autoscaler: true,
    definition: |_| json!({"instanceTemplate": "workers-v1", "zones": ["us-central1-a", "us-central1-b"]}),
    mendable_edit: || json!({"instanceTemplate": "workers-v2"}),
    refused_edit: || json!({"zones": ["us-central1-c"]}),
    renew: |group| group.renew_instance_template(),
    invalid_tag: "Team",
    tags_replace_machines: false,
    balancer: Some(|index| {
        let id = ["web", "api"][index].to_owned();
        Balancer { entry: json!({"targetPool": id}), id }
    }),
    policy: |name| role(&format!("gce-{name}")),
    audit,
};

/// The permissions of a custom role that we ship.
pub fn role(name: &str) -> Vec<String> {
    let path = machinepool_sim::workspace().join(format!("config/permissions/{name}.yaml"));
    let mut role: Value = serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    serde_json::from_value(role["includedPermissions"].take()).unwrap()
}

/// The check starts Python, so it is spared the cases that only read and resize: the others do both too.
pub fn audit(rig: &Rig) {
    let is_sizing =
        |operation: &str| operation.ends_with(".resize") || operation.ends_with(".deleteInstances");
    if !rig.cloud.writes().iter().all(|call| is_sizing(&call.operation)) {
        rig.operator.kill();
        rig.block_on(rig.cloud.check_google_traffic()).unwrap();
    }
}

fn written(rig: &Rig) -> Vec<String> {
    rig.cloud.writes().into_iter().map(|call| call.operation).collect()
}

/// The pool has no definition.
pub fn assert_outdated_machines_are_counted(kind: &Fixture, rig: &Rig) {
    let (group, pool) = kind.adopted(rig, 2);
    assert_eq!(pool.status("outdatedReplicas"), 0);
    group.renew_instance_template();
    pool.scale(3);
    pool.wait_size(&group, 3);
    assert_eq!(pool.status("outdatedReplicas"), 2);
}

/// At rest, a group's only call of its own lists its machines. `shared` are the calls besides the listing.
pub fn assert_reads_are_shared(rig: &Rig, groups: &[Group], shared: &[&str]) {
    const LISTING: &str = "instanceGroupManagers.list";
    const OWN: &str = "instanceGroupManagers.listManagedInstances";
    let start = rig.cloud.calls().len();
    rig.polls(&groups[0]);
    let calls = rig.cloud.calls().split_off(start);
    for call in &calls {
        assert!([&[LISTING, OWN][..], shared].concat().contains(&call.operation.as_str()), "{call:?}");
    }
    for group in groups {
        let naming = calls.iter().filter(|call| call.groups.iter().any(|name| name == group.name()));
        let count = |operation| naming.clone().filter(|call| call.operation == operation).count();
        assert!(count(OWN) <= count(LISTING) + 1, "{}", group.name());
    }
    let is_whole = |call: &Call| call.operation == LISTING && call.groups.len() == groups.len();
    // Rounds that outlast the interval drift apart, so this takes a longer one.
    rig.operator.set_env("MACHINEPOOL_POLL_INTERVAL", "5s").start();
    rig.until("one call lists every group", || rig.cloud.calls()[start..].iter().any(is_whole));
}
