//! What can happen to a pool.

use super::cloud::Image;
use super::workloads::{Allowance, Kind};
use super::world::Mishap;
use crate::api::{Autoscaling, DeletionPolicy, Drain, Management, Stage, WhenNoRoom};

#[derive(Clone, Debug)]
pub enum Event {
    SetReplicas(Option<u32>, Via),
    /// It may be one that the API server refuses.
    SetBounds(Option<u32>, Option<u32>),
    SetAutoscaling(Autoscaling),
    SetManagement(Management),
    SetDeletionPolicy(DeletionPolicy),
    SetDrain(Drain),
    SetTimeout(Option<u64>),
    SetWhenNoRoom(WhenNoRoom),
    SetConfirmAbove(i32),
    /// Whether outdated machines are replaced, `maxSurge` and `maxUnavailable`. The longest age is a week.
    SetRollout(bool, i32, i32),
    ReplaceOlder,
    ReplaceNode(usize, bool),
    /// Repair after a minute, with this `maxUnhealthy`; and a drain for Spot notices.
    Care(i32),
    /// These bounds, from the next minute and for so many. With neither, there is no schedule.
    SetSchedule(Option<u32>, Option<u32>, i64),
    /// Likewise.
    SetWindow(i64),
    /// The Nodes of a zone, or else all, stop being Ready or start again.
    Partition(Option<u32>, bool),
    /// A Node shows a condition that `repair` lists.
    Symptom(usize, bool),
    /// The clock jumps ahead while the operator runs.
    Jump(u64),
    SpotNotice(usize),
    /// The machine turns out to be a month old.
    Backdate(usize),
    SetTag(&'static str, Option<&'static str>),
    SetLoadBalancers(Vec<&'static str>),
    /// Adds or drops the definition, by which a missing group is made.
    Define(bool),
    Annotate(&'static str, Option<&'static str>),
    Confirm,
    DeletePool,
    /// Creates another pool for the group, with this count.
    AddPool(Option<u32>),
    Rename,
    /// With its status, or without.
    RestoreFromBackup(bool),
    /// With a restart of the operator, or without.
    Tamper(Tampering, bool),
    Undecodable(bool),

    Autoscaler(bool),
    Drift(u32),
    DriftBounds(u32, u32),
    /// An autoscaler is on, and acts on what it sees.
    Autoscale,
    /// With no image, the one before comes back.
    NewTemplate(Option<Image>),
    /// Room for so many more machines.
    Quota(usize),
    LoseMachine(usize),
    LoseGroup,
    /// Someone takes off the tags and load balancers that a spec may name.
    Strip,
    FailLaunches(bool),
    AddPod(usize, Kind),
    SetBudget(Allowance),
    SetNodeReady(usize, bool),
    /// Nodes register with no provider ID; or else they all get theirs.
    JoinAnonymously(bool),
    Wait(u64),

    /// Strikes the operator's write after this many more.
    Mishap(Mishap, u32),
    /// The operator is down for so many seconds.
    Outage(u64),
    Throttle(bool),
    FailSecret(bool),
    LagReads(u64),
    SilenceWatch(bool),
    RefuseNodeWrites(bool),
    RefuseEdits(bool),
    FailClusterReads(bool),
    RefuseMachine(usize),
    HideOperations,
}

/// How a user writes `spec.replicas`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Via {
    Scale,
    Edit,
    ServerSideApply,
}

/// What someone else does to a pool's status.
#[derive(Clone, Copy, Debug)]
pub enum Tampering {
    /// Adds a departure for a Node outside the group.
    Forge(Stage),
    /// Puts back what it was so many writes ago.
    RollBack(usize),
    /// Moves its times a century on.
    Postdate,
}
