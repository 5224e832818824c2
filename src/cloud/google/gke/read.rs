//! Describes node pools. Those of one cluster share every call but the lists of their machines.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use serde_json::Value;

use super::{Cluster, Condition, Found, NodePool, definition, no_cluster, read_cluster, upgrade};
use crate::api::block::gke::Gke;
use crate::api::{Finding, Reason};
use crate::cloud::google::client::{Client, side_by_side};
use crate::cloud::google::manager::{self, Manager};
use crate::cloud::{Depth, Query};
use crate::model::{Evidence, Fault, FaultKind, Group, Lookup, Native, Obstacle, Reading, SPOT};

/// The instance groups of a round's node pools, by zone.
type Zones = BTreeMap<String, Result<Vec<Manager>, Fault>>;

pub async fn describe(client: &Client, queries: Vec<(Gke, Query)>) {
    let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
    for (block, query) in queries {
        by_cluster.entry((block.location.clone(), block.cluster.clone())).or_default().push((block, query));
    }
    side_by_side(by_cluster.into_values().collect(), |queries| describe_cluster(client, queries)).await;
}

async fn describe_cluster(client: &Client, queries: Vec<(Gke, Query)>) {
    let Some((first, Query { depth, .. })) = queries.first() else { return };
    let cluster = match read_cluster(client, first).await {
        Ok(Some(cluster)) if !cluster.is_autopilot() => cluster,
        other => {
            let reading = other.and_then(|cluster| match cluster {
                Some(Cluster { name, .. }) => Err(Fault::refused(format!(
                    "{name} is an Autopilot cluster, whose node pools only GKE can manage"
                ))),
                None => Ok(missing(first, no_cluster(first))),
            });
            return queries.into_iter().for_each(|(_, query)| query.answer(reading.clone()));
        }
    };
    let wanted: BTreeSet<_> = queries.iter().map(|(block, _)| &block.node_pool).collect();
    let pools = cluster.node_pools.iter().filter(|pool| wanted.contains(&pool.name)).collect();
    let (cluster, zones) = (&cluster, &list_zones(client, pools, *depth).await);
    let answer = |(block, query): (Gke, Query)| async move {
        let reading = read(client, &block, cluster, zones, &query).await;
        query.answer(reading);
    };
    side_by_side(queries, answer).await;
}

async fn list_zones(client: &Client, pools: Vec<&NodePool>, depth: Depth) -> Zones {
    let mut by_zone = BTreeMap::<_, BTreeSet<_>>::new();
    for link in pools.iter().flat_map(|pool| &pool.instance_group_urls) {
        by_zone.entry(link.location.clone()).or_default().insert(link.name.as_str());
    }
    let mut listings = Vec::new();
    for (zone, names) in by_zone {
        listings.push(async move {
            let managers = manager::list(client, &zone, names, depth).await;
            (zone, managers)
        });
    }
    join_all(listings).await.into_iter().collect()
}

fn missing(block: &Gke, message: String) -> Lookup {
    Lookup::Missing { account: block.project.clone(), message }
}

async fn read(client: &Client, block: &Gke, cluster: &Cluster, zones: &Zones, query: &Query) -> Reading {
    let Some(pool) = cluster.node_pools.iter().find(|pool| pool.name == block.node_pool) else {
        return Ok(missing(block, format!("Cluster {} has no node pool {}", block.cluster, block.node_pool)));
    };
    let mut listings = Vec::new();
    for manager in managers_of(pool, zones)? {
        listings.push(manager.with_instances(client, query.depth));
    }
    let (managers, cluster_is_busy) = (try_join_all(listings).await?, cluster.status == "RECONCILING");
    let whole = if block.definition.is_some() { pool.whole.clone() } else { Value::Null };
    let kept = NodePool { whole, ..pool.clone() };
    let mut group = group(block, cluster, Found { pool: kept, managers, cluster_is_busy });
    upgrade::vet(client, block, cluster, &mut group.definition).await;
    group.definition.preparation = upgrade::settings(pool, &group, &query.subject.pace)
        .map(|it| format!("maxSurge to {} and maxUnavailable to {}", it["maxSurge"], it["maxUnavailable"]));
    if query.subject.exports {
        group.export = definition::export(pool);
    }
    Ok(Lookup::Found(Arc::new(group)))
}

/// All of them, in a steady order. Only a node pool that is being made or deleted may lack some.
fn managers_of<'a>(pool: &NodePool, zones: &'a Zones) -> Result<Vec<&'a Manager>, Fault> {
    if pool.instance_group_urls.is_empty() && pool.status == "RUNNING" {
        return Err(Fault::refused(
            "GKE shows no instance group for the node pool, so its machines are unknown",
        ));
    }
    let mut managers = Vec::new();
    for link in BTreeSet::from_iter(&pool.instance_group_urls) {
        let listed = zones.get(&link.location).map(Result::as_ref).transpose().map_err(Clone::clone)?;
        let found = listed.into_iter().flatten().find(|manager| manager.link.name == link.name);
        let kind = match (found, pool.status.as_str()) {
            (Some(_), _) | (None, "PROVISIONING" | "STOPPING") => {
                managers.extend(found);
                continue;
            }
            (None, "RECONCILING") => FaultKind::Busy,
            (None, _) => FaultKind::Refused,
        };
        let (name, zone) = (&link.name, &link.location);
        return Err(Fault::new(kind, format!("The node pool's instance group {name} in {zone} is missing")));
    }
    Ok(managers)
}

