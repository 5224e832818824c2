//! What status says of a rollout.

use super::conditions::{Statement, state};
use super::stages::Stages;
use crate::api::{Finding, Reason, RolloutStatus};
use crate::model::calendar::spoken;
use crate::model::{Group, Phase};
use crate::plan::departure::Cause;
use crate::plan::gate::edit_refused;
use crate::plan::given::Given;
use crate::plan::rollout::{is_outrun, retry_at};
use crate::plan::words::machines;

/// A rollout grows and shrinks the group as it goes. That is told as part of it, and is no change of the count.
pub fn retell(given: &Given, group: &Group, stages: &Stages, finding: Finding) -> Finding {
    use Reason::*;
    let (goal, status) = (&stages.count.goal, stages.rollout.status.as_ref());
    let is_shrinking =
        group.target > goal.level() || stages.roster.departures.iter().any(|it| it.cause == Cause::ScaleIn);
    let is_routine =
        matches!(finding.reason, InSync | MachinesUnhealthy | ScalingUp | ScalingDown | Updating | CloudBusy)
            && !is_shrinking;
    if !is_routine {
        return finding;
    }
    let running = group.count(|machine| machine.phase == Phase::Running);
    let unavailable = given.spec.rollout().limits(goal.count).1.max(goal.offset.min(0).unsigned_abs());
    let is_growing = goal.owner.asked().is_some() && running + unavailable < goal.count;
    let unmet = stages
        .due
        .stall
        .clone()
        .or(given.calendar.flaw.clone())
        .filter(|it| !is_growing || finding.reason == MachinesUnhealthy || it.reason == RepairSuspended);
    let refusal = stages.hints.failure.as_deref().map(|it| Finding::new(ClusterRefused, edit_refused(it)));
    if let Some(stall) = unmet.or(status.and_then(stall)).or(refusal) {
        return stall;
    }
    let interrupted = stages.roster.departures.iter().filter(|it| it.cause == Cause::Interrupted).count();
    match status.filter(|status| is_under_way(stages, status)) {
        Some(status) if status.outdated && (status.remaining > 0 || status.awaiting_window == 0) => {
            Finding::new(RollingOut, progress(status))
        }
        _ if finding.reason == MachinesUnhealthy => finding,
        Some(status) if !is_growing => Finding::new(InSync, progress(status)),
        None if !is_growing && interrupted > 0 => Finding::new(
            InSync,
            format!("Draining {} that the cloud is about to end.", machines(interrupted)),
        ),
        None if !is_growing && stages.count.borrowed.is_for_rollout() && finding.reason != InSync => {
            Finding::new(InSync, "Putting back the bounds that a rollout borrowed.")
        }
        _ => finding,
    }
}

/// It is not, if all that is left is passed over or waits for a window.
fn is_under_way(stages: &Stages, status: &RolloutStatus) -> bool {
    status.remaining > 0
        || status.passed_over + status.awaiting_window == 0
        || stages.count.borrowed.surge.is_some()
}

fn stall(status: &RolloutStatus) -> Option<Finding> {
    let failure = status.failure.as_ref().zip(retry_at(status)).map(|(failure, retry)| {
        let template = if is_outrun(status) { "" } else { "a new template, " };
        let message = format!(
            "{}. The rollout has stopped, with {} left to replace. It starts again with {template}an edit \
             to rollout, or at {retry}.",
            failure.message,
            machines(status.remaining)
        );
        Finding::new(Reason::RolloutFailed, message)
    });
    failure.or(status.obstacle.clone())
}

fn progress(status: &RolloutStatus) -> String {
    let waiting = status.waiting_for.as_ref().map(|what| format!(" Waiting for {what}.")).unwrap_or_default();
    format!(
        "Replaced {} of {}.{waiting}",
        status.replaced,
        machines(status.replaced.saturating_add(status.remaining).saturating_add(status.awaiting_window))
    )
}

/// What is worth knowing whatever else the pool reports.
pub fn postscripts(
    given: &Given,
    Stages { rollout, due, upgrade, .. }: &Stages,
) -> impl Iterator<Item = String> {
    let pending =
        upgrade.standing.iter().filter(|it| it.reason == Reason::UpgradePending).map(|it| it.message.clone());
    let passed_over = rollout.status.as_ref().and_then(|status| status.passed_over_because.as_ref());
    let ageless = (due.ageless > 0).then(|| {
        format!(
            "The cloud does not give the age of {}, so none of those counts as old.",
            machines(due.ageless)
        )
    });
    let waiting =
        rollout.status.as_ref().map(|status| status.awaiting_window).filter(|&count| count > 0).map(
            |count| {
                let turn = given.calendar.next_window_turn(given.clock.now);
                let when = turn.map(|turn| format!(", which opens {}", spoken(&turn.at))).unwrap_or_default();
                format!("The replacement of {} waits for a window{when}.", machines(count))
            },
        );
    passed_over
        .map(|these| format!("Not replaced for now: {these}."))
        .into_iter()
        .chain(ageless)
        .chain(waiting)
        .chain(pending)
}

/// The condition `UpToDate`.
pub fn currency(given: &Given, stages: &Stages) -> Statement {
    let say = |holds, reason: &str, message: String| state("UpToDate", holds, reason, message);
    let Some(group) = given.group() else { return say(None, "GroupUnknown", String::new()) };
    let (status, due) = (stages.rollout.status.as_ref(), stages.due.machines.len());
    if let Some(standing) = &stages.upgrade.standing {
        return say(Some(false), &standing.reason.to_string(), standing.message.clone());
    }
    if let Some(stall) = status.and_then(stall) {
        return say(Some(false), &stall.reason.to_string(), stall.message);
    }
    let outdated = group.template.as_ref().map(|_| group.count(|machine| given.is_outdated(machine)));
    match (status.filter(|status| is_under_way(stages, status)), outdated) {
        (Some(status), _) => say(Some(false), "RollingOut", progress(status)),
        _ if due > 0 => {
            let message =
                [format!("{} to replace.", machines(due))].into_iter().chain(postscripts(given, stages));
            say(Some(false), "MachinesOutdated", message.collect::<Vec<_>>().join(" "))
        }
        (None, Some(0)) => say(Some(true), "AllUpToDate", String::new()),
        (None, Some(outdated)) if group.bar().is_some_and(|bar| bar.reason == Reason::UpgradeInProgress) => {
            say(
                Some(false),
                "UpgradeInProgress",
                format!("The cloud has {} left to upgrade.", machines(outdated)),
            )
        }
        (None, Some(outdated)) => {
            let message = format!(
                "The group no longer launches the like of {}. rollout.outdated: Replace replaces such machines.",
                machines(outdated)
            );
            say(Some(false), "MachinesOutdated", message)
        }
        (None, None) => {
            let message =
                "What the group launches is not known. It is looked up for a pool with a rollout block.";
            say(None, "TemplateUnknown", message.into())
        }
    }
}
