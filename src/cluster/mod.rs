//! Reads and writes Kubernetes.

mod attachments;
mod autoscaler;
mod error;
mod events;
mod fittings;
mod hints;
mod index;
mod labels;
mod layout;
mod lease;
mod marks;
mod mirror;
mod node_view;
mod nodes;
mod pod_view;
mod pools;
pub mod queries;
mod schema;
mod secrets;
mod slim;
mod stored;
mod waits;
mod warning;
mod watch;
mod workloads;

use std::fmt::Debug;
use std::sync::Arc;

use kube::api::ListParams;
use kube::{Api, Client, Config, Resource};
use serde::de::DeserializeOwned;

pub use autoscaler::{AutoscalerStatus, ConfigMapName};
pub use error::Error;
pub use index::{NodeChange, NodeIndex};
pub use labels::pool_label;
pub use lease::{Election, Term};
pub use pools::Precondition;
pub use secrets::Secrets;
pub use stored::{Stored, Unreadable};
pub use waits::Waits;
pub use watch::{last_break_of_nodes, stuck_watch};
pub use workloads::NODES_AT_ONCE;

use self::error::request;
use self::events::{Outbox, outbox};
use self::marks::MarkedNodes;
use self::mirror::Listing;
use self::watch::PAGE;

#[derive(Clone)]
pub struct Cluster {
    client: Client,
    /// For the watches of drains, which may be quiet for minutes.
    watcher: Client,
    marked: MarkedNodes,
    outbox: Outbox,
}

impl Cluster {
    pub fn new(mut config: Config) -> Result<Self, kube::Error> {
        // A disruption budget refuses with 429, which the client would keep retrying inside a pass.
        config.default_retry = false;
        config.reset_reader_on_write = true;
        config.read_timeout = None;
        let watcher = Client::try_from(config.clone())?;
        config.read_timeout = Some(watch::LONGEST_SILENCE);
        let client = Client::try_from(config)?;
        Ok(Self { outbox: outbox(client.clone()), client, watcher, marked: MarkedNodes::default() })
    }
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
    let mut kept = Vec::new();
    each_listed(api, params, |object| kept.extend(keep(object))).await?;
    Ok(kept)
}

/// Whole objects, and where a watch of them would go on.
async fn listing<K>(api: &Api<K>, params: ListParams) -> Result<Listing<K>, Error>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug,
{
    let mut objects = Vec::new();
    let keep = |mut object: K| {
        object.meta_mut().managed_fields = None;
        objects.push(Arc::new(object));
    };
    let version = each_listed(api, params.clone(), keep).await?;
    Ok(Listing { objects, params, version })
}

/// Returns the listing's resourceVersion.
async fn each_listed<K>(api: &Api<K>, params: ListParams, mut visit: impl FnMut(K)) -> Result<String, Error>
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug,
{
    let mut params = params.limit(PAGE);
    loop {
        let page = request(format!("list {}", K::plural(&())), api.list(&params)).await?;
        page.items.into_iter().for_each(&mut visit);
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(page.metadata.resource_version.unwrap_or_default());
        }
    }
}
