//! The `MachinePool` resource: its fields, its schema, and the annotations around it.
//!
//! Doc comments on fields are printed by `kubectl explain`, so they speak to users.

mod amount;
pub mod annotations;
mod authorship;
pub mod block;
mod crd;
mod interruptions;
mod reason;
mod repair;
mod rollout;
mod scale_in;
mod schedule;
mod spec;
mod status;
mod time;

pub use authorship::Author;
pub use block::Block;
pub use crd::crd;
pub use interruptions::Interruptions;
pub use reason::{Outlook, Reason};
pub use repair::Repair;
pub use rollout::{Remedy, Rollout, StatedPace};
pub use scale_in::{Drain, ScaleIn, WhenNoRoom};
pub use schedule::{Schedule, Window};
pub use spec::*;
pub use status::*;

/// The field manager of everything that the operator writes.
pub const MANAGER: &str = "machinepool";

/// Holds a deleted pool until it has given back what it borrowed, or its group is deleted.
pub const FINALIZER: &str = "machinepool.dev/cleanup";
