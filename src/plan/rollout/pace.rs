//! How many machines may be added, and how many may be lacking.

use super::{attempt, canary};
use crate::api::{Finding, Reason, RolloutStatus};
use crate::model::Group;
use crate::plan::count::{Count, Goal, difference};
use crate::plan::given::Given;
use crate::plan::journal::Journal;
use crate::plan::output::Effects;

/// Keeps the notes on new machines small.
const MOST_AT_ONCE: u32 = 100;

#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    pub surge: u32,
    pub unavailable: u32,
}

impl Pace {
    /// As the spec and the cloud's floor allow.
    pub fn full(given: &Given, group: &Group, goal: &Goal) -> Self {
        let (surge, unavailable) = given.spec.rollout().limits(goal.count);
        let above_floor = goal.count.saturating_sub(group.limits.lowest_target());
        Self { surge: surge.min(MOST_AT_ONCE), unavailable: unavailable.min(above_floor).min(MOST_AT_ONCE) }
    }

    /// As far as the attempt has earned it.
    #[must_use]
    pub fn earned(self, group: &Group, status: &RolloutStatus) -> Self {
        let is_stopped = status.failure.is_some() || status.obstacle.is_some() || group.own_rollout.is_some();
        if is_stopped || canary::is_awaited(status) {
            Self::default()
        } else if status.proven {
            Self { surge: self.surge.min(status.surge_granted.unwrap_or(u32::MAX)), ..self }
        } else {
            Self { surge: self.surge.min(1), unavailable: self.unavailable.min(u32::from(self.surge == 0)) }
        }
    }

    /// Why no machine can be replaced at this pace.
    pub fn obstacle(self, group: &Group, goal: &Goal) -> Option<Finding> {
        let message = if let Some(obstacle) = &group.removal_obstacle {
            obstacle
        } else if !goal.is_refilled(group) {
            "The cloud takes no count while the group's own autoscaler is on, so no machine can be replaced. Switch \
             that off in the cloud, or let it own the count with autoscaling: Detect."
        } else if self.surge > 0 && !goal.can_grow(group) {
            "While its own autoscaler is on, the cloud adds no machine on request. Set rollout.maxSurge: 0 to \
             remove machines first, or switch that autoscaler off for the rollout."
        } else if self.surge + self.unavailable == 0 {
            "The cloud lets this group get no smaller, so a new machine has to come first. Raise rollout.maxSurge."
        } else {
            return None;
        };
        Some(Finding::new(Reason::GroupNotResizable, message))
    }
}

/// Makes do with the part of a surge that the cloud could fill, and fails if that is nothing.
pub fn review(
    given: &Given,
    group: &Group,
    count: &Count,
    journal: &Journal,
    status: RolloutStatus,
) -> (RolloutStatus, Effects) {
    let (goal, no_effects) = (&count.goal, Effects::default());
    if count.lost_surge {
        let message = "Someone else lowered the cloud's target, and took the surge away. If that is an autoscaler, \
                       set autoscaling: Enabled";
        return (attempt::fail(given, status, message.into()), no_effects);
    }
    // A cloud may refuse the whole of a growth for which it lacks only a part.
    let mut refused = journal
        .entries
        .iter()
        .map(|entry| &entry.write)
        .filter(|write| write.target > Some(goal.count + goal.surge.max(1)));
    if refused.any(|write| write.error.as_ref().is_some_and(|error| error.reason == Reason::LaunchFailed)) {
        return (RolloutStatus { surge_granted: Some(goal.surge.max(1)), ..status }, no_effects);
    }
    let asked = group.target.max(group.bounds.map_or(0, |bounds| bounds.min));
    let is_vacated = count.ledger.as_ref().is_some_and(|ledger| ledger.vacated);
    let is_short = asked > goal.count.min(group.target).max(group.filled());
    let Some(surge) =
        count.borrowed.surge.as_ref().filter(|it| is_short && !is_vacated && it.ordered > status.attempted)
    else {
        return (status, no_effects);
    };
    let words = match (count.launch_failure, given.clock.until(surge.ordered, given.spec.startup_timeout())) {
        _ if goal.surge == 0 && asked == group.target => return (status, no_effects),
        (Some(failure), _) => failure.message.trim_end_matches('.'),
        (None, None) => "it launched none within nodeStartupTimeout",
        (None, deadline) => return (status, Effects::alarm(deadline).and(Effects::moving(true))),
    };
    match difference(group.filled(), goal.count) {
        granted @ 1.. => {
            (RolloutStatus { surge_granted: Some(granted.unsigned_abs()), ..status }, no_effects)
        }
        _ => {
            (attempt::fail(given, status, format!("The cloud could not add a machine: {words}")), no_effects)
        }
    }
}
