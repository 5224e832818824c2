//! Elastic Compute Service, API version 2014-05-26.

use serde_json::{Value, json};

use super::error::{Error, Result};
use super::fixtures::{self, CREATED, IMAGE, INSTANCE_TYPES, TEMPLATES};
use super::rpc::{Request, among, to_the_minute, to_the_second};
use super::{ess, paging};
use crate::cloud::{Exchange, GroupKey, GroupState, Machine, MachineState, Notice, World};

pub(super) fn answer(exchange: &Exchange, request: &Request) -> Result<Value> {
    match request.action {
        "DescribeInstanceTypes" => instance_types(exchange, request),
        "DescribeLaunchTemplates" => templates(exchange, request),
        "DescribeLaunchTemplateVersions" => template_versions(exchange, request),
        "DescribeInstances" => instances(exchange, request),
        "DescribeInstanceHistoryEvents" => events(exchange, request),
        _ => Err(Error::unknown_action()),
    }
}

/// The kubelet keeps a Node alive while some group holds its machine. So a machine that was attached by
/// hand is also held by a group that never exists, where it outlives its removal.
pub(super) fn keep_attached_running(world: &mut World) {
    let with_attached = world.groups.values().filter(|group| !ess::scaling(group).attached.is_empty());
    let attached: Vec<_> = with_attached.map(|it| (outside(it), ess::scaling(it).attached.clone())).collect();
    for (key, machines) in attached {
        let holder = world.entry(key);
        (holder.machines, holder.knobs.no_nodes) = (machines, true);
    }
}

fn outside(group: &GroupState) -> GroupKey {
    GroupKey { cluster: Some("outside".to_owned()), ..group.key.clone() }
}

fn instance_types(exchange: &Exchange, request: &Request) -> Result<Value> {
    let ids = request.params.list("InstanceTypes", 10)?;
    let views = INSTANCE_TYPES.iter().filter(|it| among(&ids, it.id)).map(|it| {
        json!({
            "InstanceTypeId": it.id,
            "InstanceTypeFamily": it.id.rsplit_once('.').map(|(family, _)| family),
            "CpuCoreCount": it.cpus,
            "MemorySize": f64::from(it.memory_gib),
            "GPUAmount": it.gpus,
            "GPUSpec": if it.gpus > 0 { "NVIDIA T4" } else { "" },
            "CpuArchitecture": it.architecture,
        })
    });
    let size = paging::size(request.params, "MaxResults", 1600, 1600)?;
    paging::by_token(exchange, request.params, size, &["InstanceTypes", "InstanceType"], views)
}

fn templates(exchange: &Exchange, request: &Request) -> Result<Value> {
    request.region()?;
    let params = request.params;
    let (ids, names) = (params.list("LaunchTemplateId", 100)?, params.list("LaunchTemplateName", 100)?);
    let views = TEMPLATES.iter().filter(|it| among(&ids, it.id) && among(&names, it.name)).map(|it| {
        json!({
            "LaunchTemplateId": it.id,
            "LaunchTemplateName": it.name,
            "DefaultVersionNumber": 1,
            "LatestVersionNumber": it.versions.len(),
            "CreateTime": CREATED,
        })
    });
    paging::by_number(exchange, params, 50, &["LaunchTemplateSets", "LaunchTemplateSet"], views)
}

fn template_versions(exchange: &Exchange, request: &Request) -> Result<Value> {
    request.region()?;
    let params = request.params;
    let template = match (params.get("LaunchTemplateId"), params.get("LaunchTemplateName")) {
        (None, Some(name)) => (TEMPLATES.into_iter().find(|it| it.name == name))
            .ok_or_else(|| Error::not_found("InvalidLaunchTemplate.NotFound", name))?,
        _ => fixtures::template(params.text("LaunchTemplateId")?)?,
    };
    let numbers = params.list("LaunchTemplateVersion", 100)?;
    if numbers.iter().any(|number| number.parse::<u32>().is_err()) {
        return Err(Error::invalid("LaunchTemplateVersion"));
    }
    let only_default = params.optional("DefaultVersion")?.unwrap_or(false);
    let detailed = params.optional("DetailFlag")?.unwrap_or(true);
    let found = (1..).zip(template.versions);
    let found =
        found.filter(|&(it, _): &(u32, _)| among(&numbers, &it.to_string()) && (it == 1 || !only_default));
    let views = found.map(|(number, kind)| {
        json!({
            "LaunchTemplateId": template.id,
            "LaunchTemplateName": template.name,
            "VersionNumber": number,
            "DefaultVersion": number == 1,
            "CreateTime": CREATED,
            "LaunchTemplateData": detailed.then(|| json!({"InstanceType": kind.id, "ImageId": IMAGE})),
        })
    });
    paging::by_number(exchange, params, 50, &["LaunchTemplateVersionSets", "LaunchTemplateVersionSet"], views)
}

