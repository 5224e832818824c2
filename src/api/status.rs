//! What the operator reports, and what it must remember across a restart.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Reason;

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

    /// The machines that the cloud is not removing. One that is being drained counts.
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

    /// The machines made from an older template than the definition's. The operator does not replace them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outdated_replicas: Option<u32>,

    /// A label selector that matches no pod. A HorizontalPodAutoscaler demands one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,

    /// The autoscaler that owns the count. Absent when none does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoscaler: Option<Autoscaler>,

    /// The machines chosen for removal, in the order in which they go.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub departures: Vec<Departure>,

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Write>,

    /// The operator's record of the count, by which it tells a request from drift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ledger: Option<Ledger>,

    /// Ready, Reconciling and Stalled follow kstatus. Scaling, NodesReady and Paused add detail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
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

    /// How many Nodes are being emptied.
    pub fn drains(&self) -> usize {
        self.departures.iter().filter(|departure| departure.takes_slot()).count()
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
#[serde(rename_all = "camelCase")]
pub struct Departure {
    /// The machine.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// Its Node, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// Why it was chosen.
    pub reason: String,
    /// Chosen waits for its turn. Draining evicts pods. Detaching waits for load balancers and volumes.
    /// Removing asks the cloud. Terminating waits for the machine to be gone.
    pub stage: Stage,
    /// When this stage began.
    pub since: Timestamp,
    /// When the drain began. drainTimeout counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drain_started: Option<Timestamp>,
    /// What holds the departure up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    /// Since when it has been held up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_since: Option<Timestamp>,
    /// The machine keeps running after it leaves the group, so its Node is not deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outlives_group: bool,
}

impl Departure {
    pub fn takes_slot(&self) -> bool {
        self.drain_started.is_some() && self.stage < Stage::Terminating && self.blocked_by.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub enum Stage {
    Chosen,
    Draining,
    Detaching,
    Removing,
    Terminating,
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
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    /// The kind of write.
    pub action: Action,
    /// The write, in words.
    pub summary: String,
    /// When it was first sent, or when its operation ended.
    pub since: Timestamp,
    /// The cloud's target before the write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<u32>,
    /// The target that the write leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<u32>,
    /// The minimum that it sets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<u32>,
    /// The maximum that it sets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
    /// The machines that it removes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<String>,
    /// The cloud's handle for the operation, while that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// Why the last try failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Action {
    Create,
    Delete,
    Resize,
    Remove,
    EnableAutoscaler,
    DisableAutoscaler,
    Tag,
    Redefine,
    Attach,
    Detach,
}

/// A reason, and a message that says what is the matter and what to do.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Finding {
    /// The reason, as in the Ready condition.
    #[schemars(with = "String")]
    pub reason: Reason,
    /// The details, in the cloud's own words too.
    pub message: String,
}

impl Finding {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    /// The cloud's target, as last accounted for.
    pub target: u32,
    /// The count that a user last asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<u32>,
    /// The spec's maximum at that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
    /// An autoscaler owned the count at that time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub autoscaled: bool,
    /// The target has been right, or moved by the operator, since another writer last moved it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restored: bool,
    /// When another writer undid the count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undone: Vec<Timestamp>,
    /// What led to a shrink that waits for confirmation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<HoldCause>,
    /// A confirmation can release this hold: the pool has none that was used up before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirmable: bool,
    /// The last target that the operator set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<u32>,
    /// When that was seen to have taken effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written_at: Option<Timestamp>,
    /// A machine of each of the operator's last removals. A read that shows one as a member is out of date.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    /// A removal left the cloud's target where it was, so that has yet to be lowered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub vacated: bool,
    /// Since when the group has had fewer machines than its target, during a shrink.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum HoldCause {
    Adoption,
    HandBack,
    Drift,
}
