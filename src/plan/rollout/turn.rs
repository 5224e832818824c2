//! What a rollout does next: which new machines it gives back, whose drain may begin, and how far the group grows.

use std::time::Duration;

use super::canary;
use super::census::{Census, number};
use super::give_back::{self, GiveBack, Slack};
use super::hints::{self, Advices};
use super::pace::Pace;
use super::queue::{self, Candidate, Queue, goes_at_once};
use super::window::Window;
use crate::api::{RolloutStatus, Stage};
use crate::model::{Advice, Group, Machine};
use crate::plan::count::{Count, Owner};
use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::memory::GLANCE_LIFE;
use crate::plan::output::Effects;
use crate::plan::roster::{LONGEST, Roster, Want};
use crate::plan::seen::Need;
use crate::plan::wants::{Due, Shortfall};
use crate::plan::words::first_few;

/// How many machines are looked at for one that has pods.
pub const CANARY_CHOICE: usize = 8;
/// Nothing tells when a pod ends, or a Node of no machine changes.
const RECHECK: Duration = GLANCE_LIFE;

pub struct Turn {
    pub wants: Vec<Want>,
    pub surge: u32,
    pub zones: Vec<String>,
    pub advices: Advices,
    pub status: RolloutStatus,
    pub shortfall: Option<Shortfall>,
    pub effects: Effects,
}

