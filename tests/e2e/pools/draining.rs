//! Shrinking: which machine goes, and in what steps.

use std::sync::atomic::{AtomicUsize, Ordering};

use machinepool_sim::{Fault, GroupSpec, HOLD_ANNOTATION, Kind, Scope};
use serde_json::{Value, json};

use crate::rig::{EXCLUDED, LOST_EVICTION, Pool, Rig, control_plane_with_crd};

fn stage(pool: &Pool) -> Value {
    pool.status("departures")[0]["stage"].clone()
}

#[test]
fn a_budget_holds_from_ten_nodes_to_four_though_the_operator_is_killed_at_each_stage() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(10);
    rig.deployment("web", 10, &group);
    rig.budget("web", 8);
    let fewest = rig.watch_fewest_ready("web");
    // With nothing to detach, a departure would pass that stage unrecorded.
    let nodes: Vec<_> = group.machines().into_iter().map(|machine| machine.node_name).collect();
    nodes.iter().for_each(|node| rig.attach_volume(node, node));
    let versions = rig.pool_versions(&pool);
    // Or else every machine could be gone before a read shows it terminating.
    group.hold_terminations(true);
    pool.edit(json!({"replicas": 4, "scaleIn": {"maxParallel": 3}}));
    let chosen = |pool: &Value| {
        let departures = pool["status"]["departures"].as_array().into_iter().flatten();
        departures.map(|departure| departure["node"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let mut first_choice = chosen(&pool.wait("departures", |pool| chosen(pool).len() == 6));

    let mut stages = vec!["Chosen", "Draining", "Detaching", "Removing", "Terminating"];
    for event in versions {
        let departures = event["status"]["departures"].as_array().cloned().unwrap_or_default();
        let reached = |stage: &&str| departures.iter().any(|departure| departure["stage"] == *stage);
        if let Some(index) = stages.iter().position(reached) {
            rig.operator.start();
            if stages.remove(index) == "Detaching" {
                rig.kubectl(&format!("delete volumeattachment {}", nodes.join(" ")), "").unwrap();
            }
        }
        if stages.is_empty() {
            break;
        }
    }
    assert_eq!(stages, [""; 0]);
    group.hold_terminations(false);
    rig.until_after(LOST_EVICTION, "the last machine goes", || group.target() == 4);
    pool.wait_size(&group, 4);

    let mut removed: Vec<_> = group.removals().into_iter().map(|removal| removal.machine.node_name).collect();
    removed.sort();
    first_choice.sort();
    assert_eq!(removed, first_choice);
    rig.until_eq(|| rig.ready_pods("web"), 10);
    assert!((8..10).contains(&fewest.load(Ordering::Relaxed)), "{fewest:?}");
    rig.assert_unharmed(&group);
}

#[test]
fn machines_go_in_the_documented_order() {
    let rig = Rig::without_operator();
    let group = rig.group(Kind::Aws, GroupSpec { zones: 1, ..GroupSpec::new("workers", 11) });
    let machines = group.machines();
    let nodes: Vec<_> = machines.iter().map(|machine| machine.node_name.as_str()).collect();
    let [own, held, full, light, empty, cordoned, broken, nodeless, tainted, protected, disabled] = nodes[..]
    else {
        panic!()
    };
    rig.pod("held", held, json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}));
    [("a", full), ("b", full), ("c", light), ("d", tainted)]
        .iter()
        .for_each(|(pod, node)| rig.pod(pod, node, json!({})));
    rig.patch_node(cordoned, json!({"spec": {"unschedulable": true}}));
    rig.patch_node(
        tainted,
        json!({"spec": {"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]}}),
    );
    let never = json!({"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"});
    rig.patch_node(disabled, json!({"metadata": {"annotations": never}}));
    group.mark_unhealthy(&machines[6]);
    rig.kubectl(&format!("delete node {nodeless}"), "").unwrap();
    group.protect(&machines[9], true);
    rig.cloud.inject(Fault::Forbidden, Scope::writes());

    rig.operator.set_env("MACHINEPOOL_NODE_NAME", own).start();
    let pool = rig.pool("workers", &group, json!({"replicas": 11, "scaleIn": {"maxParallel": "100%"}}));
    pool.wait("an adoption", |pool| pool["status"]["ledger"].is_object());
    pool.scale(0);
    let departures =
        pool.wait("departures", |pool| pool["status"]["departures"].is_array())["status"]["departures"]
            .take();
    let node_of =
        |id: &Value| &*machines.iter().find(|machine| machine.provider_id == *id).unwrap().node_name;
    let order: Vec<_> =
        departures.as_array().unwrap().iter().map(|departure| node_of(&departure["providerID"])).collect();
    assert_eq!(order, [tainted, broken, nodeless, cordoned, empty, light, full, held, own]);

    rig.cloud.clear_faults();
    rig.kubectl("delete pod held", "").unwrap();
    pool.wait_reason("MachinesProtected");
    assert_eq!(
        group.machines().iter().map(|machine| &machine.node_name).collect::<Vec<_>>(),
        [protected, disabled]
    );
    assert!(group.machines()[0].protected);
}

#[test]
fn zones_stay_even_though_one_has_the_emptiest_nodes() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(6);
    let machines = group.machines();
    for machine in machines.iter().filter(|machine| machine.zone != machines[0].zone) {
        rig.pod(&machine.id, &machine.node_name, json!({}));
    }
    pool.scale(3);
    pool.wait_size(&group, 3);
    let zones: std::collections::HashSet<_> =
        group.machines().into_iter().map(|machine| machine.zone).collect();
    assert_eq!(zones.len(), 3);
}

#[test]
fn ordinary_pods_go_before_critical_ones_and_those_that_stay_are_left() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    let node = group.machines().remove(0).node_name;
    rig.pod("slow", &node, json!({"metadata": {"annotations": {HOLD_ANNOTATION: "true"}}, "spec": {"terminationGracePeriodSeconds": 3600}}));
    rig.pod("critical", &node, json!({"spec": {"priorityClassName": "system-cluster-critical"}}));
    rig.pod("daemon", &node, json!({"metadata": {"ownerReferences": [rig.owner("DaemonSet")]}}));
    rig.pod(
        "mirror",
        &node,
        json!({"metadata": {"ownerReferences": null, "annotations": {"kubernetes.io/config.mirror": "x"}}}),
    );
    rig.pod("done", &node, json!({"metadata": {"ownerReferences": null}}));
    rig.kubectl(
        r#"patch pod done --subresource=status --type=merge -p {"status":{"phase":"Succeeded"}}"#,
        "",
    )
    .unwrap();
    let is_evicted =
        |pod| rig.get_pod(pod).is_null() || rig.get_pod(pod)["metadata"]["deletionTimestamp"].is_string();

    pool.scale(0);
    rig.until("the ordinary pod is evicted", || is_evicted("slow"));
    rig.polls(&group);
    assert!(!is_evicted("critical") && rig.cloud.writes().is_empty());
    assert!(rig.node(&node).unwrap()["metadata"]["labels"][EXCLUDED].is_null());

    rig.kubectl(&format!("annotate pod slow {HOLD_ANNOTATION}-"), "").unwrap();
    pool.wait_size(&group, 0);
    assert_eq!(["critical", "daemon", "mirror", "done"].map(is_evicted), [true, false, false, false]);
}

#[test]
fn no_more_nodes_are_emptied_at_once_than_the_pool_or_the_operator_allows() {
    let rig = Rig::without_operator();
    rig.operator.set_env("MACHINEPOOL_MAX_PARALLEL_DRAINS", "3").start();
    let groups = ["a", "b"].map(|name| rig.group(Kind::Aws, GroupSpec::new(name, 4)));
    let pools = groups.each_ref().map(|group| {
        rig.pod_on_each(group);
        rig.pool(group.name(), group, json!({"replicas": 4, "scaleIn": {"maxParallel": "26%"}}))
    });
    let cordoned = || {
        groups
            .each_ref()
            .map(|group| group.machines().iter().filter(|it| rig.is_cordoned(&it.node_name)).count())
    };
    rig.kubelet.hold_pods(true);
    for (pool, expected) in pools.iter().zip([[2, 0], [2, 1]]) {
        pool.assert_at_rest(&groups[0]);
        pool.scale(0);
        rig.until_eq(cordoned, expected);
    }
    rig.operator.start();
    rig.polls(&groups[1]);
    assert_eq!(cordoned(), [2, 1]);
    let waiting =
        groups[1].machines().into_iter().find(|machine| !rig.is_cordoned(&machine.node_name)).unwrap();
    let effect = || rig.node(&waiting.node_name).unwrap()["spec"]["taints"][0]["effect"].clone();
    rig.until_eq(effect, json!("PreferNoSchedule"));

    rig.kubelet.hold_pods(false);
    pools.iter().zip(&groups).for_each(|(pool, group)| pool.wait_size(group, 0));
    rig.assert_unharmed(&groups[0]);
}

#[test]
fn a_machine_waits_for_its_volumes_but_not_for_a_daemons() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    let node = group.machines().remove(0).node_name;
    let [data, logs] = ["data", "logs"].map(|name| format!("{}-{name}", rig.namespace));
    for volume in [&data, &logs] {
        rig.attach_volume(volume, &node);
    }
    let claim = json!({"volumeName": logs, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    rig.apply(json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "logs"}, "spec": claim}));
    let volumes = json!([{"name": "logs", "persistentVolumeClaim": {"claimName": "logs"}}]);
    rig.pod(
        "daemon",
        &node,
        json!({"metadata": {"ownerReferences": [rig.owner("DaemonSet")]}, "spec": {"volumes": volumes}}),
    );

    pool.scale(0);
    rig.until_eq(|| stage(&pool), json!("Detaching"));
    assert_eq!(rig.node(&node).unwrap()["metadata"]["labels"][EXCLUDED], "true");
    rig.polls(&group);

    // A pod that lands in spite of the cordon takes the departure back a step.
    rig.pod("late", &node, json!({"metadata": {"ownerReferences": null}}));
    pool.wait_reason("DrainBlocked");
    rig.until_eq(|| rig.node(&node).unwrap()["metadata"]["labels"][EXCLUDED].take(), json!(null));
    assert!(rig.cloud.writes().is_empty());
    rig.kubectl("delete pod late", "").unwrap();
    rig.kubectl(&format!("delete volumeattachment {data}"), "").unwrap();
    pool.wait_size(&group, 0);
}

