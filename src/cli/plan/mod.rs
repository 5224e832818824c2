//! `machinepool plan`.

mod report;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::{StreamExt, TryStreamExt};

use self::report::{Entry, Report};
use super::connection::{AutoscalerFlag, Connection, find_pools};
use super::manifests::{self, Manifest};
use super::terminal;
use crate::cluster::queries::Proposal;
use crate::cluster::{self, Cluster};
use crate::controller::PoolSelector;
use crate::controller::preview::{self, Installation};

/// The exit codes of `kubectl diff`.
const CHANGES: u8 = 1;
pub const FAILED: u8 = 2;

const DRY_RUNS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("input").required(true).args(["name", "files"]),
    after_help = "Exits with 0 if nothing would change, 1 if something would, and 2 on an error."
)]
pub struct Args {
    /// A pool in the cluster
    name: Option<String>,

    /// The count to try on that pool
    #[arg(long, conflicts_with = "files", value_name = "NUMBER")]
    replicas: Option<u32>,

    /// Manifests to try: a file, a folder, or - for standard input
    #[arg(long = "filename", short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Read the folders inside a folder too
    #[arg(long, short = 'R', conflicts_with = "name")]
    recursive: bool,

    /// Only the manifests with these labels
    #[arg(long, short = 'l', conflicts_with = "name")]
    selector: Option<PoolSelector>,

    /// How to print the plan
    #[arg(long, short, default_value = "text", value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    operator: Operator,
}

#[derive(clap::Args)]
#[command(next_help_heading = "How the operator runs")]
struct Operator {
    /// The one namespace that it serves, if it does not serve all
    #[arg(long, env = "MACHINEPOOL_NAMESPACE", value_name = "NAMESPACE")]
    operator_serves: Option<String>,

    #[command(flatten)]
    autoscaler: AutoscalerFlag,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let manifests = if args.name.is_some() { Vec::new() } else { args.selected_manifests()? };
    let (cluster, namespace) = args.connection.open().await?;
    let proposals = match &args.name {
        Some(name) => vec![try_scale(&cluster, &namespace, name, args.replicas).await?],
        None => try_manifests(&cluster, &manifests, &namespace, args.connection.namespace.is_some()).await?,
    };
    let (new, pools): (Vec<_>, Vec<_>) = proposals.into_iter().map(|it| (it.is_new, it.pool)).unzip();

    let installation = Installation {
        namespace: args.operator.operator_serves.filter(|namespace| !namespace.is_empty()),
        cluster_autoscaler_status: args.operator.autoscaler.cluster_autoscaler_status,
        node_name: cluster.operator_node().await?,
    };
    let forecasts = preview::forecast(cluster, installation, &pools).await?;
    let entries = pools.iter().zip(new).zip(forecasts);
    let report =
        Report::new(entries.map(|((pool, new), forecast)| Entry::new(pool, new, forecast)).collect());
    match args.output {
        Format::Text => report.text().print()?,
        Format::Json => terminal::print_json(&report)?,
        Format::Markdown => terminal::print(&report.markdown())?,
    }
    if report.failed > 0 {
        bail!("no plan for {}", terminal::count(report.failed, "pool"));
    }
    Ok(if report.changed > 0 { CHANGES.into() } else { ExitCode::SUCCESS })
}

impl Args {
    fn selected_manifests(&self) -> Result<Vec<Manifest>> {
        let mut manifests = manifests::read(&self.files, self.recursive)?;
        if let Some(selector) = &self.selector {
            manifests.retain(|manifest| selector.matches(&manifest.labels()));
            ensure!(!manifests.is_empty(), "no pool in the input matches the selector");
        }
        Ok(manifests)
    }
}

async fn try_scale(
    cluster: &Cluster,
    namespace: &str,
    name: &str,
    replicas: Option<u32>,
) -> Result<Proposal> {
    let mut stored = find_pools(cluster, Some(namespace), &[name.to_owned()]).await?;
    let pool = stored.pop().context("there is no such pool")?.0;
    let pool = pool.map_err(|invalid| anyhow!("cannot read the pool: {invalid}"))?;
    let pool = match replicas {
        Some(replicas) => cluster.try_scale(&pool, replicas).await?,
        None => pool,
    };
    Ok(Proposal { pool, is_new: false })
}

/// As with kubectl, a namespace that was `demanded` by flag must agree with any in a manifest.
async fn try_manifests(
    cluster: &Cluster,
    manifests: &[Manifest],
    default: &str,
    demanded: bool,
) -> Result<Vec<Proposal>> {
    let (mut placed, mut first_places) = (Vec::new(), HashMap::new());
    for manifest in manifests {
        let (namespace, place) = (manifest.namespace.as_deref().unwrap_or(default), manifest.place());
        ensure!(
            !demanded || namespace == default,
            "{place}: the pool is in namespace {namespace}, not {default}"
        );
        if let Some(first) = first_places.insert((namespace, &manifest.name), manifest.place()) {
            bail!("{place}: pool {namespace}/{} is also at {first}", manifest.name);
        }
        placed.push((manifest, namespace));
    }
    let tries = futures::stream::iter(placed).map(async |(manifest, namespace)| {
        let mut object = manifest.object.clone();
        object["metadata"]["namespace"] = namespace.into();
        match cluster.try_manifest(namespace, &manifest.name, object).await {
            Ok(proposal) => Ok(proposal),
            Err(cluster::Error::NotFound(_)) => {
                bail!("{}: the cluster lacks namespace {namespace}, or the MachinePool CRD", manifest.place())
            }
            Err(error) => bail!("{}: {error}", manifest.place_of(&error.to_string())),
        }
    });
    tries.buffered(DRY_RUNS_AT_ONCE).try_collect().await
}
