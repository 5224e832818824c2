//! Managed clusters, which the groups in them imply.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::arm::Request;
use super::error::{Error, Result};
use super::{names, pool};
use crate::cloud::{Exchange, GroupKey, GroupState, World};

pub(super) const VERSION: &str = "1.34.2";

pub(super) struct Cluster {
    /// That of any group in it.
    key: GroupKey,
    pub is_stopped: bool,
    /// Its provisioning state, during an operation of its own.
    pub operation: Option<String>,
}

impl Cluster {
    pub(super) fn of(world: &World, key: &GroupKey) -> Self {
        let mut cluster = Self { key: key.clone(), is_stopped: false, operation: None };
        for group in world.groups.values() {
            if cluster.holds(group) {
                let knobs = &pool::state(group).knobs;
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

    fn view(&self, world: &World) -> Value {
        let profiles = world.readable().filter(|group| self.holds(group)).map(|group| {
            let mut profile = pool::properties(group, self);
            profile["name"] = names::pool(&group.key).into();
            profile
        });
        json!({
            "id": names::cluster_id(&self.key),
            "name": names::cluster(&self.key),
            "type": "Microsoft.ContainerService/ManagedClusters",
            "location": self.key.region,
            "properties": {
                "provisioningState": self.operation.as_deref().unwrap_or("Succeeded"),
                "powerState": self.power_state(),
                "kubernetesVersion": VERSION,
                "currentKubernetesVersion": VERSION,
                "nodeResourceGroup": names::node_resource_group(&self.key),
                "agentPoolProfiles": profiles.collect::<Value>(),
            },
        })
    }
}

pub(super) fn get(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    Ok(Json(Cluster::named(exchange.world, request)?.view(exchange.world)).into_response())
}

pub(super) fn list(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    let world = &*exchange.world;
    let keys = world.groups.values().filter(|group| request.covers(group)).map(|group| &group.key);
    let clusters: BTreeMap<_, _> = keys.map(|key| (names::cluster_id(key), key)).collect();
    request.page(exchange, clusters.values().map(|key| Cluster::of(world, key).view(world)))
}
