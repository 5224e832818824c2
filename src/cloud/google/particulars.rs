//! When machines were made, and their addresses. A group's list of its members has neither.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::{Client, name_filters};
use super::link;
use crate::model::{Fault, Machine, Particulars, ProviderId};

/// A whole VM is large, and its metadata can hold a Node's credentials.
const FIELDS: &str =
    "kind,nextPageToken,items(id,name,creationTimestamp,networkInterfaces(networkIP,ipv6Address))";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Vm {
    id: String,
    name: String,
    creation_timestamp: String,
    network_interfaces: Vec<Interface>,
}

#[derive(Deserialize)]
struct Interface {
    #[serde(rename = "networkIP")]
    v4: Option<String>,
    #[serde(rename = "ipv6Address")]
    v6: Option<String>,
}

pub async fn look_up(client: &Client, machines: &[Machine]) -> Result<Vec<(ProviderId, Particulars)>, Fault> {
    read_vms(client, machines, FIELDS, Vm::describe).await
}

/// Lists these `fields` of the machines' VMs, and keeps what `read` makes of each, given the machines of its zone.
pub async fn read_vms<Vm: DeserializeOwned, T>(
    client: &Client,
    machines: &[Machine],
    fields: &str,
    read: fn(&Vm, &[&Machine]) -> Option<T>,
) -> Result<Vec<T>, Fault> {
    let mut by_zone = BTreeMap::<_, Vec<_>>::new();
    for machine in machines {
        by_zone.entry(&machine.zone).or_default().push(machine);
    }
    let mut found = Vec::new();
    for (zone, machines) in by_zone {
        let path = link::path(&client.project, zone, "instances");
        let names: BTreeSet<_> = machines.iter().map(|machine| machine.name.as_str()).collect();
        for filter in name_filters(names) {
            let vms: Vec<Vm> =
                client.list("instances.list", &path, &[("filter", &filter), ("fields", fields)]).await?;
            found.extend(vms.iter().filter_map(|vm| read(vm, &machines)));
        }
    }
    Ok(found)
}

impl Vm {
    /// One that was recreated since the group was read is another machine, under the same name.
    fn describe(&self, machines: &[&Machine]) -> Option<(ProviderId, Particulars)> {
        let machine =
            machines.iter().find(|it| it.name == self.name && it.incarnation.as_ref() == Some(&self.id))?;
        let addresses = self.network_interfaces.iter().flat_map(|it| [&it.v4, &it.v6]).flatten();
        let addresses = addresses.filter_map(|address| address.parse().ok()).collect();
        Some((
            machine.provider_id.clone(),
            Particulars { born: self.creation_timestamp.parse().ok(), addresses },
        ))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cloud::google::instance::Instance;

    #[test]
    fn a_vm_describes_only_its_own_incarnation() {
        let vm = Vm::deserialize(json!({
            "id": "17",
            "name": "a",
            "creationTimestamp": "2026-03-01T10:00:00.000-08:00",
            "networkInterfaces": [{"networkIP": "10.0.0.2", "ipv6Address": "fd20::2"}, {}],
        }))
        .unwrap();
        let [own, earlier] = ["17", "16"].map(|id| {
            let member = json!({"instance": "projects/shop/zones/us-east1-b/instances/a", "id": id});
            vm.describe(&[&Instance::deserialize(member).unwrap().machine().unwrap()]).map(|(_, it)| it)
        });
        let addresses = ["10.0.0.2", "fd20::2"].map(|it| it.parse().unwrap()).into();
        assert_eq!(own, Some(Particulars { born: "2026-03-01T18:00:00Z".parse().ok(), addresses }));
        assert_eq!(earlier, None);
    }
}
