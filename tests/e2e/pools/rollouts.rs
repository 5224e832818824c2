//! The wiring of a rollout. Its rules are in the planner's tables.

use machinepool_sim::{Group, GroupSpec, Kind, LaunchFailure};
use serde_json::{Value, json};

use crate::rig::{LOST_EVICTION, PAUSED, Pool, Rig, control_plane_with_crd};

const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

fn replacing(more: Value) -> Value {
    let mut spec = json!({"rollout": {"outdated": "Replace", "minReady": "0s"}});
    crate::rig::merge(&mut spec, more);
    spec
}

fn is_avoided(rig: &Rig, node: &str) -> bool {
    let taint = json!({"key": "machinepool.dev/rollout", "effect": "PreferNoSchedule"});
    rig.node(node).unwrap()["spec"]["taints"].as_array().is_some_and(|taints| taints.contains(&taint))
}

#[test]
fn a_deployment_keeps_its_budget_through_a_rollout_with_the_operator_killed_at_random() {
    let rig = Rig::on(control_plane_with_crd());
    rig.operator.start();
    let (group, pool) = rig.adopted(4);
    rig.roaming_deployment("web", 6);
    rig.budget("web", 5);
    let deployments = rig.api("apps/v1", "Deployment");
    let available = |deployment: &Value| deployment["status"]["availableReplicas"].as_u64();
    rig.until_eq(|| available(&json!(rig.block_on(deployments.get("web")).unwrap())), Some(6));
    let (deployments, versions) = (rig.list_and_watch(deployments).1, rig.pool_versions(&pool));

    pool.edit(replacing(
        json!({"maxReplicas": 4, "rollout": {"maxSurge": 2}, "scaleIn": {"maxParallel": 2}}),
    ));
    group.launch_asg_from_version("2");
    let mut random = fastrand::Rng::with_seed(1);
    for removed in 0..3 {
        let mut writes = random.usize(1..12);
        rig.until_after(LOST_EVICTION, "the pool is written", || {
            writes = writes.saturating_sub(versions.try_iter().count());
            writes == 0 && group.removals().len() >= removed || group.removals().len() == 4
        });
        rig.operator.start();
    }

    rig.until_after(LOST_EVICTION, "the last old machine goes", || group.removals().len() == 4);
    pool.wait_up_to_date(&group, 4);
    assert_eq!((group.target(), group.bounds().1), (4, 4));
    let seen: Vec<_> = deployments.try_iter().map(|deployment| available(&deployment)).collect();
    assert_eq!(seen.iter().min(), Some(&Some(5)), "{seen:?}");
    rig.assert_unharmed(&group);
}

#[test]
fn an_image_on_which_pods_crash_costs_one_old_machine() {
    let rig = Rig::on(control_plane_with_crd());
    rig.operator.start();
    let (group, pool) = rig.adopted(3);
    rig.roaming_deployment("web", 3);
    rig.kubelet.crash_new_pods(true);

    pool.edit(replacing(json!({"nodeStartupTimeout": "10s", "rollout": {"maxSurge": 3}})));
    group.launch_asg_from_version("2");
    assert!(pool.wait_reason("RolloutFailed").contains("fewer ready pods than before"));
    pool.assert_at_rest(&group);
    assert_eq!((group.removals().len(), group.target()), (1, 3));
    group.machines().iter().for_each(|machine| rig.assert_unmarked(&machine.node_name));
}

#[test]
fn a_surge_that_cannot_launch_or_never_joins_is_given_back() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(2);
    let old = group.provider_ids();
    let is_back = |pool: &Pool, group: &Group| {
        rig.until_eq(
            || (group.target(), group.provider_ids(), pool.annotation("machinepool.dev/borrowed")),
            (2, old.clone(), None),
        );
    };

    group.fail_launches(Some(LaunchFailure::Quota));
    pool.edit(replacing(json!({})));
    group.launch_asg_from_version("2");
    assert!(pool.wait_reason("RolloutFailed").contains("limit"));
    is_back(&pool, &group);

    group.fail_launches(None);
    group.register_nodes(false);
    pool.edit(json!({"nodeStartupTimeout": "2s"}));
    pool.wait("the next failure", |pool| {
        pool["status"]["rollout"]["failure"].to_string().contains("has no Node")
    });
    is_back(&pool, &group);
    assert_eq!(group.removals().len(), 1);
}

#[test]
fn hints_are_on_nodes_only_while_a_rollout_runs() {
    let rig = Rig::start();
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 2));
    group.set_autoscaler(true);
    let pool = rig.pool("workers", &group, replacing(json!({})));
    rig.pod_on_each(&group);
    rig.kubelet.hold_pods(true);
    group.launch_asg_from_version("2");

    let is_kept = |node: &str| {
        rig.node(node).is_some_and(|it| it["metadata"]["annotations"][SCALE_DOWN_DISABLED] == "true")
    };
    let hints = || {
        group
            .machines()
            .iter()
            .enumerate()
            .map(
                |(place, it)| {
                    if place < 2 { is_avoided(&rig, &it.node_name) } else { is_kept(&it.node_name) }
                },
            )
            .collect::<Vec<_>>()
    };
    let is_clean = || {
        !json!(group.machines().iter().map(|it| rig.node(&it.node_name)).collect::<Vec<_>>())
            .to_string()
            .contains("\"machinepool.dev/")
    };
    rig.until("a drain begins", || pool.status("departures")[0]["cause"] == "Outdated");
    rig.until("the hints are there", || {
        hints().iter().filter(|&&is_there| is_there).count() >= 2 && hints()[2]
    });
    assert_eq!(group.bounds().0, 3);

    pool.annotate(PAUSED, Some("true"));
    assert!(pool.wait_reason("Paused").contains("1 above the count"));
    rig.until("the Nodes are clean", || is_clean() && hints() == [false; 3]);

    pool.annotate(PAUSED, None);
    rig.until("they are back", || hints()[2]);
    pool.delete();
    pool.wait_gone();
    rig.until("the Nodes are clean", || is_clean() && hints() == [false; 3]);
    assert_eq!((group.target(), group.bounds().0), (3, 0));
    assert!(pool.wait_event("LeftBehind").contains("1 above the count"));
}

#[test]
fn a_rollout_waits_for_an_instance_refresh() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(1);
    group.set_asg_refresh("Baking");
    pool.edit(replacing(json!({})));
    group.launch_asg_from_version("2");
    pool.wait("the refresh seen", |pool| {
        pool["status"]["rollout"]["waitingFor"].to_string().contains("instance refresh")
    });
    assert!(rig.cloud.writes().is_empty());

    group.set_asg_refresh("Cancelled");
    pool.wait_up_to_date(&group, 1);
}

#[test]
fn a_surge_on_gke_goes_to_the_old_machines_zone() {
    let rig = Rig::start();
    let group = rig.group(Kind::Gke, GroupSpec::new("workers", 3));
    let pool = rig.pool("workers", &group, replacing(json!({})));
    let last = group.machines().into_iter().max_by_key(|machine| machine.zone.clone()).unwrap();
    rig.ask_to_replace(&last.node_name);
    pool.wait_up_to_date(&group, 1);
    assert_eq!(group.zone_targets(), [1, 1, 1]);
}
