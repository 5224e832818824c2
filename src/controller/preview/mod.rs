//! What the operator would do, without doing it: its own planner, on its own view of the world.

mod forecast;
mod rehearsal;
mod rollout;
mod room;

use jiff::Timestamp;
use std::time::Duration;

use anyhow::{Context as _, Result};
use futures::{Stream, StreamExt};
use tokio::time::{Instant, timeout_at};

pub use forecast::{Forecast, Leaver, LeavingPod, Owner, Rollout, Size};

use self::room::Room;
use super::context::{Context, Settings};
use super::link::Link;
use super::live::Live;
use super::pass::World;
use super::pool_key::{PoolKey, Waker};
use super::selector::PoolSelector;
use crate::api::MachinePool;
use crate::cluster::{Cluster, ConfigMapName};
use crate::model::NodeId;
use crate::plan::Seen;
use crate::turns::Turn;

/// How long the cluster and the clouds get for their listings. Nothing is read a second time before that.
const PATIENCE: Duration = Duration::from_mins(2);

/// How the operator is run, as far as that bears on its decisions.
pub struct Installation {
    pub namespace: Option<String>,
    pub cluster_autoscaler_status: ConfigMapName,
    pub node_name: Option<String>,
}

/// Gives a forecast for each pool, or the reason why there can be none. `requested` are Nodes that are about
/// to ask for their replacement. `at` is the moment to plan for, if not the present.
pub async fn forecast(
    cluster: Cluster,
    installation: Installation,
    pools: &[MachinePool],
    requested: &[NodeId],
    at: Option<Timestamp>,
) -> Result<Vec<Result<Forecast>>> {
    let (waker, mut wakes) = Waker::new();
    let context = Context::new(cluster, Settings { forecast_time: at, ..installation.into() }, waker);
    load(&context, pools).await?;

    // Every group is watched before any is waited for, so that they share their calls.
    let mut links = Vec::new();
    for pool in pools {
        let (key, mut link) = (PoolKey::of(pool), Link::default());
        Live::new(&context, &key, &mut link, Turn::default()).observe(pool).await;
        links.push((key, link));
    }
    let (mut forecasts, deadline) = (Vec::new(), Instant::now() + PATIENCE);
    let mut room = Room::new(&context.cluster);
    for (pool, (key, link)) in pools.iter().zip(&mut links) {
        let mut world = Live::new(&context, key, link, Turn::default());
        let forecast = async {
            let seen = timeout_at(deadline, first_read(pool, &mut world, &mut wakes)).await;
            let seen = seen.ok().context("the cloud did not answer in time")?;
            let (forecast, settled) =
                rehearsal::rehearse(pool.clone(), &mut world, seen, requested, &mut room).await?;
            // The pools that come later meet this one's claim.
            context.fleet.update(key, &settled);
            Ok(forecast)
        };
        forecasts.push(forecast.await);
    }
    room.judge(forecasts.iter_mut().flatten().collect()).await;
    Ok(forecasts)
}

/// Reads once what the operator keeps watching.
async fn load(context: &Context, proposed: &[MachinePool]) -> Result<()> {
    let Context { cluster, nodes, fleet, settings, .. } = context;
    let stored = cluster.list_pools(settings.namespace.as_deref()).await?;
    for pool in stored.iter().flat_map(|listed| &listed.0).chain(proposed) {
        fleet.update(&PoolKey::of(pool), pool);
    }
    context.cluster_autoscaler.refresh().await;
    cluster.check_nodes().await?;
    tokio::select! {
        () = nodes.follow(cluster, |_, _| {}) => Ok(()),
        synced = tokio::time::timeout(PATIENCE, nodes.synced()) => synced.context("cannot list nodes"),
    }
}

async fn first_read(pool: &MachinePool, world: &mut impl World, wakes: &mut (impl Stream + Unpin)) -> Seen {
    loop {
        let seen = world.observe(pool).await;
        if seen.reading.is_some() {
            return seen;
        }
        wakes.next().await;
    }
}

impl From<Installation> for Settings {
    fn from(Installation { namespace, cluster_autoscaler_status, node_name }: Installation) -> Self {
        Self {
            poll_interval: PATIENCE,
            listen: ([127, 0, 0, 1], 0).into(),
            namespace,
            selector: PoolSelector::default(),
            read_only: false,
            label_nodes: false,
            max_parallel_drains: usize::MAX,
            cluster_autoscaler_status,
            node_name,
            aws_interruption_queues: Vec::new(),
            forecast_time: None,
        }
    }
}
