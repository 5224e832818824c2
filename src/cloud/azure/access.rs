//! Who we are in Azure, and what our roles let us do to an agent pool.

use reqwest::Method;
use serde::Deserialize;

use super::agent_pool::{self, AgentPool};
use super::arm::Arm;
use super::block::{agent_pool_id, aks, cluster_id};
use super::credentials::{CLIENT_ID, CLIENT_SECRET, TOKEN_FILE};
use super::limits::Patience;
use crate::api::block::aks::Aks;
use crate::cloud::access::{Grant, Needs, Permission, unreadable_policy};
use crate::cloud::{Secret, setting};
use crate::model::Fault;

const ROLE: &str = include_str!("../../../config/permissions/aks-manage.json");
const API_VERSION: &str = "2022-04-01";

pub fn ambient_source() -> String {
    match (setting(CLIENT_SECRET), setting(TOKEN_FILE)) {
        (Some(_), _) => format!("the client secret in {CLIENT_SECRET}"),
        (None, Some(file)) => format!("the workload identity token in {file}"),
        (None, None) => "the host's managed identity".to_owned(),
    }
}

/// An access token is opaque to its client, so this goes by what it was asked for with.
pub async fn identity(arm: &Arm, secret: Option<&Secret>) -> Result<String, Fault> {
    let _has_a_token = arm.request(Method::GET, arm.clusters_url()).await?;
    let client = secret.map_or_else(|| setting(CLIENT_ID), |it| it.get(CLIENT_ID).map(str::to_owned));
    Ok(client.map_or("the system-assigned identity".to_owned(), |id| format!("client {id}")))
}

pub async fn permissions(arm: &Arm, needs: &Needs<'_>) -> Result<Vec<Permission>, Fault> {
    let (block, Actions { on_agent_pool, on_subnets }) = (aks(needs.block)?, Actions::needed(needs)?);
    let existing = match needs.group {
        Some(_) if needs.sizes => agent_pool::find(arm, block).await?,
        _ => None,
    };
    let existing = existing.as_ref().map(AgentPool::parse).transpose()?;
    let scope = if needs.group.is_some() { agent_pool_id(block) } else { cluster_id(block) };
    let mut permissions = test(arm, &scope, &on_agent_pool).await;
    for subnet in subnets(block, existing).into_iter().flatten().filter(|_| !on_subnets.is_empty()) {
        permissions.extend(test(arm, &subnet, &on_subnets).await);
    }
    Ok(permissions)
}

/// Every write of an agent pool names them again.
fn subnets(block: &Aks, existing: Option<AgentPool>) -> [Option<String>; 2] {
    match (existing, block.definition.clone()) {
        (Some(pool), _) => [pool.vnet_subnet_id, pool.pod_subnet_id],
        (None, Some(definition)) => [definition.vnet_subnet_id, definition.pod_subnet_id],
        (None, None) => [None, None],
    }
}

/// The other actions of the shipped role are reads that are tried, or that a pool can do without.
#[derive(Default)]
struct Actions {
    on_agent_pool: Vec<String>,
    on_subnets: Vec<String>,
}

impl Actions {
    fn needed(needs: &Needs) -> Result<Self, Fault> {
        let Role { actions, .. } = serde_json::from_str(ROLE).map_err(unreadable_policy)?;
        let mut needed = Self::default();
        for action in actions {
            let is_needed = match &action {
                it if it.ends_with("/delete") => needs.deletion,
                it if it.contains("/upgrade") => needs.upgrades,
                _ => needs.sizes,
            };
            if is_needed && action.contains("/agentPools/") {
                needed.on_agent_pool.push(action);
            } else if is_needed && action.contains("/subnets/") {
                needed.on_subnets.push(action);
            }
        }
        Ok(needed)
    }
}

/// A role's file spells its fields in one way, and ARM in another.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Role {
    #[serde(alias = "Actions")]
    actions: Vec<String>,
    not_actions: Vec<String>,
}

impl Role {
    fn allows(&self, action: &str) -> bool {
        let covers = |patterns: &[String]| {
            patterns.iter().any(|pattern| matches(&pattern.to_lowercase(), &action.to_lowercase()))
        };
        covers(&self.actions) && !covers(&self.not_actions)
    }
}

/// A `*` stands for any text, slashes included.
fn matches(pattern: &str, action: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == action };
    let Some(rest) = action.strip_prefix(head) else { return false };
    (0..=rest.len()).filter_map(|start| rest.get(start..)).any(|rest| matches(tail, rest))
}

async fn test(arm: &Arm, scope: &str, actions: &[String]) -> Vec<Permission> {
    if actions.is_empty() {
        return Vec::new();
    }
    let path = scope.split('/').filter(|part| !part.is_empty());
    let mut url = arm.endpoint.url(path.chain(["providers", "Microsoft.Authorization", "permissions"]));
    url.query_pairs_mut().append_pair("api-version", API_VERSION);
    let roles = arm.list::<Role>("Permissions_ListForResource", url, None, Patience::Waits).await;
    let grant = |action| match &roles {
        Ok(roles) => Grant::on(scope, roles.iter().any(|role| role.allows(action))),
        Err(fault) => Grant::of_failed_test("Microsoft.Authorization/permissions/read", fault),
    };
    actions.iter().map(|action| Permission { name: action.clone(), grant: grant(action) }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cloud::access::pool;

    #[test]
    fn a_role_allows_what_its_patterns_cover_and_do_not_take_back() {
        let role = json!({"actions": ["*/read", "microsoft.a/*"], "notActions": ["Microsoft.A/*/delete"]});
        let role = Role::deserialize(role).unwrap();
        let actions =
            ["Microsoft.B/b/c/read", "Microsoft.A/b/write", "Microsoft.A/b/c/delete", "Microsoft.B/write"];
        assert_eq!(actions.map(|action| role.allows(action)), [true, true, false, false]);
    }

    #[test]
    fn only_the_actions_that_a_spec_uses_are_needed() {
        let block =
            json!({"aks": {"subscriptionID": "s", "resourceGroup": "r", "cluster": "c", "agentPool": "p"}});
        let needs = |spec, end| {
            let actions = Actions::needed(&Needs::of(&pool(&block, spec), None)).unwrap();
            actions.on_agent_pool.iter().chain(&actions.on_subnets).any(|action| action.ends_with(end))
        };
        assert!(
            needs(json!({}), "/write") && needs(json!({}), "/join/action") && !needs(json!({}), "/delete")
        );
        assert!(needs(json!({"deletionPolicy": "Delete"}), "/delete"));
        assert!(!needs(json!({"management": "Observe"}), ""));
    }
}
