//! How far a rollout has moved the cloud's target from the count.
//!
//! Where nobody states a count, the count is the target less this. So it is noted before each write that moves
//! the target, with the target on either side, and a read tells which side holds. In doubt it is taken to be
//! smaller: a machine too many costs less than one too few.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Group, MachineKey};
use crate::plan::given::Given;

/// Keeps the annotation small.
const MOST_NEWCOMERS: usize = 200;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Surge {
    #[serde(flatten)]
    known: Level,
    /// Where a write leads that may be on its way.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<Level>,
    /// When machines were last asked for.
    pub ordered: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub newcomers: Vec<Newcomer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
struct Level {
    /// Negative while machines have been removed that have yet to be refilled.
    machines: i32,
    target: u32,
}

/// A machine that has joined the group during a rollout.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Newcomer {
    pub id: String,
    pub ordered: Timestamp,
    /// Since when it has been on trial.
    pub since: Timestamp,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub passed: bool,
}

impl Newcomer {
    pub fn key(&self) -> MachineKey {
        MachineKey::of(&self.id)
    }
}

pub fn difference(one: u32, other: u32) -> i32 {
    one.cast_signed().saturating_sub_unsigned(other)
}

/// The part of `offset` that lies between zero and `limit`.
pub fn within(offset: i32, limit: i32) -> i32 {
    offset.clamp(limit.min(0), limit.max(0))
}

impl Level {
    /// Whoever moves the target back toward the count undoes our part of it.
    fn offset_at(self, target: u32) -> i32 {
        within(self.machines.saturating_add(difference(target, self.target)), self.machines)
    }
}

impl Surge {
    pub fn offset_at(&self, target: u32) -> i32 {
        let (known, Some(next)) = (self.known, self.next) else { return self.known.offset_at(target) };
        if target == next.target {
            next.machines
        } else if target == known.target {
            known.machines
        } else if (known.target.min(next.target)..known.target.max(next.target)).contains(&target) {
            // Part of the way. The rest is put down to the rollout, to stay near the count that the write was for.
            let change = next.machines.saturating_sub(known.machines);
            next.machines.saturating_sub(within(difference(next.target, target), change))
        } else {
            known.offset_at(target).min(next.offset_at(target))
        }
    }

    /// Whether someone else has lowered the target since we raised it.
    pub fn was_taken(&self, target: u32) -> bool {
        self.next.is_none() && self.known.machines > 0 && target < self.known.target
    }

    /// The most that it can be: machines that are known to be new, and places that are still empty.
    pub fn accounted(&self, given: &Given, group: &Group) -> i32 {
        let present =
            self.newcomers.iter().filter_map(|it| given.machine(&it.key())).filter(|it| it.counts());
        i32::try_from(present.count()).unwrap_or(0) + difference(group.target, group.filled()).max(0)
    }

    /// Adds the machines that the pool does not list yet. The list and the note are written together.
    #[must_use]
    pub fn meeting(mut self, given: &Given) -> Self {
        let clock = given.clock;
        self.ordered = clock.past(self.ordered);
        for newcomer in &mut self.newcomers {
            (newcomer.ordered, newcomer.since) = (clock.past(newcomer.ordered), clock.past(newcomer.since));
        }
        let Some((group, listed)) = given.group().zip(given.spec.provider_id_list.as_ref()) else {
            return self;
        };
        let listed = listed.iter().map(|id| MachineKey::of(id));
        let known: HashSet<_> = listed.chain(self.newcomers.iter().map(Newcomer::key)).collect();
        for machine in
            group.machines.iter().filter(|it| it.counts() && !known.contains(&it.provider_id.key()))
        {
            let id = machine.provider_id.0.clone();
            self.newcomers.push(Newcomer { id, ordered: self.ordered, since: clock.stamp, passed: false });
        }
        self.newcomers.truncate(MOST_NEWCOMERS);
        self
    }

    /// For a read that shows the outcome of all our writes. A raised minimum may have yet to move the target.
    #[must_use]
    pub fn settled(self, group: &Group, offset: i32) -> Self {
        let next = self.next.filter(|next| {
            next.target > group.target && group.bounds.is_some_and(|it| it.min == next.target)
        });
        Self { known: Level { machines: offset, target: group.target }, next, ..self }
    }

    /// Whether nothing is owed, and no machine is expected or on trial.
    pub fn is_over(&self, group: &Group) -> bool {
        self.known.machines == 0
            && self.next.is_none()
            && self.newcomers.is_empty()
            && group.filled() >= group.target
    }

    /// The note for a write that takes the offset and the target `from` one pair `to` another.
    pub fn before_write(
        noted: Option<Self>,
        given: &Given,
        from: (i32, u32),
        to: (i32, u32),
    ) -> Option<Self> {
        let [known, next] = [from, to].map(|(machines, target)| Level { machines, target });
        let stamp = given.clock.stamp;
        let fresh = || {
            (next.machines != 0).then(|| Self { known, next: None, ordered: stamp, newcomers: Vec::new() })
        };
        let surge = noted.or_else(fresh)?;
        let ordered = if next.target > known.target { stamp } else { surge.ordered };
        Some(Self { known, next: Some(next), ordered, ..surge })
    }

    /// What is owed, in words.
    pub fn reminder(&self, target: u32) -> Option<String> {
        let offset = self.offset_at(target);
        let side = if offset > 0 { "above" } else { "below" };
        (offset != 0).then(|| {
            format!("A rollout has left the cloud's target {} {side} the count.", offset.unsigned_abs())
        })
    }
}
