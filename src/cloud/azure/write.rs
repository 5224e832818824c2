//! Writes to an agent pool.
//!
//! AKS has no PATCH. A change is the resource that was just read, edited and put back on the condition of its
//! ETag, so it can neither undo someone else's change nor bring a deleted agent pool back.

use std::collections::BTreeMap;

use reqwest::header::{CONTENT_LENGTH, IF_MATCH, IF_NONE_MATCH};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};

use super::agent_pool::{AgentPool, Properties};
use super::arm::Arm;
use super::block::agent_pool_id;
use super::limits::{Limit, Patience};
use super::{definition, machines, operation, upgrade};
use crate::api::block::aks::{Aks, Definition};
use crate::cloud::definition::set;
use crate::cloud::hook;
use crate::cloud::http::{Reply, send};
use crate::model::{Bounds, Change, Creation, Fault, FaultKind, Group, Machine, Operation, Upgrade};

const PUT: &str = "AgentPools_CreateOrUpdate";

pub async fn create(arm: &Arm, block: &Aks, creation: &Creation) -> Result<Option<Operation>, Fault> {
    let request = put(arm, block, definition::new_agent_pool(definition_in(block)?, creation)).await?;
    let read = |reply: Reply| match reply.status {
        // An earlier try got through.
        StatusCode::PRECONDITION_FAILED => Ok(None),
        _ => operation::begun(reply),
    };
    send(super::CLOUD, PUT, request.header(IF_NONE_MATCH, "*"), read).await
}

pub async fn change(
    arm: &Arm,
    block: &Aks,
    group: &Group,
    change: &Change,
) -> Result<Option<Operation>, Fault> {
    let read: &Properties = group.native.get()?;
    // To write the image's version is to ask for a rollback.
    let kept = read.clone().into_iter().filter(|(name, _)| name != upgrade::IMAGE);
    let (pool, mut properties) = (AgentPool::parse(read)?, Value::from_iter(kept));
    // Every PUT sets the count. The one that was read may lag, and would have AKS remove machines.
    let (mut count, mut bounds) = (group.target, group.bounds);
    let is_half_upgraded = group.definition.broken_off.is_some();
    match change {
        Change::Resize(resize) => {
            count = resize.target.unwrap_or(count);
            bounds = bounds
                .map(|now| Bounds { min: resize.min.unwrap_or(now.min), max: resize.max.unwrap_or(now.max) });
        }
        Change::EnableAutoscaler(wanted) => bounds = Some(*wanted),
        Change::DisableAutoscaler => bounds = None,
        Change::Tag { set, remove } => properties["tags"] = json!(retagged(&group.tags, set, remove)),
        Change::Redefine(fields) => definition::mend(definition_in(block)?, fields, &pool, &mut properties),
        Change::Prepare(pace) => {
            for (name, value) in upgrade::settings(&pool, pace) {
                set(&mut properties, ["upgradeSettings", name], value.into());
            }
        }
        Change::Upgrade(Upgrade { fields, .. }) if fields[..] == [upgrade::IMAGE] && !is_half_upgraded => {
            return upgrade_image(arm, block).await;
        }
        // With no new version, the write takes up the upgrade that stopped.
        Change::Upgrade(_) => group
            .definition
            .of("version")
            .into_iter()
            .for_each(|edit| properties["orchestratorVersion"] = json!(edit.to)),
        Change::Remove(machines) => return remove(arm, block, machines).await,
        Change::Fit(_) => return Err(Fault::no_fittings()),
        Change::Delete => return delete(arm, block, &pool).await,
        Change::Hook(_) | Change::Heartbeat(_) | Change::Release(_) => return Err(hook::unsupported()),
        Change::Attach(_) | Change::Detach(_) => {
            return Err(Fault::refused("AKS manages an agent pool's load balancers itself"));
        }
    }
    // The machines above the count of a pool that is half upgraded are its surge, which AKS drains.
    if count < group.filled() && !(is_half_upgraded && matches!(change, Change::Upgrade(_))) {
        return Err(Fault::new(
            FaultKind::Busy,
            "the agent pool has more machines than this write would ask for",
        ));
    }
    pool.size.write(&mut properties, count, bounds)?;
    let request = put(arm, block, properties).await?;
    send(super::CLOUD, PUT, request.header(IF_MATCH, e_tag(&pool)?), operation::begun).await
}

async fn put(arm: &Arm, block: &Aks, properties: Value) -> Result<RequestBuilder, Fault> {
    arm.admit(Limit::PutAgentPool(agent_pool_id(block)), Patience::Fails).await?;
    let request = arm.request(Method::PUT, arm.agent_pool_url(block, &[])).await?;
    Ok(request.json(&json!({"properties": properties})))
}

async fn upgrade_image(arm: &Arm, block: &Aks) -> Result<Option<Operation>, Fault> {
    arm.admit(Limit::OtherAks, Patience::Fails).await?;
    let request = arm.request(Method::POST, arm.agent_pool_url(block, &["upgradeNodeImageVersion"])).await?;
    send(
        super::CLOUD,
        "AgentPools_UpgradeNodeImageVersion",
        request.header(CONTENT_LENGTH, 0),
        operation::begun,
    )
    .await
}

async fn delete(arm: &Arm, block: &Aks, pool: &AgentPool) -> Result<Option<Operation>, Fault> {
    arm.admit(Limit::OtherAks, Patience::Fails).await?;
    let request = arm.request(Method::DELETE, arm.agent_pool_url(block, &[])).await?;
    send(super::CLOUD, "AgentPools_Delete", request.header(IF_MATCH, e_tag(pool)?), operation::begun).await
}

async fn remove(arm: &Arm, block: &Aks, machines: &[Machine]) -> Result<Option<Operation>, Fault> {
    let body = json!({"machineNames": names_in_aks(arm, block, machines).await?});
    arm.admit(Limit::OtherAks, Patience::Fails).await?;
    let request = arm.request(Method::POST, arm.agent_pool_url(block, &["deleteMachines"])).await?;
    send(super::CLOUD, "AgentPools_DeleteMachines", request.json(&body), operation::begun).await
}

async fn names_in_aks(arm: &Arm, block: &Aks, machines: &[Machine]) -> Result<Vec<String>, Fault> {
    let mut listed = machines::list(arm, block, Patience::Fails).await?;
    let name = |machine: &Machine| {
        let unlisted = || Fault::new(FaultKind::Busy, format!("AKS does not list machine {}", machine.name));
        listed.remove(&machine.provider_id.key()).map(|it| it.name).ok_or_else(unlisted)
    };
    machines.iter().map(name).collect()
}

/// A PUT replaces all tags, and their keys ignore case.
fn retagged(
    tags: &BTreeMap<String, String>,
    set: &BTreeMap<String, String>,
    remove: &[String],
) -> BTreeMap<String, String> {
    let mut tags = tags.clone();
    tags.retain(|key, _| !set.keys().chain(remove).any(|other| other.eq_ignore_ascii_case(key)));
    tags.extend(set.clone());
    tags
}

fn e_tag(pool: &AgentPool) -> Result<String, Fault> {
    let missing =
        || Fault::refused("AKS gave no ETag, so a write is not safe; check MACHINEPOOL_AZURE_API_VERSION");
    Ok(format!("\"{}\"", pool.e_tag.as_ref().ok_or_else(missing)?.trim_matches('"')))
}

fn definition_in(block: &Aks) -> Result<&Definition, Fault> {
    block.definition.as_deref().ok_or_else(Fault::no_definition)
}
