//! `machinepool replace`. It only sets an annotation; the operator does the rest.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;

use super::connection::{Connection, find_pools};
use super::names::{full_name, is_object_name, place};
use super::{plan, status, terminal};
use crate::api::annotations::REPLACE_OLDER_THAN;
use crate::api::{MachinePool, Management};
use crate::cluster::queries::Proposal;
use crate::cluster::{Cluster, Stored};
use crate::model::{MachineKey, NodeId};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("machines").required(true).args(["nodes", "pool"]))]
pub struct Args {
    /// The Nodes whose machines to replace
    #[arg(value_name = "NODE")]
    nodes: Vec<String>,
    /// Replace all the machines that this pool has now
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
    /// Show the plan, and change nothing
    #[arg(long, conflicts_with = "watch")]
    dry_run: bool,
    #[command(flatten)]
    watching: status::Watching,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    operator: plan::Operator,
}

pub async fn run(args: Args) -> Result<()> {
    let (cluster, own_namespace) = args.connection.open().await?;
    // A Node has no namespace, so its pool may be in any.
    let namespace =
        args.connection.namespace.as_deref().or(args.pool.as_ref().map(|_| own_namespace.as_str()));
    let stored = find_pools(&cluster, namespace, args.pool.as_slice()).await?;
    let stored: Vec<_> = stored.into_iter().filter_map(|pool| pool.0.ok()).collect();
    let (nodes, pools) = match &args.pool {
        Some(name) => (Vec::new(), vec![stored.first().with_context(|| format!("cannot read pool {name}"))?]),
        None => locate(&cluster, &args.nodes, &stored, namespace).await?,
    };

    let now = args.pool.as_ref().map(|_| format!("{:.3}", Timestamp::now()));
    let propose = |stored: &&MachinePool| {
        let mut pool = (*stored).clone();
        pool.annotations_mut().extend(now.clone().map(|now| (REPLACE_OLDER_THAN.to_owned(), now)));
        Proposal { pool, stored: Some((*stored).clone()), replicas: None, conflict: None }
    };
    let report = args
        .operator
        .report(cluster.clone(), &pools.iter().map(propose).collect::<Vec<_>>(), &nodes, None)
        .await?;
    report.text().print()?;
    // The plan takes the caller's own credentials for the cloud. The operator may well do without them.
    if report.failed > 0 {
        bail!(
            "nothing was asked for, since there is no plan. To ask without one, set the annotation with kubectl"
        );
    }
    let doomed: HashSet<_> = report
        .forecasts()
        .flat_map(|it| it.replacements())
        .map(|it| MachineKey::of(&it.provider_id))
        .collect();
    ensure!(!doomed.is_empty(), "nothing was asked for, since no machine would be replaced");
    if args.dry_run {
        return Ok(());
    }

    for node in &nodes {
        cluster.ask_to_replace(node).await?;
    }
    for (pool, now) in pools.iter().zip(&now) {
        cluster.patch_pool(pool, json!({"metadata": {"annotations": {REPLACE_OLDER_THAN: now}}})).await?;
    }
    if !args.watching.watch {
        terminal::note("The operator has been asked. To follow it, run: machinepool status --watch");
        return Ok(());
    }
    let rollout = |pool: &MachinePool| pool.status.as_ref().and_then(|status| status.rollout.clone());
    let before: BTreeMap<_, _> = pools.iter().map(|pool| (full_name(*pool), rollout(pool))).collect();
    let is_unheard = |pool: &MachinePool| {
        let has_doomed =
            pool.spec.provider_id_list.iter().flatten().any(|id| doomed.contains(&MachineKey::of(id)));
        has_doomed && before.get(&full_name(pool)) == Some(&rollout(pool))
    };
    let is_wanted = |pool: &Stored| before.contains_key(&full_name(pool));
    args.watching.until_settled(&cluster, namespace, is_wanted, is_unheard).await
}

/// The Nodes, and the pools that manage them.
async fn locate<'a>(
    cluster: &Cluster,
    names: &[String],
    stored: &'a [MachinePool],
    namespace: Option<&str>,
) -> Result<(Vec<NodeId>, Vec<&'a MachinePool>)> {
    let (mut nodes, mut pools) = (Vec::new(), BTreeMap::new());
    for name in names {
        let name = name.strip_prefix("node/").unwrap_or(name);
        ensure!(is_object_name(name), "{name:?} is not the name of a Node");
        let node = cluster.node(name).await?.with_context(|| format!("there is no Node {name}"))?;
        let lists = |pool: &&MachinePool| {
            pool.spec.provider_id_list.iter().flatten().any(|id| MachineKey::of(id) == node.provider_id.key())
        };
        let managing = stored.iter().filter(|pool| pool.spec.management == Management::Manage).filter(lists);
        let pool = managing.max_by_key(|pool| crate::plan::Rival::of(pool).holds);
        let pool = pool.with_context(|| format!("no pool in {} manages Node {name}", place(namespace)))?;
        pools.insert(full_name(pool), pool);
        nodes.push(node.id.clone());
    }
    Ok((nodes, pools.into_values().collect()))
}
