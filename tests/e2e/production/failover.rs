//! Several replicas and several releases, and never two writers.

use std::time::Duration;

use jiff::Timestamp;
use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use crate::rig::{Operator, Pool, Rig};

const LEASE: Duration = Duration::from_secs(15);

fn on_lease(rig: &Rig, verb: &str, args: &str) -> String {
    let name = rig.operator.release_name();
    rig.kubectl(&format!("{verb} lease {name} -n {name} {args}"), "").unwrap()
}

fn lease_time(rig: &Rig, field: &str) -> Timestamp {
    on_lease(rig, "get", &format!("-o jsonpath={{.spec.{field}}}")).parse().unwrap()
}

fn standby(rig: &Rig) -> Operator {
    let standby = rig.operator.replica("second-pod");
    standby.start_until("standing by");
    standby
}

#[test]
fn a_standby_is_ready_and_idle_and_takes_over_on_sigterm_without_waiting_for_the_lease() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    let standby = standby(&rig);
    pool.scale(3);
    pool.wait_size(&group, 3);
    assert_eq!((standby.get("/readyz").0, standby.get("/healthz").0), (200, 200));
    assert_eq!(
        ["leader", "cloud_calls", "pool_"].map(|series| standby.metric(series)),
        [Some(0.0), None, None]
    );

    let (renewed, signalled) = (lease_time(&rig, "renewTime"), Timestamp::now());
    assert!(rig.operator.terminate().success());
    standby.wait_for_log("started");
    let acquired = lease_time(&rig, "acquireTime");
    println!("took over {:#} after SIGTERM", acquired.duration_since(signalled));
    assert!(acquired < renewed + LEASE);

    pool.scale(2);
    pool.wait_size(&group, 2);
    rig.assert_unharmed(&group);
}

#[test]
fn a_standby_takes_over_from_a_killed_leader_when_the_lease_runs_out() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    let standby = standby(&rig);
    rig.operator.kill();
    let (killed, renewed) = (Timestamp::now(), lease_time(&rig, "renewTime"));
    pool.scale(3);

    standby.wait_for_log("started");
    let acquired = lease_time(&rig, "acquireTime");
    println!("took over {:#} after SIGKILL", acquired.duration_since(killed));
    assert!((renewed + LEASE..renewed + LEASE * 2).contains(&acquired));
    pool.wait_size(&group, 3);
}

#[test]
fn a_leader_that_cannot_renew_writes_nothing_until_it_can_and_exits_when_deposed() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    let name = rig.operator.release_name();
    let allow = |verbs: &str| {
        let patch = format!(r#"[{{"op":"replace","path":"/rules/1/verbs","value":{verbs}}}]"#);
        rig.kubectl(&format!("patch role {name}-lease -n {name} --type json -p {patch}"), "").unwrap();
    };
    allow(r#"["get"]"#);
    rig.until_eq(|| rig.operator.metric("leader"), Some(0.0));

    pool.scale(3);
    let scaled = pool.get();
    rig.operator.wait_for_log("has not renewed its Lease in time");
    rig.polls(&group);
    assert_eq!((pool.get(), group.target()), (scaled, 2));

    allow(r#"["get","patch"]"#);
    pool.wait_size(&group, 3);

    on_lease(&rig, "patch", r#"-p {"spec":{"holderIdentity":"second-pod"}}"#);
    assert!(!rig.operator.wait_for_exit().success());
    assert!(rig.operator.log().contains("lost Lease"));
    assert_eq!(on_lease(&rig, "get", "-o jsonpath={.spec.holderIdentity}"), "second-pod");
}

#[test]
fn releases_split_by_selector_both_lead_and_only_one_writes_to_a_group() {
    let rig = Rig::without_operator();
    let other = rig.operator.other_release("b");
    rig.operator.set_env("MACHINEPOOL_SELECTOR", "shard!=b").start();
    other.set_env("MACHINEPOOL_SELECTOR", "shard=b").start();

    let (group, first) = rig.adopted(2);
    let in_shard_b = |name, group, replicas: u32| {
        let mut manifest = rig.manifest(name, group, json!({"replicas": replicas}));
        manifest["metadata"]["labels"] = json!({"shard": "b"});
        Pool::create(&rig, manifest)
    };
    let spare = rig.group(Kind::Aws, GroupSpec::new("spare", 0));
    let (rival, own) = (in_shard_b("rival", &group, 4), in_shard_b("spare", &spare, 1));
    own.wait_size(&spare, 1);
    rival.wait_reason("GroupAlreadyClaimed");
    first.assert_at_rest(&group);
    assert_eq!(group.target(), 2);

    first.delete();
    rival.wait_size(&group, 4);
}
