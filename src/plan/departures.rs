//! The list of departures: ending those that are over, and calling off those that are no longer wanted.

use std::collections::HashSet;

use jiff::Timestamp;

use super::draft::Draft;
use super::writes::{self, Lane};
use super::{Need, Notice, Step, choice};
use crate::api::{Author, Autoscaling, Departure, Reason, Stage, Write};
use crate::model::{Group, Machine, MachineKey, Phase};

/// How `blockedBy` starts when the hindrance is not on the Node.
pub(super) const SUSPENDED: &str = "suspended, since ";

pub(super) fn machine_of<'g>(group: &'g Group, departure: &Departure) -> Option<&'g Machine> {
    group.machines.iter().find(|machine| machine.provider_id.0 == departure.provider_id)
}

pub(super) fn is_committed(draft: &Draft, departure: &Departure) -> bool {
    writes::is_committed(&draft.plan.status, &departure.provider_id, departure.stage)
}

/// The departures that can still be called off.
pub(super) fn open<'d>(draft: &'d Draft) -> impl Iterator<Item = &'d Departure> {
    draft.plan.status.departures.iter().filter(|departure| !is_committed(draft, departure))
}

pub(super) fn committed(draft: &Draft) -> HashSet<MachineKey> {
    let departures = draft.plan.status.departures.iter().filter(|departure| is_committed(draft, departure));
    departures.map(|departure| MachineKey::of(&departure.provider_id)).collect()
}

impl Departure {
    pub(super) fn enter(&mut self, stage: Stage, now: Timestamp) {
        if self.stage != stage {
            (self.stage, self.since) = (stage, now);
        }
    }

    pub(super) fn set_blocked(&mut self, by: Option<String>, now: Timestamp) {
        self.blocked_since = by.as_ref().map(|_| self.blocked_since.unwrap_or(now));
        self.blocked_by = by;
    }
}

/// Follows the machines that are leaving, and tidies up after those that are gone.
pub(super) fn see_off(draft: &mut Draft, group: &Group, is_holder: bool) -> Result<(), Need> {
    for mut departure in std::mem::take(&mut draft.plan.status.departures) {
        let Some(machine) = machine_of(group, &departure) else {
            end(draft, &departure)?;
            continue;
        };
        departure.outlives_group |= machine.outlives_group;
        if !machine.is_member() {
            departure.enter(Stage::Terminating, draft.stamp);
            departure.set_blocked(None, draft.stamp);
        } else if departure.stage == Stage::Terminating && !draft.waits(departure.since, writes::SETTLING) {
            // It is back for longer than a stale read explains: the cloud gave up on the removal.
            departure.enter(Stage::Draining, draft.stamp);
        }
        draft.plan.status.departures.push(departure);
    }
    if is_holder {
        clear_stray_marks(draft, group);
    }
    Ok(())
}

/// Ends the departure of a machine that is no longer in the group.
pub(super) fn end(draft: &mut Draft, departure: &Departure) -> Result<(), Need> {
    let is_unrefused =
        |write: &&Write| write.error.as_ref().is_none_or(|it| it.reason == Reason::CloudUnreachable);
    let write = writes::in_flight(&draft.before, Lane::Size).filter(is_unrefused);
    let asked = write.is_some_and(|write| write.machines.contains(&departure.provider_id));
    // A machine that left before we removed it may have been detached, and still be running.
    if !(asked || departure.stage == Stage::Terminating) || departure.outlives_group {
        unmark(draft, departure);
        return Ok(());
    }
    if let Some(node) = draft.seen.node(&departure.provider_id) {
        if !draft.seen.fresh {
            return Err(Need::FreshRead);
        }
        draft.plan.tidying.push(Step::DeleteNode { node: node.name.clone(), uid: node.uid.clone() });
    }
    let name = departure.node.as_ref().unwrap_or(&departure.provider_id);
    draft.announce(Notice::normal("MachineRemoved", format!("{name} is gone.")));
    Ok(())
}

