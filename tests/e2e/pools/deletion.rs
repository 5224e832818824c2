//! Deleting a pool.

use machinepool_sim::{Fault, GroupSpec, Kind, Scope};
use serde_json::json;

use crate::rig::{PAUSED, Rig, control_plane_with_crd};

#[test]
fn deleting_a_pool_or_the_crd_leaves_the_cloud_alone() {
    let rig = Rig::on(control_plane_with_crd());
    rig.operator.start();
    let (group, pool) = rig.adopted(2);
    pool.delete();
    assert!(pool.get().is_null(), "a pool at rest has no finalizer");
    rig.pool("workers", &group, json!({"replicas": 2})).wait_ready();
    rig.kubectl("delete crd machinepools.machinepool.dev", "").unwrap();
    rig.until("pools are no longer served", || rig.block_on(pool.api().list(&Default::default())).is_err());

    let restarted = rig.operator.command().arg("run").output().unwrap();
    let said = String::from_utf8(restarted.stderr).unwrap();
    assert!(
        !restarted.status.success() && said.lines().count() == 1 && said.contains("CRD is not installed"),
        "{said}"
    );
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_retained_pool_goes_mid_drain_without_its_cloud_and_uncordons() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    let node = group.machines().remove(0).node_name;
    rig.pod("bare", &node, json!({"metadata": {"ownerReferences": null}}));
    pool.scale(0);
    pool.wait_reason("DrainBlocked");
    rig.cloud.inject(Fault::Hang, Scope::all());
    pool.edit(json!({"credentialsRef": {"name": "cloud"}}));
    rig.operator.kill();
    pool.delete();
    rig.operator.start();
    pool.wait_gone();
    rig.assert_unmarked(&node);
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_deletion_waits_for_a_budget_and_retain_releases_it() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    let node = group.machines().remove(0).node_name;
    rig.pod("db", &node, json!({}));
    rig.budget("db", 1);
    pool.edit(json!({"deletionPolicy": "Delete"}));
    pool.wait_ready();
    pool.delete();
    assert!(pool.wait_reason("DrainBlocked").contains("db-budget"));
    pool.edit(json!({"deletionPolicy": "Retain"}));
    pool.wait_gone();
    rig.assert_unmarked(&node);
    assert!(group.exists() && group.removals().is_empty());
}

#[test]
fn a_group_that_another_live_pool_names_is_never_deleted() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 2));
    let old = rig.pool("old", &group, json!({"replicas": 2, "deletionPolicy": "Delete"}));
    old.wait_ready();
    let renamed = rig.pool("new", &group, json!({"replicas": 2, "deletionPolicy": "Delete"}));
    old.delete();
    old.wait_gone();
    renamed.wait_size(&group, 2);
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn pausing_observing_and_the_clouds_protection_each_stop_a_deletion() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    let observer = rig.pool("observer", &group, json!({"deletionPolicy": "Delete", "management": "Observe"}));
    observer.wait_ready();
    observer.delete();
    observer.wait_gone();

    group.set_deletion_protection(true);
    let pool = rig.pool("workers", &group, json!({"deletionPolicy": "Delete"}));
    pool.wait_ready();
    pool.annotate(PAUSED, Some("true"));
    pool.delete();
    assert!(pool.wait_reason("Paused").contains("is to be deleted"));
    pool.annotate(PAUSED, None);
    pool.wait_reason("DeletionProtected");
    assert!(rig.cloud.writes().is_empty());

    group.set_deletion_protection(false);
    pool.wait_gone();
    assert!(!group.exists());
}

#[test]
fn a_renamed_pool_protects_its_group_before_its_credentials_work() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    let old = rig.pool("old", &group, json!({"deletionPolicy": "Delete"}));
    old.wait_ready();
    rig.pool("new", &group, json!({"credentialsRef": {"name": "cloud"}})).wait_reason("CredentialsInvalid");
    old.delete();
    old.wait_gone();
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_pool_that_never_held_its_group_does_not_delete_it() {
    let rig = Rig::start();
    let (group, holder) = rig.adopted(1);
    let outsider = rig.pool("outsider", &group, json!({"deletionPolicy": "Delete"}));
    outsider.wait_reason("GroupAlreadyClaimed");
    rig.operator.kill();
    holder.delete();
    outsider.delete();
    rig.operator.start();
    outsider.wait_gone();
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn the_node_of_a_terminating_machine_stays_cordoned_when_its_pool_goes() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    group.hold_terminations(true);
    pool.scale(0);
    pool.wait("a termination", |pool| pool["status"]["departures"][0]["stage"] == "Terminating");
    pool.delete();
    pool.wait_gone();
    assert!(rig.is_cordoned(&group.machines()[0].node_name));
}
