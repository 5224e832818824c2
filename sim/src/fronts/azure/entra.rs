//! Entra ID, which gives an access token for a client secret, a federated assertion or a managed identity.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::names;
use crate::cloud::{Call, Core, ErrorCode, Fault, Key, MARKER, World, serial};
use crate::fronts::Kind;

pub(super) const OPERATION: &str = "Token";
pub(super) const MANAGED_IDENTITY_PATH: &str = "/msi/token";
const CLIENT_PREFIX: &str = "7c1e52a9-04bd-4e37-";
const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ARM_SCOPES: [&str; 3] = [
    "https://management.azure.com/.default",
    "https://management.azure.com//.default",
    "https://management.core.windows.net//.default",
];

type Form = BTreeMap<String, String>;

/// A status, an OAuth error, an AADSTS number and a message.
struct Refusal(StatusCode, &'static str, u32, &'static str);

const BAD_SECRET: Refusal =
    Refusal(StatusCode::UNAUTHORIZED, "invalid_client", 7_000_215, "Invalid client secret provided.");

pub(super) fn routes(core: &Arc<Core>, arm_url: &str) -> Router {
    let (core, own_scope) = (core.clone(), format!("{arm_url}/.default"));
    let handler = move |Path(tenant), body| handle(core, own_scope, tenant, body);
    Router::new().route("/{tenant}/oauth2/v2.0/token", post(handler))
}

/// A host's managed identity endpoint, as `IDENTITY_ENDPOINT` names one. Its `IDENTITY_HEADER` is the secret
/// of the key that the host acts as.
pub(super) fn managed_identity_routes(core: &Arc<Core>) -> Router {
    let core = core.clone();
    let handler = move |Query(query), headers| handle_managed_identity(core, query, headers);
    Router::new().route(MANAGED_IDENTITY_PATH, get(handler))
}

/// A GUID that holds the sixteen digits of the key's ID.
pub(super) fn client_id(key: &Key) -> String {
    let digits = key.id.trim_start_matches("SIMK").to_lowercase();
    let (high, low) = digits.split_at_checked(4).unwrap_or_default();
    format!("{CLIENT_PREFIX}{high}-{low}")
}

/// A service account's token, as a cluster that is federated with this key's application issues it.
pub(super) fn assertion(key: &Key) -> String {
    let claims = json!({"aud": "api://AzureADTokenExchange", "sub": "system:serviceaccount:default:pools"});
    let parts =
        [json!({"alg": "RS256", "typ": "JWT"}).to_string(), claims.to_string(), names::guid(&key.secret)];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}

/// Whose access token this is. Unlike a real one, it stops working as soon as its key is revoked.
pub(super) fn bearer<'a>(world: &'a World, authorization: &str) -> Option<&'a Key> {
    let (client_id, _) = authorization.strip_prefix("Bearer access.")?.split_once('.')?;
    key(world, client_id)
}

pub(super) fn spell(fault: Fault, call: &Call) -> Response {
    match fault {
        // Permissions are ARM's business: a client that has none still gets its token.
        Fault::Forbidden if call.account.is_some() => grant(&call.params),
        Fault::Forbidden | Fault::BadCredentials => BAD_SECRET.into_response(),
        Fault::ExpiredCredentials => {
            let message = "The provided client secret keys are expired.";
            Refusal(StatusCode::UNAUTHORIZED, "invalid_client", 7_000_222, message).into_response()
        }
        Fault::Throttle { retry_after } => {
            let message = "The tenant is being throttled.";
            let wait = retry_after.map(|wait| [("retry-after", wait.as_secs().to_string())]);
            (wait, Refusal(StatusCode::TOO_MANY_REQUESTS, "temporarily_unavailable", 90_055, message))
                .into_response()
        }
        _ => {
            let message = "A transient error has occurred. Please try again.";
            Refusal(StatusCode::SERVICE_UNAVAILABLE, "temporarily_unavailable", 90_033, message)
                .into_response()
        }
    }
}

async fn handle(core: Arc<Core>, own_scope: String, tenant: String, body: Bytes) -> Response {
    let mut form: Form = url::form_urlencoded::parse(&body).into_owned().collect();
    let account = authenticate(&core.lock(), &own_scope, &tenant, &form);
    form.retain(|name, _| name != "client_secret" && name != "client_assertion");
    let call = Call {
        account: account.as_ref().ok().cloned(),
        params: form.clone(),
        ..Call::new(Kind::Aks, OPERATION)
    };
    core.serve(call, |_| account.map(|_| grant(&form)).into_response()).await
}

async fn handle_managed_identity(core: Arc<Core>, query: Form, headers: HeaderMap) -> Response {
    let field = |name: &str| query.get(name).map_or("", String::as_str);
    let account = key(&core.lock(), field("client_id"))
        .filter(|key| headers.get("x-identity-header").is_some_and(|header| *header == key.secret))
        .map(|key| key.account.clone());
    let token = json!({
        "token_type": "Bearer",
        "access_token": access_token(field("client_id")),
        "expires_on": (jiff::Timestamp::now().as_second() + 86_400).to_string(),
        "resource": field("resource"),
    });
    let call =
        Call { account: account.clone(), params: query, ..Call::new(Kind::Aks, "ManagedIdentityToken") };
    core.serve(call, |_| account.map(|_| Json(token)).ok_or(StatusCode::BAD_REQUEST).into_response()).await
}

fn authenticate(world: &World, own_scope: &str, tenant: &str, form: &Form) -> Result<String, Refusal> {
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    let bad = |error, number, message| Refusal(StatusCode::BAD_REQUEST, error, number, message);
    if field("grant_type") != "client_credentials" {
        return Err(bad("unsupported_grant_type", 70_003, "The app requested an unsupported grant type."));
    }
    if field("scope") != own_scope && !ARM_SCOPES.contains(&field("scope")) {
        return Err(bad("invalid_scope", 70_011, "The provided value for 'scope' is not valid."));
    }
    let key = key(world, field("client_id"))
        .filter(|key| names::tenant(&key.account).eq_ignore_ascii_case(tenant))
        .ok_or(bad("unauthorized_client", 700_016, "The application was not found in the directory."))?;
    if field("client_assertion_type") == JWT_BEARER {
        if field("client_assertion") != assertion(key) {
            let message = "No matching federated identity record found for presented assertion.";
            return Err(Refusal(StatusCode::UNAUTHORIZED, "invalid_client", 70_021, message));
        }
    } else if field("client_secret") != key.secret {
        return Err(BAD_SECRET);
    }
    Ok(key.account.clone())
}

fn key<'a>(world: &'a World, client_id: &str) -> Option<&'a Key> {
    let digits = client_id.strip_prefix(CLIENT_PREFIX)?.replace('-', "").to_uppercase();
    world.accounts.key(&format!("SIMK{digits}"))
}

fn access_token(client_id: &str) -> String {
    format!("access.{client_id}.{MARKER}{}", serial())
}

fn grant(form: &Form) -> Response {
    let token = access_token(&form["client_id"]);
    Json(json!({"token_type": "Bearer", "expires_in": 3599, "ext_expires_in": 3599, "access_token": token}))
        .into_response()
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, error, number, message) = self;
        let code = format!("AADSTS{number}");
        let body = json!({"error": error, "error_description": format!("{code}: {message}"), "error_codes": [number]});
        (status, Extension(ErrorCode(code)), Json(body)).into_response()
    }
}
