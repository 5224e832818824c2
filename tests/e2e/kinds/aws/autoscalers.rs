//! What counts as evidence of an autoscaler.

use machinepool_sim::{Fault, GroupSpec, Scope};
use serde_json::json;

use super::FIXTURE;
use crate::rig::{MANAGED_BY, Rig};

#[test]
fn a_schedule_or_the_discovery_tag_owns_the_count_and_a_disabled_policy_does_not() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    let owner = || pool.status("autoscaler")["name"].take();
    group.set_disabled_policy(true);
    pool.scale(2);
    pool.wait_size(&group, 2);
    assert_eq!(owner(), json!(null));

    group.set_scheduled_action(true);
    rig.until_eq(owner, json!("schedule"));
    group.set_scheduled_action(false);
    rig.until_eq(owner, json!(null));

    group.set_tag("k8s.io/cluster-autoscaler/enabled", "true");
    rig.until_eq(owner, json!("cluster-autoscaler"));
}

#[test]
fn nothing_is_resized_until_the_policies_have_been_read_once() {
    let rig = Rig::start();
    rig.cloud.inject(Fault::Forbidden, Scope::operation("DescribePolicies"));
    let group = FIXTURE.group(&rig, GroupSpec::new("workers", 1));
    let pool = rig.pool("workers", &group, json!({"replicas": 2}));
    assert!(pool.wait_reason("AutoscalerUnknown").contains("autoscaling:DescribePolicies"));
    assert_eq!(pool.status("replicas"), 1);

    rig.operator.start();
    rig.polls(&group);
    pool.wait_reason("AutoscalerUnknown");
    assert!(rig.cloud.writes().is_empty());

    rig.cloud.clear_faults();
    pool.wait_size(&group, 2);
}

#[test]
fn either_verdict_outlasts_a_denied_read_and_a_restart() {
    let rig = Rig::start();
    let (fixed, fixed_pool) = rig.adopted(1);
    let scaled = FIXTURE.group(&rig, GroupSpec::new("scaled", 1));
    scaled.set_autoscaler(true);
    let scaled_pool = rig.pool("scaled", &scaled, json!({"replicas": 1}));
    scaled_pool.wait_ready();

    rig.cloud.inject(Fault::Forbidden, Scope::operation("DescribePolicies"));
    scaled_pool.wait("its doubt", |pool| pool["status"].to_string().contains("the last answer stands"));
    rig.operator.start();

    scaled.set_target(3);
    scaled_pool.wait_size(&scaled, 3);
    assert_eq!(scaled_pool.annotation(MANAGED_BY).as_deref(), Some("true"));
    assert!(rig.cloud.writes().is_empty());
    fixed_pool.scale(2);
    fixed_pool.wait_size(&fixed, 2);
}
