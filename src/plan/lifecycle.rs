//! The two ends of a group's life: making one that is missing, and deleting one with its pool.

use std::sync::Arc;

use super::claim::{self, Standing};
use super::draft::{Draft, machines};
use super::owner::Owner;
use super::size::{self, Goal};
use super::writes::{self, Lane};
use super::{Need, Notice, departures, shrink, upkeep};
use crate::api::{Action, Autoscaling, Finding, Reason};
use crate::model::{Bounds, Change, Creation, Group, Request};

/// Whether a deleted pool takes its group with it. GitOps renames a pool by creating one and pruning the
/// other, so a group that any live pool names is spared.
pub(super) fn must_delete_group(draft: &Draft) -> bool {
    draft.deletes_group() && claim::holds(draft) && draft.seen.rivals.iter().all(|rival| rival.deleted)
}

/// Lets a deleted pool go, without a word to the cloud.
pub(super) fn release(draft: &mut Draft) -> Finding {
    departures::abandon(draft);
    draft.released = true;
    // Another finalizer may keep the pool around, and it must not keep others from the group meanwhile.
    claim::give_up(draft);
    Finding::new(Reason::Deleting, "The pool is deleted, and the operator has let go of it.")
}

pub(super) fn steer_missing(draft: &mut Draft, account: &str, message: &str) -> Result<Finding, Need> {
    writes::review(draft, None)?;
    let flying = writes::in_flight(&draft.plan.status, Lane::Size).cloned();
    if draft.is_deleted() {
        // A group that was just asked for may not show yet, and one that is being deleted may no longer.
        if let Some(write) =
            flying.filter(|write| write.action == Action::Create || write.operation.is_some())
        {
            return Ok(writes::awaited(&write, Reason::Deleting));
        }
        if !draft.seen.fresh {
            return Err(Need::FreshRead);
        }
        for departure in std::mem::take(&mut draft.plan.status.departures) {
            departures::end(draft, &departure)?;
        }
        return Ok(release(draft));
    }

    departures::suspend(draft, "the group is missing");
    if !draft.spec.block.names().has_definition() {
        let message = format!(
            "{message}. Check the names in the spec and the account, or add a definition to make it."
        );
        return Ok(Finding::new(Reason::GroupNotFound, message));
    }
    if let Some((_, why)) = draft.hands_off() {
        return Ok(Finding::new(Reason::GroupNotFound, format!("{message}. It is not made, since {why}.")));
    }
    let ids = draft.before.group.as_ref().map(|group| group.ids.clone()).unwrap_or_default();
    Ok(match claim::settle(draft, account, &ids) {
        Standing::Outsider(finding) => finding,
        Standing::Holder => create(draft),
        Standing::Claiming | Standing::Observer => {
            Finding::new(Reason::Creating, "The group is about to be made.")
        }
    })
}

fn create(draft: &mut Draft) -> Finding {
    let spec = draft.spec;
    let target = spec.clamp(spec.replicas.unwrap_or(0));
    let bounds = Bounds { min: spec.min_replicas.unwrap_or(0), max: spec.max_replicas.unwrap_or(target) };
    let autoscaled = spec.autoscaling == Autoscaling::Enabled;
    if autoscaled && spec.max_replicas.is_none() {
        return Finding::new(Reason::BoundsRequired, "An autoscaled group needs a maximum. Set maxReplicas.");
    }
    let request = Request::Create(Creation { target, bounds, autoscaled, tags: upkeep::first_tags(draft) });
    let write = writes::record(draft, Action::Create, format!("create the group with {}", machines(target)));
    let notices = vec![Notice::normal("Creating", format!("Asked the cloud to {}.", write.summary))];
    draft.plan.status.ledger = None;
    let hindrance = writes::send(draft, request, write.clone(), notices);
    let shown = writes::in_flight(&draft.plan.status, Lane::Size).unwrap_or(&write);
    hindrance.unwrap_or_else(|| writes::awaited(shown, Reason::Creating))
}

/// Shrinks the group to nothing in the usual way, and then deletes it. Where a cloud keeps a last machine,
/// that one is drained, and goes with the group.
pub(super) fn delete(draft: &mut Draft, group: &Arc<Group>, goal: &Goal) -> Result<Finding, Need> {
    if let Some(protection) = &group.deletion_protection {
        departures::keep_at_most(draft, 0);
        let message =
            format!("{protection}. Lift that in the cloud, or set deletionPolicy: Retain to keep the group.");
        return Ok(Finding::new(Reason::DeletionProtected, message));
    }
    draft.plan.status.ledger.get_or_insert_default();
    let floor = Some(group.limits.lowest_target());
    // An autoscaler would replace what is removed, unless the maximum follows it down.
    let max = floor.filter(|_| goal.owner == Owner::Autoscaler);
    let goal = Goal { count: 0, min: floor, max, switch: None, ..*goal };

    let flying = writes::in_flight(&draft.plan.status, Lane::Size).map(|write| write.action);
    let settled = writes::is_settled(draft, group);
    let progress = size::move_toward(draft, group, &goal, settled)?;

    let last: Vec<_> = shrink::drained(draft, group).cloned().collect();
    let is_drained = group.target <= group.limits.lowest_target() && last.len() == group.machines.len();
    let is_due = is_drained && (settled || flying == Some(Action::Delete));
    if !is_due || draft.seen.asked.failure.is_some() || upkeep::owns_load_balancers(draft) {
        return Ok(progress.unwrap_or_else(|| waiting(draft, group)));
    }
    let mut write = writes::record(draft, Action::Delete, "delete the group".into());
    write.machines = last.iter().map(|machine| machine.provider_id.0.clone()).collect();
    let finding = size::change(draft, group, write, Change::Delete, Vec::new());
    shrink::look_once_more(draft, &last)?;
    Ok(finding)
}

fn waiting(draft: &mut Draft, group: &Group) -> Finding {
    if group.machines.iter().any(|machine| machine.is_member() && (machine.protected || !machine.counts())) {
        let message = "The group has machines that are protected or on standby. Lift that in the cloud so that \
                       they can go, or set deletionPolicy: Retain to keep the group.";
        return Finding::new(Reason::MachinesProtected, message);
    }
    draft.plan.moving = true;
    Finding::new(Reason::Deleting, "Waiting for the group's machines and load balancers to go.")
}
