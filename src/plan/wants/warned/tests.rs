use std::time::Duration;

use serde_json::json;

use crate::api::annotations::BORROWED;
use crate::model::{Preference, *};
use crate::plan::scene::*;

impl Scene {
    fn listening(&mut self) -> &mut Self {
        let interruptions = json!({"spot": "Drain", "maintenance": "Replace"});
        self.edit(json!({"interruptions": interruptions, "rollout": {"minReady": "0s"}}))
    }

    fn spot(&mut self, machine: &str) -> &mut Self {
        let warning = Warning::Spot(Some(self.seen.now + Duration::from_mins(2)));
        self.with(|scene| scene.seen.warnings.push((MachineKey::of(machine), warning))).run(1)
    }

    fn maintenance(&mut self, node: &str, minutes: u64) -> &mut Self {
        let warning = Warning::Maintenance(self.seen.now + Duration::from_mins(minutes));
        self.with(|scene| scene.node(node).warning = Some(warning))
    }

    fn hooked(&mut self) -> &mut Self {
        self.with(|scene| scene.group.hook = Some(false))
            .edit(json!({"interruptions": {"cloudScaleIn": "Drain"}}))
            .run(3)
    }

    /// An autoscaler lowers the target, and the machine waits on the hook.
    fn scale_away(&mut self, machine: &str) -> &mut Self {
        self.autoscaler(true).leave(machine);
        self.with(|scene| scene.group.warnings.push((MachineKey::of(machine), Warning::Held)))
    }

    fn beats(&self) -> String {
        let count = |deed| self.deeds.iter().filter(|it| it.starts_with(deed)).count();
        format!("{} beats, {} releases", count("wait for"), count("go on"))
    }
}

#[test]
#[rustfmt::skip]
fn a_spot_notice_starts_a_drain_at_once_and_ends_no_machine() {
    table(3, Scene::story, &[
        ("not unless the pool asks", "InSync", |s| s.put("i-1", pod("web")).spot("i-1")),
        ("nor one on a Node, unless the pool asks", "InSync", |s| s.put("i-1", pod("web")).with(|s| s.node("i-1").warning = Some(Warning::Spot(None)))),
        ("room or not", "InSync; evict web", |s| s.listening().scale_in(json!({"whenNoRoom": "Wait"})).with(|s| s.slots = 0).put("i-1", pod("web")).spot("i-1")),
        ("within budgets, and beside a pod that may not go", "DrainBlocked; try db; evict web",
            |s| s.listening().put("i-1", held_by_budget("db")).put("i-1", unevictable("lone")).put("i-1", pod("web")).spot("i-1")),
        ("a protected machine too", "InSync; evict web", |s| s.listening().with(|s| s.machine("i-1").protected = true).put("i-1", pod("web")).spot("i-1")),
        ("a stranger's", "InSync", |s| s.listening().register("other", "other").put("other", pod("web")).spot("other")),
        ("a pause stops it", "InSync", |s| s.listening().pause().put("i-1", pod("web")).spot("i-1")),
        ("with no queue", "NoticesUnheard", |s| s.listening().with(|s| s.seen.deafness = Some("no queue".into()))),
        ("a shrink takes no other machine in its place", "ScalingDown", |s| s.listening().with(|s| s.machine("i-3").protected = true).spot("i-3").scale(2)),
    ]);
    table(3, Scene::marks, &[
        ("outside every limit and hold", "ShrinkNeedsConfirmation; i-1 OutOfLoadBalancers; i-2 OutOfLoadBalancers; i-3 OutOfLoadBalancers",
            |s| s.listening().with(|s| s.seen.drain_allowance = 0).set_target(12).spot("i-1").spot("i-2").spot("i-3").spot("i-1")),
        ("across a restart", "InSync; i-1 OutOfLoadBalancers", |s| s.listening().spot("i-1").restart(5)),
        ("a look-up that fails", "NoticesUnheard; i-1 OutOfLoadBalancers",
            |s| s.listening().with(|s| s.group.warnings.push((MachineKey::of("i-1"), Warning::Spot(None)))).run(5).with(|s| (s.group.warnings, s.group.deafness) = (Vec::new(), Some("no".into())))),
        ("a machine that outlives its notice", "InSync", |s| s.listening().spot("i-1").wait(720)),
        ("it takes no place from a shrink", "DrainBlocked; i-1 Cordoned; i-2 Cordoned", |s| s.listening().put_on_each(held_by_budget).spot("i-1").scale(1)),
        ("a look-up that fails keeps no other departure going", "NoticesUnheard",
            |s| s.listening().put_on_each(held_by_budget).scale(2).run(5).with(|s| s.group.deafness = Some("no".into())).scale(3)),
    ]);
}