#[test]
fn load_balancers_get_time_to_let_go_where_a_service_uses_node_ports() {
    let rig = Rig::on(control_plane_with_crd());
    rig.operator.start();
    rig.kubectl("create service loadbalancer web --tcp=80", "").unwrap();
    let (group, pool) = rig.adopted(1);
    pool.scale(0);
    rig.until_eq(|| stage(&pool), json!("Detaching"));
    rig.polls(&group);
    assert!(rig.cloud.writes().is_empty());
    rig.kubectl("delete service web", "").unwrap();
    pool.wait_size(&group, 0);
}

#[test]
fn a_node_is_deleted_only_once_its_machine_is_gone() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    group.hold_terminations(true);
    pool.scale(1);
    rig.until_eq(|| stage(&pool), json!("Terminating"));
    let node = group.removals().remove(0).machine.node_name;
    pool.assert_at_rest(&group);
    assert!(rig.is_cordoned(&node));
    assert_eq!(
        (pool.status("replicas"), pool.spec("providerIDList")),
        (json!(1), json!(group.provider_ids()))
    );
    group.hold_terminations(false);
    pool.wait_size(&group, 1);
    assert!(rig.node(&node).is_none());
}

#[test]
fn machines_with_no_node_here_are_removed_only_under_skip() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 0));
    group.register_nodes(false);
    let pool = rig.pool("workers", &group, json!({"replicas": 3}));
    pool.wait_ready();
    pool.scale(1);
    assert!(pool.wait_reason("NodesNotVisible").contains("scaleIn.drain: Skip"));
    pool.assert_at_rest(&group);
    assert_eq!(group.target(), 3);
    pool.edit(json!({"scaleIn": {"drain": "Skip"}}));
    pool.wait_ready();
    assert_eq!(group.machines().len(), 1);
    rig.assert_unharmed(&group);
}

