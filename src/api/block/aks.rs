//! The `aks` block.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Names;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Aks {
    #[serde(rename = "subscriptionID")]
    #[schemars(length(max = 255))]
    pub subscription_id: String,
    #[schemars(length(max = 255))]
    pub resource_group: String,
    #[schemars(length(max = 255))]
    pub cluster: String,
    #[schemars(length(max = 255))]
    pub agent_pool: String,
}

impl Names for Aks {
    fn kind(&self) -> &'static str {
        "aks"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.subscription_id, &self.resource_group, &self.cluster, &self.agent_pool]
    }

    fn has_definition(&self) -> bool {
        false
    }
}
