//! The real world of a pass: the cluster, and the pool's cloud.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde_json::json;
use tokio::time::Instant;

use super::Context;
use super::fleet::PoolKey;
use super::pass::World;
use crate::api::annotations::OWNED_LOAD_BALANCERS;
use crate::api::{Autoscaling, MachinePool, Status};
use crate::cloud::{self, Secret, Subject, Watch};
use crate::cluster::{Error, Precondition};
use crate::model::{Evidence, Fault, MachineKey, Operation, Progress, Request};
use crate::plan::{Asked, Edit, Need, Notice, Plan, Seen, Step};

/// A pool's standing connections.
#[derive(Default)]
pub(super) struct Link {
    watch: Option<Watch>,
    /// The resourceVersion of our last write to the pool.
    written: Option<u64>,
}

impl Link {
    pub fn last_good_read(&self) -> Option<Instant> {
        self.watch.as_ref()?.last_good_read()
    }

    /// This only saves a request that would conflict, so a version that is no number does no harm.
    pub fn has_written_after(&self, pool: &MachinePool) -> bool {
        version(pool).zip(self.written).is_some_and(|(seen, written)| seen < written)
    }
}

fn version(pool: &MachinePool) -> Option<u64> {
    pool.metadata.resource_version.as_ref()?.parse().ok()
}

pub(super) struct Live<'a> {
    pub context: &'a Context,
    pub key: &'a PoolKey,
    pub link: &'a mut Link,
}

impl Live<'_> {
    /// Keeps the watch in step with the spec and the Secret.
    async fn connect(&mut self, pool: &MachinePool) -> Result<&Watch, Fault> {
        // It is held until the new one stands, so that an account which both use stays open.
        let old = self.link.watch.take();
        let secret = self.secret(pool).await?;
        let subject = Subject {
            block: pool.spec.block.clone(),
            owned_balancers: pool.annotation_list(OWNED_LOAD_BALANCERS),
        };
        let watch = match old {
            Some(watch) if watch.is_for(&subject, secret.as_ref()) => watch,
            _ => {
                let (waker, key) = (self.context.fleet.waker.clone(), self.key.clone());
                self.context.accounts.watch(subject, secret.as_ref(), Arc::new(move || waker.wake(&key)))?
            }
        };
        if self.context.fleet.take_stirred(self.key) {
            watch.look_soon();
        }
        Ok(self.link.watch.insert(watch))
    }

    async fn secret(&self, pool: &MachinePool) -> Result<Option<Secret>, Fault> {
        let Some(secret) = &pool.spec.credentials_ref else { return Ok(None) };
        match self.context.secrets.get(&pool.namespace().unwrap_or_default(), &secret.name).await {
            Ok(data) => Ok(Some(Secret::new(&secret.name, data))),
            Err(error) if error.is_transient() => Err(Fault::unreachable(error.to_string())),
            Err(error) => Err(Fault::credentials(error.to_string())),
        }
    }

    fn watch(&self) -> Result<&Watch, Fault> {
        self.link.watch.as_ref().ok_or_else(|| Fault::credentials("there is no client for the cloud"))
    }

    /// Fills in all that follows from the reading, out of the indexes.
    fn relate(&self, pool: &MachinePool, seen: &mut Seen) {
        let group = seen.group().cloned();
        let members = group.iter().flat_map(|group| &group.machines).map(|machine| machine.provider_id.key());
        let departures = pool.status.iter().flat_map(|status| &status.departures);
        seen.nodes =
            self.context.nodes.of(members.chain(departures.map(|it| MachineKey::of(&it.provider_id))));
        seen.rivals = self.context.fleet.rivals(self.key, group.as_ref().map_or(&[], |group| &group.ids));
        if let Some(group) = group {
            let last = pool.status.as_ref().and_then(|status| status.autoscaler.as_ref());
            seen.cluster_autoscaler =
                self.context.cluster_autoscaler.evidence_since(last, &group.autoscaler_aliases);
            seen.shape = self.link.watch.as_ref().and_then(|watch| watch.shape(&group));
        }
    }

    async fn read_fresh(&self, pool: &MachinePool, seen: &mut Seen) {
        let cluster_autoscaler = async {
            if pool.spec.autoscaling == Autoscaling::Detect {
                self.context.refresh_cluster_autoscaler().await;
            }
        };
        let (reading, ()) = tokio::join!(async { self.watch()?.read_now().await }, cluster_autoscaler);
        (seen.reading, seen.fresh) = (Some(reading), true);
        self.relate(pool, seen);
    }

    async fn read_live_nodes(&self, machines: Vec<MachineKey>, seen: &mut Seen) -> Result<(), Error> {
        let cluster = &self.context.cluster;
        let (mut live, mut nodeless) = (Vec::new(), HashSet::new());
        for machine in &machines {
            let named = match seen.nodes.get(machine) {
                Some(indexed) => cluster.node(&indexed.name).await?,
                None => None,
            };
            match named.filter(|node| node.provider_id.key() == *machine) {
                Some(node) => live.push(node),
                None => drop(nodeless.insert(machine.clone())),
            }
        }
        if !nodeless.is_empty() {
            live.extend(cluster.find_nodes(&nodeless).await?);
        }
        seen.confirm_nodes(machines, live);
        Ok(())
    }

    fn note_write(&mut self, result: Result<MachinePool, Error>) -> Result<MachinePool, Error> {
        result.inspect(|pool| self.link.written = version(pool))
    }
}

