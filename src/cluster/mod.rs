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
mod node_view;
mod nodes;
mod pod_view;
mod pools;
pub mod queries;
mod schema;
mod secrets;
mod slim;
mod stored;
mod warning;
mod watch;
mod workloads;

use std::fmt::Debug;

use kube::api::ListParams;
use kube::{Api, Client, Config, Resource};
use serde::de::DeserializeOwned;

pub use attachments::KnownAttachments;
pub use autoscaler::{AutoscalerStatus, ConfigMapName};
pub use error::Error;
pub use index::{NodeChange, NodeIndex};
pub use labels::pool_label;
pub use lease::{Election, Term};
pub use pools::Precondition;
pub use secrets::Secrets;
pub use stored::{Stored, Unreadable};
pub use watch::{last_break_of_nodes, stuck_watch};

use self::error::request;
use self::watch::PAGE;

#[derive(Clone)]
pub struct Cluster {
    client: Client,
}

impl Cluster {
    pub fn new(mut config: Config) -> Result<Self, kube::Error> {
        // A disruption budget refuses with 429, which the client would keep retrying inside a pass.
        config.default_retry = false;
        config.read_timeout = Some(watch::LONGEST_SILENCE);
        config.reset_reader_on_write = true;
        Ok(Self { client: Client::try_from(config)? })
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
