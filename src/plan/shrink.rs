//! Shrinking: how many machines must go, whether they may, and the removal of those that are drained.

use std::sync::Arc;
use std::time::Duration;

use super::draft::{Draft, first_few, machines};
use super::size::{self, Goal};
use super::writes::{self, Lane};
use super::{Need, Notice, choice, departures, drain};
use crate::api::{Action, Drain, Finding, Reason, Stage, Write};
use crate::model::{Change, Group, Machine, Phase};

/// How long a place in the target must stay empty before it is taken for one that will not be filled.
const ABSENCE: Duration = Duration::from_mins(2);

/// The lower target that gives up capacity which is not coming. This is the one shrink made by number.
pub(super) fn cancellable(draft: &mut Draft, group: &Group, goal: &Goal, settled: bool) -> Option<u32> {
    let since = draft.before.ledger.as_ref().and_then(|ledger| ledger.short_since).unwrap_or(draft.stamp);
    let ledger = draft.plan.status.ledger.as_mut().filter(|_| settled)?;
    ledger.vacated &= group.filled() < group.target;
    if let Some(written) = ledger.written.filter(|_| ledger.vacated && goal.count <= group.target) {
        // The second half of a removal. It is due even if the machines are wanted back by now.
        return Some(written.max(group.filled()));
    }
    let lower = Some(goal.count.max(group.filled())).filter(|&lower| lower < group.target)?;
    ledger.short_since = Some(since);
    (group.launch_failure.is_some() || !draft.waits(since, ABSENCE)).then_some(lower)
}

/// Takes the group down to the goal. No machine is removed while there is a `resizing` to be done first.
pub(super) fn steer(
    draft: &mut Draft,
    group: &Arc<Group>,
    goal: &Goal,
    settled: bool,
    resizing: Option<&Finding>,
) -> Result<Option<Finding>, Need> {
    let surplus = surplus(draft, group, goal);
    if surplus > 0 && !nodes_are_visible(draft, group) {
        departures::keep_at_most(draft, 0);
        let message = "None of the group's machines has a Node in this cluster, so they cannot be drained, and \
                       may be busy elsewhere. To remove them all the same, set scaleIn.drain: Skip.";
        return Ok(Some(Finding::new(Reason::NodesNotVisible, message)));
    }
    departures::spare_protected(draft, group);
    departures::keep_at_most(draft, surplus);
    if let Some(failure) = &draft.seen.asked.failure {
        departures::suspend(draft, "the cluster cannot be read");
        return Ok(Some(cluster_refused(draft, failure)));
    }
    let unchosen = surplus.saturating_sub(departures::open(draft).count().try_into().unwrap_or(u32::MAX));
    let chosen = if settled && unchosen > 0 { choice::choose(draft, group, unchosen)? } else { 0 };
    drain::advance(draft, group)?;

    let removing = match resizing {
        None if settled => remove_drained(draft, group)?,
        resizing => resizing.cloned(),
    };
    let is_trouble = |finding: &Finding| {
        ![Reason::ScalingDown, Reason::ScalingUp, Reason::Updating].contains(&finding.reason)
    };
    if let Some(trouble) = removing.filter(is_trouble) {
        departures::block(draft, &trouble.message, |departure| departure.stage == Stage::Removing);
        return Ok(Some(trouble));
    }
    if let Some(failure) = &draft.memory.step_failure {
        departures::block(draft, failure, |departure| departure.stage == Stage::Draining);
        return Ok(Some(cluster_refused(draft, failure)));
    }
    Ok(progress(draft, group, goal, settled && chosen < unchosen))
}

/// How many machines must go, beyond those that the cloud is removing for us already.
fn surplus(draft: &Draft, group: &Group, goal: &Goal) -> u32 {
    let flying = writes::in_flight(&draft.plan.status, Lane::Size).and_then(|write| write.target);
    let target = flying.map_or(group.target, |flying| flying.min(group.target));
    let committed = departures::committed(draft);
    let staying = group.count(|machine| machine.counts() && !committed.contains(&machine.provider_id.key()));
    target.min(staying).saturating_sub(goal.count)
}

