//! The order in which machines are replaced, and those that are passed over.

use std::collections::HashMap;

use crate::api::Drain;
use crate::model::{Group, Machine, MachineKey};
use crate::plan::count::Count;
use crate::plan::departure::{Cause, is_imminent};
use crate::plan::given::Given;
use crate::plan::memory::Glance;
use crate::plan::roster::{Roster, Want};
use crate::plan::seen::Need;
use crate::plan::wants::{Due, is_invisible, is_protected, unaccounted};

pub struct Candidate<'a> {
    pub machine: &'a Machine,
    pub want: Want,
}

#[derive(Default)]
pub struct Queue<'a> {
    pub waiting: Vec<Candidate<'a>>,
    /// Each with its reason.
    pub passed_over: Vec<String>,
}

/// The machines that are due and not `taken`. Their pods are not looked at yet.
pub fn line_up<'a>(
    given: &Given<'a>,
    group: &'a Group,
    count: &Count,
    due: &Due,
    taken: impl Fn(&MachineKey) -> bool,
) -> Result<Queue<'a>, Need> {
    let want =
        |machine: &Machine| due.machines.get(&machine.provider_id.key()).filter(|it| !taken(&it.machine));
    let machines: Vec<_> = group.machines.iter().filter(|machine| want(machine).is_some()).collect();
    let (doubts, is_invisible) = (unaccounted(given, count, &machines)?, is_invisible(given, group, count));
    let mut queue = Queue::default();
    for (machine, want) in machines.into_iter().filter_map(|machine| Some((machine, want(machine)?.clone())))
    {
        let why = match doubts.iter().find(|doubt| doubt.machine == machine) {
            _ if is_protected(given, machine) => "it is protected".to_owned(),
            _ if is_invisible => "none of the group's Nodes is in this cluster".to_owned(),
            Some(doubt) => format!("Node {} could be its Node, and does not say so", doubt.node.id.name),
            None => {
                queue.waiting.push(Candidate { machine, want });
                continue;
            }
        };
        queue.passed_over.push(format!("{} ({why})", given.name_of(machine)));
    }
    queue.waiting.sort_by_cached_key(|Candidate { machine, want }| {
        let node = given.node(&want.machine);
        let is_own = node.is_some_and(|node| given.seen.own_node.as_ref() == Some(&node.id.name));
        // After a bad image, its machines are the youngest.
        let created = node.map_or(0, |node| node.created.as_millisecond());
        let age = if want.cause == Cause::Expired { created } else { -created };
        (want.cause, is_own, given.is_ready(&want.machine), age, machine.provider_id.clone())
    });
    Ok(queue)
}

/// What is known of the pods on each of a machine's Nodes, unless one has to be looked at.
fn glances(given: &Given, machine: &MachineKey) -> Option<Vec<Glance>> {
    let nodes = given.nodes(machine).iter().filter(|_| given.spec.scale_in.drain == Drain::Evict);
    let glance = |node: &str| {
        let read = given.seen.asked.workloads.get(node).map(Glance::of);
        read.or_else(|| given.memory.glance(node, given.clock.now).cloned())
    };
    nodes.map(|node| glance(&node.id.name)).collect()
}

/// Reads the pods of these machines, unless that was done in this pass.
pub fn require_pods(given: &Given, candidates: &[Candidate]) -> Result<(), Need> {
    let nodes = candidates.iter().flat_map(|it| given.nodes(&it.want.machine));
    given.require_pods(
        nodes.filter(|_| given.spec.scale_in.drain == Drain::Evict).map(|node| node.id.name.as_str()),
    )
}

/// Whether a machine goes with none in its place first: it serves nobody, or its time is up.
pub fn goes_at_once(given: &Given, want: &Want) -> bool {
    let is_idle = matches!(want.cause, Cause::Unhealthy | Cause::Requested) && !given.is_ready(&want.machine);
    is_idle || is_imminent(want.deadline, given.clock)
}

impl Candidate<'_> {
    /// As far as they have been looked at.
    pub fn has_pods(&self, given: &Given) -> bool {
        glances(given, &self.want.machine).iter().flatten().any(|glance| !glance.is_empty)
    }
}

impl Queue<'_> {
    /// Passes over the machines that are known to have a pod which may not be evicted.
    #[must_use]
    pub fn without_vetoed(mut self, given: &Given) -> Self {
        self.waiting.retain(|Candidate { machine, want }| {
            // Such a machine ends whatever its pods say.
            let is_doomed =
                goes_at_once(given, want) && (want.cause == Cause::Unhealthy || want.deadline.is_some());
            let veto = glances(given, &want.machine)
                .into_iter()
                .flatten()
                .find_map(|glance| glance.veto)
                .filter(|_| !is_doomed);
            veto.inspect(|veto| self.passed_over.push(format!("{} ({veto})", given.name_of(machine))))
                .is_none()
        });
        self
    }

    /// Those that are chosen already come first, and then one in each of the `zones` of the new machines.
    #[must_use]
    pub fn preferring(mut self, roster: &Roster, mut zones: HashMap<&str, i32>) -> Self {
        let is_chosen = |it: &Candidate| roster.open().any(|departure| departure.key == it.want.machine);
        self.waiting.sort_by_cached_key(|it| !is_chosen(it));
        let mut is_matched = |it: &Candidate| {
            zones.get_mut(it.machine.zone.as_str()).is_some_and(|left| std::mem::replace(left, *left - 1) > 0)
        };
        let mut ranked: Vec<_> = self
            .waiting
            .drain(..)
            .map(|it| ((!is_chosen(&it), it.want.cause, !is_matched(&it)), it))
            .collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        Self { waiting: ranked.into_iter().map(|(_, it)| it).collect(), ..self }
    }

    /// Makes sure that the pods of the first `few` have been looked at. The more are passed over, the further it
    /// looks, so that a long run of them takes few rounds.
    pub fn look_ahead(&self, given: &Given, few: usize) -> Result<(), Need> {
        let first = |few: usize| &self.waiting[..few.min(self.waiting.len())];
        match first(few).iter().all(|it| glances(given, &it.want.machine).is_some()) {
            true => Ok(()),
            false => require_pods(given, first(few.saturating_add(self.passed_over.len()))),
        }
    }

    /// A machine with no pod proves nothing of an image. So one that has pods goes first, if there is one among the
    /// first `few` that is otherwise as good.
    #[must_use]
    pub fn with_canary_first(mut self, given: &Given, few: usize) -> Self {
        let kind = |it: &Candidate| (it.want.cause, it.machine.zone.clone());

        let first = self.waiting.first().map(kind);
        let best = self.waiting.iter().take(few).position(|it| Some(kind(it)) == first && it.has_pods(given));
        best.inspect(|&best| self.waiting[..=best].rotate_right(1));
        self
    }
}
