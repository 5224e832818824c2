//! What routes and disks need to know of a group's VMs.

use std::collections::HashMap;

use serde::Deserialize;

use crate::cloud::google::client::Client;
use crate::cloud::google::link::Link;
use crate::cloud::google::particulars::read_vms;
use crate::model::{Fault, Machine, MachineKey};

const FIELDS: &str =
    "kind,nextPageToken,items(id,name,canIpForward,networkInterfaces/network,disks(source,deviceName,mode))";

pub type Vms = HashMap<MachineKey, Vm>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Vm {
    id: String,
    name: String,
    pub can_ip_forward: bool,
    network_interfaces: Vec<Interface>,
    pub disks: Vec<AttachedDisk>,
}

#[derive(Clone, Deserialize)]
struct Interface {
    network: Option<Link>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachedDisk {
    /// A local SSD has none.
    pub source: Option<Link>,
    pub device_name: String,
    pub mode: String,
}

impl Vm {
    pub fn network(&self) -> Option<&Link> {
        self.network_interfaces.first()?.network.as_ref()
    }
}

/// One that was made again since the group was read is left out.
pub async fn read(client: &Client, machines: &[Machine]) -> Result<Vms, Fault> {
    let keyed = |vm: &Vm, machines: &[&Machine]| {
        let machine =
            machines.iter().find(|it| it.name == vm.name && it.incarnation.as_ref() == Some(&vm.id))?;
        Some((machine.provider_id.key(), vm.clone()))
    };
    Ok(read_vms(client, machines, FIELDS, keyed).await?.into_iter().collect())
}
