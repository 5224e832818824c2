use serde_json::json;

use crate::model::{Mark, Marking, Phase, Preference};
use crate::plan::scene::{Cloud, Scene, ever_stopping, held_by_budget, pod, table, unevictable};

#[test]
#[rustfmt::skip]
fn a_blocked_node_keeps_its_place() {
    table(4, Scene::marks, &[
        ("every drain is blocked", "DrainBlocked; i-1 Cordoned; i-2 Avoided; i-3 Avoided",
            |s| s.put_on_each(unevictable).scale(1)),
        ("with two places", "DrainBlocked; i-1 Cordoned; i-2 Cordoned; i-3 Avoided",
            |s| s.put_on_each(unevictable).scale_in(json!({"maxParallel": "50%"})).scale(1)),
        ("a Node that is not Ready needs none", "DrainBlocked; i-1 Cordoned; i-2 Cordoned; i-3 Avoided",
            |s| s.put_on_each(unevictable).with(|s| s.node("i-1").ready = false).scale(1)),
        ("until it is Ready again", "DrainBlocked; i-1 Cordoned; i-2 Avoided; i-3 Avoided",
            |s| s.put_on_each(unevictable).with(|s| s.node("i-1").ready = false).scale(1).run(5).with(|s| s.node("i-1").ready = true)),
        ("a blocked drain gives up its turn", "DrainBlocked; i-1 Cordoned; i-2 Cordoned; i-3 Avoided",
            |s| s.put_on_each(unevictable).with(|s| s.seen.drain_allowance = 1).scale_in(json!({"maxParallel": 2})).scale(1)),
        ("none starts without a turn", "ScalingDown; i-1 Avoided",
            |s| s.with(|s| s.seen.drain_allowance = 0).scale(3)),
        ("a machine that the cloud keeps holds its place", "CloudRefused; i-1 OutOfLoadBalancers; i-2 Avoided",
            |s| s.cloud(Cloud::Keeps("i-1")).scale(2)),
        ("and no other", "CloudRefused; i-1 OutOfLoadBalancers",
            |s| s.cloud(Cloud::Keeps("i-1")).scale_in(json!({"maxParallel": 2})).scale(1)),
        ("also where it spoils a batch", "CloudRefused; i-1 OutOfLoadBalancers",
            |s| s.cloud(Cloud::Keeps("i-1")).with(|s| s.group.limits.removal_batch = 9).scale_in(json!({"maxParallel": 3})).scale(1)),
        ("the operator's own Node waits for the others", "InSync",
            |s| s.with(|s| s.seen.own_node = Some("i-1".into())).scale_in(json!({"maxParallel": 4})).scale(0).run(2).with(|s| assert!(!s.node("i-1").cordoned && s.node("i-2").cordoned))),
        ("but not for one that is blocked", "DrainBlocked; i-2 Cordoned",
            |s| s.with(|s| s.seen.own_node = Some("i-1".into())).put("i-2", unevictable("db")).scale_in(json!({"maxParallel": 4})).scale(0)),
        ("a further shrink takes a further machine", "DrainBlocked; i-1 Cordoned; i-2 Avoided",
            |s| s.put_on_each(unevictable).scale(3).run(5).scale(2)),
        ("fewer places reopen no Node that is drained", "ScalingDown; i-1 OutOfLoadBalancers; i-2 OutOfLoadBalancers",
            |s| s.with(|s| s.attachments.node_ports = true).scale_in(json!({"maxParallel": 2, "loadBalancerDelay": "5m"})).scale(2).run(40).scale_in(json!({"maxParallel": 1}))),
        ("none is chosen while a write is in flight", "ScalingUp",
            |s| s.cloud(Cloud::StartsOperation).scale(5).run(2).scale(2)),
        ("but one can be called off", "ScalingDown",
            |s| s.put_on_each(unevictable).with(|s| _ = s.pods.pop()).cloud(Cloud::StartsOperation).scale_in(json!({"maxParallel": 2})).scale(2).run(8).scale(3)),
        ("the operator's own Node does not wait for one that the cloud keeps", "CloudRefused; i-2 OutOfLoadBalancers",
            |s| s.with(|s| s.seen.own_node = Some("i-1".into())).cloud(Cloud::Keeps("i-2")).scale_in(json!({"maxParallel": 4})).scale(0).run(20)),
        ("a Node that is not Ready takes no turn", "ScalingDown; i-1 Cordoned",
            |s| s.put("i-1", ever_stopping("slow")).with(|s| (s.node("i-1").ready, s.seen.drain_allowance) = (false, 1)).scale(1).run(20)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_drain_that_was_blocked_waits_for_a_turn() {
    table(2, Scene::story, &[
        ("with one free", "InSync; remove i-2; evict db; remove i-1",
            |s| s.put("i-1", unevictable("db")).scale(0).run(9).with(|s| s.pods[0].1.veto = None)),
        ("with one that a refused removal has given up", "CloudRefused; remove i-2; evict db; remove i-1; remove i-2",
            |s| s.cloud(Cloud::Keeps("i-2")).put("i-1", unevictable("db")).scale_in(json!({"maxParallel": 2})).scale(0).run(9)
                .with(|s| (s.pods[0].1.veto, s.seen.drain_allowance) = (None, 1))),
        ("with none", "ScalingDown; remove i-2",
            |s| s.put("i-1", unevictable("db")).scale(0).run(9).with(|s| (s.pods[0].1.veto, s.seen.drain_allowance) = (None, 0))),
        ("so does one that a late pod sets back", "ScalingDown; remove i-1",
            |s| s.cloud(Cloud::Keeps("i-1")).scale(1).until("remove i-1").put("i-1", pod("late")).with(|s| s.seen.drain_allowance = 0)),
    ]);
    table(2, |s| s.last.drains.moving.to_string(), &[
        ("other pools give way to one that moves", "1",
            |s| s.put_on_each(ever_stopping).scale(1)),
        ("not to one that is blocked", "0",
            |s| s.put_on_each(unevictable).scale(1)),
        ("or whose machine is slow to end", "0",
            |s| s.put_on_each(unevictable).scale(1).run(5).leave("i-1")),
    ]);
}

#[test]
#[rustfmt::skip]
fn under_wait_no_drain_starts_whose_pods_would_fit_nowhere() {
    table(3, Scene::story, &[
        ("by default it starts", "InSync; evict pod-1; remove i-1",
            |s| s.put_on_each(pod).with(|s| s.slots = 1).scale(2)),
        ("under Wait it does not", "DrainBlocked",
            |s| s.with(wait_for_room).scale(2)),
        ("until there is room", "InSync; evict pod-1; remove i-1",
            |s| s.with(wait_for_room).scale(2).run(5).with(|s| s.slots = 2)),
        ("two drains do not count on the same room", "DrainBlocked; try pod-1",
            |s| s.put_on_each(held_by_budget).scale_in(json!({"whenNoRoom": "Wait", "maxParallel": 3})).with(|s| s.slots = 2).scale(1)),
        ("nor does the Node go that a pod was meant for", "DrainBlocked; try db; remove i-2",
            |s| s.put("i-1", held_by_budget("db")).with(|s| s.node("i-1").preference = Preference::First)
                .scale_in(json!({"whenNoRoom": "Wait", "maxParallel": 3})).scale(0)),
        ("a deletion does not wait", "Paused; evict pod-1",
            |s| s.with(wait_for_room).edit(json!({"deletionPolicy": "Delete"})).run(1).delete().run(2).with(|s| s.deeds.truncate(1)).pause()),
        ("nor does a dead Node", "InSync; evict pod-1; remove i-1",
            |s| s.with(wait_for_room).with(|s| s.node("i-1").ready = false).scale(2)),
        ("nor an empty one, for pods that have no room anyway", "DrainBlocked; try db; remove i-2",
            |s| s.put("i-1", held_by_budget("db")).with(|s| (s.node("i-1").ready, s.node("i-1").preference, s.slots) = (false, Preference::First, 0))
                .scale_in(json!({"whenNoRoom": "Wait"})).scale(1)),
    ]);
}

fn wait_for_room(scene: &mut Scene) {
    scene.put_on_each(pod).scale_in(json!({"whenNoRoom": "Wait"})).slots = 1;
}

fn leave_marks(scene: &mut Scene) {
    scene.node("i-3").marking =
        Some(Marking { mark: Mark::Cordoned, pool: "apps/old".into(), cause: "ScaleIn".into() });
}

fn forge_departure(scene: &mut Scene, stage: &str) {
    let since = "2020-01-01T00:00:00Z";
    let departure = json!({"providerID": "i-9", "node": "i-9", "reason": "", "stage": stage, "since": since, "drainStarted": since});
    scene.register("i-9", "i-9").put("i-9", pod("web")).forge(json!({"departures": [departure]}));
}

fn nodes(scene: &Scene) -> String {
    let names: Vec<_> = scene.nodes.iter().map(|node| node.id.name.as_str()).collect();
    format!("{}; {}; {} departing", scene.marks(), names.join(" "), scene.status().departures.len())
}

#[test]
#[rustfmt::skip]
fn the_roster_goes_by_the_cloud_and_the_nodes() {
    table(3, nodes, &[
        ("a removed machine's Node is deleted", "InSync; i-2 i-3; 0 departing",
            |s| s.scale(2)),
        ("once, though a finalizer keeps it", "InSync; i-1 OutOfLoadBalancers; i-1 i-2 i-3; 0 departing",
            |s| s.scale(2).until("remove i-1").with(|s| s.node("i-1").deleted = true)),
        ("also with no mark, and at the second try", "InSync; i-2 i-3; 0 departing",
            |s| s.scale_in(json!({"drain": "Skip"})).with(|s| s.refuses_nodes = true).scale(2).run(4).with(|s| s.refuses_nodes = false)),
        ("but not that of one which lives on", "InSync; i-1 i-2 i-3; 0 departing",
            |s| s.with(|s| s.machine("i-1").outlives_group = true).scale(2)),
        ("nor of one that left by itself, and may be running", "InSync; i-1 i-2 i-3; 0 departing",
            |s| s.put_on_each(unevictable).scale(2).run(5).with(|s| (_, s.group.target) = (s.group.machines.remove(0), 2))),
        ("a change of mind calls off the one with the least done", "DrainBlocked; i-1 Cordoned; i-1 i-2 i-3; 1 departing",
            |s| s.put_on_each(unevictable).scale(1).run(5).scale(2)),
        ("a mark that no departure accounts for is lifted", "InSync; i-1 i-2 i-3; 0 departing",
            |s| s.with(leave_marks)),
        ("unless its machine is on its way out", "InSync; i-1 i-2; 0 departing",
            |s| s.with(leave_marks).with(|s| s.machine("i-3").phase = Phase::Leaving).autoscaler(true).run(3).set_target(2)),
        ("a forged drain of a Node outside the group is dropped", "InSync; i-1 i-2 i-3 i-9; 0 departing",
            |s| s.with(|s| forge_departure(s, "Draining"))),
        ("as is a forged removal", "InSync; i-1 i-2 i-3 i-9; 0 departing",
            |s| s.with(|s| forge_departure(s, "Terminating"))),
        ("and a stage from a later release", "InSync; i-1 i-2 i-3 i-9; 0 departing",
            |s| s.with(|s| forge_departure(s, "Rebooting"))),
        ("a departure that is on record twice counts once", "DrainBlocked; i-1 Cordoned; i-2 Avoided; i-1 i-2 i-3; 2 departing",
            |s| s.put_on_each(unevictable).scale(1).run(5).with(|s| { let first = &s.status().departures[0]; s.forge(json!({"departures": [first, first]})); })),
        ("our mark shows a Node to be ours after a restart", "InSync; i-2 i-3; 0 departing",
            |s| s.scale(2).until("remove i-1").with(|s| s.refuses_nodes = true).run(3).restart(1).with(|s| s.refuses_nodes = false)),
        ("a machine may turn out in mid-drain to live on", "InSync; i-1 i-2 i-3; 0 departing",
            |s| s.put_on_each(unevictable).scale(2).run(5).with(|s| (s.machine("i-1").outlives_group, s.pods) = (true, Vec::new()))),
        ("a new pool lifts a cordon at once", "InSync; i-1 i-2 i-3; 0 departing",
            |s| s.with(leave_marks).recreate(json!({}))),
        ("one that only observes lifts none", "InSync; i-3 Cordoned; i-1 i-2 i-3; 0 departing",
            |s| s.edit(json!({"management": "Observe"})).with(leave_marks)),
    ]);
}
