//! Plays a pool's next passes in memory.
//!
//! The planner takes one step in a pass. Here each step succeeds at once, on copies of the pool and the
//! group, until the planner has nothing more to ask for. Nothing in this file decides anything.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;

use super::forecast::{Deletion, Forecast, Leaver, Owner, Size};
use super::rollout;
use super::room::Room;
use crate::api::block::Effect;
use crate::api::{
    Autoscaling, DeletionPolicy, Departure, FINALIZER, Finding, MachinePool, Management, Reason, WhenNoRoom,
};
use crate::controller::pass::{self, World};
use crate::model::calendar::Calendar;
use crate::model::{
    Balancer, Bounds, Change, Evidence, Group, Lookup, Machine, MachineKey, NodeId, Obstacle, Phase, Request,
};
use crate::plan::{Edit, Memory, Need, Plan, Seen, Send};

/// Far more than the largest shrink takes.
const MOST_PASSES: usize = 500;

/// When whatever the planner would wait out began.
const LONG_AGO: Timestamp = Timestamp::UNIX_EPOCH;

/// Events for what a plan says in its own words.
const RETOLD: [&str; 3] = ["DrainBlocked", "ReplicasIgnored", "ScaleIgnored"];

const WEEK: Duration = Duration::from_hours(7 * 24);
const MOST_TURNS: usize = 50;
/// Each route and each attachment takes a pass.
const MOST_FITTINGS: usize = 50;

struct Rehearsal {
    pool: MachinePool,
    seen: Seen,
    forecast: Forecast,
    /// The first warning for each reason.
    warnings: BTreeMap<String, String>,
}

/// Returns the forecast, and the pool as it would then be.
pub(super) async fn rehearse(
    pool: MachinePool,
    world: &mut impl World,
    seen: Seen,
    requested: &[NodeId],
    room: &mut Room<'_>,
) -> Result<(Forecast, MachinePool)> {
    let memory = Memory::new(world.now());
    let mut rehearsal = Rehearsal::begin(pool, seen)?;
    for _ in 0..MOST_PASSES {
        let Rehearsal { pool, seen, forecast, .. } = &mut rehearsal;
        if is_gone(pool) {
            return rehearsal.finish_gone();
        }
        if pool.spec.scale_in.when_no_room == WhenNoRoom::Wait {
            seen.asked.layout = Some(room.left().await);
        }
        let plan = pass::decide(pool, world, &memory, seen).await.context("the group was not read")?;
        if let Some(failure) = &seen.asked.failure {
            bail!("{failure}");
        }
        // The planner reads no pods that it will not evict, but they are what a reader wants to know.
        let nodes = plan.status.departures.iter().flat_map(|departure| nodes_of(departure, seen));
        let unread = nodes.filter(|node| !seen.asked.workloads.contains_key(node)).collect();
        world.look_up(pool, Need::Workloads(unread), seen).await?;

        let earlier = forecast.departures.len();
        let goes_on = rehearsal.play(plan);
        room.remove(&rehearsal.forecast.departures[earlier..]);
        if !goes_on {
            let Rehearsal { pool, seen, forecast, .. } = &mut rehearsal;
            rollout::foresee(pool, world, seen, requested, forecast).await?;
            return rehearsal.finish();
        }
    }
    bail!("the planner does not come to rest")
}

