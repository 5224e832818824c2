//! What our termination hook, and the look for a cloud's notices, have in common on every cloud.

use crate::model::{Fault, Group, Machine, Warning};

pub const NAME: &str = "machinepool";
/// With no heartbeat for so long, the cloud goes on without us.
pub const TIMEOUT_SECONDS: i32 = 300;

pub fn unsupported() -> Fault {
    Fault::refused("this kind of group has no termination hook")
}

/// Takes in whether our hook exists. `waiting` is the state of a machine that waits on anyone's.
pub fn note(group: &mut Group, exists: Result<bool, Fault>, waiting: &str) -> Result<(), Fault> {
    let waits = |machine: &&Machine| machine.state.starts_with(waiting);
    let held: Vec<_> =
        group.machines.iter().filter(waits).map(|it| (it.provider_id.key(), Warning::Held)).collect();
    match exists {
        // Such a machine would be taken for one that is past draining.
        Err(fault) if fault.is_transient() && !held.is_empty() => return Err(fault),
        Err(fault) => return note_warnings(group, Err(fault)),
        Ok(exists) => group.hook = Some(exists),
    }
    group.warnings.extend(held);
    Ok(())
}

/// Takes in the warnings for machines, by name. A look that fails must not keep the group from being resized.
pub fn note_warnings(group: &mut Group, found: Result<&[(String, Warning)], Fault>) -> Result<(), Fault> {
    match found {
        Ok(found) => group.warnings.extend(found.iter().filter_map(|(name, warning)| {
            Some((group.machines.iter().find(|machine| machine.name == *name)?.provider_id.key(), *warning))
        })),
        Err(fault) if fault.is_throttling() => return Err(fault),
        Err(fault) => {
            group.deafness = Some(format!("The cloud's notices cannot be read: {}", fault.finding().message))
        }
    }
    Ok(())
}
