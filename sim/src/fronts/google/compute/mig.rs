//! Managed instance groups: a GCE group is one, and a node pool has one in each zone.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{MANAGERS, resource};
use crate::cloud::{GroupState, LaunchFailure, Machine, MachineState, serial};
use crate::fronts::Kind;
use crate::fronts::google::names::{self, Place};
use crate::fronts::google::native;
use crate::fronts::google::state::{Manager, NodePool, Quirks, shown};

pub(in crate::fronts::google) struct Mig<'a> {
    pub group: &'a GroupState,
    pub part: usize,
    /// One of the old groups of a blue-green upgrade.
    pub is_blue: bool,
    pub place: Place,
    pub name: String,
}

impl<'a> Mig<'a> {
    pub(in crate::fronts::google) fn all(group: &'a GroupState) -> Vec<Self> {
        match group.key.kind {
            Kind::Gce => {
                vec![Self {
                    group,
                    part: 0,
                    is_blue: false,
                    place: place_of(group),
                    name: group.key.name.clone(),
                }]
            }
            Kind::Gke => {
                let colours = if NodePool::has_blue(group) { &[true, false][..] } else { &[false] };
                let zones =
                    |&is_blue| (0..).zip(group.zones()).map(move |(part, zone)| (is_blue, part, zone));
                let mig = |(is_blue, part, zone): (_, _, String)| {
                    let name = format!("{}-grp", base_name(group, &zone, is_blue));
                    Self { group, part, is_blue, place: Place::Zone(zone), name }
                };
                colours.iter().flat_map(zones).map(mig).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(in crate::fronts::google) fn link(&self) -> String {
        self.place.link(&self.group.key.account, MANAGERS, &self.name)
    }

    fn base_name(&self) -> String {
        base_name(self.group, self.place.name(), self.is_blue)
    }

    pub(super) fn zones(&self) -> &'a [String] {
        &self.group.parts[self.part].zones
    }

    pub(super) fn machines(&self) -> impl Iterator<Item = &'a Machine> {
        let blue = native::<NodePool>(self.group).blue;
        let here = self.group.machines.iter().filter(|machine| self.zones().contains(&machine.zone));
        here.filter(move |machine| blue.contains(&machine.id) == self.is_blue)
    }

    /// The zones and names of the instances that it keeps failing to create.
    pub(super) fn unborn(&self) -> Vec<(&'a str, String)> {
        let present = self.machines().filter(|machine| machine.counts()).count();
        let fails = self.group.knobs.launch_failure.is_some() && !self.is_blue;
        let missing = if fails { (self.target_size() as usize).saturating_sub(present) } else { 0 };
        let (abandoned, base) = (native::<Manager>(self.group).abandoned, self.base_name());
        let names =
            (0..).map(|index| format!("{base}-{}", suffix(names::digest((self.group.serial, index)))));
        let all = self.zones().iter().map(String::as_str).cycle().zip(names);
        all.filter(|(_, name)| !abandoned.contains(name)).take(missing).collect()
    }

    pub(super) fn fingerprint(&self) -> String {
        let group = self.group;
        let state =
            (group.serial, template_name(group), &group.tags, &group.load_balancers, self.target_size());
        BASE64_STANDARD.encode(names::digest(state).to_be_bytes())
    }

    pub(super) fn view(&self) -> Value {
        let (group, account) = (self.group, &self.group.key.account);
        let manager = native::<Manager>(group);
        let count = |state| self.machines().filter(|machine| machine.state == state).count();
        let creating = count(MachineState::Booting) + self.unborn().len();
        let (deleting, none) =
            (count(MachineState::Terminating), count(MachineState::Running) + count(MachineState::Standby));
        let template = self.template();
        let is_current =
            |machine: &Machine| manager.launches.get(&machine.id).is_none_or(|it| *it == template);
        let is_regional = matches!(self.place, Place::Region(_));
        let mut policy = manager.update_policy.clone();
        policy.entry("type".into()).or_insert(json!("OPPORTUNISTIC"));
        if is_regional {
            policy.entry("instanceRedistributionType".into()).or_insert(json!("PROACTIVE"));
        }
        let zones = self.zones().iter().map(|zone| json!({"zone": Place::located(zone).url(account)}));
        let region = Place::located(self.place.region());
        let pools = group.load_balancers.iter().map(|name| region.link(account, "targetPools", name));
        let has_labels = group.key.kind == Kind::Gce && !group.tags.is_empty();
        let fields = json!({
            "id": names::digest((group.serial, &self.name)).to_string(),
            "creationTimestamp": group.created,
            "description": manager.description,
            "fingerprint": self.fingerprint(),
            "baseInstanceName": self.base_name(),
            "instanceGroup": self.place.link(account, "instanceGroups", &self.name),
            "instanceTemplate": template,
            "versions": [{"instanceTemplate": template, "targetSize": {"calculated": self.target_size()}}],
            "targetSize": self.target_size(),
            "targetPools": pools.collect::<Value>(),
            "allInstancesConfig": has_labels.then(|| json!({"properties": {"labels": group.tags}})),
            "distributionPolicy":
                is_regional.then(|| json!({"zones": zones.collect::<Value>(), "targetShape": "EVEN"})),
            "updatePolicy": policy,
            "listManagedInstancesResults": if manager.is_paginated { "PAGINATED" } else { "PAGELESS" },
            "currentActions": {
                "none": none, "creating": creating, "deleting": deleting, "abandoning": 0, "recreating": 0,
                "creatingWithoutRetries": 0, "refreshing": 0, "restarting": 0, "verifying": 0,
            },
            "status": {
                "isStable": creating + deleting == 0 && none == self.target_size() as usize && self.surge() == 0,
                "versionTarget": {"isReached": self.surge() == 0 && self.machines().all(is_current)},
                "autoscaler": self.autoscaler_link(),
            },
        });
        resource(account, &self.place, MANAGERS, &self.name, shown(fields, &manager.settings))
    }

    pub(super) fn instances(&self) -> Vec<Value> {
        let (Manager { launches, preempted, .. }, template) = (native(self.group), self.template());
        let attempt = |failure, zone| json!({"errors": {"errors": [launch_error(failure, zone)]}});
        let born = self.machines().map(|machine| {
            let is_preempted = preempted.contains(&machine.id);
            let (action, status) = match machine.state {
                MachineState::Terminating => ("DELETING", "STOPPING"),
                _ if is_preempted => ("RECREATING", "TERMINATED"),
                MachineState::Booting => ("CREATING", "STAGING"),
                MachineState::Running | MachineState::Standby => ("NONE", "RUNNING"),
            };
            json!({
                "instance": self.instance_link(&machine.zone, &machine.id),
                "name": machine.id,
                "id": instance_id(machine),
                "currentAction": action,
                "instanceStatus": status,
                "instanceHealth": (!machine.healthy).then(|| [json!({"detailedHealthState": "UNHEALTHY"})]),
                "lastAttempt": is_preempted.then(|| attempt(LaunchFailure::NoCapacity, machine.zone.as_str())),
                "version": {"instanceTemplate": launches.get(&machine.id)},
            })
        });
        let unborn = self.unborn().into_iter().map(|(zone, name)| {
            json!({
                "instance": self.instance_link(zone, &name),
                "name": name,
                "currentAction": "CREATING",
                "lastAttempt": self.group.knobs.launch_failure.map(|failure| attempt(failure, zone)),
                "version": {"instanceTemplate": template},
            })
        });
        born.chain(unborn).collect()
    }

    /// It differs from the group's, so that a client has to follow the link.
    pub(super) fn autoscaler_name(&self) -> String {
        format!("{}-scaler", self.name)
    }

    pub(super) fn autoscaler_link(&self) -> Option<String> {
        let link = self.place.link(&self.group.key.account, "autoscalers", &self.autoscaler_name());
        self.autoscaler_mode().map(|_| link)
    }

    pub(super) fn autoscaler_mode(&self) -> Option<String> {
        let set = native::<Manager>(self.group).autoscaler_mode;
        match (self.group.key.kind, self.group.knobs.autoscaler) {
            (Kind::Gce, true) => Some(set.filter(|mode| mode != "OFF").unwrap_or_else(|| "ON".to_owned())),
            (Kind::Gce, false) => set.map(|_| "OFF".to_owned()),
            _ => None,
        }
    }

    pub(super) fn instance_link(&self, zone: &str, name: &str) -> String {
        Place::located(zone).link(&self.group.key.account, "instances", name)
    }

    pub(super) fn template(&self) -> String {
        template_link(self.group, self.place.name(), self.is_blue)
    }

    fn surge(&self) -> u32 {
        if self.part == 0 { self.group.knobs.surge } else { 0 }
    }

    fn target_size(&self) -> u32 {
        if self.is_blue {
            return self.machines().filter(|machine| machine.state == MachineState::Standby).count() as u32;
        }
        let surge = if native::<Quirks>(self.group).surge_in_target_size { self.surge() } else { 0 };
        self.group.parts[self.part].target + surge
    }
}

/// Where a GCE group is. One that a test added is zonal if it has one zone.
pub(in crate::fronts::google) fn place_of(group: &GroupState) -> Place {
    native::<Manager>(group).place.unwrap_or_else(|| match group.zones().as_slice() {
        [zone] => Place::located(zone),
        _ => Place::located(names::region_of(&group.key.region)),
    })
}

/// Names a new machine, and notes its template.
pub(in crate::fronts::google) fn launch(group: &mut GroupState, zone: &str) -> String {
    let name = format!("{}-{}", base_name(group, zone, false), suffix(serial()));
    let template = template_link(group, zone, false);
    Arc::make_mut(&mut group.native.get_or_insert_default::<Manager>().launches)
        .insert(name.clone(), template);
    name
}

pub(in crate::fronts::google) fn template_name(group: &GroupState) -> String {
    template_link(group, "", false).rsplit('/').next().unwrap_or_default().to_owned()
}

pub(super) fn instance_id(machine: &Machine) -> String {
    names::digest(&machine.id).to_string()
}

pub(super) fn launch_error(failure: LaunchFailure, zone: &str) -> Value {
    let (code, message) = match failure {
        LaunchFailure::Quota => (
            "QUOTA_EXCEEDED",
            format!("Quota 'CPUS' exceeded. Limit: 24.0 in region {}.", names::region_of(zone)),
        ),
        LaunchFailure::NoCapacity => (
            "ZONE_RESOURCE_POOL_EXHAUSTED",
            format!("The zone '{zone}' does not have enough resources available to fulfill the request."),
        ),
    };
    json!({"code": code, "message": message})
}

fn template_link(group: &GroupState, zone: &str, is_blue: bool) -> String {
    let account = &group.key.account;
    if group.key.kind == Kind::Gke {
        let region = Place::located(names::region_of(&group.key.region));
        let name = format!("{}-{}", base_name(group, zone, is_blue), native::<NodePool>(group).revision);
        return region.link(account, "instanceTemplates", &name);
    }
    let usual = || Place::Global.link(account, "instanceTemplates", "workers-v1");
    native::<Manager>(group).template.unwrap_or_else(usual)
}

fn base_name(group: &GroupState, zone: &str, is_blue: bool) -> String {
    let Some(cluster) = &group.key.cluster else {
        return native::<Manager>(group).base_name.unwrap_or_else(|| group.key.name.clone());
    };
    let generation = native::<NodePool>(group).generation - u32::from(is_blue);
    let hash = names::digest((group.serial, zone, generation)) as u32;
    let prefix = if NodePool::is_autopilot(group) { "gk3" } else { "gke" };
    format!("{prefix}-{cluster:.16}-{:.16}-{hash:08x}", group.key.name)
}

/// Four characters that say nothing about age, and differ for a million numbers in a row.
fn suffix(number: u64) -> String {
    let mixed = number % 36_u64.pow(4) * 1_000_003;
    (0..4).filter_map(|digit| char::from_digit((mixed / 36_u64.pow(digit) % 36) as u32, 36)).collect()
}
