use std::time::Duration;

use serde_json::{Value, json};

use crate::model::{MachineKey, *};
use crate::plan::scene::*;

impl Scene {
    fn repair(&mut self, settings: Value) -> &mut Self {
        let symptom = json!({"type": "KernelDeadlock", "status": "True", "after": "5m"});
        let repair = json!({"unhealthy": "Replace", "conditions": [symptom]});
        self.edit(json!({"repair": repair, "rollout": {"minReady": "0s"}}))
            .edit(json!({"repair": settings}))
            .run(20)
    }

    fn on(&mut self) -> &mut Self {
        self.repair(json!({}))
    }

    fn set_ready(&mut self, nodes: &[&str], ready: bool) -> &mut Self {
        let now = self.seen.now;
        for name in nodes {
            let node = self.node(name);
            (node.ready, node.ready_changed) = (ready, now);
        }
        self
    }

    fn kill(&mut self, nodes: &[&str]) -> &mut Self {
        self.set_ready(nodes, false)
    }

    /// Two Nodes of another pool that have never been Ready, among ten.
    fn slow_neighbours(&mut self, ready: &str) -> &mut Self {
        self.neighbours("b", 10, 0);
        for name in ["b-0", "b-1"] {
            let node = self.node(name);
            (node.ready, node.conditions) = (false, vec![("Ready".into(), ready.into())]);
        }
        self
    }

    /// Nodes of other pools, of which so many are dead.
    fn neighbours(&mut self, zone: &str, all: usize, dead: usize) -> &mut Self {
        for index in 0..all {
            let name = format!("{zone}-{index}");
            self.register(&name, &format!("aws:///{zone}/i-0123456789abcd{zone}{index:02}"))
                .node(&name)
                .zone = zone.into();
        }
        self.run(20);
        (0..dead).for_each(|index| _ = self.kill(&[&format!("{zone}-{index}")]));
        self
    }
}

fn deadlock(scene: &mut Scene, node: &str) {
    scene.node(node).conditions.push(("KernelDeadlock".into(), "True".into()));
}

const REPAIRED: &str = "InSync; remove i-1; set the target to 4";

#[test]
#[rustfmt::skip]
fn a_machine_is_repaired_once_it_has_been_ill_for_long_enough() {
    table(4, Scene::story, &[
        ("not unless the pool asks", "InSync", |s| s.run(20).kill(&["i-1"]).wait(700)),
        ("a dead Node", REPAIRED, |s| s.on().kill(&["i-1"]).wait(600)),
        ("not before its time", "InSync", |s| s.on().kill(&["i-1"]).wait(570)),
        ("later where the cloud repairs it", "InSync", |s| s.with(|s| s.group.limits.repairs_nodes = true).on().kill(&["i-1"]).wait(3500)),
        ("a Node that is gone", REPAIRED, |s| s.on().delete_node("i-1").wait(600)),
        ("a machine that never joins", REPAIRED, |s| s.delete_node("i-1").on().wait(880)),
        ("has nodeStartupTimeout for that", "InSync", |s| s.delete_node("i-1").on().wait(800)),
        ("one that the cloud says has failed", "InSync; set the target to 5; remove i-1", |s| s.on().with(|s| s.machine("i-1").phase = Phase::Failed).wait(600)),
        ("one that the cloud is repairing", "ScalingUp", |s| s.on().kill(&["i-1"]).with(|s| s.machine("i-1").phase = Phase::Joining).wait(1000)),
        ("a condition gets a new machine first", "InSync; set the target to 5; evict web; remove i-1", |s| s.on().put("i-1", pod("web")).with(|s| deadlock(s, "i-1")).wait(300)),
        ("a Node that flaps", "InSync", |s| s.on().kill(&["i-1"]).wait(500).set_ready(&["i-1"], true).run(1).kill(&["i-1"]).wait(500)),
        ("time with the operator down", "InSync", |s| s.on().kill(&["i-1"]).wait(300).restart(600).wait(300)),
        ("or with the watch failing", "InSync", |s| s.on().kill(&["i-1"]).wait(300).with(|s| s.seen.blinded_at = Some(s.seen.now)).wait(400)),
        ("a clock that jumps", "InSync", |s| s.on().kill(&["i-1"]).run(5).with(|s| s.seen.now += Duration::from_hours(2))),
        ("a pool that has never had a Node", "InSync", |s| s.with(|s| s.nodes.clear()).recreate(json!({})).repair(json!({"maxUnhealthy": "100%"})).wait(1000)),
        ("at its minimum", "InSync; set the minimum to 4 and the maximum to 4; set the minimum to 3; remove i-1; set the target to 4 and the minimum to 4",
            |s| s.edit(json!({"minReplicas": 4, "maxReplicas": 4})).on().kill(&["i-1"]).wait(600)),
        ("a protected one is kept", "InSync; remove i-2; set the target to 4",
            |s| s.repair(json!({"maxUnhealthy": 2})).with(|s| s.machine("i-1").protected = true).kill(&["i-1", "i-2"]).wait(600)),
        ("a pause stops it", "Paused", |s| s.on().pause().kill(&["i-1"]).wait(600)),
        ("time in which the API server failed", "InSync",
            |s| s.on().kill(&["i-1"]).wait(300).with(|s| s.seen.asked.failure = Some("500".into())).run(1).with(|s| s.seen.asked.failure = None).wait(400)),
        ("a pool that has never had a Node, and skips drains", "InSync",
            |s| s.with(|s| s.nodes.clear()).recreate(json!({"scaleIn": {"drain": "Skip"}})).repair(json!({"maxUnhealthy": "100%"})).wait(1000)),
        ("after a restart, a machine with no Node may be new", "InSync", |s| s.on().delete_node("i-1").restart(5).wait(700)),
        ("one that starts again with none has that long too", REPAIRED, |s| s.on().delete_node("i-1").with(|s| s.machine("i-1").phase = Phase::Joining).wait(900)),
        ("one that recovers before its drain begins is spared", "InSync; set the target to 5; remove i-5",
            |s| s.on().with(|s| s.seen.drain_allowance = 0).with(|s| deadlock(s, "i-1")).wait(330).with(|s| (s.node("i-1").conditions, s.seen.drain_allowance) = (Vec::new(), 1))),
    ]);
}

