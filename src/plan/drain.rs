//! Takes each departure from chosen to ready for removal.
//!
//! A stage is never trusted: every pass checks the Node's marks and pods again, and falls back if they
//! have changed.

use std::time::Duration;

use super::draft::{Draft, first_few};
use super::{Need, Notice, Step, departures};
use crate::api::{Departure, Drain, Stage};
use crate::model::{Group, Mark, Node, Pod};

const POLL: Duration = Duration::from_secs(1);
pub(super) const BLOCKED_POLL: Duration = Duration::from_secs(3);
/// Nothing tells when a load balancer has let go of a Node. This covers a sync and a few health checks.
const LOAD_BALANCER_WAIT: Duration = Duration::from_secs(30);
/// How long a pod past its grace period, or a volume, may linger before it counts as blocking.
const PATIENCE: Duration = Duration::from_mins(1);
const WAITING_FOR_TURN: &str = "it waits for its turn to go on";

/// Whether something on the Node is in the way.
pub(super) fn is_blocked(departure: &Departure) -> bool {
    departure.stage < Stage::Removing
        && departure.blocked_by.as_ref().is_some_and(|by| by != WAITING_FOR_TURN)
}

pub(super) fn advance(draft: &mut Draft, group: &Group) -> Result<(), Need> {
    let seen = draft.seen;
    let mut all = draft.plan.status.departures.clone();
    let mut open: Vec<_> = all.iter_mut().filter(|it| !departures::is_committed(draft, it)).collect();
    for departure in &mut open {
        if let Some(node) =
            seen.node(&departure.provider_id).filter(|it| departure.node.as_ref() != Some(&it.name))
        {
            // A Node that has only now appeared has to be drained like any other.
            departure.node = Some(node.name.clone());
            departure.enter(Stage::Chosen, draft.stamp);
        }
    }
    let skips = draft.spec.scale_in.drain == Drain::Skip;
    let (undrained, mut drained): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|it| skips || it.node.is_none());
    for departure in undrained {
        departure.enter(Stage::Removing, draft.stamp);
        departure.set_blocked(None, draft.stamp);
    }

    let nodes_from =
        |stage| drained.iter().filter(move |it| it.stage >= stage).filter_map(|it| it.node.as_deref());
    seen.require_workloads(nodes_from(Stage::Draining))?;
    let detaching = drained.iter().filter(|it| it.stage == Stage::Detaching).filter_map(|it| it.node.clone());
    let detaching: Vec<_> = detaching.collect();
    if !detaching.is_empty() && seen.asked.attachments.is_none() {
        return Err(Need::Attachments(detaching));
    }

    let limit = draft.spec.scale_in.slots(group.target).min(seen.drain_allowance);
    let mut slots = Slots { taken: draft.plan.status.drains(), limit };
    // The operator's own Node waits for the others, in case the operator finds nowhere else to run.
    let is_own = |departure: &Departure| departure.node == seen.own_node;
    let others_go_first =
        drained.iter().any(|it| !is_own(it) && it.stage < Stage::Removing && !is_blocked(it));
    for departure in &mut drained {
        let may_start = !(is_own(departure) && others_go_first);
        Drainer { node: seen.node(&departure.provider_id), draft, departure, slots: &mut slots }
            .advance(may_start);
    }
    draft.plan.drains = slots.taken;
    draft.plan.status.departures = all;
    draft.plan.moving |= draft.plan.status.departures.iter().any(|it| it.stage == Stage::Terminating);
    Ok(())
}

struct Slots {
    taken: usize,
    limit: usize,
}

struct Drainer<'a, 'd> {
    draft: &'a mut Draft<'d>,
    departure: &'a mut Departure,
    /// Absent if someone deleted the Node. Its pods may still be there.
    node: Option<&'d Node>,
    slots: &'a mut Slots,
}

