//! `machinepool import`. Its manifests state nothing that would change a group.

mod full;
mod name;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kube::Resource;
use serde::Serialize;
use serde_json::json;

use super::connection::{AutoscalerFlag, Connection};
use super::names::group_name;
use super::terminal::{self, count};
use crate::api::{Block, MachinePool, Management};
use crate::cloud::{self, Kind, Search, Subject};
use crate::cluster::AutoscalerStatus;
use crate::model::{Evidence, Group};

#[derive(clap::Subcommand)]
pub enum Source {
    /// AWS Auto Scaling groups; those of EKS come as node groups
    Aws(InRegion),
    /// Amazon EKS managed node groups
    Eks(InRegion),
    /// Azure AKS agent pools
    Aks(InSubscription),
    /// Google Compute Engine managed instance groups; those of GKE come as node pools
    Gce(InProject),
    /// Google GKE node pools
    Gke(InProject),
    /// Alibaba Cloud ESS scaling groups
    Alibaba(InRegion),
}

#[derive(clap::Args)]
pub struct InRegion {
    /// The region to search
    #[arg(long, value_parser = dashed)]
    region: String,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct InSubscription {
    /// The subscription to search
    #[arg(long, value_parser = dashed, value_name = "ID")]
    subscription: String,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct InProject {
    /// The project to search
    #[arg(long, value_name = "ID")]
    project: String,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Only the groups of this cluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// Only the groups with this tag; repeat it to demand several
    #[arg(long = "tag", value_name = "KEY[=VALUE]")]
    tags: Vec<String>,

    /// Write each group's count as replicas, unless it is autoscaled (reads the Kubernetes cluster to tell)
    #[arg(long)]
    pin: bool,

    /// Write the bounds, the tags and the whole definition too
    #[arg(long)]
    full: bool,
    /// Make the pools read-only
    #[arg(long)]
    observe: bool,

    /// How to print the pools
    #[arg(long, short, default_value = "yaml", value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    autoscaler: AutoscalerFlag,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

/// A region becomes part of a host name, and here no schema has checked it.
fn dashed(text: &str) -> Result<String, &'static str> {
    let valid = !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    valid.then(|| text.to_ascii_lowercase()).ok_or("expected letters, digits and dashes")
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    api_version: String,
    kind: String,
    metadata: kube::api::ObjectMeta,
    spec: Spec,
}

/// Without the defaults that [`crate::api::Spec`] would spell out.
#[derive(Serialize)]
struct Spec {
    #[serde(flatten)]
    block: Block,
    #[serde(skip_serializing_if = "Option::is_none")]
    replicas: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    management: Option<Management>,
    #[serde(flatten)]
    settings: full::Settings,
}

pub async fn run(source: Source) -> Result<()> {
    let (kind, scope, options) = match source {
        Source::Aws(it) => (Kind::Aws, it.region, it.options),
        Source::Eks(it) => (Kind::Eks, it.region, it.options),
        Source::Aks(it) => (Kind::Aks, it.subscription, it.options),
        Source::Gce(it) => (Kind::Gce, it.project, it.options),
        Source::Gke(it) => (Kind::Gke, it.project, it.options),
        Source::Alibaba(it) => (Kind::Alibaba, it.region, it.options),
    };
    let autoscaler = if options.pin { Some(options.cluster_autoscaler().await?) } else { None };
    let search = Search { kind, scope, cluster: options.cluster.clone() };
    let blocks = cloud::discover(&search).await.with_context(|| format!("cannot search {}", search.scope))?;

    let (mut manifests, mut clusters) = (BTreeMap::new(), BTreeSet::new());
    for (block, group) in
        survey::read(blocks, if options.full { Subject::for_export } else { Subject::from }).await?
    {
        let (managed, tags) = (survey::cluster_of(&block), survey::tags(&group));
        let serves: Vec<_> = managed.as_deref().into_iter().chain(survey::tagged_clusters(&tags)).collect();
        if !options.admits(&serves, &tags) {
            continue;
        }
        clusters.extend(serves.into_iter().map(str::to_owned));
        let replicas = autoscaler.as_ref().map(|it| pin(&block, &group, it)).transpose()?.flatten();
        let name = name::of(&block, managed.as_deref());
        let (block, settings) =
            if options.full { full::express(&block, &group)? } else { (block, Default::default()) };
        let (own, management) = (group_name(&block), options.observe.then_some(Management::Observe));
        if let Some(other) = manifests
            .insert(name.clone(), options.manifest(&name, Spec { block, replicas, management, settings }))
        {
            bail!(
                "{} and {own} would both be named {name}. Import each by itself, with --cluster or --tag, and rename \
                 one pool or give it another namespace",
                group_name(&other.spec.block)
            );
        }
    }
    ensure!(!manifests.is_empty(), "no group in {} matches", search.scope);
    print(&manifests.values().collect::<Vec<_>>(), options.output)?;

    let mut summary = format!("Found {} in {}", count(manifests.len(), "group"), search.scope);
    if !clusters.is_empty() {
        let names = clusters.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        summary += &format!(", of {}: {names}", count(clusters.len(), "cluster"));
    }
    terminal::note(&(summary + "."));
    Ok(())
}

impl Options {
    /// On most clouds, only its ConfigMap shows that cluster-autoscaler moves a group.
    async fn cluster_autoscaler(&self) -> Result<AutoscalerStatus> {
        let (cluster, _) =
            self.connection.open().await.context("--pin has to look for cluster-autoscaler")?;
        let status = AutoscalerStatus::new(
            &cluster,
            self.autoscaler.cluster_autoscaler_status.clone(),
            Duration::ZERO,
        );
        status.refresh().await;
        Ok(status)
    }

    fn admits(&self, clusters: &[&str], tags: &BTreeMap<String, String>) -> bool {
        let has = |tag: &String| match tag.split_once('=') {
            Some((key, value)) => tags.get(key).is_some_and(|it| it == value),
            None => tags.contains_key(tag),
        };
        self.cluster.as_deref().is_none_or(|cluster| clusters.contains(&cluster)) && self.tags.iter().all(has)
    }

    fn manifest(&self, name: &str, spec: Spec) -> Manifest {
        Manifest {
            api_version: MachinePool::api_version(&()).into(),
            kind: MachinePool::kind(&()).into(),
            metadata: kube::api::ObjectMeta {
                name: Some(name.to_owned()),
                namespace: self.connection.namespace.clone(),
                ..Default::default()
            },
            spec,
        }
    }
}

/// The count to write down, if the operator could hold it.
fn pin(block: &Block, group: &Group, cluster_autoscaler: &AutoscalerStatus) -> Result<Option<u32>> {
    let name = group_name(block);
    let unfit = group.bar();
    let why =
        match (group.autoscaler.clone().or(cluster_autoscaler.evidence(&group.autoscaler_aliases)), unfit) {
            (Evidence::Unknown(why), _) => bail!("cannot tell whether an autoscaler moves {name}: {why}"),
            (Evidence::Found { detail, .. }, _) => detail,
            (Evidence::None, Some(obstacle)) => obstacle.message.clone(),
            (Evidence::None, None) => return Ok(Some(group.target)),
        };
    terminal::note(&format!("Not pinning {name}: {why}"));
    Ok(None)
}

fn print(manifests: &[&Manifest], format: Format) -> Result<()> {
    match format {
        Format::Json => {
            terminal::print_json(&json!({"apiVersion": "v1", "kind": "List", "items": manifests}))
        }
        Format::Yaml => {
            let options = || serde_saphyr::ser_options! { prefer_block_scalars: false };
            let documents = manifests.iter().map(|it| serde_saphyr::to_string_with_options(it, options()));
            terminal::print(&documents.collect::<Result<Vec<_>, _>>()?.join("---\n"))
        }
    }
}
