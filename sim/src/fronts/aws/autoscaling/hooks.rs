//! Lifecycle hooks on termination.

use std::time::Duration;

use serde_json::{Value, json};

use super::read::one_or_all;
use super::write::named;
use crate::cloud::{Exchange, World};
use crate::fronts::aws::error::{Error, Result};
use crate::fronts::aws::query::Params;
use crate::fronts::aws::signature::Caller;

const TERMINATING: &str = "autoscaling:EC2_INSTANCE_TERMINATING";

pub(super) fn describe(exchange: &Exchange, caller: &Caller, params: &Params) -> Result<Value> {
    let (group, wanted) =
        (params.required::<String>("AutoScalingGroupName")?, params.list("LifecycleHookNames"));
    let hooks = one_or_all(exchange, caller, params)?.into_iter().flat_map(|group| &group.hooks.timeouts);
    let views = hooks.filter(|(name, _)| wanted.is_empty() || wanted.contains(&name.as_str())).map(
        |(name, timeout)| {
            json!({
                "LifecycleHookName": name,
                "AutoScalingGroupName": group,
                "LifecycleTransition": TERMINATING,
                "HeartbeatTimeout": timeout.as_secs(),
                "DefaultResult": "CONTINUE",
            })
        },
    );
    Ok(json!({"LifecycleHooks": Vec::from_iter(views)}))
}

pub(super) fn put(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let timeout = params.optional("HeartbeatTimeout")?.unwrap_or(3600);
    if !(30..=7200).contains(&timeout) {
        return Err(Error::validation("HeartbeatTimeout must be between 30 and 7200"));
    }
    if (params.get("LifecycleTransition"), params.get("DefaultResult"))
        != (Some(TERMINATING), Some("CONTINUE"))
    {
        return Err(Error::validation("Only termination hooks that continue are simulated"));
    }
    let hooks = &mut named(world, caller, params)?.hooks;
    hooks.timeouts.insert(params.required("LifecycleHookName")?, Duration::from_secs(timeout));
    Ok(json!({}))
}

pub(super) fn delete(world: &mut World, caller: &Caller, params: &Params) -> Result<Value> {
    let name: String = params.required("LifecycleHookName")?;
    let removed = named(world, caller, params)?.hooks.timeouts.remove(&name);
    removed
        .map(|_| json!({}))
        .ok_or_else(|| Error::validation(format!("No Lifecycle Hook found with name '{name}'")))
}

/// A heartbeat, or else the completion of an action.
pub(super) fn answer(
    world: &mut World,
    caller: &Caller,
    params: &Params,
    is_heartbeat: bool,
) -> Result<Value> {
    let (name, id): (String, String) =
        (params.required("LifecycleHookName")?, params.required("InstanceId")?);
    if !is_heartbeat {
        params.required::<String>("LifecycleActionResult")?;
    }
    let hooks = &mut named(world, caller, params)?.hooks;
    let timeout = hooks.timeouts.get(&name).copied().filter(|_| hooks.waits_on(&name, &id));
    let timeout = timeout.ok_or_else(|| {
        Error::validation(format!("No active Lifecycle Action found with instance ID {id}"))
    })?;
    hooks.extend(&name, &id, if is_heartbeat { timeout } else { Duration::ZERO });
    Ok(json!({}))
}
