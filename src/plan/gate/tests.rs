use serde_json::json;

use crate::api::{Finding, Reason};
use crate::model::{Evidence, Obstacle};
use crate::plan::Rival;
use crate::plan::scene::{Cloud, Scene, pod, rival, table, unevictable};

fn upgrade(scene: &mut Scene) {
    scene.group.obstacle = Some(Obstacle::Barred(Finding::new(Reason::CloudBusy, "An upgrade runs.")));
}

fn hide_autoscaler(scene: &mut Scene) {
    scene.group.autoscaler = Evidence::Unknown("denied".into());
}

/// Leaves `i-1` cordoned, and `i-2` waiting for its place.
fn begin_to_shrink(scene: &mut Scene) {
    scene.put_on_each(unevictable).scale(1).run(5);
}

#[test]
#[rustfmt::skip]
fn nothing_is_written_unless_the_pool_may_write() {
    table(3, Scene::story, &[
        ("paused", "Paused",
            |s| s.pause().scale(4)),
        ("paused, with nothing to do", "InSync",
            |s| s.pause()),
        ("observing", "Observing",
            |s| s.edit(json!({"management": "Observe"})).scale(4)),
        ("read-only", "ReadOnly",
            |s| s.with(|s| s.seen.read_only = true).scale(4)),
        ("during an upgrade", "CloudBusy",
            |s| s.with(upgrade).scale(4)),
        ("in another account", "AccountChanged",
            |s| s.with(|s| s.group.account = "other".into()).scale(4)),
        ("without a read", "CloudUnreachable",
            |s| s.fail_reads().scale(4)),
        ("without a group", "GroupNotFound",
            |s| s.lose_group()),
        ("before it is known who owns the count", "AutoscalerUnknown",
            |s| s.with(hide_autoscaler).recreate(json!({"replicas": 4}))),
        ("but a failed look leaves the last verdict standing", "InSync; set the target to 4",
            |s| s.with(hide_autoscaler).scale(4)),
        ("also under Observe", "InSync",
            |s| s.recreate(json!({"management": "Observe"})).run(2).with(hide_autoscaler)),
        ("an operation of someone else's stops the removal, and not the drain", "CloudBusy; evict pod-1",
            |s| s.put_on_each(pod).with(|s| s.group.obstacle = Some(Obstacle::Busy("busy".into()))).scale(2)),
        ("paused, with a hook to make", "Paused",
            |s| s.pause().with(|s| s.group.hook = Some(false)).edit(json!({"interruptions": {"cloudScaleIn": "Drain"}}))),
        ("paused, with a tag that cannot be set", "Paused",
            |s| s.pause().edit(json!({"tags": {"reserved": ""}}))),
    ]);
}

#[test]
#[rustfmt::skip]
fn one_pool_holds_a_group() {
    table(3, Scene::story, &[
        ("a holder keeps it against an older pool", "InSync; set the target to 4",
            |s| s.with(|s| s.seen.rivals.push(rival(false))).scale(4)),
        ("a newcomer does not take it", "GroupAlreadyClaimed",
            |s| s.with(|s| s.seen.rivals.push(rival(true))).recreate(json!({"replicas": 4}))),
        ("of two newcomers the older does", "GroupAlreadyClaimed",
            |s| s.with(|s| s.seen.rivals.push(rival(false))).recreate(json!({"replicas": 4}))),
        ("unless it only observes", "InSync; set the target to 4",
            |s| s.with(|s| s.seen.rivals.push(Rival { observes: true, ..rival(false) })).recreate(json!({"replicas": 4}))),
        ("while two hold it, neither writes", "GroupAlreadyClaimed",
            |s| s.with(|s| s.seen.rivals.push(rival(true))).scale(4)),
        ("and the younger gives it up, and has to adopt it anew", "ShrinkNeedsConfirmation",
            |s| s.with(|s| s.seen.rivals.push(rival(true))).run(3).scale(0).with(|s| s.seen.rivals.clear())),
        ("a deleted pool is not waited for", "InSync; set the target to 4",
            |s| s.with(|s| s.seen.rivals.push(Rival { deleted: true, ..rival(false) })).recreate(json!({"replicas": 4}))),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_pool_claims_no_group_that_it_would_not_act_on() {
    fn missing(scene: &mut Scene) -> &mut Scene {
        scene.lose_group().cloud(Cloud::Lags).recreate(json!({"aws": {"definition": {"launchTemplate": {}}}}))
    }
    table(1, |s| Rival::of(&s.pool).holds.to_string(), &[
        ("one that it is to make", "true", missing),
        ("but not while paused", "false", |s| missing(s).pause()),
        ("or read-only", "false", |s| missing(s).with(|s| s.seen.read_only = true)),
        ("one that it has let go", "false", |s| s.delete()),
    ]);
}

#[test]
#[rustfmt::skip]
fn trouble_freezes_departures_and_a_decision_calls_them_off() {
    table(3, Scene::marks, &[
        ("nothing happens", "DrainBlocked; i-1 Cordoned; i-2 Avoided",
            |s| s.with(begin_to_shrink)),
        ("reads fail", "CloudUnreachable; i-1 Cordoned; i-2 Avoided",
            |s| s.with(begin_to_shrink).fail_reads()),
        ("an upgrade begins", "CloudBusy; i-1 Cordoned; i-2 Avoided",
            |s| s.with(begin_to_shrink).with(upgrade)),
        ("pods cannot be listed", "ClusterRefused; i-1 Cordoned; i-2 Avoided",
            |s| s.with(begin_to_shrink).with(|s| s.hides_pods = true)),
        ("the user scales back while reads fail", "CloudUnreachable",
            |s| s.with(begin_to_shrink).fail_reads().scale(3)),
        ("the pool is paused", "Paused",
            |s| s.with(begin_to_shrink).pause()),
        ("an autoscaler takes over", "InSync",
            |s| s.with(begin_to_shrink).autoscaler(true)),
        ("the pool is deleted", "Deleting",
            |s| s.with(begin_to_shrink).delete()),
        ("the spec hands the count to an autoscaler while reads fail", "CloudUnreachable",
            |s| s.with(begin_to_shrink).fail_reads().edit(json!({"autoscaling": "Enabled"}))),
        ("another pool holds the group too", "GroupAlreadyClaimed",
            |s| s.with(begin_to_shrink).with(|s| s.seen.rivals.push(rival(true)))),
        ("also while reads fail", "CloudUnreachable",
            |s| s.with(begin_to_shrink).fail_reads().with(|s| s.seen.rivals.push(rival(true)))),
    ]);
}
