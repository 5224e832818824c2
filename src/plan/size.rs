//! Brings the group's target, bounds and managed autoscaler in line with the spec.

use std::sync::Arc;

use super::draft::{Draft, machines};
use super::owner::Owner;
use super::writes::{self, Lane};
use super::{Need, Notice, departures, ledger, shrink};
use crate::api::{Action, Autoscaling, Finding, Reason, Write};
use crate::model::{Bounds, Change, Group, Request, Resize};

/// Where the group should end up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Goal {
    pub owner: Owner,
    pub count: u32,
    /// The bounds to enforce. Where one is unset, the cloud's is kept unless it is in the way.
    pub min: Option<u32>,
    pub max: Option<u32>,
    /// The position of the managed autoscaler's switch, if the spec gives one.
    pub switch: Option<bool>,
}

impl Goal {
    pub fn new(draft: &Draft, group: &Group, owner: Owner) -> Self {
        let count = match owner {
            Owner::User(replicas) => replicas,
            Owner::Autoscaler | Owner::Nobody => group.target,
        };
        let spec = draft.spec;
        let switch = match spec.autoscaling {
            Autoscaling::Detect => None,
            Autoscaling::Enabled => Some(true),
            Autoscaling::Disabled => Some(false),
        };
        Self { owner, count: spec.clamp(count), min: spec.min_replicas, max: spec.max_replicas, switch }
    }

    fn flips_switch(&self, group: &Group) -> Option<bool> {
        self.switch.filter(|&on| group.autoscaler_switch == Some(!on))
    }
}

pub(super) fn is_met(group: &Group, goal: &Goal) -> bool {
    group.target == goal.count
        && resize(group, goal, None) == Resize::default()
        && goal.flips_switch(group).is_none()
}

/// Returns what is under way or in the way, or nothing once the size is right.
pub(super) fn steer(draft: &mut Draft, group: &Arc<Group>, goal: &Goal) -> Result<Option<Finding>, Need> {
    if goal.flips_switch(group) == Some(false) {
        // First, since the autoscaler would undo anything else.
        departures::keep_at_most(draft, 0);
        let write = writes::record(draft, Action::DisableAutoscaler, "switch the autoscaler off".into());
        return Ok(Some(change(draft, group, write, Change::DisableAutoscaler, Vec::new())));
    }
    if !is_met(group, goal) && writes::may_predate_growth(draft, group, goal.count) {
        departures::suspend(draft, "the cloud's answers disagree");
        let message = "The cloud shows a lower target than it did a moment ago. Waiting for it to settle.";
        return Ok(Some(Finding::new(Reason::CloudBusy, message)));
    }
    // A read made while a write is in flight may show either side of it, so the ledger waits.
    let settled = writes::is_settled(draft, group);
    let objection = if settled { ledger::weigh(draft, group.target, goal) } else { None };
    if let Some(objection) = impossible(group, goal).or(objection) {
        departures::keep_at_most(draft, 0);
        return Ok(Some(objection));
    }
    let finding = move_toward(draft, group, goal, settled)?;
    if finding.is_some() {
        return Ok(finding);
    }
    Ok(goal.flips_switch(group).map(|_| enable_autoscaler(draft, group, goal)))
}

fn impossible(group: &Group, goal: &Goal) -> Option<Finding> {
    if let Some((_, finding)) =
        group.limits.floor.as_ref().filter(|(floor, _)| goal.count < *floor.min(&group.target))
    {
        return Some(finding.clone());
    }
    (!group.limits.accepts_target && goal.owner != Owner::Autoscaler && goal.count != group.target).then(
        || {
            let message = "The cloud takes no count while the group's own autoscaler is on. \
                       Switch that off in the cloud, or let it own the count with autoscaling: Detect.";
            Finding::new(Reason::GroupNotResizable, message)
        },
    )
}

/// `settled` says that no write is in flight, and that the ledger has agreed to the goal.
pub(super) fn move_toward(
    draft: &mut Draft,
    group: &Arc<Group>,
    goal: &Goal,
    settled: bool,
) -> Result<Option<Finding>, Need> {
    let target = match shrink::cancellable(draft, group, goal, settled) {
        Some(lower) => Some(lower),
        None => (goal.count > group.target).then_some(goal.count),
    };
    let resize = resize(group, goal, target);
    let resizing = (resize != Resize::default()).then(|| send_resize(draft, group, goal, resize));
    let shrinking = shrink::steer(draft, group, goal, settled, resizing.as_ref())?;
    let flying = writes::in_flight(&draft.plan.status, Lane::Size);
    let failed = flying.and_then(|write| write.error.clone());
    Ok(resizing.or(failed).or(shrinking).or(flying.map(|write| writes::awaited(write, reason(write)))))
}

