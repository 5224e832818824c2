//! The machines that are ill, and those that the cloud has given notice of.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The sign of a machine that has yet to bring up a Ready Node.
pub const STARTING: &str = "Starting";
/// The sign of one whose Node is NotReady or gone.
pub const NOT_READY: &str = "NotReady";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RepairStatus {
    /// The first hundred signs that are being timed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signs: Vec<Sign>,
    /// The last repair, and how many before it did no good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streak: Option<Streak>,
}

impl RepairStatus {
    /// The machines whose Node is NotReady or gone, each with its zone.
    pub fn unready(&self) -> impl Iterator<Item = (&str, &str)> {
        self.signs
            .iter()
            .filter(|it| it.sign == NOT_READY)
            .map(|it| (it.provider_id.as_str(), it.zone.as_str()))
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sign {
    /// The machine.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// Starting, NotReady, Failed, or a condition's type and status.
    pub sign: String,
    /// When it was first seen.
    pub first_seen: Timestamp,
    /// Since when its time has been running.
    pub since: Timestamp,
    /// The zone of the machine's Node, which the brakes need once that is gone.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub zone: String,
    /// When the machine came, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub came: Option<Timestamp>,
    /// A brake keeps the machine from being repaired.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub braked: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Streak {
    /// When the last repair began.
    pub at: Timestamp,
    /// Since when that machine had been ill. One that came later may be its replacement.
    pub ill_since: Timestamp,
    /// How many replacements in a row have had to be repaired themselves.
    pub relapses: u32,
    /// A digest of the template and the settings, so that a change ends the streak.
    pub settings: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct NoticeStatus {
    /// The machine.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// It is for maintenance, and not the end of a Spot machine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub maintenance: bool,
    /// When the cloud acts.
    pub deadline: Timestamp,
}
