//! Replaces the machines that are due: one alone, then the rest, each new one before an old one.
//!
//! It counts as a Deployment does. A drain may begin while the machines that serve, and will stay, are more than
//! the count less `maxUnavailable`. So no new machine is tied to an old one, and whatever happens to either
//! only changes a sum.

mod attempt;
mod canary;
mod census;
mod give_back;
mod hints;
mod outline;
mod pace;
mod queue;
mod scope;
#[cfg(test)]
mod tests;
mod trial;
mod turn;
mod window;

pub use attempt::{is_outrun, retry_at};
pub use hints::{Hints, apply as hints};
pub use outline::{Outline, outline};
pub use scope::Scope;

use self::census::{Census, number};
use self::hints::Advices;
use self::window::Window;
use super::clock::POLL;
use super::count::{Extra, Newcomer};

use super::gate::Gate;
use super::given::{Fate, Given};
use super::journal::Trust;
use super::output::{Effects, Notice};
use super::record::Record;
use super::roster::Want;
use super::seen::Need;
use super::wants::Shortfall;
use super::words::machines;
use crate::api::{Drain, Remedy, RolloutStatus};
use crate::model::Group;

#[derive(Default)]
pub struct Rollout {
    pub wants: Vec<Want>,
    /// It has made sure in this pass that the pool can spare them.
    pub has_counted: bool,
    pub extra: Extra,
    /// Absent if the hints on Nodes are to stay as they are.
    pub advices: Option<Advices>,
    pub status: Option<RolloutStatus>,
    /// Why a machine that it added cannot go.
    pub shortfall: Option<Shortfall>,
    pub effects: Effects,
}

pub fn next<'a>(given: &Given<'a>, record: &Record, scope: Scope<'a>) -> Result<Rollout, Need> {
    let Scope { gate, trust, count, roster, due, .. } = scope;
    let newcomers = count.borrowed.surge.iter().flat_map(|surge| surge.newcomers.clone()).collect();
    let last = attempt::tally(given, record, roster).filter(|_| given.fate == Fate::Lives);
    let mut stopped = Rollout {
        extra: Extra { surge: count.goal.surge, zones: Vec::new(), newcomers },
        advices: Some(Advices::new()),
        status: last,
        ..Rollout::default()
    };
    if given.fate != Fate::Lives || matches!(gate, Gate::Closed(_) | Gate::Idle(_)) {
        stopped.extra.newcomers.retain(|it| given.group().is_none() || given.machine(&it.key()).is_some());
        return Ok(stopped);
    }
    // With no drain to be started, a replacement that is only chosen would go unchecked, and outside its window.
    let may_wait = given.spec.scale_in.drain == Drain::Evict;
    let rolled = roster.open().filter(|it| it.cause.is_rolled() && (may_wait || it.has_begun()));
    if stopped.status.is_none() && due.machines.is_empty() && count.borrowed.surge.is_none() {
        return Ok(stopped);
    }
    let held = Rollout { wants: rolled.map(Want::still).collect(), advices: None, ..stopped };
    let Some(group) = given.group() else { return Ok(held) };
    let (is_new, mut status) = (held.status.is_none(), attempt::review(given, held.status.clone(), due));
    let window = Window::of(given);
    if is_new {
        status.awaiting_window = number(due.machines.values().filter(|want| window.defers(want)).count());
        status.remaining = number(due.machines.len()) - status.awaiting_window;
    }
    let notice = (is_new && status.remaining > 0).then(|| started(&status));

    // Without the template, every machine looks up to date.
    let is_blind = given.spec.rollout().outdated == Remedy::Replace
        && group.template.is_none()
        && status.template.is_some();
    // A machine belongs to the attempt that began before it was asked for, so the two get different stamps.
    let is_fresh = status.attempted == given.clock.stamp;
    if !gate.is_open() || trust != Trust::Settled || is_blind || is_fresh || given.seen.holds_rollout {
        status.waiting_for =
            is_blind.then(|| "the group's template to be known".to_owned()).or(status.waiting_for);
        let effects =
            Effects::notices(notice).and(Effects::alarm(given.clock.after(POLL).filter(|_| is_fresh)));
        return Ok(Rollout { status: Some(status), effects, ..held });
    }
    advance(given, group, scope, RolloutStatus { waiting_for: None, ..status }, &held.extra.newcomers)
}

fn started(status: &RolloutStatus) -> Notice {
    Notice::normal("RolloutStarted", format!("{} to replace.", machines(status.remaining)))
}

fn advance<'a>(
    given: &Given<'a>,
    group: &'a Group,
    scope: Scope<'a>,
    status: RolloutStatus,
    newcomers: &[Newcomer],
) -> Result<Rollout, Need> {
    let Scope { journal, count, roster, due, .. } = scope;
    // Workloads cannot recover on a pool that is to be empty.
    let status = RolloutStatus { canary: status.canary.filter(|_| count.goal.count > 0), ..status };
    let trials = trial::judge(given, group, &status, newcomers, due, roster)?;
    let (status, launching) = pace::review(given, group, count, journal, status);
    let status =
        trials.failure.clone().into_iter().fold(status, |status, why| attempt::fail(given, status, why));

    let census = Census::new(given, group, &status, scope, &trials)?;
    let awaited = census.awaited(given, group);
    let is_whole = census.trials.iter().all(|it| it.newcomer.passed)
        && group.filled() >= group.target.max(count.goal.count);
    let (status, recovery) =
        if is_whole { canary::judge(given, status)? } else { (status, Effects::default()) };
    let was_waiting = status.remaining == 0 && status.awaiting_window > 0;
    let turn = turn::take(given, group, count, roster, due, &census, status)?;

    let mut status = turn.status;
    let own = group
        .own_rollout
        .as_ref()
        .filter(|_| status.remaining > 0)
        .map(|it| format!("the cloud to end {it}"));
    status.waiting_for = own.or(awaited).or(status.waiting_for);
    let has_work = !due.machines.is_empty() || canary::is_awaited(&status);
    let is_of_interest = |trial: &trial::Trial| has_work || trial.newcomer.ordered > status.attempted;
    let newcomers = census::remembered(&trials, count.goal.surge + census.ending, is_of_interest);

    let is_still = count.borrowed.surge.is_none() && roster.departures.iter().all(|it| !it.cause.is_rolled());
    let is_done = is_still && status.remaining + status.awaiting_window == 0 && !canary::is_awaited(&status);
    let notice = (is_done && status.replaced > 0)
        .then(|| Notice::normal("RolloutFinished", format!("Replaced {}.", machines(status.replaced))));
    let notice = notice.or((was_waiting && status.remaining > 0).then(|| started(&status)));
    if is_done {
        // The record stays for machines that are passed over. Whatever comes next is a rollout of its own.
        status = RolloutStatus { replaced: 0, outdated: false, proven: false, ..status };
    }
    let alarms = [retry_at(&status), Window::of(given).alarm(given, due)];
    let own = Effects::notices(notice).and(Effects::alarm(alarms.into_iter().flatten().min()));
    Ok(Rollout {
        wants: turn.wants,
        has_counted: true,
        extra: Extra { surge: turn.surge, zones: turn.zones, newcomers },
        advices: Some(turn.advices),
        status: (has_work || !is_done).then_some(status),
        shortfall: turn.shortfall,
        effects: [trials.effects.clone(), launching, recovery, turn.effects, own].into_iter().collect(),
    })
}