#[test]
#[rustfmt::skip]
fn no_pod_and_no_other_drain_holds_up_the_repair_of_a_dead_node() {
    let removals = |scene: &Scene| scene.deeds.iter().filter(|deed| deed.starts_with("remove")).cloned().collect::<Vec<_>>().join("; ");
    table(4, removals, &[
        ("pods get drainTimeout", "", |s| s.on().put("i-1", held_by_budget("db")).put("i-1", unevictable("lone")).kill(&["i-1"]).wait(1100)),
        ("and no more", "remove i-1", |s| s.on().put("i-1", held_by_budget("db")).put("i-1", unevictable("lone")).kill(&["i-1"]).wait(1230)),
        ("a blocked rollout", "remove i-4", |s| s.on().put("i-1", held_by_budget("db")).edit(json!({"rollout": {"outdated": "Replace"}})).template("new").run(20).kill(&["i-4"]).wait(600)),
        ("a shrink that it blocks", "remove i-1", |s| s.on().put("i-1", held_by_budget("db")).kill(&["i-1"]).with(|s| s.node("i-1").preference = Preference::First).scale(3).wait(1230)),
    ]);
}

#[test]
#[rustfmt::skip]
fn brakes_hold_when_too_many_look_ill() {
    table(4, Scene::story, &[
        ("two of four", "RepairSuspended", |s| s.on().kill(&["i-1", "i-2"]).wait(600)),
        ("is no news before one is unhealthy", "InSync", |s| s.on().kill(&["i-1", "i-2"]).wait(500)),
        ("however briefly the other has been ill", "RepairSuspended", |s| s.on().kill(&["i-1"]).wait(590).kill(&["i-2"])),
        ("when it lifts, the clocks start again", "InSync", |s| s.on().kill(&["i-1", "i-2"]).wait(700).set_ready(&["i-2"], true).wait(500)),
        ("maxUnhealthy releases it", "InSync; remove i-1; set the target to 4; remove i-2; set the target to 4",
            |s| s.on().kill(&["i-1", "i-2"]).wait(700).repair(json!({"maxUnhealthy": "50%"})).wait(600)),
        ("a request passes it", REPAIRED, |s| s.on().kill(&["i-1", "i-2"]).wait(700).with(|s| s.node("i-1").wants_replacing = true)),
        ("a condition on every Node", "RepairSuspended", |s| s.on().with(|s| for it in ["i-1", "i-2", "i-3", "i-4"] { deadlock(s, it) }).wait(300)),
        ("most of a zone", "RepairSuspended", |s| s.on().with(|s| s.node("i-1").zone = "c".into()).neighbours("c", 2, 1).kill(&["i-1"]).wait(600)),
        ("also when its Node is gone", "RepairSuspended", |s| s.on().with(|s| s.node("i-1").zone = "c".into()).neighbours("c", 2, 1).kill(&["i-1"]).run(2).delete_node("i-1").wait(600)),
        ("or that of another pool", "RepairSuspended",
            |s| s.on().with(|s| (s.node("i-1").zone, s.unready) = ("c".into(), vec![(MachineKey::of("other"), "c".into())])).kill(&["i-1"]).wait(600)),
        ("half of one", REPAIRED, |s| s.on().with(|s| s.node("i-1").zone = "c".into()).neighbours("c", 3, 1).kill(&["i-1"]).wait(600)),
        ("another zone", REPAIRED, |s| s.on().neighbours("b", 9, 0).neighbours("c", 2, 2).kill(&["i-1"]).wait(600)),
        ("over a fifth of all", "RepairSuspended", |s| s.on().neighbours("b", 10, 2).kill(&["i-1"]).wait(600)),
        ("by a condition", "RepairSuspended", |s| s.on().neighbours("b", 10, 0).with(|s| for it in ["b-0", "b-1"] { deadlock(s, it) }).kill(&["i-1"]).wait(600)),
        ("Nodes that are starting are not ill", REPAIRED, |s| s.on().slow_neighbours("False").kill(&["i-1"]).wait(600)),
        ("unless they have gone silent", "RepairSuspended", |s| s.on().slow_neighbours("Unknown").kill(&["i-1"]).wait(600)),
        ("or their time is up", "RepairSuspended", |s| s.on().slow_neighbours("False").wait(400).kill(&["i-1"]).wait(600)),
        ("the pool's own new machines are not ill either", "InSync; set the target to 6; remove i-1; set the target to 6",
            |s| s.on().with(|s| s.image = |s, it| _ = s.delete_node(it)).scale(6).kill(&["i-1"]).wait(600)),
        ("Nodes with no zone share none", REPAIRED, |s| s.on().neighbours("b", 20, 0).neighbours("", 4, 4).kill(&["i-1"]).wait(600)),
    ]);
}

