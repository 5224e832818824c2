//! What a user asks for.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Block, Interruptions, Remedy, Repair, Rollout, ScaleIn, Schedule, Status, time};

/// The group to manage, and how many machines it should have.
#[derive(CustomResource, Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "machinepool.dev",
    version = "v1alpha1",
    kind = "MachinePool",
    namespaced,
    shortname = "mpool",
    status = "Status",
    derive = "PartialEq",
    doc = "A MachinePool keeps one group of machines in a cloud at the size you ask for, and drains Nodes before it removes them.",
    scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.replicas",
        label_selector_path = ".status.selector"
    )
)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    #[serde(flatten)]
    pub block: Block,

    /// The total number of machines. Leave it out to follow the cloud: the operator then fills in the
    /// cloud's count, and does not enforce it. It is not enforced either while an autoscaler owns the count.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 10_000))]
    pub replicas: Option<u32>,

    /// The fewest machines, also under an autoscaler. Unset leaves the cloud's minimum alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 10_000))]
    pub min_replicas: Option<u32>,

    /// The most machines, also under an autoscaler. Unset leaves the cloud's maximum alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 10_000))]
    pub max_replicas: Option<u32>,

    /// Who owns the count. Detect looks for an autoscaler, and follows one if it is there. Enabled says
    /// that an autoscaler owns it, and Disabled that none does. On AKS and GKE these two also switch the
    /// managed autoscaler on and off.
    #[serde(default)]
    pub autoscaling: Autoscaling,

    /// Observe reports on the group, and changes nothing in the cloud.
    #[serde(default)]
    pub management: Management,

    /// What deleting this pool does. Retain leaves the group as it is. Delete drains every Node and
    /// deletes the group.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,

    /// A Secret in this namespace with credentials for the cloud. Unset uses the operator's own identity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials_ref: Option<SecretRef>,

    /// How machines are drained and removed, in a shrink or when they are replaced.
    #[serde(default)]
    pub scale_in: ScaleIn,

    /// Which machines are replaced, and how many at a time. Its limits hold for every replacement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,

    /// Whether sick machines are replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<Repair>,

    /// What to do when the cloud says that it will take a machine away.
    #[serde(default, skip_serializing_if = "Interruptions::are_ignored")]
    pub interruptions: Interruptions,

    /// Other bounds for certain times, such as a maximum of zero at night. The first that is in force wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), extend("x-kubernetes-validations" = [{
        "rule": "self.all(one, self.exists_one(other, other.name == one.name))",
        "message": "give each schedule a name of its own",
    }]))]
    pub schedules: Vec<Schedule>,
    /// How long a new machine has to bring up a Ready Node. Unset means 15m.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", length(max = 32), extend("x-kubernetes-validations" = time::above_zero()))]
    pub node_startup_timeout: Option<kube::core::Duration>,

    /// Tags to keep on the group (labels, on Google). They reach new machines where the cloud can do that.
    /// A tag dropped from here is removed; tags that others set are left alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub tags: BTreeMap<String, String>,

    /// The provider IDs of the group's machines, sorted. The operator writes this: keep it out of manifests.
    #[serde(rename = "providerIDList", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub provider_id_list: Option<Vec<String>>,
}

impl Spec {
    pub fn rollout(&self) -> &Rollout {
        static DEFAULTS: LazyLock<Rollout> = LazyLock::new(Rollout::default);
        self.rollout.as_ref().unwrap_or(&DEFAULTS)
    }

    /// Nothing, unless it is switched on.
    pub fn repair(&self) -> Option<&Repair> {
        self.repair.as_ref().filter(|repair| repair.unhealthy == Remedy::Replace)
    }

    pub fn startup_timeout(&self) -> Duration {
        self.node_startup_timeout.map_or(Duration::from_mins(15), Duration::from)
    }

    /// The nearest count that the spec's bounds allow.
    pub fn clamp(&self, count: u32) -> u32 {
        count.min(self.max_replicas.unwrap_or(u32::MAX)).max(self.min_replicas.unwrap_or(0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Autoscaling {
    #[default]
    Detect,
    Enabled,
    Disabled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Management {
    #[default]
    Manage,
    Observe,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Retain,
    Delete,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SecretRef {
    /// The Secret's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub name: String,
}
