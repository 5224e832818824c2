//! What all passes share.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::SetOnce;

use super::fleet::Fleet;
use super::inbox::Inbox;
use super::pool_key::{PoolKey, Waker};
use super::selector::PoolSelector;
use super::sessions::Sessions;
use super::tenure::Tenure;
use crate::api::{MachinePool, Stage};
use crate::cloud::{Accounts, QueueUrl};
use crate::cluster::{AutoscalerStatus, Cluster, ConfigMapName, NodeIndex, Secrets};
use crate::turns::Turns;

const PASSES_AT_ONCE: usize = 8;
const LONGEST_TURN: Duration = Duration::from_millis(250);

pub struct Settings {
    pub poll_interval: Duration,
    pub listen: SocketAddr,
    pub namespace: Option<String>,
    pub selector: PoolSelector,
    pub read_only: bool,
    pub label_nodes: bool,
    pub max_parallel_drains: usize,
    pub cluster_autoscaler_status: ConfigMapName,
    pub node_name: Option<String>,
    pub aws_interruption_queues: Vec<QueueUrl>,
    /// For a plan of another moment than the present.
    pub forecast_time: Option<Timestamp>,
}

pub(super) struct Context {
    pub settings: Settings,
    pub cluster: Cluster,
    pub nodes: NodeIndex,
    pub secrets: Secrets,
    pub cluster_autoscaler: AutoscalerStatus,
    pub accounts: Accounts,
    pub pools_listed: SetOnce<()>,
    pub fleet: Fleet,
    pub inbox: Inbox,
    pub sessions: Sessions,
    pub tenure: Arc<Tenure>,
    pub turns: Turns,
}

impl Context {
    pub fn new(cluster: Cluster, settings: Settings, waker: Waker) -> Self {
        let (poll_interval, config_map) =
            (settings.poll_interval, settings.cluster_autoscaler_status.clone());
        Self {
            nodes: NodeIndex::default(),
            secrets: Secrets::new(cluster.clone(), poll_interval),
            cluster_autoscaler: AutoscalerStatus::new(&cluster, config_map, poll_interval * 2),
            accounts: Accounts::new(poll_interval),
            fleet: Fleet::new(settings.selector.clone(), waker),
            inbox: Inbox::new(&settings.aws_interruption_queues),
            pools_listed: SetOnce::new(),
            sessions: Sessions::default(),
            tenure: Arc::default(),
            turns: Turns::new(PASSES_AT_ONCE, LONGEST_TURN),
            cluster,
            settings,
        }
    }

    /// Whether a notice has come for a machine that is not empty yet.
    pub fn is_interrupted(&self, pool: &MachinePool) -> bool {
        let mut departures = pool.status.iter().flat_map(|status| &status.departures);
        departures.any(|it| it.cause.as_deref() == Some("Interrupted") && it.stage <= Stage::Draining)
            || self.inbox.has_notice(&PoolKey::of(pool))
    }

    pub async fn refresh_cluster_autoscaler(&self) {
        if self.cluster_autoscaler.refresh().await {
            self.fleet.wake_all();
        }
    }
}
