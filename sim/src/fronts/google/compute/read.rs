//! The methods that read instance groups.

use jiff::tz::Offset;
use serde_json::{Value, json};

use super::list::{self, Filter};
use super::mig::{instance_id, launch_error};
use super::{MANAGERS, Mig, fittings, resource};
use crate::cloud::{Change, Exchange, GroupKey, GroupState, Notice, World};
use crate::fronts::Kind;
use crate::fronts::google::error::{Error, Result};
use crate::fronts::google::request::Request;
use crate::fronts::google::state::{Manager, NodePool};
use crate::fronts::google::{native, polling};

/// Compute Engine does not give times in UTC.
const PACIFIC: Offset = Offset::constant(-7);

pub(super) fn list(exchange: &Exchange, request: &Request) -> Result<Value> {
    list::reply(exchange, request, within(exchange.world.readable(), request).map(|mig| mig.view()).collect())
}

pub(super) fn get(exchange: &Exchange, request: &Request) -> Result<Value> {
    Ok(named(exchange.world.readable(), request)?.view())
}

pub(super) fn list_instances(exchange: &Exchange, request: &Request) -> Result<Value> {
    let mig = named(exchange.world.readable(), request)?;
    let (instances, next) = if native::<Manager>(mig.group).is_paginated {
        list::page(exchange, request, mig.instances())?
    } else {
        (mig.instances(), None)
    };
    Ok(json!({"managedInstances": instances, "nextPageToken": next}))
}

pub(super) fn list_vms(exchange: &Exchange, request: &Request) -> Result<Value> {
    let (account, place) = (&request.account, &request.target.place);
    let groups = exchange.world.readable().filter(|group| group.key.account == *account);
    let machines = groups.flat_map(Mig::all).flat_map(|mig| Vec::from_iter(mig.machines()));
    let vms = machines.filter(|machine| machine.zone == place.name()).map(|machine| {
        let maintenance = match machine.notice {
            Some(Notice::Maintenance(at)) => {
                json!({"upcomingMaintenance": {"maintenanceStatus": "PENDING", "windowStartTime": at}})
            }
            _ => json!({}),
        };
        let mut fields = json!({
            "id": instance_id(machine),
            "scheduling": {"onHostMaintenance": "TERMINATE"},
            "resourceStatus": maintenance,
            "creationTimestamp": format!("{:.3}", machine.born.display_with_offset(PACIFIC)),
            "networkInterfaces": [{"name": "nic0", "networkIP": machine.address}],
        });
        fittings::show(exchange.world, account, &machine.id, &mut fields);
        resource(account, place, "instances", &machine.id, fields)
    });
    list::reply(exchange, request, vms.collect())
}

/// Errors stay listed after their cause has gone.
pub(super) fn list_errors(exchange: &Exchange, request: &Request) -> Result<Value> {
    let mig = named(exchange.world.readable(), request)?;
    let zone = &mig.zones()[0];
    let instance = mig.unborn().first().map(|(zone, name)| mig.instance_link(zone, name));
    let errors = mig.group.activities.iter().rev().filter_map(|activity| match activity.change {
        Change::LaunchFailed(failure) => Some(json!({
            "error": launch_error(failure, zone),
            "timestamp": activity.at,
            "instanceActionDetails": {"action": "CREATING", "instance": instance},
        })),
        _ => None,
    });
    let (errors, next) = list::page(exchange, request, errors.collect())?;
    Ok(json!({"items": errors, "nextPageToken": next}))
}

pub(super) fn list_operations(exchange: &Exchange, request: &Request) -> Result<Value> {
    list::reply(exchange, request, polling::views(exchange.world, request))
}

pub(in crate::fronts::google) fn groups_named(world: &World, request: &Request) -> Vec<GroupKey> {
    let filter = Filter::of(request).ok();
    let is_meant = |mig: &Mig| match (request.target.collection.as_str(), request.name()) {
        (MANAGERS, "") => filter.as_ref().is_some_and(|filter| filter.passes(&json!({"name": mig.name}))),
        (MANAGERS | "instanceGroups", name) => mig.name == name,
        ("autoscalers", name) => name.is_empty() || mig.autoscaler_name() == name,
        _ => false,
    };
    let mut keys: Vec<_> =
        within(world.groups.values(), request).filter(is_meant).map(|mig| mig.group.key.clone()).collect();
    keys.dedup();
    if keys.is_empty() && request.target.collection == MANAGERS && !request.name().is_empty() {
        keys.push(key(request));
    }
    keys
}

/// Where the GCE group that a request names is, or would be.
pub(super) fn key(request: &Request) -> GroupKey {
    GroupKey {
        kind: Kind::Gce,
        account: request.account.clone(),
        region: request.target.place.region().to_owned(),
        cluster: None,
        name: request.name().to_owned(),
    }
}

/// The caller's instance groups in the place that the request looks at. Autopilot's are kept from view.
pub(super) fn within<'a>(
    groups: impl Iterator<Item = &'a GroupState>,
    request: &Request,
) -> impl Iterator<Item = Mig<'a>> {
    let own = groups.filter(|group| group.key.account == request.account);
    let shown = own.filter(|group| !NodePool::is_autopilot(group));
    shown.flat_map(Mig::all).filter(|mig| request.target.place.covers(&mig.place))
}

pub(super) fn named<'a>(groups: impl Iterator<Item = &'a GroupState>, request: &Request) -> Result<Mig<'a>> {
    let found = within(groups.filter(|group| group.exists()), request).find(|mig| mig.name == request.name());
    found.ok_or_else(|| Error::not_found(&request.link()))
}
