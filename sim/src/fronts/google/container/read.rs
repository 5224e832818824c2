//! The methods that read clusters and node pools. None of them pages.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::node_pool;
use crate::cloud::{Exchange, GroupKey, World};
use crate::fronts::Kind;
use crate::fronts::google::error::{Error, Result};
use crate::fronts::google::names::{self, Place};
use crate::fronts::google::polling;
use crate::fronts::google::request::Request;
use crate::fronts::google::state::NodePool;

pub(super) fn list_clusters(exchange: &Exchange, request: &Request) -> Result<Value> {
    Ok(json!({"clusters": clusters(exchange.world, request)}))
}

pub(super) fn get_cluster(exchange: &Exchange, request: &Request) -> Result<Value> {
    clusters(exchange.world, request).pop().ok_or_else(|| Error::not_found(&request.target.cluster))
}

pub(super) fn list_pools(exchange: &Exchange, request: &Request) -> Result<Value> {
    refuse_autopilot(exchange.world, request)?;
    Ok(json!({"nodePools": get_cluster(exchange, request)?["nodePools"]}))
}

pub(super) fn get_pool(exchange: &Exchange, request: &Request) -> Result<Value> {
    refuse_autopilot(exchange.world, request)?;
    let key = key(request);
    let group = exchange.world.readable().find(|group| group.key == key);
    let group = group.ok_or_else(|| Error::not_found(&request.link()))?;
    Ok(node_pool::view(group, &polling::running(exchange.world, request)))
}

pub(super) fn server_config(_: &Exchange, _: &Request) -> Result<Value> {
    Ok(json!({"validNodeVersions": node_pool::VERSIONS, "validImageTypes": node_pool::IMAGE_TYPES}))
}

pub(super) fn list_operations(exchange: &Exchange, request: &Request) -> Result<Value> {
    Ok(json!({"operations": polling::views(exchange.world, request)}))
}

pub(in crate::fronts::google) fn groups_named(world: &World, request: &Request) -> Vec<GroupKey> {
    match request.name() {
        "" => world.groups.keys().filter(|key| reaches(request, key)).cloned().collect(),
        _ => vec![key(request)],
    }
}

/// Where the node pool that a request names is, or would be.
pub(super) fn key(request: &Request) -> GroupKey {
    GroupKey {
        kind: Kind::Gke,
        account: request.account.clone(),
        region: request.target.place.name().to_owned(),
        cluster: Some(request.target.cluster.clone()),
        name: request.name().to_owned(),
    }
}

/// Whether a node pool is in the cluster that the request names, or in any of those that it lists.
pub(super) fn reaches(request: &Request, key: &GroupKey) -> bool {
    let cluster = &request.target.cluster;
    (key.kind, &key.account) == (Kind::Gke, &request.account)
        && request.target.place.covers(&Place::located(&key.region))
        && (cluster.is_empty() || key.cluster.as_ref() == Some(cluster))
}

pub(super) fn refuse_autopilot(world: &World, request: &Request) -> Result<()> {
    if world.groups.values().any(|group| reaches(request, &group.key) && NodePool::is_autopilot(group)) {
        return Err(Error::new(400, "badRequest", "Autopilot node pools cannot be accessed or modified."));
    }
    Ok(())
}

/// A regional cluster has three zones.
pub(super) fn cluster_zones(location: &str) -> Vec<String> {
    match Place::located(location) {
        Place::Zone(zone) => vec![zone],
        _ => (0..3).map(|index| names::zone(location, index)).collect(),
    }
}

fn clusters(world: &World, request: &Request) -> Vec<Value> {
    let running = polling::running(world, request);
    let keys = world.groups.keys().filter(|key| reaches(request, key));
    let clusters: BTreeSet<_> = keys.filter_map(|key| Some((&key.region, key.cluster.as_ref()?))).collect();
    let view = |(location, name): (&String, &String)| {
        let holds = |key: &GroupKey| {
            reaches(request, key) && key.region == *location && key.cluster.as_ref() == Some(name)
        };
        let pools: Vec<_> = world.readable().filter(|group| holds(&group.key)).collect();
        let is_busy = running.iter().any(|operation| operation.groups.iter().any(holds));
        json!({
            "name": name,
            "location": location,
            "locations": cluster_zones(location),
            "selfLink": names::container_link(&request.account, location, &format!("clusters/{name}")),
            "status": if is_busy { "RECONCILING" } else { "RUNNING" },
            "autopilot": {"enabled": pools.iter().copied().any(NodePool::is_autopilot)},
            "currentMasterVersion": node_pool::control_plane(world.groups.values().filter(|group| holds(&group.key))),
            "nodePools": pools.iter().map(|group| node_pool::view(group, &running)).collect::<Value>(),
        })
    };
    clusters.into_iter().map(view).collect()
}
