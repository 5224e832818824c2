//! EC2, for instances, their types, launch templates and subnets. Its SDK is too large to build for four calls.

mod aliases;
mod catalogue;
mod instances;
mod query;
mod subnets;

pub use aliases::{Aliases, Resolved, Template};
pub use catalogue::{MachineType, shape, version_number};
pub use instances::particulars;
pub use subnets::zones_of;
