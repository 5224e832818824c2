//! The record of a rollout: when an attempt begins, how one fails, and when the next may follow.

use jiff::Timestamp;

use crate::api::annotations::REPLACE_OLDER_THAN;
use crate::api::{Canary, Failure, RolloutStatus, Stage};
use crate::plan::clock::retry_pause;
use crate::plan::departure::{Cause, Departure};
use crate::plan::given::Given;
use crate::plan::record::Record;
use crate::plan::roster::Roster;
use crate::plan::wants::Due;
use crate::plan::words::digest;

const MOST_TEMPLATE_CHANGES: u32 = 3;

/// Counts the replacements that have left the group since the last pass.
pub fn tally(given: &Given, record: &Record, roster: &Roster) -> Option<RolloutStatus> {
    let mut status = record.rollout.clone()?;
    let has_left = |it: &&Departure| it.cause.is_replacement() && it.stage == Stage::Terminating;
    let is_news = |it: &&Departure| !record.departures.iter().filter(has_left).any(|old| old.key == it.key);
    for departure in roster.departures.iter().filter(has_left).filter(is_news) {
        status.replaced = status.replaced.saturating_add(1);
        // The rest are not counted anew until the removal has settled.
        status.remaining = status.remaining.saturating_sub(1);
        let canary = status.canary.iter_mut().filter(|canary| canary.machine == departure.provider_id);
        canary.for_each(|canary| canary.awaited_since = Some(given.clock.stamp));
    }
    Some(status)
}

/// Begins a rollout, or another attempt if there is reason to.
pub fn review(given: &Given, last: Option<RolloutStatus>, due: &Due) -> RolloutStatus {
    let (clock, settings, requests) = (given.clock, settings(given), due.count(Cause::Requested));
    let template = given.group().and_then(|group| group.template.clone());
    let last = last.unwrap_or(RolloutStatus { started: clock.stamp, ..RolloutStatus::default() });
    let is_new_template = template.is_some() && last.template.is_some() && template != last.template;
    let is_outrun = is_outrun(&last);
    let has_failed = last.failure.is_some();
    let again = |last| RolloutStatus {
        attempted: clock.stamp,
        proven: false,
        surge_granted: None,
        failure: None,
        template_changes: 0,
        ..last
    };

    // Another machine goes first. What was known of the workloads stands, since the last may have harmed them.
    let anew = |last: RolloutStatus| {
        let canary =
            last.canary.clone().map(|canary| Canary { workloads: canary.workloads, ..Canary::default() });
        RolloutStatus { canary, ..again(last) }
    };

    let status = if settings != last.settings || has_failed && requests > last.requests {
        RolloutStatus { failures: 0, ..anew(last) }
    } else if is_new_template && !is_outrun {
        // Reads that lag can show one change as several.
        let is_further = last.failure.is_none()
            && last.remaining > 0
            && clock.has_lasted(last.attempted, given.read_lag());
        let template_changes = last.template_changes.saturating_add(is_further.into());
        let status = RolloutStatus { template_changes, ..anew(last) };
        match template_changes < MOST_TEMPLATE_CHANGES {
            true => status,
            false => fail(
                given,
                status,
                "The template has changed three times, each before the rollout could end".into(),
            ),
        }
    } else if has_failed && retry_at(&last) <= Some(clock.now) {
        // Workloads that never recovered are waited for again, so that no retry costs another machine.
        let mut status = again(last);
        status.canary.iter_mut().flat_map(|it| &mut it.awaited_since).for_each(|since| *since = clock.stamp);
        status
    } else {
        last
    };
    let outdated = status.outdated || status.attempted == clock.stamp && due.count(Cause::Outdated) > 0;
    RolloutStatus { template: template.or(status.template), settings, requests, outdated, ..status }
}

fn settings(given: &Given) -> String {
    let (spec, older_than) = (given.spec, given.pool.annotation(REPLACE_OLDER_THAN));
    digest(&serde_json::json!([spec.rollout, spec.node_startup_timeout, spec.block, older_than]))
}

/// An attempt fails once, for the first thing that goes wrong.
pub fn fail(given: &Given, status: RolloutStatus, message: String) -> RolloutStatus {
    if status.failure.is_some() {
        return status;
    }
    let failure = Some(Failure { message, at: given.clock.stamp });
    RolloutStatus { failure, failures: status.failures.saturating_add(1), ..status }
}

pub fn retry_at(status: &RolloutStatus) -> Option<Timestamp> {
    Some(status.failure.as_ref()?.at + retry_pause(status.failures))
}

/// No new template lifts such a failure.
pub fn is_outrun(status: &RolloutStatus) -> bool {
    status.failure.is_some() && status.template_changes >= MOST_TEMPLATE_CHANGES
}
