//! The `gce` kind: one managed instance group, with its autoscaler and its target pools.

mod balancers;
mod definition;
mod disks;
mod fittings;
mod maintenance;
mod read;
mod routes;
mod vms;
mod write;

use std::sync::Arc;

pub use definition::create;
pub use read::describe;
pub use write::change;

use super::manager::Manager;
use crate::model::Fault;

/// What a write needs from the read that it rests on.
struct Found {
    manager: Manager,
    balancers: Result<Arc<balancers::Region>, Fault>,
    fittings: fittings::Known,
}
