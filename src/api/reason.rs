//! Why a pool is, or is not, Ready.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The reasons of a pool's conditions. Each name is public and stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Reason {
    InSync,

    Paused,
    Observing,
    ReadOnly,

    Adopting,
    Creating,
    Deleting,
    Updating,
    ScalingUp,
    ScalingDown,
    RollingOut,
    DrainBlocked,
    MachinesUnhealthy,
    CloudBusy,
    UpgradeInProgress,
    UpgradePending,
    Throttled,
    CloudUnreachable,

    GroupNotFound,
    CredentialsInvalid,
    PermissionDenied,
    CloudRefused,
    LaunchFailed,
    GroupUnhealthy,
    GroupNotResizable,
    ClusterStopped,
    SystemPoolNeedsNode,
    BoundsRequired,
    AutoscalerUnknown,
    ContestedReplicas,
    ShrinkNeedsConfirmation,
    NodesNotVisible,
    NodeUnaccounted,
    MachinesProtected,
    ClusterRefused,
    GroupAlreadyClaimed,
    AccountChanged,
    DefinitionRefused,
    InvalidTags,
    DeletionProtected,
    RolloutFailed,
    InvalidAnnotation,
    InvalidSchedule,
    RepairSuspended,
    NoticesUnheard,
    RoutesIncomplete,
    DisksIncomplete,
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
