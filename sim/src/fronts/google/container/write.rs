//! The methods that change a node pool. Each checks everything before it changes anything.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::node_pool::{self, PROVISIONING_MODEL, SANDBOX};
use super::read;
use crate::cloud::{Cause, GroupState, Machine, World};
use crate::fronts::google::error::{Error, Result};
use crate::fronts::google::request::Request;
use crate::fronts::google::state::{Config, NodePool, Quirks, Taint, keep};
use crate::fronts::google::{compute, names, native, polling};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Autoscaling {
    enabled: bool,
    min_node_count: u32,
    max_node_count: u32,
    total_min_node_count: u32,
    total_max_node_count: u32,
}

impl Autoscaling {
    fn per_zone(&self) -> (u32, u32) {
        (self.min_node_count, self.max_node_count)
    }

    fn total(&self) -> (u32, u32) {
        (self.total_min_node_count, self.total_max_node_count)
    }

    fn check(&self) -> Result<()> {
        let (min, max) = self.per_zone().max(self.total());
        if self.per_zone() != (0, 0) && self.total() != (0, 0) {
            Err(bad_request("The total_*_node_count and *_node_count fields are mutually exclusive."))
        } else if self.enabled && (max == 0 || min > max) {
            Err(bad_request("The maximum node count must be at least 1, and not below the minimum."))
        } else {
            Ok(())
        }
    }

    /// Like GKE, this leaves a size that is outside the new bounds alone.
    fn apply(&self, group: &mut GroupState) {
        group.knobs.autoscaler = self.enabled;
        if self.enabled {
            let is_per_zone = self.per_zone() != (0, 0);
            let zones = if is_per_zone { group.parts.len() as u32 } else { 1 };
            let (min, max) = self.per_zone().max(self.total());
            (group.min, group.max) = (min.saturating_mul(zones), max.saturating_mul(zones));
            group.native.get_or_insert_default::<NodePool>().has_bounds_per_zone = is_per_zone;
        }
    }
}

pub(super) fn create(world: &mut World, request: &Request) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        node_pool: Definition,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Definition {
        config: Config,
        locations: Vec<String>,
        initial_node_count: u32,
        autoscaling: Autoscaling,
    }
    let Definition { mut config, locations, initial_node_count, autoscaling } =
        request.body::<Body>()?.node_pool;
    let place = &request.target.place;
    if !world.groups.keys().any(|key| read::reaches(request, key)) {
        return Err(Error::not_found(&request.target.cluster));
    }
    if world.groups.get(&read::key(request)).is_some_and(GroupState::exists) {
        return Err(Error::exists(&request.link()));
    }
    check_idle(world, request)?;
    names::check_name("node_pool.name", request.name(), 40)?;
    names::check_zones(place.region(), &locations)?;
    names::check_labels(&config.resource_labels)?;
    check_keys(config.labels.keys(), config.taints.iter())?;
    compute::check_machine_type(config.machine_type.get_or_insert_with(|| "e2-medium".to_owned()))?;
    autoscaling.check()?;
    let version = offered_version(world, request, request.body["nodePool"]["version"].as_str())?;
    let group = world.entry(read::key(request));
    group.upgrade.version = version;
    group.set_zones(if locations.is_empty() { read::cluster_zones(place.name()) } else { locations });
    let total = initial_node_count.saturating_mul(group.parts.len() as u32);
    group.create(total, 0, total);
    group.tags = std::mem::take(&mut config.resource_labels);
    group.native.insert(NodePool {
        config,
        initial_node_count: Some(initial_node_count),
        ..NodePool::default()
    });
    autoscaling.apply(group);
    let handled = [
        "/name",
        "/version",
        "/locations",
        "/initialNodeCount",
        "/autoscaling",
        "/config/labels",
        "/config/taints",
        "/config/resourceLabels",
        "/config/machineType",
        "/config/diskSizeGb",
    ];
    keep(
        &mut group.native.get_or_insert_default::<NodePool>().settings,
        request.body["nodePool"].clone(),
        &handled,
    );
    Ok(())
}

fn offered_version(world: &World, request: &Request, asked: Option<&str>) -> Result<Option<String>> {
    let Some(asked) = asked else { return Ok(None) };
    let control_plane =
        node_pool::control_plane(world.groups.values().filter(|it| read::reaches(request, &it.key)));
    let version = node_pool::VERSIONS.into_iter().find(|it| it.starts_with(asked) && *it <= control_plane);
    version
        .map(|it| Some(it.to_owned()))
        .ok_or_else(|| bad_request("Node version is unsupported, or newer than the control plane's."))
}

pub(super) fn set_management(world: &mut World, request: &Request) -> Result<()> {
    let (settings, given) = (
        &mut idle(world, request)?.native.get_or_insert_default::<NodePool>().settings,
        &request.body["management"],
    );
    keep(
        settings,
        json!({"management": {"autoRepair": given["autoRepair"] == true, "autoUpgrade": given["autoUpgrade"] == true}}),
        &[],
    );
    Ok(())
}

pub(super) fn set_size(world: &mut World, request: &Request) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        #[serde(default)]
        node_count: u32,
    }
    let (group, count) = (idle(world, request)?, request.body::<Body>()?.node_count);
    if group.knobs.autoscaler && native::<Quirks>(group).autoscaler_blocks_resize {
        return Err(bad_request("A node pool cannot be resized while autoscaling is enabled."));
    }
    group.parts.iter_mut().for_each(|part| part.target = count);
    group.native.get_or_insert_default::<NodePool>().initial_node_count = Some(count);
    Ok(())
}

