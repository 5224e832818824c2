//! EC2, API version 2016-11-15: a few instance types, and the launch templates that groups use.

use axum::response::Response;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::query::{self, Params};
use super::signature::Caller;
use super::{autoscaling, uuid};
use crate::cloud::{World, serial};

pub(super) fn answer(world: &World, caller: &Caller, action: &str, params: &Params) -> Response {
    let answer = match (action, params.get("Version")) {
        ("DescribeInstanceTypes", Some("2016-11-15")) => {
            let types: Result<Value> = list(params, "InstanceType").map(instance_type).collect();
            types.map(|types| json!({"instanceTypeSet": types}))
        }
        ("DescribeLaunchTemplateVersions", Some("2016-11-15")) => template_versions(world, caller, params),
        _ => Err(Error::invalid_action(action)),
    };
    answer.map_or_else(Error::into_ec2_xml, |mut body| {
        body["requestId"] = uuid(serial()).into();
        query::document_of("item", &format!("{action}Response"), &body)
    })
}

fn list<'p>(params: &'p Params, name: &'p str) -> impl Iterator<Item = &'p str> {
    (1..).map_while(move |index| params.get(&format!("{name}.{index}")))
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
    let versions = list(params, "LaunchTemplateVersion").map(|version| {
        json!({
            "launchTemplateId": id,
            "versionNumber": group.version_number(version),
            "launchTemplateData": {"instanceType": group.instance_type()},
        })
    });
    Ok(json!({"launchTemplateVersionSet": versions.collect::<Value>()}))
}
