//! Changes a node group: through EKS, but for what only its backing group can do.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_eks::operation::update_nodegroup_config::builders::UpdateNodegroupConfigFluentBuilder;
use aws_sdk_eks::types::{AmiTypes, NodeRepairConfig, NodegroupScalingConfig};

use super::definition::{capacity_type, label_edit, taint_edit, wanted_taints};
use super::read::{LOWEST_MAX, NOT_FOUND, NodeGroup};
use super::updates::progress_of;
use super::upgrade;
use crate::api::block::eks::{Definition, Eks};
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::{send, send_unless};
use crate::cloud::aws::{asg, size};
use crate::cloud::hook;
use crate::model::{Change, Creation, Fault, Group, Operation, Progress, Resize, version};

pub async fn create(client: &Client, block: &Eks, creation: &Creation) -> Result<(), Fault> {
    let definition = definition(block)?;
    // A new node group can only have the control plane's version. The definition's is a floor, which that may be above.
    let is_behind = match &definition.version {
        Some(wanted) => version::is_below(wanted, &upgrade::control_plane(client, block).await?),
        None => false,
    };
    let version = definition
        .version
        .as_ref()
        .filter(|_| !is_behind)
        .map(|it| Vec::from_iter(it.split('.').take(2)).join("."));
    let scaling = (NodegroupScalingConfig::builder().desired_size(size(creation.target)))
        .min_size(size(creation.bounds.min))
        .max_size(size(creation.bounds.max.max(LOWEST_MAX)));
    let request = (client.services().await.eks.create_nodegroup())
        .cluster_name(&block.cluster)
        .nodegroup_name(&block.node_group)
        .node_role(&definition.node_role)
        .set_subnets(Some(definition.subnets.clone()))
        .set_instance_types(definition.instance_types.clone())
        .set_ami_type(definition.ami_type.as_deref().map(AmiTypes::from))
        .set_capacity_type(capacity_type(definition))
        .set_version(version)
        .set_release_version(definition.release_version.clone().filter(|_| !is_behind))
        .set_launch_template(definition.launch_template.as_ref().map(upgrade::template))
        .set_disk_size(definition.disk_size.map(size))
        .set_node_repair_config(repair(definition, None))
        .set_labels(definition.labels.clone().map(HashMap::from_iter))
        .set_taints(wanted_taints(definition))
        .scaling_config(scaling.build())
        .set_tags(Some(HashMap::from_iter(creation.tags.clone())));
    // A node group's name is unique, so a second request can only be refused.
    send_unless("ResourceInUseException", "CreateNodegroup", request.send()).await.map(drop)
}

pub async fn change(
    client: &Client,
    block: &Eks,
    group: &Group,
    change: &Change,
) -> Result<Option<Operation>, Fault> {
    let node_group: &NodeGroup = group.native.get()?;
    let described = &node_group.described;
    let config = client
        .services()
        .await
        .eks
        .update_nodegroup_config()
        .cluster_name(&block.cluster)
        .nodegroup_name(&block.node_group);
    let done = match change {
        Change::Resize(resize) => {
            return update(
                client,
                block,
                config.set_scaling_config(scaling(node_group, group, resize.clone())),
            )
            .await;
        }
        Change::Redefine(fields) => {
            let wanted = definition(block)?;
            let repair = repair(wanted, described.node_repair_config())
                .filter(|_| fields.contains(&"nodeRepairConfig"));
            let config =
                config.set_labels(label_edit(described, wanted)).set_taints(taint_edit(described, wanted));
            return update(client, block, config.set_node_repair_config(repair)).await;
        }
        Change::Prepare(pace) => {
            return update(client, block, config.set_update_config(upgrade::update_config(described, pace)))
                .await;
        }
        Change::Upgrade(_) => return upgrade::start(client, block, described, &group.definition).await,
        Change::Fit(_) => Err(Fault::no_fittings()),
        Change::Remove(machines) => asg::remove(client, backing(node_group)?, machines).await,
        Change::Tag { set, remove } => retag(client, node_group, set, remove).await,
        Change::Delete => {
            let request = client.services().await.eks.delete_nodegroup();
            let request = request.cluster_name(&block.cluster).nodegroup_name(&block.node_group);
            send_unless(NOT_FOUND, "DeleteNodegroup", request.send()).await.map(drop)
        }
        Change::Hook(_) | Change::Heartbeat(_) | Change::Release(_) => Err(hook::unsupported()),
        Change::EnableAutoscaler(_) | Change::DisableAutoscaler | Change::Attach(_) | Change::Detach(_) => {
            Err(Fault::refused("a node group has no autoscaler to switch, and no load balancers"))
        }
    };
    done.map(|()| None)
}

