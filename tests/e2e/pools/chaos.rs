//! The real binary, under faults that do not let up.

use std::time::Duration;

use machinepool_sim::{Fault, Group, GroupSpec, Kind, Scope};
use serde_json::json;

use crate::rig::{Pool, Rig, control_plane_with_crd};

/// A debug build needs about half of this at rest, and a reply is cut off at 32 MiB.
const MEMORY_BOUND: u64 = 600 << 20;

fn one_of_each_kind(rig: &Rig, size: u32) -> (Vec<Group>, Vec<Pool<'_>>) {
    let groups: Vec<_> = crate::kinds::ALL
        .iter()
        .map(|kind| kind.group(rig, GroupSpec::new(&kind.kind.name(), size)))
        .collect();
    let pools = groups.iter().map(|group| rig.pool(group.name(), group, json!({"replicas": size}))).collect();
    (groups, pools)
}

#[test]
fn kills_in_a_loop_during_mixed_scaling_on_every_cloud_lose_nothing() {
    let rig = Rig::start();
    let (groups, pools) = one_of_each_kind(&rig, 3);
    for (pool, group) in pools.iter().zip(&groups) {
        pool.wait_size(group, 3);
        rig.pod_on_each(group);
    }
    let size = |index: usize| [1, 5][index % 2];
    let versions = rig.pool_versions(&pools[0]);
    pools.iter().enumerate().for_each(|(index, pool)| pool.scale(size(index)));

    let is_over = || groups.iter().enumerate().all(|(index, group)| group.target() == size(index));
    // Each life ends as soon as it has written anything.
    for _ in 0..8 {
        rig.until("a write", || versions.recv_timeout(Duration::from_secs(1)).is_ok() || is_over());
        rig.operator.kill();
        versions.try_iter().for_each(drop);
        rig.operator.start();
    }
    for (index, (pool, group)) in pools.iter().zip(&groups).enumerate() {
        pool.wait_size(group, size(index));
        assert_eq!(group.removals().len(), 3usize.saturating_sub(size(index) as usize));
        rig.assert_unharmed(group);
    }
}

#[test]
fn a_drain_goes_on_after_the_api_server_restarts() {
    let rig = Rig::on(control_plane_with_crd());
    rig.operator.start();
    let (group, pool) = rig.adopted(2);
    rig.pod_on_each(&group);
    rig.kubelet.hold_pods(true);
    pool.scale(1);
    pool.wait("a drain", |pool| pool["status"]["departures"][0]["stage"] == "Draining");
    rig.control_plane.restart_api_server().unwrap();
    rig.kubelet.hold_pods(false);
    pool.wait_size(&group, 1);
    rig.assert_unharmed(&group);
}

#[test]
fn watches_that_are_cut_again_and_again_miss_no_change() {
    let rig = Rig::without_operator();
    let proxy = rig.proxy_api_server();
    rig.operator.start();
    let (group, pool) = rig.adopted(1);
    for size in 2..=4 {
        proxy.cut();
        pool.scale(size);
        proxy.cut();
        pool.wait_size(&group, size);
    }
    assert_eq!(rig.operator.get("/healthz").0, 200);
}

#[test]
fn an_overloaded_api_server_is_not_taken_for_bad_credentials() {
    let rig = Rig::without_operator();
    let proxy = rig.proxy_api_server();
    proxy.shed_requests_for(Some("secrets"));
    rig.operator.start();
    rig.store_aws_key(rig.cloud.key());
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 1));
    let pool = rig.pool("workers", &group, json!({"credentialsRef": {"name": "cloud"}}));
    assert!(pool.wait_reason("CloudUnreachable").contains("cannot read Secret"));
    proxy.shed_requests_for(None);
    pool.wait_ready();
}

#[test]
fn endless_replies_from_every_cloud_are_cut_off_while_another_account_goes_on() {
    let rig = Rig::start();
    let (groups, pools) = one_of_each_kind(&rig, 1);
    pools.iter().zip(&groups).for_each(|(pool, group)| pool.wait_size(group, 1));
    let key = rig.cloud.add_account();
    rig.store_aws_key(&key);
    let healthy =
        rig.group(Kind::Aws, GroupSpec { account: Some(key.account), ..GroupSpec::new("healthy", 1) });
    let healthy_pool = rig.pool("healthy", &healthy, json!({"credentialsRef": {"name": "cloud"}}));

    for (fault, size) in [(Fault::EndlessBody, 2), (Fault::EndlessPages, 3)] {
        let start = rig.cloud.calls().len();
        rig.cloud.inject(fault, Scope::reads().account(rig.cloud.account()));
        // The read before a write reports its first failure, where the poll waits for a third.
        pools[0].scale(size);
        pools[0].wait_reason("CloudUnreachable");
        rig.until("every cloud is struck", || {
            let calls = rig.cloud.calls().split_off(start);
            Kind::ALL.iter().all(|&kind| calls.iter().any(|call| call.kind == kind))
        });
        healthy_pool.wait_ready();
        healthy_pool.scale(size);
        healthy_pool.wait_size(&healthy, size);
        for (pool, group) in pools.iter().zip(&groups) {
            assert_eq!(pool.spec("providerIDList"), json!(group.provider_ids()), "{fault:?}");
        }
        rig.cloud.clear_faults();
        pools[0].wait_size(&groups[0], size);
        pools.iter().zip(&groups).skip(1).for_each(|(pool, group)| pool.wait_size(group, 1));
    }
    assert!(rig.operator.peak_memory() < MEMORY_BOUND, "{} MiB", rig.operator.peak_memory() >> 20);
}

#[test]
fn a_read_that_hangs_is_given_up_and_the_pool_recovers() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    rig.cloud.inject(Fault::Hang, Scope::reads());
    pool.scale(2);
    assert!(pool.wait_reason("CloudUnreachable").contains("no answer"));
    assert!(rig.cloud.writes().is_empty());
    rig.cloud.clear_faults();
    pool.wait_size(&group, 2);
}
