//! What a drain asks of the API server.

use machinepool_sim::{ApiProxy, Group};
use serde_json::json;

use crate::rig::{PAUSED, Pool, Rig};

/// A pool of one machine with this Node, whose operator's requests are on record.
fn watched(rig: &Rig) -> (ApiProxy, Group, Pool<'_>, String) {
    let proxy = rig.proxy_api_server();
    rig.operator.start();
    let (group, pool) = rig.adopted(1);
    let node = group.machines().remove(0).node_name;
    (proxy, group, pool, node)
}

#[test]
fn a_pause_stops_a_drain_within_a_few_evictions_even_behind_a_silent_watch() {
    let rig = Rig::without_operator();
    let (proxy, group, pool, node) = watched(&rig);
    (0..15).for_each(|index| rig.pod(&format!("web-{index}"), &node, json!({})));
    let evictions = || proxy.requests("POST", "/eviction").len();
    proxy.hold_requests_for(Some("/eviction"));
    pool.scale(0);
    rig.until("evictions are under way", || evictions() > 0);
    proxy.swallow_watches_of("machinepools");
    pool.annotate(PAUSED, Some("true"));
    proxy.hold_requests_for(None);
    rig.polls(&group);

    proxy.cut();
    pool.wait_reason("Paused");
    rig.until("it is uncordoned", || !rig.is_cordoned(&node));
    assert!(evictions() <= 5, "{}", evictions());
}

#[test]
fn an_eviction_that_a_budget_will_refuse_is_sent_but_not_again_and_again() {
    let rig = Rig::without_operator();
    let (proxy, group, pool, node) = watched(&rig);
    rig.pod("db", &node, json!({}));
    rig.budget("db", 1);
    let evictions = || proxy.requests("POST", "/db/eviction").len();
    pool.scale(0);
    pool.wait_reason("DrainBlocked");
    rig.until_eq(evictions, 1);

    for timeout in ["1h", "2h"] {
        rig.pass_after(|| pool.edit(json!({"scaleIn": {"drainTimeout": timeout}})));
    }
    rig.polls(&group);
    assert_eq!((evictions(), rig.ready_pods("db")), (1, 1));
}

#[test]
fn a_pod_that_went_by_itself_is_not_said_to_be_evicted() {
    let rig = Rig::without_operator();
    let (proxy, group, pool, node) = watched(&rig);
    rig.pod("done", &node, json!({}));
    proxy.hold_requests_for(Some("/eviction"));
    pool.scale(0);
    rig.until("the eviction is under way", || !proxy.requests("POST", "/eviction").is_empty());
    rig.kubectl("delete pod done", "").unwrap();
    proxy.hold_requests_for(None);
    pool.wait_size(&group, 0);
    assert_eq!(rig.kubectl("get events --field-selector reason=Evicted -o name", "").unwrap(), "");
}

#[test]
fn a_wait_for_volumes_lists_the_attachments_once_and_then_follows_them_by_name() {
    let rig = Rig::without_operator();
    let (proxy, group, pool, node) = watched(&rig);
    let name = &rig.namespace;
    rig.attach_volume(name, &node);
    let reads = |by_name| {
        let requests = proxy.requests("GET", "/volumeattachments");
        requests.iter().filter(|request| request.contains(name) == by_name).count()
    };
    pool.scale(0);
    rig.until("it is read and watched by name", || reads(true) >= 2);
    assert!(rig.cloud.writes().is_empty());
    rig.kubectl(&format!("delete volumeattachment {name}"), "").unwrap();
    pool.wait_size(&group, 0);
    assert_eq!(reads(false), 1);
}