/// Marks can outlast their departure, as when a pool is restored without its status.
fn clear_stray_marks(draft: &mut Draft, group: &Group) {
    let departing: HashSet<_> =
        draft.plan.status.departures.iter().map(|it| it.provider_id.as_str()).collect();
    let staying =
        group.machines.iter().filter(|it| it.is_member() && !departing.contains(it.provider_id.0.as_str()));
    let marked = staying.filter_map(|machine| draft.seen.node_of(machine)).filter(|node| node.mark.is_some());
    draft.plan.tidying.extend(marked.map(|node| Step::Mark { node: node.name.clone(), mark: None }));
}

/// Calls off the open departures beyond `wanted`, those with the least done first.
pub(super) fn keep_at_most(draft: &mut Draft, wanted: u32) {
    let mut open: Vec<_> = open(draft).collect();
    open.sort_by_key(|departure| (std::cmp::Reverse(departure.stage), departure.blocked_by.is_some()));
    let spared: HashSet<_> = open.iter().skip(wanted as usize).map(|it| it.provider_id.clone()).collect();
    call_off(draft, &spared);
}

/// Protecting a machine, or setting it aside, takes it off the list.
pub(super) fn spare_protected(draft: &mut Draft, group: &Group) {
    let is_spared =
        |machine: &Machine| machine.phase == Phase::Parked || choice::is_protected(draft, machine);
    let spared = open(draft).filter(|departure| machine_of(group, departure).is_some_and(is_spared));
    let spared = spared.map(|departure| departure.provider_id.clone()).collect();
    call_off(draft, &spared);
}

/// Drops every departure. A Node whose machine is being terminated stays cordoned, or pods would land on it.
pub(super) fn abandon(draft: &mut Draft) {
    draft
        .plan
        .status
        .departures
        .retain(|departure| departure.stage < Stage::Terminating || departure.outlives_group);
    let all = draft.plan.status.departures.iter().map(|departure| departure.provider_id.clone()).collect();
    call_off(draft, &all);
}

fn call_off(draft: &mut Draft, spared: &HashSet<String>) {
    let departures = &mut draft.plan.status.departures;
    let spared: Vec<_> =
        departures.extract_if(.., |departure| spared.contains(&departure.provider_id)).collect();
    for departure in &spared {
        unmark(draft, departure);
    }
    if !spared.is_empty() {
        let names = spared.into_iter().map(|departure| departure.node.unwrap_or(departure.provider_id));
        let message = format!("No longer removing {}.", super::draft::first_few(names));
        draft.announce(Notice::normal("DepartureCancelled", message));
    }
}

/// It does not ask the index whether there is a mark: the index may not have seen it yet.
fn unmark(draft: &mut Draft, departure: &Departure) {
    draft.plan.tidying.extend(departure.node.clone().map(|node| Step::Mark { node, mark: None }));
}

/// Stops the departures where they are, freeing their slots. A change of mind is honoured all the same,
/// as far as the last known target shows one.
pub(super) fn suspend(draft: &mut Draft, why: &str) {
    let target = draft.plan.status.target_replicas.unwrap_or(0);
    let handed_off = draft.spec.autoscaling == Autoscaling::Enabled
        || draft.pool.foreign_managed_by().is_some_and(|value| value != "false")
        || draft.plan.status.autoscaler.is_some();
    let goal = match draft.pool.replicas() {
        _ if draft.hands_off().is_some() => target,
        _ if draft.is_deleted() => 0,
        Some((replicas, author)) if author != Author::Operator && !handed_off => draft.spec.clamp(replicas),
        _ => draft.spec.clamp(target),
    };
    keep_at_most(draft, target.saturating_sub(goal));
    block(draft, &format!("{SUSPENDED}{why}"), Departure::takes_slot);
}

/// Frees the slots of departures that cannot go on, so that they keep no other pool from draining.
pub(super) fn block(draft: &mut Draft, why: &str, test: impl Fn(&Departure) -> bool) {
    let departures = draft.plan.status.departures.iter_mut().filter(|departure| test(departure));
    for departure in departures {
        let stored = draft.before.departures.iter().find(|it| it.provider_id == departure.provider_id);
        let since = stored.and_then(|stored| stored.blocked_since).unwrap_or(draft.stamp);
        departure.set_blocked(Some(why.to_owned()), since);
    }
}
