//! The methods that change an instance group. Each checks everything before it changes anything.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Mig, balancers, catalogue, read};
use crate::cloud::{Cause, GroupState, Life, World};
use crate::fronts::google::error::{Error, Result};
use crate::fronts::google::names::{self, Place};
use crate::fronts::google::native;
use crate::fronts::google::request::Request;
use crate::fronts::google::state::{Manager, Quirks, keep};

/// The body of `insert` and `patch`, of which the setters' bodies are parts.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Body {
    fingerprint: Option<String>,
    description: Option<String>,
    base_instance_name: Option<String>,
    instance_template: Option<String>,
    versions: Vec<Version>,
    target_size: Option<u32>,
    target_pools: Option<Vec<String>>,
    distribution_policy: Distribution,
    update_policy: BTreeMap<String, Value>,
    list_managed_instances_results: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    instance_template: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Distribution {
    zones: Vec<Zone>,
}

#[derive(Deserialize)]
struct Zone {
    zone: String,
}

/// A body that has been checked, with what it makes of the group's labels and target pools.
struct Edit {
    whole: Value,
    body: Body,
    template: Option<String>,
    labels: BTreeMap<String, String>,
    target_pools: BTreeSet<String>,
}

impl Edit {
    fn check(request: &Request, group: Option<&GroupState>) -> Result<Self> {
        let body: Body = request.body()?;
        let template =
            body.versions.first().map(|it| &it.instance_template).or(body.instance_template.as_ref());
        let template = template.map(|url| catalogue::resolve_template(request, url)).transpose()?;
        if let Some(name) = &body.base_instance_name {
            names::check_name("resource.baseInstanceName", name, 58)?;
        }
        let labels = merge_labels(group.map(|group| group.tags.clone()).unwrap_or_default(), &request.body)?;
        let attached = group.map(|group| group.load_balancers.clone()).unwrap_or_default();
        let target_pools = match &body.target_pools {
            Some(urls) => {
                urls.iter().map(|url| balancers::resolve(request, url, &attached)).collect::<Result<_>>()?
            }
            None => attached,
        };
        Ok(Self { whole: request.body.clone(), body, template, labels, target_pools })
    }

    fn apply(self, group: &mut GroupState) {
        (group.tags, group.load_balancers) = (self.labels, self.target_pools);
        let manager = group.native.get_or_insert_default::<Manager>();
        manager.template = self.template.or(manager.template.take());
        manager.base_name = self.body.base_instance_name.or(manager.base_name.take());
        manager.description = self.body.description.or(manager.description.take());
        manager.update_policy.extend(self.body.update_policy);
        let handled = [
            "/name",
            "/fingerprint",
            "/description",
            "/baseInstanceName",
            "/instanceTemplate",
            "/versions",
            "/targetSize",
            "/targetPools",
            "/allInstancesConfig",
            "/distributionPolicy/zones",
            "/updatePolicy",
            "/listManagedInstancesResults",
        ];
        keep(&mut manager.settings, self.whole, &handled);
        manager
            .settings
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, it| *it != json!({})));
        if let Some(mode) = self.body.list_managed_instances_results {
            manager.is_paginated = mode == "PAGINATED";
        }
    }
}

pub(super) fn insert(world: &mut World, request: &Request) -> Result<()> {
    names::check_name("resource.name", request.name(), 63)?;
    let edit = Edit::check(request, None)?;
    let (Some(size), Some(_)) = (edit.body.target_size, &edit.template) else {
        return Err(Error::new(400, "required", "Required fields: 'targetSize' and 'instanceTemplate'."));
    };
    let place = &request.target.place;
    let zones = match (place, zones(&edit.body)?) {
        (Place::Zone(zone), zones) if zones.is_empty() => vec![zone.clone()],
        (Place::Zone(_), _) => {
            return Err(Error::invalid("resource.distributionPolicy", "", "Only for regional groups."));
        }
        (_, zones) if zones.is_empty() => (0..3).map(|index| names::zone(place.region(), index)).collect(),
        (_, zones) => zones,
    };
    names::check_zones(place.region(), &zones)?;
    let group = world.entry(read::key(request));
    if group.exists() {
        return Err(Error::exists(&request.link()));
    }
    group.set_zones(zones);
    group.create(size, 0, size);
    group.native.get_or_insert_default::<Manager>().place = Some(place.clone());
    edit.apply(group);
    Ok(())
}

