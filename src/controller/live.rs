//! The real world of a pass: the cluster, and the pool's cloud.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde_json::json;
use tokio::time::Instant;

use super::context::Context;
use super::errands::{Runner, publish};
use super::link::Link;
use super::pass::World;
use super::pool_key::PoolKey;

use crate::api::{Autoscaling, MachinePool, Stage, Status};
use crate::cloud::{self, Company, Secret, Subject, Wake, Watch};
use crate::cluster::{Error, NODES_AT_ONCE, Precondition, last_break_of_nodes};
use crate::model::{Change, Fault, FaultKind, Machine, MachineKey, Mark, Node, Operation, Request};
use crate::plan::{About, Edit, Need, Notice, Outcome, Plan, Seen, Send, Step};
use crate::turns::Turn;

/// A shared read can grow old behind other pools. One that is older than this is made again.
const FRESH_FOR: Duration = Duration::from_secs(5);
/// How long the API server may keep a pass between its read and a new target, which undoes any change meanwhile.
const LONGEST_TO_RESIZE: Duration = Duration::from_secs(10);

pub(super) struct Live<'a> {
    context: &'a Context,
    key: &'a PoolKey,
    link: &'a mut Link,
    turn: Turn,
    /// A request of this pass has shown that the pool is as the watch has it.
    is_confirmed: bool,
    read_ended: Instant,
}

impl<'a> Live<'a> {
    pub fn new(context: &'a Context, key: &'a PoolKey, link: &'a mut Link, turn: Turn) -> Self {
        Self { context, key, link, turn, is_confirmed: false, read_ended: Instant::now() }
    }

    fn wake(&self) -> Wake {
        let (waker, key) = (self.context.fleet.waker.clone(), self.key.clone());
        Arc::new(move || waker.wake(&key))
    }

    /// Keeps the watch in step with the spec and the Secret.
    async fn connect(&mut self, pool: &MachinePool) -> Result<&Watch, Fault> {
        // It is held until the new one stands, so that an account which both use stays open.
        let old = self.link.watch.take();
        let secret = self.secret(pool, old.as_ref().and_then(Watch::secret)).await?;
        let subject = Subject::of(pool);
        let watch = match old {
            Some(watch) if watch.is_for(&subject, secret.as_ref()) => watch,
            _ => self.context.accounts.watch(subject, secret.as_ref(), self.wake())?,
        };
        if self.context.fleet.take_stirred(self.key) {
            watch.look_soon();
        }
        Ok(self.link.watch.insert(watch))
    }

    /// `last` serves for as long as the API server has trouble.
    async fn secret(&self, pool: &MachinePool, last: Option<&Secret>) -> Result<Option<Secret>, Fault> {
        let Some(secret) = &pool.spec.credentials_ref else { return Ok(None) };
        // An edit may follow the cure of the Secret.
        let anew = pool.was_edited();
        match self.context.secrets.get(&pool.namespace().unwrap_or_default(), &secret.name, anew).await {
            Ok(data) => Ok(Some(Secret::new(&secret.name, data))),
            Err(error) if error.is_transient() => {
                let last = last.filter(|last| last.name() == secret.name);
                last.cloned().map(Some).ok_or_else(|| Fault::unreachable(error.to_string()))
            }
            Err(error) => Err(Fault::credentials(error.to_string())),
        }
    }

    /// For a pass that is about to wait on a cloud, which may hang for any number of pools at once.
    fn give_up_turn(&mut self) {
        self.turn = Turn::default();
    }

    fn watch(&mut self) -> Result<&mut Watch, Fault> {
        self.link.watch.as_mut().ok_or_else(|| Fault::credentials("there is no client for the cloud"))
    }

    /// Fills in all that follows from the reading, out of the indexes.
    fn relate(&self, pool: &MachinePool, seen: &mut Seen) {
        let group = seen.group().cloned();
        let members = group.iter().flat_map(|group| &group.machines).map(|machine| machine.provider_id.key());
        let departures = pool.status.iter().flat_map(|status| &status.departures);
        // Without a read of the group, a rollout's hints are found by the pool's own list.
        let listed = pool.spec.provider_id_list.iter().flatten().filter(|_| group.is_none());
        let recorded = departures.map(|it| &it.provider_id).chain(listed).map(|id| MachineKey::of(id));
        seen.nodes = self.context.nodes.of(members.chain(recorded));
        self.context.inbox.collect(self.key, pool, seen);
        seen.rivals = self.context.fleet.rivals(self.key, group.as_ref().map_or(&[], |group| &group.ids));
        if let Some(group) = group {
            seen.cluster_autoscaler =
                self.context.cluster_autoscaler.evidence_since(pool, &group.autoscaler_aliases);
            seen.shape = self.link.watch.as_ref().and_then(|watch| watch.shape(&group));
        }
    }

