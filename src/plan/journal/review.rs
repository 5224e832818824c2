//! What has come of the writes on record, and whether this read can be trusted.

use std::time::Duration;

use jiff::Timestamp;

use super::entry::{Entry, Flight, Lane};
use super::trail::{Trail, shows};
use crate::api::{Action, Finding, Reason, Shown, Write};
use crate::model::{Group, MachineKey, Operation, Progress};
use crate::plan::clock::POLL;
use crate::plan::given::{Fate, Given, Sight};
use crate::plan::output::{Effects, Notice};
use crate::plan::record::Record;
use crate::plan::seen::Need;

/// How long an operation may go unanswered before the group itself has to tell what came of it.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);

pub struct Journal {
    /// The writes that may still take effect, and those that were refused.
    pub entries: Vec<Entry>,
    /// The write to the size that is over in this pass. Whatever it did to the target was our doing.
    pub ended: Option<Write>,
    pub trail: Trail,
    /// The read may be from before a write that was seen already.
    pub is_behind: bool,
    pub effects: Effects,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    /// The read shows the outcome of all our writes to the size.
    Settled,
    /// It may show either side of one.
    InFlight,
    /// It differs from what was seen a moment ago.
    Behind,
}

impl Journal {
    pub fn flying(&self, lane: Lane) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.is_flying_in(lane))
    }

    /// After a restart, that is so of every removal on record.
    pub fn may_be_removing(&self, machine: &MachineKey) -> bool {
        self.entries.iter().any(|entry| entry.is_flying_in(Lane::Size) && entry.names(machine))
    }

    /// Whether the cloud has objected to a removal that named this machine.
    pub fn was_refused(&self, machine: &MachineKey) -> bool {
        self.entries.iter().any(|entry| entry.met_objection() && entry.names(machine))
    }

    /// `unconfirmed` are machines that the read shows as members, though they were known to be leaving.
    pub fn trust(&self, unconfirmed: &[MachineKey]) -> Trust {
        match self.flying(Lane::Size) {
            Some(_) => Trust::InFlight,
            None if self.is_behind || !unconfirmed.is_empty() => Trust::Behind,
            None => Trust::Settled,
        }
    }

    /// Whether the read is known to lack this machine, and not just to be without it.
    pub fn shows_gone(&self, given: &Given, machine: &MachineKey) -> bool {
        match given.sight {
            Sight::Group(_) => !self.is_behind && given.machine(machine).is_none(),
            // Otherwise a group that is missing may only be hidden.
            Sight::Missing { .. } => self.shows_deleted(given),
            Sight::Blind(_) | Sight::Elsewhere(_) => false,
        }
    }

    /// A group that was just asked for may not show yet, and one that is being deleted may no longer.
    pub fn shows_deleted(&self, given: &Given) -> bool {
        let is_open = |entry: &Entry| entry.write.action == Action::Create || entry.flight == Flight::Running;
        given.fate == Fate::DeletesGroup
            && matches!(given.sight, Sight::Missing { .. })
            && !self.flying(Lane::Size).is_some_and(is_open)
    }

    /// The target, once reads have caught up with our writes.
    pub fn expected_target(&self, given: &Given) -> u32 {
        let read = self.trail.shown.target.filter(|_| self.is_behind).unwrap_or_else(|| given.target());
        self.flying(Lane::Size).and_then(|entry| entry.write.target).map_or(read, |flying| flying.min(read))
    }
}

enum Verdict {
    Open(Entry),
    Landed(Write),
    /// It was accepted, and someone undid it before we could see it.
    Undone(Write),
    Forgotten,
}

pub fn review(given: &Given, record: &Record) -> Result<Journal, Need> {
    let mut trail = record.ledger.as_ref().map(Trail::read).unwrap_or_default();
    let (mut entries, mut ended, mut effects) = (Vec::new(), None, Effects::default());
    for write in record.writes.iter().cloned() {
        let (verdict, more) = match given.sight {
            Sight::Group(_) | Sight::Missing { .. } => follow(given, &trail, write)?,
            Sight::Blind(_) | Sight::Elsewhere(_) => (unseen(given, write), Effects::default()),
        };
        effects = effects.and(more);
        match (verdict, given.group()) {
            (Verdict::Open(entry), _) => entries.push(entry),
            (Verdict::Landed(write), Some(group)) => {
                trail = trail.extended(given, &write, group);
                ended = Some(write);
            }
            (Verdict::Landed(write) | Verdict::Undone(write), _) => ended = Some(write),
            (Verdict::Forgotten, _) => {}
        }
    }
    let doubt = trail.doubts(given)?;
    let effects = effects.and(Effects::alarm(doubt)).and(Effects::moving(doubt.is_some()));
    Ok(Journal { entries, ended, trail, is_behind: doubt.is_some(), effects })
}

/// Without a read, only a clear no ends a write.
fn unseen(given: &Given, write: Write) -> Verdict {
    let flight = match given.memory.unrefused_at(&write) {
        _ if write.operation.is_some() => Flight::Running,
        None => Flight::Refused,
        Some(_) => unshown(given, &write),
    };
    Verdict::Open(Entry { write, flight })
}

fn unshown(given: &Given, write: &Write) -> Flight {
    let is_acknowledged = write.error.is_none() && given.memory.attempt_of(write).is_some();
    if is_acknowledged { Flight::Accepted } else { Flight::InDoubt }
}

