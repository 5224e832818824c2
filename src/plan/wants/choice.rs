//! Which machines a shrink takes.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::due::Due;
use crate::api::Drain;
use crate::model::{Group, Machine, MachineKey, Phase, Preference};
use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::output::Notice;
use crate::plan::roster::Want;
use crate::plan::seen::Need;

/// Why a machine is picked, from first to last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Marked,
    Broken,
    Idle,
    Due,
    Ordinary,
    Unevictable,
    Operators,
}

struct Candidate<'a> {
    machine: &'a Machine,
    rank: Rank,
    /// Local data or a Job's progress would be lost.
    loses_work: bool,
    pods: usize,
}

impl Candidate<'_> {
    fn why(&self) -> &'static str {
        match self.rank {
            Rank::Marked => "marked to go first",
            Rank::Broken => "failed or without a Node",
            Rank::Idle => "NotReady or cordoned",
            Rank::Due => "it was to be replaced",
            Rank::Ordinary if self.machine.outdated => "outdated, and in the fullest zone",
            Rank::Ordinary => "the emptiest in the fullest zone",
            Rank::Unevictable => "every Node has a pod that blocks its drain",
            Rank::Operators => "the operator's own, and the last",
        }
    }
}

pub fn is_protected(given: &Given, machine: &Machine) -> bool {
    machine.protected
        || given.nodes(&machine.provider_id.key()).iter().any(|it| it.preference == Preference::Never)
}

/// Up to `wanted` of the machines that would otherwise stay, as far as they are `free` to go.
pub fn choose(
    given: &Given,
    group: &Group,
    staying: &[&Machine],
    free: &HashSet<MachineKey>,
    due: &Due,
    wanted: usize,
) -> Result<(Vec<Want>, Option<Notice>), Need> {
    let eligible = staying.iter().copied().filter(|machine| free.contains(&machine.provider_id.key()));
    if given.spec.scale_in.drain == Drain::Evict {
        let nodes = eligible.clone().flat_map(|machine| given.nodes(&machine.provider_id.key()));
        given.require_pods(nodes.map(|node| node.id.name.as_str()))?;
    }
    let mut candidates: Vec<_> = eligible.map(|machine| assess(given, due, machine)).collect();
    let mut zones = HashMap::<&str, usize>::new();
    for machine in staying {
        *zones.entry(&machine.zone).or_default() += 1;
    }

    let mut wants = Vec::new();
    while wants.len() < wanted
        && let Some(pick) = take_best(&mut candidates, &zones)
    {
        zones.entry(&pick.machine.zone).and_modify(|count| *count -= 1);
        wants.push(Want::new(pick.machine.provider_id.key(), Cause::ScaleIn, pick.why()));
    }
    let spread = zones.values().max().zip(zones.values().min()).map_or(0, |(most, fewest)| most - fewest);
    let rebalancing = group.rebalancing.as_ref().filter(|_| spread > 1 && !wants.is_empty());
    let notice =
        rebalancing.map(|how| Notice::warning("ZonesUneven", format!("This leaves the zones uneven. {how}")));
    Ok((wants, notice))
}

fn assess<'a>(given: &Given, due: &Due, machine: &'a Machine) -> Candidate<'a> {
    let key = machine.provider_id.key();
    let pods: Vec<_> = given.nodes(&key).iter().flat_map(|node| given.pods(&node.id.name)).collect();
    let rank = match given.node(&key) {
        None => Rank::Broken,
        Some(node) if node.preference == Preference::First => Rank::Marked,
        Some(node) if given.seen.own_node.as_ref() == Some(&node.id.name) => Rank::Operators,
        Some(_) if pods.iter().any(|pod| pod.hold().is_some()) => Rank::Unevictable,
        Some(_) if machine.phase == Phase::Failed => Rank::Broken,
        Some(node) if !node.ready || node.cordoned => Rank::Idle,
        Some(_) if due.cause(&key).is_some() => Rank::Due,
        Some(_) => Rank::Ordinary,
    };
    Candidate {
        machine,
        rank,
        loses_work: pods.iter().any(|pod| pod.has_local_data || pod.runs_job),
        pods: pods.len(),
    }
}

fn take_best<'a>(candidates: &mut Vec<Candidate<'a>>, zones: &HashMap<&str, usize>) -> Option<Candidate<'a>> {
    let (best, _) =
        candidates.iter().enumerate().min_by_key(|(_, Candidate { machine, rank, loses_work, pods })| {
            let (runs, fullness) = (machine.phase == Phase::Running, zones.get(machine.zone.as_str()));
            (rank, runs, Reverse(fullness), !machine.outdated, loses_work, pods, &machine.provider_id)
        })?;
    Some(candidates.swap_remove(best))
}