fn instances(exchange: &Exchange, request: &Request) -> Result<Value> {
    request.region()?;
    let params = request.params;
    let ids = params.json_list("InstanceIds", 100)?;
    let mut views = Vec::new();
    for group in exchange.world.readable().filter(|group| request.reaches(&group.key)) {
        let attached = &ess::scaling(group).attached;
        let launched = group.machines.iter().filter(|machine| !ess::scaling(group).is_attached(&machine.id));
        let found = launched.chain(attached).filter(|machine| among(&ids, &machine.id));
        let found = found.filter(|machine| params.allows("LockReason", lock(machine).unwrap_or_default()));
        views.extend(found.map(|machine| instance(group, machine)));
    }
    let path = ["Instances", "Instance"];
    if params.get("MaxResults").or(params.get("NextToken")).is_some() {
        return paging::by_token(
            exchange,
            params,
            paging::size(params, "MaxResults", 10, 100)?,
            &path,
            views,
        );
    }
    paging::by_number(exchange, params, 100, &path, views)
}

fn instance(group: &GroupState, machine: &Machine) -> Value {
    let launch = &ess::scaling(group).launches[&machine.id];
    let (kind, address) = (launch.source.instance_type(), machine.address.to_string());
    let tags: Vec<_> = launch.tags.iter().map(|(key, it)| json!({"TagKey": key, "TagValue": it})).collect();
    json!({
        "InstanceId": machine.id,
        "RegionId": group.key.region,
        "ZoneId": machine.zone,
        "Status": match machine.state {
            MachineState::Booting => "Starting",
            MachineState::Terminating => "Stopping",
            _ if machine.healthy => "Running",
            _ => "Stopped",
        },
        "InstanceType": kind.id,
        "Cpu": kind.cpus,
        "Memory": kind.memory_gib * 1024,
        "GPUAmount": kind.gpus,
        "CreationTime": to_the_minute(machine.born),
        "OperationLocks": {"LockReason": Vec::from_iter(lock(machine).map(|it| json!({"LockReason": it})))},
        "VpcAttributes": {"PrivateIpAddress": {"IpAddress": [address]}},
        "NetworkInterfaces": {"NetworkInterface": [{"Type": "Primary", "PrimaryIpAddress": address}]},
        "Tags": (!tags.is_empty()).then(|| json!({"Tag": tags})),
    })
}

fn lock(machine: &Machine) -> Option<&'static str> {
    (machine.notice == Some(Notice::Spot)).then_some("Recycling")
}

/// Every machine has an event of billing, which stops none.
fn events(exchange: &Exchange, request: &Request) -> Result<Value> {
    request.region()?;
    let is_wanted = among(&request.params.list("InstanceEventCycleStatus", 7)?, "Scheduled");
    let groups = exchange.world.readable().filter(|group| is_wanted && request.reaches(&group.key));
    let views = groups.flat_map(|group| &group.machines).map(|machine| {
        let (kind, at) = match machine.notice {
            Some(Notice::Maintenance(at)) => ("SystemMaintenance.Reboot", at),
            _ => ("InstanceExpiration.Stop", machine.born),
        };
        json!({
            "EventId": machine.id.replace("i-", "e-"),
            "InstanceId": machine.id,
            "EventType": {"Name": kind},
            "EventCycleStatus": {"Name": "Scheduled"},
            "NotBefore": to_the_second(at),
        })
    });
    let size = paging::size(request.params, "MaxResults", 10, 100)?;
    paging::by_token(
        exchange,
        request.params,
        size,
        &["InstanceSystemEventSet", "InstanceSystemEventType"],
        views,
    )
}