pub(super) fn set_autoscaling(world: &mut World, request: &Request) -> Result<()> {
    #[derive(Deserialize)]
    struct Body {
        autoscaling: Autoscaling,
    }
    let (group, autoscaling) = (idle(world, request)?, request.body::<Body>()?.autoscaling);
    autoscaling.check().map(|()| autoscaling.apply(group))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Update {
    etag: Option<String>,
    node_version: Option<String>,
    machine_type: Option<String>,
    disk_size_gb: Option<String>,
    locations: Vec<String>,
    labels: Option<Labels>,
    resource_labels: Option<Labels>,
    taints: Option<Taints>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Labels {
    labels: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taints {
    taints: Vec<Taint>,
}

/// Each set that is given replaces the old one. Another machine type, disk size or resource label replaces every
/// machine. So does any version, even the same: GKE then starts a recreation that was waiting for its window.
pub(super) fn update(world: &mut World, request: &Request) -> Result<()> {
    let update = request.body::<Update>()?;
    let version = offered_version(world, request, update.node_version.as_deref())?;
    let group = idle(world, request)?;
    if update.etag.is_some_and(|etag| etag != node_pool::etag(group)) {
        return Err(Error::new(409, "aborted", "The etag does not match that of the node pool."));
    }
    let before = native::<NodePool>(group);
    let machine_type = update.machine_type.unwrap_or_else(|| before.machine_type().to_owned());
    let disk_size = update.disk_size_gb.map_or(Ok(before.disk_size()), |size| size.parse());
    let disk_size = disk_size.map_err(|_| bad_request("disk_size_gb is not a number."))?;
    let mut tags = update.resource_labels.map_or_else(|| group.tags.clone(), |given| given.labels);
    tags.remove(PROVISIONING_MODEL);
    names::check_labels(&tags)?;
    check_keys(
        update.labels.iter().flat_map(|given| given.labels.keys()),
        update.taints.iter().flat_map(|given| &given.taints),
    )?;
    names::check_zones(request.target.place.region(), &update.locations)?;
    compute::check_machine_type(&machine_type)?;

    let is_reshaped = (machine_type.as_str(), disk_size) != (before.machine_type(), before.disk_size());
    let body = &request.body;
    group.upgrade.ending = None;
    if is_reshaped
        || tags != group.tags
        || version.is_some()
        || !body["imageType"].is_null()
        || !body["workloadMetadataConfig"].is_null()
    {
        group.native.get_or_insert_default::<NodePool>().revision += 1;
        group.start_upgrade(&version.unwrap_or_else(|| node_pool::version(group).to_owned()));
    }
    let settings = &mut group.native.get_or_insert_default::<NodePool>().settings;
    for (given, field) in [
        (&body["imageType"], "imageType"),
        (&body["workloadMetadataConfig"], "workloadMetadataConfig"),
        (&body["tags"]["tags"], "tags"),
    ] {
        if !given.is_null() {
            keep(settings, json!({"config": {field: given}}), &[]);
        }
    }
    if let Some(given) = body.get("upgradeSettings") {
        keep(settings, json!({"upgradeSettings": given}), &[]);
    }
    if !update.locations.is_empty() {
        relocate(group, update.locations);
    }
    group.tags = tags;
    let config = &mut group.native.get_or_insert_default::<NodePool>().config;
    (config.machine_type, config.disk_size_gb) = (Some(machine_type), Some(disk_size));
    config.labels = update.labels.map_or(before.config.labels, |given| given.labels);
    config.taints = update.taints.map_or(before.config.taints, |given| given.taints);
    Ok(())
}

pub(super) fn delete(world: &mut World, request: &Request) -> Result<()> {
    idle(world, request).map(GroupState::delete)
}

/// A new zone gets as many machines as the first of the old ones has.
fn relocate(group: &mut GroupState, zones: Vec<String>) {
    retire(group, |machine| !zones.contains(&machine.zone));
    let old = group.parts.clone();
    group.set_zones(zones);
    for part in &mut group.parts {
        part.target = old.iter().find(|it| it.zones == part.zones).unwrap_or(&old[0]).target;
    }
}

fn retire(group: &mut GroupState, goes: impl Fn(&Machine) -> bool) {
    for machine in group.machines.clone().into_iter().filter(goes) {
        group.remove(&machine.id, Cause::Replaced);
    }
}

/// The node pool that the request names, if its cluster takes an operation now.
fn idle<'a>(world: &'a mut World, request: &Request) -> Result<&'a mut GroupState> {
    let key = read::key(request);
    if !world.groups.get(&key).is_some_and(GroupState::exists) {
        return Err(Error::not_found(&request.link()));
    }
    check_idle(world, request)?;
    Ok(world.entry(key))
}

fn check_keys<'a>(
    labels: impl Iterator<Item = &'a String>,
    taints: impl Iterator<Item = &'a Taint>,
) -> Result<()> {
    if labels.chain(taints.map(|taint| &taint.key)).any(|key| key == SANDBOX) {
        return Err(bad_request(&format!("The key {SANDBOX} is reserved for GKE Sandbox.")));
    }
    Ok(())
}

fn check_idle(world: &World, request: &Request) -> Result<()> {
    read::refuse_autopilot(world, request)?;
    for operation in polling::running(world, request) {
        if let Some(key) = operation.groups.iter().find(|key| read::reaches(request, key)) {
            return Err(if world.groups.get(key).is_some_and(|it| native::<Quirks>(it).other_busy_error) {
                Error::new(429, "rateLimitExceeded", "Too many operations are currently being executed.")
            } else {
                let message = format!("Cluster is running incompatible operation {}.", operation.name);
                Error::new(400, "failedPrecondition", message)
            });
        }
    }
    Ok(())
}

fn bad_request(message: &str) -> Error {
    Error::new(400, "badRequest", message)
}
