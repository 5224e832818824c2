//! The actions that change a group. Each checks everything before it changes anything.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    Asg, Caller, Error, Params, Result, Template, asg, at_most, is_callers, name, not_found, view,
    zones_of_subnets,
};
use crate::cloud::{Cause, Change, GroupKey, GroupState, Life, Machine, MachineState, World};
use crate::fronts::Kind;

pub(super) fn set_desired_capacity(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let group = named(world, caller, params)?;
    let desired = params.required("DesiredCapacity")?;
    let refuse = |side, bound| {
        let message = format!(
            "New SetDesiredCapacity value {desired} is {side} value {bound} for the AutoScalingGroup."
        );
        Err(Error::validation(message))
    };
    if desired > group.max {
        return refuse("above max", group.max);
    }
    if desired < group.min {
        return refuse("below min", group.min);
    }
    group.set_target(desired);
    Ok(Value::Null)
}

pub(super) fn update(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let group = named(world, caller, params)?;
    let min = params.optional("MinSize")?.unwrap_or(group.min);
    let max = params.optional("MaxSize")?.unwrap_or(group.max);
    let desired = params.optional("DesiredCapacity")?.unwrap_or(group.target().max(min).min(max));
    check_sizes(desired, min, max)?;
    let template = template(params)?;
    (group.min, group.max) = (min, max);
    group.set_target(desired);
    let asg = group.native.get_or_insert_default::<Asg>();
    if let Some(template) = template {
        asg.template = template;
    }
    if let Some(subnets) = params.get("VPCZoneIdentifier") {
        asg.subnets = Some(subnets.to_owned());
        // The core counts machines by zone, so a zone stays while it has any.
        let zones = zones_of_subnets(&caller.region, subnets.split(',')).into_iter();
        let zones: BTreeSet<_> =
            zones.chain(group.machines.iter().map(|machine| machine.zone.clone())).collect();
        group.parts[0].zones = zones.into_iter().collect();
    }
    configure(group, params);
    Ok(Value::Null)
}

fn configure(group: &mut GroupState, params: &Params) {
    let (asg, mut given) = (group.native.get_or_insert_default::<Asg>(), params.all());
    if given.keys().any(|name| name.starts_with("LaunchTemplate.")) {
        asg.overrides = None;
    } else if given.keys().any(|name| name.starts_with("MixedInstancesPolicy.")) {
        let overrides = params.structures("MixedInstancesPolicy.LaunchTemplate.Overrides");
        asg.overrides =
            Some(overrides.iter().filter_map(|it| it.get("InstanceType")).map(str::to_owned).collect());
    }
    given.retain(|name, _| {
        ["CapacityRebalance", "HealthCheck", "MixedInstancesPolicy.InstancesDistribution."]
            .iter()
            .any(|it| name.starts_with(it))
    });
    asg.settings.extend(given);
}

pub(super) fn suspend(world: &mut World, caller: &Caller, params: &Params, on: bool) -> Result<Value> {
    const ALL: [&str; 9] = [
        "Launch",
        "Terminate",
        "AddToLoadBalancer",
        "AlarmNotification",
        "AZRebalance",
        "HealthCheck",
        "InstanceRefresh",
        "ReplaceUnhealthy",
        "ScheduledActions",
    ];
    let group = named(world, caller, params)?;
    let processes = Some(params.list("ScalingProcesses")).filter(|all| !all.is_empty()).unwrap_or(ALL.into());
    if let Some(unknown) = processes.iter().find(|it| !ALL.contains(it)) {
        return Err(Error::validation(format!("{unknown} is not a valid process")));
    }
    let suspended = &mut group.native.get_or_insert_default::<Asg>().suspended;
    suspended.retain(|it| !processes.contains(&it.as_str()));
    suspended.extend(processes.into_iter().filter(|_| on).map(str::to_owned));
    Ok(Value::Null)
}

