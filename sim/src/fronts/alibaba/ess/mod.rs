//! Auto Scaling, API version 2022-02-22.

mod activity;
mod balancers;
mod hooks;
mod life;
mod read;
mod record;
mod resize;
mod state;
mod tags;
mod triggers;
mod view;

use serde_json::Value;

pub(super) use activity::advance;
pub(super) use record::Ending;
pub(super) use state::{Scaling, Source, Version, apply_pauses, id, note_launch, scaling, scaling_mut};

use super::error::{Error, Result};
use super::rpc::Request;
use crate::cloud::{Exchange, GroupState, Life, World};

/// How many IDs or names one list may hold.
const BATCH: usize = 20;

pub(super) fn answer(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let change: fn(&mut GroupState, &Request) -> Result<Value> = match request.action {
        "DescribeScalingGroups" => return read::groups(exchange, request),
        "DescribeScalingInstances" => return read::instances(exchange, request),
        "DescribeScalingActivities" => return read::activities(exchange, request),
        "DescribeScalingConfigurations" => return read::configurations(exchange, request),
        "DescribeInstanceRefreshes" => return read::refreshes(exchange, request),
        "DescribeScalingRules" => return triggers::rules(exchange, request),
        "DescribeAlarms" => return triggers::alarms(exchange, request),
        "DescribeScheduledTasks" => return triggers::scheduled_tasks(exchange, request),
        "DescribeLifecycleHooks" => return hooks::list(exchange, request),
        "DescribeLifecycleActions" => return hooks::actions(exchange, request),
        "RecordLifecycleActionHeartbeat" => return hooks::heartbeat(exchange.world, request),
        "CompleteLifecycleAction" => return hooks::complete(exchange.world, request),
        "ListTagResources" => return tags::list(exchange, request),
        "TagResources" => return tags::tag(exchange.world, request),
        "UntagResources" => return tags::untag(exchange.world, request),
        "CreateScalingGroup" => return life::create(exchange.world, request),
        "EnableScalingGroup" => life::enable,
        "ModifyScalingGroup" => life::modify,
        "DeleteScalingGroup" => life::delete,
        "ScaleWithAdjustment" => resize::adjust,
        "RemoveInstances" => resize::remove,
        "CreateLifecycleHook" => hooks::create,
        "DeleteLifecycleHook" => hooks::delete,
        "AttachLoadBalancers" => balancers::attach,
        "DetachLoadBalancers" => balancers::detach,
        _ => return Err(Error::unknown_action()),
    };
    let group = find(exchange.world, request, request.params.text("ScalingGroupId")?)?;
    if let Some(reply) = replay(group, request)? {
        return Ok(reply);
    }
    check_open(group)?;
    activity::catch_up(group);
    let reply = change(group, request)?;
    remember(group, request, &reply);
    Ok(reply)
}

/// The groups that a request is about, by the names that tests know them by.
pub(super) fn groups_named(world: &World, request: &Request) -> Vec<String> {
    let params = request.params;
    let lists = ["ScalingGroupIds", "ScalingGroupNames", "ResourceIds", "InstanceIds", "ScalingActivityIds"];
    let mut words: Vec<_> = lists.iter().flat_map(|it| params.list(it, usize::MAX)).flatten().collect();
    words.extend(["ScalingGroupId", "ScalingGroupName"].iter().filter_map(|name| params.get(name)));
    let instances = params.json_list("InstanceIds", usize::MAX).unwrap_or_default();
    words.extend(instances.iter().map(String::as_str));
    let names = |group: &GroupState, word: &str| {
        word == group.key.name
            || word == id(group)
            || group.machine(word).is_some()
            || scaling(group).activities.iter().any(|activity| activity.id == word)
    };
    let groups = world.groups.values().filter(|it| request.reaches(&it.key) && it.key.cluster.is_none());
    groups.filter(|it| words.iter().any(|word| names(it, word))).map(|it| it.key.name.clone()).collect()
}

/// The caller's groups in the request's region, or the one that it names.
fn in_scope<'a>(exchange: &'a Exchange, request: &Request) -> Result<Vec<&'a GroupState>> {
    request.region()?;
    let groups = exchange.world.readable().filter(|group| request.reaches(&group.key));
    Ok(groups.filter(|group| request.params.allows("ScalingGroupId", &id(group))).collect())
}

fn find<'a>(world: &'a mut World, request: &Request, wanted: &str) -> Result<&'a mut GroupState> {
    let group = world.writable().find(|group| request.reaches(&group.key) && id(group) == wanted);
    group.ok_or_else(|| Error::not_found("InvalidScalingGroupId.NotFound", wanted))
}

/// The first reply to a request with this `ClientToken`, if there was one.
fn replay(group: &GroupState, request: &Request) -> Result<Option<Value>> {
    match client_token(request)?.and_then(|token| scaling(group).replies.get(token)) {
        Some((params, _)) if params != request.params => {
            let message = "The client token was used before, with other parameters.";
            Err(Error::new(400, "IdempotentParameterMismatch", message))
        }
        earlier => Ok(earlier.map(|(_, reply)| reply.clone())),
    }
}

fn remember(group: &mut GroupState, request: &Request, reply: &Value) {
    if let Ok(Some(token)) = client_token(request) {
        scaling_mut(group).replies.insert(token.to_owned(), (request.params.clone(), reply.clone()));
    }
}

fn client_token<'a>(request: &'a Request) -> Result<Option<&'a str>> {
    let has_none = ["ModifyScalingGroup", "EnableScalingGroup", "DeleteScalingGroup"];
    match request.params.get("ClientToken").filter(|_| !has_none.contains(&request.action)) {
        Some(token) if token.len() > 64 || !token.is_ascii() => Err(Error::invalid("ClientToken")),
        token => Ok(token),
    }
}

/// Whether the group takes any write now.
fn check_open(group: &GroupState) -> Result<()> {
    match group.life {
        Life::Deleting => Err(wrong_status()),
        _ if group.knobs.busy => Err(in_progress()),
        _ => Ok(()),
    }
}

/// Whether the group can start an activity now.
fn check_idle(group: &GroupState) -> Result<()> {
    if scaling(group).inactive {
        return Err(wrong_status());
    }
    if activity::any_running(group) && !scaling(group).variant.parallel_activities {
        return Err(in_progress());
    }
    Ok(())
}

fn wrong_status() -> Error {
    let message = "The current status of the specified scaling group does not support this action.";
    Error::new(400, "IncorrectScalingGroupStatus", message)
}

fn in_progress() -> Error {
    Error::new(400, "ScalingActivityInProgress", "The scaling group has a scaling activity in progress.")
}
