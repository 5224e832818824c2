//! The bounds in force, and the count that a schedule has borrowed.

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use super::Owner;
use crate::api::Ledger;
use crate::model::Group;
use crate::plan::given::Given;

/// Where one is unset, the cloud's is kept unless it is in the way.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub min: Option<u32>,
    pub max: Option<u32>,
}

impl Range {
    /// `owed_min` is the cloud's own minimum, if a schedule has moved that.
    pub fn in_force(given: &Given, owner: Owner, owed_min: Option<u32>) -> Self {
        // No count comes back to carry an autoscaler's minimum up with it.
        let owed_min = owed_min.filter(|_| owner == Owner::Autoscaler);
        let (min, max) = given.schedule.map_or((None, None), |it| (it.min_replicas, it.max_replicas));
        let max = max.map(|max| max.max(lowest_max(given, owner)));
        let max = max.or(given.spec.max_replicas.map(|stated| stated.max(min.unwrap_or(0))));
        let min = min.or(given.spec.min_replicas).or(owed_min).map(|min| min.min(max.unwrap_or(u32::MAX)));
        Self { min, max }
    }

    pub fn clamp(self, count: u32) -> u32 {
        count.min(self.max.unwrap_or(u32::MAX)).max(self.min.unwrap_or(0))
    }
}

/// A schedule goes no lower than the cloud does, and leaves the operator a Node from which to end the night.
fn lowest_max(given: &Given, owner: Owner) -> u32 {
    let of_cloud = given.group().map_or(0, |group| match owner {
        Owner::Autoscaler => group.limits.lowest_target().max(group.limits.lowest_max),
        Owner::User(_) | Owner::Nobody => group.limits.lowest_target(),
    });
    of_cloud.max(given.own_machine().is_some().into())
}

/// The count of a pool that states none, from before a schedule moved it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct CountDebt {
    pub was: u32,
    /// Between these, the count may be where we left it.
    least: u32,
    most: u32,
}

impl CountDebt {
    /// For a read that can be trusted, which shows a count of `found`. `last` accounts for all our writes.
    pub fn review(
        owed: Option<Self>,
        given: &Given,
        group: &Group,
        last: Option<&Ledger>,
        found: u32,
    ) -> Option<Self> {
        let range = Range::in_force(given, Owner::Nobody, None);
        let is_reclaimed = |last: &Ledger| group.target < last.target && group.limits.reclaims_lower_target;
        // A removal that kept the target has had its places filled again before its second half could follow.
        let is_refilled = |last: &Ledger| {
            group.limits.removal_may_keep_target
                && last.written == Some(last.target)
                && last.shown.is_some_and(|shown| shown.target == Some(group.target))
        };
        let has_moved =
            last.is_some_and(|last| last.target != group.target && !is_reclaimed(last) && !is_refilled(last));
        // A count that someone else has set since stays, if the bounds in force let it.
        let is_ours = |debt: &Self| !has_moved && (debt.least..=debt.most).contains(&found);
        let debt = owed.filter(|debt| is_ours(debt) || range.clamp(found) != found);
        let Self { was, least, most } =
            debt.unwrap_or(Self { was: given.spec.clamp(found), least: found, most: found });
        let (usual, wanted) = (given.spec.clamp(was), range.clamp(was));
        let (least, most) = (least.min(found).min(wanted), most.max(found).max(wanted));
        (wanted != usual || debt.is_some() && found != usual).then_some(Self { was, least, most })
    }
}
