//! Launch templates, capacity and tags.

use machinepool_sim::{Fault, GroupSpec, Kind, Scope};
use serde_json::{Value, json};

use super::{FIXTURE, calls_of};
use crate::rig::Rig;

fn on_version(version: &str) -> Value {
    let template = json!({"name": "nodes", "version": version});
    let zones = ["us-east-1c", "us-east-1b", "us-east-1a"];
    json!({"aws": {"definition": {"launchTemplate": template, "zones": zones}}})
}

#[test]
fn machines_on_an_older_template_are_counted_and_not_replaced() {
    let rig = Rig::start();
    let group = FIXTURE.group(&rig, GroupSpec::new("workers", 2));
    let pool = rig.pool("workers", &group, on_version("1"));
    let outdated = || pool.status("outdatedReplicas");
    rig.until_eq(outdated, json!(0));
    pool.edit(on_version("2"));
    rig.until_eq(outdated, json!(2));
    pool.scale(3);
    pool.wait_size(&group, 3);
    assert_eq!(outdated(), 2);

    group.add_template_version();
    group.add_template_version();
    pool.edit(on_version("$Latest"));
    rig.until_eq(outdated, json!(3));
    pool.wait_ready();
    rig.polls(&group);
    let look_ups = calls_of(&rig, "DescribeLaunchTemplateVersions").len();
    pool.assert_at_rest(&group);
    assert_eq!(calls_of(&rig, "DescribeLaunchTemplateVersions").len(), look_ups);
    assert!(group.removals().is_empty());
}

#[test]
fn a_template_that_another_tool_moved_is_noticed_without_a_definition() {
    let rig = Rig::start();
    for kind in [Kind::Aws, Kind::Eks] {
        let group = rig.group(kind, GroupSpec::new(&kind.name(), 2));
        let pool = rig.pool(group.name(), &group, json!({}));
        rig.until_eq(|| pool.status("outdatedReplicas"), json!(0));
        group.launch_asg_from_version("2");
        rig.until_eq(|| pool.status("outdatedReplicas"), json!(2));
        group.replace_machine(&group.machines()[0]);
        rig.until_eq(|| pool.status("outdatedReplicas"), json!(1));

        // What an alias stands for would cost a call.
        group.launch_asg_from_version("$Latest");
        rig.until_eq(|| pool.status("outdatedReplicas"), Value::Null);
    }
    let look_ups = calls_of(&rig, "DescribeLaunchTemplateVersions");
    assert!(look_ups.iter().all(|call| call.params["LaunchTemplateVersion.1"] != "$Latest"), "{look_ups:?}");
}

#[test]
fn a_new_template_keeps_the_mixed_instances_policy() {
    let rig = Rig::start();
    let group = FIXTURE.group(&rig, GroupSpec::new("workers", 1));
    group.set_weight(1);
    let pool = rig.pool("workers", &group, on_version("2"));
    rig.until_eq(|| pool.status("outdatedReplicas"), json!(1));
    let sent = rig.cloud.writes().remove(0).params;
    assert_eq!(sent["MixedInstancesPolicy.LaunchTemplate.Overrides.member.1.InstanceType"], "m6i.large");
    assert!(!sent.contains_key("LaunchTemplate.Version"), "{sent:?}");
}

#[test]
fn capacity_tells_of_gpus_and_follows_the_instance_type() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    rig.until_eq(|| pool.status("capacity"), json!({"cpu": "2", "memory": "8Gi"}));
    group.set_instance_type("g5g.xlarge");
    rig.until_eq(|| pool.status("capacity"), json!({"cpu": "4", "memory": "8Gi", "nvidia.com/gpu": "1"}));
    assert_eq!(pool.status("nodeInfo"), json!({"architecture": "arm64"}));
    assert!(calls_of(&rig, "DescribeLaunchTemplateVersions").is_empty());
}

#[test]
fn a_pool_works_while_ec2_refuses_or_hangs() {
    let rig = Rig::start();
    rig.cloud.inject(Fault::Forbidden, Scope::operation("DescribeInstanceTypes"));
    rig.cloud.inject(Fault::Hang, Scope::operation("DescribeLaunchTemplateVersions"));
    let group = FIXTURE.group(&rig, GroupSpec::new("workers", 1));
    let pool = rig.pool("workers", &group, on_version("$Latest"));
    pool.scale(2);
    pool.wait_size(&group, 2);
    assert_eq!([pool.status("capacity"), pool.status("outdatedReplicas")], [Value::Null, Value::Null]);
    rig.until("the refusal is logged", || rig.operator.log().contains("UnauthorizedOperation"));
}

#[test]
fn ec2_can_have_an_endpoint_of_its_own() {
    let (rig, elsewhere) = (Rig::without_operator(), Rig::without_operator());
    rig.operator.set_env("AWS_ENDPOINT_URL_EC2", elsewhere.cloud.url()).start();
    rig.adopted(1);
    rig.until("EC2 is asked there", || !calls_of(&elsewhere, "DescribeInstanceTypes").is_empty());
    assert!(calls_of(&rig, "DescribeInstanceTypes").is_empty());
}

#[test]
fn many_tags_go_in_batches_and_all_reach_new_machines() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(0);
    let tags: Value = (0..30).map(|index| (format!("key-{index}"), "value")).collect();
    pool.edit(json!({"tags": tags}));
    rig.until_eq(|| json!(group.tags_at_launch()), tags.clone());
    pool.wait_ready();
    group.stop_propagating("key-7");
    rig.until_eq(|| json!(group.tags_at_launch()), tags);

    pool.edit(json!({"tags": null}));
    rig.until("no tag is left", || group.tags().is_empty());
}

#[test]
fn what_would_make_aws_replace_machines_waits_for_the_pool_to_allow_that() {
    let rig = Rig::start();
    let group = rig.tracked(rig.cloud.absent_group(Kind::Aws, "workers"));
    let definition = json!({"launchTemplate": {"name": "nodes", "version": "1"}, "subnets": ["subnet-0a"]});
    let pool = rig.pool("workers", &group, json!({"replicas": 1, "aws": {"definition": definition}}));
    pool.wait_size(&group, 1);
    let sent = |name: &str| {
        rig.cloud.writes().iter().filter(|call| call.params.keys().any(|it| it.ends_with(name))).count()
    };
    pool.edit(json!({"aws": {"definition": {"subnets": ["subnet-1a"]}}}));
    rig.until_eq(|| sent("VPCZoneIdentifier"), 2);

    let spot = json!({"instancesDistribution": {"onDemandPercentageAboveBaseCapacity": 0}});
    pool.edit(json!({"aws": {"definition": {"subnets": ["subnet-1b"], "mixedInstancesPolicy": spot}}}));
    assert!(pool.wait_reason("DefinitionRefused").contains("from 100 to 0, subnets from"));
    assert_eq!((sent("VPCZoneIdentifier"), sent("AboveBaseCapacity")), (2, 0));
    pool.edit(json!({"rollout": {"outdated": "Replace"}}));
    rig.until_eq(|| (sent("VPCZoneIdentifier"), sent("AboveBaseCapacity")), (3, 1));
}
