//! Persistent disks that a group's machines read.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::json;

use super::vms::{AttachedDisk, Vms};
use crate::api::block::gce::Gce;
use crate::cloud::google::client::{Client, name_filters};
use crate::cloud::google::link::{self, Link};
use crate::cloud::google::operation::Write;
use crate::model::{Disks, Fault, Machine, Mount};

/// The disk that a name stands for in a zone.
pub type Sources = HashMap<(String, String), Link>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    self_link: Link,
    #[serde(default)]
    replica_zones: Vec<String>,
}

/// Disks are listed only for the zones in which a machine lacks one.
pub async fn read(
    client: &Client,
    block: &Gce,
    machines: &[Machine],
    vms: &Vms,
) -> Result<(Disks, Sources), Fault> {
    let mount = |disk: &AttachedDisk| Mount {
        disk: disk.source.as_ref().map_or("a local disk", |link| &link.name).to_owned(),
        device: disk.device_name.clone(),
        is_read_only: disk.mode == "READ_ONLY",
    };
    let attached: HashMap<_, Vec<_>> =
        vms.iter().map(|(key, vm)| (key.clone(), vm.disks.iter().map(mount).collect())).collect();
    let mut lacking = BTreeSet::new();
    for (machine, mounts) in machines.iter().filter_map(|it| Some((it, attached.get(&it.provider_id.key())?)))
    {
        let disks = block.disks.iter().filter(|disk| mounts.iter().all(|it| it.disk != disk.name));
        lacking.extend(disks.map(|disk| (disk.name.clone(), machine.zone.clone())));
    }
    let (zones, mut sources) =
        (BTreeSet::from_iter(lacking.iter().map(|(_, zone)| zone.as_str())), Sources::new());
    for location in zones.into_iter().chain([link::region_of(&block.location)]) {
        let names = lacking.iter().filter(|it| !sources.contains_key(*it)).map(|(name, _)| name.as_str());
        for filter in name_filters(names.collect()) {
            let listed: Vec<Listed> = client
                .list("disks.list", &link::path(&block.project, location, "disks"), &[("filter", &filter)])
                .await?;
            for Listed { self_link, replica_zones } in listed {
                for zone in replica_zones.iter().filter_map(|url| url.rsplit('/').next()).chain([location]) {
                    sources.entry((self_link.name.clone(), zone.to_owned())).or_insert(self_link.clone());
                }
            }
        }
    }
    let absent = lacking.into_iter().filter(|it| !sources.contains_key(it)).collect();
    Ok((Disks { attached, absent }, sources))
}

pub fn attach(project: &str, sources: &Sources, machine: &Machine, mount: &Mount) -> Result<Write, Fault> {
    let source = sources
        .get(&(mount.disk.clone(), machine.zone.clone()))
        .ok_or_else(|| Fault::refused("the disk is not listed"))?;
    let disk =
        json!({"source": source, "deviceName": mount.device, "mode": "READ_ONLY", "autoDelete": false});
    Ok(Write::method("instances.attachDisk", &instance(project, machine)).body(disk))
}

pub fn detach(project: &str, machine: &Machine, mount: &Mount) -> Write {
    Write::method("instances.detachDisk", &instance(project, machine)).query("deviceName", &mount.device)
}

fn instance(project: &str, machine: &Machine) -> Link {
    Link::new(project, &machine.zone, "instances", &machine.name)
}
