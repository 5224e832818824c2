//! Reads and writes Kubernetes.

mod attachments;
mod autoscaler;
mod error;
mod events;
mod index;
mod marks;
mod nodes;
mod pools;
pub mod queries;
mod secrets;
mod slim;
mod workloads;

use std::fmt::Debug;

use futures::{Stream, StreamExt};
use kube::api::ListParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Config, Resource};
use serde::de::DeserializeOwned;

pub use autoscaler::{AutoscalerStatus, ConfigMapName};
pub use error::Error;
pub use index::{NodeChange, NodeIndex};
pub use pools::Precondition;
pub use secrets::Secrets;

use self::error::request;

/// Small, since a page is held in memory as text, and a Node can be tens of kilobytes.
const PAGE: u32 = 100;
/// A watch is renewed this often, which is also how soon one that has gone silent is noticed.
const WATCH_SECONDS: u32 = 30;

#[derive(Clone)]
pub struct Cluster {
    client: Client,
}

impl Cluster {
    pub fn new(mut config: Config) -> Result<Self, kube::Error> {
        // A disruption budget refuses with 429, which the client would keep retrying inside a pass.
        config.default_retry = false;
        Ok(Self { client: Client::try_from(config)? })
    }
}

/// A watch that starts again after any error, for ever.
fn watch<K>(api: Api<K>) -> impl Stream<Item = watcher::Event<K>> + Send
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let config = watcher::Config::default().page_size(PAGE).timeout(WATCH_SECONDS);
    watcher(api, config).default_backoff().filter_map(|event| async {
        event.inspect_err(|error| tracing::warn!(%error, "the watch of {} broke off", K::plural(&()))).ok()
    })
}

/// Lists a page at a time, and keeps only what `keep` makes of each object.
async fn list_all<K, T>(
    api: &Api<K>,
    params: ListParams,
    mut keep: impl FnMut(K) -> Option<T>,
) -> Result<Vec<T>, Error>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug,
{
    let (mut params, mut kept) = (params.limit(PAGE), Vec::new());
    loop {
        let page = request(format!("list {}", K::plural(&())), api.list(&params)).await?;
        kept.extend(page.items.into_iter().filter_map(&mut keep));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(kept);
        }
    }
}
