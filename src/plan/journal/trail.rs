//! The one rule for stale reads: for as long as the cloud may lag behind our last write to the size, a read
//! that differs from what that write left is not believed.

use jiff::Timestamp;

use crate::api::{Ledger, Shown, Write};
use crate::model::{Group, Machine, MachineKey};
use crate::plan::given::Given;
use crate::plan::seen::Need;

const REMOVALS_KEPT: usize = 10;

/// What our last writes to the size were seen to have left.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    pub at: Option<Timestamp>,
    pub shown: Shown,
    /// A machine of each removal. The last alone would not do: a read may be from before that was launched.
    pub removed: Vec<String>,
}

impl Trail {
    pub fn read(ledger: &Ledger) -> Self {
        // The first release kept only the target that it had set.
        let target = ledger.written.map(|written| if ledger.vacated { ledger.target } else { written });
        let shown = ledger.shown.unwrap_or(Shown { target, ..Shown::default() });
        Self { at: ledger.written_at, shown, removed: ledger.removed.clone() }
    }

    pub fn kept_in(&self, ledger: Ledger) -> Ledger {
        Ledger {
            written_at: self.at,
            shown: self.at.map(|_| self.shown),
            removed: self.removed.clone(),
            ..ledger
        }
    }

    /// If the read may be from before those writes: when that can no longer be.
    pub fn doubts(&self, given: &Given) -> Result<Option<Timestamp>, Need> {
        let (Some(at), Some(group)) = (self.at, given.group()) else { return Ok(None) };
        let is_back = |id: &String| given.machine(&MachineKey::of(id)).is_some_and(Machine::is_member);
        if shows(group, self.shown) && !self.removed.iter().any(is_back) {
            Ok(None)
        } else {
            given.lag_after(at)
        }
    }

    /// With a write that `group` is the first read to show.
    pub fn extended(self, given: &Given, write: &Write, group: &Group) -> Self {
        let is_recent = self.at.is_some_and(|at| !given.clock.has_lasted(at, group.limits.read_lag));
        let Self { shown, removed, .. } = if is_recent { self } else { Self::default() };
        let (min, max) = group.bounds.map(|bounds| (bounds.min, bounds.max)).unzip();
        // The rest stays as it was shown, since this read may be an older one that only looks right. A minimum
        // above the target takes that along.
        let shown = Shown {
            target: write
                .target
                .map(|_| group.target)
                .or(write.min.filter(|&min| write.from < Some(min)))
                .or(shown.target),
            min: write.min.and(min).or(shown.min),
            max: write.max.and(max).or(shown.max),
        };
        let removed = write.machines.first().cloned().into_iter().chain(removed).take(REMOVALS_KEPT);
        Self { at: Some(given.clock.stamp), shown, removed: removed.collect() }
    }
}

pub fn shows(group: &Group, Shown { target, min, max }: Shown) -> bool {
    let (least, most) = group.bounds.map(|bounds| (bounds.min, bounds.max)).unzip();
    [(target, Some(group.target)), (min, least), (max, most)]
        .iter()
        .all(|(set, seen)| set.is_none() || set == seen)
}
