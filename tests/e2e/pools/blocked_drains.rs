//! Drains that cannot go on, and changes of mind.

use machinepool_sim::{ApiProxy, Fault, Group, GroupSpec, HOLD_ANNOTATION, Kind, Scope};
use serde_json::{Value, json};

use crate::rig::{EXCLUDED, MANAGED_BY, PAUSED, Pool, Rig};

fn bare() -> Value {
    json!({"metadata": {"ownerReferences": null}})
}

/// A pool of one machine, with this pod on its Node.
fn with_pod(rig: &Rig, pod: Value) -> (Group, Pool<'_>, String) {
    let (group, pool) = rig.adopted(1);
    let node = group.machines().remove(0).node_name;
    rig.pod("db", &node, pod);
    (group, pool, node)
}

#[test]
fn a_budget_blocks_and_is_named_everywhere_until_it_allows() {
    let rig = Rig::start();
    let (group, pool, node) = with_pod(&rig, json!({}));
    rig.budget("db", 1);
    pool.scale(0);
    let message = pool.wait_reason("DrainBlocked");
    let departure = pool.status("departures")[0].take();
    let since = departure["blockedSince"].as_str().unwrap();
    for said in [&message, &pool.wait_event("DrainBlocked"), &departure.to_string()] {
        assert!(
            [&node, "/db is held by PodDisruptionBudget db-budget", since].iter().all(|it| said.contains(it)),
            "{said}"
        );
    }
    pool.assert_at_rest(&group);
    assert!(rig.is_cordoned(&node) && rig.node(&node).unwrap()["metadata"]["labels"][EXCLUDED].is_null());
    assert_eq!(pool.status("replicas"), 1);

    rig.budget("db", 0);
    pool.wait_size(&group, 0);
    rig.assert_unharmed(&group);
}

#[test]
fn pods_that_may_not_be_evicted_block_only_their_own_places() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(4);
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    let pods = [
        ("bare", bare()),
        ("unsafe", annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")),
        ("undisturbed", annotated("karpenter.sh/do-not-disrupt", "true")),
    ];
    for ((name, pod), machine) in pods.iter().zip(group.machines()) {
        rig.pod(name, &machine.node_name, pod.clone());
        rig.patch_node(&machine.node_name, annotated("machinepool.dev/remove-first", "true"));
    }
    pool.assert_at_rest(&group);
    pool.edit(json!({"replicas": 0, "scaleIn": {"maxParallel": 4}}));
    rig.until_eq(|| group.machines().len(), 3);
    let message = pool.wait_reason("DrainBlocked");
    assert!(
        ["has no controller", "safe-to-evict", "do-not-disrupt"].iter().all(|why| message.contains(why)),
        "{message}"
    );

    rig.kubectl("annotate pod --all --overwrite cluster-autoscaler.kubernetes.io/safe-to-evict=true karpenter.sh/do-not-disrupt-", "").unwrap();
    pool.wait_size(&group, 0);
    rig.assert_unharmed(&group);
}

