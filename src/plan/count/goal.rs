//! Where the group should end up.

use super::Borrowed;
use super::owner::Owner;
use super::scheduled::Range;
use super::surge::{difference, within};
use crate::api::Autoscaling;
use crate::model::Group;
use crate::plan::given::{Fate, Given};

#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub owner: Owner,
    pub count: u32,
    /// What the count would be with no schedule.
    pub usual: u32,
    /// How far above the count a rollout has put the target, or how far below.
    pub offset: i32,
    /// How many machines the rollout wants on top of the count.
    pub surge: u32,
    /// The bounds to enforce. Where one is unset, the cloud's is kept unless it is in the way.
    pub min: Option<u32>,
    pub max: Option<u32>,
    /// The position of the managed autoscaler's switch, if the spec gives one.
    switch: Option<bool>,
}

impl Goal {
    /// `noted` is the offset on record, for a cloud's target of `target`.
    pub fn new(given: &Given, owner: Owner, owed: &Borrowed, target: u32, noted: i32) -> Self {
        let spec = given.spec;
        let as_it_is = Self {
            owner,
            count: target,
            usual: target,
            offset: 0,
            surge: 0,
            min: None,
            max: None,
            switch: None,
        };
        let found = owed
            .count
            .filter(|_| owner == Owner::Nobody)
            .map_or(target.saturating_sub_signed(noted), |debt| debt.was);
        let range = Range::in_force(
            given,
            owner,
            owed.min.as_ref().filter(|debt| debt.for_schedule).map(|debt| debt.was),
        );
        let count = range.clamp(owner.asked().unwrap_or(found));
        // A count that has risen takes the surge in, and one that has fallen needs no refill.
        let offset = within(noted, difference(target, count));
        match given.fate {
            Fate::Lives => Self {
                owner,
                count,
                usual: owner.count(spec, found),
                offset,
                surge: offset.max(0).unsigned_abs(),
                min: range.min,
                max: range.max,
                switch: match spec.autoscaling {
                    Autoscaling::Detect => None,
                    Autoscaling::Enabled => Some(true),
                    Autoscaling::Disabled => Some(false),
                },
            },
            Fate::DeletesGroup => {
                let floor = given.group().map(|group| group.limits.lowest_target());
                // An autoscaler would replace what is removed, unless the maximum follows it down.
                Self {
                    count: 0,
                    usual: 0,
                    min: floor,
                    max: floor.filter(|_| owner == Owner::Autoscaler),
                    ..as_it_is
                }
            }
            Fate::LetsGo => as_it_is,
        }
    }

    /// The target at which the count is right, given what a rollout has done so far.
    pub fn level(&self) -> u32 {
        self.count.saturating_add_signed(self.offset)
    }

    pub fn is_lowered_by_schedule(&self) -> bool {
        self.count < self.usual
    }

    /// The target to reach.
    pub fn aim(&self) -> u32 {
        self.count + self.surge
    }

    /// An autoscaler would take back a surge that the minimum does not hold up.
    pub fn surges_by_minimum(&self, group: &Group) -> bool {
        self.owner == Owner::Autoscaler && group.bounds.is_some() && group.limits.minimum_launches
    }

    pub fn can_grow(&self, group: &Group) -> bool {
        group.limits.accepts_target || self.surges_by_minimum(group)
    }

    /// Whether anyone fills the place of a machine that is removed.
    pub fn is_refilled(&self, group: &Group) -> bool {
        group.limits.accepts_target || self.owner == Owner::Autoscaler
    }

    pub fn flips_switch(&self, group: &Group) -> Option<bool> {
        self.switch.filter(|&on| group.autoscaler_switch == Some(!on))
    }
}
