//! Lifecycle hooks on scale-in. The machines of one activity wait on a hook together, under one token.

use std::time::Duration;

use serde_json::{Value, json};

use super::{id, in_scope, scaling};
use crate::cloud::{Exchange, GroupState, World};
use crate::fronts::alibaba::error::{Error, Result};
use crate::fronts::alibaba::paging;
use crate::fronts::alibaba::rpc::Request;

const MOST_HOOKS: usize = 6;

struct Action {
    activity: String,
    hook: String,
    token: String,
    machines: Vec<String>,
}

fn hook_id(group: &GroupState, name: &str) -> String {
    format!("ash-{:x}{}", group.serial, hex::encode(name))
}

fn pending(group: &GroupState) -> Vec<Action> {
    let all = scaling(group).activities.iter().flat_map(|activity| {
        group.hooks.timeouts.keys().map(|hook| Action {
            activity: activity.id.clone(),
            hook: hook.clone(),
            token: hex::encode(format!("{}{hook}", activity.id)),
            machines: activity.removed.iter().filter(|id| group.hooks.waits_on(hook, id)).cloned().collect(),
        })
    });
    all.filter(|action| !action.machines.is_empty()).collect()
}

pub(super) fn list(exchange: &Exchange, request: &Request) -> Result<Value> {
    let views = in_scope(exchange, request)?.into_iter().flat_map(|group| {
        let hooks =
            group.hooks.timeouts.iter().filter(|(name, _)| request.params.allows("LifecycleHookName", name));
        hooks.map(move |(name, timeout)| {
            json!({
                "LifecycleHookId": hook_id(group, name),
                "LifecycleHookName": name,
                "ScalingGroupId": id(group),
                "LifecycleTransition": "SCALE_IN",
                "HeartbeatTimeout": timeout.as_secs(),
                "DefaultResult": "CONTINUE",
            })
        })
    });
    paging::by_number(exchange, request.params, 50, &["LifecycleHooks"], views)
}

pub(super) fn actions(exchange: &Exchange, request: &Request) -> Result<Value> {
    let activity = request.params.text("ScalingActivityId")?;
    let views = in_scope(exchange, request)?.into_iter().flat_map(|group| {
        pending(group).into_iter().filter(|action| action.activity == activity).map(|action| {
            json!({
                "LifecycleHookId": hook_id(group, &action.hook),
                "LifecycleActionToken": action.token,
                "LifecycleActionStatus": "Pending",
                "InstanceIds": action.machines,
            })
        })
    });
    let size = paging::size(request.params, "MaxResults", 10, 50)?;
    paging::by_token(exchange, request.params, size, &["LifecycleActions"], views)
}

pub(super) fn create(group: &mut GroupState, request: &Request) -> Result<Value> {
    let params = request.params;
    let (name, timeout) =
        (params.text("LifecycleHookName")?, params.optional("HeartbeatTimeout")?.unwrap_or(600));
    if params.text("LifecycleTransition")? != "SCALE_IN" || !(30..=21_600).contains(&timeout) {
        return Err(Error::invalid("LifecycleTransition or HeartbeatTimeout"));
    }
    if group.hooks.timeouts.contains_key(name) || group.hooks.timeouts.len() >= MOST_HOOKS {
        return Err(Error::new(
            400,
            "InvalidLifecycleHookName.Duplicate",
            "The hook exists, or the quota is used up.",
        ));
    }
    group.hooks.timeouts.insert(name.to_owned(), Duration::from_secs(timeout));
    Ok(json!({"LifecycleHookId": hook_id(group, name)}))
}

pub(super) fn delete(group: &mut GroupState, request: &Request) -> Result<Value> {
    let name = request.params.text("LifecycleHookName")?;
    let removed = group.hooks.timeouts.remove(name);
    removed.map(|_| json!({})).ok_or_else(|| Error::not_found("InvalidLifecycleHookName.NotExist", name))
}

pub(super) fn heartbeat(world: &mut World, request: &Request) -> Result<Value> {
    let time = Duration::from_secs(request.params.optional("heartbeatTimeout")?.unwrap_or(600));
    extend(world, request, ["lifecycleHookId", "lifecycleActionToken"], time)
}

pub(super) fn complete(world: &mut World, request: &Request) -> Result<Value> {
    extend(world, request, ["LifecycleHookId", "LifecycleActionToken"], Duration::ZERO)
}

fn extend(world: &mut World, request: &Request, [hook, token]: [&str; 2], time: Duration) -> Result<Value> {
    let (hook, token) = (request.params.text(hook)?, request.params.text(token)?);
    for group in world.writable().filter(|group| request.reaches(&group.key)) {
        if let Some(action) =
            pending(group).iter().find(|it| it.token == token && hook_id(group, &it.hook) == hook)
        {
            action.machines.iter().for_each(|machine| group.hooks.extend(&action.hook, machine, time));
            return Ok(json!({}));
        }
    }
    Err(Error::new(
        400,
        "LifecycleHookIdAndLifecycleActionToken.Invalid",
        "No pending action has this token.",
    ))
}