#[test]
fn an_eviction_that_admission_refuses_is_reported_in_its_words() {
    let rig = Rig::start();
    let (_, pool, _) = with_pod(&rig, json!({}));
    rig.forbid(json!({"apiGroups": [""], "resources": ["pods/eviction"]}), "true");
    let eviction = r#"{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"db"}}"#;
    let dry_run =
        format!("create --raw /api/v1/namespaces/{}/pods/db/eviction?dryRun=All -f -", rig.namespace);
    rig.until("the rule is in force", || rig.kubectl(&dry_run, eviction).is_err());
    pool.scale(0);
    assert!(pool.wait_reason("DrainBlocked").contains("ValidatingAdmissionPolicy"));
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_drain_timeout_ends_the_wait_and_says_so() {
    let rig = Rig::start();
    let (group, pool, _) = with_pod(&rig, bare());
    pool.edit(json!({"replicas": 0, "scaleIn": {"drainTimeout": "1h"}}));
    pool.wait_reason("DrainBlocked");
    pool.edit(json!({"scaleIn": {"drainTimeout": "1s"}}));
    assert!(pool.wait_event("DrainTimedOut").contains("/db on it"));
    pool.wait_size(&group, 0);
}

#[test]
fn a_pod_stuck_on_a_dead_node_blocks_only_for_its_grace_period() {
    let rig = Rig::start();
    let pod = json!({"metadata": {"annotations": {HOLD_ANNOTATION: "true"}}, "spec": {"terminationGracePeriodSeconds": 1}});
    let (group, pool, node) = with_pod(&rig, pod);
    rig.kubelet.set_dead(&node, true);
    pool.scale(0);
    pool.wait_size(&group, 0);
    assert!(rig.get_pod("db")["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn each_change_of_mind_uncordons_the_node() {
    let rig = Rig::start();
    let (group, pool, node) = with_pod(&rig, bare());
    let annotations = |key: &str, value: Option<&str>| json!({"metadata": {"annotations": {key: value}}});
    for (change, undo) in [
        (json!({"spec": {"replicas": 1}}), json!({"spec": {"replicas": 0}})),
        (annotations(PAUSED, Some("true")), annotations(PAUSED, None)),
        (annotations(MANAGED_BY, Some("true")), annotations(MANAGED_BY, None)),
    ] {
        pool.scale(0);
        pool.wait_reason("DrainBlocked");
        pool.patch(change);
        pool.wait("no departure", |pool| {
            pool["status"]["departures"].is_null() && pool["metadata"]["finalizers"].is_null()
        });
        rig.assert_unmarked(&node);
        pool.patch(undo);
        rig.polls(&group);
    }
    assert!(rig.cloud.writes().is_empty());
}

#[test]
fn a_cordon_and_a_taint_that_others_set_are_left_in_place() {
    let rig = Rig::start();
    let (_, pool, node) = with_pod(&rig, bare());
    let theirs = json!({"unschedulable": true, "taints": [{"key": "theirs", "effect": "NoSchedule"}]});
    rig.patch_node(&node, json!({"spec": theirs}));
    pool.scale(0);
    pool.wait_reason("DrainBlocked");
    pool.scale(1);
    pool.wait_ready();
    let spec = rig.node(&node).unwrap()["spec"].take();
    assert_eq!((&spec["unschedulable"], &spec["taints"]), (&theirs["unschedulable"], &theirs["taints"]));
}

#[test]
fn marks_that_outlast_their_pool_are_cleared_by_the_next() {
    let rig = Rig::start();
    let (group, pool, node) = with_pod(&rig, bare());
    pool.scale(0);
    pool.wait_reason("DrainBlocked");
    rig.operator.kill();
    pool.patch(json!({"metadata": {"finalizers": null}}));
    pool.delete();
    rig.operator.start();
    rig.pool("restored", &group, json!({"replicas": 1}));
    rig.until("it is uncordoned", || !rig.is_cordoned(&node));
    rig.assert_unmarked(&node);
}

#[test]
fn a_blocked_node_keeps_its_place_and_a_timeout_passes_it_on() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(3);
    group.machines().iter().for_each(|machine| rig.pod(&machine.id, &machine.node_name, bare()));
    pool.edit(json!({"replicas": 0, "scaleIn": {"maxParallel": 1}}));
    pool.wait_reason("DrainBlocked");
    pool.assert_at_rest(&group);
    assert_eq!(group.machines().iter().filter(|machine| rig.is_cordoned(&machine.node_name)).count(), 1);
    let versions = rig.pool_versions(&pool);
    pool.edit(json!({"scaleIn": {"drainTimeout": "1s"}}));
    pool.wait_size(&group, 0);
    let going = |pool: Value| {
        let departures = pool["status"]["departures"].as_array().into_iter().flatten();
        departures.filter(|it| it["stage"] == "Detaching" || it["stage"] == "Removing").count()
    };
    assert_eq!(versions.try_iter().map(going).max(), Some(1));
}

#[test]
fn a_pool_whose_cloud_keeps_refusing_frees_its_slot_for_other_pools() {
    let rig = Rig::without_operator();
    rig.operator.set_env("MACHINEPOOL_MAX_PARALLEL_DRAINS", "1").start();
    let (other_group, other) = rig.adopted(1);
    let group = rig.group(Kind::Aws, GroupSpec { min: 1, ..GroupSpec::new("refused", 1) });
    let pool = rig.pool("refused", &group, json!({"replicas": 1}));
    pool.wait_ready();
    rig.cloud.inject(Fault::Forbidden, Scope::writes().group(&group));
    pool.scale(0);
    pool.wait("a drained Node", |pool| pool["status"]["departures"][0]["stage"] == "Removing");
    other.scale(0);
    other.wait_size(&other_group, 0);
}

/// How often the operator has listed pods and budgets, and tried to watch them.
fn lists_and_watches(proxy: &ApiProxy) -> (usize, usize) {
    let requests = proxy.requests("GET", "/pod");
    let (watches, lists): (Vec<_>, Vec<_>) = requests.iter().partition(|uri| uri.contains("watch=true"));
    (lists.iter().filter(|uri| !uri.contains("Pending")).count(), watches.len())
}

#[test]
fn a_blocked_drain_watches_its_pods_and_polls_them_only_without_a_watch() {
    let rig = Rig::without_operator();
    let proxy = rig.proxy_api_server();
    rig.operator.start();
    let (group, pool, _) = with_pod(&rig, bare());
    pool.scale(0);
    pool.wait_reason("DrainBlocked");
    rig.pass_after(|| {});
    let (lists, watches) = lists_and_watches(&proxy);
    rig.pass_after(|| {});
    assert_eq!((lists_and_watches(&proxy), watches), ((lists, 2), 2));

    proxy.cut();
    rig.until("a listing in place of the watch", || lists_and_watches(&proxy).0 > lists);
    rig.kubectl("delete pod db", "").unwrap();
    pool.wait_size(&group, 0);
}
