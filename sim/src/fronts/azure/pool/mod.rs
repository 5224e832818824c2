//! The operations on agent pools.

mod definition;
mod read;
mod size;
mod write;

pub(super) use read::{get, list, list_machines, properties, upgrade_profile, view};
pub(super) use write::{delete, delete_machines, put, upgrade_image};
