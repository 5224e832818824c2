//! The `aws` block.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Effect::*;
use super::Likeness::*;
use super::{Names, Table};

/// The region becomes part of a host name, so it can hold nothing else.
pub(super) const REGION: &str = r"^[a-z]{2,4}(-[a-z]+)+-[0-9]{1,2}$";
pub(super) const SUBNET: &str = r"^subnet-[0-9a-z]+$";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Aws {
    /// The group's region, such as us-east-1.
    #[schemars(length(max = 32), pattern(REGION))]
    pub region: String,

    /// The group's name (not its ARN).
    #[schemars(length(min = 1, max = 255), pattern(r"^[^:\x00-\x1f]+$"))]
    pub auto_scaling_group: String,

    /// Makes the group if it is missing, and keeps it so. Without this, a missing group is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Box<Definition>>,

    /// Target groups to keep the group attached to. One that is dropped from here is detached, if the
    /// operator attached it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub load_balancers: Vec<LoadBalancer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.subnets) != has(self.zones)",
    "message": "set either subnets or zones",
}]))]
pub struct Definition {
    /// The launch template for new machines.
    pub launch_template: LaunchTemplate,

    /// The IDs of the subnets to launch in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 32), inner(length(max = 32), pattern(SUBNET)))]
    pub subnets: Option<Vec<String>>,

    /// The zones to launch in, in the default VPC.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 32), inner(length(max = 64), pattern(r"^[a-z0-9-]+$")))]
    pub zones: Option<Vec<String>>,
    /// Several instance types, and Spot machines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mixed_instances_policy: Option<MixedInstancesPolicy>,
    /// Whether AWS replaces a Spot machine that it expects to take back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity_rebalance: Option<bool>,
    /// EC2, or any of EBS, ELB and VPC_LATTICE, joined by commas.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(r"^[A-Z0-9_]+(,[A-Z0-9_]+)*$"))]
    pub health_check_type: Option<String>,
    /// The seconds before a new machine's health is checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_check_grace_period: Option<u32>,
    /// All the processes that are suspended, such as AZRebalance. Unset leaves them alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16), inner(length(max = 64), pattern(r"^[A-Za-z]+$")))]
    pub suspended_processes: Option<Vec<String>>,
}

#[rustfmt::skip]
pub const TABLE: Table = Table {
    fields: &[
        Outdates.of("launchTemplate"),
        Outdates.of("mixedInstancesPolicy.overrides").like(Ordered),
        Recreates.of("mixedInstancesPolicy.instancesDistribution.onDemandBaseCapacity").usually("0"),
        Recreates.of("mixedInstancesPolicy.instancesDistribution.onDemandPercentageAboveBaseCapacity").usually("100"),
        InPlace.of("mixedInstancesPolicy.instancesDistribution.spotAllocationStrategy"),
        InPlace.of("subnets"),
        InPlace.of("capacityRebalance"),
        InPlace.of("healthCheckType"),
        InPlace.of("healthCheckGracePeriod"),
        InPlace.of("suspendedProcesses"),
        Fixed.of("zones"),
    ],
    reserved: &[],
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MixedInstancesPolicy {
    /// The instance types to launch in place of the template's, the preferred one first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 40))]
    pub overrides: Option<Vec<Override>>,
    /// How many machines are On-Demand, and how Spot ones are chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instances_distribution: Option<InstancesDistribution>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Override {
    /// Such as m6i.large.
    #[schemars(length(max = 64), pattern(r"^[-a-z0-9]+\.[-a-z0-9.]+$"))]
    pub instance_type: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstancesDistribution {
    /// How many machines are On-Demand in any case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_demand_base_capacity: Option<u32>,
    /// The share of the others that are. The rest are Spot.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 100))]
    pub on_demand_percentage_above_base_capacity: Option<u32>,
    /// How Spot machines are chosen, such as price-capacity-optimized.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(r"^[-0-9A-Za-z_]+$"))]
    pub spot_allocation_strategy: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.name) != has(self.id)",
    "message": "set either name or id",
}]))]
pub struct LaunchTemplate {
    /// The template's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 3, max = 128), pattern(r"^[-A-Za-z0-9()./_]+$"))]
    pub name: Option<String>,

    /// The template's ID.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(r"^lt-[0-9a-z]+$"))]
    pub id: Option<String>,

    /// A version number in quotes, `$Latest` or `$Default`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(r"^([1-9][0-9]*|\$Latest|\$Default)$"))]
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct LoadBalancer {
    /// The target group's ARN.
    #[serde(rename = "targetGroupARN")]
    #[schemars(length(max = 511), pattern(r"^arn:[^:]+:elasticloadbalancing:[^:]+:[0-9]+:targetgroup/.+$"))]
    pub target_group_arn: String,
}

impl Names for Aws {
    fn kind(&self) -> &'static str {
        "aws"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.region, &self.auto_scaling_group]
    }

    fn has_definition(&self) -> bool {
        self.definition.is_some()
    }

    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn load_balancers(&self) -> Vec<&str> {
        self.load_balancers.iter().map(|balancer| balancer.target_group_arn.as_str()).collect()
    }
}
