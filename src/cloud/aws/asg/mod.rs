//! Auto Scaling groups, whether a pool names one or EKS keeps one behind a node group.

mod autoscalers;
mod definition;
mod hook;
mod launch_failure;
mod outdated;
mod read;
mod redefine;
mod refresh;
mod state;
mod template;
mod undrained;
mod view;
mod write;

pub use autoscalers::Autoscalers;
pub use read::{PAGE, describe, found, is_rejection_of_a_name, list, observe};
pub use view::unpropagated;
pub use write::{change, create, remove, tag, untag};
