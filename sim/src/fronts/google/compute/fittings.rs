//! A project's routes and persistent disks. Its VMs are in the network `default`, and forward packets.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::list;
use crate::cloud::{Exchange, World};
use crate::fronts::google::error::{Error, Result};
use crate::fronts::google::names::{self, Place, resource};
use crate::fronts::google::request::Request;

/// Those of every project, since a test has one.
#[derive(Clone, Default)]
pub(in crate::fronts::google) struct Fittings {
    pub routes: BTreeMap<String, Value>,
    pub route_quota: Option<usize>,
    pub cannot_forward: bool,
    pub is_shared_vpc: bool,
    /// By name and zone or region: how many machines may read each. A regional disk is in the first two zones.
    pub disks: BTreeMap<(String, String), usize>,
    /// By machine.
    pub attached: BTreeMap<String, Vec<Value>>,
}

fn state(world: &World) -> Fittings {
    world.native.get().cloned().unwrap_or_default()
}

fn has_machine(world: &World, zone: &str, name: &str) -> bool {
    world.groups.values().filter_map(|group| group.machine(name)).any(|machine| machine.zone == zone)
}

/// Adds to the view of a VM.
pub(super) fn show(world: &World, account: &str, machine: &str, vm: &mut Value) {
    let fittings = state(world);
    vm["canIpForward"] = (!fittings.cannot_forward).into();
    vm["networkInterfaces"][0]["network"] = Place::Global
        .link(if fittings.is_shared_vpc { "host" } else { account }, "networks", "default")
        .into();
    vm["disks"] = json!(fittings.attached.get(machine));
}

pub(super) fn list_routes(exchange: &Exchange, request: &Request) -> Result<Value> {
    let view = |(name, mut route): (String, Value)| {
        let hop: Vec<_> = route["nextHopInstance"].as_str().unwrap_or_default().rsplit('/').collect();
        if matches!(hop[..], [machine, _, zone, ..] if !has_machine(exchange.world, zone, machine)) {
            route["warnings"] = json!([{"code": "NEXT_HOP_INSTANCE_NOT_FOUND"}]);
        }
        resource(&request.account, &Place::Global, "routes", &name, route)
    };
    list::reply(exchange, request, state(exchange.world).routes.into_iter().map(view).collect())
}

pub(super) fn insert_route(world: &mut World, request: &Request) -> Result<()> {
    let (account, mut route) = (&request.account, request.body.clone());
    names::check_name("resource.name", request.name(), 63)?;
    let [network, hop] =
        ["network", "nextHopInstance"].map(|field| request.body[field].as_str().unwrap_or_default());
    if Place::Global.resolve(account, "networks", network) != Some("default") {
        return Err(Error::invalid("resource.network", network, "The network is not in this project."));
    }
    let zone = Place::located(hop.rsplit('/').nth(2).unwrap_or_default());
    let machine =
        zone.resolve(account, "instances", hop).filter(|name| has_machine(world, zone.name(), name));
    route["nextHopInstance"] =
        zone.link(account, "instances", machine.ok_or_else(|| Error::not_found(hop))?).into();
    route["network"] = Place::Global.link(account, "networks", "default").into();
    let fittings = world.native.get_or_insert_default::<Fittings>();
    if fittings.routes.contains_key(request.name()) {
        return Err(Error::exists(&request.link()));
    }
    if let Some(limit) = fittings.route_quota.filter(|&limit| fittings.routes.len() >= limit) {
        return Err(Error::new(
            403,
            "quotaExceeded",
            format!("Quota 'STATIC_ROUTES_PER_NETWORK' exceeded. Limit: {limit}.0"),
        )
        .late());
    }
    fittings.routes.insert(request.name().to_owned(), route);
    Ok(())
}

pub(super) fn delete_route(world: &mut World, request: &Request) -> Result<()> {
    let removed = world.native.get_or_insert_default::<Fittings>().routes.remove(request.name());
    removed.map(drop).ok_or_else(|| Error::not_found(&request.link()))
}

fn zones(place: &Place) -> Vec<String> {
    match place {
        Place::Region(region) => (0..2).map(|index| names::zone(region, index)).collect(),
        other => vec![other.name().to_owned()],
    }
}

pub(super) fn list_disks(exchange: &Exchange, request: &Request) -> Result<Value> {
    let (account, place) = (&request.account, &request.target.place);
    let replicas = matches!(place, Place::Region(_))
        .then(|| Vec::from_iter(zones(place).iter().map(|it| Place::located(it).url(account))));
    let here = state(exchange.world).disks.into_keys().filter(|(_, location)| location == place.name());
    list::reply(
        exchange,
        request,
        here.map(|(name, _)| resource(account, place, "disks", &name, json!({"replicaZones": replicas})))
            .collect(),
    )
}

pub(super) fn attach(world: &mut World, request: &Request) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        source: String,
        device_name: String,
        mode: Option<String>,
    }
    let (Body { source, device_name, mode }, zone, fittings) =
        (request.body()?, &request.target.place, state(world));
    if !has_machine(world, zone.name(), request.name()) {
        return Err(Error::not_found(&request.link()));
    }
    let find = |place: Place| {
        let name = place
            .resolve(&request.account, "disks", &source)
            .filter(|_| zones(&place).iter().any(|it| it == zone.name()))?;
        Some((
            place.link(&request.account, "disks", name),
            *fittings.disks.get(&(name.to_owned(), place.name().to_owned()))?,
        ))
    };
    let (link, most) = find(zone.clone())
        .or(find(Place::located(zone.region())))
        .ok_or_else(|| Error::not_found(&source))?;
    let is_alive = |machine: &str| world.groups.values().any(|group| group.machine(machine).is_some());
    let users = fittings
        .attached
        .iter()
        .filter(|(machine, disks)| is_alive(machine) && disks.iter().any(|it| it["source"] == link));
    let users: Vec<_> = users.map(|(machine, _)| machine).collect();
    if users.len() >= most || users.iter().any(|it| *it == request.name()) {
        return Err(Error::in_use(&link, users.first().map_or("a writer", |it| it)).late());
    }
    let disk =
        json!({"source": link, "deviceName": device_name, "mode": mode.as_deref().unwrap_or("READ_WRITE")});
    world
        .native
        .get_or_insert_default::<Fittings>()
        .attached
        .entry(request.name().to_owned())
        .or_default()
        .push(disk);
    Ok(())
}

pub(super) fn detach(world: &mut World, request: &Request) -> Result<()> {
    let device = request.param("deviceName").unwrap_or_default();
    let disks = world
        .native
        .get_or_insert_default::<Fittings>()
        .attached
        .entry(request.name().to_owned())
        .or_default();
    let found = disks.iter().position(|disk| disk["deviceName"] == device);
    found
        .map(|index| drop(disks.remove(index)))
        .ok_or_else(|| Error::invalid("deviceName", device, "No attached disk has it."))
}