    async fn read_fresh(&mut self, pool: &MachinePool, seen: &mut Seen) {
        self.give_up_turn();
        self.read_group(pool, seen, Company::Shared).await;
        let is_good = matches!(seen.reading, Some(Ok(_)));
        self.turn = self.context.turns.take(is_good).await;
        if is_good && self.now() > seen.read_at + FRESH_FOR {
            self.read_group(pool, seen, Company::Alone).await;
        }
        self.relate(pool, seen);
    }

    async fn read_group(&mut self, pool: &MachinePool, seen: &mut Seen, company: Company) {
        let (context, begun) = (self.context, self.now());
        let cluster_autoscaler = async {
            if pool.spec.autoscaling == Autoscaling::Detect {
                context.refresh_cluster_autoscaler().await;
            }
        };
        let read = async {
            // Without a client, the reading says why there is none.
            let Ok(watch) = self.watch() else { return seen.reading.clone() };
            Some(watch.read_now(company).await)
        };
        if let (Some(reading), ()) = tokio::join!(read, cluster_autoscaler) {
            seen.refresh(reading, begun);
            self.read_ended = Instant::now();
        }
    }

    async fn read_live_nodes(&self, machines: Vec<MachineKey>, seen: &mut Seen) -> Result<(), Error> {
        let cluster = &self.context.cluster;
        let read = async |indexed: Arc<Node>| {
            let node = cluster.node(&indexed.id.name).await?;
            Ok::<_, Error>(node.filter(|node| node.provider_id == indexed.provider_id))
        };
        let indexed = machines.iter().filter_map(|machine| seen.nodes.get(machine)).flatten().cloned();
        let found: Vec<_> = stream::iter(indexed).map(read).buffered(NODES_AT_ONCE).try_collect().await?;
        let mut live: Vec<_> = found.into_iter().flatten().collect();
        let is_found =
            |machine: &MachineKey| live.iter().any(|node| node.ready && node.provider_id.key() == *machine);
        if !machines.iter().all(is_found) {
            let others;
            (live, others) = cluster
                .all_nodes()
                .await?
                .into_iter()
                .partition(|it| machines.contains(&it.provider_id.key()));
            seen.note_strangers(others);
        }
        seen.confirm_nodes(machines, live);
        Ok(())
    }

    async fn read_workloads(&mut self, nodes: Vec<String>, seen: &mut Seen) -> Result<(), Error> {
        let (cluster, wake) = (&self.context.cluster, self.wake());
        let draining = seen.nodes.values().flatten().filter(|node| node.mark() >= Some(Mark::Cordoned));
        let draining: HashSet<_> = draining.map(|node| &node.id.name).collect();
        let (draining, others): (Vec<_>, Vec<_>) =
            nodes.into_iter().partition(|node| draining.contains(node));
        let mut workloads = cluster.follow_workloads(draining, &mut self.link.waits, &wake).await?;
        workloads.extend(match others.len() * 2 > self.context.nodes.count() {
            true => cluster.workloads_of_most(others).await?,
            false => cluster.workloads(others).await?,
        });
        seen.note_workloads(workloads);
        Ok(())
    }

    async fn read_particulars(&mut self, machines: Vec<Machine>, seen: &mut Seen) {
        let mut found = match (self.watch(), seen.group()) {
            (Ok(watch), Some(group)) => watch.particulars(group, &machines).await,
            _ => Vec::new(),
        };
        found.resize(machines.len(), Default::default());
        seen.asked.particulars.extend(machines.iter().map(|machine| machine.provider_id.key()).zip(found));
    }

    /// The API server gives a field to whoever changes it, so letting go of `spec.replicas` takes a second
    /// write. If that fails, the next write to the pool brings another try.
    async fn finish_write(&mut self, mut pool: MachinePool) -> MachinePool {
        if let Some(entries) = pool.ownership_without_replicas() {
            let patch = json!({"metadata": {"managedFields": entries}});
            match self.context.tenure.write(self.context.cluster.edit(&pool, patch)).await {
                Ok(edited) => pool = edited,
                Err(error) => tracing::debug!("spec.replicas stays the operator's field: {error}"),
            }
        }
        self.link.note_write(&pool);
        pool
    }
}

