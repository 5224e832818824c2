//! Reads Auto Scaling groups.

use std::collections::HashMap;
use std::sync::Arc;

use aws_sdk_autoscaling::operation::describe_auto_scaling_groups::builders::DescribeAutoScalingGroupsFluentBuilder;
use aws_sdk_autoscaling::types::AutoScalingGroup;

use super::launch_failure::launch_failure;
use super::template::{self, Versions};
use super::{definition, hook, outdated, refresh, undrained, view};
use crate::api::Block;
use crate::cloud::Query;
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::send;
use crate::cloud::call::all_pages;
use crate::model::{Evidence, Fault, Group, Lookup, Obstacle, Reading};

/// The most names that one call takes, and the most records that it gives.
pub const PAGE: usize = 100;

/// Those of the named groups that exist.
pub async fn describe(
    client: &Client,
    names: Vec<String>,
) -> Result<HashMap<String, AutoScalingGroup>, Fault> {
    let request = client.services().await.autoscaling.describe_auto_scaling_groups();
    let groups = all_groups(request.set_auto_scaling_group_names(Some(names))).await?.into_iter();
    Ok(groups.filter_map(|group| Some((group.auto_scaling_group_name.clone()?, group))).collect())
}

/// The names are all that differs between calls of [`describe`], so they are what AWS found invalid.
pub fn is_rejection_of_a_name(fault: &Fault) -> bool {
    fault.message.starts_with("DescribeAutoScalingGroups: ValidationError")
}

/// Every group of the region, without its machines.
pub async fn list(client: &Client) -> Result<Vec<AutoScalingGroup>, Fault> {
    all_groups(client.services().await.autoscaling.describe_auto_scaling_groups().include_instances(false))
        .await
}

async fn all_groups(request: DescribeAutoScalingGroupsFluentBuilder) -> Result<Vec<AutoScalingGroup>, Fault> {
    let groups = all_pages(|token| async {
        let request = request.clone().max_records(PAGE as i32).set_next_token(token);
        let page = send("DescribeAutoScalingGroups", request.send()).await?;
        Ok((page.auto_scaling_groups.unwrap_or_default(), page.next_token))
    });
    groups.await
}

/// What holds of the group whichever kind of pool leads to it.
pub async fn observe(client: &Client, query: &Query, described: &AutoScalingGroup) -> Result<Group, Fault> {
    let mut group = view::group(described, &client.region)?;
    let versions = match query.subject.looks_up_template {
        true => Versions::look_up(client, described, query.depth).await,
        false => Versions::default(),
    };
    outdated::mark(&mut group, described, &versions);
    group.machine_type = template::machine_type(described, &versions);
    client.shortages.explain(&mut group, query.depth, launch_failure(client, described)).await?;
    Ok(group)
}

/// The group as an `aws` pool sees it.
pub async fn found(
    client: &Client,
    query: &Query,
    described: &AutoScalingGroup,
    autoscaler: Evidence,
) -> Reading {
    let mut group = observe(client, query, described).await?;
    group.autoscaler = autoscaler.or(Evidence::of_discovery_tag(&group.tags));
    group.obstacle = group.obstacle.or_else(|| view::other_operator(described).map(Obstacle::Barred));
    group.deletion_protection = group.deletion_protection.or_else(|| view::warm_pool(described));
    group.remark = undrained::lifetime(described);
    if query.subject.is_replacing {
        refresh::look_for(client, described, &mut group).await?;
    }
    if query.subject.looks_up_hook {
        hook::look_for(client, described, &mut group).await?;
    }
    group.balancers = view::balancers(described, &query.subject);
    if let Block::Aws(block) = &query.subject.block
        && let Some(wanted) = &block.definition
    {
        group.definition = definition::drift(client, described, wanted).await;
    }
    if query.subject.exports {
        group.export = definition::export(described);
    }
    Ok(Lookup::Found(Arc::new(group)))
}
