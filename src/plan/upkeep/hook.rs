//! Our termination hook, which makes the cloud's own scale-in wait for a drain.

use std::sync::Arc;
use std::time::Duration;

use crate::api::{Action, Stage};
use crate::model::{Change, Group, Machine};
use crate::plan::count::Borrowed;
use crate::plan::gate::Gate;
use crate::plan::given::{Fate, Given};
use crate::plan::journal::{Lane, Order};
use crate::plan::output::Effects;
use crate::plan::record::Record;
use crate::plan::roster::Roster;
use crate::plan::seen::Need;
use crate::plan::words::first_few;

/// The hook lets a machine go five minutes after the last one. Some clouds take only so many.
const HEARTBEAT: Duration = Duration::from_mins(3);
/// Each takes a call, and a pass must stay short.
const AT_ONCE: usize = 10;

#[derive(Default)]
pub struct Hook {
    pub order: Option<Order>,
    /// It may be there, once that order may have been sent.
    pub is_owed: bool,
    pub effects: Effects,
}

/// `gate` is that of interrupted drains.
pub fn next(
    given: &Given,
    record: &Record,
    gate: &Gate,
    owed: &Borrowed,
    roster: &Roster,
) -> Result<Hook, Need> {
    let Some((group, exists)) = given.group().and_then(|group| Some((group, group.hook?))) else {
        return Ok(Hook { is_owed: owed.hook, ..Hook::default() });
    };
    let is_wanted = given.spec.interruptions.drains_scale_in() && given.fate != Fate::LetsGo;
    let is_quiet = record.writes.iter().all(|write| Lane::of(write) != Lane::Hook);
    let is_owed = owed.hook && (exists || !is_quiet) || is_wanted && gate.is_open();
    let change =
        |on, verb| Order::change(given, group, Change::Hook(on), format!("{verb} the termination hook"));
    let (order, effects) = match (is_wanted, exists) {
        (true, true) if gate.is_open() => serve(given, group, roster)?,
        // What cannot be noted as ours would never be taken off again.
        (true, false) if given.seen.edit_refusal.is_none() => {
            (Some(change(true, "make")), Effects::default())
        }
        (false, true) if owed.hook => (Some(change(false, "delete")), Effects::default()),
        _ => (None, Effects::default()),
    };
    Ok(Hook { order, is_owed, effects })
}

fn serve(given: &Given, group: &Arc<Group>, roster: &Roster) -> Result<(Option<Order>, Effects), Need> {
    let clock = given.clock;
    let held = roster.departures.iter().filter(|it| !it.called_off && given.is_held(&it.key));
    let (mut over, draining): (Vec<_>, Vec<_>) =
        held.partition(|it| it.stage >= Stage::Removing || it.deadline.is_some_and(|at| at <= clock.now));
    let at_once = if group.limits.releases_together { usize::MAX } else { AT_ONCE };
    over.retain(|_| !group.limits.releases_together || draining.is_empty());
    let next_beat = |machine| given.memory.last_heartbeat(machine).and_then(|at| clock.until(at, HEARTBEAT));
    let alarm = draining.iter().flat_map(|it| [next_beat(&it.key), it.deadline]).flatten().min();
    let beats: Vec<_> = draining.into_iter().filter(|it| next_beat(&it.key).is_none()).collect();

    let (due, change, verb): (_, fn(Vec<Machine>) -> Change, _) = if beats.is_empty() {
        (over, Change::Release, "go on with the end of")
    } else {
        (beats, Change::Heartbeat, "wait for the drain of")
    };
    let machines: Vec<_> =
        due.iter().filter_map(|it| given.machine(&it.key)).take(at_once).cloned().collect();
    let order = (!machines.is_empty()).then(|| {
        let summary = format!("{verb} {}", first_few(machines.iter().map(|machine| machine.name.clone())));
        let mut order = Order::change(given, group, change(machines.clone()), summary);
        order.write.items = machines.iter().map(|machine| machine.provider_id.0.clone()).collect();
        Order { passes_obstacle: true, ..order }
    });
    if order.as_ref().is_some_and(|order| order.write.action == Action::Release) {
        // As before a removal of ours, the Nodes are read live.
        given.require_live_nodes(
            due.iter().take(at_once).filter(|it| it.stage == Stage::Removing).map(|it| it.key.clone()),
        )?;
    }
    Ok((order, Effects::alarm(alarm)))
}