fn nodes_are_visible(draft: &Draft, group: &Group) -> bool {
    let mut members = group.machines.iter().filter(|machine| machine.is_member());
    draft.spec.scale_in.drain == Drain::Skip
        || !members.clone().any(|machine| machine.phase == Phase::Running)
        || members.any(|machine| draft.seen.node_of(machine).is_some())
}

fn remove_drained(draft: &mut Draft, group: &Arc<Group>) -> Result<Option<Finding>, Need> {
    let above_floor = group.target.saturating_sub(group.limits.lowest_target());
    let batch = group.limits.removal_batch.min(above_floor as usize);
    let leaving: Vec<Machine> = drained(draft, group).take(batch).cloned().collect();
    if leaving.is_empty() {
        return Ok(None);
    }
    let summary = format!("remove {}", first_few(leaving.iter().map(|machine| machine.name.clone())));
    let write = Write {
        from: Some(group.target),
        target: Some(group.target - u32::try_from(leaving.len()).unwrap_or(above_floor)),
        machines: leaving.iter().map(|machine| machine.provider_id.0.clone()).collect(),
        ..writes::record(draft, Action::Remove, summary)
    };
    let survivors = leaving.iter().filter(|machine| machine.outlives_group).map(|machine| {
        let message =
            format!("{} was attached by hand, so it keeps running outside the group.", machine.name);
        Notice::warning("MachineSurvives", message)
    });
    let finding = size::change(draft, group, write, Change::Remove(leaving.clone()), survivors.collect());
    look_once_more(draft, &leaving)?;
    Ok(Some(finding))
}

/// The machines that are ready to go.
pub(super) fn drained<'g>(draft: &Draft, group: &'g Group) -> impl Iterator<Item = &'g Machine> {
    let ready = draft.plan.status.departures.iter().filter(|departure| departure.stage == Stage::Removing);
    ready.filter_map(|departure| departures::machine_of(group, departure))
}

/// Before machines go, their Nodes and then their pods are read live, after the slower read of the cloud.
pub(super) fn look_once_more(draft: &Draft, leaving: &[Machine]) -> Result<(), Need> {
    if draft.plan.send.is_none() || draft.spec.scale_in.drain == Drain::Skip {
        return Ok(());
    }
    if !draft.seen.fresh {
        return Err(Need::FreshRead);
    }
    let keys = leaving.iter().map(|machine| machine.provider_id.key());
    let unconfirmed: Vec<_> = keys.filter(|key| !draft.seen.asked.confirmed.contains(key)).collect();
    if unconfirmed.is_empty() { Ok(()) } else { Err(Need::LiveNodes(unconfirmed)) }
}

fn cluster_refused(draft: &mut Draft, failure: &str) -> Finding {
    draft.look_again(drain::BLOCKED_POLL);
    let message = format!("The drain cannot go on: {failure}. Check the operator's RBAC and the API server.");
    Finding::new(Reason::ClusterRefused, message)
}

fn progress(draft: &mut Draft, group: &Group, goal: &Goal, ran_out: bool) -> Option<Finding> {
    let departures = &draft.plan.status.departures;
    let (target, count) = (group.target, goal.count);
    let blocked =
        departures.iter().filter(|departure| drain::is_blocked(departure)).filter_map(|departure| {
            let (node, since, by) =
                (departure.node.as_ref()?, departure.blocked_since?, departure.blocked_by.as_ref()?);
            Some(format!("Node {node} is blocked since {since}: {by}"))
        });
    let blocked = first_few(blocked);
    if !blocked.is_empty() {
        let message = format!("{blocked}. Mend that, scale back up, or set scaleIn.drainTimeout.");
        return Some(Finding::new(Reason::DrainBlocked, message));
    }
    if !departures.is_empty() {
        let message = format!("Going to {}; {} on the way out.", machines(count), departures.len());
        return Some(Finding::new(Reason::ScalingDown, message));
    }
    if ran_out {
        let message = format!(
            "The group is at {target} and should go to {count}, but only protected machines are left. Lift the \
             scale-in protection in the cloud or the scale-down-disabled annotation on a Node, or raise replicas."
        );
        return Some(Finding::new(Reason::MachinesProtected, message));
    }
    (target > count).then(|| {
        draft.plan.moving = true;
        let message =
            format!("Going from {target} to {count}; waiting to see whether the missing machines launch.");
        Finding::new(Reason::ScalingDown, message)
    })
}
