//! The `gce` block.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Names;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gce {
    #[schemars(length(max = 255))]
    pub project: String,
    #[schemars(length(max = 255))]
    pub location: String,
    #[schemars(length(max = 255))]
    pub instance_group: String,
}

impl Names for Gce {
    fn kind(&self) -> &'static str {
        "gce"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.project, &self.location, &self.instance_group]
    }

    fn has_definition(&self) -> bool {
        false
    }
}
