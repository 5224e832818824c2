use std::time::Duration;

use serde_json::json;

use crate::model::{Phase, Pod, Preference};
use crate::plan::scene::{Scene, held_by_budget, pod, table, unevictable};

#[test]
#[rustfmt::skip]
fn which_machine_goes() {
    table(3, Scene::story, &[
        ("one that is marked to go first", "InSync; remove i-3",
            |s| s.with(|s| (s.node("i-3").preference, s.node("i-2").ready) = (Preference::First, false)).scale(2)),
        ("then one that failed", "InSync; remove i-3",
            |s| s.with(|s| (s.machine("i-3").phase, s.node("i-2").ready) = (Phase::Failed, false)).scale(2)),
        ("or has no Node", "InSync; remove i-3",
            |s| s.delete_node("i-3").scale(2)),
        ("then one that is not Ready", "InSync; remove i-3",
            |s| s.with(|s| (s.node("i-3").ready, s.machine("i-2").outdated) = (false, true)).scale(2)),
        ("or is cordoned", "InSync; remove i-3",
            |s| s.with(|s| s.node("i-3").cordoned = true).scale(2)),
        ("then one in the fullest zone", "InSync; remove i-2",
            |s| s.with(|s| (s.machine("i-1").zone, s.machine("i-1").outdated) = ("b".into(), true)).scale(2)),
        ("there, an outdated one", "InSync; evict web; remove i-3",
            |s| s.put("i-3", pod("web")).with(|s| s.machine("i-3").outdated = true).scale(2)),
        ("then one with no local data and no Job", "InSync; evict a; evict b; remove i-3",
            |s| s.put("i-1", Pod { has_local_data: true, ..pod("cache") }).put("i-2", Pod { runs_job: true, ..pod("job") }).put("i-3", pod("a")).put("i-3", pod("b")).scale(2)),
        ("then the emptiest", "InSync; remove i-2",
            |s| s.put("i-1", pod("web")).scale(2)),
        ("late, one that cannot be drained", "InSync; remove i-2",
            |s| s.put("i-1", held_by_budget("db")).with(|s| (s.machine("i-1").outdated, s.node("i-1").ready) = (true, false)).scale(2)),
        ("last, the operator's own", "InSync; remove i-2",
            |s| s.with(|s| s.seen.own_node = Some("i-1".into())).scale(2)),
        ("never one that is protected", "MachinesProtected; remove i-3",
            |s| s.with(|s| (s.machine("i-1").protected, s.node("i-2").preference) = (true, Preference::Never)).scale(1)),
        ("or on standby", "InSync; remove i-2",
            |s| s.park("i-1").scale(1)),
        ("none while the cloud would refuse", "GroupNotResizable",
            |s| s.put_on_each(pod).with(|s| s.group.removal_obstacle = Some("Terminate is suspended.".into())).scale(2)),
    ]);
}

/// The one machine's Node is `busy`, and does not say so.
fn anonymous(scene: &mut Scene) {
    scene.delete_node("i-1").register("busy", "").put("busy", pod("web"));
}

fn set_addresses(scene: &mut Scene, machine: [u8; 4], node: [u8; 4]) {
    (scene.particulars.addresses, scene.node("busy").addresses) = (vec![machine.into()], vec![node.into()]);
}

