use jiff::Timestamp;
use serde_json::json;

use crate::model::{Bounds, Fault, FaultKind, Obstacle, Phase, Warning};
use crate::plan::Edit;
use crate::plan::scene::{Cloud, Scene, rival, table, unevictable};

#[test]
#[rustfmt::skip]
fn ready_gives_the_first_thing_that_a_person_needs_to_know() {
    table(2, Scene::reason, &[
        ("a machine starts", "ScalingUp",
            |s| s.with(|s| s.machine("i-1").phase = Phase::Joining)),
        ("which is no news under an autoscaler", "InSync",
            |s| s.autoscaler(true).with(|s| s.machine("i-1").phase = Phase::Joining)),
        ("launches fail", "LaunchFailed",
            |s| s.with(|s| s.group.launch_failure = Some("no stock".to_owned().into())).scale(3)),
        ("a machine has failed", "MachinesUnhealthy",
            |s| s.with(|s| s.machine("i-1").phase = Phase::Failed)),
        ("the cloud reports an issue", "GroupUnhealthy",
            |s| s.with(|s| s.group.health_issue = Some("no subnet".into()))),
        ("it keeps a machine that has left", "GroupUnhealthy",
            |s| s.scale(1).with(|s| (s.machine("i-1").phase, s.group.target) = (Phase::Retained, 1))),
        ("a Node that is not Ready is a detail", "InSync",
            |s| s.with(|s| s.node("i-1").ready = false)),
        ("the pool cannot be edited", "ClusterRefused",
            |s| s.refuse_edits()),
        ("the cloud has a surplus to remove", "ScalingDown",
            |s| s.scale(1).with(|s| s.group.target = 1)),
    ]);
}

fn facts(scene: &Scene) -> String {
    let status = scene.status();
    let counts = [status.replicas, status.ready_replicas, status.outdated_replicas].map(Option::unwrap);
    format!("{counts:?} of {}", scene.pool.spec.provider_id_list.clone().unwrap().join(" "))
}

