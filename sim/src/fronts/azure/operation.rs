//! Long-running operations.

use std::time::Instant;

use axum::response::AppendHeaders;
use jiff::Timestamp;

use super::error::Error;
use super::names;
use super::request::Request;
use super::state::{Operation, Receipt, Work, is_short, launch_error, state, state_mut};
use crate::cloud::{Ending, GroupKey, GroupState, MachineState, serial};

/// Polling URLs carry a version of their own.
pub(super) const API_VERSION: &str = "2016-03-30";
pub(super) const ASYNC_OPERATION: &str = "Azure-AsyncOperation";
pub(super) const LOCATION: &str = "Location";

/// Starts an operation, and returns the headers that lead to it.
pub(super) fn start(
    request: &Request,
    group: &mut GroupState,
    work: Work,
) -> AppendHeaders<Vec<(&'static str, String)>> {
    let id = names::guid(&serial().to_string());
    let knobs = state(group).knobs.clone();
    let styles = match (knobs.operation_header, &work) {
        (Some(only), _) => vec![only],
        (None, Work::Delete | Work::DeleteMachines(_)) => vec![ASYNC_OPERATION, LOCATION],
        (None, _) => vec![ASYNC_OPERATION],
    };
    let links = styles.into_iter().map(|style| (style, link(request, &group.key, style, &id)));
    let headers = links.collect();

    let receipt = Receipt { group: group.key.clone(), work: work.clone(), started: Timestamp::now() };
    request.arm.receipts.lock().insert(id.clone(), receipt);
    let earliest_end = Instant::now() + group.boot_time / 2;
    group.knobs.no_launches = false;
    let state = state_mut(group);
    state.failure = None;
    state.operations.push(Operation { id, work, earliest_end, doom: knobs.operation_failure, outcome: None });
    AppendHeaders(headers)
}

/// Ends the group's operation, once its machines have come or gone.
pub(super) fn advance(group: &mut GroupState, now: Instant) {
    let Some(operation) = state(group).running().filter(|it| it.earliest_end <= now) else { return };
    let doom = operation.doom.clone();
    let is_settled = group.machines.iter().all(|machine| machine.state == MachineState::Running);
    let outcome = match (&operation.work, &doom) {
        (_, Some(error)) => Err(error.clone()),
        (Work::Update, _) => Ok(()),
        (Work::Upgrade, _) => match &group.upgrade.ending {
            None => return,
            Some(Ending::Done) => Ok(()),
            Some(Ending::Failed(message)) => Err(Error::new(400, "UpgradeFailed", message)),
            Some(Ending::Cancelled) => Err(Error::new(400, "Canceled", "The operation was aborted.")),
        },
        (Work::Create | Work::Scale, _) => match launch_error(group) {
            Some(error) => Err(error),
            None if is_settled && !is_short(group) => Ok(()),
            None => return,
        },
        (Work::DeleteMachines(names), _) if names.iter().all(|name| group.machine(name).is_none()) => Ok(()),
        (Work::DeleteMachines(_) | Work::Delete, _) => return,
    };
    // AKS does not try a failed launch again by itself.
    group.knobs.no_launches = doom.is_none() && outcome.is_err();
    let state = state_mut(group);
    state.failure = outcome.clone().err();
    if let Some(operation) = state.operations.last_mut() {
        operation.outcome = Some(outcome);
    }
}

pub(super) fn link(request: &Request, key: &GroupKey, header: &str, id: &str) -> String {
    let collection = if header == LOCATION { "operationresults" } else { "operations" };
    format!(
        "{}/subscriptions/{}/providers/Microsoft.ContainerService/locations/{}/{collection}/{id}?api-version={API_VERSION}",
        request.arm.url,
        names::subscription(&key.account),
        key.region
    )
}
