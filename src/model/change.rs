//! The writes that a cloud can be asked for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::{Bounds, Fault, Group, Machine};

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Makes the group from the block's definition. Sending it twice must not make two.
    Create(Creation),
    /// Changes the group, which was read just now.
    Change(Arc<Group>, Change),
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
    /// Brings the mendable fields in line with the block's definition.
    Redefine,
    /// Takes the next step toward this load balancer being complete.
    Attach(String),
    /// Takes the next step toward nothing of ours being left of this load balancer.
    Detach(String),
    /// Makes our termination hook, or deletes it.
    Hook(bool),
    /// Keeps these waiting on our hook. A machine that does not wait on it is no fault.
    Heartbeat(Vec<Machine>),
    /// Lets them go, likewise.
    Release(Vec<Machine>),
    /// Deletes the group, whose machines are all gone or drained.
    Delete,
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
}
