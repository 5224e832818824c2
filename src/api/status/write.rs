//! A write to the cloud whose effect has not been seen.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lenient;
use crate::api::Reason;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    /// The kind of write.
    #[serde(deserialize_with = "action")]
    pub action: Action,
    /// The write, in words.
    pub summary: String,
    /// When it was first sent, or when its operation ended.
    pub since: Timestamp,
    /// The cloud's target before the write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<u32>,
    /// The target that the write leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<u32>,
    /// The minimum that it sets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<u32>,
    /// The maximum that it sets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
    /// The machines that it removes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<String>,
    /// The tags, load balancer or fields that it changes, or the machines that wait on the hook.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    /// The cloud's handle for the operation, while that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// Since when the cloud has not said how that operation is going.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unanswered_since: Option<Timestamp>,
    /// Why the last try failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Finding>,
}

impl Write {
    /// Whether the two ask the same of the cloud, from wherever each sets out.
    pub fn has_aim_of(&self, other: &Self) -> bool {
        let aim = |write: &Self| {
            (write.action, write.target.filter(|_| write.action == Action::Resize), write.min, write.max)
        };
        aim(self) == aim(other) && self.machines == other.machines && self.items == other.items
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Action {
    Create,
    Delete,
    Resize,
    Remove,
    EnableAutoscaler,
    DisableAutoscaler,
    Tag,
    Redefine,
    Upgrade,
    Attach,
    Detach,
    Route,
    Unroute,
    AttachDisk,
    DetachDisk,
    Hook,
    Unhook,
    Heartbeat,
    Release,
}

/// A reason, and a message that says what is the matter and what to do.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Finding {
    /// The reason, as in the Ready condition.
    #[serde(deserialize_with = "reason")]
    #[schemars(with = "String")]
    pub reason: Reason,
    /// The details, in the cloud's own words too.
    pub message: String,
}

impl Finding {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// A write of an unknown kind may move the size, so it is waited out like one that does.
fn action<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Action, D::Error> {
    lenient::or(from, Action::Resize)
}

fn reason<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Reason, D::Error> {
    lenient::or(from, Reason::CloudRefused)
}
