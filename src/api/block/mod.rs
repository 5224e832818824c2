//! The cloud block of a spec: which group a pool names.

pub mod aws;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    /// An AWS Auto Scaling group.
    Aws(aws::Aws),
}

/// What every block can say about itself, so that no other module has to match on the cloud.
pub trait Names {
    /// The block's key in the spec.
    fn kind(&self) -> &'static str;

    /// The fields that name the group, from the widest to the narrowest.
    fn path(&self) -> Vec<&str>;

    /// Whether the group is to be made if it is missing.
    fn has_definition(&self) -> bool;

    fn load_balancers(&self) -> Vec<&str> {
        Vec::new()
    }
}

impl Block {
    pub fn names(&self) -> &dyn Names {
        match self {
            Self::Aws(block) => block,
        }
    }
}
