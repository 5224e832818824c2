//! Managed clusters. One read of a cluster describes all its agent pools, within a rate limit of its own.

use serde::Deserialize;
use serde_json::Value;

use super::agent_pool::{PowerState, Properties};
use super::arm::Arm;
use super::limits::{Limit, Patience};
use super::word::Word;
use crate::api::Block;
use crate::api::block::aks::Aks;
use crate::model::Fault;

#[derive(Deserialize)]
pub struct Cluster {
    #[serde(default)]
    pub location: String,
    pub properties: ClusterProperties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterProperties {
    #[serde(default)]
    pub provisioning_state: Word,
    pub power_state: Option<PowerState>,
    pub node_resource_group: String,
    #[serde(default)]
    pub current_kubernetes_version: String,
    #[serde(default)]
    agent_pool_profiles: Vec<Properties>,
}

impl Cluster {
    pub fn agent_pool(&self, name: &str) -> Option<&Properties> {
        self.properties.agent_pool_profiles.iter().find(|profile| has(profile, "name", name))
    }

    /// The names of the System pools that could host the cluster's own pods.
    pub fn system_pools(&self) -> impl Iterator<Item = &str> {
        let is_passing =
            |profile| ["Creating", "Deleting"].iter().any(|it| has(profile, "provisioningState", it));
        let profiles = self.properties.agent_pool_profiles.iter();
        let lasting = profiles.filter(move |&profile| has(profile, "mode", "System") && !is_passing(profile));
        lasting.filter_map(|profile| profile.get("name")?.as_str())
    }
}

fn has(profile: &Properties, field: &str, value: &str) -> bool {
    profile.get(field).and_then(Value::as_str).is_some_and(|it| it.eq_ignore_ascii_case(value))
}

/// The caller has counted this against [`Limit::GetCluster`].
pub async fn find(arm: &Arm, block: &Aks, patience: Patience) -> Result<Option<Cluster>, Fault> {
    arm.find("ManagedClusters_Get", arm.cluster_url(block, &[]), patience).await
}

#[derive(Deserialize)]
struct Listed {
    id: String,
    name: String,
    #[serde(default)]
    properties: ListedProperties,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedProperties {
    #[serde(default)]
    agent_pool_profiles: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

pub async fn discover(arm: &Arm, name: Option<&str>) -> Result<Vec<Block>, Fault> {
    let clusters: Vec<Listed> =
        arm.list("ManagedClusters_List", arm.clusters_url(), Some(Limit::OtherAks), Patience::Waits).await?;
    let mut blocks = Vec::new();
    for cluster in clusters.iter().filter(|it| name.is_none_or(|name| it.name.eq_ignore_ascii_case(name))) {
        let resource_group = cluster.id.split('/').nth(4);
        let resource_group = resource_group
            .ok_or_else(|| Fault::unreachable(format!("{} is not the ID of a cluster", cluster.id)))?;
        blocks.extend(cluster.properties.agent_pool_profiles.iter().map(|pool| {
            Block::Aks(Aks {
                subscription_id: arm.subscription.clone(),
                resource_group: resource_group.to_owned(),
                cluster: cluster.name.clone(),
                agent_pool: pool.name.clone(),
                definition: None,
            })
        }));
    }
    Ok(blocks)
}
