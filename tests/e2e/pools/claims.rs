//! One pool writes to one group.

use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use crate::rig::Rig;

#[test]
fn the_holder_keeps_a_group_and_a_takeover_is_an_adoption() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 8));
    // The oldest, but it claims nothing while it observes.
    let elder = rig.pool("elder", &group, json!({"replicas": 1, "management": "Observe"}));
    elder.wait_reason("Observing");
    let holder = rig.pool("holder", &group, json!({"replicas": 8}));
    holder.wait_ready();
    elder.edit(json!({"management": "Manage"}));
    assert!(elder.wait_reason("GroupAlreadyClaimed").contains("/holder"));
    assert_eq!(elder.status("replicas"), 8);
    holder.wait_ready();

    holder.delete();
    elder.wait_reason("ShrinkNeedsConfirmation");
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn pools_that_arrive_together_agree_on_one_writer_however_they_spell_the_group() {
    let rig = Rig::without_operator();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    rig.store_aws_key(&rig.cloud.add_key(rig.cloud.account()));
    let pools = [
        rig.pool("a", &group, json!({"replicas": 2})),
        rig.pool("b", &group, json!({"replicas": 2, "credentialsRef": {"name": "cloud"}})),
        rig.pool("c", &group, json!({"replicas": 2})),
    ];
    rig.operator.start();
    let reasons = || {
        let mut reasons = pools.each_ref().map(|pool| pool.condition("Ready")["reason"].to_string());
        reasons.sort();
        reasons.map(|reason| reason.trim_matches('"').to_owned())
    };
    rig.until_eq(reasons, ["GroupAlreadyClaimed", "GroupAlreadyClaimed", "InSync"].map(String::from));
    assert_eq!((group.target(), rig.cloud.writes().len()), (2, 1));
}

#[test]
fn a_pool_outside_the_selector_is_left_alone_and_keeps_its_claim() {
    let rig = Rig::start();
    let (group, unlabelled) = rig.adopted(2);
    rig.operator.set_env("MACHINEPOOL_SELECTOR", "shard=a").start();
    unlabelled.scale(5);
    let mut manifest = rig.manifest("labelled", &group, json!({"replicas": 3}));
    manifest["metadata"]["labels"] = json!({"shard": "a"});
    crate::rig::Pool::create(&rig, manifest).wait_reason("GroupAlreadyClaimed");
    rig.polls(&group);
    assert!(rig.cloud.writes().is_empty());
}
