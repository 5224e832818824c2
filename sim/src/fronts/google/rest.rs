//! The path that requests to both APIs take: route, authenticate, answer, record.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::names::{self, Place};
use super::operation::{self, Operation};
use super::{auth, compute, container, traffic};
use crate::cloud::{Call, Core, Exchange, GroupKey, World};
use crate::fronts::Kind;

/// What one cloud keeps outside its groups. It is locked after the world, never before.
#[derive(Default)]
pub(super) struct Records {
    pub operations: Vec<Operation>,
    /// Target pools and forwarding rules by URL. `None` is one that was deleted.
    pub balancers: BTreeMap<String, Option<Value>>,
    traffic: Vec<Value>,
}

pub(super) enum Action {
    Read(fn(&Exchange, &Request) -> Result<Value>),
    /// With the type of the operation that it starts.
    Write(&'static str, fn(&mut World, &Request) -> Result<()>),
}

/// A method of an API.
pub(super) struct Route {
    pub operation: String,
    pub permission: String,
    pub action: Action,
}

/// What a path points at. The parts that it does not have are empty.
#[derive(Clone)]
pub(super) struct Target {
    pub project: String,
    pub place: Place,
    pub cluster: String,
    pub collection: String,
    pub name: String,
}

pub(super) struct Request {
    pub api: Kind,
    pub account: String,
    pub target: Target,
    pub query: BTreeMap<String, String>,
    pub body: Value,
    /// The groups that it names, or that its list covers.
    pub groups: Vec<GroupKey>,
    pub records: Arc<Mutex<Records>>,
}

impl Request {
    pub(super) fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub(super) fn body<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.body).map_err(|error| Error::new(400, "parseError", error.to_string()))
    }

    /// The name of the resource, wherever the method carries it.
    pub(super) fn name(&self) -> &str {
        let in_path = Some(self.target.name.as_str()).filter(|name| !name.is_empty());
        let in_body = self.body.get("nodePool").unwrap_or(&self.body)["name"].as_str();
        in_path.or(self.param("autoscaler")).or(in_body).unwrap_or_default()
    }

    /// The URL of the resource.
    pub(super) fn link(&self) -> String {
        let Target { place, cluster, collection, .. } = &self.target;
        match self.api {
            Kind::Gke => container::link(
                &self.account,
                place.name(),
                &format!("clusters/{cluster}/nodePools/{}", self.name()),
            ),
            _ => place.link(&self.account, collection, self.name()),
        }
    }
}

type Shared = (Arc<Core>, Arc<Mutex<Records>>);

pub(super) fn routes(core: &Arc<Core>) -> Router {
    let traffic = async |State((_, records)): State<Shared>| Json(records.lock().traffic.clone());
    Router::new()
        .route("/compute/v1/{*path}", any(|state, parts, body| handle(Kind::Gce, state, parts, body)))
        .route("/v1/projects/{*path}", any(|state, parts, body| handle(Kind::Gke, state, parts, body)))
        .route(traffic::PATH, get(traffic))
        .with_state((core.clone(), Arc::default()))
}

async fn handle(api: Kind, State((core, records)): State<Shared>, parts: Parts, bytes: Bytes) -> Response {
    let (method, path) = (parts.method.as_str(), parts.uri.path());
    let query: Vec<_> =
        url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let body = match serde_json::from_slice(&bytes) {
        Ok(body) => body,
        Err(_) if bytes.is_empty() => Value::Null,
        Err(_) => String::from_utf8_lossy(&bytes).into(),
    };
    let mut record = json!({"method": method, "path": path, "query": query, "request": body});
    let mut call = Call { account: auth::caller(&core, &parts.headers), ..Call::new(api, path) };
    let route = if api == Kind::Gke { container::route(method, path) } else { compute::route(method, path) };
    let routed = route.ok_or_else(|| Error::not_found(path)).and_then(|(route, target)| {
        let (account, query) = (call.account.clone().unwrap_or_default(), query.into_iter().collect());
        let mut request =
            Request { api, account, target, query, body, groups: Vec::new(), records: records.clone() };
        request.groups = groups_named(&core.lock(), &request);
        describe(&mut call, &route, &request);
        admit(&parts, &route, &request).map(|()| (route.action, request))
    });
    let response = core.serve(call, |exchange| {
        let answer = routed.and_then(|(action, request)| match action {
            Action::Read(read) => read(exchange, &request),
            Action::Write(kind, write) => operation::start(exchange.world, &request, kind, write),
        });
        match answer {
            Ok(mut reply) => {
                drop_defaults(&mut reply, api);
                record["reply"] = reply.clone();
                Json(reply).into_response()
            }
            Err(error) => error.respond(api),
        }
    });
    let response = response.await;
    records.lock().traffic.push(record);
    response
}

fn groups_named(world: &World, request: &Request) -> Vec<GroupKey> {
    match request.api {
        _ if request.target.collection == "operations" => operation::groups_of(request),
        Kind::Gke => container::groups_named(world, request),
        _ => compute::groups_named(world, request),
    }
}

fn describe(call: &mut Call, route: &Route, request: &Request) {
    (call.operation, call.permission) = (route.operation.clone(), Some(route.permission.clone()));
    call.is_write = matches!(route.action, Action::Write(..));
    call.groups = request.groups.iter().map(|key| key.name.clone()).collect();
    call.params = request.query.clone();
    call.params.insert("location".to_owned(), request.target.place.name().to_owned());
    call.params.insert("resource".to_owned(), request.name().to_owned());
    for (name, value) in request.body.as_object().into_iter().flatten() {
        call.params.insert(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
}

fn admit(parts: &Parts, route: &Route, request: &Request) -> Result<()> {
    let has_length = ["content-length", "transfer-encoding"].iter().any(|it| parts.headers.contains_key(*it));
    if parts.method == "POST" && !has_length {
        Err(Error::new(411, "lengthRequired", "POST requests require a Content-length header."))
    } else if request.account.is_empty() {
        Err(Error::unauthenticated())
    } else if request.target.project != names::project(&request.account) {
        Err(Error::forbidden(&route.permission))
    } else {
        Ok(())
    }
}

/// Google leaves out empty lists, and GKE also zero and false.
fn drop_defaults(value: &mut Value, api: Kind) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| drop_defaults(item, api)),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_defaults(field, api);
            let is_zero = api == Kind::Gke && (*field == 0 || *field == false);
            !(field.is_null() || field.as_array().is_some_and(Vec::is_empty) || is_zero)
        }),
        _ => {}
    }
}