pub fn take<'a>(
    given: &Given<'a>,
    group: &'a Group,
    count: &Count,
    roster: &Roster,
    due: &Due,
    census: &Census<'a>,
    mut status: RolloutStatus,
) -> Result<Turn, Need> {
    let (goal, going) = (&count.goal, &census.going);
    let full = Pace::full(given, group, goal);
    let unspent = usize::try_from(census.unspent(group, goal)).unwrap_or(0);
    let surge: Vec<_> = census.trials.iter().rev().take(unspent).map(|trial| &trial.key).collect();
    let is_taken = |key: &_| {
        census.shrunk.contains(key) || going.iter().any(|it| it.machine == *key) || surge.contains(&key)
    };
    let window = Window::of(given);
    let is_deferred = |key: &_| due.machines.get(key).is_some_and(|want| window.defers(want));
    status.awaiting_window =
        number(due.machines.keys().filter(|key| is_deferred(key) && !is_taken(key)).count());
    let queue = queue::line_up(given, group, count, due, |key| is_taken(key) || is_deferred(key))?
        .without_vetoed(given);
    let Queue { mut waiting, passed_over } =
        in_order(given, queue.preferring(roster, census.zones(given, goal)), full, roster, &status)?;
    status.obstacle = full.obstacle(group, goal).filter(|_| !waiting.is_empty());
    let pace = full.earned(group, &status);

    let above_floor =
        group.target.saturating_sub(group.limits.lowest_target() + number(going.len() + census.shrunk.len()));
    let is_idle = |it: &Candidate| {
        goes_at_once(given, &it.want) && group.removal_obstacle.is_none() && goal.is_refilled(group)
    };
    let idle: Vec<_> =
        waiting.extract_if(.., |it| is_idle(it)).take((above_floor as usize).min(LONGEST)).collect();

    let covered = going.iter().filter(|want| !goes_at_once(given, want)).count();
    let useful = pace.surge.min(number(covered + waiting.len()));
    let slack = Slack {
        unspent,
        unwanted: unspent.saturating_sub((useful as usize).saturating_sub(going.len()) + idle.len()),
        may_refill: status.failure.is_none(),
    };
    let GiveBack { wants: given_back, shortfall } =
        give_back::choose(given, count, roster, &census.trials, &slack)?;
    waiting.retain(|it| given_back.iter().all(|want| want.machine != it.want.machine));

    let spare = census.spare(group, goal, &given_back) - number(idle.len()).cast_signed();
    let allowed = spare.saturating_add_unsigned(pace.unavailable).max(0).unsigned_abs();
    let at_once = (pace.surge + pace.unavailable)
        .saturating_sub(number(covered) + if status.proven { 0 } else { census.ending });
    let (allowed, is_canary) = ((allowed.min(at_once) as usize).min(waiting.len()), !status.proven);

    // Unless the canary's pods land on the new Node, they prove nothing.
    let avoids_old = pace.surge + pace.unavailable > 0 && (status.proven || allowed + covered > 0);
    let old = waiting
        .iter()
        .map(|it| (it.want.machine.clone(), Advice::Avoid))
        .filter(|_| avoids_old || canary::is_awaited(&status) && status.failure.is_none());
    let new = census
        .trials
        .iter()
        .filter(|it| goal.owner == Owner::Autoscaler && given_back.iter().all(|want| want.machine != it.key));
    let advices: Advices = new.map(|trial| (trial.key.clone(), Advice::Keep)).chain(old).collect();
    let is_chosen = |it: &Candidate| roster.open().any(|departure| departure.key == it.want.machine);
    let is_early = is_canary
        && !waiting.first().is_some_and(is_chosen)
        && !waiting.iter().all(|it| hints::is_avoided(given, &it.want.machine));

    let released = &waiting[..if is_early { 0 } else { allowed }];
    for candidate in released.iter().filter(|it| !is_chosen(it)) {
        queue::require_pods(given, released)?;
        if is_canary {
            let is_new = |machine: &Machine| {
                let key = machine.provider_id.key();
                machine.counts() && due.cause(&key).is_none() && given.is_ready(&key)
            };
            // It tests the image only if it has pods, and they have a new Node to go to.
            let is_test = candidate.has_pods(given) && group.machines.iter().any(is_new);
            let conclusive = is_test || !waiting.iter().take(CANARY_CHOICE).any(|it| it.has_pods(given));
            status.canary =
                Some(canary::before_drain(given, status.canary.take(), candidate.machine, conclusive)?);
        }
    }

    // Growth waits for removals, so that one which the cloud refuses holds up none.
    let is_removing = roster.open().any(|it| it.stage == Stage::Removing && it.wait.is_none());
    let is_level = group.filled() == group.target && group.target == goal.level();
    let may_grow = is_level
        && census.ailing.is_empty()
        && given_back.is_empty()
        && shortfall.is_none()
        && idle.is_empty()
        && !is_removing;
    let growth = if may_grow { pace.surge.saturating_sub(census.ending) } else { 0 };
    let effects =
        Effects::alarm(given.clock.after(RECHECK).filter(|_| !passed_over.is_empty() || shortfall.is_some()));
    // A machine counts as replaced once it is terminating, though it is due until it is gone.
    let is_left = |it: &&Candidate| {
        roster
            .departures
            .iter()
            .all(|other| other.key != it.want.machine || other.stage != Stage::Terminating)
    };
    let status = RolloutStatus {
        remaining: number(going.len() + idle.iter().chain(&waiting).filter(is_left).count()),
        outdated: status.outdated || waiting.iter().any(|it| it.want.cause == Cause::Outdated),
        passed_over: number(passed_over.len()),
        passed_over_because: Some(first_few(passed_over)).filter(|few| !few.is_empty()),
        ..status
    };
    let zones =
        if growth > goal.surge { census.lacking_zones(given, goal, &waiting, useful) } else { Vec::new() };
    // The index may be behind, and this is all that stands between a machine and its end.
    let is_condemned = |it: &&Candidate| it.want.cause == Cause::Unhealthy && !is_chosen(it);
    given.require_live_nodes(
        idle.iter().chain(released).filter(is_condemned).map(|it| it.want.machine.clone()),
    )?;
    let released = idle.iter().chain(released).map(|it| it.want.clone());
    Ok(Turn {
        wants: given_back.into_iter().chain(going.iter().cloned()).chain(released).collect(),
        surge: useful.min(goal.surge.max(growth)),
        zones,
        advices,
        status,
        shortfall,
        effects,
    })
}

/// Looks at the pods of as many machines as could go next.
fn in_order<'a>(
    given: &Given,
    queue: Queue<'a>,
    full: Pace,
    roster: &Roster,
    status: &RolloutStatus,
) -> Result<Queue<'a>, Need> {
    let is_choosing_canary =
        !status.proven && !roster.open().any(|departure| departure.cause.is_replacement());
    let few = if is_choosing_canary { CANARY_CHOICE } else { (full.surge + full.unavailable) as usize };
    if status.failure.is_none() {
        queue.look_ahead(given, few)?;
    }
    Ok(if is_choosing_canary { queue.with_canary_first(given, few) } else { queue })
}
