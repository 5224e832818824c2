//! The `eks` block.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Effect::*;
use super::Likeness::*;
use super::aws::{REGION, SUBNET};
use super::{Names, Table, Taint};

const NAME: &str = r"^[0-9A-Za-z][-0-9A-Za-z_]*$";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Eks {
    /// The cluster's region, such as us-east-1.
    #[schemars(length(max = 32), pattern(REGION))]
    pub region: String,

    /// The cluster's name (not its ARN).
    #[schemars(length(max = 100), pattern(NAME))]
    pub cluster: String,

    /// The managed node group's name.
    #[schemars(length(max = 63), pattern(NAME))]
    pub node_group: String,

    /// Makes the node group if it is missing, and keeps it so. Without this, a missing one is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Box<Definition>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// The ARN of the IAM role that the machines run as.
    #[schemars(length(max = 2048), pattern(r"^arn:[-a-z]+:iam::[0-9]{12}:role/[!-~]+$"))]
    pub node_role: String,

    /// The IDs of the subnets to launch in.
    #[schemars(length(min = 1, max = 32), inner(length(max = 32), pattern(SUBNET)))]
    pub subnets: Vec<String>,

    /// The instance types to launch, such as m6i.large.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 20), inner(length(max = 64), pattern(r"^[-a-z0-9]+\.[-a-z0-9]+$")))]
    pub instance_types: Option<Vec<String>>,

    /// The kind of image, such as AL2023_ARM_64_STANDARD. Arm and GPU instance types need one: unset, EKS picks a
    /// plain x86 image.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(r"^[0-9A-Za-z_]+$"))]
    pub ami_type: Option<String>,

    /// How the machines are paid for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity_type: Option<CapacityType>,

    /// All the labels that EKS is to put on the Nodes, apart from its own. Unset leaves them alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("maxProperties" = 50))]
    pub labels: Option<BTreeMap<String, String>>,

    /// All the taints that EKS is to put on the Nodes. Unset leaves them alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 50))]
    pub taints: Option<Vec<Taint>>,
    /// The lowest Kubernetes version to run, in quotes, such as "1.34". A later one is never undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(super::VERSION))]
    pub version: Option<String>,
    /// The lowest release of EKS's image to run, such as 1.34.1-20261101.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(r"^[0-9][-0-9a-z.]*$"))]
    pub release_version: Option<String>,
    /// The launch template. If it names an image, leave out version, releaseVersion and amiType.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch_template: Option<LaunchTemplate>,
    /// The size of each root disk, in GiB. With a launch template, set it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65536))]
    pub disk_size: Option<u32>,
    /// EKS's own repair of Nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_repair_config: Option<NodeRepairConfig>,
}

#[rustfmt::skip]
pub const TABLE: Table = Table {
    fields: &[
        Upgrades.of("version").like(Floor),
        Upgrades.of("releaseVersion").like(Floor),
        Upgrades.of("launchTemplate.version"),
        InPlace.of("labels").like(Whole),
        InPlace.of("taints"),
        InPlace.of("nodeRepairConfig"),
        Fixed.of("launchTemplate.name"),
        Fixed.of("launchTemplate.id"),
        Fixed.of("nodeRole"),
        Fixed.of("subnets"),
        Fixed.of("instanceTypes"),
        Fixed.of("amiType"),
        Fixed.of("capacityType"),
        Fixed.of("diskSize"),
    ],
    reserved: &[],
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "has(self.name) != has(self.id)", "message": "set either name or id"}]))]
pub struct LaunchTemplate {
    /// The template's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 3, max = 128), pattern(r"^[-A-Za-z0-9()./_]+$"))]
    pub name: Option<String>,
    /// The template's ID.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(r"^lt-[0-9a-z]+$"))]
    pub id: Option<String>,
    /// A version number in quotes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(r"^[1-9][0-9]*$"))]
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeRepairConfig {
    /// Whether EKS replaces Nodes that are unhealthy.
    pub enabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CapacityType {
    OnDemand,
    Spot,
}

impl Names for Eks {
    fn kind(&self) -> &'static str {
        "eks"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.region, &self.cluster, &self.node_group]
    }

    fn has_definition(&self) -> bool {
        self.definition.is_some()
    }

    fn table(&self) -> &'static Table {
        &TABLE
    }
}
