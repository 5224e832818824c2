//! Calls to Compute Engine and GKE, for one project and one identity.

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
use crate::cloud::{Depth, Secret};
use crate::model::{Fault, FaultKind};

/// Half of the 1,500 that Google once published for a project. A project's own quota may differ.
const READS_A_MINUTE: u32 = 750;
const READS_AT_ONCE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Compute,
    Container,
}

pub struct Client {
    pub project: String,
    compute: Endpoint,
    container: Endpoint,
    identity: Identity,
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

    /// All of a Compute Engine collection that passes the filter.
    pub async fn list<T: DeserializeOwned>(
        &self,
        call: &'static str,
        path: &[&str],
        filter: Option<&str>,
    ) -> Result<Vec<T>, Fault> {
        all_pages(|token: Option<String>| async move {
            let query = [("filter", filter), ("pageToken", token.as_deref())];
            let page: Page<T> = self.send(call, self.get(Api::Compute, path).query(&query)).await?;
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
        let answer = http::send(call, request.headers(self.identity.headers().await?), read).await;
        if answer.as_ref().is_err_and(|fault| fault.kind == FaultKind::Credentials) {
            self.identity.forget();
        }
        answer
    }
}

fn read<T: DeserializeOwned>(reply: &Reply) -> Result<T, Fault> {
    match error_in(reply) {
        Some(error) => Err(error.fault(reply.fault_kind())),
        None if reply.status.is_success() => reply.json(),
        None => Err(Fault::new(reply.fault_kind(), reply.status.to_string())),
    }
}

fn error_in(reply: &Reply) -> Option<Error> {
    #[derive(Deserialize)]
    struct Failure {
        error: Error,
    }
    if reply.status.is_success() { None } else { reply.json().ok().map(|it: Failure| it.error) }
}

/// Runs reads a few at a time, so that one which hangs holds up no other.
pub async fn side_by_side<T, Read: Future<Output = ()>>(items: Vec<T>, read: impl FnMut(T) -> Read) {
    futures::stream::iter(items).for_each_concurrent(READS_AT_ONCE, read).await;
}