pub(super) fn terminate(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let decrement: bool = params.required("ShouldDecrementDesiredCapacity")?;
    let batch = params.list("InstanceIds");
    at_most(100, "instance IDs", batch.len())?;
    let unknown = |id| {
        Error::validation(format!("Instance Id not found - No managed instance found for instance ID: {id}"))
    };
    let (group, ids) = match (params.get("InstanceId"), batch.is_empty()) {
        (Some(id), true) => {
            let group =
                world.writable().find(|group| is_callers(group, caller) && group.machine(id).is_some());
            (open(group.ok_or_else(|| unknown(id))?)?, vec![id])
        }
        (None, false) => (named(world, caller, params)?, batch),
        _ => return Err(Error::validation("Specify either InstanceId or InstanceIds")),
    };
    for &id in &ids {
        if group.machine(id).ok_or_else(|| unknown(id))?.state == MachineState::Terminating {
            return Err(Error::validation(format!(
                "The instance {id} is not in a state that can be terminated."
            )));
        }
    }
    let counted: Vec<_> =
        ids.iter().filter(|id| decrement && group.machine(id).is_some_and(Machine::counts)).collect();
    if group.target() < group.min + counted.len() as u32 * group.knobs.weight.unwrap_or(1) {
        return Err(Error::validation(format!(
            "Currently, desiredSize equals minSize ({}). Terminating instance without replacement will violate \
             group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower \
             group's min size.",
            group.min
        )));
    }
    counted.iter().for_each(|id| group.lower_target_for(id));
    ids.iter().for_each(|id| group.remove(id, Cause::ByName));
    let ours = group
        .activities
        .iter()
        .filter(|it| matches!(&it.change, Change::Terminate(id) if ids.contains(&id.as_str())));
    let activities: Vec<_> = ours.map(|activity| view::activity(group, activity)).collect();
    Ok(match params.get("InstanceId") {
        Some(_) => json!({"Activity": activities.first()}),
        None => json!({"Activities": activities}),
    })
}

pub(super) fn create(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let name: String = params.required("AutoScalingGroupName")?;
    let (min, max) = (params.required("MinSize")?, params.required("MaxSize")?);
    let desired = params.optional("DesiredCapacity")?.unwrap_or(min);
    check_sizes(desired, min, max)?;
    let template =
        template(params)?.ok_or_else(|| Error::validation("Valid requests must contain a LaunchTemplate"))?;
    let subnets = params.get("VPCZoneIdentifier").map(str::to_owned);
    let zones = match &subnets {
        Some(subnets) => zones_of_subnets(&caller.region, subnets.split(',')),
        None => params.list("AvailabilityZones").into_iter().map(str::to_owned).collect(),
    };
    if zones.is_empty() {
        return Err(Error::validation("At least one Availability Zone or VPC Subnet is required."));
    }
    let tags = params.structures("Tags").iter().map(Tag::parse).collect::<Result<Vec<_>>>()?;
    let (account, region) = (caller.account.clone(), caller.region.clone());
    let group = world.entry(GroupKey { kind: Kind::Aws, account, region, cluster: None, name: name.clone() });
    if group.exists() {
        let message = format!(
            "AutoScalingGroup by this name already exists - A group with the name {name} already exists"
        );
        return Err(Error::new(400, "AlreadyExists", message));
    }
    group.set_zones(zones);
    group.create(desired, min, max);
    group.native.insert(Asg { template, subnets, ..Asg::default() });
    configure(group, params);
    group.load_balancers.extend(params.list("TargetGroupARNs").into_iter().map(str::to_owned));
    tags.into_iter().for_each(|tag| tag.put_on(group));
    Ok(Value::Null)
}

pub(super) fn delete(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let force = params.optional("ForceDelete")?.unwrap_or(false);
    let group = named(world, caller, params)?;
    if group.knobs.deletion_protection {
        return Err(Error::validation("The group cannot be deleted while deletion protection is enabled."));
    }
    let has_instances = !group.machines.is_empty() || !asg(group).warm.is_empty();
    if has_instances && !force {
        let message = "You cannot delete an AutoScalingGroup while there are instances still in the group.";
        return Err(Error::new(400, "ResourceInUse", message));
    }
    group.delete();
    Ok(Value::Null)
}

pub(super) fn tag(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let members = params.structures("Tags");
    at_most(25, "tags", members.len())?;
    let mut after = BTreeMap::new();
    let mut tags = Vec::new();
    for member in &members {
        let (tag, name) = (Tag::parse(member)?, member.required::<String>("ResourceId")?);
        member.required::<bool>("PropagateAtLaunch")?;
        let group = find(world, caller, &name)?;
        let all = after.entry(name.clone()).or_insert_with(|| view::tags(group));
        all.insert(tag.key.clone(), tag.value.clone());
        if all.len() > 50 {
            return Err(Error::new(400, "LimitExceeded", "An Auto Scaling group can have at most 50 tags."));
        }
        tags.push((name, tag));
    }
    for (name, tag) in tags {
        tag.put_on(find(world, caller, &name)?);
    }
    Ok(Value::Null)
}

