use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::api::annotations::{BORROWED, IGNORE_SCHEDULES_UNTIL};
use crate::model::*;
use crate::plan::scene::*;

impl Scene {
    /// From the start of the next minute but one, for so many minutes.
    fn period(&self, minutes: u64) -> Value {
        let cron = |time: Timestamp| time.strftime("%M %H * * *").to_string();
        let start = self.seen.now + Duration::from_mins(2);
        json!({"start": cron(start), "end": cron(start + Duration::from_mins(minutes))})
    }

    /// Plays the first minutes of a schedule that lasts for an hour.
    fn night(&mut self, mut schedule: Value) -> &mut Self {
        json_patch::merge(&mut schedule, &self.period(60));
        schedule["name"] = "night".into();
        self.edit(json!({"schedules": [schedule]})).wait(240)
    }

    fn sleep(&mut self) -> &mut Self {
        self.night(json!({"maxReplicas": 0}))
    }

    /// A count that nobody states has gone down to two, and then up to six.
    fn half_awake(&mut self) -> &mut Self {
        self.unstated().night(json!({"maxReplicas": 2})).pool.spec.schedules[0].max_replicas = Some(6);
        self.edit(json!({})).wait(60)
    }

    fn morning(&mut self) -> &mut Self {
        self.wait(3600)
    }

    fn unstated(&mut self) -> &mut Self {
        self.edit(json!({"replicas": null})).run(3)
    }

    fn bounded(&mut self, min: u32, max: u32) -> &mut Self {
        self.with(|scene| scene.group.bounds = Some(Bounds { min, max }))
    }

    fn sizes(&self) -> String {
        let bounds = self.group.bounds.map_or(String::new(), |it| format!(" in {}-{}", it.min, it.max));
        let (target, replicas) = (self.group.target, self.pool.spec.replicas.unwrap());
        let owes = self.pool.annotation(BORROWED).map_or("", |_| ", owes");
        format!("{}: {target}{bounds}, spec {replicas}{owes}", self.reason())
    }

    pub(in crate::plan) fn windowed(&mut self, minutes: u64) -> &mut Self {
        let rollout = json!({"outdated": "Replace", "minReady": "0s", "windows": [self.period(minutes)]});
        self.edit(json!({"rollout": rollout, "interruptions": {"maintenance": "Replace"}}))
    }

    fn maintained_in(&mut self, hours: u64) -> &mut Self {
        let warning = Warning::Maintenance(self.seen.now + Duration::from_hours(hours));
        self.with(|scene| scene.node("i-1").warning = Some(warning))
    }
}