#[test]
#[rustfmt::skip]
fn a_machine_is_empty_only_if_nothing_can_be_running_on_it() {
    table(1, Scene::story, &[
        ("its Node has another spelling", "InSync; evict web; remove i-1",
            |s| s.put("i-1", pod("web")).with(|s| s.node("i-1").provider_id.0 = "AWS:////I-1/".into()).scale(0)),
        ("it has two Nodes", "InSync; evict a; evict b; remove i-1",
            |s| s.register("again", "i-1").put("i-1", pod("a")).put("again", pod("b")).scale(0)),
        ("a Ready Node has no ID", "NodeUnaccounted",
            |s| s.with(anonymous).scale(0)),
        ("or a part of one", "NodeUnaccounted",
            |s| s.with(anonymous).with(|s| s.node("busy").provider_id.0 = "gce://project/name".into()).scale(0)),
        ("or a wrong one, and the machine's name", "NodeUnaccounted",
            |s| s.with(|s| s.node("i-1").provider_id.0 = "gce://project/region/name".into()).scale(0)),
        ("another machine goes first", "InSync; set the target to 2; remove i-2",
            |s| s.with(anonymous).scale(2).run(3).scale(1)),
        ("the Node gets its ID", "InSync; evict web; remove i-1",
            |s| s.with(anonymous).scale(0).run(5).with(|s| s.node("busy").provider_id.0 = "i-1".into())),
        ("a person confirms", "InSync; remove i-1",
            |s| s.with(anonymous).scale(0).run(5).confirm(0)),
        ("but not before the doubt was shown", "NodeUnaccounted",
            |s| s.with(anonymous).confirm(0).scale(0)),
        ("it has the machine's address", "NodeUnaccounted",
            |s| s.with(anonymous).with(|s| set_addresses(s, [10, 0, 0, 1], [10, 0, 0, 1])).scale(0)),
        ("it has another", "InSync; remove i-1",
            |s| s.with(anonymous).with(|s| set_addresses(s, [10, 0, 0, 1], [10, 0, 0, 2])).scale(0)),
        ("it is older than the machine", "InSync; remove i-1",
            |s| s.with(anonymous).with(|s| s.particulars.born = Some(s.seen.now + Duration::from_mins(2))).scale(0)),
        ("it has another machine's ID", "InSync; remove i-1",
            |s| s.delete_node("i-1").register("other", "i-9").scale(0)),
        ("it is not Ready", "InSync; remove i-1",
            |s| s.with(anonymous).with(|s| s.node("busy").ready = false).scale(0)),
        ("it has another machine's name", "InSync; set the target to 2; remove i-1",
            |s| s.scale(2).run(3).delete_node("i-1").with(|s| s.node("i-2").provider_id.0.clear()).scale(1)),
        ("its project goes by another name", "NodeUnaccounted",
            |s| s.with(anonymous).with(|s| (s.machine("i-1").provider_id.0, s.node("busy").provider_id.0) = ("gce://123/zone/vm".into(), "gce://shop/zone/vm".into())).scale(0)),
        ("a confirmation does not reach a doubt that other trouble hid", "DrainBlocked; set the target to 2",
            |s| s.with(anonymous).scale(2).run(3).put("i-2", unevictable("db")).scale(0).run(5).confirm(0)),
        ("nor one that was shown for another count", "NodeUnaccounted; set the target to 2",
            |s| s.with(anonymous).scale(2).run(3).delete_node("i-2").scale(1).run(5).scale(0).confirm(0)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_group_whose_nodes_were_never_seen_may_serve_another_cluster() {
    table(1, Scene::story, &[
        ("the last Node was seen, and is gone", "InSync; remove i-1",
            |s| s.delete_node("i-1").scale(0)),
        ("none was seen", "NodesNotVisible",
            |s| s.delete_node("i-1").recreate(json!({})).run(3).scale(0)),
        ("none since the template changed", "NodesNotVisible",
            |s| s.delete_node("i-1").with(|s| s.group.template = Some("second".into())).scale(0)),
        ("a person confirms", "InSync; remove i-1",
            |s| s.delete_node("i-1").recreate(json!({})).run(3).scale(0).run(3).confirm(0)),
        ("a confirmation of the adoption does not count", "NodesNotVisible",
            |s| s.delete_node("i-1").recreate(json!({"replicas": 0})).run(3).confirm(0)),
        ("the spec skips the drain", "InSync; remove i-1",
            |s| s.delete_node("i-1").recreate(json!({"scaleIn": {"drain": "Skip"}})).run(3).scale(0)),
        ("no machine has started yet", "InSync; remove i-1",
            |s| s.delete_node("i-1").with(|s| s.machine("i-1").phase = Phase::Joining).recreate(json!({})).run(3).scale(0)),
    ]);
}