#[test]
#[rustfmt::skip]
fn maintenance_is_a_replacement_with_a_date() {
    table(3, Scene::story, &[
        ("a new machine first", "InSync; set the target to 4; remove i-1", |s| s.listening().maintenance("i-1", 9000)),
        ("a protected one is only reported", "InSync", |s| s.listening().with(|s| s.machine("i-1").protected = true).maintenance("i-1", 1)),
        ("at the last call, with none", "InSync; set the target to 4; set the target to 3; evict web; remove i-1; set the target to 3",
            |s| s.listening().with(|s| (s.quota, s.slots) = (3, 0)).put("i-1", pod("web")).maintenance("i-1", 15).wait(600)),
        ("one from long ago", "InSync", |s| s.listening().with(|s| s.node("i-1").warning = Some(Warning::Maintenance(s.seen.now - Duration::from_mins(11))))),
        ("withdrawn in mid-drain", "InSync; set the target to 4; try db; remove i-4",
            |s| s.listening().put("i-1", held_by_budget("db")).maintenance("i-1", 60).run(10).with(|s| s.node("i-1").warning = None)),
        ("at the last call, beside a pod that may not go", "DrainBlocked; evict web", |s| s.listening().put("i-1", unevictable("db")).put("i-1", pod("web")).maintenance("i-1", 4)),
        ("a machine on standby is left alone", "InSync", |s| s.listening().park("i-1").scale(2).maintenance("i-1", 60)),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_hook_holds_a_machine_for_as_long_as_its_pods_stop() {
    const HOOKED: &str = "make the termination hook";
    let deeds = |scene: &Scene| format!("{}{}", scene.story().replace(HOOKED, "hook"), scene.pool.annotation(BORROWED).map_or("", |_| "; owes"));
    table(3, deeds, &[
        ("it is made", "InSync; hook; owes", |s| s.hooked()),
        ("and goes with its setting", "InSync; hook; delete the termination hook", |s| s.hooked().edit(json!({"interruptions": null}))),
        ("or with the pool", "Deleting; hook; delete the termination hook", |s| s.hooked().delete()),
        ("one that another pool made stays", "InSync", |s| s.with(|s| s.group.hook = Some(true))),
        ("a drain comes first", "InSync; hook; wait for the drain of i-1; evict web; go on with the end of i-1; owes", |s| s.hooked().put("i-1", pod("web")).scale_away("i-1")),
        ("none is owed that a pause keeps from being made", "Paused", |s| s.pause().hooked()),
        ("one that shows late still goes", "InSync; hook; delete the termination hook",
            |s| s.cloud(Cloud::Lags).hooked().edit(json!({"interruptions": null})).run(1).cloud(Cloud::Complies).with(|s| s.group.hook = Some(true))),
    ]);
    table(3, Scene::beats, &[
        ("an hour at most", "20 beats, 1 releases", |s| s.hooked().put("i-1", held_by_budget("db")).scale_away("i-1").wait(3590)),
        ("also one that was being drained, and first shows as ending", "1 beats, 0 releases",
            |s| s.hooked().put_on_each(held_by_budget).with(|s| s.node("i-1").preference = Preference::First).scale(2).run(5)
                .with(|s| s.machine("i-1").phase = Phase::Leaving).run(1).scale_away("i-1")),
        ("or drainTimeout, across a restart", "41 beats, 0 releases",
            |s| s.hooked().with(|s| s.group.limits.longest_hold *= 8).scale_in(json!({"drainTimeout": "4h"})).put("i-1", held_by_budget("db")).scale_away("i-1").wait(3500).restart(10).wait(3700)),
        ("while the group is barred", "1 beats, 1 releases",
            |s| s.hooked().with(|s| s.group.obstacle = Some(Obstacle::Barred(Fault::refused("no").finding()))).put("i-1", pod("web")).scale_away("i-1")),
        ("not while another drains, where they go together", "1 beats, 0 releases",
            |s| s.hooked().with(|s| s.group.limits.releases_together = true).put("i-1", held_by_budget("db")).scale_away("i-1").scale_away("i-2")),
        ("they go once all are drained", "1 beats, 1 releases", |s| s.hooked().with(|s| s.group.limits.releases_together = true).scale_away("i-1").scale_away("i-2")),
        ("not while paused", "0 beats, 0 releases", |s| s.hooked().pause().scale_away("i-1")),
        ("never on a watch's word", "1 beats, 0 releases", |s| s.hooked().put("i-1", held_by_budget("db")).watch_shows("i-1", Vec::new()).scale_away("i-1")),
        ("once, though the cloud lags", "1 beats, 1 releases", |s| s.hooked().cloud(Cloud::Lags).scale_away("i-1").run(120)),
        ("one that we removed is not drained again", "0 beats, 1 releases",
            |s| s.hooked().put_on_each(unevictable).scale_in(json!({"drain": "Skip"})).cloud(Cloud::Lags).scale(2).until("remove i-1")
                .cloud(Cloud::Complies).scale_in(json!({"drain": "Evict"})).scale_away("i-1")),
        ("a Spot machine is not on it", "0 beats, 0 releases",
            |s| s.hooked().listening().with(|s| s.group.warnings.push((MachineKey::of("i-1"), Warning::Spot(None))))),
        ("a pod that comes while the release waits keeps it", "1 beats, 0 releases",
            |s| s.hooked().with(|s| s.waits_from = Some(Urgency::Pressing)).scale_away("i-1").run(10).put("i-1", held_by_budget("db")).with(|s| s.waits_from = None)),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_notice_stays_in_its_queue_until_status_has_it() {
    let is_kept = |scene: &Scene| {
        let warning = Warning::Spot(Some(scene.seen.now + Duration::from_mins(2)));
        super::is_news(&scene.pool, &scene.group.machines[0], warning, scene.seen.now).to_string()
    };
    table(2, is_kept, &[
        ("not for a pool that does not ask", "false", |s| s),
        ("a first one", "true", |s| s.listening()),
        ("a repeat", "false", |s| s.listening().spot("i-1")),
        ("a first one, beside another machine's", "true", |s| s.listening().spot("i-2")),
        ("or one for maintenance", "true",
            |s| s.listening().pause().with(|s| s.seen.warnings.push((MachineKey::of("i-1"), Warning::Maintenance(s.seen.now))))),
    ]);
    table(2, |s| s.status().notices.len().to_string(), &[("it goes with its machine", "0", |s| s.listening().spot("i-1").take_away("i-1"))]);
}
