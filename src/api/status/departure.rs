//! A machine on its way out.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lenient;

/// The values of [`Departure::cause`], the most urgent first.
pub const CAUSES: [&str; 8] =
    ["Interrupted", "Unhealthy", "ScaleIn", "Surge", "Requested", "Maintenance", "Outdated", "Expired"];

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Departure {
    /// The machine.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// Its Node, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// What makes a machine leave, in one word: Interrupted, Unhealthy, ScaleIn, Requested, Maintenance, Outdated or
    /// Expired; or Surge, for a machine that a rollout added and does not keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Why this one was chosen.
    pub reason: String,
    /// Chosen waits for its turn. Draining evicts pods. Detaching waits for load balancers and volumes.
    /// Removing asks the cloud. Terminating waits for the machine to be gone.
    #[serde(deserialize_with = "stage")]
    pub stage: Stage,
    /// When this stage began.
    pub since: Timestamp,
    /// When the cloud ends the machine, whatever is left on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Timestamp>,
    /// When the drain began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drain_started: Option<Timestamp>,
    /// How much of drainTimeout had been used at timeoutCountedAt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_used_seconds: Option<u32>,
    /// When that was counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_counted_at: Option<Timestamp>,
    /// What the departure waits on, in one word: Turn, Room, Pod, Volume, Cloud or Cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_on: Option<String>,
    /// What holds the departure up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    /// Since when it has been held up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_since: Option<Timestamp>,
    /// The machine keeps running after it leaves the group, so its Node is not deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outlives_group: bool,
    /// The cloud began to end the machine before its drain was over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_short: bool,
    /// The machine stays after all. The entry goes once the operator's marks are off its Node.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub called_off: bool,
}

impl Departure {
    pub fn is_interrupted(&self) -> bool {
        self.cause.as_deref() == Some(CAUSES[0])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub enum Stage {
    Chosen,
    Draining,
    Detaching,
    Removing,
    Terminating,
}

/// A drain checks the Node at every stage, so it is safe to begin again.
fn stage<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Stage, D::Error> {
    lenient::or(from, Stage::Chosen)
}
