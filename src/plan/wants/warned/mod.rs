//! Machines that the cloud has said it will take: now, which calls for a drain, or for maintenance, which leaves
//! time to replace them.

#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;

use super::due::Due;
use crate::api::{Finding, MachinePool, NoticeStatus, Reason, Spec};
use crate::model::{Group, Machine, MachineKey, Node, Warning};
use crate::plan::clock::Clock;
use crate::plan::departure::{Cause, LAST_CALL};
use crate::plan::gate::Gate;
use crate::plan::given::Given;
use crate::plan::output::Effects;
use crate::plan::record::Record;
use crate::plan::roster::{LONGEST, Roster, Want};

/// A queue never says that a notice is void, and a Node may not. A machine that is still there so long after its time has outlived it.
const OUTLIVED: Duration = Duration::from_mins(10);
const USUAL_HOLD: Duration = Duration::from_hours(1);

/// The notices from a queue that still stand. Of two that differ in their time, the earlier does.
pub fn queued(given: &Given, record: &Record) -> Vec<NoticeStatus> {
    let new = given.seen.warnings.iter().filter_map(|(key, warning)| notice(given.machine(key)?, *warning));
    let is_there = |id: &str| given.group().is_none() || given.machine(&MachineKey::of(id)).is_some();
    let stands = |it: &NoticeStatus| matters(given.spec, it, given.clock) && is_there(&it.provider_id);
    let mut notices: Vec<_> = record.notices.iter().cloned().chain(new).filter(stands).collect();
    notices.sort_by_key(|it| (it.provider_id.clone(), it.maintenance, it.deadline));
    notices.dedup_by_key(|it| (it.provider_id.clone(), it.maintenance));
    notices
}

/// Whether a queue's notice has yet to show in the pool's status, and should.
pub fn is_news(pool: &MachinePool, machine: &Machine, warning: Warning, now: Timestamp) -> bool {
    let recorded = pool.status.iter().flat_map(|status| &status.notices);
    notice(machine, warning).filter(|new| matters(&pool.spec, new, Clock::new(now))).is_some_and(|new| {
        let mut alike =
            recorded.filter(|it| it.provider_id == new.provider_id && it.maintenance == new.maintenance);
        alike.all(|it| it.deadline > new.deadline)
    })
}

fn notice(machine: &Machine, warning: Warning) -> Option<NoticeStatus> {
    let (maintenance, deadline) = match warning {
        Warning::Spot(deadline) => (false, deadline?),
        Warning::Maintenance(deadline) => (true, deadline),
        Warning::Held => return None,
    };
    Some(NoticeStatus { provider_id: machine.provider_id.0.clone(), maintenance, deadline })
}

fn matters(spec: &Spec, notice: &NoticeStatus, clock: Clock) -> bool {
    is_asked_for(spec, warning_of(notice)) && !clock.has_lasted(notice.deadline, OUTLIVED)
}

fn warning_of(notice: &NoticeStatus) -> Warning {
    if notice.maintenance {
        Warning::Maintenance(notice.deadline)
    } else {
        Warning::Spot(Some(notice.deadline))
    }
}

fn is_asked_for(spec: &Spec, warning: Warning) -> bool {
    match warning {
        Warning::Spot(_) => spec.interruptions.drains_spot(),
        Warning::Maintenance(_) => spec.interruptions.replaces_for_maintenance(),
        Warning::Held => spec.interruptions.drains_scale_in(),
    }
}

/// Nobody may take a notice off a Node. One that gives no time of its own has the Node's creation for it.
fn expiry(node: &Node) -> Option<Timestamp> {
    match node.warning? {
        Warning::Spot(Some(at)) | Warning::Maintenance(at) if at != node.created => {
            at.checked_add(OUTLIVED).ok()
        }
        _ => None,
    }
}

