//! Keeps the scheduler off the Nodes that will go, and cluster-autoscaler off those that have just come.

use std::collections::HashMap;

use crate::model::{Advice, Hint, MachineKey};
use crate::plan::clock::POLL;
use crate::plan::drain::ask;
use crate::plan::gate::Claim;
use crate::plan::given::Given;
use crate::plan::output::{Effects, Step, Subject};

pub type Advices = HashMap<MachineKey, Advice>;

#[derive(Default)]
pub struct Hints {
    /// A Node has one of this pool's, or is about to.
    pub exist: bool,
    /// Why they cannot be written.
    pub failure: Option<String>,
    pub effects: Effects,
}

/// With no `wanted`, they stay as they are. The holder also takes off those that another pool left.
pub fn apply(given: &Given, claim: &Claim, wanted: Option<&Advices>) -> Hints {
    let (mut steps, mut exist, mut is_writing) = (Vec::new(), false, false);
    for (machine, node) in
        given.seen.nodes.iter().flat_map(|(key, nodes)| nodes.iter().map(move |node| (key, node)))
    {
        let is_own = node.hint.as_ref().is_some_and(|hint| hint.pool == given.name);
        let advice = wanted.and_then(|wanted| wanted.get(machine));
        let hint = advice.map(|&advice| Hint { advice, pool: given.name.clone() });
        exist |= is_own || hint.is_some();
        is_writing |= given.seen.under_way.contains(&Subject::Hint(node.id.clone()));
        // One that a departure has marked may be about to go with its hint.
        let is_spared = hint.is_none() && node.marking.is_some();
        if wanted.is_some() && node.hint != hint && (is_own || *claim == Claim::Holder) && !is_spared {
            steps.push((hint, node.id.clone()));
        }
    }
    steps.sort_by_cached_key(|(hint, node)| {
        (hint.as_ref().map(|it| it.advice) != Some(Advice::Keep), node.name.clone())
    });
    let asking = ask(given, steps.into_iter().map(|(hint, node)| Step::Hint(node, hint)));
    // A write that is dropped, or changes nothing, wakes nobody.
    let awaiting = Effects::alarm(given.clock.after(POLL).filter(|_| is_writing));
    Hints { exist: exist || is_writing, failure: asking.failure, effects: asking.effects.and(awaiting) }
}

/// Whether the scheduler has been told to avoid this machine, or cannot be.
pub fn is_avoided(given: &Given, machine: &MachineKey) -> bool {
    given.nodes(machine).iter().all(|node| {
        node.hint.as_ref().is_some_and(|hint| hint.advice == Advice::Avoid)
            || given.memory.setback(&Subject::Hint(node.id.clone())).is_some()
    })
}
