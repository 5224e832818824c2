//! Long-running operations. A write takes effect at once, and its operation ends a little later.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::knobs::Quirks;
use super::names::Place;
use super::rest::Request;
use super::{container, native};
use crate::cloud::{Exchange, GroupKey, Life, World, serial};
use crate::fronts::Kind;

const DURATION: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(super) struct Operation {
    pub kind: &'static str,
    pub groups: Vec<GroupKey>,
    pub name: String,
    api: Kind,
    account: String,
    place: Place,
    target: String,
    request_id: Option<String>,
    error: Option<Error>,
    started: Timestamp,
    ended: Option<Timestamp>,
}

impl Operation {
    /// One that GKE runs by itself on a node pool, for as long as a test says.
    pub(super) fn maintenance(kind: &'static str, key: &GroupKey, serial: u64, started: Timestamp) -> Self {
        Self {
            kind,
            groups: vec![key.clone()],
            name: format!("operation-{serial}"),
            api: Kind::Gke,
            account: key.account.clone(),
            place: Place::located(&key.region),
            target: container::pool_link(key),
            request_id: None,
            error: None,
            started,
            ended: None,
        }
    }

    fn settle(&mut self, world: &World) {
        let is_deletion = ["delete", "DELETE_NODE_POOL"].contains(&self.kind);
        let mut groups = self.groups.iter().filter_map(|key| world.groups.get(key));
        if self.ended.is_none()
            && Timestamp::now() >= self.started + DURATION
            && !groups
                .any(|it| native::<Quirks>(it).hold_operations || is_deletion && it.life == Life::Deleting)
        {
            self.ended = Some(Timestamp::now());
        }
    }

    fn is_visible_to(&self, request: &Request) -> bool {
        (self.api, &self.account) == (request.api, &request.account)
            && request.target.place.covers(&self.place)
    }

    fn view(&self) -> Value {
        let mut view = json!({
            "name": self.name,
            "operationType": self.kind,
            "status": if self.ended.is_some() { "DONE" } else { "RUNNING" },
            "targetLink": self.target,
            "startTime": self.started,
            "endTime": self.ended,
        });
        let error = self.error.as_ref().filter(|_| self.ended.is_some());
        if self.api == Kind::Gke {
            let path = format!("operations/{}", self.name);
            view["selfLink"] = container::link(&self.account, self.place.name(), &path).into();
            view["location"] = self.place.name().into();
            view["error"] = error.map(|it| json!({"code": it.canonical().1, "message": it.message})).into();
        } else {
            view["clientOperationId"] = self.request_id.clone().into();
            view["insertTime"] = json!(self.started);
            view["progress"] = json!(if self.ended.is_some() { 100 } else { 0 });
            view["httpErrorStatusCode"] = error.map(|error| error.status).into();
            view["error"] =
                error.map(|it| json!({"errors": [{"code": shout(it.reason), "message": it.message}]})).into();
            view = super::compute::resource(&self.account, &self.place, "operations", &self.name, view);
        }
        view
    }
}

/// Runs a write, unless its request ID has been seen, and answers with its operation.
pub(super) fn start(
    world: &mut World,
    request: &Request,
    kind: &'static str,
    write: fn(&mut World, &Request) -> Result<()>,
) -> Result<Value> {
    let request_id = request.param("requestId").map(check_request_id).transpose()?;
    let is_repeat = |it: &Operation| request_id.is_some() && it.request_id == request_id;
    if let Some(earlier) = matching(world, request, is_repeat).first() {
        return Ok(earlier.view());
    }
    let is_doomed = request.groups.first().and_then(|key| world.groups.get_mut(key)).is_some_and(|group| {
        std::mem::take(&mut group.native.get_or_insert_default::<Quirks>().fail_next_operation)
    });
    let outcome = if is_doomed {
        Err(Error::new(503, "internalError", "Internal error. Please try again.").late())
    } else {
        write(world, request)
    };
    let error = match outcome {
        Err(error) if !error.is_late => return Err(error),
        outcome => outcome.err(),
    };
    let started = Timestamp::now();
    let operation = Operation {
        kind,
        groups: request.groups.clone(),
        name: format!("operation-{}-{:x}", started.as_millisecond(), serial()),
        api: request.api,
        account: request.account.clone(),
        place: request.target.place.clone(),
        target: request.link(),
        request_id,
        error,
        started,
        ended: None,
    };
    let view = operation.view();
    request.records.lock().operations.push(operation);
    Ok(view)
}

/// Also serves `wait`, which may return early.
pub(super) fn get(exchange: &Exchange, request: &Request) -> Result<Value> {
    let found = matching(exchange.world, request, |operation| operation.name == request.name());
    found.first().map(Operation::view).ok_or_else(|| Error::not_found(request.name()))
}

pub(super) fn views(world: &World, request: &Request) -> Vec<Value> {
    matching(world, request, |_| true).iter().map(Operation::view).collect()
}

pub(super) fn running(world: &World, request: &Request) -> Vec<Operation> {
    matching(world, request, |operation| operation.ended.is_none())
}

pub(super) fn groups_of(request: &Request) -> Vec<GroupKey> {
    let records = request.records.lock();
    let named = records.operations.iter().find(|it| it.name == request.name() && it.is_visible_to(request));
    named.map(|operation| operation.groups.clone()).unwrap_or_default()
}

fn matching(world: &World, request: &Request, wanted: impl Fn(&Operation) -> bool) -> Vec<Operation> {
    let mut records = request.records.lock();
    records.operations.iter_mut().for_each(|operation| operation.settle(world));
    let maintenance: Vec<_> = world.groups.values().filter_map(container::maintenance).collect();
    let all = records.operations.iter().chain(&maintenance);
    all.filter(|operation| operation.is_visible_to(request) && wanted(operation)).cloned().collect()
}

fn check_request_id(id: &str) -> Result<String> {
    let is_uuid = id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && u128::from_str_radix(&id.replace('-', ""), 16).is_ok_and(|number| number != 0);
    is_uuid.then(|| id.to_owned()).ok_or_else(|| Error::invalid("requestId", id, "Must be a non-zero UUID."))
}

/// `resourceNotReady` as an operation spells it: `RESOURCE_NOT_READY`.
fn shout(reason: &str) -> String {
    let spaced = reason.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it]));
    spaced.collect::<String>().to_uppercase()
}
