//! Our lifecycle hook. Every call names it, so nobody else's is ever completed or changed.

use std::time::Duration;

use aws_sdk_autoscaling::Client as Sdk;
use aws_sdk_autoscaling::types::AutoScalingGroup;

use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::send;
use crate::cloud::hook::{self, NAME, TIMEOUT_SECONDS};
use crate::model::{Fault, Group, Machine};

/// AWS holds a machine for at most a hundred timeouts.
const LONGEST_HOLD: Duration = Duration::from_hours(8);
const CONTINUE: &str = "CONTINUE";

/// It costs a call for each group.
pub async fn look_for(client: &Client, described: &AutoScalingGroup, group: &mut Group) -> Result<(), Fault> {
    let request = client.services().await.autoscaling.describe_lifecycle_hooks();
    let request = request.set_auto_scaling_group_name(described.auto_scaling_group_name.clone());
    let found = send("DescribeLifecycleHooks", request.lifecycle_hook_names(NAME).send()).await;
    group.limits.longest_hold = LONGEST_HOLD;
    hook::note(group, found.map(|found| !found.lifecycle_hooks().is_empty()), "Terminating:Wait")
}

pub async fn make(sdk: &Sdk, group: &str) -> Result<(), Fault> {
    let request = (sdk.put_lifecycle_hook().auto_scaling_group_name(group).lifecycle_hook_name(NAME))
        .lifecycle_transition("autoscaling:EC2_INSTANCE_TERMINATING")
        .heartbeat_timeout(TIMEOUT_SECONDS)
        .default_result(CONTINUE);
    send("PutLifecycleHook", request.send()).await.map(drop)
}

pub async fn delete(sdk: &Sdk, group: &str) -> Result<(), Fault> {
    let request = sdk.delete_lifecycle_hook().auto_scaling_group_name(group).lifecycle_hook_name(NAME);
    send("DeleteLifecycleHook", request.send()).await.map(drop)
}

pub async fn heartbeat(sdk: &Sdk, group: &str, machines: &[Machine]) -> Result<(), Fault> {
    let request =
        sdk.record_lifecycle_action_heartbeat().auto_scaling_group_name(group).lifecycle_hook_name(NAME);
    for machine in machines {
        let request = request.clone().instance_id(&machine.name);
        unless_over(send("RecordLifecycleActionHeartbeat", request.send()).await)?;
    }
    Ok(())
}

pub async fn release(sdk: &Sdk, group: &str, machines: &[Machine]) -> Result<(), Fault> {
    let request = sdk.complete_lifecycle_action().auto_scaling_group_name(group).lifecycle_hook_name(NAME);
    for machine in machines {
        let request = request.clone().instance_id(&machine.name).lifecycle_action_result(CONTINUE);
        unless_over(send("CompleteLifecycleAction", request.send()).await)?;
    }
    Ok(())
}

/// The machine has gone, or waits only on someone else's hook. The error has no code of its own.
fn unless_over<T>(answer: Result<T, Fault>) -> Result<(), Fault> {
    match answer {
        Err(fault) if !fault.message.contains("No active Lifecycle Action") => Err(fault),
        _ => Ok(()),
    }
}
