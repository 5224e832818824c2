use serde_json::json;

use crate::api::block::Effect;
use crate::api::{Finding, Reason};
use crate::model::{Balancer, Difference, Fault, FaultKind, Obstacle, Progress};
use crate::plan::scene::{Cloud, Scene, held_by_budget, table};

fn tag<'a>(scene: &'a mut Scene, key: &str, value: Option<&str>) -> &'a mut Scene {
    scene.edit(json!({"tags": {key: value}}))
}

fn balance<'a>(scene: &'a mut Scene, names: &[&str]) -> &'a mut Scene {
    let entries: Vec<_> = names.iter().map(|name| json!({"targetGroupARN": name})).collect();
    scene.edit(json!({"aws": {"loadBalancers": entries}}))
}

fn add_foreign(scene: &mut Scene) {
    scene.group.tags.insert("Theirs".into(), "x".into());
    scene.group.balancers.push(Balancer { name: "theirs".into(), complete: true, address: None });
}

#[test]
#[rustfmt::skip]
fn only_what_the_spec_brought_is_taken_away() {
    table(1, Scene::story, &[
        ("a tag", "InSync; change the tags a=b; change the tags a-",
            |s| tag(tag(s.with(add_foreign), "a", Some("b")).run(3), "a", None)),
        ("one that is there already, in another case, is not written", "InSync",
            |s| tag(s.with(add_foreign), "theirs", Some("x"))),
        ("a load balancer, once its successor is attached", "InSync; attach load balancer old; attach load balancer new; detach load balancer old",
            |s| balance(balance(s.with(add_foreign), &["old"]).run(3), &["new"])),
        ("not one that was attached before", "InSync",
            |s| balance(balance(s.with(add_foreign), &["theirs"]).run(3), &[])),
        ("one that is there in part is completed", "InSync; attach load balancer theirs",
            |s| balance(s.with(add_foreign).with(|s| s.group.balancers[0].complete = false), &["theirs"])),
        ("a tag's value follows the spec", "InSync; change the tags a=b; change the tags a=c",
            |s| tag(tag(s, "a", Some("b")).run(3), "a", Some("c"))),
        ("a key that was ours is free for others", "InSync; change the tags Theirs=b; change the tags Theirs-",
            |s| tag(tag(s, "Theirs", Some("b")).run(3), "Theirs", None).run(5).with(add_foreign)),
        ("nothing is set that cannot be noted as ours", "ClusterRefused",
            |s| tag(s.refuse_edits(), "a", Some("b"))),
    ]);
}

#[test]
#[rustfmt::skip]
fn upkeep_replaces_no_machine_and_holds_up_no_resize() {
    table(1, Scene::story, &[
        ("an invalid tag", "InvalidTags; set the target to 2",
            |s| tag(s, "reserved", Some("")).scale(2)),
        ("a refused one", "InSync; change the tags a=b; set the target to 2; change the tags a=b",
            |s| tag(s.cloud(Cloud::Fails(FaultKind::Permission)), "a", Some("b")).run(2).cloud(Cloud::Complies).scale(2)),
        ("one that would replace every machine", "DefinitionRefused; set the target to 2",
            |s| tag(s.with(|s| s.group.limits.tags_replace_machines = true), "a", Some("b")).scale(2)),
        ("goes once there are none", "InSync; remove i-1; change the tags a=b",
            |s| tag(s.with(|s| s.group.limits.tags_replace_machines = true), "a", Some("b")).scale(0)),
        ("a machine that is leaving is still one", "DefinitionRefused",
            |s| tag(s.with(|s| s.group.limits.tags_replace_machines = true).leave("i-1").scale(0), "a", Some("b"))),
        ("a definition that can be mended", "InSync; update subnets from 1 to 2",
            |s| s.differ("subnets", Effect::InPlace)),
        ("one that cannot", "DefinitionRefused; set the target to 2",
            |s| s.differ("type", Effect::Fixed).scale(2)),
        ("or that is not on offer", "DefinitionRefused",
            |s| s.differ("subnets", Effect::InPlace).refuse_version(Some("No."))),
        ("a group that is to be deleted is not edited", "DeletionProtected",
            |s| tag(s.doom().differ("version", Effect::Upgrades), "a", Some("b"))),
        ("tags whose operation never ends", "Updating; change the tags a=b; set the target to 2",
            |s| tag(s.cloud(Cloud::StartsOperation), "a", Some("b")).run(2).cloud(Cloud::Complies).scale(2)),
    ]);
}

