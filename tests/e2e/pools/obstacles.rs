//! Nothing that is stuck keeps a pool from growing, or delays another.

use std::io::{ErrorKind, Read};
use std::net::TcpListener;
use std::time::Instant;

use machinepool_sim::{Call, Fault, Group, GroupSpec, Kind, Outcome, Scope};
use serde_json::json;

use crate::rig::{Rig, wait_for};

#[test]
fn a_pool_grows_and_stays_fresh_while_admission_refuses_to_mark_and_delete_its_nodes() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    let [kept, untouchable] = [0, 1].map(|index| group.machines().remove(index).node_name);
    rig.forbid(
        json!({"apiGroups": [""], "resources": ["nodes"]}),
        &format!(
            "request.name == '{untouchable}' || request.name == '{kept}' && request.operation == 'DELETE'"
        ),
    );
    rig.until("the rule is in force", || {
        rig.kubectl(&format!("delete node {kept} --dry-run=server"), "").is_err()
    });
    pool.edit(json!({"replicas": 0, "scaleIn": {"maxParallel": 2}}));
    let refusals = [format!("cannot delete Node {kept}"), format!("cannot patch Node {untouchable}")];
    pool.wait("both refusals", |pool| refusals.iter().all(|it| pool["status"].to_string().contains(it)));
    pool.wait_reason("ClusterRefused");

    pool.edit(json!({"minReplicas": 3}));
    pool.wait("three machines, all listed", |pool| {
        pool["status"]["readyReplicas"] == 3 && pool["spec"]["providerIDList"] == json!(group.provider_ids())
    });
    let message = pool.wait_reason("ClusterRefused");
    assert!(message.contains(&refusals[0]) && message.contains("ValidatingAdmissionPolicy"), "{message}");

    rig.kubectl(&format!("delete validatingadmissionpolicybinding {}", rig.namespace), "").unwrap();
    pool.wait_size(&group, 3);
    assert!(rig.node(&kept).is_none());
}

#[test]
fn a_node_that_a_finalizer_keeps_is_not_deleted_in_a_tight_loop() {
    let rig = Rig::without_operator();
    let proxy = rig.proxy_api_server();
    rig.operator.start();
    let (group, pool) = rig.adopted(1);
    let node = group.machines().remove(0).node_name;
    rig.patch_node(&node, json!({"metadata": {"finalizers": ["example.com/keep"]}}));
    let deletions = || proxy.requests("DELETE", &node).len();
    pool.scale(0);
    rig.until("its deletion is asked for", || deletions() > 0);

    let (too_many, begun) = (deletions() + 6, Instant::now());
    let is_over = || begun.elapsed().as_secs() >= 2;
    rig.until("a loop would have shown", || deletions() >= too_many || is_over());
    assert!(is_over(), "six more in {:?}", begun.elapsed());
    rig.patch_node(&node, json!({"metadata": {"finalizers": null}}));
    pool.wait_size(&group, 0);
}

#[test]
fn a_pool_grows_while_reads_hang_for_more_pools_than_have_passes_at_once() {
    let rig = Rig::start();
    let groups: Vec<_> =
        (0..20).map(|index| rig.group(Kind::Aws, GroupSpec::new(&format!("stuck-{index}"), 0))).collect();
    let stuck: Vec<_> = groups.iter().map(|it| rig.pool(it.name(), it, json!({"replicas": 0}))).collect();
    let (group, pool) = rig.adopted(1);
    stuck.iter().for_each(|pool| pool.wait_ready());

    groups.iter().for_each(|group| rig.cloud.inject(Fault::Hang, Scope::reads().group(group)));
    stuck.iter().for_each(|pool| pool.scale(1));
    rig.until("each of their passes hangs in a fresh read", || {
        let names = |call: &Call, group: &Group| call.groups.iter().any(|it| it == group.name());
        let mut calls = rig.cloud.calls();
        // A poll names every group.
        calls.retain(|call| call.outcome == Outcome::Faulted(Fault::Hang) && !names(call, &group));
        groups.iter().all(|group| calls.iter().any(|call| names(call, group)))
    });
    pool.scale(2);
    rig.until_eq(|| group.target(), 2);
    let last = stuck.last().unwrap().get();
    assert_ne!(last["status"]["observedGeneration"], last["metadata"]["generation"], "its pass has ended");
}

#[test]
fn a_pool_grows_while_a_webhook_hangs_on_its_own_eviction() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    let node = group.machines().remove(0).node_name;
    rig.pod("db", &node, json!({}));
    let webhook = TcpListener::bind("127.0.0.1:0").unwrap();
    webhook.set_nonblocking(true).unwrap();
    rig.apply(json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": rig.namespace},
        "webhooks": [{
            "name": "silent.example.com",
            "clientConfig": {"url": format!("https://{}", webhook.local_addr().unwrap())},
            "rules": [{"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["pods/eviction"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": rig.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }],
    }));
    let eviction = r#"{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"db"}}"#;
    let dry_run = format!(
        "create --raw /api/v1/namespaces/{}/pods/db/eviction?dryRun=All&timeout=1s -f -",
        rig.namespace
    );
    rig.until("the webhook is called", || {
        rig.kubectl(&dry_run, eviction).is_err() && webhook.accept().is_ok()
    });

    pool.scale(0);
    let (mut call, _) = wait_for(|| "the eviction never reached the webhook", || webhook.accept().ok());
    pool.scale(2);
    rig.until_eq(|| (group.target(), rig.is_cordoned(&node)), (2, false));
    call.set_nonblocking(true).unwrap();
    let rest = call.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert_eq!(rest, Err(ErrorKind::WouldBlock), "the pool waited until the API server hung up");
    pool.wait_size(&group, 2);
}

#[test]
fn refused_events_hold_nothing_up() {
    let rig = Rig::without_operator();
    let proxy = rig.proxy_api_server();
    proxy.shed_requests_for(Some("/events"));
    rig.operator.start();
    let (group, pool) = rig.adopted(1);
    rig.pod_on_each(&group);
    pool.scale(0);
    pool.wait_size(&group, 0);
    rig.operator.wait_for_log("cannot create an Event");
    rig.assert_unharmed(&group);
}
