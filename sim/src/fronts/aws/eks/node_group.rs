//! What a node group has beyond its backing group, and how EKS shows it.

use std::collections::BTreeMap;
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::upgrade::{Versions, newest_release};
use super::{Result, invalid};
use crate::cloud::{Change, Ending, GroupState, LaunchFailure, Life};
use crate::fronts::aws::id::uuid;
use crate::fronts::aws::{autoscaling, ec2};

#[derive(Clone, Default)]
pub(in crate::fronts::aws) struct NodeGroup {
    pub lagging_size: Option<u32>,
    /// Whether an update of the bounds alone puts the lagging size on the backing group.
    pub reapplies_size: bool,
    /// Why updates fail, if they do.
    pub update_error: Option<String>,
    pub status: Option<&'static str>,
    pub issues: Vec<(String, String)>,
    /// The last scale-out failed. EKS says so until another one succeeds.
    failed_launch: Option<LaunchFailure>,
    pub(super) definition: Option<Definition>,
    /// Oldest first.
    pub(super) updates: Vec<Update>,
}

/// The body of CreateNodegroup.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Definition {
    pub nodegroup_name: String,
    pub node_role: String,
    pub subnets: Vec<String>,
    pub scaling_config: Scaling,
    pub tags: BTreeMap<String, String>,
    pub client_request_token: Option<String>,
    instance_types: Option<Vec<String>>,
    ami_type: Option<String>,
    capacity_type: Option<String>,
    labels: BTreeMap<String, String>,
    taints: Vec<Taint>,
    pub version: Option<String>,
    pub release_version: Option<String>,
    pub launch_template: Option<LaunchTemplate>,
    pub disk_size: Option<u32>,
    node_repair_config: Option<Value>,
    update_config: Option<Value>,
}

