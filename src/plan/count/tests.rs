use std::time::Duration;

use kube::ResourceExt;
use serde_json::json;

use super::reports_answered_hold;
use crate::api::annotations::{CONFIRM_REPLICAS, MANAGED_BY};
use crate::api::{Finding, Reason};
use crate::model::{FaultKind, LaunchFailure, Obstacle};
use crate::plan::scene::{Cloud, Scene, table};

fn counts(scene: &Scene) -> String {
    format!(
        "{}; the spec has {}, the cloud {}",
        scene.reason(),
        scene.pool.spec.replicas.unwrap(),
        scene.group.target
    )
}

/// Someone moves the target, once no read can pass for a stale one.
fn drift(scene: &mut Scene, target: u32) -> &mut Scene {
    scene.run(35).set_target(target)
}

#[test]
#[rustfmt::skip]
fn the_count_has_one_owner() {
    table(3, counts, &[
        ("a user's count is held", "InSync; the spec has 3, the cloud 3",
            |s| s.set_target(4)),
        ("with none, the cloud's is copied", "InSync; the spec has 4, the cloud 4",
            |s| s.edit(json!({"replicas": null})).run(2).set_target(4)),
        ("an autoscaler is followed", "InSync; the spec has 5, the cloud 5",
            |s| s.autoscaler(true).run(2).set_target(5)),
        ("as is one that the spec declares", "InSync; the spec has 5, the cloud 5",
            |s| s.edit(json!({"autoscaling": "Enabled"})).set_target(5)),
        ("or an annotation", "InSync; the spec has 5, the cloud 5",
            |s| s.annotate(MANAGED_BY, "").set_target(5)),
        ("within the spec's bounds", "InSync; the spec has 4, the cloud 4",
            |s| s.autoscaler(true).edit(json!({"minReplicas": 4}))),
        ("Disabled overrules the evidence", "InSync; the spec has 3, the cloud 3",
            |s| s.autoscaler(true).edit(json!({"autoscaling": "Disabled"})).set_target(2)),
        ("an upgrade's surge is not copied", "CloudBusy; the spec has 3, the cloud 5",
            |s| s.autoscaler(true).run(2).with(upgrade).set_target(5)),
    ]);
}

fn upgrade(scene: &mut Scene) {
    scene.group.obstacle = Some(Obstacle::Barred(Finding::new(Reason::CloudBusy, "An upgrade runs.")));
}

fn lose_next_status(scene: &mut Scene) {
    let status = scene.pool.status.clone();
    scene.run(1).restart(0).pool.status = status;
}

fn target(scene: &Scene) -> String {
    format!("{} at {}", scene.reason(), scene.group.target)
}

