//! Describes agent pools, a cluster at a time.
//!
//! A poll costs two calls for each cluster: the cluster, and its scale sets. Machines are listed when
//! something moved, and otherwise every few polls. A read for a write takes the agent pool's own resource.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures::StreamExt;
use futures::future::{join_all, join3};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::agent_pool::{self, AgentPool, Properties};
use super::allowance::Allowances;
use super::arm::Arm;
use super::block::{agent_pool_id, aks, cluster_id};
use super::cluster::{self, Cluster};
use super::compute::{NodeResources, ScaleSet};
use super::limits::{Limit, Patience};
use super::memory::Memory;
use super::upgrade::{self, Offers};
use super::vm::Vm;
use super::{definition, machines, system_pool, view};
use crate::api::block::aks::Aks;
use crate::cloud::{Depth, Query, Subject};
use crate::model::{
    Fault, FaultKind, Group, Lookup, Machine, Native, Particulars, Phase, ProviderId, Reading,
};

const POOLS_AT_ONCE: usize = 8;
/// How many routine polls in a row may reuse a listing of machines.
const REUSES: u32 = 4;
const LISTING_LIFETIME: Duration = Duration::from_mins(15);
/// Just long enough for many pools that are edited together to share a read of their cluster.
const CLUSTER_LIFETIME: Duration = Duration::from_secs(2);

pub struct Reader {
    /// By cluster, the queries that wait for its budget. They all share the next read.
    waiting: Mutex<HashMap<String, Vec<Query>>>,
    clusters: Memory<Cluster>,
    listings: Memory<Listing>,
    allowances: Allowances,
    offers: Offers,
}

/// An agent pool's machines, and what else was so when they were listed.
struct Listing {
    vms: Vec<Vm>,
    e_tag: Option<String>,
    sets: Vec<ScaleSet>,
    /// AKS's count, if the target was taken from a scale set that is larger.
    outgrown_count: Option<u32>,
    reuses: AtomicU32,
}

/// What the queries of one read share.
struct Round<'a> {
    begun: Instant,
    cluster: &'a Cluster,
    resources: NodeResources<'a>,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            waiting: Mutex::default(),
            clusters: Memory::new(CLUSTER_LIFETIME),
            listings: Memory::new(LISTING_LIFETIME),
            allowances: Allowances::default(),
            offers: Offers::default(),
        }
    }
}

impl Reader {
    pub async fn describe(&self, arm: &Arm, queries: Vec<Query>) {
        let (mut urgent, mut held, mut clusters) = (Vec::new(), Vec::new(), Vec::new());
        for query in queries {
            match aks(&query.subject.block).cloned() {
                Err(fault) => query.answer(Err(fault)),
                Ok(block) if query.depth == Depth::BeforeWrite => {
                    urgent.push(async move {
                        let reading = self.read_for_write(arm, &block, &query.subject).await;
                        query.answer(reading)
                    });
                }
                Ok(block) => match self.wait_for_poll(&block) {
                    Duration::ZERO => {
                        clusters.extend(self.enqueue(&block, query).then(|| self.poll_cluster(arm, block)))
                    }
                    // It waits before its cluster is read, so that the two reads are close together.
                    wait => held.push(async move {
                        tokio::time::sleep(wait).await;
                        if self.enqueue(&block, query) {
                            self.poll_cluster(arm, block).await;
                        }
                    }),
                },
            }
        }
        join3(join_all(urgent), join_all(held), join_all(clusters)).await;
    }

    /// Births are in the last listing of VMs, and addresses in AKS's list of machines.
    pub async fn particulars(
        &self,
        arm: &Arm,
        block: &Aks,
        machines: &[Machine],
    ) -> Result<Vec<(ProviderId, Particulars)>, Fault> {
        let listed = machines::list(arm, block, Patience::Yields).await?;
        let listing = self.listings.get(&agent_pool_id(block));
        let births: HashMap<_, _> =
            listing.iter().flat_map(|it| &it.vms).map(|vm| (vm.provider_id().key(), vm.born())).collect();
        let particulars = |Machine { provider_id, .. }: &Machine| {
            let key = provider_id.key();
            Some((
                provider_id.clone(),
                Particulars { born: *births.get(&key)?, addresses: listed.get(&key)?.addresses() },
            ))
        };
        Ok(machines.iter().filter_map(particulars).collect())
    }

