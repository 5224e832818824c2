//! Calls to Compute Engine and GKE, for one project and one identity.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::StreamExt;
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::credentials::Identity;
use super::error::{Error, Expected};
use crate::cloud::budget::Budget;
use crate::cloud::call::all_pages;
use crate::cloud::http::{self, Endpoint, Reply};
use crate::cloud::nulls::without_nulls;
use crate::cloud::{Depth, Secret};
use crate::model::{Fault, FaultKind};

/// Half of the 1,500 that Google once published for a project. A project's own quota may differ.
const READS_A_MINUTE: u32 = 750;
const READS_AT_ONCE: usize = 8;
const NAMES_PER_FILTER: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Compute,
    Container,
}

pub struct Client {
    pub project: String,
    compute: Endpoint,
    container: Endpoint,
    pub identity: Identity,
    reads: Budget,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    /// Required, so that some other server's 200 does not pass for an empty list.
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(default = "Vec::new")]
    items: Vec<T>,
    next_page_token: Option<String>,
}

impl Client {
    pub fn new(project: &str, secret: Option<&Secret>) -> Result<Self, Fault> {
        Ok(Self {
            project: project.to_owned(),
            compute: Endpoint::from_env("MACHINEPOOL_GCE_ENDPOINT", "https://compute.googleapis.com")?,
            container: Endpoint::from_env("MACHINEPOOL_GKE_ENDPOINT", "https://container.googleapis.com")?,
            identity: Identity::new(secret)?,
            reads: Budget::new(READS_A_MINUTE, Duration::from_mins(1) / READS_A_MINUTE),
        })
    }

    /// Waits until a read fits the budget, unless a pass is waiting for it.
    pub async fn pace(&self, depth: Depth) {
        if depth != Depth::BeforeWrite {
            self.reads.take_in_turn().await;
        }
    }

    pub fn request(&self, api: Api, method: Method, path: &[&str]) -> RequestBuilder {
        let (endpoint, root) = match api {
            Api::Compute => (&self.compute, &["compute", "v1"][..]),
            Api::Container => (&self.container, &["v1"][..]),
        };
        endpoint.request(method, endpoint.url([root, path].concat()))
    }

    pub fn get(&self, api: Api, path: &[&str]) -> RequestBuilder {
        self.request(api, Method::GET, path)
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        call: &'static str,
        request: RequestBuilder,
    ) -> Result<T, Fault> {
        self.exchange(call, request, |reply| read(&reply)).await
    }

    /// Gives nothing if Google answers with the expected error.
    pub async fn send_expecting<T: DeserializeOwned>(
        &self,
        call: &'static str,
        request: RequestBuilder,
        expected: Expected,
    ) -> Result<Option<T>, Fault> {
        self.exchange(call, request, |reply| match error_in(&reply) {
            Some(error) if error.is(expected) => Ok(None),
            _ => read(&reply).map(Some),
        })
        .await
    }

    /// All of a Compute Engine collection, as far as the query lets it through.
    pub async fn list<T: DeserializeOwned>(
        &self,
        call: &'static str,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, Fault> {
        all_pages(|token: Option<String>| async move {
            let request = self.get(Api::Compute, path).query(query).query(&[("pageToken", token)]);
            let page: Page<T> = self.send(call, request).await?;
            Ok((page.items, page.next_page_token))
        })
        .await
    }

    async fn exchange<T>(
        &self,
        call: &'static str,
        request: RequestBuilder,
        read: impl FnOnce(Reply) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let answer =
            http::send(super::CLOUD, call, request.headers(self.identity.headers().await?), read).await;
        if answer.as_ref().is_err_and(|fault| fault.kind == FaultKind::Credentials) {
            self.identity.forget();
        }
        answer
    }
}

fn read<T: DeserializeOwned>(reply: &Reply) -> Result<T, Fault> {
    match error_in(reply) {
        Some(error) => Err(error.fault(reply.fault_kind())),
        None if reply.status.is_success() => parse(reply),
        None => Err(Fault::new(reply.fault_kind(), reply.status.to_string())),
    }
}

fn error_in(reply: &Reply) -> Option<Error> {
    #[derive(Deserialize)]
    struct Failure {
        error: Error,
    }
    if reply.status.is_success() { None } else { parse(reply).ok().map(|it: Failure| it.error) }
}

fn parse<T: DeserializeOwned>(reply: &Reply) -> Result<T, Fault> {
    serde_json::from_value(without_nulls(reply.json()?))
        .map_err(|_| Fault::unreachable("the reply could not be read"))
}

/// Filters that between them pass these names and no others, each short enough for a URL.
pub fn name_filters(names: BTreeSet<&str>) -> Vec<String> {
    let filter = |names: &[&str]| format!("name eq \"({})\"", names.join("|"));
    Vec::from_iter(names).chunks(NAMES_PER_FILTER).map(filter).collect()
}

/// Runs reads a few at a time, so that one which hangs holds up no other.
pub async fn side_by_side<T, Read: Future<Output = ()>>(items: Vec<T>, read: impl FnMut(T) -> Read) {
    futures::stream::iter(items).for_each_concurrent(READS_AT_ONCE, read).await;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cloud::google::manager::Manager;

    #[test]
    fn a_null_in_a_reply_is_an_absent_field() {
        let body = r#"{"kind": "list", "nextPageToken": null, "items": [{
            "selfLink": "projects/shop/zones/us-east1-b/instanceGroupManagers/a",
            "targetSize": 2, "versions": null, "updatePolicy": {"type": null}, "status": null
        }]}"#;
        let reply = Reply { status: reqwest::StatusCode::OK, headers: Default::default(), body: body.into() };
        assert_eq!(read::<Page<Manager>>(&reply).unwrap().items[0].target_size, 2);
    }
}