impl Rehearsal {
    fn begin(mut pool: MachinePool, mut seen: Seen) -> Result<Self> {
        check_sight(&pool, &seen)?;
        let calendar = Calendar::of(&pool, seen.now);
        let schedule = calendar.schedule(seen.now).map(ToString::to_string);
        let week = calendar.turns(seen.now, seen.now.saturating_add(WEEK)?, MOST_TURNS);
        let status = pool.status.get_or_insert_default();
        // A write that is under way is planned anew, unless the read shows it already.
        let failures = std::mem::take(&mut status.writes).into_iter().filter_map(|write| {
            Some(format!("The operator's last try to {} failed: {}", write.summary, write.error?.message))
        });
        let before = seen.group().map(|group| Size::from(&**group));
        let edits = seen.group().map(|group| group.definition.differences.clone()).unwrap_or_default();
        let forecast = Forecast {
            edits,
            before,
            after: before,
            schedule,
            week,
            warnings: failures.collect(),
            ..Forecast::default()
        };
        seen.read_only =
            status.condition("Ready").is_some_and(|it| it.reason == Reason::ReadOnly.to_string());
        (seen.fresh, seen.holds_rollout) = (true, true);
        seen.asked.ticket = Some(Ok(()));
        // Which queues the operator has is not known here.
        seen.deafness = None;
        status
            .departures
            .retain(|departure| departure.cause.as_deref().is_none_or(|cause| cause == "ScaleIn"));
        // The limit decides when a machine goes, and not whether.
        pool.spec.scale_in.max_parallel = IntOrString::Int(i32::MAX);
        if let Some(group) = group_in(&mut seen).filter(|_| is_deleted(&pool)) {
            // A deletion waits for these.
            group.machines.retain(|machine| machine.phase != Phase::Leaving);
        }
        let mut rehearsal = Self { pool, seen, forecast, warnings: BTreeMap::new() };
        if let Some(group) = group_in(&mut rehearsal.seen)
            && let Some(busy) = group.obstacle.take_if(|obstacle| matches!(obstacle, Obstacle::Busy(_)))
        {
            rehearsal.forecast.warnings.push(busy.finding().message);
        }
        Ok(rehearsal)
    }

    /// Returns whether another pass could bring anything new.
    fn play(&mut self, plan: Plan) -> bool {
        let Plan { edit, mut status, notices, send, .. } = plan;
        let warnings = notices.into_iter().chain(send.iter().flat_map(|send| send.notices.clone()));
        for notice in warnings.filter(|notice| notice.warning && !RETOLD.contains(&&*notice.reason)) {
            self.warnings.entry(notice.reason).or_insert(notice.message);
        }
        let is_edited = !edit.annotations.is_empty() || edit.finalizers.is_some();
        self.edit(edit);

        status.writes.clear();
        // One that waits for the others has not been asked about room yet.
        let is_queued = |departure: &Departure| departure.waiting_on.as_deref() == Some("Turn");
        let all_queued = status.departures.iter().all(is_queued);
        let departures: Vec<_> =
            status.departures.extract_if(.., |it| all_queued || !is_queued(it)).collect();
        if send.is_none()
            && self.pool.status.as_ref() == Some(&status)
            && status.letting_go_since > Some(LONG_AGO)
        {
            status.letting_go_since = Some(LONG_AGO);
        }
        if let Some(ledger) = &mut status.ledger {
            for time in [&mut ledger.short_since, &mut ledger.written_at, &mut ledger.over_since]
                .into_iter()
                .flatten()
            {
                *time = LONG_AGO;
            }
        }
        let moved = is_edited
            || send.is_some()
            || !departures.is_empty()
            || self.pool.status.as_ref() != Some(&status);
        self.pool.status = Some(status);

        let goes_on = send.is_none_or(|send| self.write(send));
        departures.into_iter().for_each(|departure| self.remove(departure));
        if goes_on {
            self.forecast.after = self.seen.group().map(|group| Size::from(&**group));
        }
        goes_on && moved
    }

    fn edit(&mut self, Edit { replicas, annotations, finalizers, .. }: Edit) {
        self.pool.spec.replicas = replicas.or(self.pool.spec.replicas);
        self.pool.metadata.finalizers = finalizers.or(self.pool.metadata.finalizers.take());
        for (key, value) in annotations {
            match value {
                Some(value) => self.pool.annotations_mut().insert(key.to_owned(), value),
                None => self.pool.annotations_mut().remove(key),
            };
        }
    }