fn group(block: &Gke, cluster: &Cluster, found: Found) -> Group {
    let (Gke { project, location, node_pool, .. }, pool) = (block, &found.pool);
    let mut group = manager::group(project, &found.managers);
    group.ids.insert(0, format!("gke/{project}/{location}/{}/{node_pool}", cluster.name));
    group.bounds = pool.bounds();
    group.limits.lowest_max = 1;
    group.limits.repairs_nodes = pool.management.auto_repair;
    group.limits.minimum_launches = false;
    group.limits.tags_replace_machines = true;
    group.autoscaler_switch = Some(pool.autoscaling.enabled);
    if pool.autoscaling.enabled {
        group.autoscaler = Evidence::found("gke", "the node pool has autoscaling enabled");
    }
    group.obstacle = obstacle(cluster, &found);
    group.health_issue = health_issue(pool);
    group.remark = pool.conditions.iter().find(|it| is_shortage(it)).map(|shortage| {
        format!(
            "GKE has a shortage on record, which may be over: {}.",
            shortage.message.trim_end_matches('.')
        )
    });
    group.undrained.extend((pool.config.spot || pool.config.preemptible).then(|| SPOT.to_owned()));
    let lifetime = pool.config.max_run_duration.as_ref();
    group.undrained.extend(lifetime.map(|time| format!("Each machine ends after {time} (maxRunDuration).")));
    group.tags = pool.config.resource_labels.clone();
    group.version = Some(pool.version.clone());
    group.definition = block.definition.as_ref().map(|it| definition::drift(it, pool)).unwrap_or_default();
    group.native = Native::new(found);
    group
}

fn obstacle(cluster: &Cluster, Found { pool, managers, .. }: &Found) -> Option<Obstacle> {
    let zones: BTreeSet<_> = managers.iter().map(|manager| &manager.link.location).collect();
    let is_blue_green = zones.len() < managers.len();
    if is_blue_green || pool.status == "RECONCILING" && managers.iter().any(Manager::has_machines_to_update) {
        let message =
            "GKE is upgrading the node pool, and may run extra machines. Changes wait until it is done.";
        return Some(Obstacle::Barred(Finding::new(Reason::UpgradeInProgress, message)));
    }
    let busy = |what, status| {
        Some(Obstacle::Busy(format!("The {what} is {status}. Changes wait until GKE's operation has ended.")))
    };
    match (pool.status.as_str(), cluster.status.as_str()) {
        (status @ ("PROVISIONING" | "RECONCILING" | "STOPPING"), _) => busy("node pool", status),
        (_, status @ ("PROVISIONING" | "STOPPING")) => busy("cluster", status),
        ("RUNNING" | "RUNNING_WITH_ERROR" | "ERROR", _) => None,
        (status, _) => {
            let message = format!(
                "The node pool has the unknown status {status:?}. Changes wait until it has another."
            );
            Some(Obstacle::Barred(Finding::new(Reason::CloudBusy, message)))
        }
    }
}

fn health_issue(pool: &NodePool) -> Option<String> {
    match (pool.status.as_str(), pool.conditions.as_slice()) {
        ("ERROR", []) => Some("status ERROR".to_owned()),
        ("ERROR" | "RUNNING_WITH_ERROR", all) => {
            all.iter().find(|it| !is_shortage(it)).map(|it| it.message.clone())
        }
        _ => None,
    }
}

/// It has no date, and stays on the node pool after it has passed. The instance groups tell of one that lasts.
fn is_shortage(condition: &Condition) -> bool {
    matches!(condition.code.as_str(), "GCE_STOCKOUT" | "GCE_QUOTA_EXCEEDED")
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_running_node_pool_without_instance_groups_is_not_read_as_empty() {
        let is_read = |status| {
            let pool = from_value(json!({"name": "workers", "status": status})).unwrap();
            managers_of(&pool, &Zones::new()).is_ok()
        };
        assert_eq!(["PROVISIONING", "RUNNING"].map(is_read), [true, false]);
    }

    /// Its one machine has yet to be launched.
    fn viewed(pool: Value) -> Group {
        let block =
            json!({"project": "shop", "location": "us-east1", "cluster": "main", "nodePool": "workers"});
        let cluster = json!({"name": "main", "location": "us-east1", "status": "RUNNING"});
        let manager =
            json!({"selfLink": "projects/shop/zones/us-east1-b/instanceGroupManagers/a", "targetSize": 1});
        let (pool, managers) = (from_value(pool).unwrap(), vec![from_value(manager).unwrap()]);
        let found = Found { pool, managers, cluster_is_busy: false };
        group(&from_value(block).unwrap(), &from_value(cluster).unwrap(), found)
    }

    #[test]
    fn an_old_shortage_is_only_a_remark_when_the_node_pool_grows_again() {
        for status in ["RUNNING_WITH_ERROR", "ERROR"] {
            let conditions = json!([{"code": "GCE_STOCKOUT", "message": "No stock."}]);
            let group = viewed(json!({"status": status, "conditions": conditions}));
            assert_eq!((group.launch_failure, group.health_issue), (None, None));
            assert!(group.remark.unwrap().ends_with(": No stock."));
        }
    }

    #[test]
    fn spot_machines_and_a_run_duration_take_no_drain() {
        let count = |config| viewed(json!({"config": config})).undrained.len();
        assert_eq!([json!({}), json!({"preemptible": true, "maxRunDuration": "3600s"})].map(count), [0, 2]);
    }

    #[test]
    fn an_unknown_status_stops_drains() {
        let is_barred = |status| viewed(json!({"status": status})).bar().is_some();
        assert_eq!(["RUNNING", "RECONCILING", "MIGRATING"].map(is_barred), [false, false, true]);
    }
}