impl World for Live<'_> {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn observe(&mut self, pool: &MachinePool) -> Seen {
        let reading = self.connect(pool).await.map_or_else(|fault| Some(Err(fault)), Watch::latest);
        let settings = &self.context.settings;
        let mut seen = Seen {
            now: self.now(),
            reading,
            fresh: false,
            shape: None,
            tag_rules: cloud::tag_rules(&pool.spec.block),
            cluster_autoscaler: Evidence::None,
            rivals: Vec::new(),
            nodes: Default::default(),
            read_only: settings.read_only,
            own_node: settings.node_name.clone(),
            drain_allowance: 0,
            asked: Asked::default(),
        };
        self.relate(pool, &mut seen);
        seen
    }

    async fn look_up(&mut self, pool: &MachinePool, need: Need, seen: &mut Seen) -> Result<(), Error> {
        let cluster = &self.context.cluster;
        match need {
            Need::Reading | Need::FreshRead => self.read_fresh(pool, seen).await,
            Need::Operation(operation) => {
                let progress = match &mut self.link.watch {
                    Some(watch) => watch.progress(&operation).await,
                    None => Progress::Running { retry_after: None },
                };
                seen.asked.operations.insert(operation, progress);
            }
            Need::Workloads(nodes) => seen.asked.workloads.extend(cluster.workloads(nodes).await?),
            Need::Attachments(nodes) => {
                let workloads = nodes.iter().filter_map(|node| seen.asked.workloads.get(node));
                let staying: Vec<_> =
                    workloads.flat_map(|workload| workload.staying_claims.clone()).collect();
                seen.asked.attachments = Some(cluster.attachments(&nodes, &staying).await?);
            }
            Need::LiveNodes(machines) => self.read_live_nodes(machines, seen).await?,
        }
        Ok(())
    }

    fn drain_allowance(&self) -> usize {
        self.context
            .settings
            .max_parallel_drains
            .saturating_sub(self.context.fleet.drains_of_others(self.key))
    }

    fn expect(&mut self, plan: &Plan) {
        self.context.fleet.set_drains(self.key, plan.drains);
        if let Some(watch) = &self.link.watch {
            watch.set_moving(plan.moving);
        }
    }

    async fn confirm(&mut self, pool: &MachinePool) -> Result<(), Error> {
        self.context.cluster.confirm(pool).await
    }

    async fn edit(&mut self, pool: &MachinePool, edit: &Edit) -> Result<MachinePool, Error> {
        let mut patch = json!({"metadata": {"annotations": edit.annotations}});
        if let Some(finalizers) = &edit.finalizers {
            patch["metadata"]["finalizers"] = json!(finalizers);
        }
        if let Some(replicas) = edit.replicas {
            patch["spec"]["replicas"] = json!(replicas);
        }
        if let Some(ids) = &edit.provider_ids {
            patch["spec"]["providerIDList"] = json!(ids);
        }
        let edited = self.context.tenure.write(self.context.cluster.edit(pool, patch)).await;
        self.note_write(edited)
    }

    async fn report(
        &mut self,
        pool: &MachinePool,
        status: &Status,
        when: Precondition,
    ) -> Result<MachinePool, Error> {
        let reported = self.context.tenure.write(self.context.cluster.report(pool, status, when)).await;
        let reason = |status: &Status| status.condition("Ready").map(|ready| ready.reason.clone());
        if let Some(ready) = status.condition("Ready")
            && reported.is_ok()
            && when == Precondition::Unchanged
            && pool.status.as_ref().and_then(reason) != reason(status)
        {
            tracing::info!(ready = ready.status, reason = ready.reason, "{}", ready.message);
        }
        self.note_write(reported)
    }

    async fn take(&mut self, step: &Step) -> Result<(), Error> {
        let cluster = &self.context.cluster;
        tracing::debug!(?step);
        let write = async {
            match step {
                Step::Mark { node, mark } => cluster.mark(node, *mark).await,
                Step::Evict(pod) => cluster.evict(pod).await,
                Step::DeleteNode { node, uid } => cluster.delete_node(node, uid).await,
            }
        };
        self.context.tenure.write(write).await
    }

    async fn send(&mut self, request: &Request) -> Result<Option<Operation>, Fault> {
        self.context.tenure.write(self.watch()?.send(request)).await
    }

    fn announce(&mut self, pool: &MachinePool, Notice { warning, reason, message }: &Notice) {
        tracing::info!(event = reason, "{message}");
        self.context.cluster.publish(pool.object_ref(&()), *warning, reason, message);
    }
}
