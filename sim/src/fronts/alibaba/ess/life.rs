//! Creating, enabling, modifying and deleting a group. Each checks everything before it changes anything.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::state::Version;
use super::{
    Error, Request, Result, Source, activity, apply_pauses, id, in_progress, remember, replay, resize,
    scaling, scaling_mut, tags, wrong_status,
};
use crate::cloud::{GroupKey, GroupState, World, serial};
use crate::fronts::Kind;
use crate::fronts::alibaba::fixtures::{self, VSwitch};
use crate::fronts::alibaba::rpc::Params;

const LARGEST_GROUP: u32 = 2000;

pub(super) fn create(world: &mut World, request: &Request) -> Result<Value> {
    let (region, params) = (request.region()?, request.params);
    for group in world.writable().filter(|group| request.reaches(&group.key)) {
        if let Some(reply) = replay(group, request)? {
            return Ok(reply);
        }
    }
    super::client_token(request)?;
    let name = name(params)?;
    let (min, max) = (params.required("MinSize")?, params.required("MaxSize")?);
    let desired = params.optional("DesiredCapacity")?;
    check_sizes(desired, min, max)?;
    let source = source(params, None)?;
    let vswitches = vswitches(params, None)?.ok_or_else(|| Error::missing("VSwitchIds"))?;
    let protection = params.optional("GroupDeletionProtection")?;
    let tags = tags::parse(params)?;
    let balancers = params.json_list("LoadBalancerIds", 5)?;
    balancers.iter().try_for_each(|id| fixtures::check_load_balancer(id))?;

    let settings = settings(params)?;
    let account = request.caller.account.clone();
    let group =
        world.entry(GroupKey { kind: Kind::Alibaba, account, region: region.into(), cluster: None, name });
    if group.exists() {
        let message = "The specified value of parameter \"ScalingGroupName\" is duplicated.";
        return Err(Error::new(400, "InvalidScalingGroupName.Duplicate", message));
    }
    group.set_zones(zones(region, &vswitches));
    group.create(desired.unwrap_or(min), min, max);
    group.knobs.deletion_protection = protection.unwrap_or(group.knobs.deletion_protection);
    group.load_balancers.extend(balancers);
    tags::put(group, &tags);
    let scaling = scaling_mut(group);
    (scaling.inactive, scaling.no_desired_capacity) = (true, desired.is_none());
    (scaling.source, scaling.lacks_source) = (source.unwrap_or_default(), source.is_none());
    scaling.vswitches = Some(vswitches);
    scaling.settings = settings;
    apply_pauses(group);
    let reply = json!({"ScalingGroupId": id(group)});
    remember(group, request, &reply);
    Ok(reply)
}

pub(super) fn enable(group: &mut GroupState, request: &Request) -> Result<Value> {
    if !scaling(group).inactive {
        return Err(wrong_status());
    }
    let source = source(request.params, present_source(group))?.ok_or_else(|| {
        let message = "An active scaling configuration or a launch template must be specified.";
        Error::new(400, "MissingActiveScalingConfiguration", message)
    })?;
    let scaling = scaling_mut(group);
    (scaling.source, scaling.lacks_source, scaling.inactive) = (source, false, false);
    apply_pauses(group);
    Ok(json!({}))
}

pub(super) fn modify(group: &mut GroupState, request: &Request) -> Result<Value> {
    let params = request.params;
    let min = params.optional("MinSize")?.unwrap_or(group.min);
    let max = params.optional("MaxSize")?.unwrap_or(group.max);
    let desired = params.optional("DesiredCapacity")?;
    let disable = params.optional("DisableDesiredCapacity")?.unwrap_or(false);
    let had_desired = !scaling(group).no_desired_capacity;
    if desired.is_some() {
        resize::check_no_rule(group)?;
        if disable || (!had_desired && scaling(group).variant.refuses_desired_capacity) {
            return Err(Error::invalid("DesiredCapacity"));
        }
    }
    if disable && activity::any_running(group) {
        return Err(in_progress());
    }
    // New bounds must hold a desired capacity, but they move the size of a group that has none.
    let desired = desired.or((had_desired && !disable).then(|| group.target()));
    check_sizes(desired, min, max)?;
    let source = source(params, present_source(group))?;
    let vswitches = vswitches(params, super::view::vswitches(group).first().map(|it| it.vpc))?;
    let protection = params.optional("GroupDeletionProtection")?;

    let settings = settings(params)?;
    scaling_mut(group).settings.extend(settings);
    (group.min, group.max) = (min, max);
    group.set_target(desired.unwrap_or(group.target().clamp(min, max)));
    group.knobs.deletion_protection = protection.unwrap_or(group.knobs.deletion_protection);
    if let Some(vswitches) = vswitches {
        // The core counts machines by zone, so a zone stays while it has any.
        let mut zones = zones(&group.key.region, &vswitches);
        zones.extend(group.machines.iter().map(|machine| machine.zone.clone()));
        zones.sort();
        zones.dedup();
        group.parts[0].zones = zones;
        scaling_mut(group).vswitches = Some(vswitches);
    }
    let scaling = scaling_mut(group);
    (scaling.no_desired_capacity, scaling.system_suspended) = (desired.is_none(), false);
    (scaling.source, scaling.lacks_source) = (source.unwrap_or_default(), source.is_none());
    apply_pauses(group);
    Ok(json!({}))
}

