//! A node group and its backing group, in the model's terms.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_sdk_autoscaling::types::AutoScalingGroup;
use aws_sdk_eks::types::{CapacityTypes, Nodegroup, NodegroupStatus as Status};

use super::{capacity_block, definition, health, upgrade};
use crate::api::block::eks::Eks;
use crate::api::{Finding, Reason};
use crate::cloud::Query;
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::send_unless;
use crate::cloud::aws::triggers::Triggers;
use crate::cloud::aws::{account_of, asg};
use crate::model::{Bounds, Fault, Group, Lookup, Native, Obstacle, Reading, SPOT};

pub(super) const NOT_FOUND: &str = "ResourceNotFoundException";
/// EKS refuses a `maxSize` of zero.
pub(super) const LOWEST_MAX: u32 = 1;

/// What EKS says of a node group. It is kept with a [`Group`], for the write that rests on it.
#[derive(Clone)]
pub struct NodeGroup {
    /// The name of its backing group.
    pub backing: Option<String>,
    pub described: Nodegroup,
    /// The desired size and the bounds as EKS believes them to be.
    pub(super) believed: (u32, Bounds),
    block: Eks,
    account: String,
    has_own_update: bool,
}

pub async fn describe(client: &Client, block: &Eks) -> Result<Option<NodeGroup>, Fault> {
    // A read that began before our update says nothing about its end.
    let follows_own_update = client.own_updates.is_running(block);
    let request = client.services().await.eks.describe_nodegroup();
    let request = request.cluster_name(&block.cluster).nodegroup_name(&block.node_group);
    let Some(reply) = send_unless(NOT_FOUND, "DescribeNodegroup", request.send()).await? else {
        return Ok(None);
    };
    let mut node_group = (reply.nodegroup.and_then(|described| NodeGroup::new(block, described)))
        .ok_or_else(|| Fault::unreachable("DescribeNodegroup: the reply is incomplete"))?;
    if follows_own_update && node_group.described.status() != Some(&Status::Updating) {
        client.own_updates.end(block);
    }
    node_group.has_own_update = client.own_updates.is_running(block);
    Ok(Some(node_group))
}

pub async fn missing(client: &Client, block: &Eks) -> Reading {
    client.missing(&format!("node group {} of cluster {}", block.node_group, block.cluster)).await
}

pub async fn found(
    client: &Client,
    query: &Query,
    mut node_group: NodeGroup,
    backing: &AutoScalingGroup,
    triggers: Triggers,
) -> Reading {
    let mut group = asg::observe(client, query, backing).await?;
    // An upgrade may have begun between the two reads, and its surge must not pass for drift.
    if group.target > node_group.believed.0 && node_group.described.status() != Some(&Status::Updating) {
        match describe(client, &node_group.block).await? {
            Some(newer) => node_group = newer,
            None => return missing(client, &node_group.block).await,
        }
    }
    // EKS puts cluster-autoscaler's discovery tag on every backing group, so here it is no evidence.
    group.autoscaler = capacity_block::evidence(triggers, &node_group.described, group.target);
    group.rebalancing = group.rebalancing.and(backing.auto_scaling_group_name().map(rebalancing));
    if let Some(wanted) = &node_group.block.definition {
        group.definition = definition::drift(&node_group.described, wanted);
        upgrade::vet(
            client,
            &node_group.block,
            &node_group.described,
            &query.subject.pace,
            &mut group.definition,
        )
        .await;
    }
    if query.subject.exports {
        group.export = definition::export(&node_group.described);
    }
    Ok(node_group.over(group, &client.region))
}

fn rebalancing(backing: &str) -> String {
    format!(
        "AZRebalance is on, so AWS may replace machines. EKS evicts their pods, but ends them after 15 minutes \
         whatever the disruption budgets say. To prevent it, suspend that process on the Auto Scaling group {backing}."
    )
}

