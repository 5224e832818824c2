//! EC2, API version 2016-11-15: a few instance types, and the instances and launch templates of groups.

use axum::response::Response;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::id::uuid;
use super::query::Params;
use super::signature::Caller;
use super::{autoscaling, xml};
use crate::cloud::{Exchange, Machine, World, serial};

pub(super) fn answer(exchange: &Exchange, caller: &Caller, action: &str, params: &Params) -> Response {
    let answer = match (action, params.get("Version")) {
        ("DescribeInstanceTypes", Some("2016-11-15")) => {
            let types: Result<Value> =
                params.ec2_list("InstanceType").into_iter().map(instance_type).collect();
            types.map(|types| json!({"instanceTypeSet": types}))
        }
        ("DescribeLaunchTemplateVersions", Some("2016-11-15")) => {
            template_versions(exchange.world, caller, params)
        }
        ("DescribeInstances", Some("2016-11-15")) => instances(exchange, caller, params),
        ("DescribeSubnets", Some("2016-11-15")) => {
            let subnet = |id| json!({"subnetId": id, "availabilityZone": autoscaling::zones_of_subnets(&caller.region, [id])[0]});
            Ok(json!({"subnetSet": Value::from_iter(params.ec2_list("SubnetId").into_iter().map(subnet))}))
        }
        _ => Err(Error::invalid_action(action)),
    };
    answer.map_or_else(Error::into_ec2_xml, |mut body| {
        body["requestId"] = uuid(serial()).into();
        xml::document_of("item", &format!("{action}Response"), &body)
    })
}

fn instances(exchange: &Exchange, caller: &Caller, params: &Params) -> Result<Value> {
    let invalid = |message| Error::new(400, "InvalidParameterValue", message);
    let filters = params.ec2_structures("Filter");
    if filters.iter().any(|filter| filter.get("Name") != Some("instance-id")) {
        return Err(invalid("The filter is invalid"));
    }
    let filters: Vec<_> = filters.iter().map(|filter| filter.ec2_list("Value")).collect();
    if filters.concat().len() > 200 {
        let message = "The maximum number of filter values specified on a single call is 200";
        return Err(Error::new(400, "FilterLimitExceeded", message));
    }
    let groups = exchange.world.readable().filter(|group| autoscaling::is_callers(group, caller));
    let machines = groups.flat_map(|group| &group.machines);
    let found = machines.filter(|machine| filters.iter().all(|ids| ids.contains(&machine.id.as_str())));
    let limit @ 5..=1000 = params.optional("MaxResults")?.unwrap_or(1000) else {
        return Err(invalid("MaxResults must be between 5 and 1000"));
    };
    let page = exchange.page(found, params.get("NextToken"), limit);
    let (machines, next) = page.ok_or_else(|| invalid("The token is invalid"))?;
    let reservations = machines.into_iter().map(|machine| json!({"instancesSet": [instance(machine)]}));
    Ok(json!({"reservationSet": reservations.collect::<Value>(), "nextToken": next}))
}

/// `launchTime` is the last start. Only the first interface's attachment tells of the birth.
fn instance(machine: &Machine) -> Value {
    json!({
        "instanceId": machine.id,
        "instanceState": {"code": 16, "name": "running"},
        "launchTime": Timestamp::now() - machine.since.elapsed(),
        "privateIpAddress": machine.address,
        "networkInterfaceSet": [{
            "attachment": {"deviceIndex": 0, "networkCardIndex": 0, "attachTime": machine.born},
            "privateIpAddress": machine.address,
            "privateIpAddressesSet": [{"privateIpAddress": machine.address, "primary": true}],
            "ipv6AddressesSet": [],
        }],
    })
}

pub(super) fn is_arm(name: &str) -> bool {
    instance_type(name).is_ok_and(|it| it["processorInfo"]["supportedArchitectures"][0] == "arm64")
}

fn instance_type(name: &str) -> Result<Value> {
    let (cpus, memory, architecture, gpu) = match name {
        "m6i.large" => (2, 8192, "x86_64", None),
        "m6i.xlarge" => (4, 16384, "x86_64", None),
        "g5g.xlarge" => (4, 8192, "arm64", Some("T4g")),
        _ => {
            let message = format!("The following supplied instance types do not exist: [{name}]");
            return Err(Error::new(400, "InvalidInstanceType", message));
        }
    };
    Ok(json!({
        "instanceType": name,
        "vCpuInfo": {"defaultVCpus": cpus},
        "memoryInfo": {"sizeInMiB": memory},
        "processorInfo": {"supportedArchitectures": [architecture]},
        "gpuInfo": gpu.map(|name| json!({"gpus": [{"name": name, "manufacturer": "NVIDIA", "count": 1}]})),
    }))
}

fn template_versions(world: &World, caller: &Caller, params: &Params) -> Result<Value> {
    let id: String = params.required("LaunchTemplateId")?;
    let group = autoscaling::user_of_template(world, caller, &id).ok_or_else(|| {
        let message = format!("The specified launch template, with template ID {id}, does not exist.");
        Error::new(400, "InvalidLaunchTemplateId.NotFound", message)
    })?;
    let versions = params.ec2_list("LaunchTemplateVersion").into_iter().map(|version| {
        json!({
            "launchTemplateId": id,
            "versionNumber": group.version_number(version),
            "launchTemplateData": {"instanceType": group.instance_type()},
        })
    });
    Ok(json!({"launchTemplateVersionSet": versions.collect::<Value>()}))
}
