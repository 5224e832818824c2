//! How soon a notice that is pushed leads to an eviction.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{EvictParams, Patch, PatchParams};
use machinepool_sim::{Group, Machine, Notice, Process};
use serde_json::json;

use super::fleet::{Changes, Fleet};
use super::latency::{BETWEEN_SAMPLES, percentiles};
use super::report;

const POOLS: usize = 1000;
const SINGLES: usize = 20;
const AT_ONCE: usize = 100;

pub async fn measure() -> Result<()> {
    println!("\nSpot notices, among {POOLS} pools and {} Nodes", POOLS * 5);
    let fleet = Fleet::start(POOLS, 5).await?;
    fleet.patch_each(json!({"spec": {"interruptions": {"spot": "Drain"}}})).await?;
    let doomed = fleet
        .groups
        .iter()
        .take(2 * (SINGLES + AT_ONCE))
        .map(|group| (group, group.machines().swap_remove(0)));
    let doomed: Vec<_> = doomed.collect();
    for (_, machine) in &doomed {
        // With no grace period, it is gone as soon as it is evicted.
        fleet.add_pod(machine, Duration::ZERO).await?;
    }
    let mut command = fleet.operator_command(fleet.control_plane.kubeconfig());
    let operator = Process::spawn(command.args(["--aws-interruption-queue", &fleet.cloud.aws_queue_url()]))?;
    fleet.until_quiet().await?;
    let mut pods = Changes::of(&fleet.api("", "Pod")).await?;
    let (by_queue, rest) = doomed.split_at(SINGLES);
    let (by_node, rest) = rest.split_at(SINGLES);
    let (together, by_hand) = rest.split_at(AT_ONCE);

    let mut samples = Vec::new();
    for (group, machine) in by_queue {
        group.give_notice(machine, Some(Notice::Spot));
        samples.extend(evictions(&mut pods, 1).await?);
    }
    report("from the queue to the first eviction", percentiles(samples.drain(..)));

    let condition = json!({"type": "VMEventScheduled", "status": "True", "message": "Preempt Scheduled: ."});
    let (nodes, patch) =
        (fleet.api("", "Node"), Patch::Strategic(json!({"status": {"conditions": [condition]}})));
    for (_, machine) in by_node {
        nodes.patch_status(&machine.node_name, &PatchParams::default(), &patch).await?;
        samples.extend(evictions(&mut pods, 1).await?);
    }
    report("from a Node's condition to the first eviction", percentiles(samples));

    fleet.until_quiet().await?;
    together.iter().for_each(|(group, machine)| group.give_notice(machine, Some(Notice::Spot)));
    let samples = evictions(&mut pods, AT_ONCE).await?;
    report(&format!("{AT_ONCE} at once, to the first eviction of all"), format!("{:.1?}", samples[0]));
    report("  to the first on each Node", percentiles(samples));

    fleet.until_quiet().await?;
    drop(operator);
    let begun = Instant::now();
    let drains = stream::iter(by_hand).map(|(group, machine)| least_drain(&fleet, group, machine));
    let samples: Vec<_> = drains.buffer_unordered(8).map_ok(|()| begun.elapsed()).try_collect().await?;
    report("a bare client making the writes that those need", percentiles(samples));
    Ok(())
}

/// The finalizer, the record, the cordon and the eviction, with nothing read and nothing decided.
async fn least_drain(fleet: &Fleet, group: &Group, machine: &Machine) -> Result<()> {
    let params = &PatchParams::default();
    let finalizer = json!({"metadata": {"finalizers": ["machinepool.dev/cleanup"]}});
    fleet.pools.patch(group.name(), params, &Patch::Merge(finalizer)).await?;
    let departure = json!({"providerID": machine.provider_id, "reason": "", "stage": "Draining", "since": jiff::Timestamp::now()});
    fleet
        .pools
        .patch_status(group.name(), params, &Patch::Merge(json!({"status": {"departures": [departure]}})))
        .await?;
    let cordon = Patch::Merge(json!({"spec": {"unschedulable": true}}));
    fleet.api("", "Node").patch_metadata(&machine.node_name, params, &cordon).await?;
    Api::<Pod>::default_namespaced(fleet.client.clone()).evict(&machine.id, &EvictParams::default()).await?;
    Ok(())
}

/// How long from now each of so many pods takes to be evicted.
async fn evictions(pods: &mut Changes, count: usize) -> Result<Vec<Duration>> {
    let (begun, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < count {
        pods.next(|pod| pod["metadata"]["deletionTimestamp"].is_string()).await?;
        samples.push(begun.elapsed());
    }
    tokio::time::sleep(BETWEEN_SAMPLES * 2).await;
    Ok(samples)
}
