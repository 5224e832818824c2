//! An upgrade that the operator asked the cloud for.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rollout::Failure;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UpgradeStatus {
    /// What the cloud was last asked to change.
    pub changes: Vec<String>,
    /// A digest of the fields that call for an upgrade. Other values make another upgrade.
    pub asked: String,
    /// A digest of the settings, so that an edit starts another attempt.
    pub settings: String,
    /// When the cloud said that it was done, until the group shows that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Timestamp>,
    /// Why the last attempt failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// How many attempts in a row have failed.
    pub failures: u32,
    /// Someone cancelled it in the cloud, so it is not tried again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
}
