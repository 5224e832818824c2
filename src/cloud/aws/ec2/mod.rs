//! EC2, for instance types and launch templates. Its SDK is too large to build for two calls.

mod aliases;
mod catalogue;
mod query;

pub use aliases::Aliases;
pub use catalogue::{MachineType, Template, shape};
