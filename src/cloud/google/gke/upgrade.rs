//! GKE's upgrades: which versions it takes, and the settings that pace one.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Cluster, NodePool, no_cluster, read_cluster};
use crate::api::StatedPace;
use crate::api::block::gke::Gke;
use crate::cloud::definition;
use crate::cloud::google::client::{Api, Client};
use crate::model::{DefinitionDrift, Fault, Group, version};

/// The most that the two limits may add up to.
const FASTEST: u32 = 100;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Offers {
    valid_node_versions: Vec<String>,
    valid_image_types: Vec<String>,
}

async fn offers(client: &Client, block: &Gke) -> Result<Offers, Fault> {
    let request = client
        .get(Api::Container, &["projects", &block.project, "locations", &block.location, "serverConfig"]);
    client.send("locations.getServerConfig", request).await
}

/// For a new node pool. A floor that GKE no longer offers gives way to the control plane's version.
pub async fn first_version(client: &Client, block: &Gke, floor: &str) -> Result<String, Fault> {
    let cluster = read_cluster(client, block).await?.ok_or_else(|| Fault::refused(no_cluster(block)))?;
    let (control_plane, offers) = (cluster.current_master_version, offers(client, block).await?);
    match version::choose(floor, &offers.valid_node_versions, &control_plane) {
        Ok(chosen) => Ok(chosen.to_owned()),
        Err(_) if !version::is_below(&control_plane, floor) => Ok(control_plane),
        Err(why) => Err(Fault::refused(format!("definition.version is {floor}. {why}"))),
    }
}

/// Adds what has to be known before an upgrade is sent.
pub async fn vet(client: &Client, block: &Gke, cluster: &Cluster, drift: &mut DefinitionDrift) {
    if drift.of("version").or(drift.of("imageType")).is_none() {
        return;
    }
    let offers = offers(client, block).await;
    if let Some(edit) = drift.of_mut("version") {
        definition::offer(
            edit,
            offers.as_ref().map(|it| (&it.valid_node_versions[..], cluster.current_master_version.as_str())),
        );
    }
    if let Some((edit, Offers { valid_image_types: types, .. })) = drift.of_mut("imageType").zip(offers.ok())
    {
        let is_offered = types.iter().any(|it| it.eq_ignore_ascii_case(&edit.to));
        edit.refusal = (!is_offered).then(|| format!("GKE offers: {}.", types.join(", ")));
    }
}

/// The settings with the stated limits, unless the node pool has them, or is upgraded in another way. GKE upgrades
/// one zone at a time, and counts in each.
pub fn settings(pool: &NodePool, group: &Group, pace: &StatedPace) -> Option<Value> {
    let (present, count) =
        (&pool.upgrade_settings, group.target / u32::try_from(pool.locations.len()).ok()?.max(1));
    let surge = pace.surge_of(count.max(1)).unwrap_or(present.max_surge).min(FASTEST);
    let unavailable = pace
        .unavailable_of(count)
        .unwrap_or(present.max_unavailable)
        .max((surge == 0).into())
        .min(FASTEST - surge);
    let is_due = *pace != StatedPace::default()
        && matches!(present.strategy.as_str(), "" | "SURGE")
        && (surge, unavailable) != (present.max_surge, present.max_unavailable);
    is_due.then(|| json!({"strategy": "SURGE", "maxSurge": surge, "maxUnavailable": unavailable}))
}
