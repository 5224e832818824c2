//! A test's handle on one group, the same for every cloud. It sees the truth, and no fault affects it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::upgrade::Ending;
use super::{Cause, Core, GroupKey, GroupState, Kind, LaunchFailure, Machine, Notice, Removal, Scope};

#[derive(Clone)]
pub struct Group {
    core: Arc<Core>,
    key: GroupKey,
}

impl Group {
    pub(super) fn new(core: Arc<Core>, key: GroupKey) -> Self {
        Self { core, key }
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&GroupState) -> T) -> T {
        look(&self.core.lock().groups[&self.key])
    }

    pub(crate) fn edit(&self, change: impl FnOnce(&mut GroupState)) {
        change(self.core.lock().entry(self.key.clone()));
        self.core.announce();
    }

    pub(crate) fn edit_machine(&self, machine: &Machine, change: impl FnOnce(&mut Machine)) {
        self.edit(|group| {
            let member = group.machines.iter_mut().find(|member| member.id == machine.id);
            change(member.expect("the machine is in this group"));
        });
    }

    pub fn kind(&self) -> Kind {
        self.key.kind
    }

    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn account(&self) -> &str {
        &self.key.account
    }

    /// The block of a pool's spec that names this group, such as `{"aws": {…}}`.
    pub fn spec_block(&self) -> Value {
        let world = self.core.lock();
        world.front(self.kind()).spec_block(&world.groups[&self.key])
    }

    pub fn exists(&self) -> bool {
        self.read(GroupState::exists)
    }

    /// The total that the cloud aims for, without an upgrade's surge.
    pub fn target(&self) -> u32 {
        self.read(GroupState::target)
    }

    /// The minimum and the maximum.
    pub fn bounds(&self) -> (u32, u32) {
        self.read(|group| (group.min, group.max))
    }

    /// Every machine that is not gone yet, oldest first.
    pub fn machines(&self) -> Vec<Machine> {
        self.read(|group| group.machines.clone())
    }

    /// The provider IDs of [`Group::machines`], sorted.
    pub fn provider_ids(&self) -> Vec<String> {
        let mut ids: Vec<_> = self.machines().into_iter().map(|machine| machine.provider_id).collect();
        ids.sort();
        ids
    }

    /// Every termination that has begun, oldest first.
    pub fn removals(&self) -> Vec<Removal> {
        self.read(|group| group.removals.clone())
    }

    pub fn tags(&self) -> BTreeMap<String, String> {
        self.read(|group| group.tags.clone())
    }

    pub fn load_balancers(&self) -> Vec<String> {
        self.read(|group| group.load_balancers.iter().cloned().collect())
    }

    pub fn has_autoscaler(&self) -> bool {
        self.read(|group| group.knobs.autoscaler)
    }

    /// Resizes as an autoscaler or a person would, and widens the bounds if it must.
    pub fn set_target(&self, target: u32) {
        self.edit(|group| {
            (group.min, group.max) = (group.min.min(target), group.max.max(target));
            group.set_target(target);
        });
    }

    /// Moves the target too, if it is outside the new bounds.
    pub fn set_bounds(&self, min: u32, max: u32) {
        self.edit(|group| {
            (group.min, group.max) = (min, max);
            if !(min..=max).contains(&group.target()) {
                group.set_target(group.target().clamp(min, max));
            }
        });
    }

    /// Shows the cloud's own evidence of an autoscaler. Only [`Group::set_target`] moves the count.
    pub fn set_autoscaler(&self, on: bool) {
        self.edit(|group| group.knobs.autoscaler = on);
    }

    pub fn set_tag(&self, key: &str, value: &str) {
        self.edit(|group| group.tags.extend([(key.to_owned(), value.to_owned())]));
    }

    pub fn attach_load_balancer(&self, id: &str) {
        self.edit(|group| group.load_balancers.extend([id.to_owned()]));
    }

    /// Terminates a machine and leaves the target alone, so that another takes its place.
    pub fn replace_machine(&self, machine: &Machine) {
        self.edit(|group| group.remove(&machine.id, Cause::Replaced));
    }

    /// Terminates a machine and lowers the target, as a request that names it does.
    pub fn remove_machine(&self, machine: &Machine) {
        self.edit(|group| {
            group.lower_target_for(&machine.id);
            group.remove(&machine.id, Cause::ByName);
        });
    }

    /// Shows a notice where the cloud's API has it: on AWS, in the queue. The machine stays until it is removed.
    pub fn give_notice(&self, machine: &Machine, notice: Option<Notice>) {
        self.edit_machine(machine, |machine| machine.notice = notice);
        let mut world = self.core.lock();
        let front = world.front(self.kind());
        notice.into_iter().for_each(|notice| front.announce(&mut world, machine, notice));
    }

    /// Takes a Spot machine back. Another takes its place.
    pub fn reclaim(&self, machine: &Machine) {
        self.edit(|group| group.remove(&machine.id, Cause::Reclaimed));
    }

    /// The termination hooks, by name, each with its timeout.
    pub fn hooks(&self) -> BTreeMap<String, Duration> {
        self.read(|group| group.hooks.timeouts.clone())
    }

    /// Makes a hook as someone else would, or changes one's timeout.
    pub fn set_hook(&self, name: &str, timeout: Duration) {
        self.edit(|group| group.hooks.timeouts.extend([(name.to_owned(), timeout)]));
    }

    pub fn waits_on_hook(&self, name: &str, machine: &Machine) -> bool {
        self.read(|group| group.hooks.waits_on(name, &machine.id))
    }

    pub fn backdate(&self, machine: &Machine, age: Duration) {
        self.edit_machine(machine, |machine| machine.born -= age);
    }

    pub fn protect(&self, machine: &Machine, on: bool) {
        self.edit_machine(machine, |machine| machine.protected = on);
    }

    /// The cloud reports the machine as unhealthy, and does not get round to replacing it.
    pub fn mark_unhealthy(&self, machine: &Machine) {
        self.edit_machine(machine, |machine| machine.healthy = false);
    }

    /// Keeps terminating machines in the group, as a lifecycle hook does.
    pub fn hold_terminations(&self, on: bool) {
        self.edit(|group| group.knobs.hold_terminations = on);
    }

    pub fn hold_boots(&self, on: bool) {
        self.edit(|group| group.knobs.hold_boots = on);
    }

    pub fn fail_launches(&self, failure: Option<LaunchFailure>) {
        self.edit(|group| group.knobs.launch_failure = failure);
    }

    /// Refuses writes as the cloud does during another operation.
    pub fn set_busy(&self, on: bool) {
        self.edit(|group| group.knobs.busy = on);
    }

    /// Runs `surge` machines above the target. Zero ends the upgrade, and retires as many old ones.
    pub fn set_upgrading(&self, surge: u32) {
        self.edit(|group| group.set_surge(surge));
    }

    /// Takes a managed pool's control plane to the next version of Kubernetes, 1.35.
    pub fn upgrade_control_plane(&self) {
        self.edit(|group| group.upgrade.has_new_control_plane = true);
    }

    /// Upgrades that are asked for end like this after their first machine.
    pub fn doom_upgrades(&self, ending: Option<Ending>) {
        self.edit(|group| group.upgrade.doom = ending);
    }

    /// Leaves the group out of every read.
    pub fn hide(&self, on: bool) {
        self.edit(|group| group.knobs.hidden = on);
    }

    /// Reads keep showing the group as it is now, while writes still apply.
    pub fn serve_stale_reads(&self, on: bool) {
        self.edit(|group| {
            group.frozen = None;
            group.frozen = on.then(|| Box::new(group.clone()));
        });
    }

    pub fn set_deletion_protection(&self, on: bool) {
        self.edit(|group| group.knobs.deletion_protection = on);
    }

    /// Whether machines that have no Node yet get one.
    pub fn register_nodes(&self, on: bool) {
        self.edit(|group| group.knobs.no_nodes = !on);
    }

    /// Removes the group and its machines at once.
    pub fn delete(&self) {
        self.edit(|group| {
            group.delete();
            group.vanish();
        });
    }
}

impl Scope {
    /// Requests that name this group, alone or in a batch.
    pub fn group(mut self, group: &Group) -> Self {
        self.group = Some(group.name().to_owned());
        self.account(group.account())
    }
}
