//! Changes an Auto Scaling group.

use std::collections::BTreeMap;

use aws_sdk_autoscaling::Client as Sdk;
use aws_sdk_autoscaling::types::builders::TagBuilder;
use aws_sdk_autoscaling::types::{
    Activity, ScalingActivityStatusCode as Status, Tag, TrafficSourceIdentifier,
};

use super::hook;
use super::redefine::{self, Present};
use crate::api::block::aws::{Aws, Definition};
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::{send, send_unless, steady};
use crate::cloud::aws::size;
use crate::model::{Change, Creation, Fault, Group, Machine, Resize, Upgrade};

const TAGS_PER_CALL: usize = 25;
const TERMINATE: &str = "TerminateInstanceInAutoScalingGroup";

pub async fn create(client: &Client, block: &Aws, creation: &Creation) -> Result<(), Fault> {
    let definition = definition(block)?;
    let name = &block.auto_scaling_group;
    let (template, mixed) = Present::default().launching(definition, |_| true);
    let request = (client.services().await.autoscaling.create_auto_scaling_group())
        .auto_scaling_group_name(name)
        .set_launch_template(template)
        .set_mixed_instances_policy(mixed)
        .set_capacity_rebalance(definition.capacity_rebalance)
        .set_health_check_type(definition.health_check_type.clone())
        .set_health_check_grace_period(definition.health_check_grace_period.map(size))
        .set_vpc_zone_identifier(definition.subnets.as_ref().map(|subnets| subnets.join(",")))
        .set_availability_zones(definition.zones.clone())
        .desired_capacity(size(creation.target))
        .min_size(size(creation.bounds.min))
        .max_size(size(creation.bounds.max))
        .set_tags(Some(tags(name, &creation.tags)));
    // A group's name is unique, so a second request can only be refused.
    send_unless("AlreadyExists", "CreateAutoScalingGroup", request.send()).await.map(drop)
}

pub async fn change(client: &Client, block: &Aws, group: &Group, change: &Change) -> Result<(), Fault> {
    let (sdk, name) = (&client.services().await.autoscaling, &block.auto_scaling_group);
    let target_group = |arn: &str| TrafficSourceIdentifier::builder().identifier(arn).r#type("elbv2").build();
    match change {
        Change::Resize(sizes) => resize(sdk, name, group, sizes).await,
        Change::Remove(machines) => remove(client, name, machines).await,
        Change::Tag { set, remove } => {
            // Removals go first, to make room under the limit of tags on a group.
            untag(client, name, remove).await?;
            tag(client, name, set).await
        }
        Change::Redefine(fields) | Change::Upgrade(Upgrade { fields, .. }) => {
            redefine::send_edits(sdk, name, group.native.get()?, definition(block)?, fields).await
        }
        Change::Fit(_) => Err(Fault::no_fittings()),
        Change::Prepare(_) => Err(Fault::no_upgrades()),
        Change::Attach(arn) => {
            let request =
                sdk.attach_traffic_sources().auto_scaling_group_name(name).traffic_sources(target_group(arn));
            send("AttachTrafficSources", request.send()).await.map(drop)
        }
        Change::Detach(arn) => {
            let request =
                sdk.detach_traffic_sources().auto_scaling_group_name(name).traffic_sources(target_group(arn));
            send("DetachTrafficSources", request.send()).await.map(drop)
        }
        Change::Hook(true) => hook::make(sdk, name).await,
        Change::Hook(false) => hook::delete(sdk, name).await,
        Change::Heartbeat(machines) => hook::heartbeat(sdk, name, machines).await,
        Change::Release(machines) => hook::release(sdk, name, machines).await,
        Change::Delete => {
            let request = sdk.delete_auto_scaling_group().auto_scaling_group_name(name);
            send("DeleteAutoScalingGroup", request.send()).await.map(drop)
        }
        Change::EnableAutoscaler(_) | Change::DisableAutoscaler => {
            Err(Fault::refused("AWS has no autoscaler to switch"))
        }
    }
}

async fn resize(
    sdk: &Sdk,
    name: &str,
    group: &Group,
    &Resize { target, min, max, .. }: &Resize,
) -> Result<(), Fault> {
    if let (Some(target), None, None) = (target, min, max) {
        let request = sdk.set_desired_capacity().auto_scaling_group_name(name).desired_capacity(size(target));
        return send("SetDesiredCapacity", request.send()).await.map(drop);
    }
    // AWS raises the count to a new minimum by itself. Left to it, an autoscaler's newer count is not undone.
    let target = target.filter(|&target| Some(target) != min || target < group.target);
    let request = (sdk.update_auto_scaling_group().auto_scaling_group_name(name))
        .set_desired_capacity(target.map(size))
        .set_min_size(min.map(size))
        .set_max_size(max.map(size));
    send("UpdateAutoScalingGroup", request.send()).await.map(drop)
}

pub async fn remove(client: &Client, group: &str, machines: &[Machine]) -> Result<(), Fault> {
    let request = client.services().await.autoscaling.terminate_instance_in_auto_scaling_group();
    let names = machines.iter().map(|machine| machine.name.clone());
    let request = match machines {
        [machine] => request.instance_id(&machine.name),
        _ => request.auto_scaling_group_name(group).set_instance_ids(Some(names.collect())),
    };
    let request = request.should_decrement_desired_capacity(true);
    let reply = send(TERMINATE, request.send()).await?;
    failure_among(reply.activities().iter().chain(reply.activity())).map_or(Ok(()), Err)
}

/// The other machines may have gone, so the write is in doubt and not refused.
fn failure_among<'a>(mut activities: impl Iterator<Item = &'a Activity>) -> Option<Fault> {
    let failed =
        activities.find(|it| matches!(it.status_code(), Some(Status::Failed | Status::Cancelled)))?;
    Some(Fault::unreachable(format!(
        "{TERMINATE}: {}",
        steady(failed.status_message().unwrap_or("it failed"))
    )))
}

pub async fn tag(client: &Client, group: &str, set: &BTreeMap<String, String>) -> Result<(), Fault> {
    for batch in tags(group, set).chunks(TAGS_PER_CALL) {
        let request = client.services().await.autoscaling.create_or_update_tags();
        send("CreateOrUpdateTags", request.set_tags(Some(batch.to_vec())).send()).await?;
    }
    Ok(())
}

pub async fn untag(client: &Client, group: &str, keys: &[String]) -> Result<(), Fault> {
    for batch in keys.chunks(TAGS_PER_CALL) {
        let batch = batch.iter().map(|key| tag_named(group, key).build()).collect();
        let request = client.services().await.autoscaling.delete_tags();
        send("DeleteTags", request.set_tags(Some(batch)).send()).await?;
    }
    Ok(())
}

fn definition(block: &Aws) -> Result<&Definition, Fault> {
    block.definition.as_deref().ok_or_else(Fault::no_definition)
}

fn tag_named(group: &str, key: &str) -> TagBuilder {
    Tag::builder().resource_type("auto-scaling-group").resource_id(group).key(key)
}

fn tags(group: &str, tags: &BTreeMap<String, String>) -> Vec<Tag> {
    tags.iter()
        .map(|(key, value)| tag_named(group, key).value(value).propagate_at_launch(true).build())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_in_which_one_termination_failed_is_in_doubt() {
        let activity = |status| Activity::builder().status_code(status).status_message("no").build();
        let batch = [Status::InProgress, Status::Failed].map(activity);
        assert_eq!(failure_among(batch[..1].iter()), None);
        assert_eq!(failure_among(batch.iter()), Some(Fault::unreachable(format!("{TERMINATE}: no"))));
    }
}
