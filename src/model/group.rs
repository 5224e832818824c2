//! A group of machines, as one complete read of the cloud found it.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{DefinitionDrift, Disks, Evidence, Export, Fault, Machine, MachineKey, Phase, Routes, Warning};
use crate::api::{Finding, Reason};

/// For [`Group::undrained`].
pub const SPOT: &str = "The group runs Spot machines, which the cloud takes back at short notice.";

/// The result of looking for one group.
pub type Reading = Result<Lookup, Fault>;

#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    Found(Arc<Group>),
    /// The cloud answered, and has no such group in `account`.
    Missing {
        account: String,
        message: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// The account, subscription or project that holds it.
    pub account: String,
    /// Its identity, the same however a spec spells it, and then that of each group behind it.
    pub ids: Vec<String>,
    /// The names under which cluster-autoscaler's status would list it.
    pub autoscaler_aliases: Vec<String>,

    /// The total number of machines that the cloud is aiming for.
    pub target: u32,
    /// Absent when the group has no bounds of its own. The spec's are then held by the operator alone.
    pub bounds: Option<Bounds>,
    pub machines: Vec<Machine>,
    pub limits: Limits,

    pub autoscaler: Evidence,
    /// Whether the managed autoscaler is on, if it is one that the spec can switch.
    pub autoscaler_switch: Option<bool>,

    pub obstacle: Option<Obstacle>,
    /// Why the cloud would reject any removal now, though the group can grow. It is a whole sentence.
    pub removal_obstacle: Option<String>,
    /// A replacement of machines that the cloud is running by itself, such as "an instance refresh".
    pub own_rollout: Option<String>,
    /// As far as the pool asks for them, and they are to be had by polling.
    pub warnings: Vec<(MachineKey, Warning)>,
    /// Why some of them could not be looked up.
    pub deafness: Option<String>,
    /// Whether our termination hook is there. Absent where that was not looked up, or the cloud has none.
    pub hook: Option<bool>,
    /// Set only while some machines are lacking.
    pub launch_failure: Option<LaunchFailure>,
    /// What else the cloud says is wrong with the group.
    pub health_issue: Option<String>,
    /// Something that a user should know, and that harms nothing. It is a whole sentence.
    pub remark: Option<String>,
    /// How the cloud may replace machines by itself to even out zones, if it may.
    pub rebalancing: Option<String>,
    /// Its other settings under which the cloud ends machines by itself. Each is a whole sentence.
    pub undrained: BTreeSet<String>,
    /// What stops the group from being deleted.
    pub deletion_protection: Option<String>,

    pub tags: BTreeMap<String, String>,
    /// Those among the spec's load balancers, and those that we attached, of which any part exists.
    pub balancers: Vec<Balancer>,
    /// Each is looked up only for a pool that has or had any.
    pub routes: Option<Result<Routes, Fault>>,
    pub disks: Option<Result<Disks, Fault>>,
    /// Names what the group launches now, where that is known. It changes whenever machines become outdated.
    pub template: Option<String>,
    /// How the group differs from the spec's definition.
    pub definition: DefinitionDrift,
    /// The Kubernetes version below which a Node is outdated, where the cloud decides that.
    pub version: Option<String>,
    /// Only for `import`.
    pub export: Option<Box<Export>>,
    /// The adapter's key for looking up a machine's [`Shape`]. It changes when the shape may have.
    pub machine_type: Option<String>,

    pub native: Native,
}

impl Group {
    /// How many places of the target are filled.
    pub fn filled(&self) -> u32 {
        self.count(Machine::counts)
    }

    /// Whether machines are starting or leaving, or should be.
    pub fn is_scaling(&self) -> bool {
        self.filled() != self.target
            || self.machines.iter().any(|it| matches!(it.phase, Phase::Joining | Phase::Leaving))
    }

    pub fn is_upgrading(&self) -> bool {
        self.bar().is_some_and(|bar| bar.reason == Reason::UpgradeInProgress)
    }

    /// What stops drains as well as writes.
    pub fn bar(&self) -> Option<&Finding> {
        match &self.obstacle {
            Some(Obstacle::Barred(finding)) => Some(finding),
            Some(Obstacle::Busy(_)) | None => None,
        }
    }

