//! The VPC routes to a group's pods. Ours have a name and a description that come from the group.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::balancers::description;
use super::vms::Vms;
use crate::cloud::google::client::Client;
use crate::cloud::google::link::{self, GLOBAL, Link};
use crate::cloud::google::manager::Manager;
use crate::cloud::google::operation::Write;
use crate::model::{Fault, Machine, MachineKey, Route, Routes};

const ROUTES: &str = "routes";
const PRIORITY: u32 = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    name: String,
    #[serde(default)]
    description: String,
    dest_range: String,
    network: Link,
    next_hop_instance: Option<Link>,
    #[serde(default)]
    warnings: Vec<Warning>,
}

#[derive(Deserialize)]
struct Warning {
    #[serde(default)]
    code: String,
}

/// The routes that begin as one of the `ranges` does. A filter cannot compare ranges.
pub async fn list(client: &Client, ranges: &BTreeSet<Ipv4Net>) -> Result<Vec<Listed>, Fault> {
    let starts: BTreeSet<_> = ranges.iter().map(|range| format!("{}.*", range.addr().octets()[0])).collect();
    let filter = format!("destRange eq \"({})\"", Vec::from_iter(starts).join("|"));
    client.list("routes.list", &link::path(&client.project, GLOBAL, ROUTES), &[("filter", &filter)]).await
}

pub fn view(listed: &[Listed], manager: &Manager, vms: &Vms) -> Routes {
    let (prefix, description) = (prefix(manager), description(manager));
    let all = listed.iter().filter_map(|route| {
        let is_ours = route.name.starts_with(&prefix) && route.description == description;
        let is_near =
            vms.values().filter_map(|vm| vm.network()).any(|network| network.is_same(&route.network));
        // A link may give the project by its number, and a route's machine is in the route's project.
        let key = |hop: &Link| {
            MachineKey::of(&format!("gce://{}/{}/{}", manager.link.project, hop.location, hop.name))
        };
        let machine = route.next_hop_instance.as_ref().map(key);
        let leads_nowhere = route.warnings.iter().any(|it| it.code == "NEXT_HOP_INSTANCE_NOT_FOUND");
        Some(Route {
            name: route.name.clone(),
            range: route.dest_range.parse().ok()?,
            machine,
            is_ours,
            leads_nowhere,
        })
        .filter(|_| is_ours || is_near)
    });
    let unfit = vms.iter().filter_map(|(key, vm)| {
        let is_shared = vm.network().is_some_and(|it| !it.is_same(&Link::new(&manager.link.project, GLOBAL, "networks", &it.name)));
        let why = if is_shared {
            "the network is a Shared VPC, whose routes cannot name a machine of another project. Give the pods alias IP ranges"
        } else if !vm.can_ip_forward {
            "the machine cannot forward packets. Set canIpForward in the template, and replace the machine"
        } else {
            return None;
        };
        Some((key.clone(), why.to_owned()))
    });
    Routes { all: all.collect(), unfit: unfit.collect() }
}

/// The name follows from the machine and the range, so a repeat makes no second route.
pub fn insert(manager: &Manager, vms: &Vms, machine: &Machine, range: Ipv4Net) -> Result<Write, Fault> {
    let network = vms.get(&machine.provider_id.key()).and_then(|vm| vm.network());
    let route = json!({
        "description": description(manager),
        "destRange": range,
        "network": network.ok_or_else(|| Fault::unreachable("the machine is not listed yet"))?,
        "nextHopInstance": Link::new(&manager.link.project, &machine.zone, "instances", &machine.name),
        "priority": PRIORITY,
    });
    let name = prefix(manager) + &short_hash(&format!("{} {range}", machine.provider_id));
    Ok(Write::insert("routes.insert", &Link::new(&manager.link.project, GLOBAL, ROUTES, &name), route))
}

pub fn delete(manager: &Manager, name: &str) -> Write {
    Write::delete("routes.delete", &Link::new(&manager.link.project, GLOBAL, ROUTES, name))
}

fn prefix(manager: &Manager) -> String {
    format!("machinepool-{}-", short_hash(&description(manager)))
}

fn short_hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}