#[test]
fn a_node_that_the_watch_has_not_shown_is_found_and_drained_before_its_machine_goes() {
    let rig = Rig::without_operator();
    let proxy = rig.proxy_api_server();
    rig.operator.start();
    let (group, pool) = rig.adopted(1);
    proxy.swallow_watches_of("nodes");
    pool.scale(2);
    rig.until("it has a Node", || {
        group.machines().get(1).is_some_and(|it| rig.node(&it.node_name).is_some())
    });
    let unseen = group.machines().remove(1).node_name;
    rig.pod("web", &unseen, json!({}));
    rig.pod("bare", &group.machines()[0].node_name, json!({"metadata": {"ownerReferences": null}}));
    pool.wait_ready();
    pool.scale(1);
    rig.until_eq(|| group.machines().len(), 1);
    assert!(rig.get_pod("web").is_null());
    rig.assert_unharmed(&group);
}

impl Rig {
    /// The fewest ready pods of `app` at any moment from now on, from a watch that misses no change.
    fn watch_fewest_ready(&self, app: &str) -> std::sync::Arc<AtomicUsize> {
        let fewest = std::sync::Arc::new(AtomicUsize::new(self.ready_pods(app)));
        let (pods, changes) = self.list_and_watch(self.api("v1", "Pod"));
        let name = |pod: &Value| pod["metadata"]["name"].to_string();
        let mut ready: std::collections::HashSet<_> =
            pods.iter().filter(|pod| crate::rig::is_serving(pod)).map(name).collect();
        let shared = fewest.clone();
        std::thread::spawn(move || {
            for pod in changes {
                if crate::rig::is_serving(&pod) {
                    ready.insert(name(&pod))
                } else {
                    ready.remove(&name(&pod))
                };
                shared.fetch_min(ready.len(), Ordering::Relaxed);
            }
        });
        fewest
    }
}