#[test]
#[rustfmt::skip]
fn a_large_shrink_that_nobody_asked_for_is_held() {
    table(8, target, &[
        ("one that a user asks for is not", "InSync at 0",
            |s| s.scale(0).run(60)),
        ("adopting, with five to go", "InSync at 3",
            |s| s.recreate(json!({"replicas": 3})).run(40)),
        ("adopting, with six", "ShrinkNeedsConfirmation at 8",
            |s| s.recreate(json!({"replicas": 2}))),
        ("drift", "ShrinkNeedsConfirmation at 14",
            |s| s.set_target(14)),
        ("a user's word does not cover a surge that they could not see", "ShrinkNeedsConfirmation at 14",
            |s| s.set_target(14).scale(7)),
        ("confirmAbove as a number", "ShrinkNeedsConfirmation at 10",
            |s| s.scale_in(json!({"confirmAbove": 1})).set_target(10)),
        ("as a share", "InSync at 8",
            |s| s.scale_in(json!({"confirmAbove": "20%"})).set_target(10)),
        ("to zero, whatever it says", "ShrinkNeedsConfirmation at 8",
            |s| s.recreate(json!({"replicas": 0, "scaleIn": {"confirmAbove": "100%"}}))),
        ("a confirmation releases it", "InSync at 8",
            |s| s.set_target(14).run(2).confirm(8).run(40)),
        ("only for its own count", "ShrinkNeedsConfirmation at 14",
            |s| s.set_target(14).run(2).confirm(7)),
        ("only once", "ShrinkNeedsConfirmation at 14",
            |s| drift(s.set_target(14).run(2).confirm(8).run(60), 14)),
        ("not for a group that has grown since", "ShrinkNeedsConfirmation at 20",
            |s| s.set_target(14).run(2).confirm(8).set_target(20)),
        ("and not one that status had yet to show", "ShrinkNeedsConfirmation at 14",
            |s| s.confirm(8).run(2).set_target(14)),
        ("nor one that could not be marked as used", "ShrinkNeedsConfirmation at 14",
            |s| s.set_target(14).run(2).refuse_edits().confirm(8).run(2).with(|s| (s.seen.edit_refusal, s.pool.metadata.annotations) = (None, None))),
        ("one that was marked still counts if the status after it was lost", "InSync at 8",
            |s| s.set_target(14).run(2).confirm(8).with(lose_next_status).run(40)),
        ("one in the manifest waits for the first read", "InSync at 0",
            |s| s.fail_reads().confirm(0).recreate(json!({"replicas": 0})).run(2).with(|s| s.reading = None).run(60)),
        ("a new count releases it too", "InSync at 1",
            |s| s.recreate(json!({"replicas": 2})).run(3).scale(1).run(60)),
        ("a pool that has lost its claim adopts anew", "ShrinkNeedsConfirmation at 8",
            |s| s.forge(json!({"group": {"heldBy": null}})).scale(0)),
        ("as does one with another pool's", "ShrinkNeedsConfirmation at 8",
            |s| s.forge(json!({"group": {"heldBy": "other"}})).scale(0)),
        ("an edit to status releases none", "ShrinkNeedsConfirmation at 14",
            |s| s.set_target(14).run(2).with(|s| s.pool.status.as_mut().unwrap().ledger.as_mut().unwrap().hold = None)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_command_can_tell_whether_a_confirmation_answers_the_hold_in_status() {
    let is_answered = |scene: &Scene| {
        let mut pool = scene.pool.clone();
        pool.annotations_mut().insert(CONFIRM_REPLICAS.into(), "8".into());
        reports_answered_hold(&pool).to_string()
    };
    table(8, is_answered, &[
        ("with no hold", "false", |s| s),
        ("a held shrink", "true", |s| s.set_target(14)),
        ("a machine in doubt", "true", |s| s.set_target(9).with(|s| s.nodes.clear()).recreate(json!({}))),
        ("one to another count", "false", |s| s.recreate(json!({"replicas": 2}))),
        ("with the confirmation used up", "false", |s| s.confirm(8).run(2).set_target(14)),
    ]);
}

fn count_comes_from<'a>(scene: &'a mut Scene, operation: &str, subresource: Option<&str>) -> &'a mut Scene {
    let fields = json!({"f:spec": {"f:replicas": {}}});
    let entry =
        json!({"manager": "other", "operation": operation, "subresource": subresource, "fieldsV1": fields});
    scene.pool.metadata.managed_fields = Some(vec![serde_json::from_value(entry).unwrap()]);
    scene.autoscaler(true).run(2)
}

#[test]
#[rustfmt::skip]
fn under_an_autoscaler_no_other_writer_of_the_count_is_fought() {
    let answers = |scene: &Scene| {
        let warnings = scene.events.iter().filter(|it| it.ends_with("Ignored")).count();
        format!("the spec has {}; {warnings} warned", scene.pool.spec.replicas.unwrap())
    };
    table(3, answers, &[
        ("Git's count stays, and is warned of once", "the spec has 3; 1 warned",
            |s| count_comes_from(s, "Apply", None).set_target(5).run(2).set_target(6)),
        ("and again when it changes", "the spec has 4; 2 warned",
            |s| count_comes_from(s, "Apply", None).set_target(5).run(2).scale(4)),
        ("a scale is undone", "the spec has 3; 1 warned",
            |s| count_comes_from(s, "Update", Some("scale")).scale(7)),
        ("but only once, since an HPA would repeat it", "the spec has 7; 1 warned",
            |s| count_comes_from(s, "Update", Some("scale")).scale(7).run(2).scale(7)),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_operator_stops_for_a_rival_writer() {
    table(3, target, &[
        ("two drifts are mended", "InSync at 3",
            |s| drift(drift(s, 2), 2)),
        ("the third is not", "ContestedReplicas at 2",
            |s| drift(drift(drift(s, 2), 2), 2)),
        ("until an edit", "InSync at 3",
            |s| drift(drift(drift(s, 2), 2), 2).run(2).scale(3)),
        ("or a quiet day", "InSync at 3",
            |s| drift(drift(drift(s, 2), 2), 2).run(2).restart(86_400)),
        ("machines that the cloud takes back are no rival's doing", "InSync at 3",
            |s| drift(drift(drift(s.with(|s| s.group.limits.reclaims_lower_target = true), 2), 2), 2)),
        ("a surplus may be the cloud replacing a machine", "CloudBusy at 4",
            |s| s.with(|s| s.group.limits.surplus_grace = Duration::from_mins(1)).set_target(4)),
        ("but not for ever", "InSync at 3",
            |s| s.with(|s| s.group.limits.surplus_grace = Duration::from_mins(1)).set_target(4).run(60)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_drift_counts_once() {
    table(3, |s| s.events.iter().filter(|it| *it == "Drifted").count().to_string(), &[
        ("our own writes are none", "0",
            |s| s.scale(5).run(5).scale(1).run(60)),
        ("while a refused removal is tried again", "1",
            |s| s.cloud(Cloud::Fails(FaultKind::Refused)).scale(2).run(10).set_target(4).run(5).cloud(Cloud::Complies).run(60)),
    ]);
}

fn fail_launches(scene: &mut Scene, age: u64, needs_resending: bool) -> &mut Scene {
    let at = Some(scene.seen.now + Duration::from_secs(1) - Duration::from_secs(age));
    scene.with(|scene| {
        scene.group.launch_failure = Some(LaunchFailure { message: "no stock".into(), at, needs_resending })
    })
}

#[test]
#[rustfmt::skip]
fn only_a_place_that_stays_empty_is_given_up_by_number() {
    table(3, Scene::story, &[
        ("one whose launch failed, at once", "LaunchFailed; set the target to 5; set the target to 3",
            |s| fail_launches(s, 0, false).scale(5).run(3).scale(3)),
        ("a failure from before the growth says nothing of it", "ScalingDown; set the target to 5",
            |s| fail_launches(s, 60, false).scale(5).run(3).scale(3)),
        ("so that place gets two minutes", "InSync; set the target to 5; set the target to 3",
            |s| fail_launches(s, 60, false).scale(5).run(3).scale(3).run(110)),
        ("a removal that keeps the target has a second half", "InSync; remove i-1; set the target to 2",
            |s| s.with(|s| s.group.limits.removal_may_keep_target = true).scale(2)),
        ("a cloud that does not try again by itself is asked to, ever more slowly", "LaunchFailed; set the target to 4; set the target to 4; set the target to 4",
            |s| fail_launches(s, 0, true).scale(4)),
        ("but not for an autoscaler's growth", "LaunchFailed; set the target to 4",
            |s| fail_launches(s, 0, true).scale(4).run(2).autoscaler(true).set_target(5)),
    ]);
}
