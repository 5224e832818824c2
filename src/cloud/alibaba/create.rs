//! Makes a group. ESS makes it Inactive, and a second call enables it.
//!
//! Between the two, the group carries a tag. A group with that tag is read as missing, so that this runs
//! again after a crash. A group without it is never enabled: someone disabled it on purpose.

use serde::Deserialize;

use super::client::Client;
use super::groups::{self, ScalingGroup};
use super::params::Params;
use super::tags::{self, Tag, UNFINISHED};
use super::{Spec, definition};
use crate::model::{Creation, Fault};

pub fn is_unfinished(group: &ScalingGroup) -> bool {
    group.is_inactive() && group.has_tag(UNFINISHED) && group.total_instance_count == 0
}

pub async fn create(client: &Client, spec: &Spec, creation: &Creation) -> Result<(), Fault> {
    let mut tags = vec![Tag { key: UNFINISHED, value: "true", propagates: false }];
    tags.extend(creation.tags.iter().map(Tag::from));
    // The operator's own go with the first call, since nothing would add them later.
    tags.sort_by_key(|tag| !tag.key.starts_with("machinepool-"));
    let (first_tags, more_tags) = tags.split_at(tags.len().min(tags::PER_CALL));

    let id = match groups::all(client).await?.into_iter().find(|it| it.is_called(&spec.scaling_group)) {
        Some(group) => is_unfinished(&group).then_some(group.id),
        None => make(client, spec, creation, first_tags).await?,
    };
    let Some(id) = id else { return Ok(()) };
    // Now, so that the first machines get them. If they fail, upkeep tries again and reports it.
    if let Err(fault) = tags::set(client, &id, more_tags).await {
        tracing::warn!(%fault, "cannot tag a new group");
    }
    client.write("EnableScalingGroup", groups::only(&id)).await?;
    tags::remove(client, &id, &[UNFINISHED]).await
}

/// Returns the new group's ID, or nothing if the group exists and reads do not show it yet.
async fn make(
    client: &Client,
    spec: &Spec,
    creation: &Creation,
    tags: &[Tag<'_>],
) -> Result<Option<String>, Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Made {
        scaling_group_id: String,
    }

    let (name, definition) = (&spec.scaling_group, definition::of(spec)?);
    if groups::is_id(name) {
        return Err(Fault::refused(format!("{name} is an ID, and only a group given by name can be made")));
    }
    let params = Params::default()
        .with_all("", &serde_json::json!(definition.extra))
        .with("ScalingGroupName", name)
        .with("DesiredCapacity", creation.target)
        .with("MinSize", creation.bounds.min)
        .with("MaxSize", creation.bounds.max)
        // By default ESS fills the first vSwitch, and uses the others only when that fails.
        .with("MultiAZPolicy", "BALANCE");
    let params = definition::params(client, definition, &[], |_| true, params).await?;
    // A name is unique in its region, so a second request can only be refused.
    let (params, duplicate) = (tags::add_to(params, tags), "InvalidScalingGroupName.Duplicate");
    let made: Option<Made> = client.write_unless("CreateScalingGroup", params, duplicate).await?;
    Ok(made.map(|made| made.scaling_group_id))
}
