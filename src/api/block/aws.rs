//! The `aws` block.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Names;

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
    pub definition: Option<Definition>,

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
    /// The launch template for new machines. Changing it replaces no machine.
    pub launch_template: LaunchTemplate,

    /// The IDs of the subnets to launch in. They cannot be changed once the group exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 32), inner(length(max = 32), pattern(SUBNET)))]
    pub subnets: Option<Vec<String>>,

    /// The zones to launch in, in the default VPC. They cannot be changed once the group exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 32), inner(length(max = 64), pattern(r"^[a-z0-9-]+$")))]
    pub zones: Option<Vec<String>>,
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

    fn load_balancers(&self) -> Vec<&str> {
        self.load_balancers.iter().map(|balancer| balancer.target_group_arn.as_str()).collect()
    }
}
