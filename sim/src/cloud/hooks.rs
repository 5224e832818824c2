//! Termination hooks. A machine that is scaled in goes on running until each has let it go.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Removal;

#[derive(Clone, Default)]
pub(crate) struct Hooks {
    /// Each one's timeout, by name.
    pub timeouts: BTreeMap<String, Duration>,
    /// With the time at which each hook gives up on it.
    held: Vec<(Removal, BTreeMap<String, Instant>)>,
}

impl Hooks {
    /// Gives the removal back if nothing holds it.
    pub(super) fn hold(&mut self, removal: Removal) -> Option<Removal> {
        if self.timeouts.is_empty() {
            return Some(removal);
        }
        let deadlines =
            self.timeouts.iter().map(|(name, timeout)| (name.clone(), removal.at + *timeout)).collect();
        self.held.push((removal, deadlines));
        None
    }

    /// The removals that go ahead now.
    pub(super) fn let_go(&mut self, now: Instant) -> Vec<Removal> {
        for (_, deadlines) in &mut self.held {
            deadlines.retain(|hook, deadline| *deadline > now && self.timeouts.contains_key(hook));
        }
        let over = self.held.extract_if(.., |(_, deadlines)| deadlines.is_empty());
        over.map(|(removal, _)| Removal { at: now, ..removal }).collect()
    }

    pub(crate) fn holds(&self, machine: &str) -> bool {
        self.held.iter().any(|(removal, _)| removal.machine.id == machine)
    }

    pub(crate) fn waits_on(&self, hook: &str, machine: &str) -> bool {
        self.held
            .iter()
            .any(|(removal, deadlines)| removal.machine.id == machine && deadlines.contains_key(hook))
    }

    /// Has a machine wait on this hook for so much longer. Zero completes its action.
    pub(crate) fn extend(&mut self, hook: &str, machine: &str, time: Duration) {
        for (_, deadlines) in self.held.iter_mut().filter(|(removal, _)| removal.machine.id == machine) {
            deadlines.entry(hook.to_owned()).and_modify(|deadline| *deadline = Instant::now() + time);
        }
    }
}
