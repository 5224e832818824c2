//! Our lifecycle hook. ESS holds the machines of one scaling activity together, under one token.

use serde::Deserialize;

use super::client::Client;
use super::listing::{self, Listed};
use super::params::Params;
use super::{activity, groups};
use crate::cloud::hook::{self, NAME, TIMEOUT_SECONDS};
use crate::model::{Fault, FaultKind, Group, Machine};

const CONTINUE: &str = "CONTINUE";

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Hook {
    lifecycle_hook_id: String,
    lifecycle_hook_name: String,
}

impl Listed for Hook {
    const ACTION: &str = "DescribeLifecycleHooks";
    const ITEMS: &str = "/LifecycleHooks";

    fn id(&self) -> &str {
        &self.lifecycle_hook_id
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Action {
    lifecycle_hook_id: String,
    lifecycle_action_token: String,
    instance_ids: Vec<String>,
}

impl Listed for Action {
    const ACTION: &str = "DescribeLifecycleActions";
    const ITEMS: &str = "/LifecycleActions";

    fn id(&self) -> &str {
        &self.lifecycle_action_token
    }
}

/// The ID of ours.
async fn find(client: &Client, group: &str) -> Result<Option<String>, Fault> {
    let hooks: Vec<Hook> = listing::all(client, groups::only(group).with("LifecycleHookName", NAME)).await?;
    Ok(hooks.into_iter().find(|hook| hook.lifecycle_hook_name == NAME).map(|hook| hook.lifecycle_hook_id))
}

/// It costs a call for each group.
pub async fn look_for(client: &Client, id: &str, group: &mut Group) -> Result<(), Fault> {
    group.limits.releases_together = true;
    hook::note(group, find(client, id).await.map(|hook| hook.is_some()), "Removing:Wait")
}

pub async fn make(client: &Client, group: &str) -> Result<(), Fault> {
    let params =
        (groups::only(group).with("LifecycleHookName", NAME).with("LifecycleTransition", "SCALE_IN"))
            .with("HeartbeatTimeout", TIMEOUT_SECONDS)
            .with("DefaultResult", CONTINUE);
    client.write("CreateLifecycleHook", params).await
}

pub async fn delete(client: &Client, group: &str) -> Result<(), Fault> {
    client.write("DeleteLifecycleHook", groups::only(group).with("LifecycleHookName", NAME)).await
}

pub async fn heartbeat(client: &Client, group: &str, machines: &[Machine]) -> Result<(), Fault> {
    for action in pending(client, group).await? {
        if machines.iter().any(|machine| action.instance_ids.contains(&machine.name)) {
            // This action alone spells its parameters so.
            let params = (Params::default().with("lifecycleHookId", action.lifecycle_hook_id))
                .with("lifecycleActionToken", action.lifecycle_action_token)
                .with("heartbeatTimeout", TIMEOUT_SECONDS);
            client.write("RecordLifecycleActionHeartbeat", params).await?;
        }
    }
    Ok(())
}

pub async fn release(client: &Client, group: &str, machines: &[Machine]) -> Result<(), Fault> {
    for action in pending(client, group).await? {
        let named =
            action.instance_ids.iter().filter(|id| machines.iter().any(|machine| machine.name == **id));
        match named.count() {
            0 => {}
            count if count < action.instance_ids.len() => {
                return Err(Fault::new(
                    FaultKind::Busy,
                    "ESS would end other machines with these, which are not drained",
                ));
            }
            _ => {
                let params = (Params::default().with("LifecycleHookId", action.lifecycle_hook_id))
                    .with("LifecycleActionToken", action.lifecycle_action_token)
                    .with("LifecycleActionResult", CONTINUE);
                client.write("CompleteLifecycleAction", params).await?;
            }
        }
    }
    Ok(())
}

/// What waits on our hook, and on nobody else's.
async fn pending(client: &Client, group: &str) -> Result<Vec<Action>, Fault> {
    let (ours, mut actions) = (find(client, group).await?, Vec::<Action>::new());
    for id in activity::running(client, group).await? {
        let filter = Params::default().with("ScalingActivityId", id).with("LifecycleActionStatus", "Pending");
        actions.extend(listing::all_by_token(client, filter).await?);
    }
    actions.retain(|action| Some(&action.lifecycle_hook_id) == ours.as_ref());
    Ok(actions)
}
