//! The writes that a cloud can be asked for.

use crate::api::StatedPace;
use jiff::Timestamp;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::{Bounds, Fault, Fitting, Group, Machine};

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Makes the group from the block's definition. Sending it twice must not make two.
    Create(Creation),
    /// Changes the group, which was read just now.
    Change(Arc<Group>, Change),
}

/// Which writes go first while the cloud is throttling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// Pods are waiting for it, or the cloud is about to end a machine.
    Pressing,
    Ordinary,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Creation {
    pub target: u32,
    pub bounds: Bounds,
    /// Whether to switch the managed autoscaler on, where there is one.
    pub autoscaled: bool,
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Sets the values that are given, and no others. It never goes below the machines that exist.
    Resize(Resize),
    /// Removes exactly these machines, and lowers the target by their number.
    Remove(Vec<Machine>),
    EnableAutoscaler(Bounds),
    DisableAutoscaler,
    Tag {
        set: BTreeMap<String, String>,
        remove: Vec<String>,
    },
    /// Takes the next step to bring these fields in line with the block's definition. It ends no machine.
    Redefine(Vec<&'static str>),
    /// Gives the cloud the limits for its next upgrade.
    Prepare(StatedPace),
    Upgrade(Upgrade),
    /// Takes the next step toward this load balancer being complete.
    Attach(String),
    /// Takes the next step toward nothing of ours being left of this load balancer.
    Detach(String),
    Fit(Fitting),
    /// Makes our termination hook, or deletes it.
    Hook(bool),
    /// Keeps these waiting on our hook. A machine that does not wait on it is no fault.
    Heartbeat(Vec<Machine>),
    /// Lets them go, likewise.
    Release(Vec<Machine>),
    /// Deletes the group, whose machines are all gone or drained.
    Delete,
}

/// Has the cloud replace machines. With nothing to change, it takes up an upgrade that failed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Upgrade {
    /// A cloud that changes one at a time takes the first.
    pub fields: Vec<&'static str>,
    /// All the group's tags, if they are to change.
    pub tags: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resize {
    pub target: Option<u32>,
    pub min: Option<u32>,
    pub max: Option<u32>,
    /// Where the first of the new machines should run, on a cloud that lets us choose.
    pub zones: Vec<String>,
}

/// A cloud's handle for work that goes on after the call. It is kept in status, so it holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operation(pub String);

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Running {
        retry_after: Option<Duration>,
    },
    /// Also for an operation that the cloud no longer knows: the next read tells what came of it.
    Done,
    Failed(Fault),
    /// Someone stopped it.
    Cancelled(Fault),
}

impl Progress {
    /// Each wait is as long as the operation has run, so a short one is soon seen to end.
    pub fn pace(started: Option<Timestamp>, now: Timestamp) -> Option<Duration> {
        started.map(|started| now.duration_since(started).unsigned_abs().min(Duration::from_secs(30)))
    }
}