impl Scene {
    fn differ(&mut self, field: &'static str, effect: Effect) -> &mut Self {
        self.with(|scene| {
            scene.group.definition.differences.push(Difference {
                field,
                from: "1".into(),
                to: "2".into(),
                effect,
                refusal: None,
            })
        })
    }

    /// The pool is deleted, and its group cannot be yet.
    fn doom(&mut self) -> &mut Self {
        self.group.deletion_protection = Some("It is locked".into());
        self.edit(json!({"deletionPolicy": "Delete"})).run(1).delete()
    }

    /// The cloud takes the upgrade, and ends it like this with the group as it was.
    fn upgrade_ends(&mut self, progress: Progress) -> &mut Self {
        self.upgrade_reads(Ok(progress))
    }

    fn refuse_version(&mut self, refusal: Option<&str>) -> &mut Self {
        self.with(|scene| scene.group.definition.differences[0].refusal = refusal.map(Into::into))
    }

    fn upgrade_reads(&mut self, progress: Result<Progress, Fault>) -> &mut Self {
        self.cloud(Cloud::StartsOperation).differ("version", Effect::Upgrades).run(2);
        self.with(|scene| scene.progress = progress).differ("version", Effect::Upgrades).run(2);
        self.with(|scene| scene.progress = Ok(Progress::Running { retry_after: None }))
    }

    fn upgrade_fails(&mut self) -> &mut Self {
        self.upgrade_ends(Progress::Failed(Fault::refused("PodEvictionFailure")))
    }

    /// As AKS leaves a pool: at the new version, with old Nodes, and barred.
    fn break_off(&mut self) -> &mut Self {
        (self.group.definition, self.group.version) = (Default::default(), Some("1.34".into()));
        self.group.definition.broken_off = Some("Drain failed".into());
        self.group.obstacle = Some(Obstacle::Barred(Finding::new(Reason::GroupUnhealthy, "halfway")));
        self.with(|scene| scene.node("i-1").version = "v1.33.5".into())
    }
}