pub(super) fn patch(world: &mut World, request: &Request) -> Result<()> {
    let mig = ready(world, request)?;
    let edit = Edit::check(request, Some(mig.group))?;
    check_fingerprint(&mig, Some(edit.body.fingerprint.as_deref().unwrap_or_default()))?;
    let zones = BTreeSet::from_iter(zones(&edit.body)?);
    if !zones.is_empty() && zones != mig.zones().iter().cloned().collect() {
        return Err(Error::invalid("resource.distributionPolicy.zones", "", "Zones cannot be changed."));
    }
    edit.body.target_size.map(|_| check_resizable(&mig)).transpose()?;
    let (key, part) = (mig.group.key.clone(), mig.part);
    let group = world.entry(key);
    group.parts[part].target = edit.body.target_size.unwrap_or(group.parts[part].target);
    edit.apply(group);
    Ok(())
}

pub(super) fn set_template(world: &mut World, request: &Request) -> Result<()> {
    let mig = ready(world, request)?;
    let template = catalogue::resolve_template(request, &request.body::<Version>()?.instance_template)?;
    world.entry(mig.group.key.clone()).native.get_or_insert_default::<Manager>().template = Some(template);
    Ok(())
}

pub(super) fn set_named_ports(world: &mut World, request: &Request) -> Result<()> {
    let key = ready(world, request)?.group.key.clone();
    keep(
        &mut world.entry(key).native.get_or_insert_default::<Manager>().settings,
        request.body.clone(),
        &["/fingerprint"],
    );
    Ok(())
}

pub(super) fn set_target_pools(world: &mut World, request: &Request) -> Result<()> {
    let (mig, body) = (ready(world, request)?, request.body::<Body>()?);
    check_fingerprint(&mig, body.fingerprint.as_deref())?;
    let pools = body.target_pools.iter().flatten();
    let pools = pools.map(|url| balancers::resolve(request, url, &mig.group.load_balancers));
    let pools = pools.collect::<Result<_>>()?;
    world.entry(mig.group.key.clone()).load_balancers = pools;
    Ok(())
}

pub(super) fn resize(world: &mut World, request: &Request) -> Result<()> {
    let mig = ready(world, request)?;
    let size = request.param("size").unwrap_or_default();
    let size =
        size.parse().map_err(|_| Error::invalid("size", size, "Must be greater than or equal to 0."))?;
    check_resizable(&mig)?;
    let (key, part) = (mig.group.key.clone(), mig.part);
    world.entry(key).parts[part].target = size;
    Ok(())
}

