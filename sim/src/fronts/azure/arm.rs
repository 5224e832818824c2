//! Resource Manager: what happens to every request before its provider sees it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::any};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::error::{Error, Result};
use super::limits::Buckets;
use super::operation::Receipt;
use super::routes::Route;
use super::{entra, names, pool};
use crate::cloud::{Call, Core, Exchange, GroupKey, GroupState, World};
use crate::fronts::Kind;

const PAGE_SIZE: usize = 100;
const SKIP_TOKEN: &str = "$skipToken";

/// Its locks are taken after the world's.
pub(super) struct Arm {
    core: Arc<Core>,
    pub url: String,
    buckets: Mutex<Buckets>,
    /// By the ID of the operation.
    pub receipts: Mutex<HashMap<String, Receipt>>,
}

pub(super) fn routes(core: &Arc<Core>, url: &str) -> Router {
    let arm = Arm {
        core: core.clone(),
        url: url.to_owned(),
        buckets: Mutex::default(),
        receipts: Mutex::default(),
    };
    Router::new().route("/subscriptions/{*path}", any(handle)).with_state(Arc::new(arm))
}

pub(super) struct Request {
    pub arm: Arc<Arm>,
    parts: Parts,
    /// From the path.
    names: BTreeMap<String, String>,
    query: Vec<(String, String)>,
    body: Bytes,
}

impl Request {
    /// A name from the path, or a parameter of the query.
    pub(super) fn param(&self, name: &str) -> Option<&str> {
        let in_query = self.query.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        self.names.get(name).or(in_query.map(|(_, value)| value)).map(String::as_str)
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.parts.headers.get(name)?.to_str().ok()
    }

    pub(super) fn path(&self) -> &str {
        self.parts.uri.path()
    }

    pub(super) fn body<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.header("content-type").is_some_and(|it| it.starts_with("application/json")) {
            return Err(Error::new(415, "UnsupportedMediaType", "Only 'application/json' is supported."));
        }
        serde_json::from_slice(&self.body)
            .map_err(|error| Error::new(400, "InvalidRequestContent", error.to_string()))
    }

    /// Whether the path leads to this group, or to something that holds it.
    pub(super) fn covers(&self, group: &GroupState) -> bool {
        let key = &group.key;
        let resource_group = if self.path().to_lowercase().contains("/providers/microsoft.compute/") {
            names::node_resource_group
        } else {
            names::resource_group
        };
        let agrees =
            |name, value: &str| self.names.get(name).is_none_or(|it: &String| it.eq_ignore_ascii_case(value));
        self.is_in_subscription(key)
            && agrees("resourceGroup", &resource_group(key))
            && agrees("cluster", names::cluster(key))
            && agrees("agentPool", &names::pool(key))
            && agrees("scaleSet", &names::scale_set(group))
    }

    pub(super) fn is_in_subscription(&self, key: &GroupKey) -> bool {
        key.kind == Kind::Aks && self.subscription().eq_ignore_ascii_case(&names::subscription(&key.account))
    }

    /// The page of `items` that was asked for, with a link to the next.
    pub(super) fn page(
        &self,
        exchange: &Exchange,
        items: impl IntoIterator<Item = Value>,
    ) -> Result<Response> {
        let page = exchange.page(items, self.param(SKIP_TOKEN), PAGE_SIZE);
        let (items, next) = page.ok_or_else(|| Error::invalid("The skip token is not valid."))?;
        let mut body = json!({"value": items});
        if let Some(token) = next {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(self.query.iter().filter(|(name, _)| name != SKIP_TOKEN));
            let query = query.append_pair(SKIP_TOKEN, &token).finish();
            body["nextLink"] = format!("{}{}?{query}", self.arm.url, self.path()).into();
        }
        Ok(Json(body).into_response())
    }

    fn subscription(&self) -> &str {
        self.names.get("subscriptionID").map_or("", String::as_str)
    }

    fn admit(&self, world: &World, route: &Route, account: Option<&str>) -> Result<()> {
        if !self
            .subscription()
            .eq_ignore_ascii_case(&names::subscription(account.ok_or_else(Error::bad_token)?))
        {
            return Err(Error::forbidden(&route.permission));
        }
        let versions: Vec<_> = self.query.iter().filter(|(name, _)| name == "api-version").collect();
        match versions[..] {
            [] => return Err(Error::new(400, "MissingApiVersionParameter", "The api-version is required.")),
            [(_, version)] if route.serves(version) => {}
            _ => return Err(Error::new(400, "InvalidApiVersionParameter", "The api-version is invalid.")),
        }
        let is_unlimited = |group: &GroupState| {
            self.is_in_subscription(&group.key) && pool::state(group).knobs.no_rate_limits
        };
        if world.groups.values().any(is_unlimited) {
            return Ok(());
        }
        self.arm.buckets.lock().take(route.limit, self.subscription(), self.path())
    }

    /// A listing names every group in it, as a batch does on other clouds.
    fn groups_named(&self, world: &World) -> Vec<String> {
        if let Some(id) = self.names.get("operation") {
            return self.arm.receipts.lock().get(id).map(|it| it.group.name.clone()).into_iter().collect();
        }
        if !self.names.contains_key("resourceGroup") {
            return Vec::new();
        }
        let covered = world.groups.values().filter(|group| self.covers(group));
        let groups: Vec<_> = covered.map(|group| group.key.name.clone()).collect();
        if groups.is_empty() { self.names.get("agentPool").cloned().into_iter().collect() } else { groups }
    }

    /// The names, the query, `method`, `path`, `body`, and each header but the token as `header:<name>`.
    fn record(&self) -> BTreeMap<String, String> {
        let mut params = self.names.clone();
        params.extend(self.query.iter().cloned());
        params.insert("method".to_owned(), self.parts.method.to_string());
        params.insert("path".to_owned(), self.path().to_owned());
        if !self.body.is_empty() {
            params.insert("body".to_owned(), String::from_utf8_lossy(&self.body).into_owned());
        }
        for (name, value) in self.parts.headers.iter().filter(|(name, _)| *name != "authorization") {
            params.insert(format!("header:{name}"), String::from_utf8_lossy(value.as_bytes()).into_owned());
        }
        params
    }
}

async fn handle(State(arm): State<Arc<Arm>>, parts: Parts, body: Bytes) -> Response {
    let (route, names) = Route::find(parts.method.as_str(), parts.uri.path()).unzip();
    let query =
        form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let request = Request { arm, parts, names: names.unwrap_or_default(), query, body };
    let mut call = Call {
        permission: route.as_ref().map(|route| route.permission.clone()),
        is_write: !request.parts.method.is_safe(),
        params: request.record(),
        ..Call::new(Kind::Aks, route.as_ref().map_or("Unknown", |route| route.operation))
    };
    {
        let world = request.arm.core.lock();
        call.groups = request.groups_named(&world);
        if let Some(key) = entra::bearer(&world, request.header("authorization").unwrap_or_default()) {
            call.account = Some(key.account.clone());
            call.params.insert("client_id".to_owned(), entra::client_id(key));
        }
    }
    let account = call.account.clone();
    let answer = |exchange: &mut Exchange| {
        let route =
            route.ok_or_else(|| Error::new(400, "InvalidResourceType", "No such operation is served."))?;
        request.admit(exchange.world, &route, account.as_deref())?;
        (route.action)(exchange, &request)
    };
    request.arm.core.serve(call, |exchange| answer(exchange).into_response()).await
}
