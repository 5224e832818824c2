//! The `alibaba` block.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Effect::*;
use super::Likeness::*;
use super::{Names, Table};

/// The region becomes part of a host name, so it can hold nothing else.
const REGION: &str = r"^([a-z]{2}|rus)(-[a-z0-9]+)+$";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alibaba {
    /// The group's region, such as cn-hangzhou.
    #[schemars(length(max = 32), pattern(REGION))]
    pub region: String,

    /// The group's ID (asg-…) or its name. Only a group that is given by name can be made.
    #[schemars(length(min = 2, max = 64), pattern(r"^[\p{L}\p{N}][-\p{L}\p{N}_.]*$"))]
    pub scaling_group: String,

    /// Makes the group if it is missing, and keeps it so. Without this, a missing group is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Box<Definition>>,

    /// SLB (Classic Load Balancer) instances to keep the group attached to. One that is dropped from here is
    /// detached, if the operator attached it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 30))]
    pub load_balancers: Vec<LoadBalancer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.vSwitches) != has(self.vpc) && has(self.vpc) == has(self.zones)",
    "message": "set either vSwitches, or vpc and zones",
}]))]
pub struct Definition {
    /// The ECS launch template for new machines.
    pub launch_template: LaunchTemplate,

    /// The IDs of the vSwitches to launch in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 8), inner(length(max = 64), pattern(r"^vsw-[0-9a-z]+$")))]
    pub v_switches: Option<Vec<String>>,

    /// The ID of the VPC in which zones are looked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(r"^vpc-[0-9a-z]+$"))]
    pub vpc: Option<String>,

    /// The zones to launch in, such as cn-hangzhou-h. The VPC must have exactly one vSwitch in each.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 8), inner(length(max = 64), pattern(r"^[a-z0-9-]+$")))]
    pub zones: Option<Vec<String>>,
    /// The instance types to launch in place of the template's, the preferred one first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 20))]
    pub launch_template_overrides: Option<Vec<Override>>,
    /// How machines are spread over the zones. A new group has BALANCE unless this says otherwise. The Spot
    /// settings need COST_OPTIMIZED or COMPOSABLE.
    #[serde(rename = "multiAZPolicy", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["PRIORITY", "BALANCE", "COST_OPTIMIZED", "COMPOSABLE"]))]
    pub multi_az_policy: Option<String>,
    /// How many machines are pay-as-you-go in any case.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 1000))]
    pub on_demand_base_capacity: Option<u32>,
    /// The share of the others that are. The rest are Spot.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 100))]
    pub on_demand_percentage_above_base_capacity: Option<u32>,
    /// Over how many of the cheapest instance types Spot machines are spread.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10))]
    pub spot_instance_pools: Option<u32>,
    /// Whether ESS launches a machine before it takes a Spot one back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spot_instance_remedy: Option<bool>,
    /// Whether pay-as-you-go machines stand in when Spot ones are not to be had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compensate_with_on_demand: Option<bool>,
    /// More fields for the create request, as in the parameters of CreateScalingGroup. They count only at
    /// creation, and may not be a name, a count, a bound, a tag or one of the fields above.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "super::fields::any_object")]
    pub extra: Option<Map<String, Value>>,
}

#[rustfmt::skip]
pub const TABLE: Table = Table {
    fields: &[
        Outdates.of("launchTemplate").at("/LaunchTemplateId"),
        InPlace.of("launchTemplateOverrides").at("/LaunchTemplateOverrides").like(Ordered),
        InPlace.of("vSwitches").at("/VSwitchIds"),
        InPlace.of("zones").at("/VSwitchId"),
        InPlace.of("multiAZPolicy").at("/MultiAZPolicy"),
        InPlace.of("onDemandBaseCapacity").at("/OnDemandBaseCapacity"),
        InPlace.of("onDemandPercentageAboveBaseCapacity").at("/OnDemandPercentageAboveBaseCapacity"),
        InPlace.of("spotInstancePools").at("/SpotInstancePools"),
        InPlace.of("spotInstanceRemedy").at("/SpotInstanceRemedy"),
        InPlace.of("compensateWithOnDemand").at("/CompensateWithOnDemand"),
        Fixed.of("vpc").at("/VpcId"),
    ],
    reserved: &[
        "/ScalingGroupName", "/RegionId", "/MinSize", "/MaxSize", "/DesiredCapacity", "/Tags",
        "/LaunchTemplateVersion", "/InstanceId", "/Action", "/Version", "/ClientToken",
    ],
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Override {
    /// Such as ecs.g7.large.
    #[schemars(length(max = 64), pattern(r"^[-a-z0-9]+\.[-a-z0-9.]+$"))]
    pub instance_type: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct LoadBalancer {
    /// The SLB instance's ID.
    #[serde(rename = "loadBalancerID")]
    #[schemars(length(max = 64), pattern(r"^lb-[0-9a-z]+$"))]
    pub load_balancer_id: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.name) != has(self.id)",
    "message": "set either name or id",
}]))]
pub struct LaunchTemplate {
    /// The template's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 2, max = 128))]
    pub name: Option<String>,

    /// The template's ID.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), pattern(r"^lt-[0-9a-z]+$"))]
    pub id: Option<String>,

    /// A version number in quotes, Default or Latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^(Default|Latest|[1-9][0-9]*)$')",
        "message": "use a number in quotes, Default or Latest",
    }]))]
    pub version: Option<String>,
}

impl Names for Alibaba {
    fn kind(&self) -> &'static str {
        "alibaba"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.region, &self.scaling_group]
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

    fn load_balancers(&self) -> Vec<&str> {
        self.load_balancers.iter().map(|balancer| balancer.load_balancer_id.as_str()).collect()
    }
}
