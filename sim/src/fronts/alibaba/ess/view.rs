//! How groups, instances and activities look on the wire.

use serde_json::{Value, json};

use super::record::{Activity, Ending};
use super::state::{Version, capacity};
use super::{Source, id, scaling, tags};
use crate::cloud::{GroupState, Life, Machine, MachineState};
use crate::fronts::alibaba::fixtures::{IMAGE, InstanceType, VSWITCHES, VSwitch};
use crate::fronts::alibaba::rpc::{to_the_minute, to_the_second};

pub(super) fn group(group: &GroupState) -> Value {
    let scaling = scaling(group);
    let in_state = |state| capacity(group, |machine| lifecycle(group, machine) == state);
    let vswitches = vswitches(group);
    let overrides = group.knobs.weight.map(|weight| {
        [json!({"InstanceType": scaling.source.instance_type().id, "WeightedCapacity": weight})]
    });
    let mut view = json!({
        "ScalingGroupId": id(group),
        "ScalingGroupName": group.key.name,
        "RegionId": group.key.region,
        "GroupType": "ECS",
        "CreationTime": to_the_minute(group.created),
        "LifecycleState": match group.life {
            Life::Deleting => "Deleting",
            _ if scaling.inactive => "Inactive",
            _ => "Active",
        },
        "MinSize": group.min,
        "MaxSize": group.max,
        "EnableDesiredCapacity": !scaling.no_desired_capacity,
        "DesiredCapacity": (!scaling.no_desired_capacity).then(|| group.target()),
        "TotalCapacity": capacity(group, |_| true),
        "TotalInstanceCount": group.machines.len(),
        "ActiveCapacity": in_state("InService"),
        "ProtectedCapacity": in_state("Protected"),
        "PendingCapacity": in_state("Pending"),
        "RemovingCapacity": in_state("Removing"),
        "StandbyCapacity": in_state("Standby"),
        "InitCapacity": 0,
        "PendingWaitCapacity": 0,
        "RemovingWaitCapacity": in_state("Removing:Wait"),
        "StoppedCapacity": 0,
        "GroupDeletionProtection": group.knobs.deletion_protection,
        "SuspendedProcesses": (!scaling.suspended.is_empty()).then_some(&scaling.suspended),
        "SystemSuspended": scaling.system_suspended,
        "SpotInstanceRemedy": scaling.spot_remedy,
        "MaxInstanceLifetime": scaling.max_lifetime,
        "ScalingPolicy": "release",
        "VpcId": vswitches.first().map(|it| it.vpc),
        "VSwitchId": vswitches.first().map(|it| it.id),
        "VSwitchIds": vswitches.iter().map(|it| it.id).collect::<Vec<_>>(),
        "LoadBalancerIds": group.load_balancers,
        "LaunchTemplateOverrides": overrides,
        "Tags": group.tags.iter().map(|tag| tags::view(group, tag)).collect::<Vec<_>>(),
    });
    scaling.settings.iter().for_each(|(name, value)| view[name] = value.clone());
    match scaling.source {
        _ if scaling.lacks_source => {}
        Source::Configuration(_) => view["ActiveScalingConfigurationId"] = configuration_id(group).into(),
        Source::Template(template, version) => {
            view["LaunchTemplateId"] = template.id.into();
            view["LaunchTemplateVersion"] = match version {
                Version::Default => "Default".into(),
                Version::Latest => "Latest".into(),
                Version::Number(number) => number.to_string().into(),
            };
        }
    }
    view
}

pub(super) fn vswitches(group: &GroupState) -> Vec<&'static VSwitch> {
    let first_in = |zone: &String| VSWITCHES.into_iter().find(|it| it.zone(&group.key.region) == *zone);
    scaling(group).vswitches.clone().unwrap_or_else(|| group.zones().iter().filter_map(first_in).collect())
}

