//! How soon a notice that is pushed leads to an eviction.

use std::time::{Duration, Instant};

use anyhow::Result;
use kube::api::{Patch, PatchParams};
use machinepool_sim::{Notice, Process};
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
    let doomed =
        fleet.groups.iter().take(2 * SINGLES + AT_ONCE).map(|group| (group, group.machines().swap_remove(0)));
    let doomed: Vec<_> = doomed.collect();
    for (_, machine) in &doomed {
        // With no grace period, it is gone as soon as it is evicted.
        fleet.add_pod(machine, Duration::ZERO).await?;
    }
    let mut command = fleet.operator_command(fleet.control_plane.kubeconfig());
    let _operator = Process::spawn(command.args(["--aws-interruption-queue", &fleet.cloud.aws_queue_url()]))?;
    fleet.until_quiet().await?;
    let mut pods = Changes::of(&fleet.api("", "Pod")).await?;
    let (by_queue, rest) = doomed.split_at(SINGLES);
    let (by_node, together) = rest.split_at(SINGLES);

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
