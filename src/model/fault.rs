//! A failed call to a cloud, classed by what happens next.

use std::time::Duration;

use crate::api::{Finding, Reason};

/// Enough for any cloud's explanation, and small enough for a condition and an Event.
const LONGEST_MESSAGE: usize = 700;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    /// The call and the cloud's words. It must not vary between tries, or status would never rest.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Credentials,
    Permission,
    Throttled {
        retry_after: Option<Duration>,
    },
    /// Another operation is in the way, or the group changed since it was read.
    Busy,
    /// Out of quota or of stock.
    Capacity,
    /// Any other clear no.
    Refused,
    /// No usable answer. A write may have taken effect all the same.
    Unreachable,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        Self { kind, message }
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Refused, message)
    }

    pub fn unreachable(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Unreachable, message)
    }

    pub fn credentials(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Credentials, message)
    }

    /// For a write that only a block with a definition calls for.
    pub fn no_definition() -> Self {
        Self::refused("the spec has no definition")
    }

    /// For a write that only a managed pool calls for.
    pub fn no_upgrades() -> Self {
        Self::refused("the cloud runs no upgrades for this kind of group")
    }

    pub fn no_fittings() -> Self {
        Self::refused("this kind of group has no routes or disks of the operator's")
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.kind, FaultKind::Throttled { .. } | FaultKind::Busy | FaultKind::Unreachable)
    }

    /// An adapter passes this on even from a call that it can do without: the poller slows the account down.
    pub fn is_throttling(&self) -> bool {
        matches!(self.kind, FaultKind::Throttled { .. })
    }

    pub fn finding(&self) -> Finding {
        let (reason, advice) = match self.kind {
            FaultKind::Credentials => (
                Reason::CredentialsInvalid,
                "Check the Secret in credentialsRef, or else the operator's own identity.",
            ),
            FaultKind::Permission => (Reason::PermissionDenied, "Allow this call in the cloud's policy."),
            FaultKind::Throttled { .. } => {
                (Reason::Throttled, "The operator is slowing down for this account.")
            }
            FaultKind::Busy => (Reason::CloudBusy, "The operator tries again when the cloud is free."),
            FaultKind::Capacity => (Reason::LaunchFailed, "Raise the quota, or ask for fewer machines."),
            FaultKind::Refused => {
                (Reason::CloudRefused, "Correct the spec or the group; the operator keeps trying.")
            }
            FaultKind::Unreachable => (Reason::CloudUnreachable, "The operator keeps trying."),
        };
        Finding::new(reason, format!("{}. {advice}", self.message.trim_end_matches(['.', ' '])))
    }
}