    /// Returns false after making or deleting the group, which is the last that can be foreseen.
    fn write(&mut self, Send { request, write, .. }: Send) -> bool {
        if !matches!(request, Request::Change(_, Change::Resize(_) | Change::Remove(_))) {
            self.forecast.writes.push(write.summary);
        }
        self.forecast.after = match (request, group_in(&mut self.seen)) {
            (Request::Create(creation), _) => {
                let Bounds { min, max } = creation.bounds;
                Some(Size { replicas: creation.target, min: Some(min), max: Some(max) })
            }
            (Request::Change(_, Change::Delete), _) | (_, None) => None,
            (Request::Change(_, Change::Fit(_)), Some(group))
                if self.forecast.writes.len() > MOST_FITTINGS =>
            {
                (group.routes, group.disks) = (None, None);
                self.forecast.writes.push("and the like for any other machines".into());
                return true;
            }
            (Request::Change(_, change), Some(group)) => {
                pretend(group, change);
                return true;
            }
        };
        false
    }

    fn remove(&mut self, departure: Departure) {
        if departure.called_off {
            let nodes = self.seen.nodes.get_mut(&MachineKey::of(&departure.provider_id));
            return nodes.into_iter().flatten().for_each(|node| Arc::make_mut(node).marking = None);
        }
        let Some(group) = group_in(&mut self.seen) else { return };
        let is_it = |machine: &mut Machine| machine.provider_id.0 == departure.provider_id;
        let Some(machine) = group.machines.extract_if(.., is_it).find(Machine::counts) else { return };
        group.target = group.target.saturating_sub(1);

        let leaver =
            Leaver::new(machine, nodes_of(&departure, &self.seen), departure.reason, &self.pool, &self.seen);
        let blocked_by = departure.blocked_by.filter(|_| departure.waiting_on.as_deref() == Some("Room"));
        self.forecast.departures.push(Leaver { node: departure.node, blocked_by, ..leaver });
    }

    /// For a deleted pool that nothing holds back, or that the planner has let go.
    fn finish_gone(mut self) -> Result<(Forecast, MachinePool)> {
        let spec = &self.pool.spec;
        let why = match self.seen.rivals.iter().find(|rival| !rival.deleted) {
            _ if self.seen.group().is_none() => "the group cannot be found".to_owned(),
            _ if spec.deletion_policy == DeletionPolicy::Retain => "deletionPolicy is Retain".to_owned(),
            _ if spec.management == Management::Observe => "management is Observe".to_owned(),
            Some(rival) => format!("pool {} names the same group", rival.name),
            None => {
                "the operator has not yet taken charge of the group under deletionPolicy: Delete".to_owned()
            }
        };
        self.forecast.deletion = Some(Deletion::KeepsGroup { why });
        self.forecast.warnings.extend(self.warnings.into_values());
        Ok((self.forecast, self.pool))
    }

    fn finish(mut self) -> Result<(Forecast, MachinePool)> {
        let ready = self.pool.status.as_ref().and_then(|status| status.condition("Ready"));
        let ready = ready.context("the planner gave no verdict")?;
        let finding = Finding::new(serde_json::from_value(ready.reason.as_str().into())?, &ready.message);
        self.warnings.remove(&ready.reason);
        use Reason::*;
        match finding.reason {
            InSync | RollingOut | Creating | Deleting | ScalingUp | ScalingDown => {}
            MachinesUnhealthy | GroupUnhealthy | LaunchFailed | NoticesUnheard | RoutesIncomplete
            | DisksIncomplete => self.forecast.warnings.push(finding.message),
            // Either may only mean that the caller's credentials are not the operator's.
            GroupNotFound | AccountChanged => bail!("{}", finding.message),
            _ => self.forecast.hold = Some(finding),
        }
        self.forecast.hold = self.forecast.hold.or_else(|| crate::plan::refusal(&self.pool, &self.seen));
        if self.forecast.pods().any(|pod| pod.blocked_by.is_some())
            && self.forecast.hold.is_none()
            && let Some(timeout) = self.pool.spec.scale_in.drain_timeout
        {
            let warning =
                format!("After the drainTimeout of {timeout}, a machine goes with the pods that block it.");
            self.forecast.warnings.push(warning);
        }
        self.forecast.warnings.extend(self.warnings.into_values());
        match is_deleted(&self.pool) {
            true => self.forecast.deletion = Some(Deletion::DeletesGroup),
            false => self.forecast.owner = Some(Owner::of(&self.pool)),
        }
        Ok((self.forecast, self.pool))
    }
}