pub(super) fn untag(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let members = params.structures("Tags");
    at_most(25, "tags", members.len())?;
    for member in members {
        let group = find(world, caller, &member.required::<String>("ResourceId")?)?;
        own_tags(group).remove(&member.required::<String>("Key")?);
    }
    Ok(Value::Null)
}

pub(super) fn attach(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let group = named(world, caller, params)?;
    let mut attached = group.load_balancers.clone();
    attached.extend(traffic_sources(params)?);
    at_most(50, "target groups", attached.len())?;
    group.load_balancers = attached;
    Ok(json!({}))
}

pub(super) fn detach(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let detached = traffic_sources(params)?;
    named(world, caller, params)?.load_balancers.retain(|arn| !detached.contains(arn));
    Ok(json!({}))
}

struct Tag {
    key: String,
    value: String,
    propagate: bool,
}

impl Tag {
    fn parse(params: &Params) -> Result<Self> {
        let (key, value) = (params.required::<String>("Key")?, params.get("Value").unwrap_or_default());
        if key.starts_with("aws:") || !(1..=128).contains(&key.chars().count()) || value.chars().count() > 256
        {
            return Err(Error::validation(format!("The tag '{key}' is not valid")));
        }
        Ok(Self {
            key,
            value: value.to_owned(),
            propagate: params.optional("PropagateAtLaunch")?.unwrap_or(true),
        })
    }

    fn put_on(self, group: &mut GroupState) {
        let unpropagated = &mut group.native.get_or_insert_default::<Asg>().unpropagated;
        unpropagated.remove(&self.key);
        unpropagated.extend((!self.propagate).then(|| self.key.clone()));
        own_tags(group).insert(self.key, self.value);
    }
}

fn own_tags(group: &mut GroupState) -> &mut BTreeMap<String, String> {
    match group.key.kind {
        Kind::Eks => &mut group.native.get_or_insert_default::<Asg>().backing_tags,
        _ => &mut group.tags,
    }
}

fn traffic_sources(params: &Params) -> Result<Vec<String>> {
    let sources = params.structures("TrafficSources");
    at_most(10, "traffic sources", sources.len())?;
    sources.iter().map(|source| source.required("Identifier")).collect()
}

fn template(params: &Params) -> Result<Option<Template>> {
    let field = |name| {
        let mixed = format!("MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification.{name}");
        params.get(&format!("LaunchTemplate.{name}")).or(params.get(&mixed))
    };
    let version = field("Version").unwrap_or("$Default");
    match (field("LaunchTemplateName"), field("LaunchTemplateId")) {
        (None, None) => Ok(None),
        (Some(name), None) => Ok(Some(Template::named(name, version))),
        (None, Some(id)) => Ok(Some(Template { id: id.to_owned(), ..Template::named(id, version) })),
        _ => Err(Error::validation(
            "Valid requests must contain either launchTemplateId or LaunchTemplateName",
        )),
    }
}

fn check_sizes(desired: u32, min: u32, max: u32) -> Result<()> {
    let message = if max < min {
        format!("Max bound, {max}, must be greater than or equal to min bound, {min}")
    } else if !(min..=max).contains(&desired) {
        format!("Desired capacity:{desired} must be between the specified min size:{min} and max size:{max}")
    } else {
        return Ok(());
    };
    Err(Error::validation(message))
}

pub(super) fn named<'a>(
    world: &'a mut World,
    caller: &Caller,
    params: &Params,
) -> Result<&'a mut GroupState> {
    find(world, caller, &params.required::<String>("AutoScalingGroupName")?)
}

fn find<'a>(world: &'a mut World, caller: &Caller, wanted: &str) -> Result<&'a mut GroupState> {
    let group = world.writable().find(|group| is_callers(group, caller) && name(group) == wanted);
    open(group.ok_or_else(|| not_found(wanted))?)
}

/// The group, if it takes writes now.
fn open(group: &mut GroupState) -> Result<&mut GroupState> {
    if let Some(operator) = asg(group).operator {
        return Err(Error::validation(format!(
            "The group is managed by {operator}, and only it can make changes."
        )));
    }
    if group.life == Life::Deleting {
        return Err(Error::validation(format!("AutoScalingGroup {} is pending delete.", name(group))));
    }
    if group.knobs.busy {
        return Err(Error::new(
            400,
            "ScalingActivityInProgress",
            "A scaling activity is in progress and blocks this action",
        ));
    }
    Ok(group)
}
