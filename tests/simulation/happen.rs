//! What each event does to the world.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use super::calendar;
use super::cluster::{self, BYSTANDER};
use super::history::{Event, Tampering, Via};
use super::tally::{Case, note};
use super::world::Simulation;
use crate::api::annotations::{CONFIRM_REPLICAS, MANAGED_BY, REPLACE_OLDER_THAN};
use crate::api::{MachinePool, Status, WhenNoRoom};
use crate::model::{Bounds, Warning};

impl Event {
    /// Returns how much time is to pass with the operator running.
    pub fn happen(self, simulation: &mut Simulation) -> Duration {
        use Event::*;
        let has_a_say = matches!(
            self,
            SetReplicas(..)
                | SetBounds(..)
                | SetAutoscaling(_)
                | Annotate(MANAGED_BY, _)
                | Autoscaler(_)
                | Autoscale
                | Drift(_)
                | DriftBounds(..)
        );
        if has_a_say
            || matches!(
                self,
                LoseGroup | DeletePool | AddPool(_) | Rename | RestoreFromBackup(_) | SetManagement(_)
            )
        {
            (simulation.past.steady_count, simulation.past.evening_count) = (None, None);
        }
        if matches!(self, SetSchedule(..)) {
            (simulation.past.steady_count, simulation.past.evening_count) =
                (None, calendar::evening_count(simulation));
        }
        if !self.edit_pool(simulation) {
            self.befall(simulation);
        }
        Duration::from_secs(if let Self::Wait(seconds) = self { seconds } else { 0 })
    }

    /// Returns whether it is a user's edit.
    fn edit_pool(&self, Simulation { cluster, past, cloud, now, .. }: &mut Simulation) -> bool {
        let mut is_edit = true;
        cluster.edit_as_user(|pool| match self.clone() {
            Self::SetReplicas(replicas, via) => via.set_replicas(pool, replicas),
            Self::SetBounds(min, max) => (pool.spec.min_replicas, pool.spec.max_replicas) = (min, max),
            Self::SetAutoscaling(value) => pool.spec.autoscaling = value,
            Self::SetManagement(value) => pool.spec.management = value,
            Self::SetDeletionPolicy(value) => pool.spec.deletion_policy = value,
            Self::SetDrain(value) => pool.spec.scale_in.drain = value,
            Self::SetTimeout(seconds) => {
                pool.spec.scale_in.drain_timeout = seconds.map(|it| Duration::from_secs(it).into())
            }
            Self::SetWhenNoRoom(value) => {
                if std::mem::replace(&mut pool.spec.scale_in.when_no_room, value) == WhenNoRoom::Proceed {
                    let departures = pool.status.iter().flat_map(|status| &status.departures);
                    past.last_free_start = departures.filter_map(|it| it.drain_started).max();
                }
            }
            Self::SetConfirmAbove(value) => pool.spec.scale_in.confirm_above = IntOrString::Int(value),
            Self::SetRollout(replaces, surge, unavailable) => {
                let outdated = if replaces { "Replace" } else { "Keep" };
                let rollout = json!({"outdated": outdated, "maxAge": "168h", "maxSurge": surge, "maxUnavailable": unavailable, "minReady": "5s"});
                pool.spec.rollout = serde_json::from_value(rollout).unwrap();
                pool.spec.node_startup_timeout = Some(Duration::from_secs(90).into());
            }
            Self::Care(most) => {
                let symptom = json!({"type": "Sick", "status": "True", "after": "60s"});
                let repair = json!({"unhealthy": "Replace", "notReadyAfter": "60s", "conditions": [symptom], "maxUnhealthy": most, "drainTimeout": "30s"});
                pool.spec.repair = serde_json::from_value(repair).unwrap();
                pool.spec.interruptions = serde_json::from_value(json!({"spot": "Drain"})).unwrap();
                pool.spec.node_startup_timeout = Some(Duration::from_secs(90).into());
            }
            Self::SetSchedule(min, max, minutes) => {
                let (_, mut schedule) = calendar::period(*now, minutes);
                (schedule["minReplicas"], schedule["maxReplicas"]) = (min.into(), max.into());
                let schedule = min.or(max).map(|_| serde_json::from_value(schedule).unwrap());
                pool.spec.schedules = schedule.into_iter().collect();
            }
            Self::SetWindow(minutes) => {
                let (times, window) = calendar::period(*now, minutes);
                pool.spec.rollout.get_or_insert_default().windows = vec![serde_json::from_value(window).unwrap()];
                past.window = Some(times);
            }
            Self::ReplaceOlder => cluster::annotate(pool, REPLACE_OLDER_THAN, Some(now.to_string())),
            Self::SetTag(key, value) => {
                pool.spec.tags.remove(key);
                pool.spec.tags.extend(value.map(|value| (key.into(), value.into())));
            }
            Self::SetLoadBalancers(names) => {
                set_in_block(
                    pool,
                    "loadBalancers",
                    names.iter().map(|name| json!({"targetGroupARN": name})).collect(),
                );
            }
            Self::Define(defined) => {
                set_in_block(pool, "definition", json!(defined.then(|| json!({"launchTemplate": {}}))))
            }
            Self::Annotate(key, value) => cluster::annotate(pool, key, value.map(Into::into)),
            Self::Confirm => {
                let count = super::checks::goal(pool, cloud).to_string();
                cluster::annotate(pool, CONFIRM_REPLICAS, Some(count));
            }
            _ => is_edit = false,
        });
        match self {
            Self::SetReplicas(..) | Self::SetConfirmAbove(_) => past.unasked = None,
            Self::SetBounds(min, max) => {
                let [own_min, own_max] = past.own_bounds;
                (past.own_bounds, past.unasked) =
                    ([own_min.filter(|_| min.is_none()), own_max.filter(|_| max.is_none())], None);
            }
            Self::SetAutoscaling(_) | Self::Annotate(MANAGED_BY, _) => past.unasked = None,
            Self::Confirm => past.has_confirmed = true,
            _ => {}
        }
        is_edit && !cluster.pools.is_empty()
    }

