//! The shapes that Auto Scaling answers with.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Asg, Template, asg, name, uuid};
use crate::cloud::{Activity, Change, GroupState, LaunchFailure, Life, Machine, MachineState};
use crate::fronts::Kind;

pub(super) fn group(group: &GroupState, with_instances: bool) -> Value {
    let (asg, name, zones) = (asg(group), name(group), group.zones());
    // EKS makes room for an update by raising the size. An instance refresh leaves it alone.
    let surge = if group.key.kind == Kind::Eks { group.knobs.surge } else { 0 };
    let warm = asg.warm.iter().map(|id| {
        json!({
            "InstanceId": id,
            "AvailabilityZone": zones.first(),
            "LifecycleState": "Warmed:Stopped",
            "HealthStatus": "Healthy",
            "ProtectedFromScaleIn": false,
        })
    });
    let instances = group.machines.iter().map(|machine| instance(group, &asg, machine)).chain(warm);
    let tags = tags(group).into_iter().map(|(key, value)| {
        json!({
            "ResourceId": name,
            "ResourceType": "auto-scaling-group",
            "PropagateAtLaunch": !asg.unpropagated.contains(&key),
            "Key": key,
            "Value": value,
        })
    });
    let suspended =
        asg.suspended.iter().map(|it| json!({"ProcessName": it, "SuspensionReason": "User suspended"}));
    let traffic = group.load_balancers.iter().map(|arn| json!({"Identifier": arn, "Type": "elbv2"}));
    let mixed = group.knobs.weight.map(|weight| {
        json!({"LaunchTemplate": {
            "LaunchTemplateSpecification": template(&asg.template),
            "Overrides": [{"InstanceType": asg.instance_type(), "WeightedCapacity": weight.to_string()}]}})
    });
    let share = |name: &str| {
        asg.settings.get(&format!("MixedInstancesPolicy.InstancesDistribution.{name}")).map(String::as_str)
    };
    let mixed = mixed.or(asg.overrides.as_ref().map(|types| json!({
    "LaunchTemplate": {
        "LaunchTemplateSpecification": template(&asg.template),
        "Overrides": Value::from_iter(types.iter().map(|name| json!({"InstanceType": name}))),
    },
    "InstancesDistribution": {
        "OnDemandAllocationStrategy": "prioritized",
        "OnDemandBaseCapacity": share("OnDemandBaseCapacity").unwrap_or("0"),
        "OnDemandPercentageAboveBaseCapacity": share("OnDemandPercentageAboveBaseCapacity").unwrap_or("100"),
        "SpotAllocationStrategy": share("SpotAllocationStrategy").unwrap_or("lowest-price"),
    },
})));
    json!({ "AutoScalingGroupName": name,
        "AutoScalingGroupARN": arn(group, "autoScalingGroup"),
        "LaunchTemplate": mixed.is_none().then(|| template(&asg.template)),
        "MixedInstancesPolicy": mixed,
        "MinSize": group.min,
        "MaxSize": group.max + surge,
        "DesiredCapacity": group.target() + surge,
        "DesiredCapacityType": asg.capacity_type,
        "DefaultCooldown": 300,
        "AvailabilityZones": zones,
        "VPCZoneIdentifier": asg.subnets,
        "HealthCheckType": asg.settings.get("HealthCheckType").map_or("EC2", String::as_str),
        "HealthCheckGracePeriod": asg.settings.get("HealthCheckGracePeriod").map_or("0", String::as_str),
        "CapacityRebalance": asg.settings.get("CapacityRebalance"),
        "CreatedTime": group.created,
        "Instances": with_instances.then(|| instances.collect::<Value>()),
        "SuspendedProcesses": suspended.collect::<Value>(),
        "Tags": tags.collect::<Value>(),
        "TargetGroupARNs": group.load_balancers,
        "TrafficSources": traffic.collect::<Value>(),
        "Status": (group.life == Life::Deleting).then_some("Delete in progress"),
        "WarmPoolConfiguration": (!asg.warm.is_empty()).then(|| json!({"MinSize": 0, "PoolState": "Stopped"})),
        "WarmPoolSize": (!asg.warm.is_empty()).then_some(asg.warm.len()),
        "DeletionProtection": group.knobs.deletion_protection.then_some("prevent-all-deletion"),
        "Operator": asg.operator.as_ref().map(|principal| json!({"Principal": principal})),
    })
}

pub(in crate::fronts::aws) fn tags(group: &GroupState) -> BTreeMap<String, String> {
    let Some(cluster) = &group.key.cluster else { return group.tags.clone() };
    let mut tags = asg(group).backing_tags;
    tags.extend([
        ("eks:cluster-name".into(), cluster.clone()),
        ("eks:nodegroup-name".into(), group.key.name.clone()),
        ("k8s.io/cluster-autoscaler/enabled".into(), "true".into()),
        (format!("k8s.io/cluster-autoscaler/{cluster}"), "owned".into()),
        (format!("kubernetes.io/cluster/{cluster}"), "owned".into()),
    ]);
    tags
}