/// A node group has no backing group at the two ends of its life. In between, someone has deleted that.
pub fn without_backing(client: &Client, node_group: NodeGroup) -> Reading {
    let status = node_group.described.status();
    if matches!(
        status,
        Some(Status::Creating | Status::CreateFailed | Status::Deleting | Status::DeleteFailed)
    ) {
        let (target, bounds) = node_group.believed;
        let group = Group { target, bounds: Some(bounds), ..Group::default() };
        return Ok(node_group.over(group, &client.region));
    }
    let name = &node_group.block.node_group;
    let message = format!("EKS still lists node group {name}, but its Auto Scaling group is gone");
    match node_group.block.definition {
        // It cannot be made again while EKS lists it.
        Some(_) => Err(Fault::refused(format!("{message}. Delete the node group, to have it made anew"))),
        None => Ok(Lookup::Missing { account: node_group.account, message }),
    }
}

impl NodeGroup {
    fn new(block: &Eks, described: Nodegroup) -> Option<Self> {
        let scaling = described.scaling_config()?;
        let count = |value: Option<i32>| u32::try_from(value?).ok();
        let bounds = Bounds { min: count(scaling.min_size)?, max: count(scaling.max_size)? };
        let backing = described.resources().and_then(|resources| resources.auto_scaling_groups().first());
        Some(Self {
            backing: backing.and_then(|backing| backing.name.clone()),
            believed: (count(scaling.desired_size)?, bounds),
            block: block.clone(),
            account: account_of(described.nodegroup_arn()?)?.to_owned(),
            has_own_update: false,
            described,
        })
    }

    /// Lays what EKS knows over the view of the backing group.
    fn over(self, mut group: Group, region: &str) -> Lookup {
        let Eks { cluster, node_group, .. } = &self.block;
        group.ids.insert(0, format!("eks/{}/{region}/{cluster}/{node_group}", self.account));
        group.account.clone_from(&self.account);
        group.limits.lowest_max = LOWEST_MAX;
        group.limits.repairs_nodes =
            self.described.node_repair_config().and_then(|it| it.enabled) == Some(true);
        health::report(&mut group, &self.described);
        group.obstacle = self.obstacle().or(group.obstacle);
        let is_spot = self.described.capacity_type() == Some(&CapacityTypes::Spot);
        group.undrained.extend(is_spot.then(|| SPOT.to_owned()));
        group.tags = self.tags(&group.tags);
        group.machine_type = self.described.instance_types().first().cloned().or(group.machine_type);
        group.version =
            self.described.version.clone().filter(|_| !definition::has_custom_image(&self.described));
        Lookup::Found(Arc::new(Group { native: Native::new(self), ..group }))
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let (reason, message) = match self.described.status()? {
            Status::Active | Status::Degraded => return None,
            Status::Creating => return Some(Obstacle::Busy("EKS is creating the node group.".to_owned())),
            Status::Deleting => (Reason::Deleting, "EKS is deleting the node group.".to_owned()),
            Status::Updating if self.has_own_update => {
                return Some(Obstacle::Busy("EKS is applying the last change.".to_owned()));
            }
            Status::Updating => (
                Reason::UpgradeInProgress,
                "EKS is updating the node group, and may add machines meanwhile. Changes wait for it."
                    .to_owned(),
            ),
            failed @ (Status::CreateFailed | Status::DeleteFailed) => {
                let issues = health::issues(&self.described, |_| true)
                    .unwrap_or_else(|| "EKS gives no reason".to_owned());
                let message =
                    format!("The node group is {failed} ({issues}). Mend that, and delete it in EKS.");
                (Reason::GroupUnhealthy, message)
            }
            unknown => (
                Reason::UpgradeInProgress,
                format!("The node group is {unknown}, which the operator does not know. Changes wait."),
            ),
        };
        Some(Obstacle::Barred(Finding::new(reason, message)))
    }

    /// A node group's tags reach no machine, so one counts only once the backing group has it too.
    fn tags(&self, of_backing: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let tags = self.described.tags().into_iter().flatten().map(|(key, value)| {
            let reaches_machines = of_backing.get(key) == Some(value);
            (key.clone(), if reaches_machines { value.clone() } else { asg::unpropagated(value) })
        });
        tags.collect()
    }
}