/// What has to change so that the bounds are the goal's, as far as they can be with that target.
fn resize(group: &Group, goal: &Goal, target: Option<u32>) -> Resize {
    let target = target.filter(|_| group.limits.accepts_target);
    let Some(bounds) = group.bounds else { return Resize { target, ..Resize::default() } };
    let ceiling = if goal.count < group.target { Some(goal.count) } else { goal.max };
    let min = goal.min.unwrap_or(bounds.min.min(ceiling.unwrap_or(u32::MAX)));
    let max = match goal.max {
        // A maximum below the target would have the cloud pick machines. It follows the removals down.
        Some(max) => max.max(target.unwrap_or(group.target)).max(group.limits.lowest_max),
        None => bounds.max.max(target.unwrap_or(0)).max(min),
    };
    Resize { target, min: (min != bounds.min).then_some(min), max: (max != bounds.max).then_some(max) }
}

fn send_resize(draft: &mut Draft, group: &Arc<Group>, goal: &Goal, resize: Resize) -> Finding {
    let Resize { target, min, max } = resize;
    let values = [("target", target), ("minimum", min), ("maximum", max)];
    let values = values.iter().filter_map(|(name, value)| Some(format!("the {name} to {}", (*value)?)));
    let summary = format!("set {}", values.collect::<Vec<_>>().join(" and "));
    let write = Write {
        from: Some(group.target),
        target,
        min,
        max,
        ..writes::record(draft, Action::Resize, summary)
    };

    let widened = [("minimum", min, goal.min), ("maximum", max, goal.max)];
    let widened =
        widened.into_iter().filter(|(_, _, stated)| stated.is_none()).filter_map(|(name, sent, _)| {
            let message =
                format!("Moved the cloud's {name} to {}, to allow {}.", sent?, machines(goal.count));
            Some(Notice::normal("BoundsWidened", message))
        });
    change(draft, group, write, Change::Resize(resize), widened.collect())
}

fn enable_autoscaler(draft: &mut Draft, group: &Arc<Group>, goal: &Goal) -> Finding {
    let Some(max) = goal.max.or(group.bounds.map(|bounds| bounds.max)) else {
        return Finding::new(
            Reason::BoundsRequired,
            "The managed autoscaler needs a maximum. Set maxReplicas.",
        );
    };
    let min = goal.min.or(group.bounds.map(|bounds| bounds.min)).unwrap_or(group.limits.lowest_target());
    let max = max.max(group.limits.lowest_max);
    let summary = format!("switch the autoscaler on, from {min} to {}", machines(max));
    let write = writes::record(draft, Action::EnableAutoscaler, summary);
    change(draft, group, write, Change::EnableAutoscaler(Bounds { min, max }), Vec::new())
}

/// Asks for a change, and returns what to report meanwhile.
pub(super) fn change(
    draft: &mut Draft,
    group: &Arc<Group>,
    write: Write,
    change: Change,
    mut notices: Vec<Notice>,
) -> Finding {
    let (lane, reason) = (write.action.into(), reason(&write));
    let mut shown = write.clone();
    notices.insert(0, Notice::normal(&reason.to_string(), format!("Asked the cloud to {}.", write.summary)));
    let hindrance = writes::send(draft, Request::Change(group.clone(), change), write, notices);
    if let Some(flying) = writes::in_flight(&draft.plan.status, lane) {
        shown = flying.clone();
    }
    hindrance.unwrap_or_else(|| writes::awaited(&shown, reason))
}

fn reason(write: &Write) -> Reason {
    match (write.action, write.from.zip(write.target)) {
        (Action::Create, _) => Reason::Creating,
        (Action::Delete, _) => Reason::Deleting,
        (_, Some((from, target))) if target > from => Reason::ScalingUp,
        (_, Some(_)) => Reason::ScalingDown,
        (_, None) => Reason::Updating,
    }
}
