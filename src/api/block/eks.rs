//! The `eks` block.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Names;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Eks {
    #[schemars(length(max = 255))]
    pub region: String,
    #[schemars(length(max = 255))]
    pub cluster: String,
    #[schemars(length(max = 255))]
    pub node_group: String,
}

impl Names for Eks {
    fn kind(&self) -> &'static str {
        "eks"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.region, &self.cluster, &self.node_group]
    }

    fn has_definition(&self) -> bool {
        false
    }
}
