//! How AKS shows an agent pool and its machines.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::size;
use crate::cloud::{Exchange, GroupState, Life, World};
use crate::fronts::azure::cluster::Cluster;
use crate::fronts::azure::error::{Error, Result};
use crate::fronts::azure::names::{self, zones};
use crate::fronts::azure::request::Request;
use crate::fronts::azure::state::{
    Layout, NEWEST_IMAGE, VERSION, Work, full_version, is_upgrading, launch_error, state, versions,
};

pub(in crate::fronts::azure) fn list(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    let cluster = Cluster::named(exchange.world, request)?;
    let groups = exchange.world.readable().filter(|group| cluster.holds(group));
    request.page(exchange, groups.map(|group| view(group, &cluster)))
}

pub(in crate::fronts::azure) fn get(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    let cluster = Cluster::named(exchange.world, request)?;
    Ok(Json(view(readable(exchange.world, request)?, &cluster)).into_response())
}

pub(in crate::fronts::azure) fn list_machines(
    exchange: &mut Exchange,
    request: &Request,
) -> Result<Response> {
    Cluster::named(exchange.world, request)?;
    let group = readable(exchange.world, request)?;
    let machines = group.machines.iter().map(|machine| {
        json!({
            "id": format!("{}/machines/{}", names::pool_id(&group.key), machine.id),
            "name": machine.id,
            "type": "Microsoft.ContainerService/managedClusters/agentPools/machines",
            "zones": Vec::from_iter(names::zone_number(&machine.zone)),
            "properties": {
                "resourceId": names::vm_id(group, machine),
                "network": {"ipAddresses": [{"family": "IPv4", "ip": machine.address.to_string()}]},
            },
        })
    });
    request.page(exchange, machines)
}

pub(in crate::fronts::azure) fn view(group: &GroupState, cluster: &Cluster) -> Value {
    json!({
        "id": names::pool_id(&group.key),
        "name": names::pool(&group.key),
        "type": "Microsoft.ContainerService/managedClusters/agentPools",
        "properties": properties(group, cluster),
    })
}

pub(in crate::fronts::azure) fn properties(group: &GroupState, cluster: &Cluster) -> Value {
    let state = state(group);
    let mut shown = Value::Object(state.definition.clone());
    let is_scale_set = state.layout != Layout::VirtualMachines;
    shown["type"] = if is_scale_set { "VirtualMachineScaleSets" } else { "VirtualMachines" }.into();
    // It is the new one from the start of an upgrade, and stays so if that fails.
    shown["currentOrchestratorVersion"] =
        full_version(&state.definition, versions(true)).unwrap_or(VERSION).into();
    shown["nodeImageVersion"] = format!("AKSUbuntu-2404gen2containerd-{}", state.image).into();
    shown["powerState"] = cluster.power_state();
    shown["provisioningState"] = provisioning_state(group).into();
    if !zones(group).is_empty() {
        shown["availabilityZones"] = zones(group).into();
    }
    if !group.tags.is_empty() {
        shown["tags"] = json!(group.tags);
    }
    if let Some(error) = failure(group).filter(|error| error.ending() == "Failed") {
        shown["status"] = json!({"provisioningError": error.detail()});
    }
    size::show(group, cluster, &mut shown);
    // It moves with whatever is shown, with every operation, and with the cluster's operations too.
    let version = format!("{} {} {:?} {shown}", group.serial, state.operations.len(), cluster.operation);
    shown["eTag"] = names::guid(&version).into();
    shown
}

pub(in crate::fronts::azure) fn upgrade_profile(
    exchange: &mut Exchange,
    request: &Request,
) -> Result<Response> {
    let (cluster, group) = (Cluster::named(exchange.world, request)?, readable(exchange.world, request)?);
    let present = full_version(&state(group).definition, versions(true)).unwrap_or(VERSION);
    let upgrades = versions(cluster.is_upgraded)
        .iter()
        .filter(|it| **it > present)
        .map(|it| json!({"kubernetesVersion": it}));
    let properties = json!({
        "kubernetesVersion": present,
        "osType": "Linux",
        "upgrades": Value::from_iter(upgrades),
        "latestNodeImageVersion": format!("AKSUbuntu-2404gen2containerd-{NEWEST_IMAGE}"),
    });
    Ok(Json(json!({"name": "default", "properties": properties})).into_response())
}

pub(super) fn missing(request: &Request) -> Error {
    let name = request.param("agentPool").unwrap_or_default();
    Error::new(404, "NotFound", format!("Could not find the agentpool: {name}."))
}

fn provisioning_state(group: &GroupState) -> &'static str {
    match state(group).running().map(|operation| &operation.work) {
        Some(Work::Create) => "Creating",
        Some(Work::Scale) => "Scaling",
        Some(Work::Update) => "Updating",
        Some(Work::Upgrade) => "Upgrading",
        Some(Work::DeleteMachines(_)) => "DeletingMachines",
        Some(Work::Delete) => "Deleting",
        None if group.life == Life::Deleting => "Deleting",
        None if is_upgrading(group) => "Upgrading",
        None => failure(group).map_or("Succeeded", |error| error.ending()),
    }
}

fn failure(group: &GroupState) -> Option<Error> {
    let state = state(group);
    state.failure.clone().or_else(|| launch_error(group)).filter(|_| state.running().is_none())
}

fn readable<'a>(world: &'a World, request: &Request) -> Result<&'a GroupState> {
    world.readable().find(|group| request.covers(group)).ok_or_else(|| missing(request))
}
