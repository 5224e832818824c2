//! Changes an Auto Scaling group.

use std::collections::BTreeMap;

use aws_sdk_autoscaling::Client as Sdk;
use aws_sdk_autoscaling::types::{LaunchTemplateSpecification, Tag, TrafficSourceIdentifier};

use super::client::Client;
use super::fault::send;
use super::view::Launching;
use crate::api::block::aws::{Aws, Definition};
use crate::model::{Change, Creation, Fault, Group, Machine, Resize};

const TAGS_PER_CALL: usize = 25;

pub async fn create(client: &Client, block: &Aws, creation: &Creation) -> Result<(), Fault> {
    let definition = definition(block)?;
    let name = &block.auto_scaling_group;
    // A group's name is unique, so a second request can only be refused.
    let request = (client.services().await.autoscaling.create_auto_scaling_group())
        .auto_scaling_group_name(name)
        .launch_template(template(definition))
        .set_vpc_zone_identifier(definition.subnets.as_ref().map(|subnets| subnets.join(",")))
        .set_availability_zones(definition.zones.clone())
        .desired_capacity(size(creation.target))
        .min_size(size(creation.bounds.min))
        .max_size(size(creation.bounds.max))
        .set_tags(Some(tags(name, &creation.tags)));
    let created = async {
        match request.send().await {
            Err(error) if error.as_service_error().is_some_and(|error| error.is_already_exists_fault()) => {
                Ok(())
            }
            answer => answer.map(drop),
        }
    };
    send("CreateAutoScalingGroup", created).await
}

pub async fn change(client: &Client, block: &Aws, group: &Group, change: &Change) -> Result<(), Fault> {
    let (sdk, name) = (&client.services().await.autoscaling, &block.auto_scaling_group);
    let target_group = |arn: &str| TrafficSourceIdentifier::builder().identifier(arn).r#type("elbv2").build();
    match change {
        Change::Resize(sizes) => resize(sdk, name, sizes).await,
        Change::Remove(machines) => remove(sdk, machines).await,
        Change::Tag { set, remove } => retag(sdk, name, set, remove).await,
        Change::Redefine => redefine(sdk, block, group).await,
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
        Change::Delete => {
            let request = sdk.delete_auto_scaling_group().auto_scaling_group_name(name);
            send("DeleteAutoScalingGroup", request.send()).await.map(drop)
        }
        Change::EnableAutoscaler(_) | Change::DisableAutoscaler => {
            Err(Fault::refused("AWS has no autoscaler to switch"))
        }
    }
}

async fn resize(sdk: &Sdk, name: &str, &Resize { target, min, max }: &Resize) -> Result<(), Fault> {
    if let (Some(target), None, None) = (target, min, max) {
        let request = sdk.set_desired_capacity().auto_scaling_group_name(name).desired_capacity(size(target));
        return send("SetDesiredCapacity", request.send()).await.map(drop);
    }
    // AWS raises the count to a new minimum by itself. Left to it, an autoscaler's newer count is not undone.
    let target = target.filter(|&target| Some(target) != min || min == Some(0));
    let request = (sdk.update_auto_scaling_group().auto_scaling_group_name(name))
        .set_desired_capacity(target.map(size))
        .set_min_size(min.map(size))
        .set_max_size(max.map(size));
    send("UpdateAutoScalingGroup", request.send()).await.map(drop)
}

async fn remove(sdk: &Sdk, machines: &[Machine]) -> Result<(), Fault> {
    for machine in machines {
        let request = sdk.terminate_instance_in_auto_scaling_group().instance_id(&machine.name);
        send("TerminateInstanceInAutoScalingGroup", request.should_decrement_desired_capacity(true).send())
            .await?;
    }
    Ok(())
}

async fn retag(
    sdk: &Sdk,
    name: &str,
    set: &BTreeMap<String, String>,
    remove: &[String],
) -> Result<(), Fault> {
    // Removals go first, to make room under the limit of tags on a group.
    let remove: Vec<_> = remove.iter().map(|key| tag(name, key).build()).collect();
    for batch in remove.chunks(TAGS_PER_CALL) {
        send("DeleteTags", sdk.delete_tags().set_tags(Some(batch.to_vec())).send()).await?;
    }
    for batch in tags(name, set).chunks(TAGS_PER_CALL) {
        send("CreateOrUpdateTags", sdk.create_or_update_tags().set_tags(Some(batch.to_vec())).send()).await?;
    }
    Ok(())
}

async fn redefine(sdk: &Sdk, block: &Aws, group: &Group) -> Result<(), Fault> {
    let template = template(definition(block)?);
    let request = sdk.update_auto_scaling_group().auto_scaling_group_name(&block.auto_scaling_group);
    // A plain template would replace a mixed instances policy, and with it the group's Spot settings.
    let request = match group.native.get::<Launching>()?.0.clone() {
        Some(mut mixed) => {
            if let Some(launching) = &mut mixed.launch_template {
                launching.launch_template_specification = Some(template);
            }
            request.mixed_instances_policy(mixed)
        }
        None => request.launch_template(template),
    };
    send("UpdateAutoScalingGroup", request.send()).await.map(drop)
}

fn definition(block: &Aws) -> Result<&Definition, Fault> {
    block.definition.as_ref().ok_or_else(|| Fault::refused("the spec has no definition"))
}

fn template(definition: &Definition) -> LaunchTemplateSpecification {
    let template = definition.launch_template.clone();
    let builder = LaunchTemplateSpecification::builder().set_version(template.version);
    builder.set_launch_template_name(template.name).set_launch_template_id(template.id).build()
}

fn tag(group: &str, key: &str) -> aws_sdk_autoscaling::types::builders::TagBuilder {
    Tag::builder().resource_type("auto-scaling-group").resource_id(group).key(key)
}

fn tags(group: &str, tags: &BTreeMap<String, String>) -> Vec<Tag> {
    tags.iter().map(|(key, value)| tag(group, key).value(value).propagate_at_launch(true).build()).collect()
}

fn size(count: u32) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}