fn follow(given: &Given, trail: &Trail, write: Write) -> Result<(Verdict, Effects), Need> {
    let Some(operation) = write.operation.clone().map(Operation) else { return judge(given, trail, write) };
    let running = |write, unanswered_since| {
        let entry = Entry { write: Write { unanswered_since, ..write }, flight: Flight::Running };
        Ok((Verdict::Open(entry), Effects::alarm(given.clock.after(POLL))))
    };
    let silent_since = write.unanswered_since.unwrap_or(given.clock.stamp);
    let (error, notice) =
        match given.seen.asked.operations.get(&operation).ok_or(Need::Operation(operation))? {
            Ok(Progress::Running { .. }) => return running(write, None),
            Err(fault) if fault.is_transient() && !given.clock.has_lasted(silent_since, LONGEST_SILENCE) => {
                return running(write, Some(silent_since));
            }
            // Upkeep is safe to repeat, and may have another step to take.
            Ok(Progress::Done) if Lane::of(&write) != Lane::Size => {
                return if given.seen.fresh {
                    Ok((Verdict::Forgotten, Effects::default()))
                } else {
                    Err(Need::FreshRead)
                };
            }
            Ok(Progress::Done) => (None, None),
            Ok(Progress::Failed(fault) | Progress::Cancelled(fault)) => {
                let message = format!("Could not {}: {fault}", write.summary);
                (Some(fault.finding()), Some(Notice::warning("OperationFailed", message)))
            }
            Err(fault) => {
                let message = format!(
                    "Cannot follow the operation to {}, so the group has to tell: {fault}",
                    write.summary
                );
                (None, Some(Notice::warning("OperationUnknown", message)))
            }
        };
    let over = Write { operation: None, unanswered_since: None, since: given.clock.stamp, error, ..write };
    let (verdict, effects) = judge(given, trail, over)?;
    Ok((verdict, effects.and(Effects::notices(notice))))
}

/// For a write with no operation running.
fn judge(given: &Given, trail: &Trail, write: Write) -> Result<(Verdict, Effects), Need> {
    let open = |write, flight, alarm: Option<Timestamp>| {
        Ok((Verdict::Open(Entry { write, flight }), Effects::alarm(alarm)))
    };
    let closed = |verdict| Ok((verdict, Effects::default()));
    let Some(sent) = given.memory.unrefused_at(&write) else { return open(write, Flight::Refused, None) };
    let flight = unshown(given, &write);
    if is_shown(given, &write) {
        // An older read can look just like one from after this write: that from before a machine's launch, say.
        return match given.group().is_some_and(|group| is_certain(given, &write, flight, group)) {
            true => closed(Verdict::Landed(write)),
            false => match trail.doubts(given)? {
                None => closed(Verdict::Landed(write)),
                until => open(write, flight, until),
            },
        };
    }
    match (given.lag_after(sent.max(write.since))?, flight) {
        (Some(until), _) => open(write, flight, Some(until)),
        (None, _) if write.error.is_some() => open(write, Flight::Refused, None),
        (None, Flight::Accepted) if write.target.is_some() => closed(Verdict::Undone(write)),
        (None, Flight::Accepted) if !matches!(write.action, Action::Create | Action::Delete) => {
            let message = format!(
                "The cloud agreed to {}, but does not show it. Something may be undoing it.",
                write.summary
            );
            open(
                Write {
                    since: given.clock.stamp,
                    error: Some(Finding::new(Reason::CloudRefused, message)),
                    ..write
                },
                Flight::Refused,
                None,
            )
        }
        (None, _) => closed(Verdict::Forgotten),
    }
}

fn is_shown(given: &Given, write: &Write) -> bool {
    let Some(group) = given.group() else { return write.action == Action::Delete };
    let shown = Shown { target: write.target, min: write.min, max: write.max };
    match write.action {
        Action::Create => true,
        Action::Resize => shown != Shown::default() && shows(group, shown),
        Action::Remove => {
            let stays = named(write).filter_map(|key| given.machine(&key)).any(|machine| machine.is_member());
            let has_moved = Some(group.target) != write.from || group.limits.removal_may_keep_target;
            !stays && has_moved && Some(group.target) >= write.target
        }
        Action::EnableAutoscaler => group.autoscaler_switch == Some(true),
        Action::DisableAutoscaler => group.autoscaler_switch == Some(false),
        // Upkeep has landed when it is no longer called for, which `dispatch` finds out.
        Action::Delete
        | Action::Tag
        | Action::Redefine
        | Action::Upgrade
        | Action::Attach
        | Action::Detach
        | Action::Route
        | Action::Unroute
        | Action::AttachDisk
        | Action::DetachDisk
        | Action::Hook
        | Action::Unhook
        | Action::Heartbeat
        | Action::Release => false,
    }
}

/// Whether a read that shows the write must be right about its effect.
fn is_certain(given: &Given, write: &Write, flight: Flight, group: &Group) -> bool {
    let is_seen_leaving = named(write).any(|key| given.machine(&key).is_some());
    // A machine with a Node was launched before any read that could still come.
    let is_target_open = write.action == Action::Remove
        && group.limits.removal_may_keep_target
        && named(write).all(|key| given.nodes(&key).is_empty());
    is_seen_leaving || flight == Flight::Accepted && !is_target_open
}

fn named(write: &Write) -> impl Iterator<Item = MachineKey> {
    write.machines.iter().map(|id| MachineKey::of(id))
}
