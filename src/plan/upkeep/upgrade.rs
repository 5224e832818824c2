//! The edits over which the cloud itself replaces machines: when one may start, and what follows a failure.

use std::sync::Arc;

use serde_json::json;

use super::definition::{is_empty, may_recreate};
use super::tags;
use crate::api::annotations::REPLACE_OLDER_THAN;
use crate::api::block::Effect;
use crate::api::{Action, Failure, Finding, Reason, UpgradeStatus};
use crate::model::calendar::spoken;
use crate::model::{self, Change, Difference, Group, Operation, Progress};
use crate::plan::clock::retry_pause;
use crate::plan::count::Count;
use crate::plan::gate::Gate;
use crate::plan::given::{Fate, Given};
use crate::plan::journal::{Flight, Journal, Lane, Order};
use crate::plan::output::Effects;
use crate::plan::record::Record;
use crate::plan::roster::Roster;
use crate::plan::seen::Need;
use crate::plan::words::{digest, first_few};

/// How many old Nodes are searched for the pod that stopped an upgrade.
const MOST_SEARCHED: usize = 20;

#[derive(Default)]
pub struct Upgrade {
    pub order: Option<Order>,
    pub status: Option<UpgradeStatus>,
    /// Why an upgrade that the spec calls for is not running.
    pub standing: Option<Finding>,
    pub effects: Effects,
}

impl Upgrade {
    pub fn failure(&self) -> Option<Finding> {
        self.standing.clone().filter(|it| it.reason == Reason::RolloutFailed)
    }
}

/// `gate` is that of interrupted drains, which is open while the pool is in charge.
pub fn next(
    given: &Given,
    record: &Record,
    gate: &Gate,
    journal: &Journal,
    count: &Count,
    roster: &Roster,
) -> Result<Upgrade, Need> {
    let Some(group) = given.group().filter(|_| given.fate == Fate::Lives) else {
        return Ok(Upgrade { status: record.upgrade.clone(), ..Upgrade::default() });
    };
    let due = due(given, group);
    let is_held = due.is_none();
    let (change, changes) = due.unwrap_or_default();
    let status = review(given, group, record, journal, &changes)?;
    let is_running = record.writes.iter().any(|it| it.action == Action::Upgrade && it.operation.is_some());
    let has_stopped = status.as_ref().is_some_and(|status| status.failure.is_some() || status.cancelled);
    let is_half_done = group.definition.broken_off.is_some() || given.outdated() > Some(0);
    if is_held {
        return Ok(Upgrade { status, ..Upgrade::default() });
    }
    if group.is_upgrading() || changes.is_empty() && !(has_stopped && is_half_done) {
        let status = status.filter(|_| is_running || group.obstacle.is_some());
        return Ok(Upgrade { status, ..Upgrade::default() });
    }

    let is_still = roster.departures.is_empty() && count.borrowed.surge.is_none() && count.goal.surge == 0;
    let pending = |words: &str| {
        let subject = first_few(if changes.is_empty() {
            vec!["the last machines".to_owned()]
        } else {
            changes.clone()
        });
        Some(Finding::new(Reason::UpgradePending, format!("The upgrade of {subject} {words}.")))
    };
    let halt = status.as_ref().filter(|status| status.settings == settings(given));
    let retry = halt.and_then(|it| given.clock.until(it.failure.as_ref()?.at, retry_pause(it.failures)));
    let turn = given.calendar.next_window_turn(given.clock.now);
    let is_shut = !given.calendar.is_window_open(given.clock.now) && !is_empty(group);
    let (waiting, alarm) = if halt.is_some_and(|status| status.cancelled) {
        (pending("was cancelled in the cloud. It starts again with an edit to rollout or definition"), None)
    } else if retry.is_some() {
        (pending("has failed"), retry)
    } else if let Some(ended) = status.as_ref().and_then(|status| status.ended) {
        (pending("does not show yet"), given.clock.until(ended, given.read_lag()))
    } else if is_shut {
        let when =
            turn.as_ref().map(|turn| format!(", which opens {}", spoken(&turn.at))).unwrap_or_default();
        (pending(&format!("waits for a window{when}")), turn.map(|turn| turn.at.timestamp()))
    } else if !is_still {
        (pending("waits for the machines that are being replaced or removed"), None)
    } else {
        (None, None)
    };
    let order = (waiting.is_none() && !is_running).then(|| Order {
        passes_obstacle: has_stopped && gate.is_open() && group.definition.broken_off.is_some(),
        ..order(given, group, change, &changes)
    });
    let failure = status.as_ref().and_then(|status| status.failure.as_ref()).map(|failure| {
        let when = retry.map_or("as soon as it may".to_owned(), |at| {
            format!("with an edit to rollout or definition, or from {at}")
        });
        Finding::new(
            Reason::RolloutFailed,
            format!("The upgrade failed: {}. It starts again {when}.", failure.message),
        )
    });
    let standing = failure.or(waiting).or_else(|| pending("is next"));
    Ok(Upgrade { order, status, standing, effects: Effects::alarm(alarm) })
}