/// The operator rides out a failed read on what it knew before. A forecast must not.
fn check_sight(pool: &MachinePool, seen: &Seen) -> Result<()> {
    if let Some(Err(fault)) = &seen.reading {
        bail!("cannot read the group: {fault}");
    }
    if pool.spec.autoscaling == Autoscaling::Detect
        && pool.foreign_managed_by().is_none()
        && let Some(group) = seen.group()
        && let Evidence::Unknown(why) = group.autoscaler.clone().or(seen.cluster_autoscaler.clone())
    {
        bail!("cannot tell whether an autoscaler owns the count: {why}");
    }
    Ok(())
}

fn is_deleted(pool: &MachinePool) -> bool {
    pool.metadata.deletion_timestamp.is_some()
}

fn is_gone(pool: &MachinePool) -> bool {
    is_deleted(pool) && !pool.finalizers().iter().any(|finalizer| finalizer == FINALIZER)
}

fn nodes_of(departure: &Departure, seen: &Seen) -> Vec<String> {
    match seen.nodes.get(&MachineKey::of(&departure.provider_id)) {
        Some(nodes) => nodes.iter().map(|node| node.id.name.clone()).collect(),
        None => departure.node.iter().cloned().collect(),
    }
}

fn group_in(seen: &mut Seen) -> Option<&mut Group> {
    match &mut seen.reading {
        Some(Ok(Lookup::Found(group))) => Some(Arc::make_mut(group)),
        _ => None,
    }
}

/// Leaves the group as the next read would find it.
fn pretend(group: &mut Group, change: Change) {
    match change {
        Change::Resize(resize) => {
            group.target = resize.target.unwrap_or(group.target);
            group.bounds = group.bounds.map(|Bounds { min, max }| Bounds {
                min: resize.min.unwrap_or(min),
                max: resize.max.unwrap_or(max),
            });
        }
        Change::EnableAutoscaler(bounds) => {
            (group.autoscaler_switch, group.bounds) = (Some(true), Some(bounds))
        }
        Change::DisableAutoscaler => {
            (group.autoscaler_switch, group.bounds) = (Some(false), None);
            (group.autoscaler, group.limits.accepts_target) = (Evidence::None, true);
        }
        Change::Tag { set, remove } => {
            group.tags.retain(|key, _| !remove.contains(key));
            group.tags.extend(set);
        }
        Change::Redefine(fields) => {
            let edits: Vec<_> =
                group.definition.differences.extract_if(.., |it| fields.contains(&it.field)).collect();
            let outdates = edits.iter().any(|it| it.effect == Effect::Outdates);
            group.machines.iter_mut().for_each(|machine| machine.outdated |= outdates);
        }
        Change::Prepare(_) => group.definition.preparation = None,
        Change::Upgrade(upgrade) => {
            group.definition.differences.retain(|it| !upgrade.fields.contains(&it.field));
            group.tags = upgrade.tags.unwrap_or(group.tags.clone());
            group.machines.iter_mut().for_each(|machine| machine.outdated = false);
        }
        Change::Attach(name) => group.balancers.push(Balancer { name, complete: true, address: None }),
        Change::Detach(name) => group.balancers.retain(|balancer| balancer.name != name),
        Change::Fit(fitting) => group.pretend_fitted(fitting),
        Change::Hook(exists) => group.hook = Some(exists),
        // Machines go by their departures.
        Change::Remove(_) | Change::Heartbeat(_) | Change::Release(_) | Change::Delete => {}
    }
}
