//! Managed clusters, which the groups in them imply.

use serde_json::{Value, json};

use super::error::{Error, Result};
use super::names;
use super::request::Request;
use super::state::state;
use crate::cloud::{GroupKey, GroupState, World};

pub(super) struct Cluster {
    /// That of any group in it.
    pub key: GroupKey,
    pub is_stopped: bool,
    pub has_pod_subnet: bool,
    pub is_upgraded: bool,
    /// Its provisioning state, during an operation of its own.
    pub operation: Option<String>,
}

impl Cluster {
    pub(super) fn of(world: &World, key: &GroupKey) -> Self {
        let mut cluster = Self {
            key: key.clone(),
            is_stopped: false,
            has_pod_subnet: false,
            is_upgraded: false,
            operation: None,
        };
        for group in world.groups.values() {
            if cluster.holds(group) {
                cluster.has_pod_subnet |= state(group).definition.contains_key("podSubnetID");
                cluster.is_upgraded |= group.upgrade.has_new_control_plane;
                let knobs = &state(group).knobs;
                cluster.is_stopped |= knobs.cluster_is_stopped;
                cluster.operation = cluster.operation.or(knobs.cluster_operation.clone());
            }
        }
        cluster
    }

    /// The cluster in the request's path.
    pub(super) fn named(world: &World, request: &Request) -> Result<Self> {
        let [resource_group, name] =
            ["resourceGroup", "cluster"].map(|it| request.param(it).unwrap_or_default());
        let key = world.groups.keys().find(|key| {
            request.is_in_subscription(key)
                && names::resource_group(key).eq_ignore_ascii_case(resource_group)
                && names::cluster(key).eq_ignore_ascii_case(name)
        });
        let missing = || Error::not_found(&format!("Microsoft.ContainerService/managedClusters/{name}"));
        Ok(Self::of(world, key.ok_or_else(missing)?))
    }

    /// The key of the group that has this name in AKS, or would have.
    pub(super) fn pool_key(&self, world: &World, name: &str) -> GroupKey {
        let mut keys = world.groups.values().filter(|group| self.holds(group)).map(|group| &group.key);
        let known = keys.find(|key| names::pool(key).eq_ignore_ascii_case(name));
        known.cloned().unwrap_or_else(|| GroupKey { name: name.to_owned(), ..self.key.clone() })
    }

    pub(super) fn holds(&self, group: &GroupState) -> bool {
        let (ours, theirs) = (&self.key, &group.key);
        (ours.kind, &ours.account, &ours.region, &ours.cluster)
            == (theirs.kind, &theirs.account, &theirs.region, &theirs.cluster)
    }

    pub(super) fn power_state(&self) -> Value {
        json!({"code": if self.is_stopped { "Stopped" } else { "Running" }})
    }
}