#[test]
#[rustfmt::skip]
fn replacements_that_keep_falling_ill_trip_the_last_brake() {
    let outcome = |scene: &Scene| format!("{}; {}", scene.reason(), scene.deeds.iter().filter(|it| it.starts_with("remove")).count());
    fn plague(scene: &mut Scene) -> &mut Scene {
        scene.on().with(|s| s.image = deadlock).with(|s| deadlock(s, "i-1")).wait(1400)
    }
    fn one_by_one<'a>(scene: &'a mut Scene, nodes: [&str; 4], seconds: u32) -> &'a mut Scene {
        nodes.into_iter().fold(scene.on(), |scene, node| scene.kill(&[node]).wait(seconds))
    }
    table(4, outcome, &[
        ("after three", "RepairSuspended; 3", plague),
        ("one more an hour later", "RepairSuspended; 4", |s| plague(s).wait(2 * 3600)),
        ("a new template lifts it", "InSync; 4", |s| plague(s).with(|s| s.image = |_, _| {}).template("fixed").wait(400)),
        ("machines that the cloud fails at boot", "RepairSuspended; 3",
            |s| s.on().with(|s| s.image = |s, it| s.delete_node(it).machine(it).phase = Phase::Failed).kill(&["i-1"]).wait(3500)),
        ("an image that never joins", "RepairSuspended; 3", |s| s.on().with(|s| s.image = |s, it| _ = s.delete_node(it)).kill(&["i-1"]).wait(3500)),
        ("not those that were well for an hour", "InSync; 4", |s| one_by_one(s, ["i-1", "i-5", "i-6", "i-7"], 4400)),
        ("nor old machines", "InSync; 4", |s| one_by_one(s, ["i-1", "i-2", "i-3", "i-7"], 700)),
        ("and it keeps no old one from its repair", "InSync; 4", |s| one_by_one(s, ["i-1", "i-5", "i-6", "i-2"], 700)),
    ]);
}
