//! What each machine of a group is fitted with: a route to its pods, and disks to read.

use std::collections::HashMap;

use ipnet::Ipv4Net;

use super::{Group, Machine, MachineKey};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Routes {
    /// Ours, and the others of the group's network that may bear on pods.
    pub all: Vec<Route>,
    /// Why a machine can have none, with the cure.
    pub unfit: HashMap<MachineKey, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub name: String,
    pub range: Ipv4Net,
    /// Its next hop, if that is a machine.
    pub machine: Option<MachineKey>,
    /// The operator made it for this group.
    pub is_ours: bool,
    /// The cloud says that its machine does not exist.
    pub leads_nowhere: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Disks {
    /// What is attached to each machine that could be read.
    pub attached: HashMap<MachineKey, Vec<Mount>>,
    /// The spec's disks that a zone does not have, each with that zone.
    pub absent: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub disk: String,
    pub device: String,
    pub is_read_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fitting {
    Route(Machine, Ipv4Net),
    /// By the route's name.
    Unroute(String),
    Attach(Machine, Mount),
    Detach(Machine, Mount),
}

impl Group {
    /// Leaves the group as a read would find it afterwards.
    pub fn pretend_fitted(&mut self, fitting: Fitting) {
        match (fitting, &mut self.routes, &mut self.disks) {
            (Fitting::Route(machine, range), Some(Ok(routes)), _) => {
                routes.all.push(Route {
                    name: machine.name,
                    range,
                    machine: Some(machine.provider_id.key()),
                    is_ours: true,
                    leads_nowhere: false,
                });
            }
            (Fitting::Unroute(name), Some(Ok(routes)), _) => routes.all.retain(|route| route.name != name),
            (Fitting::Attach(machine, mount), _, Some(Ok(disks))) => {
                disks.attached.entry(machine.provider_id.key()).or_default().push(mount)
            }
            (Fitting::Detach(machine, mount), _, Some(Ok(disks))) => {
                disks.attached.entry(machine.provider_id.key()).or_default().retain(|it| *it != mount)
            }
            _ => {}
        }
    }
}
