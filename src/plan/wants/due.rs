//! The machines that should be replaced. When each is, is for `rollout` to say.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::api::{Finding, RepairStatus};
use crate::model::{Machine, MachineKey};
use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::output::Effects;
use crate::plan::roster::Want;

const AGE_RETRY: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Due {
    pub machines: HashMap<MachineKey, Want>,
    /// Why something that the pool asks for is not done.
    pub stall: Option<Finding>,
    pub repair: Option<RepairStatus>,
    /// How many machines' age matters, and is not known.
    pub ageless: usize,
    pub effects: Effects,
}

impl Due {
    pub(super) fn of<'a>(machines: impl Iterator<Item = &'a Machine>, cause: Cause, why: &str) -> Self {
        let want = |machine: MachineKey| (machine.clone(), Want::new(machine, cause, why));
        Self {
            machines: machines.map(|machine| want(machine.provider_id.key())).collect(),
            ..Self::default()
        }
    }

    pub(super) fn of_unknown_age(given: &Given, births: &[Option<Timestamp>]) -> Self {
        let ageless = births.iter().filter(|born| born.is_none()).count();
        Self {
            ageless,
            effects: Effects::alarm(given.clock.after(AGE_RETRY).filter(|_| ageless > 0)),
            ..Self::default()
        }
    }

    /// A machine that both name is due under the first.
    #[must_use]
    pub(super) fn and(self, mut later: Self) -> Self {
        for (key, want) in self.machines {
            let deadline = want.deadline.or(later.machines.get(&key).and_then(|later| later.deadline));
            later.machines.insert(key, Want { deadline, ..want });
        }
        Self {
            machines: later.machines,
            stall: self.stall.or(later.stall),
            repair: self.repair.or(later.repair),
            ageless: self.ageless.max(later.ageless),
            effects: self.effects.and(later.effects),
        }
    }

    pub fn cause(&self, machine: &MachineKey) -> Option<Cause> {
        self.machines.get(machine).map(|want| want.cause)
    }

    pub fn count(&self, cause: Cause) -> u32 {
        self.machines.values().map(|want| u32::from(want.cause == cause)).sum()
    }
}
