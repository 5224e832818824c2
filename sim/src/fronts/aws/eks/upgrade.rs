//! Versions: a cluster's, and the updates that change a node group's.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::node_group::{self, LaunchTemplate, NodeGroup, Update};
use super::{Request, actions, invalid};
use crate::cloud::{Ending, Exchange, GroupState, World, serial};
use crate::fronts::aws::autoscaling::Asg;
use crate::fronts::aws::error::Result;
use crate::fronts::aws::id::uuid;

/// The body of UpdateNodegroupVersion.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Versions {
    version: Option<String>,
    release_version: Option<String>,
    launch_template: Option<LaunchTemplate>,
}

pub(super) fn control_plane(world: &World, request: &Request) -> &'static str {
    let mut groups = world.groups.values().filter(|it| {
        request.caller.reaches(&it.key) && it.key.cluster.as_deref() == request.param("cluster")
    });
    if groups.any(|group| group.upgrade.has_new_control_plane) { "1.35" } else { "1.34" }
}

pub(super) fn newest_release(version: &str) -> String {
    format!("{version}.3-20261201")
}

pub(super) fn describe_cluster(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let name = actions::key(exchange.world, request, "")?.cluster;
    Ok(
        json!({"cluster": {"name": name, "status": "ACTIVE", "version": control_plane(exchange.world, request)}}),
    )
}

pub(super) fn start(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let (mut asked, control_plane) = (request.body::<Versions>()?, control_plane(exchange.world, request));
    let group = actions::writable(exchange.world, request)?;
    actions::check_idle(group)?;
    let present = node_group::definition(group);
    if present.ami_type() == "CUSTOM" && asked.version.is_some() | asked.release_version.is_some() {
        return Err(invalid(
            "You cannot specify the field version or releaseVersion when using custom AMIs.",
        ));
    }
    if asked.launch_template.is_some() && present.launch_template.is_none() {
        return Err(invalid("The node group was not made with a launch template."));
    }
    let version = asked.version.get_or_insert_with(|| control_plane.to_owned()).clone();
    if version != control_plane && version != present.version() {
        return Err(invalid(format!("Requested Nodegroup Kubernetes version {version} is invalid.")));
    }
    if !asked.release_version.get_or_insert_with(|| newest_release(&version)).starts_with(&version) {
        return Err(invalid("Requested Nodegroup release version is invalid."));
    }
    // EKS gives the backing group a new version of its own template.
    let template = &mut group.native.get_or_insert_default::<Asg>().template;
    template.version = (template.version.parse().unwrap_or(1) + 1).to_string();
    group.start_upgrade(&format!("{version}.3"));
    let update =
        Update { id: uuid(serial()), created: Timestamp::now(), versions: Some(asked), ..Update::default() };
    let answer = json!({"update": update.view()});
    group.native.get_or_insert_default::<NodeGroup>().updates.push(update);
    Ok(answer)
}

pub(super) fn finish(group: &mut GroupState) {
    let Some(ending) = group.upgrade.ending.take() else { return };
    group.set_surge(0);
    let mut definition = node_group::definition(group);
    let state = group.native.get_or_insert_default::<NodeGroup>();
    let Some(update) = state.updates.last_mut() else { return };
    if let Some(asked) = update.versions.clone().filter(|_| ending == Ending::Done) {
        (definition.version, definition.release_version) = (asked.version, asked.release_version);
        definition.launch_template = asked.launch_template.or(definition.launch_template);
        state.definition = Some(definition);
    }
    update.ending = Some(ending);
}
