use serde_json::json;

use crate::model::{Fault, FaultKind, Phase, Progress, Urgency};
use crate::plan::scene::{Cloud, Scene, table, unevictable};

#[test]
#[rustfmt::skip]
fn a_write_is_awaited_until_it_shows() {
    table(3, Scene::story, &[
        ("a growth that shows is done", "InSync; set the target to 4",
            |s| s.scale(4)),
        ("one that does not show is not sent again at once", "ScalingUp; set the target to 4",
            |s| s.cloud(Cloud::Lags).scale(4)),
        ("but once the cloud can lag no longer", "InSync; set the target to 4; set the target to 4",
            |s| s.cloud(Cloud::Lags).scale(4).run(20).cloud(Cloud::Complies)),
        ("no removal follows one that does not show", "ScalingDown; remove i-1",
            |s| s.cloud(Cloud::Lags).scale_in(json!({"maxParallel": 2})).scale(1)),
        ("nor after a restart", "ScalingDown; remove i-1",
            |s| s.cloud(Cloud::Lags).scale(2).run(10).restart(3600)),
        ("a removal whose reply was lost is waited out", "CloudUnreachable; remove i-1",
            |s| s.cloud(Cloud::Fails(FaultKind::Unreachable)).scale(2).run(5)),
        ("a resize whose reply was lost is safe to repeat", "InSync; set the target to 4; set the target to 4",
            |s| s.cloud(Cloud::Fails(FaultKind::Unreachable)).scale(4).run(1).cloud(Cloud::Complies)),
        ("a refusal is reported, and tried again after a wait", "PermissionDenied; set the target to 4; set the target to 4",
            |s| s.cloud(Cloud::Fails(FaultKind::Permission)).scale(4)),
        ("and forgotten with the wish", "InSync; set the target to 4",
            |s| s.cloud(Cloud::Fails(FaultKind::Permission)).scale(4).run(2).scale(3)),
        ("tags that never show are reported", "CloudRefused; change the tags a=b",
            |s| s.cloud(Cloud::Lags).edit(json!({"tags": {"a": "b"}})).run(20)),
        ("a removal is not over until the target has followed it", "ScalingDown; remove i-1",
            |s| s.cloud(Cloud::Lags).scale(2).until("remove i-1").take_away("i-1").set_target(3)),
        ("after a restart, a resize may never have been sent", "InSync; set the target to 4; set the target to 4",
            |s| s.cloud(Cloud::Lags).scale(4).run(2).restart(1).cloud(Cloud::Complies)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_read_that_contradicts_our_last_write_is_not_believed_at_first() {
    table(3, Scene::story, &[
        ("it may be stale", "Updating; set the target to 4",
            |s| s.scale(4).run(3).set_target(3)),
        ("later it is drift", "InSync; set the target to 4; set the target to 4",
            |s| s.scale(4).run(3).set_target(3).run(15)),
        ("the lag is the cloud's own", "InSync; set the target to 4; set the target to 4",
            |s| s.with(|s| s.group.limits.read_lag /= 3).scale(4).run(3).set_target(3)),
        ("a machine that is back is not removed twice", "InSync; remove i-1",
            |s| s.with(shows_a_removed_machine_again)),
        ("nor is a read believed in which a machine has stopped leaving", "CloudBusy",
            |s| s.put_on_each(unevictable).scale(2).run(5).leave("i-1").run(2).with(|s| (s.machine("i-1").phase, s.group.target) = (Phase::Running, 3))),
    ]);
}

fn shows_a_removed_machine_again(scene: &mut Scene) {
    let machine = scene.machine("i-1").clone();
    scene.scale(2).run(10).group.machines.push(machine);
    scene.scale(1).run(10).scale(2).group.machines.pop();
}

#[test]
#[rustfmt::skip]
fn an_operation_is_followed_for_as_long_as_the_cloud_answers() {
    table(3, Scene::story, &[
        ("no write passes one that runs", "ScalingUp; set the target to 4",
            |s| s.cloud(Cloud::StartsOperation).scale(4).run(2).scale(5).run(100)),
        ("the next follows its end", "InSync; set the target to 4; set the target to 5",
            |s| s.cloud(Cloud::StartsOperation).scale(4).run(2).scale(5).with(|s| s.progress = Ok(Progress::Done))),
        ("a short silence is waited out", "ScalingUp; set the target to 4",
            |s| s.with(hides_operations).scale(4).run(2).scale(5).run(20)),
        ("after a long one the group has to tell", "InSync; set the target to 4; set the target to 5",
            |s| s.with(hides_operations).scale(4).run(2).scale(5).run(80)),
    ]);
}

fn hides_operations(scene: &mut Scene) {
    scene.cloud(Cloud::StartsOperation).progress = Err(Fault::unreachable("503"));
}

#[test]
#[rustfmt::skip]
fn a_record_that_is_not_ours_delays_nothing_for_long() {
    table(3, Scene::story, &[
        ("a write from the future", "InSync; set the target to 4",
            |s| s.forge(json!({"writes": [{"action": "Resize", "target": 9, "summary": "", "since": "2127-01-01T00:00:00Z"}]})).scale(4).run(15)),
        ("a write of a kind from a later release", "InSync; set the target to 4",
            |s| s.forge(json!({"writes": [{"action": "Surge", "summary": "", "since": "2020-01-01T00:00:00Z"}]})).scale(4).run(15)),
        ("a reason from a later release", "InSync; set the target to 4",
            |s| s.forge(json!({"writes": [{"action": "Tag", "summary": "", "since": "2020-01-01T00:00:00Z", "error": {"reason": "New", "message": ""}}]})).scale(4)),
        ("a contest from the future", "InSync; set the target to 3",
            |s| s.forge(json!({"ledger": {"undone": vec!["2127-01-01T00:00:00Z"; 3]}})).set_target(2)),
        ("another pool's status", "ShrinkNeedsConfirmation",
            |s| s.forge(json!({"selector": "other", "ledger": {"asked": 2}})).scale(0)),
    ]);
}

#[test]
#[rustfmt::skip]
fn under_throttling_a_write_waits_for_its_turn_and_growth_goes_first() {
    fn crowded(scene: &mut Scene) -> &mut Scene {
        scene.with(|s| s.waits_from = Some(Urgency::Ordinary))
    }
    table(3, Scene::story, &[
        ("a growth", "InSync; set the target to 4",
            |s| crowded(s).scale(4)),
        ("a removal", "Throttled",
            |s| crowded(s).scale(2)),
        ("which goes once its turn has come", "InSync; remove i-1",
            |s| crowded(s).scale(2).run(60).with(|s| s.waits_from = None)),
        ("tags", "Throttled",
            |s| crowded(s).edit(json!({"tags": {"a": "b"}}))),
        ("a growth behind the making of a hook", "InSync; make the termination hook; set the target to 4",
            |s| crowded(s).with(|s| s.group.hook = Some(false)).edit(json!({"replicas": 4, "interruptions": {"cloudScaleIn": "Drain"}}))),
        ("a growth with no turn is not on record, so a lower count need not wait for it", "InSync; set the target to 4",
            |s| s.with(|s| s.waits_from = Some(Urgency::Pressing)).scale(9).run(5).scale(4).with(|s| s.waits_from = None)),
    ]);
}
