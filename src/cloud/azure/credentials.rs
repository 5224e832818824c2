//! Access tokens for ARM. `azure_identity` caches and renews them.

use std::sync::Arc;

use azure_core::credentials::TokenCredential;
use azure_core::error::ErrorKind;
use azure_core::http::{ClientOptions, RetryOptions};
use azure_identity::{
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
    ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
    WorkloadIdentityCredentialOptions,
};
use uuid::Uuid;

use super::fault;
use crate::cloud::call::{root_cause, unpaced_call};
use crate::cloud::{Secret, setting};
use crate::model::{Fault, FaultKind};

const TENANT_ID: &str = "AZURE_TENANT_ID";
pub const CLIENT_ID: &str = "AZURE_CLIENT_ID";
pub const CLIENT_SECRET: &str = "AZURE_CLIENT_SECRET";
pub const TOKEN_FILE: &str = "AZURE_FEDERATED_TOKEN_FILE";

type Source = Arc<dyn TokenCredential>;

pub struct Credentials {
    source: Source,
    scope: String,
}

impl Credentials {
    pub fn new(secret: Option<&Secret>, scope: String) -> Result<Self, Fault> {
        let source = match secret {
            Some(secret) => client_secret(
                secret.require(TENANT_ID)?,
                secret.require(CLIENT_ID)?,
                secret.require(CLIENT_SECRET)?,
            ),
            None => own_identity(),
        };
        Ok(Self { source: source?, scope })
    }

    pub async fn token(&self) -> Result<String, Fault> {
        let token = async { self.source.get_token(&[&self.scope], None).await.map_err(|it| classify(&it)) };
        Ok(unpaced_call(super::CLOUD, "Token", token).await?.token.secret().to_owned())
    }
}

/// The environment picks exactly one identity. One that fails never gives way to another.
fn own_identity() -> Result<Source, Fault> {
    if let Some(secret) = setting(CLIENT_SECRET) {
        let require = |name| setting(name).ok_or_else(|| Fault::credentials(format!("{name} is not set")));
        return client_secret(&require(TENANT_ID)?, &require(CLIENT_ID)?, &secret);
    }
    let source = if setting(TOKEN_FILE).is_some() {
        let credential_options = ClientAssertionCredentialOptions { client_options: no_retries() };
        let options = WorkloadIdentityCredentialOptions { credential_options, ..Default::default() };
        WorkloadIdentityCredential::new(Some(options)).map(|source| source as Source)
    } else {
        let user_assigned_id = setting(CLIENT_ID).map(UserAssignedId::ClientId);
        let options = ManagedIdentityCredentialOptions { user_assigned_id, client_options: no_retries() };
        ManagedIdentityCredential::new(Some(options)).map(|source| source as Source)
    };
    source.map_err(|error| Fault::credentials(error.to_string()))
}

fn client_secret(tenant: &str, client: &str, secret: &str) -> Result<Source, Fault> {
    // Errors quote both IDs, so a secret that was put under the wrong key must get no further.
    if let Some((key, _)) =
        [(TENANT_ID, tenant), (CLIENT_ID, client)].iter().find(|(_, id)| Uuid::try_parse(id).is_err())
    {
        return Err(Fault::credentials(format!("{key} is not a GUID")));
    }
    let options = ClientSecretCredentialOptions { client_options: no_retries() };
    let source = ClientSecretCredential::new(tenant, client.into(), secret.to_owned().into(), Some(options));
    Ok(source.map_err(|error| Fault::credentials(error.to_string()))?)
}

fn no_retries() -> ClientOptions {
    ClientOptions { retry: RetryOptions::none(), ..ClientOptions::default() }
}

/// Every failure comes as a credential error, around the one that says what happened.
fn classify(error: &azure_core::Error) -> Fault {
    let cause = error.downcast_ref::<azure_core::Error>().unwrap_or(error);
    let kind = match cause.kind() {
        ErrorKind::HttpResponse { status, .. } => match u16::from(*status) {
            429 => FaultKind::Throttled { retry_after: None },
            500.. => FaultKind::Unreachable,
            _ => FaultKind::Credentials,
        },
        ErrorKind::Connection | ErrorKind::Io => return Fault::unreachable(root_cause(cause)),
        ErrorKind::DataConversion => return unparsed(&cause.to_string()),
        _ => FaultKind::Credentials,
    };
    Fault::new(kind, fault::steady(&cause.to_string()))
}

/// The library cannot parse a refusal whose text has a line break, and quotes it instead. Only Entra's code is
/// taken from that, since any other reply may hold a token.
fn unparsed(complaint: &str) -> Fault {
    let Some((_, rest)) = complaint.split_once("\"AADSTS") else {
        return Fault::unreachable("the reply could not be read");
    };
    Fault::credentials(format!("AADSTS{}", rest.chars().take_while(char::is_ascii_digit).collect::<String>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_of_several_lines_is_still_about_credentials() {
        let error = serde_json::from_str::<&str>(r#""AADSTS7000215: Invalid.\r\nTrace ID: 1""#).unwrap_err();
        assert_eq!(classify(&error.into()), Fault::credentials("AADSTS7000215"));
    }
}