    fn befall(&self, simulation: &mut Simulation) {
        let Simulation { now, cloud, cluster, workloads, faults, past, .. } = &mut *simulation;
        let machine = |index: usize| cloud.group.machines.get(index).map(|machine| machine.name.clone());
        let first = cluster.pools.first().cloned();
        match (self.clone(), first) {
            (Self::DeletePool, _) => {
                past.own_bounds = [None, None];
                cluster.delete_pool(*now);
            }
            (Self::AddPool(replicas), _) => {
                let mut pool = cluster::manifest();
                Via::Edit.set_replicas(&mut pool, replicas);
                past.own_bounds = [None, None];
                cluster.create_pool(pool, *now);
            }
            (Self::Rename, Some(old)) => {
                past.own_bounds = [None, None];
                cluster.create_pool(MachinePool::new("", old.spec.clone()), *now);
                cluster.delete_pool(*now);
            }
            (Self::RestoreFromBackup(with_status), Some(old)) => {
                let mut restored = MachinePool::new("", old.spec.clone());
                restored.metadata.annotations = old.metadata.annotations.clone();
                restored.status = old.status.clone().filter(|_| with_status);
                cluster.pools.remove(0);
                past.orphans.extend(cluster.nodes.iter().map(|node| node.id.name.clone()));
                // A bound that was being moved is as much someone else's as the target.
                past.own_bounds =
                    if cloud.is_busy() || !faults.lag.is_zero() { [None, None] } else { past.own_bounds };
                past.unasked = Some(cloud.group.target)
                    .filter(|_| faults.lag.is_zero() && !cloud.is_busy() && cluster.pools.is_empty());
                past.restored_at = Some(*now);
                cluster.create_pool(restored, *now);
            }
            (Self::Tamper(how, restarts), Some(_)) => {
                cluster.edit_as_user(|pool| {
                    pool.status = pool.status.take().map(|status| how.apply(status, &past.statuses))
                });
                (past.is_tampered, past.own_bounds) = (true, [None, None]);
                note(Case::StatusTampered);
                if restarts {
                    simulation.restart();
                }
            }
            (Self::Undecodable(on), _) => simulation.set_undecodable(on),

            (Self::Autoscaler(on), _) => {
                past.unasked = None;
                cloud.set_autoscaler(on, *now);
            }
            (Self::Drift(target), first) => {
                let ledger = first
                    .as_ref()
                    .and_then(|pool| pool.status.as_ref()?.ledger.as_ref().filter(|_| !pool.was_edited()));
                let is_known = ledger.is_some_and(|ledger| {
                    ledger.asked.is_some() && ledger.asked == first.as_ref().unwrap().spec.replicas
                });
                past.unasked = Some(target).filter(|&target| is_known && target > past.highest_target);
                past.own_bounds = if cloud.group.bounds.is_some_and(|it| (it.min..=it.max).contains(&target))
                {
                    past.own_bounds
                } else {
                    [None, None]
                };
                cloud.drift(target, *now);
            }
            (Self::DriftBounds(min, max), _) => {
                let (old, is_quiet) =
                    (cloud.group.bounds, !cloud.is_busy() && first_is_at_rest(&cluster.pools));
                cloud.set_bounds(Bounds { min, max }, *now);
                if let Some((old, new)) = old.zip(cloud.group.bounds) {
                    for (own, (old, new)) in
                        past.own_bounds.iter_mut().zip([(old.min, new.min), (old.max, new.max)])
                    {
                        *own = if old == new { *own } else { own.and(Some(new)).filter(|_| is_quiet) };
                    }
                }
            }
            (Self::NewTemplate(image), _) => cloud.change_template(image, *now),
            (Self::Quota(more), _) => cloud.set_quota(cloud.group.machines.len() + more, *now),
            (Self::Autoscale, _) => {
                past.unasked = None;
                cloud.set_autoscaler(true, *now);
                simulation.autoscaler_due = Some(simulation.now);
            }
            (Self::Partition(zone, is_cut), _) => {
                let struck = cloud
                    .group
                    .machines
                    .iter()
                    .filter(|it| zone.is_none_or(|zone| it.zone == zone.to_string()));
                struck
                    .filter(|it| !past.doomed.contains_key(&it.name))
                    .for_each(|it| cluster.set_ready(&it.name, !is_cut, *now));
            }
            (Self::Symptom(index, on), _) if let Some(node) = machine(index) => {
                cluster.edit_node(&node, |node| {
                    node.conditions = on.then(|| ("Sick".into(), "True".into())).into_iter().collect()
                });
            }
            (Self::SpotNotice(index), _) if let Some(node) = machine(index) => {
                cluster.edit_node(&node, |node| node.warning = Some(Warning::Spot(None)));
            }
            (Self::Jump(seconds), _) => {
                past.watched_since = *now + Duration::from_secs(seconds);
                let end = past.watched_since;
                simulation.advance(end);
            }
            (Self::ReplaceNode(index, on), _) => {
                machine(index).inspect(|node| cluster.edit_node(node, |node| node.wants_replacing = on));
            }
            (Self::Backdate(index), _) if let Some(machine) = machine(index) => {
                cloud.origins.get_mut(&machine).unwrap().born -= Duration::from_hours(720);
                simulation.restart();
            }
            (Self::LoseMachine(index), _) => cloud.lose_machine(index, *now),
            (Self::LoseGroup, _) => cloud.lose_group(*now),
            (Self::Strip, _) => cloud.strip(*now),
            (Self::FailLaunches(fail), _) => cloud.fail_launches(fail, *now),
            (Self::AddPod(index, kind), _) => {
                let is_open =
                    |node: &String| cluster.node(node).is_some_and(|node| node.ready && !node.cordoned);
                machine(index).filter(is_open).inspect(|node| workloads.add(kind, node, *now));
            }
            (Self::SetBudget(allowance), _) => workloads.allowance = allowance,
            (Self::SetNodeReady(index, ready), _) => {
                // A Node that comes back as its machine is being removed is beyond any operator.
                machine(index)
                    .filter(|node| !past.doomed.contains_key(node))
                    .inspect(|node| cluster.set_ready(node, ready, *now));
            }
            (Self::JoinAnonymously(on), _) => {
                for name in
                    cluster.nodes.iter().map(|node| node.id.name.clone()).filter(|_| !on).collect::<Vec<_>>()
                {
                    past.doomed.entry(name.clone()).and_modify(|doom| doom.is_allowed = true);
                    cluster.edit_node(&name, |node| node.provider_id.0.clone_from(&name));
                }
                simulation.joins_anonymously = on;
            }

            (Self::Mishap(mishap, after), _) => faults.mishap = Some((mishap, after)),
            (Self::Outage(seconds), _) => {
                // The longest stride of a timeout may count, and no more.
                let uncounted = Duration::from_secs(seconds.saturating_sub(20));
                past.stuck_since
                    .values_mut()
                    .filter(|since| **since + Duration::from_secs(8) > *now)
                    .for_each(|since| *since += uncounted);
                let end = *now + Duration::from_secs(seconds);
                simulation.restart();
                simulation.advance(end);
            }
            (Self::Throttle(on), _) => faults.throttled = on,
            (Self::FailSecret(on), _) => faults.secret_fails = on,
            (Self::LagReads(seconds), _) => {
                // As for a restore under lag: the last pool's bound may not show.
                if past.restored_at > Some(*now - Duration::from_secs(seconds)) {
                    past.own_bounds = [None, None];
                }
                // A read that goes back to before someone else's change shows that change as undone, and then again.
                if cloud.was_disturbed_after(*now - Duration::from_secs(seconds)) {
                    (cloud.rival_moves, past.steady_count) = (cloud.rival_moves + 2, None);
                }
                faults.lag = Duration::from_secs(seconds);
            }
            (Self::SilenceWatch(on), _) => faults.watch_is_silent = on,
            (Self::RefuseNodeWrites(on), _) => faults.refuses_nodes = on,
            (Self::RefuseEdits(on), _) => faults.refuses_edits = on,
            (Self::FailClusterReads(on), _) => faults.cluster_reads_fail = on,
            (Self::RefuseMachine(index), _) => faults.refused_machine = machine(index),
            (Self::HideOperations, _) => faults.hides_operations = true,
            _ => {}
        }
    }
}

