//! An agent pool as a cloud-neutral group.

use super::agent_pool::{AgentPool, PowerState};
use super::block::agent_pool_id;
use super::catalogue;
use super::cluster::Cluster;
use super::compute::ScaleSet;
use super::vm::Vm;
use super::word::Word;
use crate::api::block::aks::Aks;
use crate::api::{Finding, Reason};
use crate::model::{Evidence, FaultKind, Group, LaunchFailure, Limits, Obstacle, Phase, SPOT};

/// AKS runs one operation on an agent pool at a time, for minutes, so all that is drained goes together.
const REMOVAL_BATCH: usize = 100;

pub fn group(block: &Aks, cluster: &Cluster, pool: &AgentPool, sets: &[ScaleSet], vms: &[Vm]) -> Group {
    let (bounds, sizes) = (pool.size.bounds(), pool.size.vm_sizes());
    // Spares run nothing and are no part of the count, so they are not listed.
    let (spares, machines): (Vec<_>, _) =
        vms.iter().map(|vm| vm.machine(pool)).partition(|machine| machine.phase == Phase::Parked);
    let mut group = Group {
        account: block.subscription_id.to_ascii_lowercase(),
        ids: vec![agent_pool_id(block)],
        autoscaler_aliases: sets.iter().map(|set| set.name.clone()).collect(),
        bounds,
        machines,
        limits: limits(pool),
        autoscaler: match bounds {
            Some(_) => Evidence::found("aks", "the agent pool has AKS's autoscaler on"),
            None => Evidence::None,
        },
        autoscaler_switch: Some(bounds.is_some()),
        obstacle: obstacle(cluster, pool),
        undrained: pool.is_spot().then(|| SPOT.to_owned()).into_iter().collect(),
        tags: pool.tags.clone().unwrap_or_default(),
        template: pool.node_image_version.as_ref().map(|image| format!("{image} on {}", sizes.join(", "))),
        version: pool.version().map(str::to_owned),
        machine_type: match sizes[..] {
            [size] => Some(catalogue::machine_type(&cluster.location, size)),
            _ => None,
        },
        ..Group::default()
    };
    let capacity = sets.iter().filter_map(ScaleSet::capacity).reduce(u32::saturating_add);
    let capacity = capacity.map(|capacity| capacity.saturating_sub(spares.len() as u32));
    let count = pool.size.count().or(capacity).unwrap_or(pool.size.running().max(group.filled()));
    // A self-run cluster-autoscaler resizes the scale set, and AKS's count lags behind. So the scale set has the
    // truth, except while AKS itself is taking it to the count, or past it for an upgrade, or has failed to.
    let is_at_rest = pool.provisioning_state.is_any(&["Succeeded", "DeletingMachines"]);
    group.target = capacity.filter(|_| is_at_rest).unwrap_or(count);
    group.remark = (count != group.target)
        .then(|| format!("AKS has a count of {count} on record, but the scale set is at {}.", group.target));
    if pool.has_failed() {
        report_failure(&mut group, pool, capacity);
    }
    group
}

fn report_failure(group: &mut Group, pool: &AgentPool, capacity: Option<u32>) {
    let ending = || format!("the agent pool's last operation ended as {}.", pool.provisioning_state.0);
    let message = pool.error().map_or_else(ending, |error| error.words());
    let lacked_capacity =
        pool.error().is_some_and(|it| it.fault(FaultKind::Refused).kind == FaultKind::Capacity);
    if may_be_half_upgraded(group, pool, capacity) {
        let may_go_on = group.obstacle.is_none() && !pool.provisioning_state.is("Canceled");
        group.definition.broken_off = may_go_on.then(|| message.clone());
        let message = format!(
            "An upgrade or another operation stopped halfway, and any write would take it up again, so nothing is \
             changed. Remove the cause, and finish it with `az aks nodepool update`. AKS reports: {message}"
        );
        let bar = group.bar().cloned().unwrap_or_else(|| Finding::new(Reason::GroupUnhealthy, message));
        group.obstacle = Some(Obstacle::Barred(bar));
    } else if group.filled() < group.target {
        group.launch_failure = Some(LaunchFailure { message, at: None, needs_resending: true });
    } else if lacked_capacity && group.machines.iter().all(|machine| machine.phase != Phase::Failed) {
        // The state stays until the next operation, though nobody wants those machines any more.
        group.remark =
            Some(format!("AKS still reports an earlier failure: {}.", message.trim_end_matches('.')));
    } else {
        group.health_issue = Some(message);
    }
}

/// AKS does not say which operation ended badly, so this goes by what an upgrade leaves behind.
fn may_be_half_upgraded(group: &Group, pool: &AgentPool, capacity: Option<u32>) -> bool {
    pool.provisioning_state.is("Canceled")
        || group.filled().max(capacity.unwrap_or(0)) > group.target
        || group.machines.iter().any(|machine| machine.outdated)
        || pool.is_between_versions()
        || pool.error().is_some_and(|error| ["Upgrade", "Drain"].iter().any(|word| error.code.contains(word)))
}

