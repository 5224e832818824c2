//! The group that a manifest names, once it is known to be safe to experiment on. Nothing here changes anything.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kube::ResourceExt;
use serde_json::{Map, Value, json};

use super::look::{is_at_rest, node_of};
use crate::api::{Block, MachinePool, Management};
use crate::cli::connection::{Connection, find_pools};
use crate::cli::manifests::Manifest;
use crate::cli::names::{full_name, group_name};
use crate::cloud::{Accounts, Company, Secret, Subject, Watch};
use crate::cluster::{Cluster, Secrets, Stored};
use crate::model::{Evidence, Group, Lookup};

/// Of a group that the run makes.
const FIRST_SIZE: u32 = 1;
/// The run asks for each read that it wants, so the poller has nothing to do.
const POLL_INTERVAL: Duration = Duration::from_hours(24);

pub struct Scratch {
    pub cluster: Cluster,
    pub watch: Watch,
    pub account: String,
    /// The group as it was before the run. Without one, the run makes it.
    pub found: Option<Arc<Group>>,
    /// With the manifest's definition.
    pub block: Block,
    /// The pool to start with: it only observes, and has no more than the group's names and credentials.
    pub pool: MachinePool,
    /// What to add to its spec to make the group.
    pub making: Value,
    /// The fields of the manifest that play no part.
    pub unused: Vec<String>,
}

impl Scratch {
    pub async fn find(connection: &Connection, manifest: &Manifest) -> Result<Self> {
        let (cluster, default) = connection.open().await?;
        let (namespace, name) = (manifest.namespace.as_deref().unwrap_or(&default), &manifest.name);
        ensure!(
            connection.namespace.is_none() || namespace == default,
            "{}: the pool is in namespace {namespace}, not {default}",
            manifest.place()
        );
        let pools = find_pools(&cluster, None, &[]).await?;
        let full = format!("{namespace}/{name}");
        ensure!(pools.iter().all(|pool| full_name(pool) != full), "pool {full} exists already");

        // The schema has to pass the names before they become part of a URL.
        let mut object = manifest.object.clone();
        object["metadata"]["namespace"] = namespace.into();
        let whole = cluster.try_manifest(namespace, name, object).await;
        let whole =
            whole.map_err(|error| anyhow!("{}: {error}", manifest.place_of(&error.to_string())))?.pool;
        let block = without(&whole.spec.block, &["loadBalancers"])?;

        let watch = watch(&cluster, &whole, &block).await?;
        let (account, found) = read(&watch, &block).await?;
        ensure!(
            found.is_some() || block.names().has_definition(),
            "account {account} has no {}, and the manifest has no definition to make it from",
            group_name(&block)
        );
        let mut making = json!(block);
        making["tags"] = json!(whole.spec.tags);
        let unused = unused(&manifest.object["spec"], block.names().kind(), found.is_none());
        let scratch = Self { cluster, watch, account, found, block, pool: observer(&whole)?, making, unused };
        scratch.vet(&pools).await?;
        Ok(scratch)
    }

    /// The size that the steps set out from.
    pub fn size(&self) -> u32 {
        self.found.as_ref().map_or(FIRST_SIZE, |group| group.target)
    }

    pub async fn ensure_unchanged(&self) -> Result<()> {
        let outline = |group: &Arc<Group>| {
            let machines: BTreeSet<_> = group.machines.iter().map(|it| it.provider_id.clone()).collect();
            (group.target, group.bounds, machines)
        };
        let (_, now) = read(&self.watch, &self.block).await?;
        ensure!(
            now.as_ref().map(outline) == self.found.as_ref().map(outline),
            "the group has changed since you were asked; run this again"
        );
        self.vet(&find_pools(&self.cluster, None, &[]).await?).await
    }

    async fn vet(&self, pools: &[Stored]) -> Result<()> {
        let refusal = match (pools.iter().find(|pool| self.is_named_by(pool)), &self.found) {
            (Some(rival), _) => Some(format!("pool {} names it", full_name(rival))),
            (None, Some(group)) => self.sign_of_use(group).await?,
            (None, None) => None,
        };
        refusal.map_or(Ok(()), |why| bail!("{} is no scratch group: {why}", group_name(&self.block)))
    }

