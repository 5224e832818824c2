//! The `alibaba` block.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Names;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alibaba {
    #[schemars(length(max = 255))]
    pub region: String,
    #[schemars(length(max = 255))]
    pub scaling_group: String,
}

impl Names for Alibaba {
    fn kind(&self) -> &'static str {
        "alibaba"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.region, &self.scaling_group]
    }

    fn has_definition(&self) -> bool {
        false
    }
}
