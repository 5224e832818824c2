//! An agent pool's properties, which are the same in its own resource and in its cluster's.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::arm::Arm;
use super::fault::Error;
use super::limits::{Limit, Patience};
use super::size::Size;
use super::word::Word;
use crate::api::block::aks::Aks;
use crate::model::{Fault, version};

/// As they were read, so that a write can hand back those that we do not know.
pub type Properties = Map<String, Value>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentPool {
    pub e_tag: Option<String>,
    #[serde(default)]
    pub provisioning_state: Word,
    pub power_state: Option<PowerState>,
    status: Option<Status>,
    #[serde(rename = "type")]
    kind: Option<Word>,
    pub mode: Option<Word>,
    scale_down_mode: Option<Word>,
    pub scale_set_priority: Option<Word>,
    orchestrator_version: Option<String>,
    current_orchestrator_version: Option<String>,
    pub node_image_version: Option<String>,
    #[serde(default)]
    pub upgrade_settings: Value,

    #[serde(rename = "vnetSubnetID")]
    pub vnet_subnet_id: Option<String>,
    #[serde(rename = "podSubnetID")]
    pub pod_subnet_id: Option<String>,

    pub node_labels: Option<BTreeMap<String, String>>,
    pub node_taints: Option<Vec<String>>,
    pub tags: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    pub size: Size,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    provisioning_error: Option<Error>,
}

#[derive(Deserialize)]
pub struct PowerState {
    code: Option<Word>,
}

fn says(field: &Option<Word>, word: &str) -> bool {
    field.as_ref().is_some_and(|field| field.is(word))
}

impl PowerState {
    pub fn is_stopped(&self) -> bool {
        says(&self.code, "Stopped")
    }
}

impl AgentPool {
    pub fn parse(properties: &Properties) -> Result<Self, Fault> {
        Self::deserialize(properties)
            .map_err(|error| Fault::unreachable(format!("the agent pool could not be read: {error}")))
    }

    pub fn is_system(&self) -> bool {
        says(&self.mode, "System")
    }

    pub fn has_scale_set(&self) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind.is("VirtualMachineScaleSets"))
    }

    /// Whether AKS stops the machines that it scales in, and keeps them for later.
    pub fn keeps_spares(&self) -> bool {
        says(&self.scale_down_mode, "Deallocate")
    }

    pub fn is_spot(&self) -> bool {
        says(&self.scale_set_priority, "Spot")
    }

    /// The one that it runs, or the later one that it was asked to.
    pub fn version(&self) -> Option<&str> {
        match (self.orchestrator_version.as_deref(), self.current_orchestrator_version.as_deref()) {
            (Some(asked), Some(current)) if version::is_below(current, asked) => Some(asked),
            (asked, current) => current.or(asked),
        }
    }

    /// The version that was asked for may leave out the patch.
    pub fn is_between_versions(&self) -> bool {
        let both = self.orchestrator_version.as_ref().zip(self.current_orchestrator_version.as_ref());
        both.is_some_and(|(wanted, current)| wanted.split('.').zip(current.split('.')).any(|(a, b)| a != b))
    }

    pub fn error(&self) -> Option<&Error> {
        self.status.as_ref()?.provisioning_error.as_ref()
    }

    pub fn has_failed(&self) -> bool {
        self.provisioning_state.is_any(&["Failed", "Canceled"])
    }
}

pub async fn find(arm: &Arm, block: &Aks) -> Result<Option<Properties>, Fault> {
    #[derive(Deserialize)]
    struct Resource {
        properties: Properties,
    }
    arm.admit(Limit::OtherAks, Patience::Yields).await?;
    let found = arm.find("AgentPools_Get", arm.agent_pool_url(block, &[]), Patience::Fails).await?;
    Ok(found.map(|Resource { properties }| properties))
}
