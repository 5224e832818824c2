//! Evidence that something scales an Auto Scaling group.

use std::collections::HashMap;

use super::PAGE;
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::send;
use crate::cloud::call::all_pages;
use crate::model::{Evidence, Fault};

/// For each group that has one, the name of a policy or of an action.
type Names = Result<HashMap<String, String>, Fault>;

pub struct Autoscalers {
    policies: Names,
    schedules: Names,
}

impl Autoscalers {
    /// Those of one group, or else of the whole region.
    pub async fn read(client: &Client, only: Option<String>) -> Result<Self, Fault> {
        let (policies, schedules) = tokio::join!(policies(client, &only), schedules(client, &only));
        match (policies, schedules) {
            (Err(fault), _) | (_, Err(fault)) if fault.is_throttling() => Err(fault),
            (policies, schedules) => Ok(Self { policies, schedules }),
        }
    }

    pub fn of(&self, group: &str) -> Evidence {
        let policy = self.policies.as_ref().map(|names| names.get(group));
        let action = self.schedules.as_ref().map(|names| names.get(group));
        let by_policy = Evidence::of_search("policy", "scaling policy", policy);
        by_policy.or(Evidence::of_search("schedule", "scheduled action", action))
    }
}

async fn policies(client: &Client, group: &Option<String>) -> Names {
    let sdk = &client.services().await.autoscaling;
    let policies = all_pages(|token| async {
        let request =
            sdk.describe_policies().set_auto_scaling_group_name(group.clone()).max_records(PAGE as i32);
        let page = send("DescribePolicies", request.set_next_token(token).send()).await?;
        let enabled =
            page.scaling_policies.into_iter().flatten().filter(|policy| policy.enabled != Some(false));
        Ok((
            enabled.filter_map(|it| it.auto_scaling_group_name.zip(it.policy_name)).collect(),
            page.next_token,
        ))
    });
    policies.await.map(first_of_each)
}

async fn schedules(client: &Client, group: &Option<String>) -> Names {
    let sdk = &client.services().await.autoscaling;
    let actions = all_pages(|token| async {
        let request = sdk
            .describe_scheduled_actions()
            .set_auto_scaling_group_name(group.clone())
            .max_records(PAGE as i32);
        let page = send("DescribeScheduledActions", request.set_next_token(token).send()).await?;
        let actions = page.scheduled_update_group_actions.into_iter().flatten();
        Ok((
            actions.filter_map(|it| it.auto_scaling_group_name.zip(it.scheduled_action_name)).collect(),
            page.next_token,
        ))
    });
    actions.await.map(first_of_each)
}

/// The same name whatever order AWS lists them in, so that status stays still.
fn first_of_each(mut names: Vec<(String, String)>) -> HashMap<String, String> {
    names.sort();
    names.into_iter().rev().collect()
}