fn first_is_at_rest(pools: &[std::sync::Arc<MachinePool>]) -> bool {
    pools.first().is_some_and(|pool| {
        pool.annotation(crate::api::annotations::BORROWED).is_none()
            && pool.status.as_ref().is_some_and(|it| it.writes.is_empty())
    })
}

fn set_in_block(pool: &mut MachinePool, field: &str, value: Value) {
    let mut block = json!(pool.spec.block);
    block["aws"][field] = value;
    pool.spec.block = serde_json::from_value(block).unwrap();
}

impl Tampering {
    fn apply(self, mut status: Status, earlier: &[Status]) -> Status {
        match self {
            Self::Forge(stage) => {
                let since = "2020-01-01T00:00:00Z";
                let entry = json!({"providerID": BYSTANDER, "node": BYSTANDER, "reason": "", "stage": stage, "since": since, "drainStarted": since});
                status.departures.push(serde_json::from_value(entry).unwrap());
                status
            }
            Self::RollBack(writes) => earlier.iter().rev().nth(writes).cloned().unwrap_or(status),
            Self::Postdate => {
                serde_json::from_str(&json!(status).to_string().replace("\"2027-", "\"2127-")).unwrap()
            }
        }
    }
}

impl Via {
    fn set_replicas(self, pool: &mut MachinePool, replicas: Option<u32>) {
        let (operation, subresource) = match self {
            Self::Scale => ("Update", Some("scale")),
            Self::Edit => ("Update", None),
            Self::ServerSideApply => ("Apply", None),
        };
        // Only a server-side apply comes to own a field by repeating its value.
        if pool.spec.replicas != replicas || self == Self::ServerSideApply {
            let fields = json!({"f:spec": {"f:replicas": {}}});
            let owner = json!({"manager": "user", "operation": operation, "subresource": subresource, "fieldsV1": fields});
            pool.metadata.managed_fields = replicas.map(|_| vec![serde_json::from_value(owner).unwrap()]);
            pool.spec.replicas = replicas;
        }
    }
}
