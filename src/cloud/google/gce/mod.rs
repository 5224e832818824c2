//! The `gce` kind: one managed instance group, with its autoscaler and its target pools.

mod balancers;
mod definition;
mod read;
mod write;

use std::sync::Arc;

use serde::Deserialize;

pub use definition::create;
pub use read::describe;
pub use write::change;

use super::link::Link;
use super::manager::Manager;
use crate::model::Fault;

/// What a write needs from the read that it rests on.
pub struct Found {
    manager: Manager,
    balancers: Result<Arc<balancers::Region>, Fault>,
}

#[derive(Deserialize)]
struct Autoscaler {
    #[serde(rename = "selfLink")]
    link: Link,
    #[serde(rename = "autoscalingPolicy")]
    policy: Policy,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Policy {
    mode: Option<String>,
    #[serde(default)]
    min_num_replicas: u32,
    max_num_replicas: u32,
}
