//! One group, in a cloud whose reads can lag.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::tally::{Case, note_if};
use crate::model::*;

/// Within the time that the planner allows a write to show.
pub const LONGEST_LAG: Duration = Duration::from_secs(20);
/// Longer than any lag, as on a real cloud.
const BOOT: Duration = Duration::from_secs(40);
const TERMINATION: Duration = Duration::from_secs(6);
const OPERATION: Duration = Duration::from_secs(4);
/// How long a place that a removal left in the target stays empty.
const REFILL: Duration = Duration::from_secs(200);

pub const INVALID_TAG: &str = "invalid";
pub const TAG_RULES: &TagRules = &TagRules {
    ignores_key_case: false,
    check: |key, _| if key == INVALID_TAG { Err("it is reserved") } else { Ok(()) },
};
/// The name of a tag and of a load balancer that someone else put on the group.
pub const FOREIGN: &str = "foreign";

/// The ways in which clouds differ.
#[derive(Clone, Copy, Debug)]
pub struct Flavor {
    pub has_bounds: bool,
    pub has_operations: bool,
    pub removal_batch: usize,
    pub removal_keeps_target: bool,
    /// While its autoscaler is on, it takes only bounds.
    pub autoscaler_refuses_target: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Image {
    Good,
    NeverJoins,
    /// Its Node is Ready, and no pod on it is.
    Crashes,
}

/// What a machine was launched from, and when.
#[derive(Clone)]
pub struct Origin {
    template: Option<String>,
    pub image: Image,
    pub born: Timestamp,
}

pub struct Cloud {
    flavor: Flavor,
    pub now: Timestamp,
    pub group: Group,
    pub exists: bool,
    /// Places in the target that are left empty, after a removal that kept the target.
    pub unfilled: u32,
    refill_at: Option<Timestamp>,
    launches_fail: bool,
    /// The most machines that there can be.
    quota: usize,
    /// The templates and images that the group has had, the present one last.
    images: Vec<(Option<String>, Image)>,
    pub origins: HashMap<String, Origin>,
    pub launched: u32,
    /// When each machine that is joining or leaving is done with that.
    deadlines: Vec<(ProviderId, Timestamp)>,
    /// A change that has been accepted, the moment that its read showed, and when it takes effect.
    operation: Option<(Change, Timestamp, Timestamp)>,
    /// How the last one ended.
    pub last_outcome: Result<(), Fault>,
    /// What reads showed, from each time on.
    past: Vec<(Timestamp, Lookup)>,
    /// The last change that the operator did not ask for, or can no longer know that it did.
    disturbed: Timestamp,
    /// When the last change that it asked for takes effect.
    last_write: Timestamp,
    /// How often the target has moved in a way that the operator could take for a rival's doing.
    pub rival_moves: u32,
}

fn balancer(name: &str) -> Balancer {
    Balancer { name: name.into(), complete: true, address: None }
}

impl Cloud {
    pub fn new(flavor: Flavor, size: u32, now: Timestamp) -> Self {
        let group = Group {
            account: "account".into(),
            ids: vec!["group".into()],
            target: size,
            bounds: flavor.has_bounds.then_some(Bounds { min: size.min(2), max: size.max(6) }),
            limits: Limits {
                removal_batch: flavor.removal_batch,
                removal_may_keep_target: flavor.removal_keeps_target,
                ..Limits::default()
            },
            tags: [(FOREIGN.into(), String::new())].into(),
            balancers: vec![balancer(FOREIGN)],
            template: Some("first".into()),
            ..Group::default()
        };
        let long_ago = now - Duration::from_hours(1);
        let mut cloud = Self {
            flavor,
            now,
            group,
            exists: true,
            unfilled: 0,
            refill_at: None,
            launches_fail: false,
            quota: usize::MAX,
            images: vec![(Some("first".into()), Image::Good)],
            origins: HashMap::new(),
            launched: 0,
            deadlines: Vec::new(),
            operation: None,
            last_outcome: Ok(()),
            past: Vec::new(),
            disturbed: long_ago,
            last_write: long_ago,
            rival_moves: 0,
        };
        cloud.converge(long_ago);
        cloud.converge(long_ago + BOOT);
        cloud
    }

