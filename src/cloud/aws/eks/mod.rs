//! EKS managed node groups.
//!
//! EKS knows a node group's state, health and definition. Its machines and its true size are those of the
//! Auto Scaling group behind it, the *backing* group: EKS's own `desiredSize` can lag.

mod capacity_block;
mod definition;
mod health;
mod own_updates;
mod read;
mod updates;
mod upgrade;
mod write;

pub use own_updates::OwnUpdates;
pub use read::{NodeGroup, describe, found, missing, without_backing};
pub use updates::progress;
pub use write::{change, create};
