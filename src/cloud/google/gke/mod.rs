//! The `gke` kind: a node pool, whose size and machines are those of an instance group in each zone.

mod definition;
mod read;
mod spread;
mod upgrade;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use definition::create;
pub use read::describe;
pub use write::change;

use super::client::{Api, Client};
use super::error::Expected;
use super::link::Link;
use super::manager::Manager;
use crate::api::block::gke::Gke;
use crate::cloud::nulls::without_nulls;
use crate::model::{Bounds, Fault};

/// What a write needs from the read that it rests on.
struct Found {
    pool: NodePool,
    managers: Vec<Manager>,
    /// GKE is running an operation somewhere in the cluster.
    cluster_is_busy: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    pub name: String,
    pub location: String,
    #[serde(default)]
    pub node_pools: Vec<NodePool>,
    #[serde(default)]
    locations: Vec<String>,
    #[serde(default)]
    status: String,
    #[serde(default)]
    autopilot: Value,
    #[serde(default)]
    current_master_version: String,
}

impl Cluster {
    /// It lists node pools and their instance groups, but neither API takes a call on them.
    pub fn is_autopilot(&self) -> bool {
        self.autopilot["enabled"] == true
    }
}

/// GKE leaves out whatever is zero, false or empty.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodePool {
    pub name: String,
    pub instance_group_urls: Vec<Link>,
    status: String,
    conditions: Vec<Condition>,
    locations: Vec<String>,
    etag: String,
    config: Config,
    autoscaling: Autoscaling,
    management: Management,
    version: String,
    upgrade_settings: UpgradeSettings,
    /// All of it, for a pool that has a definition or is exported.
    #[serde(skip)]
    whole: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UpgradeSettings {
    strategy: String,
    max_surge: u32,
    max_unavailable: u32,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Management {
    auto_repair: bool,
    auto_upgrade: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Condition {
    code: String,
    message: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    spot: bool,
    preemptible: bool,
    max_run_duration: Option<String>,
    labels: BTreeMap<String, String>,
    taints: Vec<Taint>,
    resource_labels: BTreeMap<String, String>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
struct Taint {
    key: String,
    value: String,
    effect: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Autoscaling {
    enabled: bool,
    min_node_count: u32,
    max_node_count: u32,
    total_min_node_count: u32,
    total_max_node_count: u32,
    location_policy: Option<String>,
    autoprovisioned: Option<bool>,
}

impl Autoscaling {
    /// The settings that turn it on with these totals, and keep the rest.
    fn turned_on(&self, Bounds { min, max }: Bounds) -> Value {
        without_nulls(json!({
            "enabled": true,
            "totalMinNodeCount": min,
            "totalMaxNodeCount": max.max(1),
            "locationPolicy": self.location_policy,
            "autoprovisioned": self.autoprovisioned,
        }))
    }
}

impl NodePool {
    /// The autoscaler's bounds as totals, although GKE may hold them for each zone.
    fn bounds(&self) -> Option<Bounds> {
        let (it, zones) = (&self.autoscaling, u32::try_from(self.locations.len()).ok()?);
        it.enabled.then(|| Bounds {
            min: it.total_min_node_count.max(it.min_node_count.saturating_mul(zones)),
            max: it.total_max_node_count.max(it.max_node_count.saturating_mul(zones)),
        })
    }
}

fn cluster_path(block: &Gke) -> Vec<&str> {
    vec!["projects", &block.project, "locations", &block.location, "clusters", &block.cluster]
}

/// It comes with all its node pools.
async fn read_cluster(client: &Client, block: &Gke) -> Result<Option<Cluster>, Fault> {
    let request = client.get(Api::Container, &cluster_path(block));
    let Some(mut whole) = client.send_expecting::<Value>("clusters.get", request, Expected::NotFound).await?
    else {
        return Ok(None);
    };
    let mut cluster =
        Cluster::deserialize(&whole).map_err(|_| Fault::unreachable("the reply could not be read"))?;
    for (index, pool) in cluster.node_pools.iter_mut().enumerate() {
        pool.whole = whole["nodePools"][index].take();
    }
    Ok(Some(cluster))
}

fn no_cluster(Gke { project, location, cluster, .. }: &Gke) -> String {
    format!("Project {project} has no cluster {cluster} in {location}")
}
