//! A managed pool's own upgrade: one machine more, and then each old one in turn.

use super::machine::{Cause, MachineState};
use super::state::GroupState;

#[derive(Clone, Default)]
pub(crate) struct Upgrade {
    /// That of the kubelet on new machines, once an upgrade or a request has set one.
    pub version: Option<String>,
    pub has_new_control_plane: bool,
    /// How upgrades end after their first machine, if not well.
    pub doom: Option<Ending>,
    /// The machines that have yet to be replaced, while it runs.
    old: Option<Vec<String>>,
    has_begun: bool,
    /// Of the last one.
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// A drain was given up, in these words.
    Failed(String),
    Cancelled,
}

impl GroupState {
    pub(crate) fn start_upgrade(&mut self, version: &str) {
        let old = self.machines.iter().map(|machine| machine.id.clone()).collect();
        self.upgrade = Upgrade {
            version: Some(version.to_owned()),
            old: Some(old),
            has_begun: false,
            ending: None,
            ..self.upgrade.clone()
        };
        self.knobs.surge = u32::from(!self.machines.is_empty());
    }

    pub(crate) fn runs_upgrade(&self) -> bool {
        self.upgrade.old.is_some()
    }

    /// One that does not end well leaves its extra machine for the front to deal with.
    pub(super) fn advance_upgrade(&mut self) {
        let is_settled = self.machines.iter().all(|it| it.state == MachineState::Running)
            && self.machines.len() >= (self.target() + self.knobs.surge) as usize;
        let Some(old) = self.upgrade.old.as_mut().filter(|_| is_settled) else { return };
        match (self.upgrade.doom.clone().filter(|_| self.upgrade.has_begun), old.pop()) {
            (None, Some(machine)) => {
                self.upgrade.has_begun = true;
                self.remove(&machine, Cause::Replaced);
            }
            (doom, _) => {
                if doom.is_none() {
                    self.set_surge(0);
                }
                (self.upgrade.old, self.upgrade.ending) = (None, Some(doom.unwrap_or(Ending::Done)));
            }
        }
    }
}