#[test]
#[rustfmt::skip]
fn a_night_ends_with_the_count_and_the_bounds_of_the_evening() {
    table(8, Scene::sizes, &[
        ("a stated count sleeps, with no hold", "InSync: 0 in 0-0, spec 8, owes", |s| s.bounded(2, 9).sleep()),
        ("and wakes", "InSync: 8 in 2-9, spec 8", |s| s.bounded(2, 9).sleep().morning()),
        ("beside the spec's bounds", "InSync: 0 in 0-0, spec 8, owes", |s| s.edit(json!({"minReplicas": 2, "maxReplicas": 9})).sleep()),
        ("which come back", "InSync: 8 in 2-9, spec 8", |s| s.edit(json!({"minReplicas": 2, "maxReplicas": 9})).sleep().morning()),
        ("also if they are dropped at night", "InSync: 8 in 2-9, spec 8",
            |s| s.edit(json!({"minReplicas": 2, "maxReplicas": 9})).sleep().edit(json!({"minReplicas": null, "maxReplicas": null})).morning()),
        ("a count that nobody states is not copied", "InSync: 0 in 0-0, spec 8, owes", |s| s.unstated().sleep()),
        ("and comes back", "InSync: 8 in 2-9, spec 8", |s| s.bounded(2, 9).unstated().sleep().morning()),
        ("in a group with no bounds", "InSync: 8, spec 8", |s| s.with(|s| s.group.bounds = None).unstated().sleep().morning()),
        ("after a restore", "InSync: 8 in 0-20, spec 8", |s| s.unstated().sleep().recreate(json!({})).morning()),
        ("with the operator down at dawn", "InSync: 8 in 0-20, spec 8", |s| s.unstated().sleep().restart(7200)),
        ("when the schedule is deleted", "InSync: 8 in 0-20, spec 8", |s| s.unstated().sleep().edit(json!({"schedules": null}))),
        ("or ignored", "InSync: 8 in 0-20, spec 8", |s| s.unstated().sleep().with(|s| _ = s.annotate(IGNORE_SCHEDULES_UNTIL, &(s.seen.now + Duration::from_mins(5)).to_string()))),
        ("but only until then", "InSync: 0 in 0-0, spec 8, owes", |s| s.sleep().with(|s| _ = s.annotate(IGNORE_SCHEDULES_UNTIL, &(s.seen.now + Duration::from_mins(5)).to_string())).wait(400)),
        ("a count from the night is the morning's", "InSync: 3 in 0-20, spec 3", |s| s.sleep().scale(3).morning()),
        ("under an autoscaler only the bounds come back", "InSync: 2 in 2-9, spec 2", |s| s.bounded(2, 9).autoscaler(true).sleep().morning()),
        ("a deleted pool gives its maximum back", "Deleting: 0 in 0-9, spec 8", |s| s.edit(json!({"maxReplicas": 9})).sleep().delete()),
        ("a pause keeps the night away", "Paused: 8 in 0-20, spec 8", |s| s.pause().sleep()),
        ("and borrows no count", "Paused: 8 in 0-20, spec 8", |s| s.unstated().pause().sleep()),
        ("a deleted pool launches nothing", "Deleting: 0 in 0-20, spec 8, owes", |s| s.unstated().sleep().delete()),
        ("a count that someone sets at night stays", "InSync: 4 in 0-20, spec 4", |s| s.half_awake().set_target(4).morning()),
        ("unless the cloud has only taken machines back", "InSync: 8 in 0-20, spec 8", |s| s.with(|s| s.group.limits.reclaims_lower_target = true).half_awake().set_target(4).morning()),
        ("or the night does not allow it", "InSync: 8 in 0-20, spec 8", |s| s.half_awake().set_target(7).morning()),
        ("it stays after a restore too", "InSync: 1 in 0-20, spec 1", |s| s.half_awake().set_target(1).recreate(json!({})).morning()),
        ("and where a removal may keep the target", "InSync: 4 in 0-20, spec 4", |s| s.with(|s| s.group.limits.removal_may_keep_target = true).half_awake().set_target(4).morning()),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_schedule_keeps_within_what_is_possible_and_safe() {
    table(3, Scene::sizes, &[
        ("a minimum wins over the spec's maximum", "InSync: 12 in 12-12, spec 3, owes", |s| s.edit(json!({"maxReplicas": 4})).night(json!({"minReplicas": 12}))),
        ("and its end starts no hold", "InSync: 3 in 0-4, spec 3", |s| s.edit(json!({"maxReplicas": 4})).night(json!({"minReplicas": 12})).morning()),
        ("nor for a count that nobody states", "InSync: 3 in 0-20, spec 3", |s| s.unstated().night(json!({"minReplicas": 12})).morning()),
        ("what someone set meanwhile stays", "InSync: 14 in 0-20, spec 14", |s| s.unstated().night(json!({"minReplicas": 12})).set_target(14).morning()),
        ("also if it is on the way", "InSync: 1 in 0-20, spec 1", |s| s.unstated().night(json!({"maxReplicas": 2})).set_target(1).morning()),
        ("it launches where an autoscaler would wait", "InSync: 5 in 5-20, spec 5, owes",
            |s| s.autoscaler(true).with(|s| s.group.limits.minimum_launches = false).night(json!({"minReplicas": 5}))),
        ("under one, it stops at the lowest maximum", "InSync: 1 in 0-1, spec 1, owes", |s| s.autoscaler(true).with(|s| s.group.limits.lowest_max = 1).sleep()),
        ("one that grows past it three times", "ContestedReplicas: 2, spec 2",
            |s| s.autoscaler(true).with(|s| s.group.bounds = None).sleep().set_target(2).wait(90).set_target(2).wait(90).set_target(2)),
        ("a stale count is still held", "ShrinkNeedsConfirmation: 12 in 0-20, spec 3", |s| s.pause().sleep().set_target(12).recreate(json!({})).with(|s| s.pool.metadata.annotations = None)),
        ("one that cannot be read is not in force", "InvalidSchedule: 5 in 0-20, spec 5", |s| s.night(json!({"maxReplicas": 0, "timeZone": "Europe/Berln"})).scale(5)),
        ("nor does such an annotation do anything", "InvalidAnnotation: 0 in 0-0, spec 3, owes", |s| s.annotate(IGNORE_SCHEDULES_UNTIL, "tomorrow").sleep()),
    ]);
    let left = |scene: &Scene| format!("{}; {}", scene.marks(), Vec::from_iter(scene.nodes.iter().map(|it| it.id.name.as_str())).join(" "));
    table(3, left, &[
        ("the operator's own Node stays", "InSync; i-1", |s| s.with(|s| s.seen.own_node = Some("i-1".into())).sleep()),
        ("also beside one that cannot go", "MachinesProtected; i-1 i-2", |s| s.with(|s| (s.seen.own_node, s.machine("i-2").protected) = (Some("i-1".into()), true)).sleep()),
        ("a budget holds the last", "DrainBlocked; i-1 Cordoned; i-1", |s| s.put("i-1", held_by_budget("dns")).sleep()),
        ("and it is uncordoned at dawn", "InSync; i-1 i-4 i-5", |s| s.put("i-1", held_by_budget("dns")).sleep().morning()),
    ]);
    fn peak(scene: &mut Scene) { scene.recreate(json!({"replicas": 0})).run(3).edit(json!({"schedules": [{"name": "peak", "start": "* * * * *", "end": "0 0 29 2 *", "minReplicas": 3}]})).run(3); }
    table(3, Scene::story, &[("a minimum only puts a held shrink off", "ShrinkNeedsConfirmation; set the minimum to 3", |s| s.with(peak).edit(json!({"schedules": null})))]);
    let events = |scene: &Scene| Vec::from_iter(scene.events.iter().filter(|it| it.starts_with("Schedule") || *it == "ScaleIgnored").cloned()).join(" ");
    table(3, events, &[
        ("each is announced once", "ScheduleStarted ScaleIgnored ScheduleEnded", |s| s.sleep().scale(2).morning()),
        ("a count within its bounds is not ignored", "ScheduleStarted", |s| s.night(json!({"maxReplicas": 5})).scale(2)),
    ]);
}

#[test]
#[rustfmt::skip]
fn only_what_can_wait_does_so_for_a_window() {
    let outcome = |scene: &Scene| {
        let (removed, hinted) = (scene.deeds.iter().filter(|it| it.starts_with("remove")).count(), scene.nodes.iter().filter(|it| it.hint.is_some()).count());
        format!("{}: {removed} removed, {hinted} hinted, {}", scene.reason(), scene.group.target)
    };
    table(3, outcome, &[
        ("it is Ready meanwhile", "InSync: 0 removed, 0 hinted, 3", |s| s.windowed(10).template("new")),
        ("and goes on as it opens", "InSync: 3 removed, 0 hinted, 3", |s| s.windowed(10).template("new").wait(180)),
        ("a drain that has begun ends, and no other starts", "InSync: 1 removed, 0 hinted, 3",
            |s| s.put_on_each(held_by_budget).windowed(1).template("new").wait(300).with(|s| s.pods.clear())),
        ("a surge that has not passed is given back", "InSync: 1 removed, 0 hinted, 3", |s| s.windowed(1).edit(json!({"rollout": {"minReady": "5m"}})).template("new").wait(200)),
        ("one that cannot be read is closed", "InvalidSchedule: 0 removed, 0 hinted, 3",
            |s| s.edit(json!({"rollout": {"outdated": "Replace", "windows": [{"start": "* * * * *", "end": "0 0 30 2 *"}]}})).template("new").wait(180)),
        ("a request does not wait", "InSync: 1 removed, 0 hinted, 3", |s| s.windowed(10).template("new").with(|s| s.node("i-2").wants_replacing = true)),
        ("nor a repair", "InSync: 1 removed, 0 hinted, 3",
            |s| s.run(20).windowed(10).edit(json!({"repair": {"unhealthy": "Replace", "notReadyAfter": "5s"}})).template("new").run(3).delete_node("i-2")),
        ("maintenance in three weeks does", "InSync: 0 removed, 0 hinted, 3", |s| s.windowed(10).maintained_in(500)),
        ("until the window", "InSync: 1 removed, 0 hinted, 3", |s| s.windowed(10).maintained_in(500).wait(180)),
        ("or its last day", "InSync: 1 removed, 0 hinted, 3", |s| s.windowed(1).wait(300).maintained_in(25).wait(3600)),
    ]);
}
