//! One write on record, and how far it has got.

use crate::api::{Action, Finding, Outlook, Reason, Write};
use crate::model::MachineKey;

#[derive(Clone, Debug)]
pub struct Entry {
    pub write: Write,
    pub flight: Flight,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flight {
    /// The cloud's operation has not ended.
    Running,
    /// The cloud said yes, and reads do not show it yet.
    Accepted,
    /// It may have taken effect: a reply was lost, the process ended, or the operation failed part way.
    InDoubt,
    /// It is over, and stays on record for as long as it is still wanted.
    Refused,
}

/// Writes that must not overlap. Trouble in one lane holds up no other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Size,
    Tags,
    Definition,
    LoadBalancers,
    Hook,
    /// Each write is to one machine, and waits for no other.
    Fittings,
}
impl Lane {
    pub fn of(write: &Write) -> Self {
        use Action::*;
        match write.action {
            Create | Delete | Resize | Remove | EnableAutoscaler | DisableAutoscaler => Self::Size,
            Tag => Self::Tags,
            Redefine | Upgrade => Self::Definition,
            Attach | Detach => Self::LoadBalancers,
            Route | Unroute | AttachDisk | DetachDisk => Self::Fittings,
            Hook | Unhook | Heartbeat | Release => Self::Hook,
        }
    }
}

impl Entry {
    pub fn is_flying_in(&self, lane: Lane) -> bool {
        self.flight != Flight::Refused && Lane::of(&self.write) == lane
    }

    pub fn names(&self, machine: &MachineKey) -> bool {
        self.write.machines.iter().any(|id| MachineKey::of(id) == *machine)
    }

    /// Whether the cloud objected to this very write, and was not just busy or silent.
    pub fn met_objection(&self) -> bool {
        self.write.error.as_ref().is_some_and(|error| error.reason.outlook() == Outlook::Stalled)
    }

    /// A write that is in doubt can go again at once, if doing it twice is the same as doing it once.
    pub fn may_repeat(&self) -> bool {
        self.flight == Flight::InDoubt && self.write.action != Action::Remove
    }
}

/// The last removal of this machine. One on its own comes after any in a batch.
pub fn last_try<'a>(entries: &'a [Entry], machine: &MachineKey) -> Option<&'a Entry> {
    entries.iter().filter(|entry| entry.names(machine)).min_by_key(|entry| entry.write.machines.len())
}

/// What to report while a write is awaited.
pub fn awaited(write: &Write) -> Finding {
    let message = format!("Waiting since {} for the cloud to {}.", write.since, write.summary);
    write.error.clone().unwrap_or_else(|| Finding::new(purpose(write), message))
}

pub fn purpose(write: &Write) -> Reason {
    match (write.action, write.from.zip(write.target)) {
        (Action::Create, _) => Reason::Creating,
        (Action::Delete, _) => Reason::Deleting,
        (_, Some((from, target))) if target >= from => Reason::ScalingUp,
        (_, Some(_)) => Reason::ScalingDown,
        (_, None) => Reason::Updating,
    }
}
