use serde_json::json;

use crate::api::annotations::BORROWED;
use crate::api::{Finding, Reason};
use crate::model::{Bounds, FaultKind};
use crate::plan::scene::{Cloud, Scene, ever_stopping, pod, rival, table};

fn bounded(scene: &mut Scene, min: u32, max: u32) -> &mut Scene {
    scene.with(|scene| scene.group.bounds = Some(Bounds { min, max }))
}

fn bounds(scene: &Scene) -> String {
    let (Bounds { min, max }, target) = (scene.group.bounds.unwrap(), scene.group.target);
    let debt = if scene.pool.annotation(BORROWED).is_some() { ", in debt" } else { "" };
    format!("{}: {target} in {min}-{max}{debt}", scene.reason())
}

#[test]
#[rustfmt::skip]
fn a_bound_that_is_in_the_way_is_borrowed() {
    table(3, bounds, &[
        ("the maximum", "InSync: 6 in 2-6, in debt",
            |s| bounded(s, 2, 4).scale(6)),
        ("the minimum", "InSync: 0 in 0-4, in debt",
            |s| bounded(s, 2, 4).scale(0).run(10)),
        ("it goes back as far as the count allows", "InSync: 1 in 1-4, in debt",
            |s| bounded(s, 2, 4).scale(0).run(30).scale(1)),
        ("and then all the way", "InSync: 3 in 2-4",
            |s| bounded(s, 2, 4).scale(0).run(30).scale(1).run(5).scale(3)),
        ("a maximum too", "InSync: 3 in 2-4",
            |s| bounded(s, 2, 4).scale(6).run(5).scale(3).run(10)),
        ("also once an autoscaler has the count", "InSync: 3 in 2-4",
            |s| bounded(s, 2, 4).scale(0).run(60).autoscaler(true).set_target(3)),
        ("also after a restore", "InSync: 4 in 2-4",
            |s| bounded(s, 2, 4).scale(6).run(5).recreate(json!({"replicas": 4}))),
        ("but not over what someone has set since", "InSync: 3 in 2-9",
            |s| bounded(bounded(s, 2, 4).scale(6).run(40), 2, 9).run(2).scale(3).run(10)),
        ("a pause keeps the debt", "Paused: 3 in 2-6, in debt",
            |s| bounded(s, 2, 4).scale(6).run(40).pause().set_target(3)),
        ("a retained pool pays it as it goes", "Deleting: 3 in 2-4",
            |s| bounded(s, 2, 4).scale(6).run(40).set_target(3).delete()),
        ("and removes no machine for that", "Deleting: 6 in 2-6, in debt",
            |s| bounded(s, 2, 4).scale(6).run(5).delete()),
        ("a bound that the spec drops stays", "InSync: 3 in 0-5",
            |s| s.edit(json!({"maxReplicas": 5})).run(3).edit(json!({"maxReplicas": null}))),
        ("an autoscaler that is left no room is reported", "BoundsRequired: 0 in 0-0",
            |s| s.edit(json!({"maxReplicas": 0})).run(60).edit(json!({"maxReplicas": null})).autoscaler(true)),
        ("none is borrowed that cannot be noted", "ClusterRefused: 3 in 2-4",
            |s| bounded(s, 2, 4).refuse_edits().scale(6)),
        ("but a growth that needs none goes on", "ClusterRefused: 4 in 2-4",
            |s| bounded(s, 2, 4).refuse_edits().scale(4)),
    ]);
}

fn keep_one(scene: &mut Scene) {
    scene.group.limits.floor = Some((1, Finding::new(Reason::GroupNotResizable, "One has to stay.")));
}

fn in_pairs(scene: &mut Scene) -> &mut Scene {
    scene.with(|s| s.group.limits.removal_batch = 5).scale_in(json!({"maxParallel": 2}))
}

