//! Instance refreshes: AWS's own replacement of a group's machines.

use aws_sdk_autoscaling::types::{AutoScalingGroup, InstanceRefreshStatus as Status};

use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::send;
use crate::model::{Fault, FaultKind, Group};

/// It costs a call for each group. A policy that does not allow it must not keep the group from being read.
pub async fn look_for(client: &Client, described: &AutoScalingGroup, group: &mut Group) -> Result<(), Fault> {
    let request = client.services().await.autoscaling.describe_instance_refreshes();
    // The newest comes first, and only one runs at a time.
    let request =
        request.set_auto_scaling_group_name(described.auto_scaling_group_name.clone()).max_records(1);
    match send("DescribeInstanceRefreshes", request.send()).await {
        Ok(page) => {
            let is_live = |status: &Status| {
                matches!(
                    status,
                    Status::Pending
                        | Status::InProgress
                        | Status::Baking
                        | Status::Cancelling
                        | Status::RollbackInProgress
                )
            };
            let live = page.instance_refreshes().iter().find(|refresh| refresh.status().is_some_and(is_live));
            group.own_rollout =
                live.map(|it| format!("instance refresh {}", it.instance_refresh_id().unwrap_or_default()));
        }
        Err(fault) if fault.kind == FaultKind::Permission => {
            tracing::debug!(%fault, "cannot tell whether an instance refresh is running");
        }
        Err(fault) => return Err(fault),
    }
    Ok(())
}
