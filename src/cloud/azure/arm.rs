//! Addresses in one subscription, and authenticated calls to them.

use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::block::CLUSTERS;
use super::credentials::Credentials;
use super::fault;
use super::limits::{self, Limit, Patience};
use crate::api::block::aks::Aks;
use crate::cloud::Secret;
use crate::cloud::call::all_pages;
use crate::cloud::http::{self, Endpoint, Reply};
use crate::cloud::setting;
use crate::model::Fault;

const PUBLIC_CLOUD: &str = "https://management.azure.com";
const AKS_API_VERSION: &str = "2026-09-01";

pub struct Arm {
    /// In lower case.
    pub subscription: String,
    pub endpoint: Endpoint,
    aks_api_version: String,
    credentials: Credentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    value: Vec<T>,
    next_link: Option<String>,
}

impl Arm {
    pub fn new(subscription: &str, secret: Option<&Secret>) -> Result<Self, Fault> {
        let endpoint = Endpoint::from_env("MACHINEPOOL_AZURE_ENDPOINT", PUBLIC_CLOUD)?;
        Ok(Self {
            subscription: subscription.to_ascii_lowercase(),
            aks_api_version: setting("MACHINEPOOL_AZURE_API_VERSION").unwrap_or(AKS_API_VERSION.into()),
            credentials: Credentials::new(secret, endpoint.url([".default"]).into())?,
            endpoint,
        })
    }

    /// A path below the subscription.
    pub fn url(&self, path: &[&str], api_version: &str) -> Url {
        let mut url = self.endpoint.url([&["subscriptions", &self.subscription], path].concat());
        url.query_pairs_mut().append_pair("api-version", api_version);
        url
    }

    pub fn clusters_url(&self) -> Url {
        self.url(&CLUSTERS, &self.aks_api_version)
    }

    pub fn cluster_url(&self, block: &Aks, below: &[&str]) -> Url {
        let path = [&["resourceGroups", &block.resource_group][..], &CLUSTERS, &[&block.cluster], below];
        self.url(&path.concat(), &self.aks_api_version)
    }

    pub fn agent_pool_url(&self, block: &Aks, below: &[&str]) -> Url {
        self.cluster_url(block, &[&["agentPools", &block.agent_pool], below].concat())
    }

    /// Counts a call against a limit of its own. Every read also counts against [`Limit::Reads`].
    pub async fn admit(&self, limit: Limit, patience: Patience) -> Result<(), Fault> {
        limits::admit(&self.subscription, limit, patience).await
    }

    pub async fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Fault> {
        let request = self.endpoint.request(method, url).header("accept", "application/json");
        Ok(request.bearer_auth(self.credentials.token().await?))
    }

    /// `read` gets the reply whatever its status.
    pub async fn get<T>(
        &self,
        operation: &'static str,
        url: Url,
        patience: Patience,
        read: impl FnOnce(Reply) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.admit(Limit::Reads, patience).await?;
        http::send(super::CLOUD, operation, self.request(Method::GET, url).await?, read).await
    }

    /// Nothing, only if ARM itself says that there is no such resource.
    pub async fn find<T: DeserializeOwned>(
        &self,
        operation: &'static str,
        url: Url,
        patience: Patience,
    ) -> Result<Option<T>, Fault> {
        let read = |reply| match fault::is_absence(&reply) {
            true => Ok(None),
            false => fault::check(reply)?.json_without_nulls().map(Some),
        };
        self.get(operation, url, patience, read).await
    }

    /// Each page counts against `limit`.
    pub async fn list<T: DeserializeOwned>(
        &self,
        operation: &'static str,
        first: Url,
        limit: Option<Limit>,
        patience: Patience,
    ) -> Result<Vec<T>, Fault> {
        self.list_and_note(operation, first, limit, patience, |_| {}).await
    }

    /// `note` sees the reply for each page, whatever its status.
    pub async fn list_and_note<T: DeserializeOwned>(
        &self,
        operation: &'static str,
        first: Url,
        limit: Option<Limit>,
        patience: Patience,
        note: impl Fn(&Reply),
    ) -> Result<Vec<T>, Fault> {
        let read = |reply: Reply| {
            note(&reply);
            if reply.status == StatusCode::NOT_FOUND {
                // What is listed here was seen a moment ago. The next read tells whether it is gone.
                return Err(Fault::unreachable(fault::of_reply(&reply).message));
            }
            let Page { value, next_link } = fault::check(reply)?.json_without_nulls()?;
            let next = next_link.filter(|link| !link.is_empty()).map(|link| self.endpoint.link(&link));
            Ok((value, next.transpose()?))
        };
        let (first, limit) = (&first, &limit);
        all_pages(|next: Option<Url>| async move {
            if let Some(limit) = limit {
                self.admit(limit.clone(), patience).await?;
            }
            self.get(operation, next.unwrap_or_else(|| first.clone()), patience, read).await
        })
        .await
    }
}
