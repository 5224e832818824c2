use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::api::annotations::{BORROWED, PAUSED, REPLACE_OLDER_THAN};
use crate::model::*;
use crate::plan::Subject;
use crate::plan::scene::*;

const HOUR: u32 = 3600;

/// The reason, the machines, and whatever a rollout has not given back.
fn outcome(scene: &Scene) -> String {
    let names: Vec<_> = scene.group.machines.iter().map(|machine| &machine.name[2..]).collect();
    let marked = scene.nodes.iter().filter(|node| node.marking.is_some() || node.hint.is_some());
    let marks = marked.map(|node| match node.mark() {
        Some(mark) => format!("{} {mark:?}", node.id.name),
        None => format!("{} {:?}", node.id.name, node.hint.as_ref().unwrap().advice),
    });
    let owes = scene.pool.annotation(BORROWED).map(|_| "owes".to_owned());
    [scene.reason(), names.join(" ")].into_iter().chain(marks).chain(owes).collect::<Vec<_>>().join("; ")
}

fn up_to_date(scene: &Scene) -> String {
    let status = scene.status();
    let condition = status.condition("UpToDate").unwrap();
    let counts =
        [status.replicas, status.surge_replicas, status.up_to_date_replicas, status.outdated_replicas];
    format!(
        "{}; {} {}; {:?}",
        scene.reason(),
        condition.status,
        condition.reason,
        counts.map(|it| it.unwrap_or(99))
    )
}

impl Scene {
    /// Replaces outdated machines, with these settings over a short `minReady`.
    fn roll(&mut self, settings: serde_json::Value) -> &mut Self {
        self.edit(json!({"rollout": {"outdated": "Replace", "minReady": "5s"}}))
            .edit(json!({"rollout": settings}))
    }

    fn bad(&mut self, image: fn(&mut Self, &str)) -> &mut Self {
        self.image = image;
        self.template("bad")
    }

    fn request(&mut self, node: &str) -> &mut Self {
        self.with(|scene| scene.node(node).wants_replacing = true)
    }

    /// Stops with one new machine on trial.
    fn surging(&mut self) -> &mut Self {
        self.roll(json!({"minReady": "1m"})).template("new").run(10)
    }

    fn quota(&mut self, machines: u32) -> &mut Self {
        self.with(|scene| scene.quota = machines)
    }

    /// One workload, with a pod on each Node, of which `ready` run.
    fn workload(&mut self, ready: usize) -> &mut Self {
        let replica = |index| Replica {
            id: pod("web").id,
            controller: "web".into(),
            ready_since: (index < ready).then(Default::default),
        };
        self.replicas = (0..3).map(replica).collect();
        self.pods.clear();
        self.put_on_each(|name| Pod { controller: Some("web".into()), ..pod(name) })
    }

    fn hide_newest(&mut self, seconds: u32) -> &mut Self {
        let newest = self.group.machines.pop();
        self.run(seconds).with(|scene| scene.group.machines.extend(newest))
    }

    fn resume(&mut self) -> &mut Self {
        self.with(|scene| _ = scene.pool.metadata.annotations.as_mut().unwrap().remove(PAUSED))
    }
}

/// The first old machine waits for a turn, and gets one just as the template can no longer be looked up.
fn choose_and_go_blind(scene: &mut Scene) {
    scene.seen.drain_allowance = 0;
    scene.roll(json!({})).template("new").run(20);
    (scene.group.template, scene.seen.drain_allowance) = (None, 1);
}

fn never_joins(scene: &mut Scene, name: &str) {
    scene.delete_node(name);
}