impl<'d> Drainer<'_, 'd> {
    fn advance(mut self, may_start: bool) {
        let now = self.draft.stamp;
        if self.departure.drain_started.is_none() {
            self.departure.enter(Stage::Chosen, now);
        } else if self.departure.blocked_by.as_ref().is_some_and(|by| by.starts_with(departures::SUSPENDED)) {
            // Time in which nothing could be evicted does not count toward drainTimeout.
            self.departure.drain_started = Some(now);
            self.departure.blocked_by = Some(WAITING_FOR_TURN.into());
        }
        if self.departure.stage == Stage::Chosen {
            if may_start && self.has_slot() {
                self.departure.enter(Stage::Draining, now);
                self.departure.drain_started = Some(now);
                self.departure.set_blocked(None, now);
                self.is_marked(Mark::Cordoned);
            } else {
                self.is_marked(Mark::Avoided);
            }
            return self.draft.look_again(POLL);
        }
        self.draft.look_again(if is_blocked(self.departure) { BLOCKED_POLL } else { POLL });

        let pods = self.pods();
        let cordoned = self.node.is_none_or(|node| node.mark >= Some(Mark::Cordoned));
        if !cordoned || !(pods.is_empty() || self.has_timed_out()) {
            self.departure.enter(Stage::Draining, now);
            // A pod that blocks keeps its traffic, so the Node is in its load balancers meanwhile.
            if self.is_marked(Mark::Cordoned) {
                self.evict(&pods);
            }
        } else if self.departure.stage == Stage::Draining && !self.has_slot() {
            // Drains that were blocked together time out together, and must still go one slot at a time.
            self.departure.set_blocked(Some(WAITING_FOR_TURN.into()), now);
        } else if !self.is_marked(Mark::OutOfLoadBalancers) {
            self.departure.enter(Stage::Draining, now);
            self.departure.set_blocked(None, now);
        } else if self.departure.stage == Stage::Draining {
            self.departure.enter(Stage::Detaching, now);
            self.departure.set_blocked(None, now);
            self.report_timeout(pods.iter().map(|pod| format!("pod {}", pod.id)));
        } else if self.departure.stage == Stage::Detaching {
            self.detach();
        } else {
            self.departure.set_blocked(None, now);
        }
    }

    /// The pods that still have to go. On a dead Node nobody confirms that one has stopped.
    fn pods(&self) -> Vec<&'d Pod> {
        let seen = self.draft.seen;
        let workload = self.departure.node.as_ref().and_then(|node| seen.asked.workloads.get(node));
        let pods = workload.into_iter().flat_map(|workload| &workload.pods);
        pods.filter(|pod| !(self.is_dead() && pod.stops_by.is_some_and(|at| at <= seen.now))).collect()
    }

    fn evict(&mut self, pods: &[&Pod]) {
        let ordinary_left = pods.iter().any(|pod| !pod.critical);
        let turn: Vec<_> = pods.iter().filter(|pod| pod.critical != ordinary_left).collect();
        let evictable: Vec<_> =
            turn.iter().filter(|pod| pod.stops_by.is_none() && self.hold(pod).is_none()).collect();
        let stopping = turn.iter().any(|pod| pod.stops_by.is_some() && self.hold(pod).is_none());
        let refusal = |pod: &Pod| self.draft.memory.refusals.get(&pod.id).map(|why| format!("stays: {why}"));
        let blockers: Vec<_> = (turn.iter())
            .filter_map(|pod| Some(format!("pod {} {}", pod.id, self.hold(pod).or_else(|| refusal(pod))?)))
            .collect();

        let goes_on = (stopping || !evictable.is_empty()) && self.has_slot();
        if goes_on {
            self.draft.plan.steps.extend(evictable.iter().map(|pod| Step::Evict(pod.id.clone())));
        }
        match (blockers.len() == turn.len(), goes_on) {
            (true, _) => self.block(first_few(blockers)),
            (false, true) => self.departure.set_blocked(None, self.draft.stamp),
            (false, false) => self.departure.set_blocked(Some(WAITING_FOR_TURN.into()), self.draft.stamp),
        }
    }

    /// Why nothing can be done about a pod.
    fn hold(&self, pod: &Pod) -> Option<String> {
        match pod.stops_by {
            Some(at) => self.draft.has_lasted(at, PATIENCE).then(|| "is stuck terminating".to_owned()),
            None if pod.tolerates_cordon
                && self.departure.drain_started.is_some_and(|at| pod.created > at) =>
            {
                Some("tolerates the cordon, and keeps coming back".to_owned())
            }
            None => pod.hold.clone(),
        }
    }

    fn detach(&mut self) {
        let Some(attachments) = &self.draft.seen.asked.attachments else { return };
        let since = self.departure.since;
        if attachments.node_ports && self.draft.waits(since, LOAD_BALANCER_WAIT) {
            return;
        }
        let attached =
            attachments.volumes.iter().filter(|(node, _)| Some(node) == self.departure.node.as_ref());
        let volumes: Vec<_> = attached.map(|(_, volume)| format!("volume {volume}")).collect();
        // A dead Node unmounts nothing, and the end of its machine frees its volumes soonest.
        if volumes.is_empty() || self.is_dead() || self.has_timed_out() {
            self.departure.enter(Stage::Removing, self.draft.stamp);
            self.departure.set_blocked(None, self.draft.stamp);
            self.report_timeout(volumes.into_iter());
        } else if self.draft.has_lasted(since, PATIENCE) {
            self.block(format!("{} has not detached", first_few(volumes)));
        }
    }

    fn is_dead(&self) -> bool {
        self.node.is_none_or(|node| !node.ready)
    }

    fn has_timed_out(&self) -> bool {
        let limit = self.departure.drain_started.zip(self.draft.spec.scale_in.timeout());
        limit.is_some_and(|(started, timeout)| self.draft.has_lasted(started, timeout))
    }

    fn report_timeout(&mut self, left: impl Iterator<Item = String>) {
        let left = first_few(left);
        if self.has_timed_out() && !left.is_empty() {
            let message = format!("drainTimeout has passed, so Node {} goes with {left} on it.", self.name());
            self.draft.announce(Notice::warning("DrainTimedOut", message));
        }
    }

    fn block(&mut self, by: String) {
        if self.departure.blocked_by.as_ref() != Some(&by) {
            let since = self.departure.blocked_since.unwrap_or(self.draft.stamp);
            let message = format!("Node {} is blocked since {since}: {by}.", self.name());
            self.draft.announce(Notice::warning("DrainBlocked", message));
        }
        self.departure.set_blocked(Some(by), self.draft.stamp);
    }

    /// Whether the Node has this mark. If not, it is asked for, and its arrival brings another pass.
    fn is_marked(&mut self, mark: Mark) -> bool {
        let Some(node) = self.node.filter(|node| node.mark != Some(mark)) else { return true };
        self.draft.plan.steps.push(Step::Mark { node: node.name.clone(), mark: Some(mark) });
        false
    }

    /// Keeps the departure's slot, or takes a free one.
    fn has_slot(&mut self) -> bool {
        let free = !self.departure.takes_slot() && self.slots.taken < self.slots.limit;
        self.slots.taken += usize::from(free);
        free || self.departure.takes_slot()
    }

    fn name(&self) -> &str {
        self.departure.node.as_deref().unwrap_or_default()
    }
}
