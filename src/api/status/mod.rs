//! What the operator reports, and what it must remember across a restart.

mod care;
mod departure;
mod ledger;
mod lenient;
mod rollout;
mod upgrade;
mod write;

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use care::{NOT_READY, NoticeStatus, RepairStatus, STARTING, Sign, Streak};
pub use departure::{CAUSES, Departure, Stage};
pub use ledger::{HoldCause, Ledger, Shown};
pub use rollout::{Baseline, Canary, Failure, RolloutStatus};
pub use upgrade::UpgradeStatus;
pub use write::{Action, Finding, Write};

/// What the operator last saw. A count that is absent is unknown, not zero.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The generation of the spec that this status describes, or -1 before the first look.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// The name of the spec's cloud block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud: Option<String>,

    /// The machines that the cloud is not removing. One that is being drained counts, and the surge does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<u32>,

    /// The machines whose Node in this cluster is Ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_replicas: Option<u32>,

    /// The count that the cloud is aiming for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_replicas: Option<u32>,

    /// The cloud's minimum, where it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_replicas: Option<u32>,

    /// The cloud's maximum, where it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_replicas: Option<u32>,

    /// The machines made from a template that the group no longer launches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outdated_replicas: Option<u32>,
    /// The provider IDs of the first hundred of those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outdated_machines: Vec<String>,
    /// The machines made from what the group launches now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub up_to_date_replicas: Option<u32>,
    /// The machines that the operator has added, to replace others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surge_replicas: Option<u32>,
    /// The replacement of machines. Absent when there is none to replace.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "lenient::or_nothing")]
    pub rollout: Option<RolloutStatus>,
    /// The upgrade that the operator asked the cloud for, until that is over.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "lenient::or_nothing")]
    pub upgrade: Option<UpgradeStatus>,
    /// The routes to the Nodes' pods, if the pool keeps any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_routes: Option<Tally>,
    /// The attachments of the pool's disks, if it has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disks: Option<Tally>,
    /// The signs of illness, while repair is on.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "lenient::or_nothing")]
    pub repair: Option<RepairStatus>,
    /// The notices that came by a queue, which does not keep them.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lenient::entries")]
    pub notices: Vec<NoticeStatus>,

    /// The schedule that is in force. Absent when none is.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "lenient::or_nothing")]
    pub schedule: Option<ScheduleStatus>,
    /// A label selector that matches no pod. A HorizontalPodAutoscaler demands one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,

    /// The autoscaler that owns the count. Absent when none does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoscaler: Option<Autoscaler>,

    /// The machines chosen for removal, in the order in which they go.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lenient::entries")]
    pub departures: Vec<Departure>,

    /// Pods that fit on no Node, and that replace ones which this pool evicted. At most twenty are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub homeless_pods: Vec<String>,

    /// The UIDs of the controllers whose pods this pool evicted, until their new pods have a Node.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evicted_controllers: Vec<String>,

    /// Since when a deleted pool has been giving back what it borrowed.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "lenient::or_nothing")]
    pub letting_go_since: Option<Timestamp>,

    /// One machine's cpu, memory and GPUs, from the cloud's catalogue.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub capacity: BTreeMap<String, Quantity>,

    /// What a Node of this pool is like.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_info: Option<NodeInfo>,

    /// The spec's load balancers that the group is attached to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub load_balancers: Vec<LoadBalancerStatus>,

    /// The group that the spec resolved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<GroupStatus>,

    /// The writes to the cloud whose effect has not been seen yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lenient::entries")]
    pub writes: Vec<Write>,

    /// The operator's record of the count, by which it tells a request from drift.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "lenient::or_nothing")]
    pub ledger: Option<Ledger>,

    /// Ready, Reconciling and Stalled follow kstatus. Scaling, NodesReady, UpToDate and Paused add detail.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "lenient::entries")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Tally {
    /// How many are in place.
    pub in_place: u32,
    /// The first twenty that are not, each with its machine and the reason.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
}

impl Status {
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    pub fn describe_generation(&mut self, generation: Option<i64>) {
        self.observed_generation = generation;
        for condition in &mut self.conditions {
            condition.observed_generation = generation;
        }
    }

    /// How many Nodes are being emptied, and are not held up.
    pub fn moving_drains(&self) -> usize {
        let started = self
            .departures
            .iter()
            .filter(|it| it.drain_started.is_some() && !it.called_off && !it.is_interrupted());
        started
            .filter(|it| it.stage < Stage::Terminating && it.waiting_on.is_none() && it.blocked_by.is_none())
            .count()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Autoscaler {
    /// A short name for it.
    pub name: String,
    /// Why the operator believes that it owns the count.
    pub evidence: String,
    /// The last count written through /scale that the operator answered. It answers each value once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_scale: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ScheduleStatus {
    /// Its name.
    pub name: String,
    /// When it ends, or one that comes before it in the list begins.
    pub until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct NodeInfo {
    /// The processor architecture, as Kubernetes names it: amd64 or arm64.
    pub architecture: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LoadBalancerStatus {
    /// The load balancer, as the spec names it.
    pub name: String,
    /// Its address, where the cloud gives one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GroupStatus {
    /// The account, subscription or project. It is pinned: the pool stalls if credentials lead elsewhere.
    pub account: String,
    /// The group's identity, and that of each group behind it. Pools that share one name the same machines.
    pub ids: Vec<String>,
    /// This pool's UID, while it is the one pool that may write to the group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// A look for an autoscaler has succeeded, so `autoscaler` stands when a later one fails.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub owner_known: bool,
    /// What the group launched when this pool last saw one of its Nodes. Empty if that was not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes_seen_on: Option<String>,
}
