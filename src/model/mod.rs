//! A view of clouds and of the cluster that is the same for every cloud.
//!
//! Adapters translate into it, and the planner reads nothing else. Where clouds differ, the difference is
//! a field here.

pub mod calendar;
mod change;
mod definition;
mod evidence;
mod fault;
mod fittings;
mod group;
mod machine;
mod node;
pub mod placement;
mod provider_id;
mod tags;
pub mod version;
mod warning;
mod workload;

pub use change::*;
pub use definition::*;
pub use evidence::*;
pub use fault::*;
pub use fittings::*;
pub use group::*;
pub use machine::*;
pub use node::*;
pub use placement::Layout;
pub use provider_id::*;
pub use tags::*;
pub use warning::*;
pub use workload::*;
