//! EKS's upgrades: which versions it takes, and the requests that start one.

use aws_sdk_eks::types::{LaunchTemplateSpecification, Nodegroup, NodegroupUpdateConfig};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::definition::has_custom_image;
use crate::api::StatedPace;
use crate::api::block::eks::{Eks, LaunchTemplate};
use crate::cloud::aws::client::Client;
use crate::cloud::aws::fault::send;
use crate::cloud::aws::size;
use crate::cloud::definition;
use crate::model::{DefinitionDrift, Fault, Operation};

pub async fn control_plane(client: &Client, block: &Eks) -> Result<String, Fault> {
    let request = client.services().await.eks.describe_cluster().name(&block.cluster);
    let version = send("DescribeCluster", request.send()).await?.cluster.and_then(|cluster| cluster.version);
    version.ok_or_else(|| Fault::unreachable("DescribeCluster: the reply is incomplete"))
}

/// Adds what has to be known before an upgrade is sent. EKS goes only to the control plane's version.
pub async fn vet(
    client: &Client,
    block: &Eks,
    described: &Nodegroup,
    pace: &StatedPace,
    drift: &mut DefinitionDrift,
) {
    if let Some(edit) = drift.of_mut("version").filter(|edit| edit.refusal.is_none()) {
        let offered = control_plane(client, block).await.map(|version| [version]);
        definition::offer(edit, offered.as_ref().map(|offered| (&offered[..], offered[0].as_str())));
    }
    let limit = |it: &NodegroupUpdateConfig| (it.max_unavailable, it.max_unavailable_percentage);
    drift.preparation = update_config(described, pace)
        .filter(|wanted| Some(limit(wanted)) != described.update_config().map(limit))
        .map(|wanted| match limit(&wanted) {
            (Some(count), _) => format!("maxUnavailable to {count}"),
            (None, share) => format!("maxUnavailablePercentage to {}", share.unwrap_or_default()),
        });
}

/// EKS has no setting for the surge, and takes from 1 to 100 for the other limit.
pub fn update_config(described: &Nodegroup, pace: &StatedPace) -> Option<NodegroupUpdateConfig> {
    let config = NodegroupUpdateConfig::builder()
        .set_update_strategy(described.update_config().and_then(|it| it.update_strategy.clone()));
    let amount = size(pace.unavailable_of(100)?.clamp(1, 100));
    let is_share = matches!(pace.unavailable, Some(IntOrString::String(_)));
    Some(
        if is_share { config.max_unavailable_percentage(amount) } else { config.max_unavailable(amount) }
            .build(),
    )
}

pub fn template(stated: &LaunchTemplate) -> LaunchTemplateSpecification {
    let LaunchTemplate { name, id, version } = stated.clone();
    LaunchTemplateSpecification::builder().set_name(name).set_id(id).set_version(version).build()
}

/// Whatever is not to change is sent as it is: left out, a version would go to the control plane's, and a release
/// to the newest. A custom image takes neither.
pub async fn start(
    client: &Client,
    block: &Eks,
    described: &Nodegroup,
    drift: &DefinitionDrift,
) -> Result<Option<Operation>, Fault> {
    let to = |field| drift.of(field).map(|edit| edit.to.clone());
    let release =
        to("releaseVersion").or(described.release_version.clone().filter(|_| to("version").is_none()));
    let stated = block.definition.as_ref().and_then(|it| it.launch_template.as_ref());
    let is_stock = !has_custom_image(described);
    let request = (client.services().await.eks.update_nodegroup_version())
        .cluster_name(&block.cluster)
        .nodegroup_name(&block.node_group)
        .set_version(to("version").or(described.version.clone()).filter(|_| is_stock))
        .set_release_version(release.filter(|_| is_stock))
        .set_launch_template(to("launchTemplate.version").and(stated).map(template));
    let update = send("UpdateNodegroupVersion", request.send()).await?.update.and_then(|update| update.id);
    update
        .map(|id| Some(Operation(id)))
        .ok_or_else(|| Fault::unreachable("UpdateNodegroupVersion: the reply is incomplete"))
}