fn limits(pool: &AgentPool) -> Limits {
    let floor = pool.is_system().then(|| {
        let message =
            "AKS keeps at least one machine in a System pool. Ask for one or more, or make it a User pool.";
        (1, Finding::new(Reason::SystemPoolNeedsNode, message))
    });
    Limits {
        floor,
        lowest_max: pool.is_system().into(),
        accepts_target: pool.size.bounds().is_none(),
        removal_batch: REMOVAL_BATCH,
        removal_may_keep_target: true,
        reclaims_lower_target: pool.is_spot(),
        repairs_nodes: true,
        ..Limits::default()
    }
}

fn obstacle(cluster: &Cluster, pool: &AgentPool) -> Option<Obstacle> {
    let cluster = &cluster.properties;
    hindrance("cluster", &cluster.provisioning_state, cluster.power_state.as_ref())
        .into_iter()
        .chain(hindrance("agent pool", &pool.provisioning_state, pool.power_state.as_ref()))
        .min_by_key(|obstacle| matches!(obstacle, Obstacle::Busy(_)))
}

fn hindrance(subject: &str, state: &Word, power: Option<&PowerState>) -> Option<Obstacle> {
    let (reason, state, next) = if state.is_any(&["Starting", "Stopping"]) {
        (Reason::ClusterStopped, state.0.as_str(), "Nothing is changed until it runs.")
    } else if power.is_some_and(PowerState::is_stopped) {
        (Reason::ClusterStopped, "Stopped", "Start it in Azure; the operator does not.")
    } else if state.0.to_ascii_lowercase().starts_with("upgrading") {
        (Reason::UpgradeInProgress, state.0.as_str(), "Nothing is changed until the upgrade ends.")
    } else if state.is_any(&["Succeeded", "Failed", "Canceled"]) {
        return None;
    } else {
        return Some(Obstacle::Busy(format!(
            "The {subject} is {}. The operator goes on when that ends.",
            state.0
        )));
    };
    Some(Obstacle::Barred(Finding::new(reason, format!("The {subject} is {state}. {next}"))))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    /// An agent pool with these properties, a scale set of this capacity if any, and so many running VMs.
    fn view(properties: Value, capacity: Option<u32>, vms: u32) -> Group {
        let block = json!({"subscriptionID": "s", "resourceGroup": "r", "cluster": "c", "agentPool": "p"});
        let cluster = json!({"properties": {"provisioningState": "Succeeded", "nodeResourceGroup": "mc"}});
        let set = |capacity| {
            from_value(json!({"id": "/set", "name": "set", "sku": {"capacity": capacity}})).unwrap()
        };
        let vm = |index| {
            let storage = json!({"imageReference": {"id": "/images/ubuntu/versions/1.0"}});
            let properties = json!({"provisioningState": "Succeeded", "storageProfile": storage});
            from_value(json!({"id": format!("/vms/{index}"), "name": "vm", "properties": properties}))
                .unwrap()
        };
        let (sets, vms) = (Vec::from_iter(capacity.map(set)), Vec::from_iter((0..vms).map(vm)));
        let (block, cluster) = (from_value(block).unwrap(), from_value(cluster).unwrap());
        group(&block, &cluster, &from_value(properties).unwrap(), &sets, &vms)
    }

    fn failed(code: &str) -> Value {
        json!({"count": 3, "provisioningState": "Failed", "status": {"provisioningError": {"code": code}}})
    }

    #[test]
    fn each_trace_of_an_upgrade_bars_a_failed_pool_and_is_never_resent() {
        let with = |fields: Value| {
            let mut properties = failed("ZonalAllocationFailed");
            properties.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
            properties
        };
        for (properties, capacity) in [
            (with(json!({})), 4),
            (with(json!({"provisioningState": "Canceled"})), 3),
            (with(json!({"nodeImageVersion": "AKSUbuntu-ubuntu-2.0"})), 3),
            (with(json!({"orchestratorVersion": "1.35", "currentOrchestratorVersion": "1.34.2"})), 3),
            (failed("PodDrainFailure"), 3),
        ] {
            let group = view(properties.clone(), Some(capacity), 2);
            assert_eq!(
                (group.bar().is_some(), group.target, group.launch_failure),
                (true, 3, None),
                "{properties}"
            );
        }
    }

    #[test]
    fn a_failed_growth_needs_resending_until_nothing_is_lacking() {
        let mut properties = failed("ZonalAllocationFailed");
        (properties["orchestratorVersion"], properties["currentOrchestratorVersion"]) =
            ("1.34".into(), "1.34.2".into());
        let short = view(properties.clone(), Some(2), 2);
        assert_eq!((short.target, short.obstacle), (3, None));
        assert!(short.launch_failure.unwrap().needs_resending);

        let whole = view(properties, Some(3), 3);
        assert_eq!((whole.launch_failure, whole.health_issue), (None, None));
        assert!(whole.remark.unwrap().contains("ZonalAllocationFailed"));
    }

    #[test]
    fn only_a_spot_pool_loses_its_count_to_evictions() {
        let loses =
            |priority| view(json!({"scaleSetPriority": priority}), Some(0), 0).limits.reclaims_lower_target;
        assert_eq!(["Spot", "Regular"].map(loses), [true, false]);
    }

    #[test]
    fn without_a_count_the_target_is_the_scale_sets_or_else_the_machines() {
        let properties = json!({"provisioningState": "Succeeded"});
        assert_eq!(view(properties.clone(), Some(3), 2).target, 3);
        assert_eq!(view(properties, None, 2).target, 2);
    }
}