/// What is called for, and its parts in words. They go together, so there is none if one is refused.
fn due(given: &Given, group: &Group) -> Option<(model::Upgrade, Vec<String>)> {
    let is_allowed = |it: &&Difference| {
        it.effect == Effect::Upgrades || it.effect == Effect::Recreates && may_recreate(given, group)
    };
    let edits: Vec<_> = group.definition.differences.iter().filter(is_allowed).collect();
    if edits.iter().any(|it| it.refusal.is_some()) {
        return None;
    }
    Some(match tags::by_recreation(given, group).filter(|_| edits.is_empty()) {
        Some((tags, items)) => {
            let items = items.iter().map(|item| format!("tag {item}")).collect();
            (model::Upgrade { fields: Vec::new(), tags: Some(tags) }, items)
        }
        None => {
            let fields = edits.iter().map(|it| it.field).collect();
            (model::Upgrade { fields, tags: None }, edits.iter().map(ToString::to_string).collect())
        }
    })
}

fn order(given: &Given, group: &Arc<Group>, upgrade: model::Upgrade, changes: &[String]) -> Order {
    let (change, items, summary) = match &group.definition.preparation {
        Some(settings) => (
            Change::Prepare(given.spec.rollout().pace()),
            vec![settings.clone()],
            format!("set {settings} for upgrades"),
        ),
        None if changes.is_empty() => (Change::Upgrade(upgrade), Vec::new(), "finish the upgrade".to_owned()),
        None => {
            (Change::Upgrade(upgrade), changes.to_vec(), format!("upgrade {}", first_few(changes.to_vec())))
        }
    };
    let mut order = Order::change(given, group, change, summary);
    order.write.items = items;
    order
}

fn settings(given: &Given) -> String {
    digest(&json!([given.spec.rollout, given.spec.block, given.pool.annotation(REPLACE_OLDER_THAN)]))
}

/// Brings the record of our last upgrade up to date. `changes` are those that are called for now.
fn review(
    given: &Given,
    group: &Group,
    record: &Record,
    journal: &Journal,
    changes: &[String],
) -> Result<Option<UpgradeStatus>, Need> {
    let write = record.writes.iter().find(|write| write.action == Action::Upgrade);
    if write.is_none() && record.upgrade.is_none() {
        return Ok(None);
    }
    // A recreation that has lost its permission is not taken up again.
    let tags = group.limits.tags_replace_machines.then(|| (&given.spec.tags, may_recreate(given, group)));
    let asked = digest(&json!([given.spec.block.disruptive_fields(), tags]));
    let last = record.upgrade.clone().filter(|last| last.asked == asked);
    let outcome =
        write.and_then(|write| given.seen.asked.operations.get(&Operation(write.operation.clone()?)));
    let is_flying = journal.flying(Lane::Definition).is_some_and(|it| it.write.action == Action::Upgrade);
    let attempt =
        write.filter(|write| outcome.is_some() || is_flying && write.error.is_none()).map(|write| {
            let settings = settings(given);
            let failures =
                last.as_ref().filter(|last| last.settings == settings).map_or(0, |last| last.failures);
            UpgradeStatus {
                changes: write.items.clone(),
                asked,
                settings,
                failures,
                ..UpgradeStatus::default()
            }
        });
    let Some(status) = attempt.or(last) else { return Ok(None) };
    let is_open = status.failure.is_none() && !status.cancelled;
    let is_followed =
        journal.entries.iter().any(|it| it.write.action == Action::Upgrade && it.flight == Flight::Running);
    // Of an operation that is lost, the group has to tell.
    let is_lost = matches!(outcome, Some(Err(_))) && !is_followed && group.definition.broken_off.is_none();
    let has_ended = is_lost || matches!(outcome, Some(Ok(Progress::Done)));
    let why = match (outcome, status.ended, &group.definition.broken_off) {
        (Some(Ok(Progress::Failed(fault))), ..) => fault.message.clone(),
        (Some(Ok(Progress::Cancelled(_))), ..) => {
            return Ok(Some(UpgradeStatus { cancelled: true, ..status }));
        }
        _ if has_ended => {
            return Ok(Some(UpgradeStatus { ended: Some(given.clock.stamp), ..status }));
        }
        (_, Some(_), _) if group.is_upgrading() => return Ok(Some(status)),
        (_, Some(_), _) if status.changes != changes || changes.is_empty() => return Ok(None),
        (_, Some(ended), _) if given.lag_after(ended)?.is_none() => {
            "it has ended, but the group has not changed".to_owned()
        }
        // Its operation went unseen, as after a restart.
        (_, _, Some(why)) if is_open && !is_flying => why.clone(),
        _ => return Ok(Some(status)),
    };
    let message = format!("{}{}", why.trim_end_matches('.'), culprit(given, group)?);
    let (failure, failures) =
        (Some(Failure { message, at: given.clock.stamp }), status.failures.saturating_add(1));
    Ok(Some(UpgradeStatus { failure, failures, ended: None, ..status }))
}

/// A cloud that gives up on a drain does not name the pod.
fn culprit(given: &Given, group: &Group) -> Result<String, Need> {
    let old = group.machines.iter().filter(|machine| given.is_outdated(machine));
    let nodes: Vec<_> = old
        .filter_map(|machine| given.node(&machine.provider_id.key()))
        .take(MOST_SEARCHED)
        .map(|node| node.id.name.as_str())
        .collect();
    if given.cluster_answers() {
        given.require_pods(nodes.iter().copied())?;
    }
    let mut pods = nodes.iter().flat_map(|node| given.pods(node));
    let held =
        pods.find_map(|pod| Some(format!(" (pod {} {})", pod.id, pod.budget.as_ref()?.hold.as_ref()?)));
    Ok(held.unwrap_or_default())
}
