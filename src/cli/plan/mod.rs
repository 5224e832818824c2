//! `machinepool plan`.

mod report;
mod warnings;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use std::process::ExitCode;

use anyhow::{Result, bail};

use self::report::{Entry, Report};
use super::connection::{AutoscalerFlag, Connection};
use super::input::Input;
use super::terminal;
use crate::cluster::Cluster;
use crate::cluster::queries::Proposal;
use crate::controller::preview::{self, Installation};
use crate::model::NodeId;

/// The exit codes of `kubectl diff`.
const CHANGES: u8 = 1;
pub const FAILED: u8 = 2;

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if nothing would change, 1 if something would, and 2 on an error.")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// The count to try on that pool
    #[arg(long, conflicts_with = "files", value_name = "NUMBER")]
    replicas: Option<u32>,

    /// Try deleting the pool, or the pools that the manifests name
    #[arg(long, conflicts_with = "replicas")]
    delete: bool,

    /// Plan for this moment, such as 2030-01-31T22:00:00Z or '2030-01-31T22:00[Europe/Berlin]'
    #[arg(long, value_parser = moment, value_name = "TIME")]
    at: Option<Timestamp>,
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
pub struct Operator {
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

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let time = text.parse().or_else(|_| text.parse().map(|time: Zoned| time.timestamp())).ok();
    let is_sensible = |time: &Timestamp| (2000..3000).contains(&TimeZone::UTC.to_datetime(*time).year());
    time.filter(is_sensible).ok_or("expected a time with its offset or zone, such as 2030-01-31T22:00:00Z")
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (cluster, mut proposals) = match args.delete {
        true => args.input.try_deleting(&args.connection).await?,
        false => args.input.resolve(&args.connection).await?,
    };
    if let (Some(replicas), [named]) = (args.replicas, &mut proposals[..]) {
        *named = cluster.try_scale(named.pool.clone(), replicas).await?;
    }
    let report = args.operator.report(cluster, &proposals, &[], args.at).await?;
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

impl Operator {
    /// What it would do about the proposals, if the `requested` Nodes asked to be replaced.
    pub async fn report(
        self,
        cluster: Cluster,
        proposals: &[Proposal],
        requested: &[NodeId],
        at: Option<Timestamp>,
    ) -> Result<Report> {
        let pools: Vec<_> = proposals.iter().map(|proposal| proposal.pool.clone()).collect();
        let installation = Installation {
            namespace: self.operator_serves.filter(|namespace| !namespace.is_empty()),
            cluster_autoscaler_status: self.autoscaler.cluster_autoscaler_status,
            node_name: cluster.operator_node().await?,
        };
        let forecasts = preview::forecast(cluster, installation, &pools, requested, at).await?;
        Ok(Report::new(
            proposals.iter().zip(forecasts).map(|(proposal, it)| Entry::new(proposal, it)).collect(),
        ))
    }
}
