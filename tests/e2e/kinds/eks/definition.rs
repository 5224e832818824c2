//! Labels, taints and tags.

use machinepool_sim::{GroupSpec, Kind};
use serde_json::{Value, json};

use super::{FIXTURE, NODE_ROLE};
use crate::kinds::aws::calls_of;
use crate::rig::Rig;

#[test]
fn labels_and_taints_are_whole_lists_and_left_alone_when_unset() {
    let rig = Rig::start();
    let group = FIXTURE.group(&rig, GroupSpec::new("workers", 1));
    let taint = |key, value, effect| json!({"key": key, "value": value, "effect": effect});
    let definition = json!({
        "nodeRole": NODE_ROLE,
        "subnets": ["subnet-0a"],
        "labels": {"team": "data", "tier": "gold"},
        "taints": [taint("gpu", "small", "NoSchedule"), taint("spot", "", "NoExecute")],
    });
    let pool = rig.pool("workers", &group, FIXTURE.in_block(json!({"definition": definition})));
    let edit = |definition| {
        pool.wait_ready();
        pool.edit(FIXTURE.in_block(json!({"definition": definition})));
        pool.wait_ready();
    };
    let sent = |field: &str| -> Value {
        serde_json::from_str(&calls_of(&rig, "UpdateNodegroupConfig").pop().unwrap().params[field]).unwrap()
    };

    edit(
        json!({"labels": {"team": null, "tier": "silver"}, "taints": [taint("gpu", "large", "NoSchedule")]}),
    );
    assert_eq!(sent("labels"), json!({"addOrUpdateLabels": {"tier": "silver"}, "removeLabels": ["team"]}));
    let removed = json!({"key": "spot", "effect": "NO_EXECUTE"});
    let updated = taint("gpu", "large", "NO_SCHEDULE");
    assert_eq!(sent("taints"), json!({"addOrUpdateTaints": [updated], "removeTaints": [removed]}));

    edit(json!({"labels": null, "taints": null}));
    pool.assert_at_rest(&group);
    assert_eq!(rig.cloud.writes().len(), 2);

    pool.edit(FIXTURE.in_block(json!({"definition": {"capacityType": "SPOT"}})));
    assert!(pool.wait_reason("DefinitionRefused").contains("capacityType from ON_DEMAND to SPOT"));
}

#[test]
fn tags_reach_new_machines_through_the_backing_group() {
    let rig = Rig::start();
    let group = rig.tracked(rig.cloud.absent_group(FIXTURE.kind, "workers"));
    let spec = json!({"eks": {"definition": (FIXTURE.definition)(&group)}, "tags": {"team": "data"}});
    let pool = rig.pool("workers", &group, spec);
    let tagged = || [group.tags(), group.tags_at_launch()].map(|tags| tags.contains_key("team"));
    rig.until_eq(tagged, [true, true]);
    pool.wait_size(&group, 0);
    assert_eq!(group.bounds(), (0, 1));

    pool.edit(json!({"tags": null}));
    rig.until_eq(tagged, [false, false]);
}

#[test]
fn an_arm_node_group_is_made_with_its_ami_type() {
    let rig = Rig::start();
    let group = rig.tracked(rig.cloud.absent_group(FIXTURE.kind, "workers"));
    let definition =
        json!({"nodeRole": NODE_ROLE, "subnets": ["subnet-0a"], "instanceTypes": ["g5g.xlarge"]});
    let pool = rig.pool("workers", &group, FIXTURE.in_block(json!({"definition": definition})));
    assert!(pool.wait_reason("CloudRefused").contains("amiType"));
    assert!(!rig.cloud.writes()[0].params.contains_key("amiType"));

    pool.edit(FIXTURE.in_block(json!({"definition": {"amiType": "AL2099_ARM_64_NVIDIA"}})));
    pool.wait_size(&group, 0);
    pool.edit(FIXTURE.in_block(json!({"definition": {"amiType": "BOTTLEROCKET_ARM_64"}})));
    assert!(pool.wait_reason("DefinitionRefused").contains("amiType from AL2099_ARM_64_NVIDIA to"));
}

#[test]
fn a_custom_image_is_upgraded_by_its_template_alone() {
    let rig = Rig::start();
    let group = rig.tracked(rig.cloud.absent_group(Kind::Eks, "workers"));
    let mut definition = (FIXTURE.definition)(&group);
    definition["launchTemplate"] = json!({"name": "custom", "version": "1"});
    let pool = rig.pool("workers", &group, json!({"replicas": 1, "eks": {"definition": definition}}));
    pool.wait_size(&group, 1);
    pool.edit(json!({"eks": {"definition": {"launchTemplate": {"version": "2"}}}}));
    rig.until("the machine is replaced", || !group.removals().is_empty());
    pool.wait_size(&group, 1);
    let sent = rig.cloud.writes().pop().unwrap();
    assert_eq!(sent.operation, "UpdateNodegroupVersion");
    assert!(!sent.params.contains_key("version") && !sent.params.contains_key("releaseVersion"), "{sent:?}");

    let writes = rig.cloud.writes().len();
    pool.edit(json!({"eks": {"definition": {"version": "1.34"}}}));
    assert!(pool.wait_reason("DefinitionRefused").contains("names an image, and that decides the version"));
    assert_eq!(rig.cloud.writes().len(), writes);
}
