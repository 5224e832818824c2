//! What to do when the cloud takes a machine away.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Interruptions {
    /// Drain empties a Spot machine's Node as soon as the cloud gives notice.
    pub spot: Response,
    /// Replace replaces a machine before the cloud stops or restarts it for maintenance.
    pub maintenance: MaintenanceResponse,
    /// Drain has the cloud's own scale-in wait for a drain, by a termination hook.
    pub cloud_scale_in: Response,
}

impl Interruptions {
    pub fn are_ignored(&self) -> bool {
        *self == Self::default()
    }

    pub fn drains_spot(self) -> bool {
        self.spot == Response::Drain
    }

    pub fn replaces_for_maintenance(self) -> bool {
        self.maintenance == MaintenanceResponse::Replace
    }

    pub fn drains_scale_in(self) -> bool {
        self.cloud_scale_in == Response::Drain
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Response {
    #[default]
    Ignore,
    Drain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum MaintenanceResponse {
    #[default]
    Ignore,
    Replace,
}
