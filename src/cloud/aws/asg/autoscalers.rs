//! Lists the policies and scheduled actions that scale Auto Scaling groups.

use std::collections::HashMap;

use super::PAGE;
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::send;
use crate::cloud::aws::timestamp;
use crate::cloud::aws::triggers::{Action, Triggers};
use crate::cloud::call::all_pages;
use crate::model::Fault;

/// What was found, in the order of names so that status stays still, for each group that has any.
type ByGroup<T> = Result<HashMap<String, Vec<T>>, Fault>;

pub struct Autoscalers {
    policies: ByGroup<String>,
    schedules: ByGroup<Action>,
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

    pub fn of(&self, group: &str) -> Triggers {
        Triggers { policies: of_group(&self.policies, group), actions: of_group(&self.schedules, group) }
    }
}

async fn policies(client: &Client, group: &Option<String>) -> ByGroup<String> {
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
    policies.await.map(by_group)
}

async fn schedules(client: &Client, group: &Option<String>) -> ByGroup<Action> {
    let sdk = &client.services().await.autoscaling;
    let actions = all_pages(|token| async {
        let request = sdk
            .describe_scheduled_actions()
            .set_auto_scaling_group_name(group.clone())
            .max_records(PAGE as i32);
        let page = send("DescribeScheduledActions", request.set_next_token(token).send()).await?;
        let actions = page.scheduled_update_group_actions.into_iter().flatten().filter_map(|it| {
            let start = it.start_time().and_then(timestamp);
            Some((it.auto_scaling_group_name?, Action { name: it.scheduled_action_name?, start }))
        });
        Ok((actions.collect(), page.next_token))
    });
    actions.await.map(by_group)
}

fn by_group<T: Ord>(mut found: Vec<(String, T)>) -> HashMap<String, Vec<T>> {
    found.sort();
    let mut groups = HashMap::<_, Vec<_>>::new();
    for (group, item) in found {
        groups.entry(group).or_default().push(item);
    }
    groups
}

fn of_group<T: Clone>(found: &ByGroup<T>, group: &str) -> Result<Vec<T>, Fault> {
    Ok(found.as_ref().map_err(Fault::clone)?.get(group).cloned().unwrap_or_default())
}