    pub fn read(&self, as_of: Timestamp) -> Lookup {
        let index = self.past.iter().rposition(|(since, _)| *since <= as_of).unwrap();
        note_if(index + 1 < self.past.len(), Case::StaleRead);
        self.past[index].1.clone()
    }

    /// The one excuse for a wrong write: the read that it rests on could not show what someone else had done.
    pub fn was_disturbed_after(&self, as_of: Timestamp) -> bool {
        self.disturbed > as_of
    }

    pub fn is_busy(&self) -> bool {
        self.operation.is_some()
    }

    pub fn machine(&self, name: &str) -> Option<&Machine> {
        self.group.machines.iter().find(|machine| machine.name == name)
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        let machines = self.deadlines.iter().map(|(_, due)| *due);
        machines.chain(self.operation.as_ref().map(|(.., due)| *due)).chain(self.refill_at).min()
    }

    pub fn advance(&mut self, now: Timestamp) {
        self.now = now;
        while let Some(due) = self.next_due().filter(|&due| due <= now) {
            if let Some((change, as_of, _)) = self.operation.take_if(|(.., at)| *at == due) {
                self.apply(&change, as_of, due);
            }
            if self.refill_at.take_if(|at| *at == due).is_some() && std::mem::take(&mut self.unfilled) > 0 {
                self.disturbed = self.disturbed.max(due);
            }
            self.converge(due);
        }
    }

    /// As on every real cloud, a name that is taken makes no second group.
    pub fn create(&mut self, creation: &Creation, now: Timestamp) {
        if !std::mem::replace(&mut self.exists, true) {
            (self.group.target, self.last_write) = (creation.target, now);
            self.group.bounds = self.flavor.has_bounds.then_some(creation.bounds);
            (self.group.tags, self.group.balancers) = (creation.tags.clone(), Vec::new());
            self.converge(now);
        }
    }

    pub fn admits(&self, change: &Change) -> Result<(), Fault> {
        if self.is_busy() {
            return Err(Fault::new(FaultKind::Busy, "another operation is running"));
        }
        let Bounds { min, max } = self.group.bounds.unwrap_or(Bounds { min: 0, max: u32::MAX });
        let is_valid = match change {
            Change::Resize(resize) => {
                let bounds = resize.min.unwrap_or(min)..=resize.max.unwrap_or(max);
                !bounds.is_empty()
                    && resize
                        .target
                        .is_none_or(|target| bounds.contains(&target) && self.group.limits.accepts_target)
            }
            Change::Remove(machines) => {
                machines.iter().all(|it| self.machine(&it.name).is_some())
                    && self.group.target >= min + machines.len() as u32
            }
            Change::Delete => self.group.machines.is_empty(),
            Change::Tag { set, .. } => !set.contains_key(INVALID_TAG),
            Change::Attach(_) | Change::Detach(_) => true,
            other => panic!("no history calls for {other:?}"),
        };
        (self.exists && is_valid).then_some(()).ok_or_else(|| Fault::refused("the request is not valid"))
    }

    /// `as_of` is the moment that the request's read showed.
    pub fn accept(&mut self, change: &Change, as_of: Timestamp, now: Timestamp) -> Option<Operation> {
        // A write that was made blind is as much of a surprise as someone else's.
        let is_blind = self.was_disturbed_after(as_of);
        self.last_write = if self.flavor.has_operations { now + OPERATION } else { now };
        self.rival_moves += u32::from(is_blind);
        if self.flavor.has_operations {
            self.operation = Some((change.clone(), as_of, self.last_write));
            return Some(Operation("operation".into()));
        }
        self.apply(change, as_of, now);
        None
    }

