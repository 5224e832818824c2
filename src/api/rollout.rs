//! How machines are replaced.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Window, amount, time};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Rollout {
    /// What to do with a machine from a template, version or image that the group no longer launches.
    pub outdated: Remedy,
    /// Machines older than this are replaced, such as 720h. Unset means no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", length(max = 32), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^([0-9]{1,5}(h|m|s))+$') && duration(self) >= duration('1h')",
        "message": "use a time of at least 1h in h, m and s, such as 720h for 30 days",
    }]))]
    pub max_age: Option<kube::core::Duration>,
    /// How many machines are added at a time, before old ones go: a number, or a share of the count such as
    /// "10%", rounded up. They may exceed maxReplicas.
    #[schemars(extend("x-kubernetes-validations" = amount::rule()))]
    pub max_surge: IntOrString,
    /// How many old machines may go before their replacements are ready: a number, or a share of the count,
    /// rounded down. If both this and maxSurge come to zero, one may.
    #[schemars(extend("x-kubernetes-validations" = amount::rule()))]
    pub max_unavailable: IntOrString,
    /// How long a new Node must stay Ready before an old one is touched.
    #[schemars(with = "String", length(max = 32), extend("x-kubernetes-validations" = time::any()))]
    pub min_ready: kube::core::Duration,
    /// When outdated and expired machines may be replaced. Unset means at any time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub windows: Vec<Window>,
}

impl Default for Rollout {
    fn default() -> Self {
        Self {
            outdated: Remedy::Keep,
            max_age: None,
            max_surge: IntOrString::Int(1),
            max_unavailable: IntOrString::Int(0),
            min_ready: Duration::from_mins(1).into(),
            windows: Vec::new(),
        }
    }
}

impl Rollout {
    /// How many machines may be added to a pool of `count`, and how many may be lacking.
    pub fn limits(&self, count: u32) -> (u32, u32) {
        let surge = amount::rounded_up(&self.max_surge, count);
        (surge, amount::rounded_down(&self.max_unavailable, count).max(u32::from(surge == 0)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Remedy {
    Keep,
    Replace,
}