    pub fn count(&self, test: impl Fn(&Machine) -> bool) -> u32 {
        self.machines.iter().map(|machine| u32::from(test(machine))).sum()
    }
}

/// Why nothing can be written now.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// Another operation is in the way, in these words. Drains go on.
    Busy(String),
    /// The group's numbers may mean little, as during an upgrade. Drains stop too.
    Barred(Finding),
}

impl Obstacle {
    pub fn finding(&self) -> Finding {
        match self {
            Self::Busy(message) => Finding::new(Reason::CloudBusy, message),
            Self::Barred(finding) => finding.clone(),
        }
    }
}

/// Why machines are not coming.
#[derive(Clone, Debug, PartialEq)]
pub struct LaunchFailure {
    /// In the cloud's words.
    pub message: String,
    /// When it happened, where the cloud keeps old failures. One from before our last growth is not believed.
    pub at: Option<Timestamp>,
    /// The cloud tries again only once the target is sent again. The planner does that for a growth of its own.
    pub needs_resending: bool,
}

impl From<String> for LaunchFailure {
    fn from(message: String) -> Self {
        Self { message, at: None, needs_resending: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub min: u32,
    pub max: u32,
}

/// What this group's cloud can and cannot do.
#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    /// The lowest target that the cloud accepts, and what to say to someone who asks for less.
    pub floor: Option<(u32, Finding)>,
    /// The lowest maximum that the cloud accepts.
    pub lowest_max: u32,
    /// False while the cloud's own autoscaler refuses a target, and takes only bounds.
    pub accepts_target: bool,
    /// A minimum above the target makes the cloud launch machines.
    pub minimum_launches: bool,
    /// How many machines one removal may name.
    pub removal_batch: usize,
    /// A removal may leave the target where it was, to be lowered by a second write.
    pub removal_may_keep_target: bool,
    /// How long reads may go on showing the state before a write.
    pub read_lag: Duration,
    /// The cloud lowers the target when it takes a machine back, so a target that falls is no rival's doing.
    pub reclaims_lower_target: bool,
    /// How long a target that rose by itself may be the cloud replacing a machine, new before old.
    pub surplus_grace: Duration,
    /// Changing a tag makes the cloud replace every machine.
    pub tags_replace_machines: bool,
    /// The cloud repairs a Node that is NotReady by itself.
    pub repairs_nodes: bool,
    /// How long heartbeats can keep a machine waiting on a termination hook.
    pub longest_hold: Duration,
    /// Letting one machine off the hook may let others go with it.
    pub releases_together: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            floor: None,
            lowest_max: 0,
            accepts_target: true,
            minimum_launches: true,
            removal_batch: 1,
            removal_may_keep_target: false,
            read_lag: Duration::from_secs(30),
            reclaims_lower_target: false,
            surplus_grace: Duration::ZERO,
            tags_replace_machines: false,
            repairs_nodes: false,
            longest_hold: Duration::from_hours(1),
            releases_together: false,
        }
    }
}

impl Limits {
    pub fn lowest_target(&self) -> u32 {
        self.floor.as_ref().map_or(0, |(floor, _)| *floor)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Balancer {
    pub name: String,
    /// The group is attached, and everything that the spec's entry asks for exists.
    pub complete: bool,
    pub address: Option<String>,
}

/// One machine's size.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub cpus: u32,
    pub memory_mib: u64,
    /// The GPUs' resource name, such as `nvidia.com/gpu`, and their number.
    pub gpus: Option<(&'static str, u32)>,
    pub architecture: Option<&'static str>,
}

/// What an adapter keeps from a read for the write that rests on it. It is no part of a comparison.
#[derive(Clone, Debug, Default)]
pub struct Native(Option<Arc<dyn Any + Send + Sync>>);

impl Native {
    pub fn new(value: impl Any + Send + Sync) -> Self {
        Self(Some(Arc::new(value)))
    }

    pub fn get<T: Any>(&self) -> Result<&T, Fault> {
        let value = self.0.as_ref().and_then(|value| value.downcast_ref());
        value.ok_or_else(|| Fault::refused("the group was read as another kind of pool"))
    }
}

impl PartialEq for Native {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
