//! How far the replacement of machines has got.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Finding;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutStatus {
    /// How many machines have been replaced.
    pub replaced: u32,
    /// How many have yet to be, with those that are being drained.
    pub remaining: u32,
    /// How many more wait for a window.
    #[serde(default)]
    pub awaiting_window: u32,
    /// How many more should be, and are passed over.
    pub passed_over: u32,
    /// Why the first few of those are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed_over_because: Option<String>,
    /// Some of the machines are replaced as Outdated, so the pool is not Ready meanwhile.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
    /// What the rollout waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// What keeps it from going on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Finding>,
    /// When it began.
    pub started: Timestamp,
    /// When the present attempt began.
    pub attempted: Timestamp,
    /// What the group launches in this attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// How often that has changed in a row, before the rollout could end.
    pub template_changes: u32,
    /// A digest of the settings, so that an edit starts another attempt.
    pub settings: String,
    /// How many Nodes ask to be replaced. One more starts a failed rollout again.
    pub requests: u32,
    /// The first machine of the attempt, until its workloads have recovered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<Canary>,
    /// They have, so the other machines may follow.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub proven: bool,
    /// The most machines that the cloud could add, if that is fewer than maxSurge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surge_granted: Option<u32>,
    /// Why the attempt failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// How many attempts in a row have failed.
    pub failures: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Canary {
    /// Its provider ID.
    pub machine: String,
    /// The other machines may follow if its workloads recover. They may not if that would say nothing of the image.
    pub conclusive: bool,
    /// The workloads that it ran, and those of earlier first machines that have not recovered.
    pub workloads: Vec<Baseline>,
    /// Since when they have been waited for. Absent until the machine is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaited_since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Baseline {
    /// The workload's namespace.
    pub namespace: String,
    /// The UID of its pods' controller.
    pub controller: String,
    /// How many of them were ready before the drain.
    pub ready: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Failure {
    /// What went wrong.
    pub message: String,
    /// When.
    pub at: Timestamp,
}