pub(super) fn instance(group: &GroupState, machine: &Machine) -> Value {
    let scaling = scaling(group);
    let (launch, attached) = (&scaling.launches[&machine.id], scaling.is_attached(&machine.id));
    let activity = scaling.activities.iter().find(|activity| activity.created.contains(&machine.id));
    let mut view = json!({
        "InstanceId": machine.id,
        "ScalingGroupId": id(group),
        "ZoneId": machine.zone,
        "LifecycleState": lifecycle(group, machine),
        "HealthStatus": if machine.healthy { "Healthy" } else { "Unhealthy" },
        "CreationType": match attached {
            true if scaling.calls_attached_managed => "Managed",
            true => "Attached",
            false => "AutoCreated",
        },
        "Entrusted": !attached || scaling.entrusts_attached,
        "CreationTime": to_the_minute(launch.at),
        "CreatedTime": to_the_second(launch.at),
        "WeightedCapacity": group.knobs.weight,
        "ScalingActivityId": activity.map(|activity| &activity.id),
    });
    match launch.source {
        _ if attached => {}
        Source::Configuration(_) => view["ScalingConfigurationId"] = configuration_id(group).into(),
        Source::Template(template, version) => {
            view["LaunchTemplateId"] = template.id.into();
            view["LaunchTemplateVersion"] = version.number(template).to_string().into();
        }
    }
    view
}

fn lifecycle(group: &GroupState, machine: &Machine) -> &'static str {
    match machine.state {
        MachineState::Booting => "Pending",
        MachineState::Running if machine.protected => "Protected",
        MachineState::Running => "InService",
        MachineState::Standby => "Standby",
        MachineState::Terminating if group.hooks.holds(&machine.id) => "Removing:Wait",
        MachineState::Terminating => "Removing",
    }
}

pub(super) fn activity(group: &GroupState, activity: &Activity) -> Value {
    let done = activity.ended.is_some();
    let error = activity.error.filter(|_| done);
    // One that succeeds in part has its causes only in the list.
    let whole_error = error.filter(|_| activity.ending != Ending::Warning);
    let destroyed: Vec<_> =
        activity.removed.iter().filter(|id| done && !scaling(group).is_attached(id)).collect();
    json!({
        "ScalingActivityId": activity.id,
        "ScalingGroupId": id(group),
        "Description": activity.description,
        "StartTime": to_the_minute(activity.started),
        "EndTime": activity.ended.map(to_the_minute),
        "Progress": if done { 100 } else { 0 },
        "StatusCode": if done { activity.ending.status() } else { "InProgress" },
        "StatusMessage": whole_error.map(|(_, message)| message),
        "ErrorCode": whole_error.map(|(code, _)| code),
        "ErrorMessage": whole_error.map(|(_, message)| message),
        "ErrorMessages": error.map(|(code, message)| {
            [json!({"Code": code, "Message": message, "FailedInstanceIds": activity.failed})]
        }),
        "ScalingInstanceNumber": activity.created.len() + activity.removed.len(),
        "CreatedCapacity": activity.created.len(),
        "CreatedInstances": activity.created,
        "DestroyedCapacity": destroyed.len(),
        "DestroyedInstances": destroyed,
    })
}

/// The activity that keeps a busy or upgrading group occupied.
pub(super) fn foreign_activity(group: &GroupState) -> Option<Value> {
    let upgrading = group.knobs.surge > 0;
    (upgrading || group.knobs.busy).then(|| {
        json!({
            "ScalingActivityId": format!("asa-bp2{:017x}", group.serial),
            "ScalingGroupId": id(group),
            "Description": if upgrading { "Refresh instances" } else { "Execute a scaling rule" },
            "InstanceRefreshTaskId": upgrading.then(|| refresh_id(group)),
            "StartTime": to_the_minute(group.created),
            "Progress": 0,
            "StatusCode": "InProgress",
        })
    })
}

pub(super) fn configuration(group: &GroupState, kind: &InstanceType) -> Value {
    json!({
        "ScalingConfigurationId": configuration_id(group),
        "ScalingGroupId": id(group),
        "LifecycleState": "Active",
        "InstanceType": kind.id,
        "InstanceTypes": [kind.id],
        "ImageId": IMAGE,
        "CreationTime": to_the_minute(group.created),
    })
}

pub(super) fn configuration_id(group: &GroupState) -> String {
    format!("asc-bp1{:017x}", group.serial)
}

pub(super) fn refresh_id(group: &GroupState) -> String {
    format!("ir-{:x}", group.serial)
}
