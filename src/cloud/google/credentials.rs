//! Whom calls are made as: the key in a pool's Secret, or else the operator's own identity.
//!
//! The library's errors can quote a key or a reply, so all that is passed on is the token service's refusal.

use google_cloud_auth::credentials::{Builder, CacheableResource, Credentials, service_account};
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::cloud::Secret;
use crate::cloud::call::unpaced_call;
use crate::model::Fault;

pub const KEY_FILE: &str = "credentials.json";
/// All that is taken from a Secret's key file. Its other fields name URLs.
const KEY_FIELDS: [&str; 4] = ["client_email", "private_key_id", "private_key", "project_id"];

pub struct Identity {
    key: Option<Value>,
    credentials: Mutex<Option<Credentials>>,
}

impl Identity {
    pub fn new(secret: Option<&Secret>) -> Result<Self, Fault> {
        let key = secret.map(|secret| service_account_key(secret.require(KEY_FILE)?)).transpose()?;
        Ok(Self { key, credentials: Mutex::default() })
    }

    pub async fn headers(&self) -> Result<HeaderMap, Fault> {
        unpaced_call(super::CLOUD, "Getting a token", async {
            match self.credentials()?.headers(http::Extensions::new()).await {
                Ok(CacheableResource::New { data, .. }) => Ok(data),
                Err(error) if error.is_transient() => {
                    Err(Fault::unreachable("the metadata server or the token service is not available"))
                }
                // After a refusal, the library never asks again.
                other => {
                    self.forget();
                    let words = other.err().and_then(|error| refusal(&error));
                    Err(words.map_or_else(|| self.unusable(), Fault::credentials))
                }
            }
        })
        .await
    }

    /// Has the next call load the credentials anew, and get another token.
    pub fn forget(&self) {
        *self.credentials.lock() = None;
    }

    fn credentials(&self) -> Result<Credentials, Fault> {
        let mut loaded = self.credentials.lock();
        let credentials = match (loaded.take(), &self.key) {
            (Some(credentials), _) => Ok(credentials),
            (None, Some(key)) => service_account::Builder::new(key.clone()).build(),
            (None, None) => Builder::default().build(),
        };
        Ok(loaded.insert(credentials.map_err(|_| self.unusable())?).clone())
    }

    fn unusable(&self) -> Fault {
        Fault::credentials(match self.key {
            Some(_) => "the service account key is incomplete or damaged",
            None => "the application default credentials cannot be read, or were refused",
        })
    }
}

/// The OAuth error in a reply that the library quotes.
fn refusal(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    #[derive(Deserialize)]
    struct Refusal {
        error: String,
        error_description: Option<String>,
    }
    std::iter::successors(Some(error), |error| error.source()).find_map(|cause| {
        let text = cause.to_string();
        let mut quoted = serde_json::Deserializer::from_str(&text[text.find('{')?..]);
        let Refusal { error, error_description } = Refusal::deserialize(&mut quoted).ok()?;
        Some(Vec::from_iter([error].into_iter().chain(error_description)).join(": "))
    })
}

/// Other types of credentials can name a URL, a file or a command, and so are the operator's to set.
fn service_account_key(file: &str) -> Result<Value, Fault> {
    let mut fields: Map<String, Value> = serde_json::from_str(file).unwrap_or_default();
    if fields.get("type").is_none_or(|kind| kind != "service_account") {
        return Err(Fault::credentials(format!("{KEY_FILE} in the Secret is not a service account key")));
    }
    fields.retain(|name, _| KEY_FIELDS.contains(&name.as_str()));
    Ok(fields.into())
}
