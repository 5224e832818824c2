//! SDK clients for one region and one identity.

use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_sdk_autoscaling::config::interceptors::BeforeDeserializationInterceptorContextMut;
use aws_sdk_autoscaling::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_autoscaling::error::BoxError;
use aws_smithy_types::body::SdkBody;
use tokio::sync::OnceCell;

use super::fault::send;
use crate::cloud::Secret;
use crate::cloud::call::LARGEST_REPLY;
use crate::model::Fault;

/// The operator's own settings and identity. All clients share its connections and trust roots.
static AMBIENT: OnceCell<SdkConfig> = OnceCell::const_new();

pub struct Client {
    pub region: String,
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
    sts: aws_sdk_sts::Client,
}

impl Client {
    pub fn new(region: &str, secret: Option<&Secret>) -> Result<Self, Fault> {
        let role = secret.and_then(|secret| {
            let external_id = secret.get("AWS_EXTERNAL_ID").map(str::to_owned);
            Some(Role { arn: secret.get("AWS_ROLE_ARN")?.to_owned(), external_id })
        });
        // A Secret with a role alone has it assumed by the operator's own identity.
        let with_keys = secret.filter(|secret| role.is_none() || secret.get("AWS_ACCESS_KEY_ID").is_some());
        let keys = with_keys.map(keys).transpose()?;
        Ok(Self {
            region: region.to_owned(),
            keys,
            role,
            services: OnceCell::new(),
            account: OnceCell::new(),
        })
    }

    pub async fn services(&self) -> &Services {
        let connect = || async {
            let config = self.config().await;
            let autoscaling = aws_sdk_autoscaling::config::Builder::from(&config).interceptor(BoundedReplies);
            let sts = aws_sdk_sts::config::Builder::from(&config).interceptor(BoundedReplies);
            Services {
                autoscaling: aws_sdk_autoscaling::Client::from_conf(autoscaling.build()),
                sts: aws_sdk_sts::Client::from_conf(sts.build()),
            }
        };
        self.services.get_or_init(connect).await
    }

    async fn config(&self) -> SdkConfig {
        let region = Region::new(self.region.clone());
        // The SDK must not retry: a removal that is sent twice lowers the target twice.
        let ambient = aws_config::defaults(BehaviorVersion::latest()).retry_config(RetryConfig::disabled());
        let ambient = AMBIENT.get_or_init(|| Box::pin(ambient.region(region.clone()).load())).await;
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

    /// The account that the credentials lead to. It takes no permission to ask.
    pub async fn account(&self) -> Result<&str, Fault> {
        let ask = || async {
            let identity =
                send("GetCallerIdentity", self.services().await.sts.get_caller_identity().send()).await?;
            identity
                .account
                .ok_or_else(|| Fault::unreachable("GetCallerIdentity: the reply names no account"))
        };
        self.account.get_or_try_init(ask).await.map(String::as_str)
    }
}

fn keys(secret: &Secret) -> Result<Credentials, Fault> {
    let (id, key) = (secret.require("AWS_ACCESS_KEY_ID")?, secret.require("AWS_SECRET_ACCESS_KEY")?);
    Ok(Credentials::new(id, key, secret.get("AWS_SESSION_TOKEN").map(str::to_owned), None, "credentialsRef"))
}

/// The SDK would otherwise read a reply of any size into memory.
#[derive(Debug)]
struct BoundedReplies;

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
