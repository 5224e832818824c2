//! The operations on managed clusters.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::error::Result;
use super::request::Request;
use super::state::versions;
use super::{names, pool};
use crate::cloud::{Exchange, World};

pub(super) fn get(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    Ok(Json(view(&Cluster::named(exchange.world, request)?, exchange.world)).into_response())
}

pub(super) fn list(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    let world = &*exchange.world;
    let keys = world.groups.values().filter(|group| request.covers(group)).map(|group| &group.key);
    let clusters: BTreeMap<_, _> = keys.map(|key| (names::cluster_id(key), key)).collect();
    request.page(exchange, clusters.values().map(|key| view(&Cluster::of(world, key), world)))
}

fn view(cluster: &Cluster, world: &World) -> Value {
    let profiles = world.readable().filter(|group| cluster.holds(group)).map(|group| {
        let mut profile = pool::properties(group, cluster);
        profile["name"] = names::pool(&group.key).into();
        profile
    });
    json!({
        "id": names::cluster_id(&cluster.key),
        "name": names::cluster(&cluster.key),
        "type": "Microsoft.ContainerService/ManagedClusters",
        "location": cluster.key.region,
        "properties": {
            "provisioningState": cluster.operation.as_deref().unwrap_or("Succeeded"),
            "powerState": cluster.power_state(),
            "kubernetesVersion": versions(cluster.is_upgraded).last(),
            "currentKubernetesVersion": versions(cluster.is_upgraded).last(),
            "nodeResourceGroup": names::node_resource_group(&cluster.key),
            "agentPoolProfiles": profiles.collect::<Value>(),
        },
    })
}
