//! Which machines count as sick, and whether they are replaced.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Remedy, amount, time};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Repair {
    /// What to do with a machine that never joins, whose Node dies, or that the cloud says has failed.
    pub unhealthy: Remedy,
    /// How long a Node may be NotReady or gone. Unset means 10m, or 1h where the cloud repairs Nodes itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", length(max = 32), extend("x-kubernetes-validations" = time::above_zero()))]
    pub not_ready_after: Option<kube::core::Duration>,
    /// More signs of illness, among a Node's conditions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub conditions: Vec<Symptom>,
    /// Nothing is repaired while more machines than this are ill, and at least two: a number, or a share of the
    /// group, rounded up.
    #[schemars(extend("x-kubernetes-validations" = amount::rule()))]
    pub max_unhealthy: IntOrString,
    /// How long the drain of a sick machine may be stuck. After that it goes with the pods that are left on it.
    #[schemars(with = "String", length(max = 32), extend("x-kubernetes-validations" = time::above_zero()))]
    pub drain_timeout: kube::core::Duration,
}

impl Default for Repair {
    fn default() -> Self {
        Self {
            unhealthy: Remedy::Keep,
            not_ready_after: None,
            conditions: Vec::new(),
            max_unhealthy: IntOrString::String("20%".into()),
            drain_timeout: Duration::from_mins(10).into(),
        }
    }
}

impl Repair {
    pub fn most_ill(&self, size: u32) -> u32 {
        amount::rounded_up(&self.max_unhealthy, size).max(1)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Symptom {
    /// The condition's type, such as KernelDeadlock.
    #[serde(rename = "type")]
    #[schemars(length(min = 1, max = 316))]
    pub type_: String,
    /// The status that means illness, in quotes.
    #[schemars(extend("enum" = ["True", "False", "Unknown"]))]
    pub status: String,
    /// How long that may last.
    #[schemars(with = "String", length(max = 32), extend("x-kubernetes-validations" = time::any()))]
    pub after: kube::core::Duration,
}