pub(super) fn delete_instances(world: &mut World, request: &Request) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        instances: BTreeSet<String>,
        #[serde(default)]
        skip_instances_on_validation_error: bool,
    }
    let (mig, body) = (ready(world, request)?, request.body::<Body>()?);
    if !(1..=1000).contains(&body.instances.len()) {
        return Err(Error::invalid("resource.instances", "", "Must name from 1 to 1000 instances."));
    }
    let (unborn, mut doomed) = (mig.unborn(), BTreeSet::new());
    for url in &body.instances {
        let in_zone = |zone| Some((zone, Place::located(zone).resolve(&request.account, "instances", url)?));
        let Some((zone, name)) = mig.zones().iter().map(String::as_str).find_map(in_zone) else {
            return Err(Error::invalid(
                "resource.instances",
                url,
                "Must be an instance in the group's zones.",
            ));
        };
        if mig.machines().any(|it| it.counts() && it.id == name && it.zone == zone)
            || unborn.contains(&(zone, name.to_owned()))
        {
            doomed.insert(name);
        } else if !body.skip_instances_on_validation_error {
            let message =
                format!("Instance '{name}' is not a member of '{}', or is being deleted.", mig.name);
            return Err(Error::new(400, "memberNotFound", message).late());
        }
    }
    let (key, part) = (mig.group.key.clone(), mig.part);
    let group = world.entry(key);
    group.parts[part].target = group.parts[part].target.saturating_sub(doomed.len() as u32);
    for name in doomed {
        group.remove(name, Cause::ByName);
        group.native.get_or_insert_default::<Manager>().abandoned.insert(name.to_owned());
    }
    Ok(())
}

pub(super) fn delete(world: &mut World, request: &Request) -> Result<()> {
    let mig = ready(world, request)?;
    // The nearest thing to deletion protection is a backend service that uses the group.
    let backend = || Place::Global.link(&request.account, "backendServices", "web");
    let user = mig.group.knobs.deletion_protection.then(backend).or_else(|| mig.autoscaler_link());
    if let Some(user) = user.or_else(|| mig.group.key.cluster.clone()) {
        return Err(Error::in_use(&mig.link(), &user));
    }
    world.entry(mig.group.key.clone()).delete();
    Ok(())
}

/// The group that the request names, if it takes writes now.
fn ready<'a>(world: &'a World, request: &Request) -> Result<Mig<'a>> {
    let mig = read::named(world.groups.values(), request)?;
    if mig.group.knobs.busy || mig.is_blue || mig.group.life == Life::Deleting {
        let error =
            Error::new(400, "resourceNotReady", format!("The resource '{}' is not ready", mig.link()));
        return Err(if native::<Quirks>(mig.group).other_busy_error { error.late() } else { error });
    }
    Ok(mig)
}

fn check_resizable(mig: &Mig) -> Result<()> {
    let refuses =
        matches!(mig.place, Place::Region(_)) || native::<Quirks>(mig.group).autoscaler_blocks_resize;
    if mig.group.knobs.autoscaler && refuses && mig.autoscaler_link().is_some() {
        return Err(Error::new(412, "conditionNotMet", "Resizing of autoscaled groups is not allowed."));
    }
    Ok(())
}

fn check_fingerprint(mig: &Mig, given: Option<&str>) -> Result<()> {
    if given.is_some_and(|given| given != mig.fingerprint()) {
        return Err(Error::new(412, "conditionNotMet", "The fingerprint is missing or out of date."));
    }
    Ok(())
}

fn zones(body: &Body) -> Result<Vec<String>> {
    let name = |Zone { zone }: &Zone| match zone.rsplit_once("zones/") {
        Some((_, name)) => Ok(name.to_owned()),
        None => Err(Error::invalid("resource.distributionPolicy.zones", zone, "The URL is malformed.")),
    };
    body.distribution_policy.zones.iter().map(name).collect()
}

/// A JSON merge patch: null removes a label, or all of them.
fn merge_labels(mut labels: BTreeMap<String, String>, body: &Value) -> Result<BTreeMap<String, String>> {
    let path =
        ["/allInstancesConfig", "/allInstancesConfig/properties", "/allInstancesConfig/properties/labels"];
    if path.iter().any(|path| body.pointer(path).is_some_and(Value::is_null)) {
        labels.clear();
    }
    for (key, value) in body.pointer(path[2]).and_then(Value::as_object).into_iter().flatten() {
        match value {
            Value::Null => labels.remove(key),
            Value::String(value) => labels.insert(key.clone(), value.clone()),
            _ => return Err(Error::invalid("labels", key, "A label's value must be a string.")),
        };
    }
    names::check_labels(&labels).map(|()| labels)
}
