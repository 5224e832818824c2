//! The requests that make each change to a node pool.
//!
//! Sizes go to its instance groups, as those of GKE's own autoscaler do: `setSize` gives every zone the same
//! count, and picks the machines that go. They also need not wait for the cluster's operations, which can take hours.

use reqwest::Method;
use serde_json::{Value, json};

use super::spread::{Zone, spread};
use super::{Found, NodePool, cluster_path, definition, upgrade};
use crate::api::block::gke::Gke;
use crate::cloud::google::client::Api;
use crate::cloud::google::error::Expected;
use crate::cloud::google::manager::Manager;
use crate::cloud::google::operation::Write;
use crate::cloud::hook;
use crate::cloud::nulls::without_nulls;
use crate::model::{Bounds, Change, Fault, FaultKind, Group, Resize, Upgrade};

pub fn change(block: &Gke, group: &Group, change: &Change) -> Result<Vec<Write>, Fault> {
    let found: &Found = group.native.get()?;
    let writes = requests(block, group, found, change)?;
    if found.cluster_is_busy && writes.iter().any(|write| write.api == Api::Container) {
        return Err(Fault::new(FaultKind::Busy, "The cluster is running another operation"));
    }
    Ok(writes)
}

fn requests(block: &Gke, group: &Group, found: &Found, change: &Change) -> Result<Vec<Write>, Fault> {
    let Found { pool, managers, .. } = found;
    let bound = |bounds| set_autoscaling(block, pool.autoscaling.turned_on(bounds));
    Ok(match change {
        &Change::Resize(Resize { target, min, max, ref zones }) => {
            let bounds = group.bounds.filter(|_| min.or(max).is_some());
            let bounds =
                bounds.map(|old| Bounds { min: min.unwrap_or(old.min), max: max.unwrap_or(old.max) });
            let sizes = target.map(|total| resize(managers, total, zones)).transpose()?;
            bounds.map(bound).into_iter().chain(sizes.into_iter().flatten()).collect()
        }
        Change::Remove(machines) => managers.iter().filter_map(|manager| manager.remove(machines)).collect(),
        Change::EnableAutoscaler(bounds) => vec![bound(*bounds)],
        Change::DisableAutoscaler => vec![set_autoscaling(block, json!({"enabled": false}))],
        Change::Tag { .. } if group.target > 0 || !group.machines.is_empty() => {
            return Err(Fault::refused("GKE would recreate every Node of the node pool to change its tags"));
        }
        Change::Tag { set, remove } => {
            let mut labels = pool.config.resource_labels.clone();
            labels.retain(|key, _| !remove.contains(key));
            labels.extend(set.clone());
            vec![update(block, pool, "resourceLabels", json!({"labels": labels}))]
        }
        // One field at a time: the others are still due when this operation ends.
        Change::Redefine(fields) => Vec::from_iter(fields.first().and_then(|field| edit(block, pool, field))),
        Change::Prepare(pace) => Vec::from_iter(
            upgrade::settings(pool, group, pace).map(|it| update(block, pool, "upgradeSettings", it)),
        ),
        Change::Upgrade(Upgrade { tags: Some(labels), .. }) => {
            vec![update(block, pool, "resourceLabels", json!({"labels": labels}))]
        }
        Change::Upgrade(Upgrade { fields, .. }) if fields[..] == ["workloadMetadataConfig"] => {
            Vec::from_iter(edit(block, pool, fields[0]))
        }
        // Both go together, so that the machines are replaced once. The same version takes up an upgrade that stopped.
        Change::Upgrade(_) => {
            let to =
                |field, present: Value| group.definition.of(field).map_or(present, |edit| json!(edit.to));
            let (version, image) = (
                to("version", json!(pool.version)),
                to("imageType", pool.whole["config"]["imageType"].clone()),
            );
            let body = without_nulls(json!({"nodeVersion": version, "imageType": image, "etag": pool.etag}));
            vec![on_pool("nodePools.update", Method::PUT, block, "").body(body)]
        }
        Change::Fit(_) => return Err(Fault::no_fittings()),
        Change::Delete => {
            vec![on_pool("nodePools.delete", Method::DELETE, block, "").done_if(Expected::NotFound)]
        }
        Change::Hook(_) | Change::Heartbeat(_) | Change::Release(_) => return Err(hook::unsupported()),
        Change::Attach(_) | Change::Detach(_) => {
            return Err(Fault::refused("a node pool has no load balancers"));
        }
    })
}

