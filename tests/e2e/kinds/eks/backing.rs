//! The Auto Scaling group behind a node group.

use std::collections::BTreeSet;

use machinepool_sim::{Fault, GroupSpec, Kind, Scope};
use serde_json::json;

use super::FIXTURE;
use crate::kinds::aws::calls_of;
use crate::rig::{Pool, Rig};

#[test]
fn an_aws_pool_for_the_backing_group_is_the_same_claim() {
    let rig = Rig::start();
    let (group, pool) = FIXTURE.adopted(&rig, 2);
    let mut manifest = rig.manifest("backing", &group, json!({}));
    let block = json!({"region": "us-east-1", "autoScalingGroup": group.auto_scaling_group()});
    manifest["spec"] = json!({"aws": block, "replicas": 5, "autoscaling": "Disabled"});
    assert!(Pool::create(&rig, manifest).wait_reason("GroupAlreadyClaimed").contains("workers"));
    pool.scale(3);
    pool.wait_size(&group, 3);
}

#[test]
fn a_lost_backing_group_is_missing_and_not_empty() {
    let rig = Rig::start();
    let (group, pool) = FIXTURE.adopted(&rig, 2);
    group.lose_backing_group(true);
    assert!(pool.wait_reason("GroupNotFound").contains("its Auto Scaling group is gone"));
    assert_eq!(pool.spec("providerIDList"), json!(group.provider_ids()));

    pool.edit(FIXTURE.in_block(json!({"definition": (FIXTURE.definition)(&group)})));
    assert!(pool.wait_reason("CloudRefused").contains("Delete the node group"));
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn at_rest_a_node_group_costs_one_call_and_shares_the_rest() {
    let rig = Rig::without_operator();
    let groups = [(Kind::Aws, "plain"), (Kind::Eks, "one"), (Kind::Eks, "two")].map(|(kind, name)| {
        // No other test's Nodes are in this region, so none asks for a look.
        rig.group(kind, GroupSpec { region: Some("eu-south-1".into()), ..GroupSpec::new(name, 0) })
    });
    let pools = groups.each_ref().map(|group| rig.pool(group.name(), group, json!({})));
    rig.operator.start();
    for pool in &pools {
        pool.wait_capacity();
    }

    let earlier = rig.cloud.calls().len();
    rig.polls(&groups[0]);
    let calls = rig.cloud.calls().split_off(earlier);
    let operations: BTreeSet<_> = calls.iter().map(|call| call.operation.as_str()).collect();
    let expected =
        ["DescribeAutoScalingGroups", "DescribeNodegroup", "DescribePolicies", "DescribeScheduledActions"];
    assert_eq!(operations, expected.into());
    let batches = calls.iter().filter(|call| call.operation == expected[0]).count();
    assert!(calls.len() <= (batches + 1) * 5, "{calls:?}");

    // Rounds that outlast the interval drift apart, so this takes a longer one.
    rig.operator.set_env("MACHINEPOOL_POLL_INTERVAL", "5s").start();
    rig.until("one call describes every group", || {
        calls_of(&rig, expected[0]).iter().any(|call| call.groups.len() == groups.len())
    });
}

#[test]
fn a_node_group_that_hangs_does_not_keep_the_others_from_being_read() {
    let rig = Rig::without_operator();
    let groups = ["stuck", "fine"].map(|name| FIXTURE.group(&rig, GroupSpec::new(name, 1)));
    rig.cloud.inject(Fault::Hang, Scope::operation("DescribeNodegroup").group(&groups[0]));
    let [_, fine] = groups.each_ref().map(|group| rig.pool(group.name(), group, json!({})));
    rig.operator.start();
    fine.wait_size(&groups[1], 1);

    let (hung, read) = (calls_of(&rig, "DescribeNodegroup"), calls_of(&rig, "DescribeAutoScalingGroups"));
    // A call that hangs is given up after 15 seconds.
    assert!((read[0].at - hung[0].at).as_secs() < 15);
}
