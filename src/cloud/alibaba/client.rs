//! Signed RPC calls to one region, with one set of credentials.

use jiff::Timestamp;
use reqwest::header::{ACCEPT, CONTENT_LENGTH};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::OnceCell;
use url::Position;

use super::credentials::Credentials;
use super::fault::Refusal;
use super::params::Params;
use super::service::Service;
use super::signer;
use crate::cloud::Secret;
use crate::cloud::call::in_time;
use crate::cloud::http::{Reply, send};
use crate::model::{Fault, FaultKind};

pub struct Client {
    pub region: String,
    credentials: Credentials,
    account: OnceCell<String>,
}

impl Client {
    pub fn new(region: &str, secret: Option<&Secret>) -> Result<Self, Fault> {
        // It goes into host names, and one from the command line has not met the schema.
        // With a prefix of oss, that host would be someone's bucket.
        if region.starts_with("oss")
            || !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return Err(Fault::refused(format!("{region:?} is not a region")));
        }
        let credentials = secret.map_or_else(Credentials::from_env, Credentials::from_secret)?;
        Ok(Self { region: region.to_owned(), credentials, account: OnceCell::new() })
    }

    /// ESS's replies do not say whose a group is.
    pub async fn account(&self) -> Result<&str, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Identity {
            account_id: String,
        }
        let ask = || async {
            let identity: Identity = self.call(Service::Sts, "GetCallerIdentity", Params::default()).await?;
            Ok(identity.account_id)
        };
        in_time("the account's ID", self.account.get_or_try_init(ask)).await.map(String::as_str)
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        service: Service,
        action: &'static str,
        params: Params,
    ) -> Result<T, Fault> {
        self.exchange(service, action, params, |reply| match Refusal::of(&reply) {
            Some(refusal) => Err(refusal.fault()),
            None => reply.json_without_nulls(),
        })
        .await
    }

    /// A write to ESS whose reply says nothing.
    pub async fn write(&self, action: &'static str, params: Params) -> Result<(), Fault> {
        self.call(Service::Ess, action, params).await.map(|IgnoredAny| ())
    }

    /// A write to ESS that gives nothing if it is refused with the code `done_already`.
    pub async fn write_unless<T: DeserializeOwned>(
        &self,
        action: &'static str,
        params: Params,
        done_already: &str,
    ) -> Result<Option<T>, Fault> {
        self.exchange(Service::Ess, action, params, |reply| match Refusal::of(&reply) {
            Some(refusal) if refusal.code == done_already => Ok(None),
            Some(refusal) => Err(refusal.fault()),
            None => reply.json_without_nulls().map(Some),
        })
        .await
    }

    async fn exchange<T>(
        &self,
        service: Service,
        action: &'static str,
        params: Params,
        read: impl FnOnce(Reply) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let answer = send(super::CLOUD, action, self.request(service, action, params).await?, read).await;
        if matches!(answer, Err(Fault { kind: FaultKind::Credentials, .. })) {
            self.credentials.forget();
        }
        answer
    }

    async fn request(&self, service: Service, action: &str, params: Params) -> Result<RequestBuilder, Fault> {
        let key = in_time("credentials", self.credentials.key(&self.region)).await?;
        let endpoint = service.endpoint(&self.region)?;
        // A host may serve many regions, so every call names ours.
        let (mut url, query) = (endpoint.url([]), params.with("RegionId", &self.region).query());
        url.set_query(Some(&query));
        let unsigned = signer::Request {
            host: &url[Position::BeforeHost..Position::AfterPort],
            action,
            version: service.version(),
            query: &query,
            time: Timestamp::now(),
            nonce: &uuid::Uuid::new_v4().simple().to_string(),
        };
        let headers = unsigned.sign(&key);
        let request =
            endpoint.request(Method::POST, url).header(ACCEPT, "application/json").header(CONTENT_LENGTH, 0);
        Ok(headers.into_iter().fold(request, |request, (name, value)| request.header(name, value)))
    }
}
