//! One group, and how its machines converge on its target.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::Extensions;
use jiff::Timestamp;

use super::hooks::Hooks;
use super::upgrade::Upgrade;
use super::{Cause, GroupSpec, Identity, Kind, LaunchFailure, Machine, MachineState, Removal, serial};

const LAUNCH_RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GroupKey {
    pub kind: Kind,
    pub account: String,
    pub region: String,
    pub cluster: Option<String>,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    Absent,
    Active,
    Deleting,
}

/// A share of a group with a target of its own. Most groups have one; a GKE pool has one for each zone.
#[derive(Clone)]
pub(crate) struct Part {
    pub zones: Vec<String>,
    pub target: u32,
}

/// What tests switch. The core obeys those about machines; the front shows and obeys the rest.
#[derive(Clone, Default)]
pub(crate) struct Knobs {
    pub autoscaler: bool,
    pub busy: bool,
    pub hidden: bool,
    pub deletion_protection: bool,
    pub no_nodes: bool,
    pub hold_boots: bool,
    pub hold_terminations: bool,
    pub no_launches: bool,
    pub no_scale_in: bool,
    pub launch_failure: Option<LaunchFailure>,
    /// Machines above the target, during an upgrade.
    pub surge: u32,
    /// How much of the target one machine meets, if the target is not a count.
    pub weight: Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Activity {
    pub serial: u64,
    pub at: Timestamp,
    pub change: Change,
}

#[derive(Clone)]
pub(crate) enum Change {
    Launch(String),
    Terminate(String),
    LaunchFailed(LaunchFailure),
}

/// How a cloud arranges and names the machines of a group.
#[derive(Clone)]
pub(super) struct Layout {
    pub has_target_per_zone: bool,
    pub name_machine: Arc<NameMachine>,
}

type NameMachine = dyn Fn(&mut GroupState, &str) -> Identity + Send + Sync;

#[derive(Clone)]
pub(crate) struct GroupState {
    pub key: GroupKey,
    pub life: Life,
    /// Tells this group from an earlier one of the same name.
    pub serial: u64,
    pub created: Timestamp,
    pub parts: Vec<Part>,
    pub min: u32,
    pub max: u32,
    pub boot_time: Duration,
    pub termination_time: Duration,
    /// Oldest first.
    pub machines: Vec<Machine>,
    pub removals: Vec<Removal>,
    /// Oldest first.
    pub activities: Vec<Activity>,
    pub tags: BTreeMap<String, String>,
    pub load_balancers: BTreeSet<String>,
    pub hooks: Hooks,
    pub knobs: Knobs,
    pub upgrade: Upgrade,
    /// What only one front knows, by type. It is kept here so that stale reads freeze it too.
    pub native: Extensions,
    pub(super) frozen: Option<Box<GroupState>>,
    layout: Layout,
    next_launch: Instant,
}

impl GroupState {
    pub(super) fn absent(key: GroupKey, spec: &GroupSpec, zones: Vec<String>, layout: Layout) -> Self {
        let mut group = Self {
            key,
            life: Life::Absent,
            serial: serial(),
            created: Timestamp::now(),
            parts: Vec::new(),
            min: 0,
            max: 0,
            boot_time: spec.boot_time,
            termination_time: spec.termination_time,
            machines: Vec::new(),
            removals: Vec::new(),
            activities: Vec::new(),
            tags: BTreeMap::new(),
            load_balancers: BTreeSet::new(),
            hooks: Hooks::default(),
            knobs: Knobs::default(),
            upgrade: Upgrade::default(),
            native: Extensions::new(),
            frozen: None,
            layout,
            next_launch: Instant::now(),
        };
        group.set_zones(zones);
        group
    }

    /// Lays out a group that is about to be created.
    pub(crate) fn set_zones(&mut self, zones: Vec<String>) {
        self.parts = if self.layout.has_target_per_zone {
            zones.into_iter().map(|zone| Part { zones: vec![zone], target: 0 }).collect()
        } else {
            vec![Part { zones, target: 0 }]
        };
    }

    pub(crate) fn create(&mut self, target: u32, min: u32, max: u32) {
        (self.life, self.serial, self.created) = (Life::Active, serial(), Timestamp::now());
        (self.min, self.max) = (min, max);
        self.set_target(target);
    }

    /// Fills the group with machines that need no time to boot.
    pub(crate) fn start_running(&mut self) {
        self.converge(Instant::now());
        self.machines.iter_mut().for_each(|machine| machine.state = MachineState::Running);
    }

    /// Starts the deletion. The group goes after its last machine.
    pub(crate) fn delete(&mut self) {
        self.life = Life::Deleting;
        self.set_target(0);
        for id in self.machines.iter().map(|machine| machine.id.clone()).collect::<Vec<_>>() {
            self.remove(&id, Cause::GroupDeleted);
        }
    }

    pub(super) fn vanish(&mut self) {
        self.life = Life::Absent;
        self.machines.clear();
        self.activities.clear();
        self.tags.clear();
        self.load_balancers.clear();
        self.native.clear();
    }

    pub(crate) fn exists(&self) -> bool {
        self.life != Life::Absent
    }

    pub(crate) fn zones(&self) -> Vec<String> {
        self.parts.iter().flat_map(|part| part.zones.clone()).collect()
    }

    pub(crate) fn target(&self) -> u32 {
        self.parts.iter().map(|part| part.target).sum()
    }

    /// Spreads a total evenly over the parts.
    pub(crate) fn set_target(&mut self, total: u32) {
        let parts = self.parts.len() as u32;
        for (index, part) in (0..).zip(&mut self.parts) {
            part.target = total / parts + u32::from(index < total % parts);
        }
    }

