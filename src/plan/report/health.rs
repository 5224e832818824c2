//! What is amiss with the machines of a group whose target is right.

use super::stages::Stages;
use crate::api::{Finding, Reason};
use crate::model::{Group, Machine, Phase};
use crate::plan::count::{Count, Owner};
use crate::plan::gate::Gate;
use crate::plan::given::{Fate, Given};
use crate::plan::words::{first_few, machines};

fn named(group: &Group, phase: Phase) -> Option<String> {
    let machines = group.machines.iter().filter(|machine| machine.phase == phase);
    Some(first_few(machines.map(|it| format!("{} ({})", it.name, it.state))))
        .filter(|names| !names.is_empty())
}

pub fn retained(group: &Group) -> Option<Finding> {
    let message =
        format!("The cloud keeps these until someone ends them there: {}.", named(group, Phase::Retained)?);
    Some(Finding::new(Reason::GroupUnhealthy, message))
}

/// What will not pass by itself soon.
pub fn trouble(group: &Group, count: &Count) -> Option<Finding> {
    let (target, filled) = (group.target, group.filled());
    let (reason, message) = if let Some(failure) = count.launch_failure {
        let message = format!(
            "The group has {filled} of {}, and cannot launch more: {}",
            machines(target),
            failure.message
        );
        (Reason::LaunchFailed, message)
    } else if let Some(issue) = &group.health_issue {
        (Reason::GroupUnhealthy, format!("The cloud reports: {issue}"))
    } else if group.count(|machine| machine.counts() && machine.protected) > target {
        let message = format!(
            "The cloud's target is {target}, but it keeps {} because they are protected from scale-in. \
             Lift the protection in the cloud, or raise replicas.",
            machines(filled)
        );
        (Reason::MachinesProtected, message)
    } else if let Some(failed) = named(group, Phase::Failed) {
        (Reason::MachinesUnhealthy, format!("The cloud says that these do not run: {failed}."))
    } else if count.goal.owner == Owner::Autoscaler
        && count.goal.max.is_none()
        && group.bounds.is_some_and(|it| it.max == 0)
    {
        (
            Reason::BoundsRequired,
            "An autoscaler owns the count, but the cloud's maximum is 0. Set maxReplicas.".to_owned(),
        )
    } else {
        return retained(group);
    };
    Some(Finding::new(reason, message))
}

/// Machines that the cloud is starting or removing. It is no news while the pool only follows the count.
pub fn progress(group: &Group, count: &Count) -> Option<Finding> {
    let (target, filled) = (group.target, group.filled());
    let running = group.count(|machine| machine.phase == Phase::Running);
    if count.goal.owner.asked().is_none() && count.goal.level() == target {
        None
    } else if running < target {
        Some(Finding::new(Reason::ScalingUp, format!("{running} of {} running.", machines(target))))
    } else if filled > target {
        let cause = group.rebalancing.as_deref().unwrap_or("The cloud removes the surplus itself.");
        let message = format!("The group has {} for a target of {target}. {cause}", machines(filled));
        Some(Finding::new(Reason::ScalingDown, message))
    } else {
        None
    }
}

/// Whether the cloud is likely to change the group soon, with no further word from us.
pub fn is_moving(given: &Given, Stages { drain_gate, count, .. }: &Stages) -> bool {
    let Some(group) = given.group() else { return false };
    let is_going = given.fate == Fate::DeletesGroup
        && matches!(drain_gate, Gate::Open | Gate::Frozen(_))
        && group.count(Machine::is_member) == 0
        && retained(group).is_none();
    is_going || group.is_scaling() && group.bar().is_none() && trouble(group, count).is_none()
}