/// From the cloud, the Nodes and the queue.
fn all<'a>(given: &Given<'a>, group: &Group, queued: &[NoticeStatus]) -> Vec<(&'a Machine, Warning)> {
    let on_nodes = given.seen.nodes.iter().flat_map(|(key, nodes)| {
        nodes
            .iter()
            .filter(|it| expiry(it).is_none_or(|at| at > given.clock.now))
            .filter_map(|it| Some((key.clone(), it.warning?)))
    });
    let queued = queued.iter().map(|it| (MachineKey::of(&it.provider_id), warning_of(it)));
    let all = group
        .warnings
        .iter()
        .cloned()
        .chain(on_nodes)
        .chain(queued)
        .filter(|(_, it)| is_asked_for(given.spec, *it));
    let mut all: Vec<_> = all.filter_map(|(key, warning)| Some((given.machine(&key)?, warning))).collect();
    all.sort_by_key(|(machine, _)| &machine.provider_id);
    all
}

/// A look-up that fails withdraws no notice.
fn unrefuted<'a>(group: &'a Group, roster: &'a Roster, cause: Cause) -> impl Iterator<Item = Want> + 'a {
    roster.open().filter(move |it| group.deafness.is_some() && it.cause == cause).map(Want::still)
}

pub fn maintenance(given: &Given, group: &Group, roster: &Roster, queued: &[NoticeStatus]) -> Due {
    let (mut due, clock) = (Due::default(), given.clock);
    due.machines
        .extend(unrefuted(group, roster, Cause::Maintenance).map(|want| (want.machine.clone(), want)));
    let mut alarms: Vec<_> = queued.iter().filter_map(|it| clock.until(it.deadline, OUTLIVED)).collect();
    alarms.extend(
        given.seen.nodes.values().flatten().filter_map(|node| expiry(node)).filter(|&at| at > clock.now),
    );
    for (machine, warning) in all(given, group, queued).into_iter().filter(|(machine, _)| machine.counts()) {
        let Warning::Maintenance(at) = warning else { continue };
        let want = Want::new(
            machine.provider_id.key(),
            Cause::Maintenance,
            "the cloud has maintenance planned for it",
        );
        due.machines.insert(want.machine.clone(), Want { deadline: Some(at), ..want });
        alarms.extend(at.checked_sub(LAST_CALL).ok().filter(|&call| call > clock.now));
    }
    let stall = given
        .seen
        .deafness
        .as_ref()
        .or(group.deafness.as_ref())
        .map(|why| Finding::new(Reason::NoticesUnheard, why));
    Due { effects: Effects::alarm(alarms.into_iter().min()), stall, ..due }
}

pub fn interrupted(given: &Given, gate: &Gate, roster: &Roster, queued: &[NoticeStatus]) -> Vec<Want> {
    let going_on = || roster.open().filter(|departure| departure.cause == Cause::Interrupted);
    let group = match (gate, given.group()) {
        _ if given.seen.holds_rollout => return Vec::new(),
        (Gate::Open, Some(group)) => group,
        (Gate::Open | Gate::Frozen(_), _) => return going_on().map(Want::still).collect(),
        (Gate::Closed(_) | Gate::Idle(_), _) => return Vec::new(),
    };
    let wants = all(given, group, queued).into_iter().filter_map(|(machine, warning)| {
        let key = machine.provider_id.key();
        let (why, deadline) = match warning {
            Warning::Spot(deadline) if machine.is_member() => {
                ("the cloud takes this Spot machine back", deadline)
            }
            Warning::Held if given.is_held(&key) => {
                let hold = given.spec.scale_in.timeout().unwrap_or(USUAL_HOLD).min(group.limits.longest_hold);
                let earlier = going_on().find(|departure| departure.key == key).and_then(|it| it.deadline);
                (
                    "the cloud is scaling it in",
                    Some((given.clock.stamp + hold).min(earlier.unwrap_or(Timestamp::MAX))),
                )
            }
            Warning::Spot(_) | Warning::Held | Warning::Maintenance(_) => return None,
        };
        let is_removed =
            roster.departures.iter().any(|departure| departure.key == key && departure.committed);
        (!is_removed).then(|| Want { deadline, ..Want::new(key, Cause::Interrupted, why) })
    });
    wants.chain(unrefuted(group, roster, Cause::Interrupted)).take(LONGEST).collect()
}
