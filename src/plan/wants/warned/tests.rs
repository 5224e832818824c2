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
        self.autoscaler(true).machine(machine).phase = Phase::Leaving;
        self.group.target -= 1;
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
        ("room or not", "InSync; evict web", |s| s.listening().scale_in(json!({"whenNoRoom": "Wait"})).with(|s| s.slots = 0).put("i-1", pod("web")).spot("i-1")),
        ("within budgets, and beside a pod that may not go", "DrainBlocked; try db; evict web",
            |s| s.listening().put("i-1", held_by_budget("db")).put("i-1", unevictable("lone")).put("i-1", pod("web")).spot("i-1")),
        ("a protected machine too", "InSync; evict web", |s| s.listening().with(|s| s.machine("i-1").protected = true).put("i-1", pod("web")).spot("i-1")),
        ("a stranger's", "InSync", |s| s.listening().register("other", "other").put("other", pod("web")).spot("other")),
        ("a pause stops it", "InSync", |s| s.listening().pause().put("i-1", pod("web")).spot("i-1")),
        ("with no queue", "NoticesUnheard", |s| s.listening().with(|s| s.seen.deafness = Some("no queue".into()))),
    ]);
    table(3, Scene::marks, &[
        ("outside every limit and hold", "ShrinkNeedsConfirmation; i-1 OutOfLoadBalancers; i-2 OutOfLoadBalancers; i-3 OutOfLoadBalancers",
            |s| s.listening().with(|s| s.seen.drain_allowance = 0).set_target(12).spot("i-1").spot("i-2").spot("i-3").spot("i-1")),
        ("across a restart", "InSync; i-1 OutOfLoadBalancers", |s| s.listening().spot("i-1").restart(5)),
        ("a look-up that fails", "NoticesUnheard; i-1 OutOfLoadBalancers",
            |s| s.listening().with(|s| s.group.warnings.push((MachineKey::of("i-1"), Warning::Spot(None)))).run(5).with(|s| (s.group.warnings, s.group.deafness) = (Vec::new(), Some("no".into())))),
        ("a machine that outlives its notice", "InSync", |s| s.listening().spot("i-1").wait(720)),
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
        ("not while paused", "0 beats, 0 releases", |s| s.hooked().pause().scale_away("i-1")),
    ]);
}
