//! EKS managed node groups. A cluster exists once a test has named a group in it.

mod actions;
mod node_group;
mod upgrade;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::task::JoinSet;

pub(super) use node_group::NodeGroup;

use super::AutoScaling;
use super::error::{Error, Result};
use super::signature::{self, Caller};
use crate::cloud::{Call, Core, Exchange, Fault, GroupState, Identity, Key, Machine, Notice, World};
use crate::fronts::{Front, Kind, Mount};

type Action = fn(&mut Exchange, &Request) -> Result<Value>;

const ROUTES: [(MethodFilter, &str, &str, Action); 12] = {
    use MethodFilter as M;
    [
        (M::GET, "/clusters", "ListClusters", actions::list_clusters),
        (M::GET, "/clusters/{cluster}/node-groups", "ListNodegroups", actions::list),
        (M::POST, "/clusters/{cluster}/node-groups", "CreateNodegroup", actions::create),
        (M::GET, "/clusters/{cluster}/node-groups/{nodegroupName}", "DescribeNodegroup", actions::describe),
        (M::DELETE, "/clusters/{cluster}/node-groups/{nodegroupName}", "DeleteNodegroup", actions::delete),
        (
            M::POST,
            "/clusters/{cluster}/node-groups/{nodegroupName}/update-config",
            "UpdateNodegroupConfig",
            actions::update,
        ),
        (M::GET, "/clusters/{cluster}", "DescribeCluster", upgrade::describe_cluster),
        (
            M::POST,
            "/clusters/{cluster}/node-groups/{nodegroupName}/update-version",
            "UpdateNodegroupVersion",
            upgrade::start,
        ),
        (M::GET, "/clusters/{cluster}/updates", "ListUpdates", actions::list_updates),
        (M::GET, "/clusters/{cluster}/updates/{updateId}", "DescribeUpdate", actions::describe_update),
        (M::POST, "/tags/{resourceArn}", "TagResource", actions::tag),
        (M::DELETE, "/tags/{resourceArn}", "UntagResource", actions::untag),
    ]
};

pub(in crate::fronts) struct Eks;

impl Front for Eks {
    fn mount(&self, core: &Arc<Core>, _: &str, _: &Key, _: &mut JoinSet<()>) -> anyhow::Result<Mount> {
        let routes = ROUTES.into_iter().fold(Router::new(), |routes, (method, path, operation, action)| {
            let handler = move |State(core), path: Option<Path<_>>, parts, body| {
                handle(core, operation, action, path.map(|path| path.0).unwrap_or_default(), parts, body)
            };
            routes.route(path, on(method, handler))
        });
        // Auto Scaling's variables serve EKS too.
        Ok(Mount { routes: routes.with_state(core.clone()), env: BTreeMap::new() })
    }

    fn secret_data(&self, key: &Key) -> BTreeMap<String, String> {
        AutoScaling.secret_data(key)
    }

    fn spec_block(&self, group: &GroupState) -> Value {
        json!({"eks": {"region": group.key.region, "cluster": group.key.cluster, "nodeGroup": group.key.name}})
    }

    fn default_region(&self) -> &'static str {
        AutoScaling.default_region()
    }

    fn zone(&self, region: &str, index: u8) -> String {
        AutoScaling.zone(region, index)
    }

    fn name_machine(&self, group: &mut GroupState, zone: &str) -> Identity {
        AutoScaling.name_machine(group, zone)
    }

    fn announce(&self, world: &mut World, machine: &Machine, notice: Notice) {
        AutoScaling.announce(world, machine, notice);
    }

    fn spell(&self, fault: Fault, call: &Call) -> Response {
        Error::for_rest(fault, call).into_json()
    }

    fn has_clusters(&self) -> bool {
        true
    }

    fn advance(&self, group: &mut GroupState, now: Instant) {
        node_group::note_launches(group);
        upgrade::finish(group);
        node_group::finish_update(group, now);
    }
}

struct Request {
    caller: Caller,
    /// From the path and the query.
    params: Vec<(String, String)>,
    body: Value,
}

impl Request {
    fn param(&self, name: &str) -> Option<&str> {
        self.params.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn body<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.body).map_err(|error| invalid(error.to_string()))
    }
}

async fn handle(
    core: Arc<Core>,
    operation: &str,
    action: Action,
    mut params: Vec<(String, String)>,
    parts: Parts,
    bytes: Bytes,
) -> Response {
    params.extend(url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned());
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let caller = signature::verify(&core, &parts, &bytes);
    let mut call = Call {
        permission: Some(format!("eks:{operation}")),
        is_write: !parts.method.is_safe(),
        account: caller.as_ref().ok().map(|caller| caller.account.clone()),
        params: params.iter().cloned().collect(),
        ..Call::new(Kind::Eks, operation)
    };
    for (name, value) in body.as_object().into_iter().flatten() {
        call.params.insert(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    let in_arn = call.params.get("resourceArn").and_then(|arn| arn.split('/').nth(2));
    call.groups.extend(call.params.get("nodegroupName").map(String::as_str).or(in_arn).map(str::to_owned));
    core.serve(call, |exchange| {
        let request = caller.map(|caller| Request { caller, params, body }).map_err(Error::unsigned_rest);
        let answer = request.and_then(|request| action(exchange, &request));
        answer.map_or_else(Error::into_json, |answer| Json(answer).into_response())
    })
    .await
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(400, "InvalidParameterException", message)
}
