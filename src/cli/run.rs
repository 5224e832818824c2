//! `machinepool run`.

use super::connection::load_config;
use std::collections::HashSet;
use std::io::IsTerminal;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use clap::builder::NonEmptyStringValueParser;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::cloud::QueueUrl;
use crate::cluster::{Cluster, ConfigMapName, Election};
use crate::controller::{self, PoolSelector, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// How often groups at rest are read
    #[arg(long, env = "MACHINEPOOL_POLL_INTERVAL", default_value = "60s", value_parser = interval, value_name = "TIME")]
    poll_interval: Duration,

    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, env = "MACHINEPOOL_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDRESS")]
    listen: SocketAddr,

    /// Serve the pools of this namespace only
    #[arg(long, short, env = "MACHINEPOOL_NAMESPACE")]
    namespace: Option<String>,

    /// Serve only the pools with these labels
    #[arg(long, short = 'l', env = "MACHINEPOOL_SELECTOR")]
    selector: Option<PoolSelector>,

    #[command(flatten)]
    election: Box<ElectionArgs>,

    /// Keep status fresh, but change nothing in any cloud and drain nothing
    #[arg(long, env = "MACHINEPOOL_READ_ONLY")]
    read_only: bool,

    /// Label each Node with the name and the namespace of its pool
    #[arg(long, env = "MACHINEPOOL_LABEL_NODES")]
    label_nodes: bool,

    /// How many Nodes may be emptied at once, over all pools; blocked drains do not count
    #[arg(long, env = "MACHINEPOOL_MAX_PARALLEL_DRAINS", default_value = "10", value_name = "NUMBER")]
    max_parallel_drains: std::num::NonZeroUsize,

    /// cluster-autoscaler's status ConfigMap
    #[arg(
        long,
        env = "MACHINEPOOL_CLUSTER_AUTOSCALER_STATUS",
        default_value = "kube-system/cluster-autoscaler-status",
        value_name = "NAMESPACE/NAME"
    )]
    cluster_autoscaler_status: ConfigMapName,

    /// The Node that the operator runs on, which is drained last
    #[arg(long, env = "MACHINEPOOL_NODE_NAME", value_name = "NAME")]
    node_name: Option<String>,

    /// An SQS queue with AWS's notices of Spot reclaims and maintenance; repeat it for each region
    #[arg(long, env = "MACHINEPOOL_AWS_INTERRUPTION_QUEUE", value_name = "URL", value_delimiter = ',')]
    aws_interruption_queue: Vec<QueueUrl>,
    /// How to write the log
    #[arg(long, env = "MACHINEPOOL_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
}

#[derive(clap::Args)]
struct ElectionArgs {
    /// Act only while holding a Lease, so that several replicas can run
    #[arg(long, env = "MACHINEPOOL_LEADER_ELECT")]
    leader_elect: bool,

    /// The name of that Lease
    #[arg(long, env = "MACHINEPOOL_LEASE_NAME", default_value = "machinepool", value_name = "NAME")]
    lease_name: String,

    /// Its namespace [default: that of the pod or the kubeconfig]
    #[arg(long, env = "MACHINEPOOL_LEASE_NAMESPACE", value_name = "NAMESPACE")]
    lease_namespace: Option<String>,

    /// This replica's name in the Lease, which no other may share [default: a random one]
    #[arg(long, env = "MACHINEPOOL_LEASE_IDENTITY", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    lease_identity: Option<String>,
}

impl ElectionArgs {
    fn join(self, cluster: &Cluster) -> Option<Election> {
        let identity = self.lease_identity.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        self.leader_elect.then(|| Election::new(cluster, self.lease_namespace, self.lease_name, identity))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn interval(text: &str) -> Result<Duration, String> {
    let interval = text.parse::<jiff::SignedDuration>().ok().and_then(|time| Duration::try_from(time).ok());
    let sensible = Duration::from_millis(100)..=Duration::from_hours(24);
    interval
        .filter(|it| sensible.contains(it))
        .ok_or_else(|| "expected a time from 100ms to 24h, such as 60s".into())
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let shutdown = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let mut regions = HashSet::new();
    if let Some(queue) = args.aws_interruption_queue.iter().find(|queue| !regions.insert(&queue.region)) {
        bail!("--aws-interruption-queue names two queues in {}; give one for each region", queue.region);
    }
    start_log(args.log_format);
    let config = load_config(None, None).await.map_err(|error| {
        let cause = error.root_cause().to_string();
        anyhow!(
            "no usable kubeconfig ({}); set KUBECONFIG, or run in a pod",
            cause.lines().next().unwrap_or_default()
        )
    })?;
    let cluster = Cluster::new(config).context("cannot use the kubeconfig")?;
    let election = args.election.join(&cluster);
    let settings = Settings {
        poll_interval: args.poll_interval,
        listen: args.listen,
        namespace: args.namespace.filter(|namespace| !namespace.is_empty()),
        selector: args.selector.unwrap_or_default(),
        read_only: args.read_only,
        label_nodes: args.label_nodes,
        max_parallel_drains: args.max_parallel_drains.get(),
        cluster_autoscaler_status: args.cluster_autoscaler_status,
        node_name: args.node_name,
        forecast_time: None,
        aws_interruption_queues: args.aws_interruption_queue,
    };
    controller::run(cluster, settings, election, shutdown).await
}

/// Libraries stay silent unless `RUST_LOG` asks for them: their errors reach our own lines, and their
/// details can hold credentials.
fn start_log(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("machinepool=info"));
    let log =
        tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}