#[test]
#[rustfmt::skip]
fn counts_and_ids_come_from_the_last_complete_read() {
    table(2, facts, &[
        ("members, Ready and outdated", "[2, 1, 1] of i-1 i-2",
            |s| s.with(|s| (s.node("i-1").ready, s.machine("i-2").outdated) = (false, true))),
        ("a machine is listed until it is gone", "[1, 1, 0] of i-1 i-2",
            |s| s.with(|s| s.machine("i-1").phase = Phase::Leaving)),
        ("as its Node spells it", "[2, 2, 0] of I-2 i-1",
            |s| s.with(|s| s.node("i-2").provider_id.0 = "I-2".into())),
        ("a failed read changes nothing", "[2, 2, 0] of i-1 i-2",
            |s| s.fail_reads()),
        ("a Node that cannot be deleted does not make them stale", "[2, 2, 0] of i-2 i-3",
            |s| s.scale(1).run(4).with(|s| s.refuses_nodes = true).run(3).scale(2)),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_details_name_the_machines_that_they_are_about() {
    table(2, |s| s.status().condition("NodesReady").unwrap().message.clone(), &[
        ("none", "", |s| s),
        ("one with no Ready Node", "Of 2 machines, 1 with a Ready Node. Without: i-2 (running; no Node).", |s| s.delete_node("i-2")),
    ]);
    table(3, |s| s.status().outdated_machines.join(" "), &[
        ("the members that are outdated", "i-2", |s| s.with(|s| for it in ["i-1", "i-2"] { s.machine(it).outdated = true }).leave("i-1").scale(2)),
    ]);
    let age = |scene: &Scene| scene.seen.now.duration_since(scene.status().condition("Ready").unwrap().last_transition_time.0).as_secs().to_string();
    table(2, age, &[
        ("a condition dates from its last flip", "19", |s| s.run(50).fail_reads()),
        ("and not from a change of reason", "69", |s| s.fail_reads().run(50).lose_group()),
    ]);
}

fn hold(scene: &Scene) -> String {
    let is_held = scene.pool.metadata.finalizers.as_ref().is_some_and(|finalizers| !finalizers.is_empty());
    let has_warned = scene.events.iter().any(|reason| reason == "LeftBehind");
    let marks = scene.marks().replacen(&scene.reason(), if is_held { "held" } else { "free" }, 1);
    if has_warned { marks + "; warned" } else { marks }
}

/// Leaves the maximum borrowed, and free to go back.
fn borrow(scene: &mut Scene) {
    scene.group.bounds = Some(Bounds { min: 0, max: 2 });
    scene.scale(3).run(40).set_target(2);
}

fn begin_slow_removal(scene: &mut Scene) {
    let group = scene.group.clone();
    scene.cloud(Cloud::StartsOperation).scale(1).until("remove i-1").group = group;
}

#[test]
#[rustfmt::skip]
fn the_finalizer_is_there_only_for_a_duty() {
    table(2, hold, &[
        ("none at rest", "free",
            |s| s.scale(1)),
        ("a drain", "held; i-1 Cordoned",
            |s| s.put_on_each(unevictable).scale(1)),
        ("a group to delete", "held",
            |s| s.edit(json!({"deletionPolicy": "Delete"}))),
        ("a deleted pool lifts its marks and goes, with no read", "free",
            |s| s.put_on_each(unevictable).scale(1).run(5).fail_reads().delete()),
        ("but a doomed Node stays cordoned", "free; i-1 OutOfLoadBalancers",
            |s| s.cloud(Cloud::Lags).scale(1).run(6).delete()),
        ("one that owes the cloud tries to pay", "held",
            |s| s.with(borrow).cloud(Cloud::Fails(FaultKind::Permission)).delete()),
        ("for a minute", "free; warned",
            |s| s.with(borrow).cloud(Cloud::Fails(FaultKind::Permission)).delete().run(50)),
        ("Observe has no group to delete", "free",
            |s| s.edit(json!({"deletionPolicy": "Delete", "management": "Observe"}))),
        ("nor has a pool that never held it", "free",
            |s| s.with(|s| s.seen.rivals.push(rival(true))).recreate(json!({"deletionPolicy": "Delete"})).run(2).with(|s| s.seen.rivals.clear()).delete()),
        ("a group is not gone before its operation has ended", "held",
            |s| s.scale(0).run(40).edit(json!({"deletionPolicy": "Delete"})).run(1).cloud(Cloud::StartsOperation).delete()),
        ("nor a pool before its Nodes", "held; i-1 Cordoned",
            |s| s.edit(json!({"deletionPolicy": "Delete"})).put_on_each(unevictable).scale(1).run(5).with(|s| s.refuses_nodes = true).lose_group().delete()),
        ("a removal that shows is not waited for", "free; i-1 OutOfLoadBalancers",
            |s| s.cloud(Cloud::StartsOperation).scale(1).until("remove i-1").delete()),
        ("one that may yet fail is", "held; i-1 OutOfLoadBalancers",
            |s| s.with(begin_slow_removal).delete()),
        ("a machine that outlives the group is uncordoned", "free",
            |s| s.with(|s| s.machine("i-1").outlives_group = true).cloud(Cloud::Lags).scale(1).run(40).delete().run(15)),
    ]);
}

/// The command in the message, if there is one.
fn cure(scene: &Scene) -> String {
    scene.message().split_once("run: ").map_or("none", |(_, command)| command).to_owned()
}

#[test]
#[rustfmt::skip]
fn a_pool_that_waits_for_a_person_gives_the_command() {
    table(1, cure, &[
        ("a held shrink", "kubectl -n apps annotate --overwrite mpool workers machinepool.dev/confirm-replicas=0",
            |s| s.recreate(json!({"replicas": 0}))),
        ("a deletion that cannot reach the cloud", "kubectl -n apps patch mpool workers --type merge -p '{\"spec\":{\"deletionPolicy\":\"Retain\"}}'",
            |s| s.edit(json!({"deletionPolicy": "Delete"})).run(1).fail_reads().delete()),
        ("not one that is going well", "none",
            |s| s.edit(json!({"deletionPolicy": "Delete"})).run(1).delete()),
    ]);
}

fn restlessness(scene: &Scene) -> String {
    let plan = &scene.last;
    let writes = plan.edit != Edit::default()
        || !plan.steps.is_empty()
        || !plan.notices.is_empty()
        || plan.send.is_some();
    format!("writes {writes}, moving {}, again in {:?}", plan.moving, plan.look_again)
}

#[test]
#[rustfmt::skip]
fn a_pool_at_rest_costs_nothing() {
    table(2, restlessness, &[
        ("after a shrink", "writes false, moving false, again in None",
            |s| s.scale(1).run(40)),
        ("under an autoscaler", "writes false, moving false, again in None",
            |s| s.autoscaler(true).set_target(3)),
        ("with launches failing", "writes false, moving false, again in None",
            |s| s.with(|s| s.group.launch_failure = Some("no stock".to_owned().into())).scale(3)),
        ("with a protected machine past its last call", "writes false, moving false, again in Some(60s)",
            |s| s.edit(json!({"interruptions": {"maintenance": "Replace"}})).with(|s| (s.machine("i-1").protected, s.node("i-1").warning) = (true, Some(Warning::Maintenance(s.seen.now))))),
        ("with machines leaving in an upgrade", "writes false, moving false, again in None",
            |s| s.with(|s| s.group.obstacle = Some(Obstacle::Barred(Fault::refused("no").finding()))).leave("i-1")),
        ("with a notice that is long past", "writes false, moving false, again in None",
            |s| s.with(|s| s.node("i-1").warning = Some(Warning::Maintenance(Timestamp::UNIX_EPOCH)))),
        ("with repair on, and all well", "writes false, moving false, again in None",
            |s| s.edit(json!({"repair": {"unhealthy": "Replace"}}))),
        ("a blocked drain only looks", "writes false, moving false, again in Some(3s)",
            |s| s.put_on_each(unevictable).scale(1)),
        ("machines that are starting are watched", "writes false, moving true, again in None",
            |s| s.with(|s| s.machine("i-1").phase = Phase::Joining)),
    ]);
    table(2, |s| format!("{:?}", s.looked_up), &[
        ("it looks nothing up", "[]", |s| s.with(|s| s.looked_up.clear())),
        ("nor while reads fail", "[]", |s| s.with(|s| s.looked_up.clear()).fail_reads()),
    ]);
}