#[test]
#[rustfmt::skip]
fn an_upgrade_starts_only_when_the_pool_allows_it() {
    const UPGRADED: &str = "InSync; upgrade version from 1 to 2";
    table(2, Scene::story, &[
        ("a version", UPGRADED, |s| s.differ("version", Effect::Upgrades)),
        ("after the limits", "InSync; set maxSurge to 2 for upgrades; upgrade version from 1 to 2",
            |s| s.with(|s| s.group.definition.preparation = Some("maxSurge to 2".into())).differ("version", Effect::Upgrades)),
        ("which are otherwise left alone", "InSync", |s| s.with(|s| s.group.definition.preparation = Some("maxSurge to 2".into()))),
        ("not outside a window", "InSync", |s| s.windowed(10).differ("version", Effect::Upgrades)),
        ("but as it opens", UPGRADED, |s| s.windowed(10).differ("version", Effect::Upgrades).wait(180)),
        ("not while paused", "Paused", |s| s.pause().differ("version", Effect::Upgrades)),
        ("nor during a drain", "DrainBlocked; try db", |s| s.put_on_each(|_| held_by_budget("db")).scale(1).run(2).differ("version", Effect::Upgrades)),
        ("nor beside a version that is not offered", "DefinitionRefused",
            |s| s.differ("version", Effect::Upgrades).differ("image", Effect::Upgrades).with(|s| s.group.definition.differences[0].refusal = Some("No.".into()))),
        ("an edit that recreates machines", "DefinitionRefused", |s| s.differ("version", Effect::Recreates)),
        ("takes outdated: Replace", UPGRADED, |s| s.edit(json!({"rollout": {"outdated": "Replace"}})).differ("version", Effect::Recreates)),
        ("and so do tags that do", "InSync; upgrade tag a=b", |s| tag(s.with(|s| s.group.limits.tags_replace_machines = true).windowed(10), "a", Some("b")).wait(180)),
        ("such an edit waits for a window, and is not refused", "InSync", |s| s.windowed(10).differ("version", Effect::Recreates)),
        ("nor are such tags", "InSync", |s| tag(s.with(|s| s.group.limits.tags_replace_machines = true).windowed(10), "a", Some("b"))),
        ("they come after a version", "InSync; upgrade version from 1 to 2; upgrade tag a=b",
            |s| tag(s.with(|s| s.group.limits.tags_replace_machines = true).windowed(10).differ("version", Effect::Upgrades), "a", Some("b")).wait(180)),
        ("an empty group needs no window", "InSync; remove i-1; remove i-2; upgrade version from 1 to 2", |s| s.scale(0).run(30).windowed(10).differ("version", Effect::Upgrades)),
        ("none starts beside a surge", "InSync; set the target to 3", |s| s.with(|s| s.node("i-1").wants_replacing = true).run(5).differ("version", Effect::Upgrades)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_failed_upgrade_is_not_repeated_in_a_loop() {
    let tries = |scene: &Scene| format!("{}; {}", scene.reason(), scene.deeds.iter().filter(|it| it.contains("upgrade")).count());
    table(2, tries, &[
        ("it waits", "RolloutFailed; 1", |s| s.upgrade_fails().wait(3000).restart(5)),
        ("for an hour", "Updating; 2", |s| s.upgrade_fails().wait(3600)),
        ("or an edit", "Updating; 2", |s| s.upgrade_fails().edit(json!({"rollout": {"maxSurge": 2}}))),
        ("and for a window", "RolloutFailed; 1", |s| s.upgrade_fails().windowed(10)),
        ("one that someone has finished is forgotten", "InSync; 1", |s| s.upgrade_fails().with(|s| s.group.definition = Default::default())),
        ("one that was cancelled is left alone", "InSync; 1", |s| s.upgrade_ends(Progress::Cancelled(Fault::refused("no"))).wait(8000)),
        ("even after a lookup has failed", "InSync; 1", |s| s.upgrade_ends(Progress::Cancelled(Fault::refused("no"))).refuse_version(Some("No.")).run(3).refuse_version(None).wait(60)),
        ("a refused version does not go out to finish one", "GroupUnhealthy; 1", |s| s.upgrade_fails().break_off().differ("version", Effect::Upgrades).refuse_version(Some("No.")).wait(3600)),
        ("one that cannot be followed is judged by the group", "RolloutFailed; 1", |s| s.upgrade_reads(Err(Fault::refused("no"))).wait(600)),
        ("one that changes nothing has failed", "RolloutFailed; 1", |s| s.upgrade_ends(Progress::Done).wait(60)),
        ("a pool that it has barred", "RolloutFailed; 1", |s| s.upgrade_fails().break_off()),
        ("is taken up again", "GroupUnhealthy; 2", |s| s.upgrade_fails().break_off().wait(3600)),
        ("unless it is paused", "Paused; 1", |s| s.upgrade_fails().break_off().pause().wait(3600)),
        ("or the upgrade was not ours", "GroupUnhealthy; 0", |s| s.break_off().wait(3600)),
        ("or was cancelled", "GroupUnhealthy; 1", |s| s.upgrade_ends(Progress::Cancelled(Fault::refused("no"))).break_off().wait(8000)),
        ("a retry waits for someone else's operation", "RolloutFailed; 1", |s| s.upgrade_fails().with(|s| s.group.obstacle = Some(Obstacle::Busy("busy".into()))).wait(3600)),
        ("a short silence is no end", "Updating; 1", |s| s.upgrade_reads(Err(Fault::unreachable("503"))).with(|s| s.progress = Err(Fault::unreachable("503"))).run(20)),
        ("a recreation is not finished once outdated: Replace is dropped", "GroupUnhealthy; 1",
            |s| s.with(|s| s.group.limits.tags_replace_machines = true).edit(json!({"rollout": {"outdated": "Replace"}})).upgrade_fails().break_off().edit(json!({"rollout": null})).wait(3600)),
    ]);
    let blames = |scene: &Scene| format!("{:?} {}", scene.status().outdated_replicas, scene.message().split(". ").next().unwrap_or_default());
    table(2, blames, &[
        ("the Nodes' own versions count, and the pod is named", "Some(1) The upgrade failed: PodEvictionFailure (pod apps/db is held)",
            |s| s.with(|s| (s.group.version, s.node("i-1").version) = (Some("1.34".into()), "v1.33.5".into())).put("i-1", held_by_budget("db")).upgrade_fails()),
    ]);
}
