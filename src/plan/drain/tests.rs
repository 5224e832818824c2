use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::model::{Budget, Pod, Unscheduled};
use crate::plan::Outcome;
use crate::plan::scene::{Scene, held_by_budget, pod, table, unevictable};

fn stopping(scene: &mut Scene, grace: u64) -> &mut Scene {
    let stops_by = Some(scene.seen.now + Duration::from_secs(grace));
    scene.put("i-1", Pod { stops_by, ..pod("slow") })
}

/// Its controller puts each replacement on the same Node.
fn keeps_coming_back(scene: &mut Scene) {
    scene.scale(0);
    for _ in 0..15 {
        let created = scene.seen.now;
        if scene.pods.is_empty() {
            scene.put("i-1", Pod { tolerates_cordon: true, created, ..pod("agent") });
        }
        scene.run(1);
    }
}

/// Once a pod has been evicted, another of its controller turns up in spite of the cordon.
fn comes_back(scene: &mut Scene, change: fn(&mut Pod)) -> &mut Scene {
    let created = scene.put("i-1", pod("agent")).scale(0).until("evict agent").seen.now;
    let mut successor = Pod { tolerates_cordon: true, created, ..pod("agent") };
    change(&mut successor);
    scene.put("i-1", successor)
}

#[test]
#[rustfmt::skip]
fn pods_leave_before_their_machine() {
    table(1, Scene::story, &[
        ("critical ones last", "InSync; evict web; evict dns; remove i-1",
            |s| s.put("i-1", Pod { critical: true, ..pod("dns") }).put("i-1", pod("web")).scale(0)),
        ("none under Skip", "InSync; remove i-1",
            |s| s.put("i-1", unevictable("db")).scale_in(json!({"drain": "Skip"})).scale(0)),
        ("one that a budget holds is tried, slowly", "DrainBlocked; try db; try db",
            |s| s.put("i-1", held_by_budget("db")).scale(0).run(20)),
        ("and ever more slowly", "DrainBlocked; try db; try db; try db; try db; try db",
            |s| s.put("i-1", held_by_budget("db")).scale(0).run(380)),
        ("and goes as soon as the budget allows", "InSync; try db; evict db; remove i-1",
            |s| s.put("i-1", held_by_budget("db")).scale(0).run(3).with(|s| s.pods[0].1.budget = None)),
        ("beside one that may not go, none is moved for nothing", "DrainBlocked",
            |s| s.put("i-1", unevictable("db")).put("i-1", pod("web")).scale(0)),
        ("unless the machine will end anyway", "DrainBlocked; evict web",
            |s| s.put("i-1", unevictable("db")).put("i-1", pod("web")).scale_in(json!({"drainTimeout": "1h"})).scale(0)),
        ("one that is stopping is waited for", "ScalingDown",
            |s| stopping(s, 9000).scale(0).run(200)),
        ("one that does not stop blocks", "DrainBlocked",
            |s| stopping(s, 5).scale(0).run(60)),
        ("on a Node that has just gone silent, its grace period counts", "ScalingDown",
            |s| stopping(s, 9000).with(|s| s.node("i-1").ready = false).scale(0)),
        ("on a dead one it does not", "InSync; remove i-1",
            |s| stopping(s, 9000).with(|s| s.node("i-1").ready = false).scale(0).run(120)),
        ("one that keeps coming back is evicted once", "InSync; evict agent; remove i-1",
            |s| s.with(keeps_coming_back)),
        ("but one from before the drain is no replacement", "InSync; evict agent; evict agent; remove i-1",
            |s| comes_back(s, |pod| pod.created = Timestamp::UNIX_EPOCH)),
        ("one that may not go still keeps the machine", "DrainBlocked; evict agent",
            |s| comes_back(s, |pod| pod.veto = Some("is annotated".into()))),
        ("and one that is stopping is still waited for", "ScalingDown; evict agent",
            |s| comes_back(s, |pod| pod.stops_by = Some(Timestamp::MAX))),
        ("the pods of a Node that was deleted still count", "DrainBlocked",
            |s| s.put("i-1", unevictable("db")).scale(0).run(5).delete_node("i-1")),
        ("a pause stops evictions", "Paused; evict web",
            |s| s.put("i-1", Pod { critical: true, ..pod("dns") }).put("i-1", pod("web")).scale(0).run(2).pause()),
        ("a pod that may not be evicted, and is stopping anyway, holds no other", "ScalingDown; evict web",
            |s| s.put("i-1", Pod { stops_by: Some(Timestamp::MAX), ..unevictable("db") }).put("i-1", pod("web")).scale(0)),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_a_watch_shows_is_confirmed_before_it_is_acted_on() {
    table(1, |s| s.deeds.join("; "), &[
        ("a pod that it missed keeps the machine", "",
            |s| s.put("i-1", unevictable("db")).watch_shows("i-1", Vec::new()).scale(0)),
        ("a pod that has been protected since is not evicted", "",
            |s| s.put("i-1", unevictable("db")).watch_shows("i-1", vec![pod("db")]).scale(0)),
        ("while nothing is to be done, nothing is read", "",
            |s| s.watch_shows("i-1", vec![unevictable("db")]).scale(0)),
        ("what is confirmed goes on", "remove i-1",
            |s| s.watch_shows("i-1", Vec::new()).scale(0)),
        ("on each Node of the machine", "",
            |s| s.register("again", "i-1").put("again", unevictable("db")).watch_shows("again", Vec::new()).scale(0)),
    ]);
}

fn stuck(scene: &mut Scene) {
    scene.put("i-1", unevictable("db")).scale_in(json!({"drainTimeout": "60s"})).scale(0);
}

/// The budget lets one of four pods go every forty seconds.
fn queue(scene: &mut Scene) {
    for name in ["a", "b", "c", "d"] {
        scene.put("i-1", held_by_budget(name));
    }
    scene.scale_in(json!({"drainTimeout": "60s"})).scale(0);
    for _ in 0..4 {
        scene.run(40).pods[0].1.budget = Some(Budget { uid: "budget".into(), hold: None });
    }
    scene.run(1).deeds.retain(|deed| !deed.starts_with("try"));
}

#[test]
#[rustfmt::skip]
fn the_timeout_is_for_a_drain_that_is_stuck() {
    table(1, Scene::story, &[
        ("before it", "DrainBlocked",
            |s| s.with(stuck).run(35)),
        ("after it", "InSync; remove i-1",
            |s| s.with(stuck).run(50)),
        ("it starts when it is set", "DrainBlocked",
            |s| s.put("i-1", unevictable("db")).scale(0).run(100).scale_in(json!({"drainTimeout": "60s"}))),
        ("it stands still while reads fail", "DrainBlocked",
            |s| s.with(stuck).run(20).fail_reads().run(100).with(|s| s.reading = None)),
        ("and goes on from there", "InSync; remove i-1",
            |s| s.with(stuck).run(50).fail_reads().run(100).with(|s| s.reading = None)),
        ("a read that fails as it passes does not start it again", "InSync; remove i-1",
            |s| s.with(stuck).run(62).fail_reads().run(3).with(|s| s.reading = None)),
        ("it stands still while the operator is down", "DrainBlocked",
            |s| s.with(stuck).run(10).restart(3600)),
        ("or cannot evict", "ClusterRefused",
            |s| s.with(stuck).put("i-1", pod("web")).with(|s| s.eviction = Some(Outcome::Failed("403".into()))).run(200)),
        ("but not while admission denies an eviction", "InSync; remove i-1",
            |s| s.with(stuck).put("i-1", pod("web")).with(|s| s.eviction = Some(Outcome::Denied("no".into()))).run(50)),
        ("a healthy budget never runs it out", "InSync; evict a; evict b; evict c; evict d; remove i-1",
            |s| s.with(queue)),
    ]);
}

fn attach_volume(scene: &mut Scene) {
    scene.attachments.volumes.push(("i-1".into(), "data".into()));
}

#[test]
#[rustfmt::skip]
fn an_empty_node_waits_for_load_balancers_and_volumes() {
    table(1, Scene::story, &[
        ("a Service uses node ports", "ScalingDown",
            |s| s.with(|s| s.attachments.node_ports = true).scale(0)),
        ("for thirty seconds", "InSync; remove i-1",
            |s| s.with(|s| s.attachments.node_ports = true).scale(0).run(20)),
        ("or as the spec says", "InSync; remove i-1",
            |s| s.with(|s| s.attachments.node_ports = true).scale_in(json!({"loadBalancerDelay": "5s"})).scale(0)),
        ("a volume is attached", "ScalingDown",
            |s| s.with(attach_volume).scale(0)),
        ("for over a minute", "DrainBlocked",
            |s| s.with(attach_volume).scale(0).run(60)),
        ("until the timeout", "InSync; remove i-1",
            |s| s.with(attach_volume).scale_in(json!({"drainTimeout": "10s"})).scale(0)),
        ("to a dead Node", "InSync; remove i-1",
            |s| s.with(attach_volume).with(|s| s.node("i-1").ready = false).scale(0)),
        ("to another Node", "InSync; remove i-1",
            |s| s.with(|s| s.attachments.volumes.push(("other".into(), "data".into()))).scale(0)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_node_that_cannot_be_written_keeps_no_pool_from_growing() {
    table(2, Scene::story, &[
        ("it cannot be cordoned", "ClusterRefused",
            |s| s.with(|s| s.refuses_nodes = true).scale(1)),
        ("or uncordoned", "ClusterRefused; set the target to 3 and the minimum to 3",
            |s| s.put_on_each(unevictable).scale(1).run(5).with(|s| s.refuses_nodes = true).edit(json!({"minReplicas": 3}))),
        ("or deleted", "ClusterRefused; remove i-1; set the target to 3 and the minimum to 3",
            |s| s.scale(1).until("remove i-1").with(|s| s.refuses_nodes = true).run(3).edit(json!({"minReplicas": 3}))),
    ]);
}

fn pending(scene: &mut Scene, controller: &str) {
    let (id, created) = (pod("new").id, scene.seen.now);
    scene.unscheduled.push(Unscheduled { id, controller: controller.into(), created, fits_nowhere: true });
}

fn unjudged(scene: &mut Scene) {
    pending(scene.put("i-1", pod("web")).scale(0), "web");
    scene.unscheduled[0].fits_nowhere = false;
}

fn homeless(scene: &Scene) -> String {
    let events = scene.events.iter().filter(|reason| *reason == "NoRoom").count();
    format!("{:?}, {events} Events", scene.status().homeless_pods)
}

#[test]
#[rustfmt::skip]
fn evicted_pods_that_fit_nowhere_are_named() {
    table(1, homeless, &[
        ("one of ours", "[\"apps/new\"], 1 Events",
            |s| s.put("i-1", pod("web")).with(|s| pending(s, "web")).scale(0).run(30)),
        ("until it has a Node", "[], 1 Events",
            |s| s.put("i-1", pod("web")).with(|s| pending(s, "web")).scale(0).run(30).with(|s| s.unscheduled.clear())),
        ("not someone else's", "[], 0 Events",
            |s| s.put("i-1", pod("web")).with(|s| pending(s, "other")).scale(0)),
        ("nor one that the scheduler has yet to judge", "[], 0 Events",
            |s| s.with(unjudged)),
        ("until it has", "[\"apps/new\"], 1 Events",
            |s| s.with(unjudged).run(15).with(|s| s.unscheduled[0].fits_nowhere = true)),
    ]);
}

#[test]
#[rustfmt::skip]
fn after_a_start_a_drained_node_opens_only_once_the_cloud_would_show_its_removal() {
    fn lose_the_record(scene: &mut Scene) {
        scene.cloud(crate::plan::scene::Cloud::Lags).scale(1).run(6).scale(2).forge(json!({"departures": null, "writes": null}));
    }
    table(2, Scene::marks, &[
        ("not at once", "Updating; i-1 OutOfLoadBalancers",
            |s| s.with(lose_the_record)),
        ("but then", "InSync",
            |s| s.with(lose_the_record).run(15)),
    ]);
}
