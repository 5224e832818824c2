//! Changes a node group: through EKS, but for what only its backing group can do.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_eks::types::{AmiTypes, NodegroupScalingConfig};

use super::definition::{capacity_type, label_edit, taint_edit, wanted_taints};
use super::read::{LOWEST_MAX, NOT_FOUND, NodeGroup};
use super::updates::progress_of;
use crate::api::block::eks::{Definition, Eks};
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::{send, send_unless};
use crate::cloud::aws::{asg, size};
use crate::cloud::hook;
use crate::model::{Change, Creation, Fault, Group, Operation, Progress, Resize};

pub async fn create(client: &Client, block: &Eks, creation: &Creation) -> Result<(), Fault> {
    let definition = definition(block)?;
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
    let done = match change {
        Change::Resize(resize) => return update(client, block, group, resize.clone(), None).await,
        Change::Redefine => {
            return update(client, block, group, Resize::default(), Some(definition(block)?)).await;
        }
        Change::Remove(machines) => asg::remove(client, machines).await,
        Change::Tag { set, remove } => retag(client, group.native.get()?, set, remove).await,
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

async fn update(
    client: &Client,
    block: &Eks,
    group: &Group,
    resize: Resize,
    definition: Option<&Definition>,
) -> Result<Option<Operation>, Fault> {
    let node_group: &NodeGroup = group.native.get()?;
    let request = (client.services().await.eks.update_nodegroup_config())
        .cluster_name(&block.cluster)
        .nodegroup_name(&block.node_group)
        .set_scaling_config(scaling(node_group, group, resize))
        .set_labels(definition.and_then(|wanted| label_edit(&node_group.described, wanted)))
        .set_taints(definition.and_then(|wanted| taint_edit(&node_group.described, wanted)));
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

/// A tag comes to the node group first and leaves it last, so that a read shows any that is half done.
async fn retag(
    client: &Client,
    node_group: &NodeGroup,
    set: &BTreeMap<String, String>,
    remove: &[String],
) -> Result<(), Fault> {
    let backing = node_group.backing.as_deref();
    let backing = backing.ok_or_else(|| Fault::refused("the node group has no Auto Scaling group"))?;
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
    block.definition.as_ref().ok_or_else(Fault::no_definition)
}
