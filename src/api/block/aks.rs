//! The `aks` block.

use serde_json::{Map, Value};
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Effect::*;
use super::Likeness::*;
use super::{Names, Table, Taint};

const SUBNET: &str = r"^/subscriptions/[^/]+/resource[Gg]roups/[^/]+/providers/Microsoft\.Network/virtualNetworks/[^/]+/subnets/[^/]+$";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Aks {
    /// The ID of the cluster's subscription (not its name).
    #[serde(rename = "subscriptionID")]
    #[schemars(length(max = 36), pattern(r"^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$"))]
    pub subscription_id: String,

    /// The resource group that holds the cluster (not the node resource group, MC_...).
    #[schemars(length(max = 90), pattern(r"^[-\p{L}\p{N}_().]*[-\p{L}\p{N}_()]$"))]
    pub resource_group: String,

    /// The cluster's name.
    #[schemars(length(max = 63), pattern(r"^[A-Za-z0-9]([-A-Za-z0-9_]*[A-Za-z0-9])?$"))]
    pub cluster: String,

    /// The agent pool's name: up to 12 lowercase letters and digits, a letter first.
    #[schemars(length(max = 12), pattern(r"^[a-z][a-z0-9]*$"))]
    pub agent_pool: String,

    /// Makes the agent pool if it is missing, and keeps it so. Without this, a missing one is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Box<Definition>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// The size of each machine, such as Standard_D4s_v5.
    #[schemars(length(max = 64), pattern(r"^[A-Za-z][-A-Za-z0-9_]*$"))]
    pub vm_size: String,

    /// A System pool hosts the cluster's own pods, and keeps at least one machine. A new agent pool is a
    /// User pool unless this says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,

    /// The zones to launch in, each a number in quotes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 9), inner(pattern(r"^[1-9]$")))]
    pub availability_zones: Option<Vec<String>>,

    /// The resource ID of the machines' subnet.
    #[serde(rename = "vnetSubnetID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), pattern(SUBNET))]
    pub vnet_subnet_id: Option<String>,

    /// The resource ID of the pods' subnet. A cluster whose agent pools have one needs it of each new one.
    #[serde(rename = "podSubnetID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), pattern(SUBNET))]
    pub pod_subnet_id: Option<String>,

    /// The size of each machine's OS disk.
    #[serde(rename = "osDiskSizeGB", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 2048))]
    pub os_disk_size_gb: Option<u32>,

    /// Spot for machines that cost less and that Azure may evict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_set_priority: Option<Priority>,

    /// All the labels of the agent pool's Nodes, apart from AKS's own under kubernetes.azure.com/.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("maxProperties" = 100))]
    pub labels: Option<BTreeMap<String, String>>,

    /// All the taints of the agent pool's Nodes, apart from AKS's own under kubernetes.azure.com/.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 50))]
    pub taints: Option<Vec<Taint>>,
    /// The lowest Kubernetes version to run, in quotes, such as "1.34". A later one is never undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(super::VERSION))]
    pub version: Option<String>,
    /// The lowest node image to run, such as AKSUbuntu-2404gen2containerd-202611.09.0, or Latest to take each new
    /// one. AKS upgrades only to its newest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(r"^(Latest|[-0-9A-Za-z]+-[0-9][0-9.]*)$"))]
    pub node_image_version: Option<String>,
    /// The machines' operating system.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["Linux", "Windows"]))]
    pub os_type: Option<String>,
    /// Its flavour, such as Ubuntu, AzureLinux or Windows2022.
    #[serde(rename = "osSKU", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(r"^[-0-9A-Za-z_]+$"))]
    pub os_sku: Option<String>,
    /// Ephemeral puts the OS disk on the machine's own storage.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["Managed", "Ephemeral"]))]
    pub os_disk_type: Option<String>,
    /// The most pods on each Node.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 10, max = 250))]
    pub max_pods: Option<u32>,
    /// The most to pay for a Spot machine, in US dollars an hour, or -1 for up to a regular one's price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spot_max_price: Option<serde_json::Number>,
    /// What becomes of a Spot machine that Azure evicts.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["Delete", "Deallocate"]))]
    pub scale_set_eviction_policy: Option<String>,
    /// Whether the host encrypts the machines' temporary disks and caches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_encryption_at_host: Option<bool>,
    /// More fields for the create request, as in an agent pool's properties in Azure's API. They count only at
    /// creation, and may not be a name, a count, a bound, a tag or one of the fields above.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "super::fields::any_object")]
    pub extra: Option<Map<String, Value>>,
}

#[rustfmt::skip]
pub const TABLE: Table = Table {
    fields: &[
        Upgrades.of("version").at("/orchestratorVersion").like(Floor),
        Upgrades.of("nodeImageVersion").at("/nodeImageVersion").like(Floor),
        InPlace.of("mode").at("/mode").like(Caseless).usually(r#""User""#),
        InPlace.of("labels").at("/nodeLabels").like(Whole),
        InPlace.of("taints").at("/nodeTaints"),
        Fixed.of("vmSize").at("/vmSize").like(Caseless),
        Fixed.of("availabilityZones").at("/availabilityZones"),
        Fixed.of("vnetSubnetID").at("/vnetSubnetID").like(Caseless),
        Fixed.of("podSubnetID").at("/podSubnetID").like(Caseless),
        Fixed.of("osType").at("/osType").like(Caseless).usually(r#""Linux""#),
        Fixed.of("osSKU").at("/osSKU").like(Caseless),
        Fixed.of("osDiskSizeGB").at("/osDiskSizeGB"),
        Fixed.of("osDiskType").at("/osDiskType").like(Caseless),
        Fixed.of("maxPods").at("/maxPods"),
        Fixed.of("scaleSetPriority").at("/scaleSetPriority").like(Caseless).usually(r#""Regular""#),
        Fixed.of("spotMaxPrice").at("/spotMaxPrice").usually("-1"),
        Fixed.of("scaleSetEvictionPolicy").at("/scaleSetEvictionPolicy").like(Caseless).usually(r#""Delete""#),
        Fixed.of("enableEncryptionAtHost").at("/enableEncryptionAtHost"),
    ],
    reserved: &["/name", "/type", "/count", "/minCount", "/maxCount", "/enableAutoScaling", "/virtualMachinesProfile", "/tags"],
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
pub enum Mode {
    System,
    User,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
pub enum Priority {
    Regular,
    Spot,
}

impl Names for Aks {
    fn kind(&self) -> &'static str {
        "aks"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.subscription_id, &self.resource_group, &self.cluster, &self.agent_pool]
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
