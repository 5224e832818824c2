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
    /// "10%", rounded up. They may exceed maxReplicas. Unset means 1.
    #[schemars(extend("x-kubernetes-validations" = amount::rule()))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_surge: Option<IntOrString>,
    /// How many old machines may go before their replacements are ready: a number, or a share of the count,
    /// rounded down. If both this and maxSurge come to zero, one may. Unset means 0.
    #[schemars(extend("x-kubernetes-validations" = amount::rule()))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<IntOrString>,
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
            max_surge: None,
            max_unavailable: None,
            min_ready: Duration::from_mins(1).into(),
            windows: Vec::new(),
        }
    }
}

impl Rollout {
    /// How many machines may be added to a pool of `count`, and how many may be lacking.
    pub fn limits(&self, count: u32) -> (u32, u32) {
        let pace = self.pace();
        let surge = pace.surge_of(count).unwrap_or(1);
        (surge, pace.unavailable_of(count).unwrap_or(0).max(u32::from(surge == 0)))
    }

    pub fn pace(&self) -> StatedPace {
        StatedPace { surge: self.max_surge.clone(), unavailable: self.max_unavailable.clone() }
    }
}

/// The limits that the spec states. A cloud's own upgrade is given those, and keeps its settings for the others.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatedPace {
    pub surge: Option<IntOrString>,
    pub unavailable: Option<IntOrString>,
}

impl StatedPace {
    pub fn surge_of(&self, count: u32) -> Option<u32> {
        Some(amount::rounded_up(self.surge.as_ref()?, count))
    }

    pub fn unavailable_of(&self, count: u32) -> Option<u32> {
        Some(amount::rounded_down(self.unavailable.as_ref()?, count))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Remedy {
    Keep,
    Replace,
}
