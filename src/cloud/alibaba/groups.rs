//! Scaling groups and their instances, as ESS describes them.

use serde::Deserialize;

use super::client::Client;
use super::listing::{self, Listed};
use super::params::Params;
use crate::model::Fault;

pub const NAMES_PER_CALL: usize = 20;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct ScalingGroup {
    #[serde(rename = "ScalingGroupId")]
    pub id: String,
    #[serde(rename = "ScalingGroupName")]
    pub name: String,
    pub lifecycle_state: String,
    group_type: Option<String>,

    pub min_size: u32,
    pub max_size: Option<u32>,
    enable_desired_capacity: Option<bool>,
    desired_capacity: Option<i64>,
    pub total_instance_count: usize,
    /// Instances that have been asked for, and are not listed yet.
    pub init_capacity: u32,

    pub launch_template_id: Option<String>,
    pub launch_template_version: Option<String>,
    pub launch_template_overrides: Vec<Override>,
    active_scaling_configuration_id: String,
    pub vpc_id: String,
    pub v_switch_ids: Vec<String>,

    pub auto_rebalance: bool,
    /// ESS launches a machine five minutes before it reclaims a Spot one.
    pub spot_instance_remedy: bool,
    /// In seconds. Zero is no limit.
    pub max_instance_lifetime: u64,
    pub group_deletion_protection: bool,
    pub load_balancer_ids: Vec<String>,
    suspended_processes: Vec<String>,
    system_suspended: bool,
    pub tags: Vec<Tag>,
    /// Its other settings.
    #[serde(flatten)]
    pub rest: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Override {
    pub instance_type: Option<String>,
    pub weighted_capacity: Option<u32>,
    pub spot_price_limit: Option<f64>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Tag {
    #[serde(rename = "TagKey")]
    pub key: String,
    #[serde(rename = "TagValue")]
    pub value: String,
    #[serde(rename = "Propagate")]
    pub propagates: bool,
}

impl ScalingGroup {
    pub fn is_called(&self, id_or_name: &str) -> bool {
        self.id == id_or_name || self.name == id_or_name
    }

    /// Other groups hold container instances.
    pub fn holds_machines(&self) -> bool {
        self.group_type.as_deref().is_none_or(|kind| kind == "ECS")
    }

    pub fn is_inactive(&self) -> bool {
        self.lifecycle_state == "Inactive"
    }

    /// Nothing if the group does not have that feature switched on.
    pub fn desired_capacity(&self) -> Option<u32> {
        self.desired_capacity.filter(|_| self.enable_desired_capacity != Some(false))?.try_into().ok()
    }

    /// The ID and the version of its launch template, if it launches from one.
    pub fn template(&self) -> Option<(&str, &str)> {
        let id = self.launch_template_id.as_deref().filter(|id| !id.is_empty())?;
        Some((id, self.launch_template_version.as_deref().unwrap_or("Default")))
    }

    /// The ID of its scaling configuration. A launch template comes before that.
    pub fn configuration(&self) -> Option<&str> {
        Some(self.active_scaling_configuration_id.as_str()).filter(|id| !id.is_empty())
    }

    /// Why ESS does not run a process such as `ScaleOut`, and what to do about it.
    pub fn suspension(&self, process: &str) -> Option<String> {
        if self.system_suspended {
            let why = "ESS stopped scaling it after a week of failures. Remove their cause, and then modify the \
                       group or its scaling configuration in ESS to resume.";
            return Some(why.to_owned());
        }
        let why =
            || format!("its {process} process is suspended. Resume that in ESS; the operator does not.");
        self.suspended_processes.iter().any(|suspended| suspended == process).then(why)
    }

    pub fn has_tag(&self, key: &str) -> bool {
        self.tags.iter().any(|tag| tag.key == key)
    }
}

impl Listed for ScalingGroup {
    const ACTION: &str = "DescribeScalingGroups";
    const ITEMS: &str = "/ScalingGroups";

    fn id(&self) -> &str {
        &self.id
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Instance {
    pub instance_id: String,
    pub scaling_group_id: String,
    pub lifecycle_state: String,
    pub zone_id: String,
    pub health_status: Option<String>,
    creation_type: String,
    pub entrusted: bool,
    spot_strategy: String,
    pub weighted_capacity: Option<u32>,
    pub launch_template_id: Option<String>,
    pub launch_template_version: Option<String>,
    pub scaling_configuration_id: Option<String>,
}

impl Instance {
    /// `Attached` and `Managed` are both added by hand, and a kind that we do not know may be.
    pub fn was_attached(&self) -> bool {
        self.creation_type != "AutoCreated"
    }

    pub fn is_spot(&self) -> bool {
        self.spot_strategy.starts_with("Spot")
    }

    pub fn is_leaving(&self) -> bool {
        self.lifecycle_state.starts_with("Removing")
    }
}

impl Listed for Instance {
    const ACTION: &str = "DescribeScalingInstances";
    const ITEMS: &str = "/ScalingInstances";
    const PAGE_SIZE: usize = 100;

    fn id(&self) -> &str {
        &self.instance_id
    }
}

/// A name may start with `asg-` too, but then hardly goes on like an ID.
pub fn is_id(id_or_name: &str) -> bool {
    let is_serial = |serial: &str| serial.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
    id_or_name.strip_prefix("asg-").is_some_and(|serial| serial.len() >= 20 && is_serial(serial))
}

/// The groups with these IDs, or with these names: not some of each. ESS may leave out those that are
/// Inactive, so only [`all`] shows that a group does not exist.
pub async fn called(client: &Client, ids_or_names: &[&str]) -> Result<Vec<ScalingGroup>, Fault> {
    let filter =
        if ids_or_names.iter().all(|it| is_id(it)) { "ScalingGroupIds" } else { "ScalingGroupNames" };
    listing::all(client, Params::default().with_list(filter, ids_or_names)).await
}

pub async fn all(client: &Client) -> Result<Vec<ScalingGroup>, Fault> {
    listing::all(client, Params::default()).await
}

/// Narrows a listing to one group, or aims a write at it.
pub fn only(id: &str) -> Params {
    Params::default().with("ScalingGroupId", id)
}
