//! HTTP for the clouds that are reached without an SDK.

use std::sync::LazyLock;
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;

use super::call::{LARGEST_REPLY, call, root_cause};
use crate::cloud::nulls::without_nulls;
use crate::model::{Fault, FaultKind};

/// It follows no redirect and repeats no request: either could take a token or a write where it should not go.
static CLIENT: LazyLock<Result<Client, Fault>> = LazyLock::new(|| {
    let builder = Client::builder().user_agent(concat!("machinepool/", env!("CARGO_PKG_VERSION")));
    let built = builder.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never()).build();
    built.map_err(|error| Fault::refused(format!("cannot set up HTTPS: {}", root_cause(&error))))
});

/// One API's address.
#[derive(Clone, Debug)]
pub struct Endpoint {
    client: Client,
    base: Url,
}

impl Endpoint {
    /// The address in the operator's environment `variable`, or else `default`.
    pub fn from_env(variable: &str, default: &str) -> Result<Self, Fault> {
        Self::new(super::setting(variable).as_deref().unwrap_or(default), variable)
    }

    /// `variable` is blamed for a bad address.
    pub fn new(address: &str, variable: &str) -> Result<Self, Fault> {
        let base = Url::parse(address).ok().filter(Url::has_host);
        let base = base.ok_or_else(|| Fault::refused(format!("{variable} is not a URL")))?;
        Ok(Self { client: CLIENT.clone()?, base })
    }

    /// Each segment is encoded, so a name cannot reach outside its place in the path.
    pub fn url<'s>(&self, segments: impl IntoIterator<Item = &'s str>) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    /// A link from a reply. It is refused unless it leads back here, since it is about to get our token.
    pub fn link(&self, link: &str) -> Result<Url, Fault> {
        let url = Url::parse(link).ok().filter(|url| url.origin() == self.base.origin());
        url.ok_or_else(|| {
            Fault::refused(format!("a link in the cloud's reply leads away from {}", self.base))
        })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// The error says nothing of the body, which may hold a token.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_json::from_slice(&self.body).map_err(|_| unreadable())
    }

    /// Like [`Reply::json`], but a field that is null counts as absent.
    pub fn json_without_nulls<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_json::from_value(without_nulls(self.json()?)).map_err(|_| unreadable())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.header(RETRY_AFTER.as_str())?.parse().ok().map(Duration::from_secs)
    }

    /// The class of a failure by its status alone, for an error code that the adapter does not know.
    pub fn fault_kind(&self) -> FaultKind {
        match self.status.as_u16() {
            401 => FaultKind::Credentials,
            403 => FaultKind::Permission,
            409 | 412 => FaultKind::Busy,
            429 => FaultKind::Throttled { retry_after: self.retry_after() },
            408 | 500.. => FaultKind::Unreachable,
            _ => FaultKind::Refused,
        }
    }
}

fn unreadable() -> Fault {
    Fault::unreachable("the reply could not be read")
}

/// Sends a request, within bounds of time and size. `read` gets the reply whatever its status.
pub async fn send<T>(
    cloud: &'static str,
    operation: &'static str,
    request: RequestBuilder,
    read: impl FnOnce(Reply) -> Result<T, Fault>,
) -> Result<T, Fault> {
    call(cloud, operation, async { read(receive(request).await?) }).await
}

async fn receive(request: RequestBuilder) -> Result<Reply, Fault> {
    let broken = |error: reqwest::Error| Fault::unreachable(root_cause(&error.without_url()));
    let mut response = request.send().await.map_err(broken)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        if body.len() + chunk.len() > LARGEST_REPLY {
            return Err(Fault::unreachable(format!("the reply is larger than {} MiB", LARGEST_REPLY >> 20)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
}
