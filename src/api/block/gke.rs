//! The `gke` block.

use serde_json::{Map, Value};
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Effect::*;
use super::Likeness::*;
use super::gce::{LOCATION, NAME, PROJECT, ZONE};
use super::{Names, Table, Taint};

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
    pub definition: Option<Box<Definition>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// The machine type, such as e2-standard-4.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(NAME))]
    pub machine_type: Option<String>,

    /// The zones to launch in, if not the cluster's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16), inner(length(max = 40), pattern(ZONE)))]
    pub zones: Option<Vec<String>>,

    /// The size of each boot disk, in GB.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 10, max = 65536))]
    pub disk_size_gb: Option<u32>,

    /// Whether the machines are Spot VMs.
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
    /// The lowest Kubernetes version to run, in quotes, such as "1.34". A later one is never undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(super::VERSION))]
    pub version: Option<String>,
    /// The node image, such as COS_CONTAINERD or UBUNTU_CONTAINERD.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(r"^[-0-9A-Za-z_]+$"))]
    pub image_type: Option<String>,
    /// The type of each boot disk, such as pd-balanced.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(r"^[-0-9A-Za-z_]+$"))]
    pub disk_type: Option<String>,
    /// The email address of the service account that the machines run as.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 254), pattern(r"^[-a-z0-9@.]+$"))]
    pub service_account: Option<String>,
    /// Its scopes, such as https://www.googleapis.com/auth/cloud-platform.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), inner(length(max = 255), pattern(r"^https://[!-~]+$")))]
    pub oauth_scopes: Option<Vec<String>>,
    /// Each machine's GPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 4))]
    pub accelerators: Option<Vec<Accelerator>>,
    /// The most pods on each Node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_pods_constraint: Option<MaxPodsConstraint>,
    /// The settings of Shielded VM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shielded_instance_config: Option<ShieldedInstanceConfig>,
    /// Which metadata server pods see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_metadata_config: Option<WorkloadMetadataConfig>,
    /// All the network tags of each machine, for firewall rules. The spec's own tags are resource labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), inner(length(max = 63), pattern(NAME)))]
    pub tags: Option<Vec<String>>,
    /// GKE's own repair and upgrades.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub management: Option<Management>,
    /// More fields for the create request, as in a NodePool of GKE's API. They count only at
    /// creation, and may not be a name, a count, a bound, a tag or one of the fields above.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "super::fields::any_object")]
    pub extra: Option<Map<String, Value>>,
}

#[rustfmt::skip]
pub const TABLE: Table = Table {
    fields: &[
        Upgrades.of("version").at("/version").like(Floor),
        Upgrades.of("imageType").at("/config/imageType").like(Caseless),
        Recreates.of("workloadMetadataConfig").at("/config/workloadMetadataConfig").usually(r#"{"mode": "GCE_METADATA"}"#),
        InPlace.of("labels").at("/config/labels").like(Whole),
        InPlace.of("taints").at("/config/taints"),
        InPlace.of("tags").at("/config/tags"),
        InPlace.of("management").at("/management"),
        Fixed.of("machineType").at("/config/machineType"),
        Fixed.of("zones").at("/locations"),
        Fixed.of("diskSizeGb").at("/config/diskSizeGb"),
        Fixed.of("diskType").at("/config/diskType"),
        Fixed.of("spot").at("/config/spot"),
        Fixed.of("serviceAccount").at("/config/serviceAccount").usually(r#""default""#),
        Fixed.of("oauthScopes").at("/config/oauthScopes"),
        Fixed.of("accelerators").at("/config/accelerators"),
        Fixed.of("maxPodsConstraint").at("/maxPodsConstraint"),
        Fixed.of("shieldedInstanceConfig").at("/config/shieldedInstanceConfig"),
    ],
    reserved: &["/name", "/initialNodeCount", "/autoscaling", "/config/resourceLabels"],
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Accelerator {
    /// Such as nvidia-l4.
    #[schemars(length(max = 63), pattern(NAME))]
    pub accelerator_type: String,
    /// How many of them.
    #[schemars(range(min = 1, max = 16))]
    pub accelerator_count: u32,
    /// The driver that GKE installs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_driver_installation_config: Option<GpuDriverInstallationConfig>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GpuDriverInstallationConfig {
    /// DEFAULT, LATEST or INSTALLATION_DISABLED.
    #[schemars(length(max = 64), pattern(r"^[-0-9A-Za-z_]+$"))]
    pub gpu_driver_version: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MaxPodsConstraint {
    /// From 8 to 512.
    #[schemars(range(min = 8, max = 512))]
    pub max_pods_per_node: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShieldedInstanceConfig {
    /// Whether only signed software boots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_secure_boot: Option<bool>,
    /// Whether each boot is measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_integrity_monitoring: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadMetadataConfig {
    /// GKE_METADATA for Workload Identity, or GCE_METADATA for the machine's own.
    #[schemars(extend("enum" = ["GKE_METADATA", "GCE_METADATA"]))]
    pub mode: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Management {
    /// Whether GKE repairs Nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_repair: Option<bool>,
    /// Whether GKE upgrades them by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_upgrade: Option<bool>,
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

    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn extra(&self) -> Option<&Map<String, Value>> {
        self.definition.as_ref()?.extra.as_ref()
    }
}