/// Its thresholds stay as they are.
fn repair(wanted: &Definition, present: Option<&NodeRepairConfig>) -> Option<NodeRepairConfig> {
    let enabled = wanted.node_repair_config.as_ref()?.enabled;
    let mut config =
        present.filter(|_| enabled).cloned().unwrap_or_else(|| NodeRepairConfig::builder().build());
    config.enabled = Some(enabled);
    Some(config)
}

async fn update(
    client: &Client,
    block: &Eks,
    request: UpdateNodegroupConfigFluentBuilder,
) -> Result<Option<Operation>, Fault> {
    let update = send("UpdateNodegroupConfig", request.send()).await?.update;
    let update =
        update.ok_or_else(|| Fault::unreachable("UpdateNodegroupConfig: the reply is incomplete"))?;
    if progress_of(&update) == Progress::Done {
        return Ok(None);
    }
    client.own_updates.begin(block);
    Ok(update.id.map(Operation))
}

/// With no sizes in an update, EKS goes by the backing group's. With some, it may take the others from what it
/// believes; so wherever that is behind, a resize carries the backing group's own value.
fn scaling(node_group: &NodeGroup, group: &Group, resize: Resize) -> Option<NodegroupScalingConfig> {
    let (desired, believed) = node_group.believed;
    let live = group.bounds.unwrap_or(believed);
    let value = |asked: Option<u32>, live, believed| asked.or((live != believed).then_some(live)).map(size);
    let scaling = NodegroupScalingConfig::builder()
        .set_desired_size(value(resize.target, group.target, desired))
        .set_min_size(value(resize.min, live.min, believed.min))
        .set_max_size(value(resize.max, live.max.max(LOWEST_MAX), believed.max))
        .build();
    (resize != Resize::default()).then_some(scaling)
}

fn backing(node_group: &NodeGroup) -> Result<&str, Fault> {
    node_group.backing.as_deref().ok_or_else(|| Fault::refused("the node group has no Auto Scaling group"))
}

/// A tag comes to the node group first and leaves it last, so that a read shows any that is half done.
async fn retag(
    client: &Client,
    node_group: &NodeGroup,
    set: &BTreeMap<String, String>,
    remove: &[String],
) -> Result<(), Fault> {
    let backing = backing(node_group)?;
    let (eks, described) = (&client.services().await.eks, &node_group.described);
    let arn = described.nodegroup_arn().unwrap_or_default();

    asg::untag(client, backing, remove).await?;
    if !remove.is_empty() {
        let request = eks.untag_resource().resource_arn(arn).set_tag_keys(Some(remove.to_vec()));
        send("UntagResource", request.send()).await?;
    }
    let mut lacking = HashMap::from_iter(set.clone());
    lacking.retain(|key, value| described.tags().and_then(|tags| tags.get(key)) != Some(value));
    if !lacking.is_empty() {
        send("TagResource", eks.tag_resource().resource_arn(arn).set_tags(Some(lacking)).send()).await?;
    }
    asg::tag(client, backing, set).await
}

fn definition(block: &Eks) -> Result<&Definition, Fault> {
    block.definition.as_deref().ok_or_else(Fault::no_definition)
}