    fn apply(&mut self, change: &Change, as_of: Timestamp, now: Timestamp) {
        self.last_outcome = self.admits(change);
        if self.last_outcome.is_err() {
            return;
        }
        match change {
            Change::Resize(Resize { target, min, max, .. }) => {
                let mut target = target.inspect(|_| self.unfilled = 0).unwrap_or(self.group.target);
                if let Some(bounds) = &mut self.group.bounds {
                    *bounds = Bounds { min: min.unwrap_or(bounds.min), max: max.unwrap_or(bounds.max) };
                    target = target.clamp(bounds.min, bounds.max);
                }
                assert!(
                    target >= self.group.filled() || self.was_disturbed_after(as_of),
                    "the cloud was left to pick a machine"
                );
                note_if(target < self.group.target, Case::CancelledByNumber);
                self.group.target = target;
            }
            // Unkindly, a machine that is leaving already lowers the target once more.
            Change::Remove(machines) => {
                let is_leaving = |it: &Machine| !self.machine(&it.name).is_some_and(Machine::is_member);
                if self.was_disturbed_after(as_of) && machines.iter().any(is_leaving) {
                    // That is the late effect of whatever took the machine, and no read has shown it yet.
                    self.disturbed = self.disturbed.max(now);
                }
                for machine in machines {
                    self.terminate(&machine.provider_id, now);
                    match self.flavor.removal_keeps_target {
                        true => {
                            let empty = self.group.target.saturating_sub(self.group.filled());
                            (self.unfilled, self.refill_at) =
                                (empty.min(self.unfilled + 1), Some(now + REFILL));
                        }
                        false => self.group.target -= 1,
                    }
                }
                // Unless its second half follows at once, such a removal looks like one that was undone.
                self.rival_moves += u32::from(self.flavor.removal_keeps_target);
            }
            Change::Tag { set, remove } => {
                self.group.tags.retain(|key, _| !remove.contains(key));
                self.group.tags.extend(set.clone());
            }
            Change::Attach(name) | Change::Detach(name) => {
                self.group.balancers.retain(|balancer| balancer.name != *name);
                self.group.balancers.extend(matches!(change, Change::Attach(_)).then(|| balancer(name)));
            }
            _ => self.exists = false,
        }
        self.converge(now);
    }

    fn terminate(&mut self, id: &ProviderId, now: Timestamp) {
        for machine in self.group.machines.iter_mut().filter(|it| it.provider_id == *id && it.is_member()) {
            machine.phase = Phase::Leaving;
            self.deadlines.retain(|(other, _)| other != id);
            self.deadlines.push((id.clone(), now + TERMINATION));
        }
    }

    fn converge(&mut self, now: Timestamp) {
        for (id, _) in self.deadlines.extract_if(.., |(_, due)| *due <= now) {
            self.group.machines.retain(|machine| machine.provider_id != id || machine.is_member());
            self.group
                .machines
                .iter_mut()
                .filter(|it| it.provider_id == id)
                .for_each(|it| it.phase = Phase::Running);
        }
        while self.group.filled() > self.group.target {
            let newest =
                self.group.machines.iter().rfind(|machine| machine.counts()).unwrap().provider_id.clone();
            self.terminate(&newest, now);
        }
        while self.exists
            && !self.launches_fail
            && self.group.machines.len() < self.quota
            && self.group.filled() + self.unfilled < self.group.target
        {
            self.launch(now);
        }
        let lacks = self.group.filled() + self.unfilled < self.group.target;
        let is_freeing_quota =
            !self.launches_fail && self.group.filled() < self.quota.try_into().unwrap_or(u32::MAX);
        self.group.launch_failure = (lacks && !is_freeing_quota).then(|| "out of quota".to_owned().into());

        let lookup = match self.exists {
            true => Lookup::Found(Arc::new(self.group.clone())),
            false => {
                Lookup::Missing { account: self.group.account.clone(), message: "there is no group".into() }
            }
        };
        if self.past.last().is_none_or(|(_, last)| *last != lookup) {
            self.past.push((now, lookup));
        }
    }

    fn launch(&mut self, now: Timestamp) {
        self.launched += 1;
        let name = format!("i-{:03}", self.launched);
        self.deadlines.push((ProviderId(name.clone()), now + BOOT));
        let (template, image) = self.images.last().unwrap().clone();
        self.origins.insert(name.clone(), Origin { template, image, born: now });
        self.group.machines.push(Machine {
            provider_id: ProviderId(name.clone()),
            name,
            zone: (self.launched % 2).to_string(),
            phase: Phase::Joining,
            state: String::new(),
            protected: false,
            outlives_group: false,
            outdated: false,
            incarnation: None,
        });
    }