    fn wait_for_poll(&self, block: &Aks) -> Duration {
        let listing = self.listings.get(&agent_pool_id(block));
        let waits = listing.iter().flat_map(|it| &it.sets).map(|set| self.allowances.wait_for_poll(&set.id));
        waits.max().unwrap_or_default()
    }

    /// Whether the query is the first to wait for its cluster, which then has to be polled.
    fn enqueue(&self, block: &Aks, query: Query) -> bool {
        let mut waiting = self.waiting.lock();
        let queue = waiting.entry(cluster_id(block)).or_default();
        queue.push(query);
        queue.len() == 1
    }

    fn round<'a>(
        &'a self,
        arm: &'a Arm,
        begun: Instant,
        cluster: &'a Cluster,
        patience: Patience,
    ) -> Round<'a> {
        let resources =
            NodeResources::new(arm, &self.allowances, &cluster.properties.node_resource_group, patience);
        Round { begun, cluster, resources }
    }

    /// Answers every query that waits for the cluster of this block.
    async fn poll_cluster(&self, arm: &Arm, block: Aks) {
        let admitted = arm.admit(Limit::GetCluster(cluster_id(&block)), Patience::Waits).await;
        let queries = self.waiting.lock().remove(&cluster_id(&block)).unwrap_or_default();
        let begun = Instant::now();
        let cluster = async { admitted.map(|()| self.read_cluster(arm, &block, Patience::Waits))?.await };
        let cluster = match cluster.await {
            Ok(Some(cluster)) => cluster,
            other => {
                let reading = other.map(|_| no_cluster(arm, &block));
                return queries.into_iter().for_each(|query| query.answer(reading.clone()));
            }
        };
        let round = &self.round(arm, begun, &cluster, Patience::Waits);
        let answer = |query: Query| async move {
            let reading = self.poll_pool(arm, round, &query).await;
            query.answer(reading);
        };
        futures::stream::iter(queries).for_each_concurrent(POOLS_AT_ONCE, answer).await;
    }

    async fn poll_pool(&self, arm: &Arm, round: &Round<'_>, query: &Query) -> Reading {
        let block = aks(&query.subject.block)?;
        let Some(properties) = round.cluster.agent_pool(&block.agent_pool) else {
            return Ok(no_agent_pool(arm, block));
        };
        let group = self.group(round, block, properties, query.depth).await?;
        Ok(Lookup::Found(self.with_definition(arm, round, &query.subject, properties, group).await?.into()))
    }

    async fn with_definition(
        &self,
        arm: &Arm,
        round: &Round<'_>,
        subject: &Subject,
        properties: &Properties,
        mut group: Group,
    ) -> Result<Group, Fault> {
        let block = aks(&subject.block)?;
        if subject.exports {
            group.export = definition::export(&AgentPool::parse(properties)?, properties);
        }
        let Some(wanted) = &block.definition else { return Ok(group) };
        let pool = AgentPool::parse(properties)?;
        group.definition.differences = definition::drift(wanted, &pool, properties).differences;
        self.offers.vet(arm, block, round.cluster, &pool, &mut group.definition).await;
        // Any write to a pool that is half upgraded takes that up again.
        let settings = upgrade::settings(&pool, &subject.pace)
            .into_iter()
            .filter(|_| group.definition.broken_off.is_none());
        let settings: Vec<_> = settings.map(|(name, value)| format!("{name} to {value}")).collect();
        group.definition.preparation = (!settings.is_empty()).then(|| settings.join(" and "));
        Ok(group)
    }

    async fn read_for_write(&self, arm: &Arm, block: &Aks, subject: &Subject) -> Reading {
        let begun = Instant::now();
        let properties = agent_pool::find(arm, block).await?;
        // An operation on the cluster changes the ETags of its agent pools.
        let is_current = |cluster: &Arc<Cluster>| {
            let both = cluster.agent_pool(&block.agent_pool).zip(properties.as_ref());
            both.is_some_and(|(earlier, now)| earlier.get("eTag") == now.get("eTag"))
        };
        let mut cluster = self.clusters.get(&cluster_id(block)).filter(is_current);
        if cluster.is_none() {
            arm.admit(Limit::GetCluster(cluster_id(block)), Patience::Fails).await?;
            cluster = self.read_cluster(arm, block, Patience::Fails).await?;
        }
        let Some(cluster) = cluster else { return Ok(no_cluster(arm, block)) };
        let Some(properties) = properties else { return Ok(no_agent_pool(arm, block)) };
        let round = self.round(arm, begun, &cluster, Patience::Fails);
        let group = self.group(&round, block, &properties, Depth::BeforeWrite).await?;
        let group = self.with_definition(arm, &round, subject, &properties, group).await?;
        Ok(Lookup::Found(Group { native: Native::new(properties), ..group }.into()))
    }

    async fn read_cluster(
        &self,
        arm: &Arm,
        block: &Aks,
        patience: Patience,
    ) -> Result<Option<Arc<Cluster>>, Fault> {
        let begun = Instant::now();
        let cluster = cluster::find(arm, block, patience).await?.map(Arc::new);
        Ok(cluster.inspect(|cluster| self.clusters.put(cluster_id(block), begun, cluster.clone())))
    }

    async fn group(
        &self,
        round: &Round<'_>,
        block: &Aks,
        properties: &Properties,
        depth: Depth,
    ) -> Result<Group, Fault> {
        let pool = AgentPool::parse(properties)?;
        let sets = round.resources.scale_sets(&block.agent_pool, &pool).await?;
        let earlier = self.listings.get(&agent_pool_id(block));
        // A pool that failed to be made has no scale set, but one that has had one does not lose it by failing.
        if sets.is_empty()
            && pool.has_failed()
            && pool.size.count() != Some(0)
            && earlier.as_ref().is_some_and(|it| !it.sets.is_empty())
        {
            return Err(Fault::unreachable("the agent pool's scale set is no longer listed"));
        }
        let deletion_protection = match pool.is_system() {
            true => system_pool::protection(
                &block.agent_pool,
                round.cluster,
                round.resources.all_scale_sets().await?,
            ),
            false => None,
        };
        let view = |vms: &[Vm]| Group {
            deletion_protection,
            ..view::group(block, round.cluster, &pool, &sets, vms)
        };
        if let Some(listing) = earlier.as_ref().filter(|it| depth == Depth::Routine && it.reuse(&pool, &sets))
        {
            return Ok(view(&listing.vms));
        }
        let vms = round.resources.vms(&block.agent_pool, &pool, &sets).await?;
        let group = view(&vms);

        let outgrown_count = pool.size.count().filter(|count| *count < group.target);
        let listing = Listing { vms, e_tag: pool.e_tag, sets, outgrown_count, reuses: 0.into() };
        self.listings.put(agent_pool_id(block), round.begun, listing.into());
        // An upgrade that began between our two calls looks the same, so this is believed at second sight.
        if outgrown_count.is_some() && earlier.is_none_or(|it| it.outgrown_count != outgrown_count) {
            return Err(Fault::new(
                FaultKind::Busy,
                "the scale set has just outgrown the agent pool's count",
            ));
        }
        Ok(group)
    }
}

impl Listing {
    /// Whether it may stand for one more poll.
    fn reuse(&self, pool: &AgentPool, sets: &[ScaleSet]) -> bool {
        self.e_tag == pool.e_tag
            && self.sets == sets
            && self.vms.iter().all(|vm| matches!(vm.machine(pool).phase, Phase::Running | Phase::Parked))
            && self.reuses.fetch_add(1, Ordering::Relaxed) < REUSES
    }
}

fn no_cluster(arm: &Arm, Aks { resource_group, cluster, .. }: &Aks) -> Lookup {
    let account = arm.subscription.clone();
    let message =
        format!("Subscription {account} has no cluster {cluster} in resource group {resource_group}");
    Lookup::Missing { account, message }
}

fn no_agent_pool(arm: &Arm, Aks { cluster, agent_pool, .. }: &Aks) -> Lookup {
    let message = format!("Cluster {cluster} has no agent pool {agent_pool}");
    Lookup::Missing { account: arm.subscription.clone(), message }
}
