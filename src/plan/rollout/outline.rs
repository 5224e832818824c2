//! A rollout from start to end, for a forecast.

use super::pace::Pace;
use super::queue::{self, Candidate};
use super::turn::CANARY_CHOICE;
use super::window::Window;
use crate::api::Finding;
use crate::model::Machine;
use crate::plan::count::Count;
use crate::plan::departure::LAST_CALL;
use crate::plan::given::Given;
use crate::plan::seen::Need;
use crate::plan::wants::Due;

pub struct Outline {
    /// Each with its reason. The zones of the new machines can change the order.
    pub order: Vec<(Machine, String)>,
    pub passed_over: Vec<String>,
    pub surge: u32,
    pub unavailable: u32,
    pub most_machines: u32,
    pub obstacle: Option<Finding>,
    /// What the cloud has to end first.
    pub own_rollout: Option<String>,
    /// Some of the machines wait for a window.
    pub awaits_window: bool,
    /// How many machines are left out because their age is not known.
    pub ageless: usize,
}

/// Nothing, if no machine is due.
pub fn outline(given: &Given, count: &Count, due: &Due) -> Result<Option<Outline>, Need> {
    let Some(group) =
        given.group().filter(|_| !due.machines.is_empty() || due.ageless > 0 || due.stall.is_some())
    else {
        return Ok(None);
    };
    let queue = queue::line_up(given, group, count, due, |_| false)?;
    queue::require_pods(given, &queue.waiting)?;
    let queue = queue.without_vetoed(given).with_canary_first(given, CANARY_CHOICE);
    let (pace, length) = (Pace::full(given, group, &count.goal), super::census::number(queue.waiting.len()));
    // The first goes alone.
    let surge = pace.surge.min(length.saturating_sub(1).max(1)).min(length);
    let entry = |Candidate { machine, want }: Candidate| {
        let is_last_call = want.deadline.is_some_and(|deadline| deadline <= given.clock.now + LAST_CALL);
        (
            machine.clone(),
            want.why
                + if is_last_call { ", so soon that it goes at once, with no new machine first" } else { "" },
        )
    };
    Ok(Some(Outline {
        order: queue.waiting.into_iter().map(entry).collect(),
        passed_over: queue.passed_over,
        surge: pace.surge,
        unavailable: pace.unavailable,
        most_machines: count.goal.count + surge,
        obstacle: pace.obstacle(group, &count.goal).filter(|_| length > 0).or(due.stall.clone()),
        own_rollout: group.own_rollout.clone(),
        awaits_window: due.machines.values().any(|want| Window::of(given).defers(want)),
        ageless: due.ageless,
    }))
}
