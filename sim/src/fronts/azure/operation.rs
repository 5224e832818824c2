//! Long-running operations, and the two ways to poll them.

use std::time::Instant;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use jiff::Timestamp;
use serde_json::json;

use super::arm::Request;
use super::cluster::Cluster;
use super::error::{Error, Result};
use super::{names, pool};
use crate::cloud::{Exchange, GroupKey, GroupState, MachineState, World, serial};

/// Polling URLs carry a version of their own.
pub(super) const API_VERSION: &str = "2016-03-30";
pub(super) const ASYNC_OPERATION: &str = "Azure-AsyncOperation";
pub(super) const LOCATION: &str = "Location";

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Work {
    Create,
    Scale,
    Update,
    DeleteMachines(Vec<String>),
    Delete,
}

#[derive(Clone)]
pub(super) struct Operation {
    id: String,
    pub work: Work,
    earliest_end: Instant,
    /// Why it is bound to fail.
    doom: Option<Error>,
    pub outcome: Option<Result<()>>,
}

/// What ARM knows of an operation, even once its group is gone.
#[derive(Clone)]
pub(super) struct Receipt {
    pub group: GroupKey,
    work: Work,
    started: Timestamp,
}

/// Starts an operation, and returns the headers that lead to it.
pub(super) fn start(
    request: &Request,
    group: &mut GroupState,
    work: Work,
) -> AppendHeaders<Vec<(&'static str, String)>> {
    let id = names::guid(&serial().to_string());
    let knobs = pool::state(group).knobs.clone();
    let styles = match (knobs.operation_header, &work) {
        (Some(only), _) => vec![only],
        (None, Work::DeleteMachines(_)) => vec![LOCATION],
        (None, Work::Delete) => vec![ASYNC_OPERATION, LOCATION],
        (None, _) => vec![ASYNC_OPERATION],
    };
    let links = styles.into_iter().map(|style| (style, link(request, &group.key, style, &id)));
    let headers = links.chain([("Retry-After", "1".to_owned())]).collect();

    let receipt = Receipt { group: group.key.clone(), work: work.clone(), started: Timestamp::now() };
    request.arm.receipts.lock().insert(id.clone(), receipt);
    let earliest_end = Instant::now() + group.boot_time / 2;
    let state = pool::state_mut(group);
    state.failure = None;
    state.operations.push(Operation { id, work, earliest_end, doom: knobs.operation_failure, outcome: None });
    AppendHeaders(headers)
}

/// Ends the group's operation, once its machines have come or gone.
pub(super) fn advance(group: &mut GroupState, now: Instant) {
    let Some(operation) = pool::state(group).running().filter(|it| it.earliest_end <= now) else { return };
    let doom = operation.doom.clone();
    let is_settled = group.machines.iter().all(|machine| machine.state == MachineState::Running);
    let outcome = match (&operation.work, &doom) {
        (_, Some(error)) => Err(error.clone()),
        (Work::Update, _) => Ok(()),
        (Work::Create | Work::Scale, _) => match pool::launch_error(group) {
            Some(error) => Err(error),
            None if is_settled && !pool::is_short(group) => Ok(()),
            None => return,
        },
        (Work::DeleteMachines(names), _) if names.iter().all(|name| group.machine(name).is_none()) => Ok(()),
        (Work::DeleteMachines(_) | Work::Delete, _) => return,
    };
    let state = pool::state_mut(group);
    state.failure = doom;
    if let Some(operation) = state.operations.last_mut() {
        operation.outcome = Some(outcome);
    }
}

/// For `Azure-AsyncOperation`: always 200, with the state in the body.
pub(super) fn status(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    let (id, receipt) = receipt(request)?;
    let mut body = json!({"name": id, "startTime": receipt.started, "status": "InProgress"});
    let outcome = outcome(exchange.world, id, &receipt);
    match &outcome {
        None => {}
        Some(Ok(())) => body["status"] = "Succeeded".into(),
        Some(Err(error)) => {
            body["error"] = error.detail();
            body["status"] = if body["error"]["code"] == "Canceled" { "Canceled" } else { "Failed" }.into();
        }
    }
    Ok((outcome.is_none().then_some([("Retry-After", "1")]), Json(body)).into_response())
}

/// For `Location`: 202 until the end, and then what the request itself would have answered.
pub(super) fn result(exchange: &mut Exchange, request: &Request) -> Result<Response> {
    let (id, receipt) = receipt(request)?;
    let Some(outcome) = outcome(exchange.world, id, &receipt) else {
        let headers =
            [(LOCATION, link(request, &receipt.group, LOCATION, id)), ("Retry-After", "1".to_owned())];
        return Ok((StatusCode::ACCEPTED, headers).into_response());
    };
    outcome?;
    if matches!(receipt.work, Work::Delete | Work::DeleteMachines(_)) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let cluster = Cluster::of(exchange.world, &receipt.group);
    Ok(Json(pool::view(&exchange.world.groups[&receipt.group], &cluster)).into_response())
}

fn receipt(request: &Request) -> Result<(&str, Receipt)> {
    let id = request.param("operation").unwrap_or_default();
    let receipt =
        request.arm.receipts.lock().get(id).filter(|it| request.is_in_subscription(&it.group)).cloned();
    Ok((id, receipt.ok_or_else(|| Error::new(404, "NotFound", format!("Operation {id} was not found.")))?))
}

fn outcome(world: &World, id: &str, receipt: &Receipt) -> Option<Result<()>> {
    match pool::state(&world.groups[&receipt.group]).operations.iter().find(|operation| operation.id == id) {
        Some(operation) => operation.outcome.clone(),
        None if receipt.work == Work::Delete => Some(Ok(())),
        None => Some(Err(Error::new(409, "Canceled", "The agent pool has been deleted."))),
    }
}

fn link(request: &Request, key: &GroupKey, header: &str, id: &str) -> String {
    let collection = if header == LOCATION { "operationresults" } else { "operations" };
    format!(
        "{}/subscriptions/{}/providers/Microsoft.ContainerService/locations/{}/{collection}/{id}?api-version={API_VERSION}",
        request.arm.url,
        names::subscription(&key.account),
        key.region
    )
}