#[test]
#[rustfmt::skip]
fn machines_are_replaced_new_before_old_and_the_first_alone() {
    table(3, Scene::story, &[
        ("by default they are kept", "InSync", |s| s.template("new")),
        ("one at a time", "InSync; set the target to 4; remove i-1; set the target to 4; remove i-2; set the target to 4; remove i-3",
            |s| s.roll(json!({})).template("new").run(60)),
        ("the rest follow together", "InSync; set the target to 4; remove i-1; set the target to 5; remove i-2; remove i-3",
            |s| s.roll(json!({"maxSurge": "100%"})).template("new").run(60)),
        ("with no surge, old before new", "InSync; remove i-1; set the target to 3; remove i-2; set the target to 3; remove i-3; set the target to 3",
            |s| s.roll(json!({"maxSurge": 0})).template("new").run(60)),
        ("no old one goes before minReady", "RollingOut; set the target to 4", |s| s.surging()),
        ("nor the first, whatever may be unavailable", "RollingOut; set the target to 4", |s| s.roll(json!({"minReady": "1m", "maxUnavailable": 2})).template("new")),
        ("the maximum is borrowed", "InSync; set the maximum to 3; set the target to 4 and the maximum to 4; remove i-2; set the maximum to 3",
            |s| s.edit(json!({"maxReplicas": 3})).run(3).request("i-2").run(80)),
        ("so is the minimum", "InSync; set the minimum to 3; set the minimum to 2; remove i-2; set the target to 3 and the minimum to 3",
            |s| s.edit(json!({"minReplicas": 3})).roll(json!({"maxSurge": 0})).run(3).request("i-2")),
        ("an autoscaler's minimum holds the surge", "InSync; set the target to 4 and the minimum to 4; set the minimum to 3; remove i-2; set the minimum to 0",
            |s| s.autoscaler(true).request("i-2").run(80)),
        ("for as long as the drain lasts", "DrainBlocked; set the target to 4 and the minimum to 4; try db",
            |s| s.autoscaler(true).put("i-2", held_by_budget("db")).request("i-2").run(60)),
        ("the target alone holds it, where a minimum launches nothing", "InSync; set the target to 4; remove i-2",
            |s| s.with(|s| s.group.limits.minimum_launches = false).autoscaler(true).request("i-2").run(80)),
        ("a group that allows neither", "GroupNotResizable",
            |s| s.with(|s| (s.group.limits.minimum_launches, s.group.limits.accepts_target) = (false, false)).autoscaler(true).request("i-2")),
        ("a dead Node needs no machine first", "InSync; remove i-2; set the target to 3", |s| s.with(|s| s.node("i-2").ready = false).request("i-2")),
        ("a minimum that launches nothing", "RolloutFailed; remove i-2; set the minimum to 3",
            |s| s.with(|s| s.group.limits.accepts_target = false).autoscaler(true).roll(json!({"maxSurge": 0})).request("i-2").wait(920)),
        ("the cloud's own rollout comes first", "RollingOut", |s| s.with(|s| s.group.own_rollout = Some("a refresh".into())).surging()),
        ("so does a hold", "ShrinkNeedsConfirmation", |s| s.roll(json!({})).set_target(12).template("new")),
        ("a pause says what is left undone", "Paused", |s| s.pause().surging()),
        ("a maximum that the spec drops meanwhile still goes back", "InSync; set the maximum to 3; set the target to 4 and the maximum to 4; remove i-2; set the maximum to 3",
            |s| s.edit(json!({"maxReplicas": 3})).run(3).request("i-2").run(10).edit(json!({"maxReplicas": null})).run(70)),
        ("and so does a minimum", "InSync; set the minimum to 3; set the minimum to 2; remove i-2; set the target to 3 and the minimum to 3",
            |s| s.edit(json!({"minReplicas": 3})).roll(json!({"maxSurge": 0})).run(3).request("i-2").until("set the minimum to 2").edit(json!({"minReplicas": null}))),
        ("a group that takes no target, and has no minimum", "GroupNotResizable",
            |s| s.with(|s| (s.group.bounds, s.group.limits.accepts_target) = (None, false)).autoscaler(true).request("i-2")),
        ("a dead Node stays if nobody would fill its place", "GroupNotResizable",
            |s| s.with(|s| (s.node("i-2").ready, s.group.limits.accepts_target) = (false, false)).request("i-2")),
        ("or if the cloud would refuse", "GroupNotResizable",
            |s| s.with(|s| (s.node("i-2").ready, s.group.removal_obstacle) = (false, Some("No.".into()))).request("i-2")),
        ("or if a pod on it may not go", "InSync", |s| s.with(|s| s.node("i-2").ready = false).put("i-2", unevictable("db")).request("i-2")),
        ("none is added while another has no Node", "InSync", |s| s.delete_node("i-3").request("i-2")),
        ("but a Node that was dead before holds nothing up", "InSync; set the target to 4; remove i-2", |s| s.with(|s| s.node("i-3").ready = false).request("i-2").run(60)),
        ("a request needs no template", "InSync; set the target to 4; remove i-2", |s| s.with(|s| s.group.template = None).roll(json!({})).request("i-2")),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_bad_image_costs_one_machine() {
    table(3, outcome, &[
        ("it never joins", "RolloutFailed; 1 2 3", |s| s.roll(json!({"maxSurge": 3})).bad(never_joins).wait(900)),
        ("not before its time is up", "RollingOut; 1 2 3 4; owes", |s| s.roll(json!({})).bad(never_joins).wait(870)),
        ("the next try is an hour later", "RollingOut; 1 2 3 5; owes", |s| s.roll(json!({})).bad(never_joins).wait(900 + HOUR)),
        ("and the one after that two", "RolloutFailed; 1 2 3", |s| s.roll(json!({})).bad(never_joins).wait(1800 + 3 * HOUR - 60)),
        ("a new template is tried at once", "InSync; 5 6 7", |s| s.roll(json!({})).bad(never_joins).wait(920).with(|s| s.image = |_, _| {}).template("fixed").run(60)),
        ("so is an edit", "RollingOut; 1 2 3 5; owes", |s| s.roll(json!({})).bad(never_joins).wait(920).roll(json!({"maxSurge": 2}))),
        ("and a request", "RollingOut; 1 2 3 5; owes", |s| s.roll(json!({})).bad(never_joins).wait(920).request("i-1")),
        ("it keeps a start-up taint", "RolloutFailed; 1 2 3", |s| s.roll(json!({})).bad(|s, it| s.node(it).taints.push("starting".into())).wait(900)),
        ("which is no matter if old Nodes have it", "InSync; 4 5 6",
            |s| s.with(|s| s.node("i-1").taints.push("gpu".into())).roll(json!({})).bad(|s, it| s.node(it).taints.push("gpu".into())).run(60)),
        ("it stays cordoned", "RolloutFailed; 1 2 3", |s| s.roll(json!({})).bad(|s, it| s.node(it).cordoned = true).wait(900)),
        ("its DaemonSet pod fails", "RolloutFailed; 1 2 3", |s| s.roll(json!({})).bad(|s, it| s.failing_daemons.push(it.into())).wait(910)),
        ("which is no matter if it fails on old Nodes", "InSync; 4 5 6",
            |s| s.with(|s| s.failing_daemons.push("i-1".into())).roll(json!({})).bad(|s, it| s.failing_daemons.push(it.into())).run(60)),
        ("it is born outdated", "RolloutFailed; 1 2 3", |s| s.roll(json!({})).bad(|s, it| s.machine(it).outdated = true).run(40)),
        ("an autoscaler takes it away", "RolloutFailed; 1 2 3", |s| s.autoscaler(true).roll(json!({})).bad(never_joins).run(60).set_target(3)),
        ("with no surge it costs one old one, however often it is tried", "RolloutFailed; 2 3 5; owes", |s| s.roll(json!({"maxSurge": 0})).bad(never_joins).wait(2000 + HOUR)),
        ("pods crash on it", "RolloutFailed; 2 3 4", |s| s.workload(3).roll(json!({"maxSurge": 3})).template("new").until("evict pod-1").workload(2).wait(920)),
        ("a retry costs no other", "RolloutFailed; 2 3 4", |s| s.workload(3).roll(json!({})).template("new").until("evict pod-1").workload(2).wait(2000 + HOUR)),
        ("a second bad template costs no other", "RolloutFailed; 2 3 5",
            |s| s.workload(3).roll(json!({})).template("new").until("evict pod-1").workload(2).wait(920).template("worse").wait(990)),
        ("nor does a request for the bad Node", "RolloutFailed; 2 3 5",
            |s| s.workload(3).roll(json!({})).template("new").until("evict pod-1").workload(2).wait(920).request("i-4").wait(990)),
        ("a first machine with no pods proves nothing", "RolloutFailed; 3 4 5",
            |s| s.workload(3).with(|s| s.pods.retain(|(node, _)| node != "i-1")).request("i-1").roll(json!({"maxSurge": 3})).template("new").run(20).workload(2).wait(920)),
        ("nor one whose pods had no new Node to go to", "RolloutFailed; 3 4 5",
            |s| s.workload(3).roll(json!({"maxSurge": 0})).template("new").run(16).workload(2).wait(920)),
        ("pods that were not ready before do not count", "InSync; 4 5 6", |s| s.workload(2).roll(json!({})).template("new").run(60)),
        ("going back replaces that one", "InSync; 2 3 5", |s| s.workload(3).roll(json!({})).template("new").until("evict pod-1").workload(2).wait(920).template("first").run(12).workload(3)),
        ("a Node of the rollout that dies holds the rest", "RollingOut; 2 3 4 5; i-2 Avoid; i-3 Avoid; owes",
            |s| s.roll(json!({})).template("new").run(15).with(|s| s.node("i-4").ready = false).run(60)),
        ("under Skip a new machine still has to join", "RolloutFailed; 1 2 3", |s| s.scale_in(json!({"drain": "Skip"})).roll(json!({})).bad(never_joins).wait(900)),
        ("the last machine's workloads are waited for too", "RolloutFailed; 2 3 4", |s| s.workload(3).roll(json!({})).request("i-1").until("evict pod-1").workload(2).wait(920)),
        ("but not a Job's pods", "InSync; 4 5 6",
            |s| s.workload(3).with(|s| s.pods[0].1.runs_job = true).with(|s| s.pods.truncate(1)).roll(json!({})).template("new").until("evict pod-1").workload(2).with(|s| s.pods.clear()).run(60)),
        ("nor any on a pool that is to be empty", "InSync; ", |s| s.workload(3).roll(json!({})).template("new").until("evict pod-1").workload(2).run(20).scale(0).wait(920)),
        ("another machine that goes meanwhile proves nothing", "DrainBlocked; 1 2 4 5; i-1 Cordoned; i-2 Avoid; owes",
            |s| s.put("i-1", held_by_budget("db")).roll(json!({"maxSurge": 3})).template("new").run(20).with(|s| s.node("i-3").ready = false).request("i-3").run(60)),
        ("one that the cloud ends on trial has failed", "RolloutFailed; 1 2 3", |s| s.surging().run(30).with(|s| s.machine("i-4").phase = Phase::Leaving).wait(140)),
        ("a read that lags may show a new machine as outdated", "InSync; 4 5 6",
            |s| s.roll(json!({})).bad(|s, it| s.machine(it).outdated = it == "i-4").run(15).template("bad").run(60)),
        ("or lack it", "InSync; 4 5 6", |s| s.surging().hide_newest(2).wait(300)),
        ("a request for it is no failure", "InSync; 5 6 7", |s| s.surging().request("i-4").wait(400)),
        ("nor is an old machine with no Node", "InSync; 4 5 6", |s| s.delete_node("i-3").roll(json!({})).template("new").run(60)),
        ("another workload's pods make up for none", "RolloutFailed; 2 3 4",
            |s| s.workload(3).roll(json!({})).template("new").until("evict pod-1").workload(2).with(|s| s.replicas.push(Replica { controller: "other".into(), ..s.replicas[0].clone() })).wait(920)),
        ("a dead Node's taint excuses none", "RolloutFailed; 1 2 3",
            |s| s.with(|s| (s.node("i-1").ready, s.node("i-1").taints) = (false, vec!["starting".into()])).roll(json!({})).bad(|s, it| s.node(it).taints.push("starting".into())).wait(900)),
        ("a refill that comes late is on trial too", "RollingOut; 2 3 4; i-2 Avoid; i-3 Avoid; owes",
            |s| s.roll(json!({"maxSurge": 0, "minReady": "5m"})).template("new").until("set the target to 3").hide_newest(5).run(60)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_surge_that_the_cloud_cannot_fill_is_cancelled() {
    table(4, Scene::story, &[
        ("with none, nothing is drained", "RolloutFailed; set the target to 5; set the target to 4",
            |s| s.quota(4).roll(json!({"maxSurge": 3, "maxUnavailable": 1})).template("new")),
        ("with some, it goes on with that",
            "InSync; set the target to 5; remove i-1; set the target to 7; set the target to 5; remove i-2; set the target to 5; remove i-3; set the target to 5; remove i-4",
            |s| s.quota(5).roll(json!({"maxSurge": 3})).template("new").run(90)),
    ]);
    table(4, |s| s.message().contains("out of quota").to_string(), &[("in the cloud's words", "true", |s| s.quota(4).surging())]);
}

#[test]
#[rustfmt::skip]
fn a_change_of_mind_leaves_nothing_behind() {
    table(3, outcome, &[
        ("a revert", "InSync; 1 2 3", |s| s.surging().template("first").run(30)),
        ("a second template", "InSync; 5 6 7", |s| s.surging().template("newer").wait(300)),
        ("templates that outrun it", "RolloutFailed; 1 2 3", |s| s.surging().run(30).template("2").run(45).template("3").run(45).template("4").run(45).template("5")),
        ("Keep", "InSync; 1 2 3", |s| s.surging().roll(json!({"outdated": "Keep"}))),
        ("a pause keeps the surge", "Paused; 1 2 3 4; owes", |s| s.surging().pause().wait(2000)),
        ("until it is resumed", "InSync; 4 5 6", |s| s.surging().pause().wait(2000).resume().wait(200)),
        ("a scale up takes the surge in", "InSync; 4 5 6 7 8", |s| s.surging().scale(5).wait(300)),
        ("a scale down takes old machines", "InSync; 4", |s| s.surging().scale(1).wait(100)),
        ("to zero", "InSync; ", |s| s.surging().scale(0).run(10)),
        ("a restart", "InSync; 4 5 6", |s| s.surging().restart(10).wait(240)),
        ("a restore, with no count stated", "InSync; 4 5 6", |s| s.edit(json!({"replicas": null})).surging().recreate(json!({})).wait(240)),
        ("an autoscaler removes the old machine itself", "InSync; 1 3 4",
            |s| s.autoscaler(true).request("i-2").run(10).take_away("i-2").run(60)),
        ("an autoscaler grows the group", "InSync; 1 3 4 5 6", |s| s.autoscaler(true).request("i-2").run(10).set_target(6).run(80)),
        ("someone takes the surge away", "RolloutFailed; 1 2 3", |s| s.surging().set_target(3).run(30)),
        ("a template that cannot be looked up is no revert", "RollingOut; 1 2 3 4; owes",
            |s| s.surging().template("first").with(|s| s.group.template = None).wait(100)),
        ("and no drain starts meanwhile", "RollingOut; 1 2 3 4; i-1 Avoided; i-2 Avoid; i-3 Avoid; owes", |s| s.with(choose_and_go_blind)),
        ("nor is one skipped", "RollingOut; 1 2 3 4; i-1 Avoid; i-2 Avoid; i-3 Avoid; owes", |s| s.with(choose_and_go_blind).scale_in(json!({"drain": "Skip"}))),
        ("reads that lag can show one template as several", "InSync; 5 6 7",
            |s| s.surging().template("2").run(2).template("3").run(2).template("2").run(2).template("3").wait(400)),
        ("an autoscaler that removes an old machine stops nothing", "InSync; 4 5 6", |s| s.autoscaler(true).surging().run(30).take_away("i-2").wait(400)),
        ("nor does a cloud that takes one back", "InSync; 4 5 6", |s| s.with(|s| s.group.limits.reclaims_lower_target = true).surging().run(30).take_away("i-2").wait(400)),
        ("nor anyone, where there is no surge to take", "InSync; 4 5 6", |s| s.roll(json!({"maxSurge": 0, "minReady": "1m"})).template("new").run(50).take_away("i-2").delete_node("i-2").wait(400)),
    ]);
}

#[test]
#[rustfmt::skip]
fn others_are_told_which_nodes_go_and_which_stay() {
    fn blocked(scene: &mut Scene) -> &mut Scene {
        scene.put_on_each(held_by_budget).roll(json!({})).template("new").run(20)
    }
    fn leave_hint(scene: &mut Scene) {
        scene.node("i-1").hint = Some(Hint { advice: Advice::Avoid, pool: "apps/other".into() });
    }
    table(3, outcome, &[
        ("the scheduler avoids old Nodes", "DrainBlocked; 1 2 3 4; i-1 Cordoned; i-2 Avoid; i-3 Avoid; owes", blocked),
        ("not while paused", "Paused; 1 2 3 4; owes", |s| blocked(s).pause()),
        ("a machine that is protected in mid-drain stays", "DrainBlocked; 1 2 3 4; i-2 Cordoned; i-3 Avoid; owes", |s| blocked(s).with(|s| s.machine("i-1").protected = true).run(20)),
        ("nor once the pool is deleted", "Deleting; 1 2 3 4; owes", |s| blocked(s).delete()),
        ("cluster-autoscaler spares the new one", "RollingOut; 1 2 3 4; i-4 Keep; owes", |s| s.autoscaler(true).surging()),
        ("the holder takes off another pool's hint", "InSync; 1 2 3", |s| s.with(leave_hint)),
        ("and no other pool does", "InSync; 1 2 3; i-1 Avoid", |s| s.edit(json!({"management": "Observe"})).with(leave_hint)),
        ("a shrink takes the one that is draining", "DrainBlocked; 1 2 3 4; i-1 Cordoned; i-2 Avoided; i-3 Avoid; owes", |s| blocked(s).scale(2)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_hint_that_is_being_written_keeps_the_finalizer_and_brings_another_pass() {
    table(1, |s| format!("{:?}, again in {:?}", s.pool.metadata.finalizers.as_ref().map(Vec::len), s.last.look_again), &[
        ("since its end may wake nobody", "Some(1), again in Some(1s)",
            |s| s.with(|s| _ = s.seen.under_way.insert(Subject::Hint(s.nodes[0].id.clone())))),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_next_machine_is_chosen_with_care() {
    fn old(scene: &mut Scene, hours: u64) -> &mut Scene {
        let born = scene.seen.now - Duration::from_hours(hours);
        scene.with(|s| _ = s.births.insert("i-2".into(), born)).roll(json!({}))
    }
    table(3, outcome, &[
        ("one in the new machine's zone", "RollingOut; 1 2 4 5; i-1 Avoid; i-2 Avoid; owes",
            |s| s.with(|s| for it in ["i-1", "i-2"] { s.machine(it).zone = "b".into() }).surging().run(50)),
        ("a canary that has pods", "RollingOut; 1 3 4 5; i-1 Avoid; i-3 Avoid; owes", |s| s.put("i-2", pod("web")).surging().run(50)),
        ("a protected one is passed over", "InSync; 1 4 5", |s| s.with(|s| s.machine("i-1").protected = true).roll(json!({})).template("new").run(60)),
        ("so is a pod that may not be evicted, at no surge", "InSync; 1 2 3", |s| s.put_on_each(unevictable).roll(json!({})).template("new")),
        ("until it has ended", "InSync; 4 5 6", |s| s.put_on_each(unevictable).roll(json!({})).template("new").run(20).with(|s| s.pods.clear()).wait(120)),
        ("a replacement waits for room", "DrainBlocked; 1 2 3 4; i-1 Avoided; owes", |s| s.with(|s| s.slots = 0).put("i-1", pod("web")).request("i-1").run(60)),
        ("older than maxAge", "InSync; 1 3 4", |s| old(s, 3).roll(json!({"maxAge": "2h"}))),
        ("not yet", "InSync; 1 2 3", |s| old(s, 1).roll(json!({"maxAge": "2h"}))),
        ("made before a time", "InSync; 1 3 4", |s| old(s, 3).annotate(REPLACE_OLDER_THAN, "2027-01-15T09:00:00+02:00")),
        ("that has yet to come", "InSync; 1 2 3", |s| old(s, 3).annotate(REPLACE_OLDER_THAN, "2027-01-16T00:00:00Z")),
        ("that is no time", "InvalidAnnotation; 1 2 3", |s| old(s, 3).annotate(REPLACE_OLDER_THAN, "yesterday")),
        ("not one that may be from that very minute", "InSync; 1 2 3",
            |s| s.with(|s| _ = s.births.insert("i-2".into(), s.seen.now - Duration::from_secs(30))).roll(json!({})).annotate(REPLACE_OLDER_THAN, "2027-01-15T08:00:00Z")),
        ("never one on standby", "InSync; 1 4 5", |s| s.park("i-1").scale(2).roll(json!({})).template("new").run(60)),
        ("a pod that may not be evicted, and is stopping, is no reason to pass one over", "RollingOut; 1 2 3 4; i-1 Cordoned; i-2 Avoid; i-3 Avoid; owes",
            |s| s.put("i-1", Pod { stops_by: Some(Timestamp::MAX), ..unevictable("db") }).roll(json!({})).template("new")),
    ]);
}

#[test]
#[rustfmt::skip]
fn status_leaves_the_surge_out_and_says_what_is_up_to_date() {
    table(3, up_to_date, &[
        ("at rest", "InSync; True AllUpToDate; [3, 0, 3, 0]", |s| s),
        ("outdated, and kept", "InSync; False MachinesOutdated; [3, 0, 0, 3]", |s| s.template("new")),
        ("unknown", "InSync; Unknown TemplateUnknown; [3, 0, 99, 99]", |s| s.with(|s| s.group.template = None)),
        ("rolling", "RollingOut; False RollingOut; [3, 1, 1, 3]", |s| s.surging()),
        ("routine care leaves it Ready", "InSync; False RollingOut; [3, 1, 4, 0]", |s| s.request("i-1")),
        ("also beside an outdated machine that is passed over", "InSync; False RollingOut; [3, 1, 3, 1]",
            |s| s.with(|s| s.machine("i-1").protected = true).roll(json!({})).template("new").run(60).roll(json!({"minReady": "1m"})).run(5).request("i-4")),
        ("failed", "RolloutFailed; False RolloutFailed; [3, 0, 0, 3]", |s| s.quota(3).surging()),
        ("passed over", "InSync; False MachinesOutdated; [3, 0, 0, 3]", |s| s.put_on_each(unevictable).surging()),
        ("a shrink is not told as routine care", "ScalingDown; False RollingOut; [3, 1, 4, 0]",
            |s| s.put_on_each(ever_stopping).request("i-3").run(5).with(|s| s.node("i-1").preference = Preference::First).scale(2)),
    ]);
    table(3, |s| format!("{:?}", s.status().rollout.map(|it| (it.replaced, it.remaining))), &[
        ("a machine is replaced or left, never both", "Some((1, 2))",
            |s| s.roll(json!({})).template("new").until("set the target to 4").cloud(Cloud::StartsOperation).until("remove i-1").run(30)),
    ]);
    table(3, |s| format!("{:?}", s.pool.spec.replicas), &[
        ("the surge is never copied", "Some(3)", |s| s.edit(json!({"replicas": null})).surging()),
        ("nor under an autoscaler", "Some(3)", |s| s.autoscaler(true).surging()),
    ]);
    }

#[test]
fn routine_care_never_makes_a_pool_unready() {
    for (surge, is_autoscaled) in [(0, false), (1, false), (1, true)] {
        let mut scene = Scene::new(3);
        scene.edit(json!({"minReplicas": 3, "maxReplicas": 3})).roll(json!({"maxSurge": surge}));
        scene.autoscaler(is_autoscaled).run(5).request("i-1");
        for second in 0..60 {
            assert_eq!(scene.run(1).reason(), "InSync", "at {second}: {}", scene.message());
        }
        assert_eq!(outcome(&scene), "InSync; 2 3 4");
    }
}
