//! Which machines go.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::draft::{Draft, first_few};
use super::{Need, Notice};
use crate::api::{Departure, Drain, Stage};
use crate::model::{Group, Machine, MachineKey, Node, Phase, Preference};

/// The most departures on record at once, so that status stays small. More are chosen as these finish.
const MOST_DEPARTURES: usize = 200;

/// Why a machine is picked, from first to last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Marked,
    Broken,
    Idle,
    Ordinary,
    Unevictable,
    Operators,
}

impl Rank {
    fn why(self) -> &'static str {
        match self {
            Self::Marked => "marked to go first",
            Self::Broken => "failed or without a Node",
            Self::Idle => "NotReady or cordoned",
            Self::Ordinary => "the emptiest in the fullest zone",
            Self::Unevictable => "no Node is free to be drained",
            Self::Operators => "the operator's own, and the last",
        }
    }
}

struct Candidate<'a> {
    machine: &'a Machine,
    node: Option<&'a Node>,
    rank: Rank,
    pods: usize,
}

/// Records up to `wanted` more departures, and returns how many.
pub(super) fn choose(draft: &mut Draft, group: &Group, wanted: u32) -> Result<u32, Need> {
    let seen = draft.seen;
    let departures = &draft.plan.status.departures;
    let chosen: HashSet<_> =
        departures.iter().map(|departure| MachineKey::of(&departure.provider_id)).collect();
    let room = MOST_DEPARTURES.saturating_sub(departures.len()).min(wanted as usize);
    // Choosing reads the pods of every Node, so a long shrink tops up in large steps.
    if room < wanted as usize && room < MOST_DEPARTURES / 2 {
        return Ok(0);
    }

    let staying = group.machines.iter().filter(|it| it.counts() && !chosen.contains(&it.provider_id.key()));
    let eligible = staying.clone().filter(|machine| !is_protected(draft, machine));
    if draft.spec.scale_in.drain == Drain::Evict {
        seen.require_workloads(
            eligible.clone().filter_map(|machine| Some(seen.node_of(machine)?.name.as_str())),
        )?;
    }
    let mut candidates: Vec<_> = eligible.map(|machine| assess(draft, machine)).collect();
    let mut zones = HashMap::<&str, usize>::new();
    for machine in staying {
        *zones.entry(&machine.zone).or_default() += 1;
    }

    let mut picks = Vec::new();
    while picks.len() < room
        && let Some(pick) = take_best(&mut candidates, &zones)
    {
        zones.entry(&pick.machine.zone).and_modify(|count| *count -= 1);
        picks.push(pick);
    }
    record(draft, &picks);
    let spread = zones.values().max().zip(zones.values().min()).map_or(0, |(most, fewest)| most - fewest);
    if let Some(rebalancing) = group.rebalancing.as_ref().filter(|_| spread > 1 && !picks.is_empty()) {
        draft
            .announce(Notice::warning("ZonesUneven", format!("This leaves the zones uneven. {rebalancing}")));
    }
    Ok(picks.len().try_into().unwrap_or(wanted))
}

pub(super) fn is_protected(draft: &Draft, machine: &Machine) -> bool {
    machine.protected || draft.seen.node_of(machine).is_some_and(|node| node.preference == Preference::Never)
}

fn assess<'a>(draft: &Draft<'a>, machine: &'a Machine) -> Candidate<'a> {
    let seen = draft.seen;
    let node = seen.node_of(machine);
    let workload = node.and_then(|node| seen.asked.workloads.get(&node.name));
    let pods = workload.map_or(&[][..], |workload| &workload.pods);
    let rank = match node {
        None => Rank::Broken,
        Some(node) if node.preference == Preference::First => Rank::Marked,
        Some(node) if seen.own_node.as_ref() == Some(&node.name) => Rank::Operators,
        Some(_) if pods.iter().any(|pod| pod.hold.is_some()) => Rank::Unevictable,
        Some(_) if machine.phase == Phase::Failed => Rank::Broken,
        Some(node) if !node.ready || node.cordoned => Rank::Idle,
        Some(_) => Rank::Ordinary,
    };
    Candidate { machine, node, rank, pods: pods.len() }
}

fn take_best<'a>(candidates: &mut Vec<Candidate<'a>>, zones: &HashMap<&str, usize>) -> Option<Candidate<'a>> {
    let (best, _) =
        candidates.iter().enumerate().min_by_key(|(_, Candidate { machine, rank, pods, .. })| {
            let runs = machine.phase == Phase::Running;
            (rank, runs, Reverse(zones.get(machine.zone.as_str())), pods, &machine.provider_id)
        })?;
    Some(candidates.swap_remove(best))
}

fn record(draft: &mut Draft, picks: &[Candidate]) {
    if picks.is_empty() {
        return;
    }
    let names = picks.iter().map(|pick| {
        format!("{} ({})", pick.node.map_or(&pick.machine.name, |node| &node.name), pick.rank.why())
    });
    draft.announce(Notice::normal("MachinesChosen", format!("Chose to remove {}.", first_few(names))));
    let since = draft.stamp;
    draft.plan.status.departures.extend(picks.iter().map(|pick| Departure {
        provider_id: pick.machine.provider_id.0.clone(),
        node: pick.node.map(|node| node.name.clone()),
        reason: pick.rank.why().to_owned(),
        stage: Stage::Chosen,
        since,
        drain_started: None,
        blocked_by: None,
        blocked_since: None,
        outlives_group: pick.machine.outlives_group,
    }));
}
