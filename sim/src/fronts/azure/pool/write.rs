//! The writes to an agent pool. Each shows at once, and starts an operation that waits for the machines.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::definition::Definition;
use super::read;
use crate::cloud::{Cause, Ending, Exchange, GroupState, Life, Machine, World};
use crate::fronts::azure::cluster::Cluster;
use crate::fronts::azure::error::{Error, Result};
use crate::fronts::azure::request::Request;
use crate::fronts::azure::state::{
    NEWEST_IMAGE, Properties, Work, full_version, is_short, is_upgrading, state, state_mut, versions,
};
use crate::fronts::azure::{names, operation};

pub(in crate::fronts::azure) fn put(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    #[derive(Deserialize)]
    struct Body {
        properties: Properties,
    }
    let Body { properties: asked } = request.body()?;
    let Target { cluster, group, is_last_system } = Target::find(exchange.world, request)?;
    check_preconditions(request, group, &cluster)?;
    check_idle(group, &cluster)?;
    let shown = read::properties(group, &cluster).as_object().cloned().unwrap_or_default();
    if !group.exists() && cluster.has_pod_subnet && !asked.contains_key("podSubnetID") {
        return Err(Error::invalid("Either every agent pool has a podSubnetID, or none has."));
    }
    let version = full_version(&asked, versions(cluster.is_upgraded));
    if version.is_none() && asked.contains_key("orchestratorVersion") {
        return Err(Error::new(
            400,
            "NodePoolMcVersionIncompatible",
            "The node pool's version is not compatible with the control plane's.",
        ));
    }
    // Any write takes up an upgrade that stopped.
    let present = full_version(&shown, versions(true));
    let is_upgrade = group.exists()
        && (version.is_some() && version != present
            || group.upgrade.ending.as_ref().is_some_and(|it| *it != Ending::Done));
    let definition = Definition::read(group, shown, asked)?;
    if is_last_system && !definition.is_system {
        return Err(last_system_pool());
    }
    let (status, work) = if !group.exists() {
        (StatusCode::CREATED, Work::Create)
    } else if is_upgrade {
        (StatusCode::OK, Work::Upgrade)
    } else if definition.size.target != group.target() || is_short(group) {
        (StatusCode::OK, Work::Scale)
    } else {
        (StatusCode::OK, Work::Update)
    };
    // A creation that fails still leaves a pool behind.
    if takes_effect(group) || work == Work::Create {
        definition.apply(group);
    }
    match work {
        Work::Create => group.upgrade.version = version.map(str::to_owned),
        Work::Upgrade => upgrade(group),
        _ => {}
    }
    let headers = operation::start(request, group, work);
    Ok((status, headers, Json(read::view(group, &cluster))).into_response())
}

pub(in crate::fronts::azure) fn upgrade_image(
    exchange: &mut Exchange,
    request: &Request,
) -> Result<Response> {
    let Target { cluster, group, .. } = Target::find(exchange.world, request)?;
    if !group.exists() {
        return Err(read::missing(request));
    }
    check_idle(group, &cluster)?;
    upgrade(group);
    let headers = operation::start(request, group, Work::Upgrade);
    Ok((StatusCode::ACCEPTED, headers, Json(read::view(group, &cluster))).into_response())
}

fn upgrade(group: &mut GroupState) {
    NEWEST_IMAGE.clone_into(&mut state_mut(group).image);
    group.start_upgrade(full_version(&state(group).definition, versions(true)).unwrap_or_default());
}

pub(in crate::fronts::azure) fn delete(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    let Target { cluster, group, is_last_system } = Target::find(exchange.world, request)?;
    if !group.exists() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    if group.knobs.deletion_protection {
        let message = format!("The scope '{}' cannot be deleted, because it is locked.", request.path());
        return Err(Error::new(409, "ScopeLocked", message));
    }
    check_preconditions(request, group, &cluster)?;
    check_idle(group, &cluster)?;
    if is_last_system {
        return Err(last_system_pool());
    }
    if takes_effect(group) {
        group.delete();
    }
    Ok((StatusCode::ACCEPTED, operation::start(request, group, Work::Delete), ()).into_response())
}

