//! The operator: it watches pools, and gives each a pass whenever something about it changes.

mod fleet;
mod live;
pub mod pass;
pub mod preview;
mod probes;
mod reconcile;
mod selector;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use futures::StreamExt;
use kube::runtime::controller::{self, Action, applier};
use kube::runtime::reflector::{self, ObjectRef};

pub use selector::PoolSelector;

use self::fleet::{Fleet, Waker};
use self::reconcile::Sessions;
use crate::cloud::Accounts;
use crate::cluster::{self, AutoscalerStatus, Cluster, ConfigMapName, NodeChange, NodeIndex, Secrets};
use crate::model::Node;

/// How long passes get to finish at shutdown. Cutting one short is safe, as any crash is.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

pub struct Settings {
    pub poll_interval: Duration,
    pub listen: SocketAddr,
    pub namespace: Option<String>,
    pub selector: PoolSelector,
    pub read_only: bool,
    pub max_parallel_drains: usize,
    pub cluster_autoscaler_status: ConfigMapName,
    pub node_name: Option<String>,
}

/// What all passes share.
struct Context {
    settings: Settings,
    cluster: Cluster,
    nodes: NodeIndex,
    secrets: Secrets,
    cluster_autoscaler: AutoscalerStatus,
    accounts: Accounts,
    fleet: Fleet,
    sessions: Sessions,
}

/// Runs until `shutdown` completes.
pub async fn run(
    cluster: Cluster,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let (waker, wakes) = Waker::new();
    let context = Arc::new(Context::new(cluster, settings, waker));
    let (store, writer) = reflector::store();
    let passes = applier(
        |pool, context| Box::pin(reconcile::reconcile(pool, context)),
        |_, _: &Infallible, _| Action::await_change(),
        context.clone(),
        store.clone(),
        wakes.map(Ok::<ObjectRef<_>, Infallible>),
        controller::Config::default(),
    );
    let serve = async {
        check_access(&context).await?;
        let listen = context.settings.listen;
        let listener = tokio::net::TcpListener::bind(listen)
            .await
            .with_context(|| format!("cannot listen on {listen}"))?;
        tracing::info!(address = %listener.local_addr()?, "listening");
        let passes = async {
            tokio::join!(context.nodes.synced(), context.cluster_autoscaler.refresh());
            store.wait_until_ready().await?;
            tracing::info!("started");
            tokio::select! {
                _ = passes.count() => anyhow::Ok(()),
                never = follow_cluster_autoscaler(&context) => match never {},
            }
        };
        tokio::select! {
            stopped = passes => stopped,
            stopped = probes::serve(listener, context.clone()) => stopped.context("cannot serve the probes"),
            () = context.nodes.follow(&context.cluster, |node, change| on_node(&context, node, change)) => Ok(()),
            () = reconcile::follow_pools(&context, writer) => Ok(()),
        }
    };
    let stop = async {
        shutdown.await;
        tracing::info!("stopping");
        let _cut_short = tokio::time::timeout(SHUTDOWN_GRACE, context.sessions.close()).await;
    };
    tokio::select! {
        stopped = serve => stopped,
        () = stop => Ok(()),
    }
}

async fn check_access(context: &Context) -> anyhow::Result<()> {
    match context.cluster.check_pools(context.settings.namespace.as_deref()).await {
        Err(cluster::Error::NotFound(_)) => {
            bail!(
                "the MachinePool CRD is not installed; run: machinepool crd | kubectl apply --server-side -f -"
            )
        }
        result => Ok(result?),
    }
}

fn on_node(context: &Context, node: &Node, change: NodeChange) {
    let listed = context.fleet.wake_pools_of(&node.provider_id.key(), change != NodeChange::Changed);
    if !listed && change == NodeChange::Appeared {
        context.accounts.look_for(&node.provider_id);
    }
}

async fn follow_cluster_autoscaler(context: &Context) -> Infallible {
    loop {
        tokio::time::sleep(context.settings.poll_interval).await;
        context.refresh_cluster_autoscaler().await;
    }
}

impl Context {
    fn new(cluster: Cluster, settings: Settings, waker: Waker) -> Self {
        let (poll_interval, config_map) =
            (settings.poll_interval, settings.cluster_autoscaler_status.clone());
        Self {
            nodes: NodeIndex::default(),
            secrets: Secrets::new(cluster.clone(), poll_interval),
            cluster_autoscaler: AutoscalerStatus::new(&cluster, config_map, poll_interval * 2),
            accounts: Accounts::new(poll_interval),
            fleet: Fleet::new(settings.selector.clone(), waker),
            sessions: Sessions::default(),
            cluster,
            settings,
        }
    }

    async fn refresh_cluster_autoscaler(&self) {
        if self.cluster_autoscaler.refresh().await {
            self.fleet.wake_all();
        }
    }
}
