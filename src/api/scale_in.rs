//! How machines are drained and removed.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{amount, time};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaleIn {
    /// Evict cordons each Node and evicts its pods, within their disruption budgets. Skip removes machines
    /// with whatever runs on them: use it for a group that has no Nodes in this cluster.
    pub drain: Drain,

    /// How many Ready Nodes are cordoned at once, blocked or not: a number, or a share of the group such as "10%", rounded up.
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "type(self) == int ? self >= 1 && self <= 10000 : self.matches('^([1-9][0-9]?|100)%$')",
        "message": "use a number from 1 to 10000, without quotes, or a share from 1% to 100%",
    }]))]
    pub max_parallel: IntOrString,

    /// How long a drain may be stuck, such as 30m or 1h30m. After that the machine is removed with the pods
    /// that are left on it. The time starts again whenever a budget in the way lets a pod go. Unset waits
    /// for ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", length(max = 32), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^([0-9]{1,5}(h|m|s))+$') && duration(self) > duration('0s')",
        "message": "use a time above zero in h, m and s, such as 30m or 1h30m, or leave it out to wait for ever",
    }]))]
    pub drain_timeout: Option<kube::core::Duration>,

    /// What to do about a Node whose pods would fit on no other. Proceed drains it, and names those pods.
    /// Wait leaves it alone until there is room.
    pub when_no_room: WhenNoRoom,

    /// A shrink that nobody has just asked for waits for confirmation if it removes more machines than this:
    /// a number, or a share of the group such as "20%". One to zero always waits.
    #[schemars(extend("x-kubernetes-validations" = amount::rule()))]
    pub confirm_above: IntOrString,

    /// How long load balancers get to let go of an empty Node, in a cluster with a LoadBalancer or NodePort
    /// Service.
    #[schemars(with = "String", length(max = 32), extend("x-kubernetes-validations" = time::any()))]
    pub load_balancer_delay: kube::core::Duration,
}

impl Default for ScaleIn {
    fn default() -> Self {
        Self {
            drain: Drain::Evict,
            max_parallel: IntOrString::String("10%".into()),
            drain_timeout: None,
            when_no_room: WhenNoRoom::Proceed,
            confirm_above: IntOrString::Int(5),
            // Nothing tells when a load balancer has let go. This covers a sync and a few health checks.
            load_balancer_delay: Duration::from_secs(30).into(),
        }
    }
}

impl ScaleIn {
    /// How many Ready Nodes of a group of `size` may be cordoned at once.
    pub fn places(&self, size: u32) -> usize {
        amount::rounded_up(&self.max_parallel, size).max(1) as usize
    }

    /// The most machines of a group of `size` that go without someone having just asked for it.
    pub fn largest_unasked_shrink(&self, size: u32) -> u32 {
        amount::rounded_down(&self.confirm_above, size)
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.drain_timeout.map(Duration::from)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum WhenNoRoom {
    Proceed,
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Drain {
    Evict,
    Skip,
}
