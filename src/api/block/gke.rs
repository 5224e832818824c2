//! The `gke` block.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Names;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gke {
    #[schemars(length(max = 255))]
    pub project: String,
    #[schemars(length(max = 255))]
    pub location: String,
    #[schemars(length(max = 255))]
    pub cluster: String,
    #[schemars(length(max = 255))]
    pub node_pool: String,
}

impl Names for Gke {
    fn kind(&self) -> &'static str {
        "gke"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.project, &self.location, &self.cluster, &self.node_pool]
    }

    fn has_definition(&self) -> bool {
        false
    }
}