    fn is_named_by(&self, pool: &Stored) -> bool {
        let (block, status) = match &pool.0 {
            Ok(pool) => (Some(&pool.spec.block), pool.status.as_ref()),
            Err(unreadable) => (None, Some(&unreadable.status)),
        };
        let resolved = status.and_then(|status| status.group.as_ref());
        let is_ours = |id| self.found.as_ref().is_some_and(|group| group.ids.contains(id));
        let is_namesake =
            block.is_some_and(|it| group_name(it).eq_ignore_ascii_case(&group_name(&self.block)));
        resolved.is_some_and(|group| group.ids.iter().any(is_ours))
            || is_namesake && resolved.is_none_or(|group| group.account == self.account)
    }

    async fn sign_of_use(&self, group: &Group) -> Result<Option<String>> {
        match &group.autoscaler {
            Evidence::Found { detail, .. } => return Ok(Some(format!("it is autoscaled: {detail}"))),
            Evidence::Unknown(why) => return Ok(Some(format!("it may be autoscaled: {why}"))),
            Evidence::None if !is_at_rest(group) => return Ok(Some("it is not at rest".to_owned())),
            Evidence::None => {}
        }
        let (nodes, mut names) = (self.cluster.all_nodes().await?, Vec::new());
        for machine in &group.machines {
            let Some(node) = node_of(machine, &nodes).filter(|node| node.ready) else {
                let id = &machine.provider_id;
                return Ok(Some(format!("{id} has no Ready Node here, and may serve another cluster")));
            };
            names.push(node.id.name.clone());
        }
        let workloads = self.cluster.workloads(names).await?;
        let pods = workloads.iter().filter_map(|(node, workload)| Some((node, &workload.pods.first()?.id)));
        Ok(pods.map(|(node, pod)| format!("Node {node} runs pod {pod}")).min())
    }
}

async fn watch(cluster: &Cluster, pool: &MachinePool, block: &Block) -> Result<Watch> {
    let mut secret = None;
    if let Some(reference) = &pool.spec.credentials_ref {
        let secrets = Secrets::new(cluster.clone(), Duration::ZERO);
        let data = secrets.get(&pool.namespace().unwrap_or_default(), &reference.name, true).await?;
        secret = Some(Secret::new(&reference.name, data));
    }
    let subject = Subject::from(block.clone());
    Ok(Accounts::new(POLL_INTERVAL).watch(subject, secret.as_ref(), Arc::new(|| {}))?)
}

/// The account, and the group if it is there.
async fn read(watch: &Watch, block: &Block) -> Result<(String, Option<Arc<Group>>)> {
    Ok(
        match watch
            .read_now(Company::Alone)
            .await
            .with_context(|| format!("cannot read {}", group_name(block)))?
        {
            Lookup::Found(group) => (group.account.clone(), Some(group)),
            Lookup::Missing { account, .. } => (account, None),
        },
    )
}

fn without(block: &Block, fields: &[&str]) -> Result<Block> {
    let mut json = json!(block);
    if let Some(block) = json[block.names().kind()].as_object_mut() {
        block.retain(|field, _| !fields.contains(&field.as_str()));
    }
    Ok(serde_json::from_value(json)?)
}

/// The labels stay, since an operator may serve only the pools that match a selector.
fn observer(whole: &MachinePool) -> Result<MachinePool> {
    let mut spec = json!(without(&whole.spec.block, &["definition", "loadBalancers"])?);
    spec["credentialsRef"] = json!(whole.spec.credentials_ref);
    spec["management"] = json!(Management::Observe);
    let mut pool = MachinePool::new(&whole.name_any(), serde_json::from_value(spec)?);
    (pool.metadata.namespace, pool.metadata.labels) = (whole.namespace(), whole.metadata.labels.clone());
    Ok(pool)
}

fn unused(spec: &Value, kind: &str, makes_group: bool) -> Vec<String> {
    let fields =
        |object: &Value| object.as_object().into_iter().flat_map(Map::keys).cloned().collect::<Vec<_>>();
    let in_block = fields(&spec[kind]).into_iter().filter(|it| it == "definition" || it == "loadBalancers");
    let is_used = |field: &str| match field {
        "definition" | "tags" => makes_group,
        _ => field == kind || field == "credentialsRef",
    };
    fields(spec).into_iter().chain(in_block).filter(|field| !is_used(field)).collect()
}
