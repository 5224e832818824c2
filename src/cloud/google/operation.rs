//! Writes, and the operations that they start.
//!
//! One change may start several operations. Its handle lists them, each as `api/location/name`.

use jiff::Timestamp;
use reqwest::Method;
use reqwest::header::CONTENT_LENGTH;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::client::{Api, Client};
use super::error::{Error, Expected};
use super::link::{self, Link};
use crate::model::{Fault, FaultKind, Operation, Progress};

/// More than the zones of any node pool.
const MOST_OPERATIONS: usize = 32;

/// A request that has yet to be sent.
pub struct Write {
    call: &'static str,
    pub api: Api,
    location: String,
    method: Method,
    path: Vec<String>,
    query: Vec<(&'static str, String)>,
    body: Option<Value>,
    /// The error which means that it has been done already.
    done: Option<Expected>,
}

impl Write {
    pub fn new(call: &'static str, api: Api, location: &str, method: Method, path: &[&str]) -> Self {
        let (location, path) = (location.to_owned(), path.iter().map(|&it| it.to_owned()).collect());
        Self { call, api, location, method, path, query: Vec::new(), body: None, done: None }
    }

    pub fn insert(call: &'static str, link: &Link, mut resource: Value) -> Self {
        resource["name"] = link.name.clone().into();
        let write = Self::new(call, Api::Compute, &link.location, Method::POST, &link.collection_path());
        write.body(resource).done_if(Expected::AlreadyExists)
    }

    pub fn delete(call: &'static str, link: &Link) -> Self {
        Self::new(call, Api::Compute, &link.location, Method::DELETE, &link.path())
            .done_if(Expected::NotFound)
    }

    /// A custom method of a Compute Engine resource. The last word of `call` is its verb.
    pub fn method(call: &'static str, link: &Link) -> Self {
        let path = [link.path(), call.rsplit('.').take(1).collect()].concat();
        Self::new(call, Api::Compute, &link.location, Method::POST, &path)
    }

    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn done_if(self, error: Expected) -> Self {
        Self { done: Some(error), ..self }
    }

    /// Returns the operation's entry in a handle.
    async fn send(self, client: &Client) -> Result<Option<String>, Fault> {
        let path: Vec<_> = self.path.iter().map(String::as_str).collect();
        let request = client.request(self.api, self.method, &path).query(&self.query);
        let (api, request) = match self.api {
            Api::Compute => ("gce", request.query(&[("requestId", Uuid::new_v4().to_string())])),
            Api::Container => ("gke", request),
        };
        let request = match &self.body {
            Some(body) => request.json(body),
            None => request.header(CONTENT_LENGTH, 0),
        };
        let started: Option<State> = match self.done {
            Some(expected) => client.send_expecting(self.call, request, expected).await?,
            None => Some(client.send(self.call, request).await?),
        };
        Ok(started.map(|operation| format!("{api}/{}/{}", self.location, operation.name)))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    name: String,
    status: String,
    #[serde(default)]
    operation_type: String,
    start_time: Option<Timestamp>,
    error: Option<Error>,
}

impl State {
    fn progress(self) -> Progress {
        let is_moot = |error: &Error| match self.operation_type.as_str() {
            "insert" => error.is(Expected::AlreadyExists),
            "delete" => error.is(Expected::NotFound),
            _ => false,
        };
        match &self.error {
            _ if self.status != "DONE" => {
                let started = self.start_time.filter(|_| self.operation_type == "UPGRADE_NODES");
                Progress::Running { retry_after: Progress::pace(started, Timestamp::now()) }
            }
            Some(error) if error.is_cancellation() => Progress::Cancelled(error.fault(FaultKind::Refused)),
            Some(error) if !is_moot(error) => Progress::Failed(error.fault(FaultKind::Refused)),
            _ => Progress::Done,
        }
    }
}

/// Sends writes in order, up to the first that fails. Each must be safe without those after it.
pub async fn start(client: &Client, writes: Vec<Write>) -> Result<Option<Operation>, Fault> {
    let mut started = Vec::new();
    for write in writes {
        match write.send(client).await {
            Ok(operation) => started.extend(operation),
            Err(fault) if started.is_empty() => return Err(fault),
            // Any other class would promise that nothing has changed. The next try gives the true one.
            Err(fault) => return Err(Fault::unreachable(format!("only a part was accepted. {fault}"))),
        }
    }
    Ok((!started.is_empty()).then(|| Operation(started.join(","))))
}

/// Running until all have ended, and then failed if any has.
pub async fn progress(client: &Client, handle: &Operation) -> Result<Progress, Fault> {
    let mut outcome = Progress::Done;
    for entry in handle.0.split(',').take(MOST_OPERATIONS) {
        match look_up(client, entry).await?.map(State::progress) {
            Some(running @ Progress::Running { .. }) => return Ok(running),
            Some(failed @ (Progress::Failed(_) | Progress::Cancelled(_))) => outcome = failed,
            Some(Progress::Done) | None => {}
        }
    }
    Ok(outcome)
}

async fn look_up(client: &Client, entry: &str) -> Result<Option<State>, Fault> {
    let words: Vec<_> = entry.split('/').collect();
    let are_names = words.iter().all(|word| link::is_name(word));
    let request = match *words {
        ["gce", location, name] if are_names => {
            client.get(Api::Compute, &Link::new(&client.project, location, "operations", name).path())
        }
        ["gke", location, name] if are_names => client
            .get(Api::Container, &["projects", &client.project, "locations", location, "operations", name]),
        _ => return Err(Fault::refused("the operation in status is not one of Google's")),
    };
    client.send_expecting("operations.get", request, Expected::NotFound).await
}