impl World for Live<'_> {
    fn now(&self) -> Timestamp {
        self.context.settings.forecast_time.unwrap_or_else(Timestamp::now)
    }

    fn outcomes(&mut self) -> Vec<(Step, Outcome)> {
        self.link.errands.outcomes()
    }

    async fn observe(&mut self, pool: &MachinePool) -> Seen {
        let reading = self.connect(pool).await.map_or_else(|fault| Some(Err(fault)), Watch::latest);
        let (now, settings) = (self.now(), &self.context.settings);
        let mut seen = Seen {
            read_at: self.link.last_good_read().map_or(now, |begun| now - begun.elapsed()),
            under_way: self.link.errands.under_way(),
            read_only: settings.read_only,
            blinded_at: last_break_of_nodes(),
            own_node: settings.node_name.clone(),
            ..Seen::new(now, reading, cloud::tag_rules(&pool.spec.block))
        };
        seen.recall_workloads(self.link.waits.workloads());
        self.relate(pool, &mut seen);
        let is_urgent = self.context.is_interrupted(pool)
            || seen.nodes.values().flatten().any(|node| node.warning.is_some());
        if self.link.watch.as_ref().is_some_and(|watch| watch.is_overdue(is_urgent)) {
            Box::pin(self.read_fresh(pool, &mut seen)).await;
        }
        seen
    }

    async fn look_up(&mut self, pool: &MachinePool, need: Need, seen: &mut Seen) -> Result<(), Error> {
        let cluster = &self.context.cluster;
        match need {
            Need::Reading | Need::FreshRead => Box::pin(self.read_fresh(pool, seen)).await,
            Need::Ticket(urgency) => seen.asked.ticket = Some(self.watch().and_then(|it| it.ticket(urgency))),
            Need::Operation(operation) => {
                self.give_up_turn();
                let progress = async { self.watch()?.progress(&operation).await }.await;
                seen.asked.operations.insert(operation, progress);
            }
            Need::Particulars(machines) => self.read_particulars(machines, seen).await,
            Need::Workloads(nodes) => Box::pin(self.read_workloads(nodes, seen)).await?,
            Need::Attachments(nodes) => {
                let workloads = nodes.iter().filter_map(|node| seen.asked.workloads.get(node));
                let staying: Vec<_> =
                    workloads.flat_map(|workload| workload.staying_claims.clone()).collect();
                let wake = self.wake();
                seen.asked.attachments =
                    Some(cluster.attachments(&nodes, &staying, &mut self.link.waits, &wake).await?);
            }
            Need::LiveNodes(machines) => self.read_live_nodes(machines, seen).await?,
            Need::Strangers => seen.note_strangers(self.context.nodes.all()),
            Need::ServedNodes => {
                let mut nodes = self.context.nodes.all();
                nodes.retain(|node| self.context.fleet.holder_of(&node.provider_id.key()).is_some());
                seen.asked.served_nodes = Some(nodes);
                seen.asked.unready = self.context.fleet.unready();
            }
            Need::Layout => seen.asked.layout = Some(Arc::new(Box::pin(cluster.layout()).await?)),
            Need::Replicas(namespaces) => {
                for namespace in namespaces {
                    let replicas = cluster.replicas(&namespace).await?;
                    seen.asked.replicas.insert(namespace, replicas);
                }
            }
            Need::Unscheduled => seen.asked.unscheduled = Some(cluster.unscheduled().await?),
        }
        Ok(())
    }

    fn drain_allowance(&self) -> usize {
        self.context.fleet.drain_allowance(self.key, self.context.settings.max_parallel_drains)
    }

    fn expect(&mut self, plan: &Plan) {
        self.context.fleet.set_drains(self.key, plan.drains);
        let nodes_at = |stages: &[Stage]| {
            let departures =
                plan.status.departures.iter().filter(|it| !it.called_off && stages.contains(&it.stage));
            departures.filter_map(|departure| departure.node.as_deref()).collect()
        };
        let draining = nodes_at(&[Stage::Draining, Stage::Detaching, Stage::Removing]);
        self.link.waits.keep_only(
            &draining,
            &nodes_at(&[Stage::Detaching]),
            !plan.status.departures.is_empty(),
        );
        if let Some(watch) = &self.link.watch {
            watch.set_moving(plan.moving);
        }
    }

    async fn confirm(&mut self, pool: &MachinePool) -> Result<(), Error> {
        self.context.cluster.confirm(pool).await.inspect(|()| self.is_confirmed = true)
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
        Ok(self.finish_write(edited?).await)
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
        self.is_confirmed = reported.is_ok();
        Ok(self.finish_write(reported?).await)
    }

    fn start(&mut self, pool: &MachinePool, steps: Vec<Step>) {
        let Context { cluster, tenure, fleet, .. } = self.context;
        let runner = Runner {
            cluster: cluster.clone(),
            tenure: tenure.clone(),
            waker: fleet.waker.clone(),
            pool: self.key.clone(),
        };
        self.link.errands.start(&runner, &pool.metadata, self.is_confirmed, steps);
    }

    async fn send(&mut self, send: &Send) -> Result<Option<Operation>, Fault> {
        let context = self.context;
        let is_resize = matches!(send.request, Request::Change(_, Change::Resize(_)));
        if is_resize && self.read_ended.elapsed() > LONGEST_TO_RESIZE {
            return Err(Fault::new(
                FaultKind::Busy,
                "the group's read grew old while the API server was slow",
            ));
        }
        self.give_up_turn();
        let answer = context.tenure.write(self.watch()?.send(&send.request, send.urgency)).await;
        self.turn = context.turns.take(answer.is_ok()).await;
        answer
    }

    fn announce(&mut self, pool: &MachinePool, notice: &Notice) {
        if notice.about == About::Pool {
            tracing::info!(event = notice.reason, "{}", notice.message);
        }
        publish(&self.context.cluster, pool.object_ref(&()), notice);
    }
}