pub(super) fn delete(group: &mut GroupState, request: &Request) -> Result<Value> {
    let force = request.params.optional("ForceDelete")?.unwrap_or(false);
    if group.knobs.deletion_protection {
        let message = "The scaling group has deletion protection enabled.";
        return Err(Error::new(400, "OperationDenied.DeletionProtection", message));
    }
    if !force && !group.machines.is_empty() {
        return Err(Error::new(400, "InstanceInUse", "The scaling group still has ECS instances."));
    }
    if !force && activity::any_running(group) {
        return Err(in_progress());
    }
    group.delete();
    Ok(json!({}))
}

fn settings(params: &Params) -> Result<BTreeMap<&'static str, Value>> {
    let mut settings = BTreeMap::new();
    for name in ["MultiAZPolicy", "HealthCheckType", "ScalingPolicy"] {
        settings.insert(name, json!(params.get(name)));
    }
    for name in [
        "OnDemandBaseCapacity",
        "OnDemandPercentageAboveBaseCapacity",
        "SpotInstancePools",
        "DefaultCooldown",
    ] {
        settings.insert(name, json!(params.optional::<u32>(name)?));
    }
    for name in ["SpotInstanceRemedy", "CompensateWithOnDemand"] {
        settings.insert(name, json!(params.optional::<bool>(name)?));
    }
    let overrides = params.structures("LaunchTemplateOverrides", 20)?;
    let overrides = overrides.iter().map(|it| Ok(json!({"InstanceType": it.text("InstanceType")?})));
    settings.insert("LaunchTemplateOverrides", overrides.collect::<Result<_>>()?);
    settings.retain(|_, value| !value.is_null() && *value != json!([]));
    Ok(settings)
}

fn name(params: &Params) -> Result<String> {
    let Some(name) = params.get("ScalingGroupName") else { return Ok(format!("asg-{}", serial())) };
    let valid = (2..=64).contains(&name.chars().count())
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    valid.then(|| name.to_owned()).ok_or_else(|| Error::invalid("ScalingGroupName"))
}

fn check_sizes(desired: Option<u32>, min: u32, max: u32) -> Result<()> {
    let conflict = |message| Err(Error::new(400, "InvalidParameter.Conflict", message));
    if max > LARGEST_GROUP {
        Err(Error::invalid("MaxSize"))
    } else if min > max {
        conflict("The values of parameters \"MinSize\" and \"MaxSize\" are in conflict.")
    } else if desired.is_some_and(|desired| !(min..=max).contains(&desired)) {
        conflict("\"DesiredCapacity\" must be between \"MinSize\" and \"MaxSize\".")
    } else {
        Ok(())
    }
}

fn present_source(group: &GroupState) -> Option<Source> {
    (!scaling(group).lacks_source).then_some(scaling(group).source)
}

/// What the group launches from once the request is applied.
fn source(params: &Params, present: Option<Source>) -> Result<Option<Source>> {
    let version = params.get("LaunchTemplateVersion");
    let template = match (params.get("LaunchTemplateId"), version, present) {
        (Some(id), ..) => fixtures::template(id)?,
        (None, None, _) => return Ok(present),
        (None, Some(_), Some(Source::Template(template, _))) => template,
        (None, Some(_), _) => return Err(Error::missing("LaunchTemplateId")),
    };
    let version = match version.unwrap_or("Default") {
        "Default" => Version::Default,
        "Latest" => Version::Latest,
        text => {
            let number = text.parse().ok().filter(|it| (1..=template.versions.len()).contains(it));
            Version::Number(
                number.ok_or_else(|| Error::not_found("InvalidLaunchTemplateVersion.NotFound", text))?,
            )
        }
    };
    Ok(Some(Source::Template(template, version)))
}

fn vswitches(params: &Params, vpc: Option<&str>) -> Result<Option<Vec<&'static VSwitch>>> {
    let mut ids = params.list("VSwitchIds", 8)?;
    if ids.is_empty() {
        ids.extend(params.get("VSwitchId"));
    }
    let found = ids.into_iter().map(fixtures::vswitch).collect::<Result<Vec<_>>>()?;
    let Some(first) = found.first() else { return Ok(None) };
    if found.iter().any(|it| it.vpc != vpc.unwrap_or(first.vpc)) {
        return Err(Error::new(400, "InvalidVSwitchId.VPCMismatch", "The vSwitches must be in one VPC."));
    }
    Ok(Some(found))
}

fn zones(region: &str, vswitches: &[&VSwitch]) -> Vec<String> {
    let mut zones: Vec<_> = vswitches.iter().map(|it| it.zone(region)).collect();
    zones.sort();
    zones.dedup();
    zones
}