    pub(crate) fn machine(&self, id: &str) -> Option<&Machine> {
        self.machines.iter().find(|machine| machine.id == id)
    }

    /// Takes a machine's share off the target of its part.
    pub(crate) fn lower_target_for(&mut self, id: &str) {
        let Some(zone) = self.machine(id).map(|machine| machine.zone.clone()) else { return };
        for part in self.parts.iter_mut().filter(|part| part.zones.contains(&zone)) {
            part.target = part.target.saturating_sub(self.knobs.weight.unwrap_or(1));
        }
    }

    /// Starts to terminate a machine, unless that has begun. It leaves the target alone.
    pub(crate) fn remove(&mut self, id: &str, cause: Cause) {
        let mut staying =
            self.machines.iter_mut().filter(|machine| machine.state != MachineState::Terminating);
        let Some(machine) = staying.find(|machine| machine.id == id) else { return };
        let at = Instant::now();
        let removal = Removal { machine: machine.clone(), cause, at };
        self.removals.extend(match cause {
            Cause::Reclaimed | Cause::GroupDeleted => Some(removal),
            _ => self.hooks.hold(removal),
        });
        (machine.state, machine.since) = (MachineState::Terminating, at);
        self.record(Change::Terminate(id.to_owned()));
    }

    /// Takes one step towards the target, and says whether a machine changed.
    pub(super) fn converge(&mut self, now: Instant) -> bool {
        let mut changed = self.age_machines(now);
        self.advance_upgrade();
        if self.life == Life::Active {
            for part in 0..self.parts.len() {
                changed |= self.resize(part, now, Cause::ByNumber);
            }
        } else if self.machines.is_empty() {
            self.vanish();
        }
        changed
    }

    pub(crate) fn set_surge(&mut self, surge: u32) {
        self.knobs.surge = surge;
        self.resize(0, Instant::now(), Cause::Replaced);
    }

    fn age_machines(&mut self, now: Instant) -> bool {
        let released = self.hooks.let_go(now);
        let mut changed = !released.is_empty();
        self.machines.retain_mut(|machine| {
            if self.hooks.holds(&machine.id)
                || released.iter().any(|removal| removal.machine.id == machine.id)
            {
                machine.since = now;
                return true;
            }
            let age = now.saturating_duration_since(machine.since);
            match machine.state {
                MachineState::Booting if age >= self.boot_time && !self.knobs.hold_boots => {
                    (machine.state, machine.since, changed) = (MachineState::Running, now, true);
                    true
                }
                MachineState::Terminating
                    if age >= self.termination_time && !self.knobs.hold_terminations =>
                {
                    changed = true;
                    false
                }
                _ => true,
            }
        });
        self.removals.extend(released);
        changed
    }

    fn resize(&mut self, part: usize, now: Instant, cause: Cause) -> bool {
        let surge = if part == 0 { self.knobs.surge } else { 0 };
        let wanted = (self.parts[part].target.div_ceil(self.knobs.weight.unwrap_or(1)) + surge) as usize;
        let mut counts: Vec<_> =
            self.parts[part].zones.iter().map(|zone| self.in_zone(zone).count()).collect();
        let before: usize = counts.iter().sum();
        for _ in before..wanted {
            let Some(emptiest) = (0..counts.len()).min_by_key(|&zone| counts[zone]) else { break };
            if !self.launch(self.parts[part].zones[emptiest].clone(), now) {
                break;
            }
            counts[emptiest] += 1;
        }
        for _ in wanted..before {
            let Some((zone, id)) = self.victim(part, &counts) else { break };
            self.remove(&id, cause);
            counts[zone] -= 1;
        }
        before != counts.iter().sum::<usize>()
    }

    /// The oldest unprotected machine of the fullest zone, whatever runs on it.
    fn victim(&self, part: usize, counts: &[usize]) -> Option<(usize, String)> {
        let oldest = self.parts[part].zones.iter().enumerate().filter_map(|(index, zone)| {
            Some((index, self.in_zone(zone).find(|machine| !machine.protected)?.id.clone()))
        });
        oldest.min_by_key(|(index, _)| Reverse(counts[*index])).filter(|_| !self.knobs.no_scale_in)
    }

    fn in_zone(&self, zone: &str) -> impl Iterator<Item = &Machine> {
        self.machines.iter().filter(move |machine| machine.counts() && machine.zone == zone)
    }

    fn launch(&mut self, zone: String, now: Instant) -> bool {
        if self.knobs.no_launches {
            return false;
        }
        if let Some(failure) = self.knobs.launch_failure {
            if now >= self.next_launch {
                self.next_launch = now + LAUNCH_RETRY;
                self.record(Change::LaunchFailed(failure));
            }
            return false;
        }
        let Identity { id, provider_id, node_name } = self.layout.name_machine.clone()(self, &zone);
        self.record(Change::Launch(id.clone()));
        let state = MachineState::Booting;
        let (protected, healthy) = (false, true);
        self.machines.push(Machine {
            id,
            provider_id,
            node_name,
            zone,
            state,
            protected,
            healthy,
            notice: None,
            version: self.upgrade.version.clone(),
            born: Timestamp::now(),
            address: Ipv4Addr::from_bits(127 << 24 | (serial() % (1 << 24)) as u32),
            since: now,
        });
        true
    }

    fn record(&mut self, change: Change) {
        self.activities.push(Activity { serial: serial(), at: Timestamp::now(), change });
    }
}