fn edit(block: &Gke, pool: &NodePool, field: &str) -> Option<Write> {
    let wanted = block.definition.as_ref()?;
    Some(match field {
        "management" => {
            // A setting that is left out would be switched off.
            let mut management = json!({"autoRepair": pool.management.auto_repair, "autoUpgrade": pool.management.auto_upgrade});
            json_patch::merge(&mut management, &json!(wanted.management));
            on_pool("nodePools.setManagement", Method::POST, block, ":setManagement")
                .body(json!({"management": management}))
        }
        "workloadMetadataConfig" => update(block, pool, field, json!(wanted.workload_metadata_config)),
        "tags" => update(block, pool, field, json!({"tags": wanted.tags})),
        _ => update(
            block,
            pool,
            field,
            json!({field: definition::edits(wanted, pool).find(|(name, _)| *name == field)?.1}),
        ),
    })
}

fn resize(managers: &[Manager], total: u32, preferred: &[String]) -> Result<Vec<Write>, Fault> {
    let preferred: Vec<_> = preferred
        .iter()
        .filter_map(|zone| managers.iter().position(|it| it.link.location == *zone))
        .collect();
    let zones = managers.iter().map(|manager| Zone { target: manager.target_size, filled: manager.filled() });
    let targets = spread(zones.collect(), total, &preferred).ok_or_else(|| {
        Fault::refused(format!("the node pool's instance groups cannot be brought to a total of {total}"))
    })?;
    Ok(managers.iter().zip(targets).filter_map(|(manager, target)| manager.resize(target)).collect())
}

fn set_autoscaling(block: &Gke, autoscaling: Value) -> Write {
    on_pool("nodePools.setAutoscaling", Method::POST, block, ":setAutoscaling")
        .body(json!({"autoscaling": autoscaling}))
}

/// The reference requires the version and the image too, but GKE does not. Naming even the version that the node
/// pool runs would start any recreation of its Nodes that is waiting for a maintenance window.
fn update(block: &Gke, pool: &NodePool, field: &str, value: Value) -> Write {
    on_pool("nodePools.update", Method::PUT, block, "").body(json!({field: value, "etag": pool.etag}))
}

fn on_pool(call: &'static str, method: Method, block: &Gke, verb: &str) -> Write {
    let last = format!("{}{verb}", block.node_pool);
    let path = [cluster_path(block), vec!["nodePools", &last]].concat();
    Write::new(call, Api::Container, &block.location, method, &path)
}

#[cfg(test)]
mod tests {
    use serde_json::from_value;

    use super::*;
    use crate::cloud::google::instance::Instance;
    use crate::model::Native;

    #[test]
    fn only_a_node_pool_that_has_no_machine_and_awaits_none_is_tagged() {
        let block =
            json!({"project": "shop", "location": "us-east1", "cluster": "main", "nodePool": "workers"});
        let block = from_value(block).unwrap();
        let member: Instance =
            from_value(json!({"instance": "projects/shop/zones/us-east1-b/instances/a"})).unwrap();
        let is_sent = |target, machines| {
            let found = Found { pool: NodePool::default(), managers: Vec::new(), cluster_is_busy: false };
            let group = Group { target, machines, native: Native::new(found), ..Group::default() };
            change(&block, &group, &Change::Tag { set: [].into(), remove: vec!["team".into()] }).is_ok()
        };
        assert!(is_sent(0, Vec::new()));
        assert!(!is_sent(1, Vec::new()));
        assert!(!is_sent(0, vec![member.machine().unwrap()]));
    }
}
