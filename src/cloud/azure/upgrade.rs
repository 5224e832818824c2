//! AKS's upgrades: what it offers an agent pool, and the settings that pace one.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::agent_pool::AgentPool;
use super::arm::Arm;
use super::block::agent_pool_id;
use super::cluster::Cluster;
use super::limits::{Limit, Patience};
use super::memory::Memory;
use crate::api::StatedPace;
use crate::api::block::Effect;
use crate::api::block::aks::Aks;
use crate::cloud::definition;
use crate::model::{DefinitionDrift, Difference, Fault, version};

pub const IMAGE: &str = "nodeImageVersion";

/// How long a new image may go unnoticed.
const PROFILE_LIFETIME: Duration = Duration::from_mins(10);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Profile {
    upgrades: Vec<Offer>,
    latest_node_image_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Offer {
    kubernetes_version: String,
    is_preview: bool,
}

pub struct Offers(Memory<Profile>);

impl Default for Offers {
    fn default() -> Self {
        Self(Memory::new(PROFILE_LIFETIME))
    }
}

impl Offers {
    /// Adds the node image to `drift`, and what has to be known before an upgrade is sent.
    pub async fn vet(
        &self,
        arm: &Arm,
        block: &Aks,
        cluster: &Cluster,
        pool: &AgentPool,
        drift: &mut DefinitionDrift,
    ) {
        let control_plane = cluster.properties.current_kubernetes_version.as_str();
        let present = pool.node_image_version.as_deref().unwrap_or_default();
        let stated = block.definition.as_ref().and_then(|it| it.node_image_version.as_deref());
        let stated = stated.filter(|&stated| stated == "Latest" || is_older(present, stated));
        if stated.is_none() && drift.of("version").is_none() {
            return;
        }
        let profile = self
            .profile(arm, block, format!("{}/{:?}/{control_plane}", agent_pool_id(block), pool.e_tag))
            .await;
        // A new version brings the newest image with it.
        if let Some(edit) = drift.of_mut("version") {
            let offered = profile.map(|it| {
                Vec::from_iter(
                    it.upgrades.iter().filter(|it| !it.is_preview).map(|it| it.kubernetes_version.clone()),
                )
            });
            return definition::offer(edit, offered.as_ref().map(|offered| (&offered[..], control_plane)));
        }
        let Some(stated) = stated else { return };
        let (to, refusal) = match profile.as_ref().map(|it| it.latest_node_image_version.as_str()) {
            Err(fault) => (stated, Some(format!("The newest image is not known ({fault})."))),
            Ok(newest) if is_older(newest, stated) => {
                (stated, Some(format!("The newest that AKS offers is {newest}.")))
            }
            Ok(newest) if is_older(present, newest) => (newest, None),
            Ok(_) => return,
        };
        drift.differences.push(Difference {
            field: IMAGE,
            from: present.into(),
            to: to.into(),
            effect: Effect::Upgrades,
            refusal,
        });
    }

    async fn profile(&self, arm: &Arm, block: &Aks, key: String) -> Result<Arc<Profile>, Fault> {
        #[derive(Deserialize)]
        struct Resource {
            properties: Profile,
        }
        if let Some(known) = self.0.get(&key) {
            return Ok(known);
        }
        let (begun, url) = (Instant::now(), arm.agent_pool_url(block, &["upgradeProfiles", "default"]));
        arm.admit(Limit::OtherAks, Patience::Fails).await?;
        let found: Option<Resource> = arm.find("AgentPools_GetUpgradeProfile", url, Patience::Fails).await?;
        let profile = Arc::new(found.map(|it| it.properties).unwrap_or_default());
        self.0.put(key, begun, profile.clone());
        Ok(profile)
    }
}

/// An image's name ends in its date. What comes before that changes with the operating system.
fn is_older(one: &str, other: &str) -> bool {
    let date = |name| str::rsplit(name, '-').next().unwrap_or_default();
    version::is_below(date(one), date(other))
}

/// The stated limits that this agent pool takes, and does not have yet. AKS reads a limit that is not set as its
/// default, and refuses two that are both zero, or both more.
pub fn settings(pool: &AgentPool, pace: &StatedPace) -> Vec<(&'static str, String)> {
    let text = |amount: &IntOrString| match amount {
        IntOrString::Int(count) => count.to_string(),
        IntOrString::String(share) => share.clone(),
    };
    let surge = pace.surge.as_ref().filter(|_| pace.surge_of(100) > Some(0)).map(text);
    let unavailable = pace.unavailable.as_ref().filter(|_| pace.unavailable_of(100) > Some(0)).map(text);
    let wanted = match surge {
        _ if pool.is_spot() => return Vec::new(),
        Some(surge) => [surge, "0".to_owned()],
        None if pace.surge.is_some() && !pool.is_system() => {
            ["0".to_owned(), unavailable.unwrap_or("1".to_owned())]
        }
        None => return Vec::new(),
    };
    let present = |name| {
        pool.upgrade_settings.get(name).and_then(Value::as_str).unwrap_or(if name == "maxSurge" {
            "10%"
        } else {
            "0"
        })
    };
    ["maxSurge", "maxUnavailable"]
        .into_iter()
        .zip(wanted)
        .filter(|(name, value)| present(*name) != value)
        .collect()
}
