//! The scheduled action by which EKS empties a node group before its Capacity Block ends.

use std::time::Duration;

use aws_sdk_eks::types::{CapacityTypes, Nodegroup};
use jiff::Timestamp;

use crate::cloud::aws::triggers::Triggers;
use crate::model::Evidence;

const SCALE_DOWN: &str = "Amazon EKS Node Group Capacity Scaledown Before Reservation End";
/// Our clock and AWS's may differ.
const MARGIN: Duration = Duration::from_mins(5);

/// The action owns the count only from the time it is due, so that the group is sized until then and not refilled after.
pub fn evidence(mut triggers: Triggers, described: &Nodegroup, target: u32) -> Evidence {
    let Ok(actions) = &mut triggers.actions else { return triggers.evidence() };
    // AWS stops listing an action once it has run.
    let has_run = described.capacity_type() == Some(&CapacityTypes::CapacityBlock)
        && target == 0
        && actions.iter().all(|action| action.name != SCALE_DOWN);
    if has_run {
        return Evidence::found("schedule", "EKS has emptied the group for the end of its Capacity Block");
    }
    let soon = Timestamp::now() + MARGIN;
    actions.retain(|action| action.name != SCALE_DOWN || action.start.is_none_or(|start| start <= soon));
    triggers.evidence()
}
