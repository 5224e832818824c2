//! The process: how it starts, stops, and keeps going.

use std::process::Command;
use std::time::{Duration, Instant};

use machinepool_sim::{Call, Fault, GroupSpec, Kind, LaunchFailure, Outcome, Scope};
use serde_json::json;

use crate::rig::{PAUSED, Rig, control_plane_with_crd};

#[test]
fn a_missing_kubeconfig_ends_run_with_one_line() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_machinepool"));
    let output = command.arg("run").env_clear().env("KUBECONFIG", "/no/such/file").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && said.lines().count() == 1 && said.contains("set KUBECONFIG"),
        "{said}"
    );
}

#[test]
fn sigterm_ends_the_process_cleanly_even_while_a_call_hangs() {
    let rig = Rig::start();
    let (_, pool) = rig.adopted(1);
    rig.cloud.inject(Fault::Hang, Scope::writes());
    pool.scale(2);
    rig.until("the call hangs", || !rig.cloud.writes().is_empty());
    assert!(rig.operator.terminate().success());
    assert!(!pool.status("writes").to_string().contains("no answer"), "it waited for the call to time out");
}

#[test]
fn an_undecodable_pool_says_so_keeps_its_claim_and_stops_no_other() {
    let rig = Rig::on(control_plane_with_crd());
    rig.operator.start();
    let its_group = rig.group(Kind::Aws, GroupSpec::new("odd", 0));
    let odd = rig.pool("odd", &its_group, json!({}));
    odd.wait_ready();
    rig.make_undecodable(&odd);
    assert!(odd.wait_reason("Unreadable").contains("FromTheFuture"));
    assert!(odd.wait_event("Unreadable").contains("FromTheFuture"));

    rig.operator.start();
    rig.pool("rival", &its_group, json!({"replicas": 3})).wait_reason("GroupAlreadyClaimed");
    let (group, pool) = rig.adopted(1);
    pool.scale(2);
    pool.wait_size(&group, 2);
    assert_eq!(its_group.target(), 0);
}

#[test]
fn a_recreated_pool_and_an_edit_to_an_annotation_each_get_a_pass() {
    let rig = Rig::without_operator();
    rig.operator.set_env("MACHINEPOOL_POLL_INTERVAL", "1h").start();
    let (group, pool) = rig.adopted(1);
    pool.delete();
    let pool = rig.pool("workers", &group, json!({"replicas": 1}));
    pool.wait_ready();
    pool.annotate(PAUSED, Some("true"));
    rig.until_eq(|| pool.condition("Paused")["status"].take(), json!("True"));
}

#[test]
fn a_pool_whose_calls_hang_delays_no_other() {
    let rig = Rig::start();
    let (stuck, stuck_pool) = rig.adopted(1);
    let group = rig.group(Kind::Aws, GroupSpec::new("other", 1));
    let pool = rig.pool("other", &group, json!({"replicas": 1}));
    pool.wait_ready();
    rig.cloud.inject(Fault::Hang, Scope::writes().group(&stuck));
    stuck_pool.scale(2);
    rig.until("the call hangs", || !rig.cloud.writes().is_empty());
    pool.scale(2);
    rig.until_eq(|| group.target(), 2);
    assert_eq!(rig.cloud.writes().len(), 2, "the other pool waited for the call to end");
    pool.wait_size(&group, 2);
}

#[test]
fn a_throttled_account_slows_no_other() {
    let rig = Rig::start();
    let (_, throttled) = rig.adopted(1);
    rig.cloud.inject(Fault::Throttle { retry_after: None }, Scope::all().account(rig.cloud.account()));
    throttled.wait_reason("Throttled");

    let key = rig.cloud.add_account();
    rig.store_aws_key(&key);
    let group = rig.group(Kind::Aws, GroupSpec { account: Some(key.account), ..GroupSpec::new("other", 1) });
    rig.pool("other", &group, json!({"replicas": 2, "credentialsRef": {"name": "cloud"}}))
        .wait_size(&group, 2);
    rig.cloud.clear_faults();
    throttled.wait_ready();
}

#[test]
fn pools_that_grow_together_keep_to_the_clouds_rate_and_all_get_there() {
    let rig = Rig::start();
    let groups = Vec::from_iter((0..12).map(|it| rig.group(Kind::Aws, GroupSpec::new(&format!("g{it}"), 0))));
    let pools =
        Vec::from_iter(groups.iter().map(|group| rig.pool(group.name(), group, json!({"replicas": 0}))));
    pools.iter().for_each(|pool| pool.wait_ready());
    rig.cloud.limit_rate(5);
    pools.iter().for_each(|pool| pool.scale(1));
    pools.iter().zip(&groups).for_each(|(pool, group)| pool.wait_size(group, 1));
    let (served, refused): (Vec<_>, Vec<_>) =
        rig.cloud.writes().into_iter().partition(|it| it.outcome == Outcome::Ok);
    assert!(
        served.len() == groups.len() && refused.len() < groups.len(),
        "{} and {}",
        served.len(),
        refused.len()
    );
}

#[test]
fn a_shared_read_that_has_grown_old_is_made_again_before_a_write() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    group.fail_launches(Some(LaunchFailure::NoCapacity));
    pool.scale(2);
    pool.wait_reason("LaunchFailed");

    // This is the last call of a read, and one that the read can do without.
    rig.cloud.inject(Fault::Hang, Scope::operation("DescribeScalingActivities"));
    let hung = || rig.cloud.calls().iter().filter(|it| it.outcome == Outcome::Faulted(Fault::Hang)).count();
    rig.until("the poll hangs", || hung() == 1);
    pool.scale(3);
    rig.until("the read before the write hangs", || hung() == 2);
    group.fail_launches(None);
    group.set_target(6);

    pool.wait_size(&group, 3);
    let is_by_name = |it: &Call| it.operation == "TerminateInstanceInAutoScalingGroup";
    assert!(rig.cloud.writes()[1..].iter().all(is_by_name), "{:?}", rig.cloud.writes());
}

#[test]
fn a_growth_that_a_slow_api_server_holds_up_does_not_undo_a_larger_one() {
    let rig = Rig::without_operator();
    let proxy = rig.proxy_api_server();
    rig.operator.start();
    let (group, pool) = rig.adopted(1);
    rig.polls(&group);
    let records = || proxy.requests("PATCH", "/status").len();
    let before = records();
    proxy.hold_requests_for(Some("/status"));
    pool.scale(2);
    rig.until("the growth is being recorded", || records() > before);
    let read = Instant::now();
    group.set_target(3);
    rig.until("the read is old", || read.elapsed() > Duration::from_secs(10));
    proxy.hold_requests_for(None);
    pool.wait_size(&group, 2);
    assert!(rig.cloud.writes().iter().all(|call| call.operation == "TerminateInstanceInAutoScalingGroup"));
}

#[test]
fn behind_a_silent_watch_the_old_count_is_not_enforced_and_the_watch_recovers() {
    let rig = Rig::without_operator();
    let proxy = rig.proxy_api_server();
    rig.operator.start();
    let (group, pool) = rig.adopted(3);
    proxy.swallow_watches();
    pool.scale(1);
    group.set_target(2);
    pool.wait_size(&group, 1);
    assert!(rig.cloud.writes().iter().all(|call| call.operation == "TerminateInstanceInAutoScalingGroup"));
}
