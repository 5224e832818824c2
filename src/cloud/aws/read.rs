//! Describes Auto Scaling groups, a hundred to a call.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_sdk_autoscaling::types::{AutoScalingGroup, ScalingActivityStatusCode};
use futures::{FutureExt, StreamExt};

use super::autoscalers::{Autoscalers, discovery_tag};
use super::client::Client;
use super::fault::send;
use super::view;
use crate::api::Block;
use crate::cloud::Query;
use crate::cloud::call::all_pages;
use crate::model::{Fault, Group, Lookup, Reading};

const NAMES_PER_CALL: usize = 100;
const CALLS_AT_ONCE: usize = 4;
/// AWS keeps retrying a launch, so an older failure is not the reason why machines are lacking now.
const FAILURE_IS_CURRENT: Duration = Duration::from_hours(1);

pub async fn describe(client: &Client, queries: Vec<Query>) {
    let mut by_name = BTreeMap::<String, Vec<Query>>::new();
    for query in queries {
        let Block::Aws(block) = &query.subject.block else { continue };
        by_name.entry(block.auto_scaling_group.clone()).or_default().push(query);
    }
    let names: Vec<String> = by_name.keys().cloned().collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let autoscalers = Autoscalers::read(client, &names).map(Arc::new).boxed().shared();

    let mut queries = by_name.into_values();
    let batches = names.chunks(NAMES_PER_CALL).map(|names| {
        let queries: Vec<_> = queries.by_ref().take(names.len()).collect();
        let autoscalers = autoscalers.clone();
        async move {
            let (groups, autoscalers) = tokio::join!(list(client, names), autoscalers);
            let (groups, autoscalers) = (&groups, &*autoscalers);
            let queries = names
                .iter()
                .zip(queries)
                .flat_map(|(name, queries)| queries.into_iter().map(move |it| (*name, it)));
            let answers = queries.map(|(name, query)| async move {
                let reading = read_one(client, name, &query, groups, autoscalers).await;
                query.answer(reading);
            });
            futures::stream::iter(answers.collect::<Vec<_>>()).buffer_unordered(CALLS_AT_ONCE).count().await;
        }
    });
    futures::stream::iter(batches.collect::<Vec<_>>()).buffer_unordered(CALLS_AT_ONCE).count().await;
}

async fn list(client: &Client, names: &[&str]) -> Result<HashMap<String, AutoScalingGroup>, Fault> {
    let sdk = &client.services().await.autoscaling;
    let groups = all_pages(|token| async {
        let request = sdk.describe_auto_scaling_groups().max_records(100).set_next_token(token);
        let request = names.iter().fold(request, |request, name| request.auto_scaling_group_names(*name));
        let page = send("DescribeAutoScalingGroups", request.send()).await?;
        // Without the list, this is some other server's 200, and must not be read as "no such group".
        let groups = page.auto_scaling_groups.ok_or_else(|| view::incomplete("AutoScalingGroups"))?;
        Ok((groups, page.next_token))
    });
    Ok(groups
        .await?
        .into_iter()
        .filter_map(|group| Some((group.auto_scaling_group_name.clone()?, group)))
        .collect())
}

async fn read_one(
    client: &Client,
    name: &str,
    query: &Query,
    groups: &Result<HashMap<String, AutoScalingGroup>, Fault>,
    autoscalers: &Result<Autoscalers, Fault>,
) -> Reading {
    let Some(described) = groups.as_ref().map_err(Clone::clone)?.get(name) else {
        let account = client.account().await?.to_owned();
        let message = format!("Account {account} has no Auto Scaling group {name} in {}", client.region);
        return Ok(Lookup::Missing { account, message });
    };
    let mut group = view::group(described, &client.region)?;
    group.autoscaler = autoscalers.as_ref().map_err(Clone::clone)?.of(name).or(discovery_tag(&group.tags));
    let Block::Aws(block) = &query.subject.block else { return Err(Fault::refused("EKS is not supported")) };
    group.balancers = view::balancers(described, &query.subject);
    group.definition = block.definition.as_ref().map(|it| view::drift(described, it)).unwrap_or_default();
    group.launch_failure = launch_failure(client, name, described, &group).await;
    Ok(Lookup::Found(Arc::new(group)))
}

/// It costs a call for each group, so it is asked only of a group that lacks machines.
async fn launch_failure(
    client: &Client,
    name: &str,
    described: &AutoScalingGroup,
    group: &Group,
) -> Option<String> {
    if group.filled() >= group.target {
        return None;
    }
    if view::is_suspended(described, "Launch") {
        return Some(
            "its Launch process is suspended. Resume that in AWS; the operator does not.".to_owned(),
        );
    }
    let request =
        client.services().await.autoscaling.describe_scaling_activities().auto_scaling_group_name(name);
    let activities = match send("DescribeScalingActivities", request.max_records(20).send()).await {
        Ok(page) => page.activities.unwrap_or_default(),
        Err(fault) => {
            tracing::warn!(%fault, group = name, "cannot tell why machines are lacking");
            return None;
        }
    };
    let latest =
        activities.iter().find(|it| it.description().is_some_and(|text| text.starts_with("Launching")))?;
    let age = SystemTime::try_from(*latest.start_time()?).ok()?.elapsed().unwrap_or_default();
    let failed = matches!(
        latest.status_code()?,
        ScalingActivityStatusCode::Failed | ScalingActivityStatusCode::Cancelled
    );
    (failed && age < FAILURE_IS_CURRENT)
        .then(|| latest.status_message().unwrap_or("the launch failed").to_owned())
}
