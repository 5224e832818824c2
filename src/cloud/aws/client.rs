//! SDK clients for one region and one identity.

use std::collections::HashSet;

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_sdk_autoscaling::config::interceptors::BeforeDeserializationInterceptorContextMut;
use aws_sdk_autoscaling::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_autoscaling::error::BoxError;
use aws_smithy_types::body::SdkBody;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::ec2::Aliases;
use super::eks::OwnUpdates;
use super::fault::send;
use super::session::Session;
use super::triggers::RecentTriggers;
use crate::cloud::Secret;
use crate::cloud::call::{LARGEST_REPLY, in_time};
use crate::cloud::shortage::Shortages;
use crate::model::{Fault, Lookup, Reading};

const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";

/// The operator's own settings and identity. All clients share its connections and trust roots.
static AMBIENT: OnceCell<SdkConfig> = OnceCell::const_new();

pub struct Client {
    pub region: String,
    pub aliases: Aliases,
    pub session: Session,
    pub own_updates: OwnUpdates,
    pub shortages: Shortages,
    pub recent_triggers: RecentTriggers,
    /// The group names that AWS rejected the last time it was asked for them.
    pub rejected_names: Mutex<HashSet<String>>,
    keys: Option<Credentials>,
    role: Option<Role>,
    services: OnceCell<Services>,
    account: OnceCell<String>,
}

struct Role {
    arn: String,
    external_id: Option<String>,
}

pub struct Services {
    pub autoscaling: aws_sdk_autoscaling::Client,
    pub eks: aws_sdk_eks::Client,
    pub sts: aws_sdk_sts::Client,
    /// For EC2 and IAM, which are called without an SDK.
    pub config: SdkConfig,
}

impl Services {
    fn new(config: SdkConfig) -> Self {
        let autoscaling = aws_sdk_autoscaling::config::Builder::from(&config).interceptor(BoundedReplies);
        let eks = aws_sdk_eks::config::Builder::from(&config).interceptor(BoundedReplies);
        let sts = aws_sdk_sts::config::Builder::from(&config).interceptor(BoundedReplies);
        Self {
            autoscaling: aws_sdk_autoscaling::Client::from_conf(autoscaling.build()),
            eks: aws_sdk_eks::Client::from_conf(eks.build()),
            sts: aws_sdk_sts::Client::from_conf(sts.build()),
            config,
        }
    }
}

impl Client {
    pub fn new(region: &str, secret: Option<&Secret>) -> Result<Self, Fault> {
        let role = secret.and_then(|secret| {
            let external_id = secret.get("AWS_EXTERNAL_ID").map(str::to_owned);
            Some(Role { arn: secret.get("AWS_ROLE_ARN")?.to_owned(), external_id })
        });
        // A Secret with a role alone has it assumed by the operator's own identity.
        let has_keys = |secret: &Secret| secret.get(KEY_ID).or(secret.get(SECRET_KEY)).is_some();
        let with_keys = secret.filter(|secret| role.is_none() || has_keys(secret));
        let keys = with_keys.map(keys).transpose()?;
        Ok(Self {
            region: region.to_owned(),
            aliases: Aliases::default(),
            session: Session::default(),
            own_updates: OwnUpdates::default(),
            shortages: Shortages::default(),
            recent_triggers: RecentTriggers::default(),
            rejected_names: Mutex::default(),
            keys,
            role,
            services: OnceCell::new(),
            account: OnceCell::new(),
        })
    }

    pub async fn services(&self) -> &Services {
        self.services.get_or_init(|| async { Services::new(self.config().await) }).await
    }

    async fn config(&self) -> SdkConfig {
        let region = Region::new(self.region.clone());
        // The SDK must not retry: a removal that is sent twice lowers the target twice.
        let ambient = aws_config::defaults(BehaviorVersion::latest()).retry_config(RetryConfig::disabled());
        // Its region is where a web identity is exchanged. The environment's comes first, and EKS sets one, so
        // that the first pool's mistyped region does not break every pool.
        let home =
            RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new()).or_else(region.clone());
        let ambient = AMBIENT.get_or_init(|| Box::pin(ambient.region(home).load())).await;
        let mut config = ambient.to_builder().region(region);
        if let Some(keys) = &self.keys {
            config = config.credentials_provider(SharedCredentialsProvider::new(keys.clone()));
        }
        let config = config.build();
        let Some(role) = &self.role else { return config };
        let mut assumed =
            AssumeRoleProvider::builder(&role.arn).session_name("machinepool").configure(&config);
        if let Some(external_id) = &role.external_id {
            assumed = assumed.external_id(external_id);
        }
        config
            .into_builder()
            .credentials_provider(SharedCredentialsProvider::new(Box::pin(assumed.build()).await))
            .build()
    }

    /// The reading for a group that AWS does not have.
    pub async fn missing(&self, group: &str) -> Reading {
        let account = self.account().await?.to_owned();
        let message = format!("Account {account} has no {group} in {}", self.region);
        Ok(Lookup::Missing { account, message })
    }

    /// The account that the credentials lead to. It takes no permission to ask.
    async fn account(&self) -> Result<&str, Fault> {
        let ask = || async {
            let identity =
                send("GetCallerIdentity", self.services().await.sts.get_caller_identity().send()).await?;
            identity
                .account
                .ok_or_else(|| Fault::unreachable("GetCallerIdentity: the reply names no account"))
        };
        in_time("the account's ID", self.account.get_or_try_init(ask)).await.map(String::as_str)
    }
}

#[cfg(test)]
impl Client {
    /// A client that takes nothing from the environment.
    pub fn at(endpoint: &str, region: &'static str, key_id: &str, secret_key: &str) -> Self {
        let keys = SharedCredentialsProvider::new(Credentials::new(key_id, secret_key, None, None, "test"));
        let config = SdkConfig::builder().behavior_version(BehaviorVersion::latest()).endpoint_url(endpoint);
        let config = config.region(Region::new(region)).credentials_provider(keys).build();
        Self { services: Services::new(config).into(), ..Self::new(region, None).unwrap() }
    }
}

fn keys(secret: &Secret) -> Result<Credentials, Fault> {
    let (id, key) = (secret.require(KEY_ID)?, secret.require(SECRET_KEY)?);
    Ok(Credentials::new(id, key, secret.get("AWS_SESSION_TOKEN").map(str::to_owned), None, "credentialsRef"))
}

/// The SDK would otherwise read a reply of any size into memory.
#[derive(Debug)]
pub struct BoundedReplies;

impl Intercept for BoundedReplies {
    fn name(&self) -> &'static str {
        "BoundedReplies"
    }

    fn modify_before_deserialization(
        &self,
        context: &mut BeforeDeserializationInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let response = context.response_mut();
        *response.body_mut() =
            SdkBody::from_body_1_x(http_body_util::Limited::new(response.take_body(), LARGEST_REPLY));
        Ok(())
    }
}
