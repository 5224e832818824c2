//! An Auto Scaling group, in the model's terms.

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types::{AutoScalingGroup, DeletionProtection, Instance};

use super::redefine::Present;
use super::{state, template, undrained};
use crate::api::{Finding, Reason};
use crate::cloud::Subject;
use crate::cloud::aws::account_of;
use crate::model::{
    Balancer, Bounds, Fault, Group, Limits, Machine, Native, Obstacle, Phase, ProviderId, UNPROPAGATED,
};

const REMOVALS_PER_CALL: usize = 100;

fn incomplete(field: &str) -> Fault {
    Fault::unreachable(format!("DescribeAutoScalingGroups: the reply has no {field}"))
}

pub fn group(described: &AutoScalingGroup, region: &str) -> Result<Group, Fault> {
    let count = |value: Option<i32>, field| {
        value.and_then(|it| u32::try_from(it).ok()).ok_or_else(|| incomplete(field))
    };
    let name = described.auto_scaling_group_name().unwrap_or_default();
    let account = described.auto_scaling_group_arn().and_then(account_of);
    let account = account.ok_or_else(|| incomplete("AutoScalingGroupARN"))?;
    let machines = described.instances().iter().filter(|instance| !state::is_warm(instance)).map(machine);
    let mut machines = machines.collect::<Result<Vec<_>, _>>()?;
    machines.sort_by(|one, other| one.provider_id.cmp(&other.provider_id));
    let tags = described.tags().iter().filter_map(|tag| {
        let value = tag.value().unwrap_or_default();
        let value =
            if tag.propagate_at_launch == Some(false) { unpropagated(value) } else { value.to_owned() };
        Some((tag.key.clone()?, value))
    });
    let rebalances = described.availability_zones().len() > 1 && !is_suspended(described, "AZRebalance");
    let protected = described.deletion_protection() == Some(&DeletionProtection::PreventAllDeletion);

    let mut group = Group {
        account: account.to_owned(),
        ids: vec![format!("aws/{account}/{region}/{name}")],
        autoscaler_aliases: vec![name.to_owned()],
        target: count(described.desired_capacity, "DesiredCapacity")?,
        bounds: Some(Bounds { min: count(described.min_size, "MinSize")?, max: count(described.max_size, "MaxSize")? }),
        machines,
        obstacle: obstacle(described).map(Obstacle::Barred),
        rebalancing: rebalances.then(|| {
            "AZRebalance is on, so AWS may replace machines with no drain; suspend that process to prevent it.".to_owned()
        }),
        undrained: undrained::settings(described),
        deletion_protection: protected.then(|| "The group has deletion protection".to_owned()),
        tags: tags.collect(),
        limits: Limits { removal_batch: REMOVALS_PER_CALL, ..Limits::default() },
        native: Native::new(Present::of(described)),
        ..Group::default()
    };
    if unit(described).is_some() {
        // AWS's numbers are not machines, so they must not pass for a count.
        (group.target, group.bounds) = (group.filled(), None);
    }
    Ok(group)
}

pub fn unpropagated(value: &str) -> String {
    format!("{value}{UNPROPAGATED}")
}

fn machine(instance: &Instance) -> Result<Machine, Fault> {
    // Left out of the list, it would seem to be gone.
    let id = instance.instance_id().filter(|id| !id.is_empty()).ok_or_else(|| incomplete("InstanceId"))?;
    let zone = instance.availability_zone().filter(|zone| !zone.is_empty());
    let zone = zone.ok_or_else(|| incomplete("AvailabilityZone"))?;
    let phase = state::phase(instance);
    Ok(Machine {
        provider_id: ProviderId(format!("aws:///{zone}/{id}")),
        name: id.to_owned(),
        zone: zone.to_owned(),
        phase: phase.unwrap_or(Phase::Joining),
        state: state::words(instance),
        protected: instance.protected_from_scale_in == Some(true) || phase.is_none(),
        outlives_group: state::is_detaching(instance),
        outdated: false,
        incarnation: None,
    })
}

pub fn is_suspended(described: &AutoScalingGroup, process: &str) -> bool {
    described.suspended_processes().iter().any(|suspended| suspended.process_name() == Some(process))
}

/// What the group's sizes count, if that is not machines.
fn unit(described: &AutoScalingGroup) -> Option<&str> {
    let planned = template::overrides(described).iter().filter_map(|it| it.weighted_capacity());
    let mut weights = planned.chain(described.instances().iter().filter_map(Instance::weighted_capacity));
    let unit = described.desired_capacity_type().filter(|&unit| unit != "units");
    unit.or(weights.any(|weight| weight != "1").then_some("instance weights"))
}

fn obstacle(described: &AutoScalingGroup) -> Option<Finding> {
    // A group has a status only while it is being deleted.
    if let Some(status) = described.status() {
        return Some(Finding::new(Reason::Deleting, format!("AWS says of the group: {status}.")));
    }
    let message = format!(
        "The group is sized by {} and not by machines, so it is never resized. Set management: Observe.",
        unit(described)?
    );
    Some(Finding::new(Reason::GroupNotResizable, message))
}

/// AWS deletes such a group only by force, and a group that is emptied fills its warm pool.
pub fn warm_pool(described: &AutoScalingGroup) -> Option<String> {
    let has_one = described.warm_pool_configuration().is_some() || described.warm_pool_size() > Some(0);
    has_one.then(|| "The group has a warm pool, which keeps AWS from deleting it".to_owned())
}

pub fn other_operator(described: &AutoScalingGroup) -> Option<Finding> {
    let principal = described.operator()?.principal()?;
    let message = format!("The group takes changes only from {principal}. Set management: Observe.");
    Some(Finding::new(Reason::GroupNotResizable, message))
}

pub fn balancers(described: &AutoScalingGroup, subject: &Subject) -> Vec<Balancer> {
    let wanted = subject.block.names().load_balancers();
    let sources = described.traffic_sources().iter().filter_map(|source| source.identifier());
    let attached: BTreeSet<_> =
        described.target_group_arns().iter().map(String::as_str).chain(sources).collect();
    let ours =
        attached.into_iter().filter(|&arn| wanted.contains(&arn) || subject.owned_balancers.contains(arn));
    ours.map(|arn| Balancer { name: arn.to_owned(), complete: true, address: None }).collect()
}
