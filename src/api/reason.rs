//! Why a pool is, or is not, Ready.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The reasons of a pool's conditions. Each name is public and stays.
///
/// The manual lists each with its comment: what it means, and then what to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Reason {
    /// The group matches the spec.
    ///
    /// None needed.
    InSync,

    /// It differs, and the pool is paused.
    ///
    /// Remove the annotation `cluster.x-k8s.io/paused`.
    Paused,
    /// It differs, and `management` is `Observe`.
    ///
    /// Set `Manage`, or make the spec match.
    Observing,
    /// It differs, and the operator runs with `--read-only`.
    ///
    /// Set the chart's `readOnly` to `false`.
    ReadOnly,

    /// The pool is claiming its group.
    ///
    /// Read the operator's log.
    Adopting,
    /// The group is being made.
    ///
    /// Look at the operation in the cloud.
    Creating,
    /// The pool is deleted, and its group is being emptied or let go.
    ///
    /// See `status.departures`. `deletionPolicy: Retain` lets go within a minute.
    Deleting,
    /// Bounds, tags, load balancers or the definition are being changed.
    ///
    /// See `status.writes`.
    Updating,
    /// Machines are starting.
    ///
    /// Look at the group's activity in the cloud.
    ScalingUp,
    /// Machines are being drained or removed.
    ///
    /// `status.departures` shows the stage of each.
    ScalingDown,
    /// Outdated machines are being [replaced](rollouts.md).
    ///
    /// The message says what it waits for.
    RollingOut,
    /// The pod in the message may not be evicted, or would fit nowhere.
    ///
    /// See [when it is blocked](shrinking.md#when-it-is-blocked).
    DrainBlocked,
    /// The cloud says that some machines do not run.
    ///
    /// Start or replace them in the cloud.
    MachinesUnhealthy,
    /// Another operation is in the way.
    ///
    /// Wait for it, or cancel it in the cloud.
    CloudBusy,
    /// The cloud is replacing the group's machines.
    ///
    /// Let the upgrade finish.
    UpgradeInProgress,
    /// Only on `UpToDate`: an upgrade waits for a window or a drain, or was cancelled.
    ///
    /// Wait, or edit `rollout`.
    UpgradePending,
    /// The cloud limits the account's calls.
    ///
    /// Raise `pollInterval`, or find what else calls it.
    Throttled,
    /// The cloud gave no usable answer.
    ///
    /// Check DNS, the proxy and network policies.
    CloudUnreachable,

    /// No such group is in this account.
    ///
    /// Check the names and the credentials, or add a `definition`. Names cannot be edited: create the pool again.
    GroupNotFound,
    /// There are none, they were refused, or the Secret cannot be read.
    ///
    /// Mend the Secret or the workload identity. List the pool's namespace in the chart's `secretNamespaces`.
    CredentialsInvalid,
    /// The cloud's policy forbids the call in the message.
    ///
    /// Compare it with `config/permissions/`.
    PermissionDenied,
    /// The cloud rejected a request.
    ///
    /// Correct what the message names.
    CloudRefused,
    /// The cloud cannot start machines.
    ///
    /// Raise the quota, mend the template, or ask for fewer.
    LaunchFailed,
    /// The cloud reports a fault in the group.
    ///
    /// Mend it in the cloud.
    GroupUnhealthy,
    /// The group takes no count of machines as it is set up.
    ///
    /// Change the setting that the message names, or use `management: Observe`.
    GroupNotResizable,
    /// The managed cluster or its node pool is stopped.
    ///
    /// Start it.
    ClusterStopped,
    /// An AKS system pool cannot be empty.
    ///
    /// Ask for at least one machine.
    SystemPoolNeedsNode,
    /// An autoscaler has no maximum, or one of 0.
    ///
    /// Set `maxReplicas`.
    BoundsRequired,
    /// It could not be checked whether an autoscaler owns the count.
    ///
    /// Mend what the message names, or set `autoscaling` to `Enabled` or `Disabled`.
    AutoscalerUnknown,
    /// Another writer [keeps undoing the count](autoscalers.md#drift).
    ///
    /// Stop that writer and edit the spec, or hand over with `autoscaling: Enabled`.
    ContestedReplicas,
    /// A large shrink that nobody has just asked for is held.
    ///
    /// Change `replicas`, or set the annotation `machinepool.dev/confirm-replicas` to that number.
    ShrinkNeedsConfirmation,
    /// No machine has had a Node here, so none can be drained.
    ///
    /// Move the pool to the group's own cluster, confirm the count, or set `scaleIn.drain: Skip`.
    NodesNotVisible,
    /// A Ready Node that names no machine [could be the one to go](shrinking.md#machines-that-only-look-empty).
    ///
    /// Set its `spec.providerID`, or confirm the count if it is another machine.
    NodeUnaccounted,
    /// The machines that are left may not be removed.
    ///
    /// Lift the protection in the cloud or on the Nodes, or raise `replicas`.
    MachinesProtected,
    /// The API server refused the operator.
    ///
    /// Check its RBAC, and admission rules on Nodes and pools.
    ClusterRefused,
    /// Another pool manages the group.
    ///
    /// Delete one, or set `management: Observe` on one.
    GroupAlreadyClaimed,
    /// The credentials now lead to another account.
    ///
    /// Put them back, or create another pool.
    AccountChanged,
    /// The field is fixed, the version is not on offer, or the cloud would replace machines over the edit.
    ///
    /// Follow the message, or [undo the edit](definitions.md#what-an-edit-does).
    DefinitionRefused,
    /// The cloud would not take a tag.
    ///
    /// Correct `tags`.
    InvalidTags,
    /// The cloud protects the group from deletion.
    ///
    /// Lift that, or set `deletionPolicy: Retain`.
    DeletionProtected,
    /// A new machine [did not work, or did not come](rollouts.md#when-it-fails).
    ///
    /// Mend the template or the quota, or put the old template back.
    RolloutFailed,
    /// `replace-older-than` or `ignore-schedules-until` is not a time.
    ///
    /// Give one with its offset, or remove it.
    InvalidAnnotation,
    /// A [schedule or window](schedules.md#times) cannot be read.
    ///
    /// Correct the field that the message names.
    InvalidSchedule,
    /// So many machines look ill that [a brake](repair.md#the-brakes) is on.
    ///
    /// Mend the outage. Or raise `repair.maxUnhealthy`, or run `machinepool replace NODE`.
    RepairSuspended,
    /// The pool asks for [notices](interruptions.md) that cannot be read.
    ///
    /// Give the operator a queue for the region, or the permission in the message.
    NoticesUnheard,
    /// A machine cannot get its [route](clouds/gce.md#pod-routes-and-disks). The others go on.
    ///
    /// Follow the message.
    RoutesIncomplete,
    /// A machine cannot get a [disk](clouds/gce.md#pod-routes-and-disks). The others go on.
    ///
    /// Follow the message.
    DisksIncomplete,
    /// The spec has a value that this version does not know, as after a downgrade. The pool keeps its claim, and is
    /// left alone.
    ///
    /// Upgrade the operator, or remove that value.
    Unreadable,
}

