//! The facts in status: counts, provider IDs and capacity.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use crate::api::{LoadBalancerStatus, NodeInfo, Status};
use crate::model::{Machine, Shape};
use crate::plan::count::Goal;
use crate::plan::given::Given;

/// Keeps status small.
const MOST_LISTED: usize = 100;

/// Readers compare these with Nodes letter for letter, so a Node's spelling wins.
pub fn provider_ids(given: &Given) -> Option<Vec<String>> {
    let spelling = |it: &Machine| {
        given.node(&it.provider_id.key()).map_or(&it.provider_id, |node| &node.provider_id).0.clone()
    };
    let mut ids: Vec<_> = given.group()?.machines.iter().map(spelling).collect();
    ids.sort();
    ids.dedup();
    Some(ids)
}

/// Without a read of the group, they stay as they were.
pub fn facts(given: &Given, goal: &Goal) -> Status {
    let mut status = given.status.clone();
    let Some(group) = given.group() else { return status };
    let (members, offset) = (group.count(Machine::is_member), goal.offset.max(0).unsigned_abs());
    let surge = offset.saturating_sub(group.target.saturating_sub(group.filled())).min(members);
    (status.replicas, status.surge_replicas) = (Some(members - surge), Some(surge));
    status.ready_replicas = Some(group.count(|it| it.is_member() && given.is_ready(&it.provider_id.key())));
    status.target_replicas = Some(group.target);
    (status.min_replicas, status.max_replicas) = group.bounds.map(|bounds| (bounds.min, bounds.max)).unzip();
    status.outdated_replicas = given.outdated();
    status.up_to_date_replicas = given.outdated().map(|outdated| members - outdated);
    let outdated = group.machines.iter().filter(|machine| machine.is_member() && given.is_outdated(machine));
    status.outdated_machines = outdated.map(|machine| machine.provider_id.0.clone()).collect();
    status.outdated_machines.sort();
    status.outdated_machines.truncate(MOST_LISTED);
    let wanted = given.spec.block.names().load_balancers();
    let attached = group.balancers.iter().filter(|it| it.complete && wanted.contains(&it.name.as_str()));
    status.load_balancers = attached
        .map(|it| LoadBalancerStatus { name: it.name.clone(), address: it.address.clone() })
        .collect();
    if let Some(shape) = &given.seen.shape {
        status.capacity = capacity(shape).map(|(name, amount)| (name.to_owned(), Quantity(amount))).collect();
        status.node_info = shape.architecture.map(|name| NodeInfo { architecture: name.to_owned() });
    }
    status
}

fn capacity(shape: &Shape) -> impl Iterator<Item = (&'static str, String)> {
    let memory = match shape.memory_mib {
        mib if mib % 1024 == 0 => format!("{}Gi", mib / 1024),
        mib => format!("{mib}Mi"),
    };
    let gpus = shape.gpus.map(|(name, count)| (name, count.to_string()));
    [("cpu", shape.cpus.to_string()), ("memory", memory)].into_iter().chain(gpus)
}