/// Templates are not simulated. One with `custom` in its name has an image of its own.
#[derive(Clone, Deserialize)]
pub(super) struct LaunchTemplate {
    name: Option<String>,
    id: Option<String>,
    version: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Scaling {
    min_size: Option<u32>,
    max_size: Option<u32>,
    desired_size: Option<u32>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Taint {
    key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    effect: String,
}

/// The body of UpdateNodegroupConfig.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Edit {
    pub scaling_config: Scaling,
    pub client_request_token: Option<String>,
    labels: LabelEdit,
    taints: TaintEdit,
    node_repair_config: Option<Value>,
    update_config: Option<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LabelEdit {
    add_or_update_labels: BTreeMap<String, String>,
    remove_labels: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TaintEdit {
    add_or_update_taints: Vec<Taint>,
    remove_taints: Vec<Taint>,
}

#[derive(Clone, Default)]
pub(super) struct Update {
    pub id: String,
    pub edit: Edit,
    pub created: Timestamp,
    /// When it takes effect; `None` once it has.
    pub due: Option<Instant>,
    pub error: Option<String>,
    /// What an update of the version asks for, and how it ended.
    pub versions: Option<Versions>,
    pub ending: Option<Ending>,
}

impl Definition {
    pub(super) fn version(&self) -> &str {
        self.version.as_deref().unwrap_or("1.34")
    }

    pub(super) fn ami_type(&self) -> &str {
        let is_custom =
            self.launch_template.iter().flat_map(|it| &it.name).any(|name| name.contains("custom"));
        self.ami_type.as_deref().unwrap_or(if is_custom { "CUSTOM" } else { "AL2023_x86_64_STANDARD" })
    }

    /// EKS does not choose the image by the instance types.
    pub(super) fn check_architecture(&self) -> Result<()> {
        let image = self.ami_type();
        match self.instance_types.iter().flatten().find(|name| ec2::is_arm(name) != image.contains("ARM_64"))
        {
            Some(name) => {
                Err(invalid(format!("[{name}] is not a valid instance type for requested amiType {image}")))
            }
            None => Ok(()),
        }
    }
}

impl Scaling {
    /// The desired size, minimum and maximum, with `present` for those left out.
    pub(super) fn over(self, present: (u32, u32, u32)) -> Result<(u32, u32, u32)> {
        let desired = self.desired_size.unwrap_or(present.0);
        let (min, max) = (self.min_size.unwrap_or(present.1), self.max_size.unwrap_or(present.2));
        if max < 1 {
            Err(invalid("maxSize must be greater than or equal to 1"))
        } else if min > desired {
            Err(invalid(format!("Minimum capacity {min} can't be greater than desired size {desired}")))
        } else if desired > max {
            Err(invalid(format!("Desired capacity {desired} can't be greater than max size {max}")))
        } else {
            Ok((desired, min, max))
        }
    }
}

impl Update {
    pub(super) fn view(&self) -> Value {
        if self.versions.is_some() {
            let (status, errors) = match &self.ending {
                None => ("InProgress", None),
                Some(Ending::Done) => ("Successful", None),
                Some(Ending::Cancelled) => ("Cancelled", None),
                Some(Ending::Failed(message)) => {
                    ("Failed", Some([json!({"errorCode": "PodEvictionFailure", "errorMessage": message})]))
                }
            };
            return json!({"id": self.id, "status": status, "type": "VersionUpdate", "createdAt": self.created.as_second(), "errors": errors});
        }
        let error = self.error.as_ref().filter(|_| self.due.is_none());
        let ended = if error.is_some() { "Failed" } else { "Successful" };
        let errors = error.map(|message| json!({"errorCode": "AccessDenied", "errorMessage": message}));
        json!({
            "id": self.id,
            "status": if self.due.is_some() { "InProgress" } else { ended },
            "type": "ConfigUpdate",
            "createdAt": self.created.as_second(),
            "errors": Vec::from_iter(errors),
        })
    }
}

pub(super) fn note_launches(group: &mut GroupState) {
    let failed_launch = match group.activities.last().map(|activity| &activity.change) {
        Some(Change::LaunchFailed(failure)) => Some(*failure),
        Some(Change::Launch(_)) => None,
        Some(Change::Terminate(_)) | None => return,
    };
    group.native.get_or_insert_default::<NodeGroup>().failed_launch = failed_launch;
}

/// Applies the update that is due, if there is one.
pub(super) fn finish_update(group: &mut GroupState, now: Instant) {
    let Some(state) = group.native.get_mut::<NodeGroup>() else { return };
    let Some(update) = state.updates.last_mut().filter(|it| it.due.is_some_and(|due| due <= now)) else {
        return;
    };
    update.due = None;
    if update.error.is_some() {
        return;
    }
    let Edit { scaling_config: scaling, labels, taints, node_repair_config, update_config, .. } =
        update.edit.clone();
    let definition = state.definition.get_or_insert_with(usual_definition);
    definition.node_repair_config = node_repair_config.or(definition.node_repair_config.take());
    definition.update_config = update_config.or(definition.update_config.take());
    definition.labels.retain(|key, _| !labels.remove_labels.contains(key));
    definition.labels.extend(labels.add_or_update_labels);
    for edited in taints.remove_taints.iter().chain(&taints.add_or_update_taints) {
        definition.taints.retain(|taint| (&taint.key, &taint.effect) != (&edited.key, &edited.effect));
    }
    definition.taints.extend(taints.add_or_update_taints);
    if let Some(lagging) = &mut state.lagging_size {
        *lagging = scaling.desired_size.unwrap_or(*lagging);
    }
    let reapplies = state.reapplies_size && scaling.min_size.or(scaling.max_size).is_some();
    let desired = scaling.desired_size.or(state.lagging_size.filter(|_| reapplies));
    if group.life == Life::Active {
        (group.min, group.max) =
            (scaling.min_size.unwrap_or(group.min), scaling.max_size.unwrap_or(group.max));
        group.set_target(desired.unwrap_or(group.target()).max(group.min).min(group.max));
    }
}

pub(super) fn state(group: &GroupState) -> NodeGroup {
    group.native.get().cloned().unwrap_or_default()
}

/// The desired size, minimum and maximum, as EKS believes them to be.
pub(super) fn sizes(group: &GroupState) -> (u32, u32, u32) {
    (state(group).lagging_size.unwrap_or(group.target()), group.min, group.max)
}

pub(super) fn status(group: &GroupState) -> &'static str {
    let state = state(group);
    let created_by_api = state.definition.is_some_and(|it| !it.nodegroup_name.is_empty());
    if let Some(status) = state.status {
        status
    } else if group.life == Life::Deleting {
        "DELETING"
    } else if created_by_api && Timestamp::now() < group.created + group.boot_time {
        "CREATING"
    } else if group.knobs.surge > 0 || state.updates.iter().any(|update| update.due.is_some()) {
        "UPDATING"
    } else if issues(group).is_empty() {
        "ACTIVE"
    } else {
        "DEGRADED"
    }
}

pub(super) fn arn(group: &GroupState) -> String {
    let (key, id) = (&group.key, uuid(group.serial));
    let cluster = key.cluster.as_deref().unwrap_or_default();
    format!("arn:aws:eks:{}:{}:nodegroup/{cluster}/{}/{id}", key.region, key.account, key.name)
}

pub(super) fn definition(group: &GroupState) -> Definition {
    state(group).definition.unwrap_or_else(usual_definition)
}

pub(super) fn view(group: &GroupState) -> Value {
    let definition = definition(group);
    let template = definition.launch_template.clone().map(|LaunchTemplate { name, id, version }| {
        let (id, name) = (id.clone().unwrap_or("lt-0a".into()), name.or(id));
        json!({"id": id, "name": name, "version": version.as_deref().unwrap_or("1")})
    });
    let (desired, min, max) = sizes(group);
    let backing = autoscaling::name(group);
    let issue = |(code, message)| json!({"code": code, "message": message, "resourceIds": [backing]});
    json!({"nodegroup": {
        "nodegroupName": group.key.name,
        "nodegroupArn": arn(group),
        "clusterName": group.key.cluster,
        "createdAt": group.created.as_second(),
        "status": status(group),
        "scalingConfig": {"desiredSize": desired, "minSize": min, "maxSize": max},
        "version": definition.version(),
        "releaseVersion": definition.release_version.clone().unwrap_or_else(|| newest_release(definition.version())),
        "diskSize": definition.disk_size.or(template.is_none().then_some(20)),
        "launchTemplate": template,
        "nodeRepairConfig": definition.node_repair_config,
        "updateConfig": definition.update_config.clone().unwrap_or(json!({"maxUnavailable": 1})),
        "amiType": definition.ami_type(),
        "capacityType": match autoscaling::asg(group).capacity_block_ends {
            Some(_) => "CAPACITY_BLOCK",
            None => definition.capacity_type.as_deref().unwrap_or("ON_DEMAND"),
        },
        "instanceTypes": definition.instance_types.unwrap_or_else(|| vec![autoscaling::asg(group).instance_type().into()]),
        "subnets": definition.subnets,
        "nodeRole": definition.node_role,
        "labels": definition.labels,
        "taints": definition.taints,
        "resources": (status(group) != "CREATING").then(|| json!({"autoScalingGroups": [{"name": backing}]})),
        "health": {"issues": issues(group).into_iter().map(issue).collect::<Value>()},
        "tags": group.tags,
    }})
}

fn issues(group: &GroupState) -> Vec<(String, String)> {
    let NodeGroup { mut issues, failed_launch, .. } = state(group);
    if let Some(failure) = failed_launch {
        issues.push(("AsgInstanceLaunchFailures".into(), autoscaling::launch_failure(failure).into()));
    }
    issues
}

/// For a group that a test added, which never went through CreateNodegroup.
fn usual_definition() -> Definition {
    let node_role = "arn:aws:iam::123456789012:role/nodes".to_owned();
    Definition { node_role, subnets: vec!["subnet-0a".to_owned()], ..Definition::default() }
}
