//! The operator: it watches pools, and gives each a pass whenever something about it changes.

mod context;
mod crd_check;
mod drain_turns;
mod errands;
mod fleet;
mod inbox;
mod labeller;
mod link;
mod listener;
mod live;
pub mod pass;
mod pool_key;
pub mod preview;
mod probes;
mod queues;
mod reconcile;
mod scheduler;
mod selector;
mod sessions;
mod tenure;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use jiff::Timestamp;
use kube::runtime::reflector::{self, Store};
use tokio::sync::OnceCell;

pub use context::Settings;
pub use selector::PoolSelector;

use self::context::Context;
use self::crd_check::CrdCheck;
use self::pool_key::Waker;
use self::probes::Probes;
use crate::cluster::{self, Cluster, Election, NodeChange, Stored, Term};
use crate::model::Node;

/// How long passes get to finish at shutdown. Cutting one short is safe, as any crash is.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

/// Runs until `shutdown` completes. Losing the Lease or the CRD is an error: the next process then starts
/// with nothing in memory that may be out of date.
pub async fn run(
    cluster: Cluster,
    settings: Settings,
    election: Option<Election>,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let (waker, wakes) = Waker::new();
    let context = Arc::new(Context::new(cluster, settings, waker));
    let (store, writer) = reflector::store();
    let (crd, term) = (CrdCheck::default(), OnceCell::new());

    let operate = async {
        // An older CRD hides fields on reading too, so pools are not even listed under one.
        crd.passed().await;
        tokio::select! {
            stopped = lead(&context, &store, election.as_ref(), &term) => stopped,
            () = reconcile::give_passes(&context, &store, wakes) => Ok(()),
            () = context.nodes.follow(&context.cluster, |node, change| on_node(&context, node, change)) => Ok(()),
            () = reconcile::follow_pools(&context, writer) => Ok(()),
        }
    };
    let serve = async {
        check_access(&context).await?;
        let listen = context.settings.listen;
        let listener = listener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;
        tracing::info!(address = %listener.local_addr()?, "listening");
        let probes = Probes { context: context.clone(), pools: store.clone(), crd: crd.clone() };
        tokio::select! {
            stopped = operate => stopped,
            stopped = crd.follow(&context.cluster) => stopped,
            stopped = probes.serve(listener) => stopped.context("cannot serve the probes"),
        }
    };
    let stop = async {
        shutdown.await;
        tracing::info!("stopping");
        let _cut_short = tokio::time::timeout(SHUTDOWN_GRACE, context.sessions.close()).await;
    };
    let stopped = tokio::select! {
        stopped = serve => stopped,
        () = stop => Ok(()),
    };
    // The passes were dropped with `serve`, and this ends their steps. So none writes once another replica leads.
    context.tenure.extend(Timestamp::MIN);
    if let Some(term) = term.into_inner() {
        term.resign().await;
    }
    stopped
}

/// Waits for the caches and then for the Lease, and lets passes run for as long as it is held.
async fn lead<'e>(
    context: &Context,
    pools: &Store<Stored>,
    election: Option<&'e Election>,
    term: &OnceCell<Term<'e>>,
) -> anyhow::Result<()> {
    tokio::join!(context.nodes.synced(), context.pools_listed.wait(), context.cluster_autoscaler.refresh());
    let write_until = |deadline| {
        let had_lapsed = !context.tenure.is_current();
        context.tenure.extend(deadline);
        if had_lapsed && context.tenure.is_current() {
            context.fleet.wake_all();
            tracing::info!("started");
        }
    };
    let hold = async {
        let Some(election) = election else {
            write_until(Timestamp::MAX);
            return std::future::pending().await;
        };
        term.get_or_init(|| election.win()).await.keep(write_until).await;
        bail!("lost {election}")
    };
    tokio::select! {
        lost = hold => lost,
        never = follow_cluster_autoscaler(context) => match never {},
        never = labeller::run(context) => match never {},
        never = queues::run(context, pools) => match never {},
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
    if change != NodeChange::Changed {
        context.fleet.membership_changed.notify_one();
    }
    if change == NodeChange::Labelled || node.provider_id.0.is_empty() {
        return;
    }
    if node.warning.is_some() {
        context.fleet.warn_pools_of(&node.provider_id.key());
    }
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