pub(in crate::fronts::azure) fn delete_machines(
    exchange: &mut Exchange,
    request: &Request,
) -> Result<Response> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        machine_names: Vec<String>,
    }
    let Body { machine_names: names } = request.body()?;
    let Target { cluster, group, .. } = Target::find(exchange.world, request)?;
    if !group.exists() {
        return Err(read::missing(request));
    }
    check_idle(group, &cluster)?;
    if names.is_empty() || names.iter().any(|name| group.machine(name).is_none()) {
        return Err(Error::invalid(format!("Cannot find valid machines to delete among {names:?}.")));
    }
    if state(group).is_system() && group.machines.iter().all(|it| !it.counts() || names.contains(&it.id)) {
        return Err(Error::not_allowed("A System pool must keep at least one machine."));
    }
    if takes_effect(group) {
        for name in &names {
            if group.machine(name).is_some_and(Machine::counts) && !state(group).knobs.keeps_count_on_delete {
                group.lower_target_for(name);
            }
            group.remove(name, Cause::ByName);
        }
    }
    Ok((StatusCode::ACCEPTED, operation::start(request, group, Work::DeleteMachines(names)), ())
        .into_response())
}

/// The pool in a request's path, which need not exist.
struct Target<'a> {
    cluster: Cluster,
    group: &'a mut GroupState,
    is_last_system: bool,
}

impl<'a> Target<'a> {
    fn find(world: &'a mut World, request: &Request) -> Result<Self> {
        let cluster = Cluster::named(world, request)?;
        let name = request.param("agentPool").unwrap_or_default();
        if !names::is_pool_name(name) {
            return Err(Error::invalid(
                "Agent Pool names must start with a lowercase letter, have max length of 12, and only have characters a-z0-9.",
            ));
        }
        let key = cluster.pool_key(world, name);
        let active = world.groups.values().filter(|group| cluster.holds(group) && group.life == Life::Active);
        let is_last_system =
            active.filter(|group| state(group).is_system()).map(|group| &group.key).eq([&key]);
        Ok(Self { cluster, group: world.entry(key), is_last_system })
    }
}

fn takes_effect(group: &GroupState) -> bool {
    state(group).knobs.operation_failure.is_none()
}

fn check_preconditions(request: &Request, group: &GroupState, cluster: &Cluster) -> Result<()> {
    let matches = |etag: &str| {
        group.exists() && (etag == "*" || read::properties(group, cluster)["eTag"] == etag.trim_matches('"'))
    };
    let holds = match (request.header("if-match"), request.header("if-none-match")) {
        (None, None) => true,
        (Some(etag), None) => matches(etag),
        (None, Some("*")) => !group.exists(),
        _ => return Err(Error::invalid("If-None-Match can only be *, and cannot go with If-Match.")),
    };
    holds
        .then_some(())
        .ok_or_else(|| Error::new(412, "PreconditionFailed", "The ETag condition was not met."))
}

fn check_idle(group: &GroupState, cluster: &Cluster) -> Result<()> {
    if cluster.is_stopped {
        return Err(Error::not_allowed("Operations are not allowed while the managed cluster is stopped."));
    }
    let is_busy = group.knobs.busy
        || is_upgrading(group)
        || group.life == Life::Deleting
        || state(group).running().is_some()
        || cluster.operation.is_some();
    let message = "Operation is not allowed: Another operation is in progress.";
    match (is_busy, state(group).knobs.busy_as_etag_mismatch) {
        (false, _) => Ok(()),
        (true, false) => Err(Error::new(409, "OperationNotAllowed", message)),
        (true, true) => Err(Error::new(409, "EtagMismatch", message).bare()),
    }
}

fn last_system_pool() -> Error {
    Error::not_allowed("There has to be at least one system agent pool.")
}