#[test]
#[rustfmt::skip]
fn the_cloud_never_picks_a_machine() {
    table(2, Scene::story, &[
        ("a maximum follows the removals down", "InSync; set the maximum to 2; remove i-1; set the maximum to 1",
            |s| s.edit(json!({"maxReplicas": 1}))),
        ("a minimum goes first", "InSync; set the minimum to 1; remove i-1",
            |s| bounded(s, 2, 4).scale(1)),
        ("machines go together where they can", "InSync; remove i-1, i-2",
            |s| in_pairs(s).scale(0)),
        ("one that is drained waits a moment for the next", "InSync; evict web; remove i-1, i-2",
            |s| in_pairs(s).put("i-2", pod("web")).scale(0)),
        ("but no longer", "ScalingDown; remove i-1",
            |s| in_pairs(s).put("i-2", ever_stopping("slow")).scale(0)),
        ("a count that the cloud would refuse is not begun", "GroupNotResizable",
            |s| s.with(keep_one).scale(0)),
        ("nor one that its autoscaler would", "GroupNotResizable",
            |s| s.with(|s| s.group.limits.accepts_target = false).scale(1)),
        ("a managed autoscaler goes off first", "InSync; switch the autoscaler off; remove i-1",
            |s| s.with(|s| s.group.autoscaler_switch = Some(true)).edit(json!({"autoscaling": "Disabled", "replicas": 1}))),
        ("and on last", "InSync; remove i-1; switch the autoscaler on, from 0 to 1 machine",
            |s| s.with(|s| (s.group.autoscaler_switch, s.group.bounds) = (Some(false), None)).edit(json!({"autoscaling": "Enabled", "maxReplicas": 1}))),
        ("never without a maximum", "BoundsRequired",
            |s| s.with(|s| (s.group.autoscaler_switch, s.group.bounds) = (Some(false), None)).edit(json!({"autoscaling": "Enabled"}))),
        ("nor above it", "MachinesProtected",
            |s| s.with(|s| (s.group.autoscaler_switch, s.group.bounds) = (Some(false), None)).with(|s| s.group.machines.iter_mut().for_each(|it| it.protected = true))
                .edit(json!({"autoscaling": "Enabled", "maxReplicas": 1}))),
        ("a count at the cloud's floor is reached", "InSync; remove i-1",
            |s| s.with(keep_one).scale(1)),
        ("a group that takes no count may have the right one", "InSync",
            |s| s.with(|s| s.group.limits.accepts_target = false)),
        ("a batch that was only throttled stays together", "InSync; remove i-1, i-2; remove i-1, i-2",
            |s| in_pairs(s).cloud(Cloud::Fails(FaultKind::Throttled { retry_after: None })).scale(0).run(8).cloud(Cloud::Complies)),
    ]);
}

fn delete_with_group(scene: &mut Scene) {
    scene.put_on_each(pod).edit(json!({"deletionPolicy": "Delete"})).run(1).delete();
}

fn define(scene: &mut Scene) {
    scene.lose_group().edit(json!({"aws": {"definition": {"launchTemplate": {}}}}));
}

#[test]
#[rustfmt::skip]
fn a_group_is_made_and_deleted_only_on_request() {
    table(1, Scene::story, &[
        ("a definition makes it", "InSync; create the group with 1 machine",
            |s| s.with(define)),
        ("not during a pause", "GroupNotFound",
            |s| s.with(define).pause()),
        ("a deleted pool leaves it", "Deleting",
            |s| s.delete()),
        ("under Delete it is emptied first", "Deleting; evict pod-1; remove i-1; delete the group",
            |s| s.with(delete_with_group)),
        ("a last machine that has to stay is drained, and goes with it", "Deleting; evict pod-1; delete the group",
            |s| s.with(keep_one).with(|s| s.group.bounds = None).with(delete_with_group)),
        ("it is spared if a live pool names it", "Deleting",
            |s| s.with(|s| s.seen.rivals.push(rival(false))).with(delete_with_group)),
        ("or it is protected", "DeletionProtected",
            |s| s.with(|s| s.group.deletion_protection = Some("It is locked".into())).with(delete_with_group)),
        ("or has a machine on standby", "MachinesProtected",
            |s| s.park("i-1").scale(0).with(delete_with_group)),
        ("its load balancers go after its machines, and before it", "Deleting; attach load balancer web; evict pod-1; remove i-1; detach load balancer web; delete the group",
            |s| s.edit(json!({"aws": {"loadBalancers": [{"targetGroupARN": "web"}]}})).run(3).with(delete_with_group)),
        ("one with an autoscaler is made only with a maximum", "BoundsRequired",
            |s| s.with(define).edit(json!({"autoscaling": "Enabled"}))),
        ("and then it is", "InSync; create the group with 1 machine",
            |s| s.with(define).edit(json!({"autoscaling": "Enabled", "maxReplicas": 3}))),
    ]);
}