    /// What someone else does comes after every read so far.
    fn disturb(&mut self, now: Timestamp) {
        let just_after = now + Duration::from_millis(1);
        self.disturbed = self.disturbed.max(just_after);
        self.converge(just_after);
    }

    pub fn drift(&mut self, target: u32, now: Timestamp) {
        (self.group.target, self.unfilled) = (target, 0);
        if let Some(bounds) = &mut self.group.bounds {
            *bounds = Bounds { min: bounds.min.min(target), max: bounds.max.max(target) };
        }
        self.rival_moves += 1;
        self.disturb(now);
    }

    pub fn set_bounds(&mut self, Bounds { min, max }: Bounds, now: Timestamp) {
        let target = self.group.target;
        self.group.bounds = self.group.bounds.map(|_| Bounds { min: min.min(target), max: max.max(target) });
        self.disturb(now);
    }

    pub fn set_autoscaler(&mut self, on: bool, now: Timestamp) {
        self.group.limits.accepts_target = !(on && self.flavor.autoscaler_refuses_target);
        self.group.autoscaler = if on { Evidence::found("policy", "a policy") } else { Evidence::None };
        self.disturb(now);
    }

    /// With no image, it goes back to the template before.
    pub fn change_template(&mut self, image: Option<Image>, now: Timestamp) {
        let earlier = self.images[self.images.len().saturating_sub(2)].clone();
        self.images
            .push(image.map_or(earlier, |image| (Some(format!("template {}", self.images.len())), image)));
        self.group.template.clone_from(&self.images.last().unwrap().0);
        for machine in &mut self.group.machines {
            machine.outdated = self.origins[&machine.name].template != self.group.template;
        }
        self.converge(now + Duration::from_millis(1));
    }

    pub fn image_of(&self, machine: &str) -> Image {
        self.origins.get(machine).map_or(Image::Good, |origin| origin.image)
    }

    /// Whatever was wrong with an image or the quota is mended.
    pub fn heal(&mut self, now: Timestamp) {
        self.images.iter_mut().for_each(|(_, image)| *image = Image::Good);
        self.origins.values_mut().for_each(|origin| origin.image = Image::Good);
        self.set_quota(usize::MAX, now);
        self.fail_launches(false, now);
    }

    pub fn set_quota(&mut self, quota: usize, now: Timestamp) {
        if std::mem::replace(&mut self.quota, quota) < quota && self.group.launch_failure.is_some() {
            self.disturb(now);
        }
    }

    /// As an autoscaler does it, by name.
    pub fn scale_in(&mut self, machine: &str, now: Timestamp) {
        self.terminate(&ProviderId(machine.into()), now);
        self.drift(self.group.target - 1, now);
    }

    pub fn lose_machine(&mut self, index: usize, now: Timestamp) {
        if let Some(machine) = self.group.machines.get(index) {
            self.terminate(&machine.provider_id.clone(), now);
            self.disturb(now);
        }
    }

    pub fn lose_group(&mut self, now: Timestamp) {
        (self.exists, self.operation, self.unfilled) = (false, None, 0);
        self.group.machines.clear();
        self.set_autoscaler(false, now);
    }

    pub fn strip(&mut self, now: Timestamp) {
        self.group.tags.retain(|key, _| key == FOREIGN);
        self.group.balancers.retain(|balancer| balancer.name == FOREIGN);
        self.converge(now + Duration::from_millis(1));
    }

    pub fn fail_launches(&mut self, fail: bool, now: Timestamp) {
        if std::mem::replace(&mut self.launches_fail, fail) && !fail && self.group.launch_failure.is_some() {
            self.disturb(now);
        }
    }

    /// To a pool that has no record of the last write, that write is someone else's.
    pub fn forget_writer(&mut self) {
        self.disturbed = self.disturbed.max(self.last_write);
        self.rival_moves += 1;
    }
}
