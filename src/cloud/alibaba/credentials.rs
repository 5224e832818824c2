//! An access key, or the short-lived keys that RRSA gives a pod. The metadata service is never asked.

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::fault::Refusal;
use super::service::Service;
use super::signer::{self, Key};
use crate::cloud::http::send;
use crate::cloud::{Secret, setting};
use crate::model::Fault;

const KEY_NAMES: [&str; 2] = ["ALIBABA_CLOUD_ACCESS_KEY_ID", "ALIBABA_CLOUD_ACCESS_KEY_SECRET"];
const OLDER_KEY_NAMES: [&str; 2] = ["ALIYUN_ACCESS_KEY_ID", "ALIYUN_ACCESS_KEY_SECRET"];
const SECURITY_TOKEN: &str = "ALIBABA_CLOUD_SECURITY_TOKEN";
const ROLE_ARN: &str = "ALIBABA_CLOUD_ROLE_ARN";
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(5);

pub enum Credentials {
    Key(Key),
    Role(Role),
}

impl Credentials {
    pub fn from_secret(secret: &Secret) -> Result<Self, Fault> {
        let [id, key] = key_names(|name| secret.get(name).is_some()).unwrap_or(KEY_NAMES);
        Ok(Self::Key(Key {
            id: secret.require(id)?.to_owned(),
            secret: secret.require(key)?.to_owned(),
            token: secret.get(SECURITY_TOKEN).map(str::to_owned),
        }))
    }

    /// A key comes before a role, as in Alibaba's SDKs.
    pub fn from_env() -> Result<Self, Fault> {
        let require = |name| setting(name).ok_or_else(|| Fault::credentials(format!("{name} is not set")));
        if let Some([id, key]) = key_names(|name| setting(name).is_some()) {
            let token = setting(SECURITY_TOKEN);
            return Ok(Self::Key(Key { id: require(id)?, secret: require(key)?, token }));
        }
        let neither = || Fault::credentials(format!("neither {} nor {ROLE_ARN} is set", KEY_NAMES[0]));
        Ok(Self::Role(Role {
            arn: setting(ROLE_ARN).ok_or_else(neither)?,
            provider: require("ALIBABA_CLOUD_OIDC_PROVIDER_ARN")?,
            token_file: require("ALIBABA_CLOUD_OIDC_TOKEN_FILE")?,
            session: Mutex::default(),
        }))
    }

    pub async fn key(&self, region: &str) -> Result<Key, Fault> {
        match self {
            Self::Key(key) => Ok(key.clone()),
            Self::Role(role) => role.key(region).await,
        }
    }

    /// Drops a session that the cloud has turned down before its time, unless another is being fetched.
    pub fn forget(&self) {
        if let Self::Role(role) = self
            && let Ok(mut session) = role.session.try_lock()
        {
            *session = None;
        }
    }
}

/// What [`Credentials::from_env`] goes by.
pub fn ambient_source() -> String {
    match (key_names(|name| setting(name).is_some()), setting(ROLE_ARN)) {
        (Some([id, _]), _) => format!("the key in {id}"),
        (None, Some(role)) => format!("the OIDC token for {role}"),
        (None, None) => "the environment".to_owned(),
    }
}

/// The pair of names that is in use. Halves of different pairs are never put together.
fn key_names(is_set: impl Fn(&str) -> bool) -> Option<[&'static str; 2]> {
    [KEY_NAMES, OLDER_KEY_NAMES].into_iter().find(|names| names.iter().any(|name| is_set(name)))
}

pub struct Role {
    arn: String,
    provider: String,
    token_file: String,
    session: Mutex<Option<Session>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Session {
    #[serde(flatten)]
    key: Key,
    expiration: Timestamp,
}

impl Role {
    async fn key(&self, region: &str) -> Result<Key, Fault> {
        let mut session = self.session.lock().await;
        let renewal = Timestamp::now() + RENEWAL_MARGIN;
        match session.as_ref().filter(|session| session.expiration > renewal) {
            Some(session) => Ok(session.key.clone()),
            None => Ok(session.insert(self.assume(region).await?).key.clone()),
        }
    }

    async fn assume(&self, region: &str) -> Result<Session, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Assumed {
            credentials: Session,
        }
        const ACTION: &str = "AssumeRoleWithOIDC";

        // The kubelet rotates the token, so it is read each time.
        let token = std::fs::read_to_string(&self.token_file)
            .map_err(|error| Fault::credentials(format!("cannot read {}: {error}", self.token_file)))?;
        let endpoint = Service::Sts.endpoint(region)?;
        let request = endpoint.request(Method::POST, endpoint.url([])).query(&[
            ("Action", ACTION),
            ("Format", "JSON"),
            ("Timestamp", &signer::date(Timestamp::now())),
            ("Version", Service::Sts.version()),
        ]);
        // In the body, since proxies log URLs.
        let request = request.form(&[
            ("OIDCProviderArn", self.provider.as_str()),
            ("OIDCToken", token.trim()),
            ("RoleArn", &self.arn),
            ("RoleSessionName", "machinepool"),
        ]);
        send(super::CLOUD, ACTION, request, |reply| match Refusal::of(&reply) {
            Some(refusal) => Err(refusal.of_credentials()),
            None => reply.json().map(|assumed: Assumed| assumed.credentials),
        })
        .await
    }
}