/// What happens next, which decides the kstatus conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    Ready,
    /// The group differs from the spec, and the operator was told to leave it so.
    Idle,
    /// It should pass by itself.
    Reconciling,
    /// Someone has to act. The operator keeps looking all the same.
    Stalled,
}

impl Reason {
    pub fn outlook(self) -> Outlook {
        use Reason::*;
        match self {
            InSync => Outlook::Ready,
            Paused | Observing | ReadOnly => Outlook::Idle,
            Adopting | Creating | Deleting | Updating | ScalingUp | ScalingDown | RollingOut
            | DrainBlocked | MachinesUnhealthy | CloudBusy | UpgradeInProgress | UpgradePending
            | Throttled | CloudUnreachable => Outlook::Reconciling,
            GroupNotFound
            | CredentialsInvalid
            | PermissionDenied
            | CloudRefused
            | LaunchFailed
            | GroupUnhealthy
            | GroupNotResizable
            | ClusterStopped
            | SystemPoolNeedsNode
            | BoundsRequired
            | AutoscalerUnknown
            | ContestedReplicas
            | ShrinkNeedsConfirmation
            | NodesNotVisible
            | NodeUnaccounted
            | MachinesProtected
            | ClusterRefused
            | GroupAlreadyClaimed
            | AccountChanged
            | DefinitionRefused
            | InvalidTags
            | DeletionProtected
            | RolloutFailed
            | InvalidAnnotation
            | InvalidSchedule
            | RepairSuspended
            | NoticesUnheard
            | RoutesIncomplete
            | DisksIncomplete
            | Unreadable => Outlook::Stalled,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}
