//! Instance refreshes: rolling replacements of a group's machines.

use serde::Deserialize;

use super::groups::ScalingGroup;
use super::listing::Listed;
use crate::api::{Finding, Reason};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Refresh {
    instance_refresh_task_id: String,
    scaling_group_id: String,
    status: String,
}

impl Listed for Refresh {
    const ACTION: &str = "DescribeInstanceRefreshes";
    const ITEMS: &str = "/InstanceRefreshTasks";

    fn id(&self) -> &str {
        &self.instance_refresh_task_id
    }
}

pub fn under_way(refreshes: &[Refresh], group: &ScalingGroup) -> Option<Finding> {
    const OPEN: [&str; 5] = ["Pending", "InProgress", "Paused", "Cancelling", "RollbackInProgress"];
    let refresh =
        refreshes.iter().find(|it| it.scaling_group_id == group.id && OPEN.contains(&&*it.status))?;
    let message =
        format!("Instance refresh {} is {}; the operator waits for it.", refresh.id(), refresh.status);
    Some(Finding::new(Reason::UpgradeInProgress, message))
}
