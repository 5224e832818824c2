//! The `gke` block.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gce::{LOCATION, NAME, PROJECT, ZONE};
use super::{Names, Taint};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gke {
    /// The project's ID (not its number).
    #[schemars(length(max = 100), pattern(PROJECT))]
    pub project: String,

    /// The cluster's region, such as us-central1, or its zone if it is zonal.
    #[schemars(length(max = 40), pattern(LOCATION))]
    pub location: String,

    /// The cluster's name.
    #[schemars(length(max = 40), pattern(NAME))]
    pub cluster: String,

    /// The node pool's name.
    #[schemars(length(max = 40), pattern(NAME))]
    pub node_pool: String,

    /// Makes the node pool if it is missing, and keeps it so. Without this, a missing one is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Definition>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// The machine type, such as e2-standard-4. It cannot be changed once the node pool exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(NAME))]
    pub machine_type: Option<String>,

    /// The zones to launch in, if not the cluster's. They cannot be changed once the node pool exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16), inner(length(max = 40), pattern(ZONE)))]
    pub zones: Option<Vec<String>>,

    /// The size of each boot disk, in GB. It cannot be changed once the node pool exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 10, max = 65536))]
    pub disk_size_gb: Option<u32>,

    /// Whether the machines are Spot VMs. It cannot be changed once the node pool exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spot: Option<bool>,

    /// All the labels of each Node, apart from those that GKE adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("maxProperties" = 100))]
    pub labels: Option<BTreeMap<String, String>>,

    /// All the taints of each Node, apart from those that GKE adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 50))]
    pub taints: Option<Vec<Taint>>,
}

impl Names for Gke {
    fn kind(&self) -> &'static str {
        "gke"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.project, &self.location, &self.cluster, &self.node_pool]
    }

    fn has_definition(&self) -> bool {
        self.definition.is_some()
    }
}
