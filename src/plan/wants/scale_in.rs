//! Machines that go because the count is lower than the group.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use super::choice::{self, is_protected};
use super::doubt::{self, ALL};
use super::due::Due;
use crate::api::annotations::CONFIRM_REPLICAS;
use crate::api::{Finding, Reason};
use crate::model::Group;
use crate::plan::count::{Count, how_to_confirm};
use crate::plan::departure::{Cause, Departure};
use crate::plan::given::Given;
use crate::plan::journal::Trust;
use crate::plan::output::Effects;
use crate::plan::roster::{Roster, Want};
use crate::plan::seen::Need;
use crate::plan::words::first_few;

/// A Node of no machine wakes no pool when it changes.
const DOUBT_POLL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Shrink {
    pub wants: Vec<Want>,
    /// Why fewer machines go than the count calls for.
    pub shortfall: Option<Shortfall>,
    pub effects: Effects,
}

pub struct Shortfall {
    pub finding: Finding,
    /// What a confirmation would release.
    pub doubted: Vec<String>,
}

/// The first `surplus` of the departures, those with the most done first.
pub fn kept<'a>(departures: impl Iterator<Item = &'a Departure>, surplus: u32) -> Shrink {
    let mut kept: Vec<_> = departures.filter(|departure| departure.cause == Cause::ScaleIn).collect();
    kept.sort_by_key(|departure| (Reverse(departure.stage), departure.blocker().is_some()));
    Shrink { wants: kept.into_iter().take(surplus as usize).map(Want::still).collect(), ..Shrink::default() }
}

/// `target` is the one that our writes lead to.
pub fn wants(
    given: &Given,
    group: &Group,
    count: &Count,
    target: u32,
    trust: Trust,
    roster: &Roster,
    due: &Due,
) -> Result<Shrink, Need> {
    let goes_anyway =
        |it: &&Departure| it.committed || it.is_open() && it.cause < Cause::ScaleIn && it.has_begun();
    let committed: HashSet<_> = roster.departures.iter().filter(goes_anyway).map(|it| &it.key).collect();
    let staying =
        group.machines.iter().filter(|it| it.counts() && !committed.contains(&it.provider_id.key()));
    let staying: Vec<_> = staying.collect();
    let surplus = target.min(staying.len().try_into().unwrap_or(u32::MAX)).saturating_sub(count.shrinks_to);
    if surplus == 0 {
        return Ok(Shrink::default());
    }
    if let Some(shortfall) = obstacle(given, group, count) {
        return Ok(Shrink { shortfall: Some(shortfall), ..Shrink::default() });
    }

    let unprotected: Vec<_> =
        staying.iter().copied().filter(|machine| !is_protected(given, machine)).collect();
    let doubts = doubt::unaccounted(given, count, &unprotected)?;
    let mut free: HashSet<_> = unprotected.iter().map(|machine| machine.provider_id.key()).collect();
    for doubt in &doubts {
        free.remove(&doubt.machine.provider_id.key());
    }
    if let Some(own) = given.own_machine().filter(|_| count.goal.is_lowered_by_schedule()) {
        free.remove(own);
    }
    // The surge is the rollout's to give back.
    let newcomers = count.borrowed.surge.iter().flat_map(|surge| &surge.newcomers);
    for newcomer in newcomers.rev().take(count.goal.surge as usize) {
        free.remove(&newcomer.key());
    }
    let mut shrink = kept(roster.open().filter(|departure| free.contains(&departure.key)), surplus);
    let unchosen = surplus as usize - shrink.wants.len();
    let space = roster.space_for(unchosen);
    if space == 0 || trust != Trust::Settled {
        return Ok(shrink);
    }

    let chosen: HashSet<_> = shrink.wants.iter().map(|want| want.machine.clone()).collect();
    let rest: Vec<_> =
        staying.into_iter().filter(|machine| !chosen.contains(&machine.provider_id.key())).collect();
    let (picks, notice) = choice::choose(given, group, &rest, &free, due, space)?;
    let lacking = space - picks.len();
    shrink.wants.extend(picks);
    shrink.effects = Effects::notices(notice);
    if lacking > 0 {
        let held = &doubts[..lacking.min(doubts.len())];
        shrink.effects.alarm = given.clock.after(DOUBT_POLL).filter(|_| !held.is_empty());
        shrink.shortfall =
            Some(if held.is_empty() { protected(group, count) } else { in_doubt(given, count, held) });
    }
    Ok(shrink)
}

/// What keeps every machine from going.
fn obstacle(given: &Given, group: &Group, count: &Count) -> Option<Shortfall> {
    if let Some(obstacle) = &group.removal_obstacle {
        return Some(Shortfall {
            finding: Finding::new(Reason::GroupNotResizable, obstacle),
            doubted: Vec::new(),
        });
    }
    doubt::is_invisible(given, group, count).then(|| {
        let message = format!(
            "None of the group's machines has had a Node in this cluster, so they cannot be drained, and may be busy \
             elsewhere. To remove them all the same, set scaleIn.drain: Skip, or {}",
            confirmation(given, count)
        );
        Shortfall { finding: Finding::new(Reason::NodesNotVisible, message), doubted: vec![ALL.to_owned()] }
    })
}

fn protected(group: &Group, count: &Count) -> Shortfall {
    let message = format!(
        "The group is at {} and should go to {}, but only protected machines are left. Lift the scale-in protection \
         in the cloud or the scale-down-disabled annotation on a Node, or raise replicas.",
        group.target, count.goal.count
    );
    Shortfall { finding: Finding::new(Reason::MachinesProtected, message), doubted: Vec::new() }
}

pub fn in_doubt(given: &Given, count: &Count, doubts: &[doubt::Doubt]) -> Shortfall {
    let pairs = doubts
        .iter()
        .map(|doubt| format!("Node {} could be machine {}", doubt.node.id.name, doubt.machine.name));
    let message = format!(
        "{}, and would not be drained, since its spec.providerID does not say so. Set that, or if it is not, {}",
        first_few(pairs),
        confirmation(given, count)
    );
    let doubted = doubts.iter().map(|doubt| doubt.machine.provider_id.0.clone()).collect();
    Shortfall { finding: Finding::new(Reason::NodeUnaccounted, message), doubted }
}

/// One that is on the pool already has had its turn.
fn confirmation(given: &Given, count: &Count) -> String {
    how_to_confirm(given, count.goal.count, given.pool.annotation(CONFIRM_REPLICAS).is_none())
}
