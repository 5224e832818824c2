//! EC2 Auto Scaling, API version 2011-01-01. It also serves the groups that back EKS node groups.

mod hooks;
mod read;
mod view;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

pub(super) use view::{launch_failure, tags};

use super::AutoScaling;
use super::error::{Error, Result};
use super::id::uuid;
use super::query::Params;
use super::signature::Caller;
use crate::cloud::{Exchange, GroupState, World};
use crate::fronts::{Front, Kind};

pub(super) const USUAL_INSTANCE_TYPE: &str = "m6i.large";

/// What an Auto Scaling group has beyond the neutral state.
#[derive(Clone, Default)]
pub(super) struct Asg {
    pub scheduled_action: bool,
    /// The status of its last instance refresh.
    pub refresh: Option<&'static str>,
    pub disabled_policy: bool,
    pub suspended: Vec<String>,
    pub capacity_type: Option<String>,
    pub operator: Option<String>,
    pub warm: Vec<String>,
    /// Machines whose termination is held are retained, as after an abandoned hook.
    pub retains: bool,
    /// When EKS's scheduled action empties the group. A past one has run, and is no longer listed.
    pub capacity_block_ends: Option<Timestamp>,
    /// Reads of Auto Scaling leave it out, though EKS still names it.
    pub lost: bool,
    pub instance_type: Option<String>,
    /// How many versions its template has beyond the first.
    pub later_versions: u32,
    /// The first, unless it is set.
    pub default_version: Option<u32>,
    pub template: Template,
    /// The template that each instance came from.
    launched_from: BTreeMap<String, Template>,
    subnets: Option<String>,
    /// The parameters that are only shown again, by their names in a request.
    pub settings: BTreeMap<String, String>,
    /// The instance types of a mixed instances policy, if it has one.
    overrides: Option<Vec<String>>,
    /// The keys of tags that do not reach instances.
    pub unpropagated: BTreeSet<String>,
    /// A backing group's tags, which are not those of its node group.
    backing_tags: BTreeMap<String, String>,
}

impl Asg {
    pub(super) fn instance_type(&self) -> &str {
        self.instance_type.as_deref().unwrap_or(USUAL_INSTANCE_TYPE)
    }

    pub(super) fn version_number(&self, version: &str) -> String {
        match version {
            "$Latest" => (self.later_versions + 1).to_string(),
            "$Default" => self.default_version.unwrap_or(1).to_string(),
            number => number.to_owned(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Template {
    id: String,
    name: String,
    pub version: String,
}

impl Template {
    /// Templates are not simulated, so every name has an ID, and every ID a name.
    fn named(name: &str, version: &str) -> Self {
        Self { id: format!("lt-{}", hex::encode(name)), name: name.to_owned(), version: version.to_owned() }
    }
}

impl Default for Template {
    fn default() -> Self {
        Self::named("nodes", "1")
    }
}

pub(super) fn answer(
    exchange: &mut Exchange,
    caller: &Caller,
    action: &str,
    params: &Params,
) -> Result<Value> {
    match action {
        "DescribeAutoScalingGroups" => read::groups(exchange, caller, params),
        "DescribePolicies" => read::policies(exchange, caller, params),
        "DescribeScheduledActions" => read::scheduled_actions(exchange, caller, params),
        "DescribeScalingActivities" => read::activities(exchange, caller, params),
        "DescribeInstanceRefreshes" => read::instance_refreshes(exchange, caller, params),
        "DescribeLifecycleHooks" => hooks::describe(exchange, caller, params),
        "PutLifecycleHook" => hooks::put(exchange.world, caller, params),
        "DeleteLifecycleHook" => hooks::delete(exchange.world, caller, params),
        "RecordLifecycleActionHeartbeat" => hooks::answer(exchange.world, caller, params, true),
        "CompleteLifecycleAction" => hooks::answer(exchange.world, caller, params, false),
        "SetDesiredCapacity" => write::set_desired_capacity(exchange.world, caller, params),
        "UpdateAutoScalingGroup" => write::update(exchange.world, caller, params),
        "TerminateInstanceInAutoScalingGroup" => write::terminate(exchange.world, caller, params),
        "CreateAutoScalingGroup" => write::create(exchange.world, caller, params),
        "DeleteAutoScalingGroup" => write::delete(exchange.world, caller, params),
        "SuspendProcesses" => write::suspend(exchange.world, caller, params, true),
        "ResumeProcesses" => write::suspend(exchange.world, caller, params, false),
        "CreateOrUpdateTags" => write::tag(exchange.world, caller, params),
        "DeleteTags" => write::untag(exchange.world, caller, params),
        "AttachTrafficSources" => write::attach(exchange.world, caller, params),
        "DetachTrafficSources" => write::detach(exchange.world, caller, params),
        _ => Err(Error::invalid_action(action)),
    }
}

pub(super) fn name(group: &GroupState) -> String {
    match group.key.kind {
        Kind::Eks => format!("eks-{}-{}", group.key.name, uuid(group.serial)),
        _ => group.key.name.clone(),
    }
}

/// The groups that a request is about, by the names that tests know them by.
pub(super) fn groups_named(world: &World, caller: &Caller, params: &Params) -> Vec<String> {
    let tags = params.structures("Tags");
    let mut names: BTreeSet<_> = params.list("AutoScalingGroupNames").into_iter().collect();
    names.extend(params.get("AutoScalingGroupName"));
    names.extend(tags.iter().filter_map(|tag| tag.get("ResourceId")));
    let has_instance =
        |group: &GroupState| params.get("InstanceId").and_then(|id| group.machine(id)).is_some();
    let groups = world.groups.values().filter(|group| is_callers(group, caller));
    let named = groups.filter(|group| names.contains(name(group).as_str()) || has_instance(group));
    named.map(|group| group.key.name.clone()).collect()
}

pub(super) fn note_launch(group: &mut GroupState, id: &str) {
    let asg = group.native.get_or_insert_default::<Asg>();
    let version = asg.version_number(&asg.template.version);
    asg.launched_from.insert(id.to_owned(), Template { version, ..asg.template.clone() });
}

/// A template exists for as long as a group launches from it.
pub(super) fn user_of_template(world: &World, caller: &Caller, id: &str) -> Option<Asg> {
    world.readable().filter(|group| is_callers(group, caller)).map(asg).find(|asg| asg.template.id == id)
}

/// Subnets are not simulated either: each is in the zone of its last letter.
pub(super) fn zones_of_subnets<'a>(region: &str, subnets: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let letter = |subnet: &str| subnet.bytes().last().unwrap_or_default().saturating_sub(b'a') % 6;
    Vec::from_iter(BTreeSet::from_iter(
        subnets.into_iter().map(|subnet| AutoScaling.zone(region, letter(subnet))),
    ))
}

pub(super) fn is_callers(group: &GroupState, caller: &Caller) -> bool {
    [Kind::Aws, Kind::Eks].contains(&group.key.kind) && caller.reaches(&group.key)
}

pub(super) fn asg(group: &GroupState) -> Asg {
    group.native.get().cloned().unwrap_or_default()
}

fn not_found(name: &str) -> Error {
    Error::validation(format!("AutoScalingGroup name not found - AutoScalingGroup '{name}' not found"))
}

fn at_most(limit: usize, what: &str, count: usize) -> Result<()> {
    if count > limit {
        return Err(Error::validation(format!(
            "The number of {what} that may be passed in is limited to {limit}"
        )));
    }
    Ok(())
}