fn instance(group: &GroupState, asg: &Asg, machine: &Machine) -> Value {
    let state = match machine.state {
        MachineState::Booting => "Pending",
        MachineState::Running => "InService",
        MachineState::Standby => "Standby",
        MachineState::Terminating if asg.retains => "Terminating:Retained",
        MachineState::Terminating if group.knobs.hold_terminations || group.hooks.holds(&machine.id) => {
            "Terminating:Wait"
        }
        MachineState::Terminating => "Terminating",
    };
    json!({
        "InstanceId": machine.id,
        "InstanceType": asg.instance_type(),
        "AvailabilityZone": machine.zone,
        "LifecycleState": state,
        "HealthStatus": if machine.healthy { "Healthy" } else { "Unhealthy" },
        "LaunchTemplate": asg.launched_from.get(&machine.id).map(template),
        "ProtectedFromScaleIn": machine.protected,
        "WeightedCapacity": group.knobs.weight.map(|weight| weight.to_string()),
    })
}

fn template(template: &Template) -> Value {
    json!({"LaunchTemplateId": template.id, "LaunchTemplateName": template.name, "Version": template.version})
}

pub(super) fn policy(group: &GroupState, policy: &str, enabled: bool) -> Value {
    json!({
        "AutoScalingGroupName": name(group),
        "PolicyName": policy,
        "PolicyARN": format!("{}:policyName/{policy}", arn(group, "scalingPolicy")),
        "PolicyType": "TargetTrackingScaling",
        "TargetTrackingConfiguration": {
            "PredefinedMetricSpecification": {"PredefinedMetricType": "ASGAverageCPUUtilization"},
            "TargetValue": 60.0,
        },
        "Enabled": enabled,
    })
}

pub(super) fn scheduled_action(group: &GroupState) -> Value {
    json!({
        "AutoScalingGroupName": name(group),
        "ScheduledActionName": "mornings",
        "ScheduledActionARN": format!("{}:scheduledActionName/mornings", arn(group, "scheduledUpdateGroupAction")),
        "Recurrence": "0 8 * * *",
        "DesiredCapacity": group.max,
    })
}

pub(super) fn capacity_block_action(group: &GroupState, at: Timestamp) -> Value {
    json!({
        "AutoScalingGroupName": name(group),
        "ScheduledActionName": "Amazon EKS Node Group Capacity Scaledown Before Reservation End",
        "StartTime": at,
        "DesiredCapacity": 0,
    })
}

pub(super) fn activity(group: &GroupState, activity: &Activity) -> Value {
    let progress = |id, during| match group.machine(id) {
        Some(machine) if machine.state == during => "InProgress",
        _ => "Successful",
    };
    let (description, status, message) = match &activity.change {
        Change::Launch(id) => {
            (format!("Launching a new EC2 instance: {id}"), progress(id, MachineState::Booting), None)
        }
        Change::Terminate(id) => {
            (format!("Terminating EC2 instance: {id}"), progress(id, MachineState::Terminating), None)
        }
        Change::LaunchFailed(failure) => {
            let message = launch_failure(*failure);
            (format!("Launching a new EC2 instance.  Status Reason: {message}"), "Failed", Some(message))
        }
    };
    let ended = status != "InProgress";
    json!({
        "ActivityId": uuid(activity.serial),
        "AutoScalingGroupName": name(group),
        "AutoScalingGroupARN": arn(group, "autoScalingGroup"),
        "Description": description,
        "Cause": format!("At {:.0} the desired and the actual capacity differed.", activity.at),
        "StartTime": activity.at,
        "EndTime": ended.then_some(activity.at),
        "StatusCode": status,
        "StatusMessage": message,
        "Progress": if ended { 100 } else { 30 },
    })
}

pub(in crate::fronts::aws) fn launch_failure(failure: LaunchFailure) -> &'static str {
    match failure {
        LaunchFailure::Quota => {
            "You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance \
             bucket that the specified instance type belongs to. Launching EC2 instance failed."
        }
        LaunchFailure::NoCapacity => {
            "We currently do not have sufficient m6i.large capacity in the Availability Zone you requested. \
             Launching EC2 instance failed."
        }
    }
}

fn arn(group: &GroupState, resource: &str) -> String {
    let (region, account, id) = (&group.key.region, &group.key.account, uuid(group.serial));
    format!("arn:aws:autoscaling:{region}:{account}:{resource}:{id}:autoScalingGroupName/{}", name(group))
}
