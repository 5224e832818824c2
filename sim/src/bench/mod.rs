//! Measures the release binary on a real API server, beside kube-controller-manager on the same cluster.

mod fleet;
mod latency;
pub mod notices;
mod quotas;
pub mod rollout;
mod usage;
mod yardstick;

use std::time::{Duration, Instant};

use anyhow::Result;
use kube::api::{Patch, PatchParams};
use machinepool_sim::Process;
use serde_json::json;

use self::fleet::{Changes, Fleet, is_ready};

/// The operator's default.
const POLL: Duration = Duration::from_secs(60);
/// As often as a kubelet posts an unchanged status.
const HEARTBEAT: Duration = Duration::from_mins(5);

pub async fn run() -> Result<()> {
    for pools in [100, 1000] {
        println!("\n{pools} pools, {} Nodes", pools * 5);
        measure(&Fleet::start(pools, 5).await?).await?;
    }
    println!("\n1 pool, 5000 Nodes");
    let fleet = Fleet::start(1, 5000).await?;
    let operator = first_start(&fleet).await?;
    report(
        "stored pool",
        format!("{} KiB", json!(fleet.pools.get("pool-0").await?).to_string().len() / 1024),
    );
    report("peak memory", format!("{} MiB", usage::peak_mib(&operator)?));
    drop((operator, fleet));
    quotas::measure().await?;
    notices::measure().await?;
    rollout::measure().await
}

fn report(measure: &str, value: String) {
    println!("  {measure:<52}{value}");
}

async fn measure(fleet: &Fleet) -> Result<()> {
    let begun = Instant::now();
    for group in &fleet.groups {
        let patch = Patch::Merge(json!({"metadata": {"labels": {"patched": "once"}}}));
        fleet.pools.patch(group.name(), &PatchParams::default(), &patch).await?;
    }
    report("a bare client patching each pool once", format!("{:.1?}", begun.elapsed()));

    let operator = first_start(fleet).await?;
    at_rest(fleet, &operator).await?;
    latency::of_a_new_node(fleet).await?;
    latency::of_scaling(fleet).await?;
    report("peak memory", format!("{} MiB", usage::peak_mib(&operator)?));
    restart(fleet, operator).await?;

    let (samples, manager) = yardstick::measure(fleet).await?;
    report("kube-controller-manager: scale request to new Pod", latency::percentiles(samples));
    report("kube-controller-manager: peak memory", format!("{} MiB", usage::peak_mib(&manager)?));
    Ok(())
}

async fn first_start(fleet: &Fleet) -> Result<Process> {
    let mut changes = Changes::of(&fleet.pools).await?;
    let begun = Instant::now();
    let operator = fleet.start_operator()?;
    let mut ready = std::collections::HashSet::new();
    while ready.len() < fleet.groups.len() {
        ready.insert(changes.next(is_ready).await?["metadata"]["name"].to_string());
    }
    report("first start to all pools Ready", format!("{:.1?}", begun.elapsed()));
    Ok(operator)
}

/// Over one poll, while Nodes send heartbeats.
async fn at_rest(fleet: &Fleet, operator: &Process) -> Result<()> {
    // Capacity is looked up in the background, and shows a little after Ready.
    fleet.until_quiet().await?;
    let (calls, writes, cpu) = (fleet.cloud.calls().len(), fleet.versions().await?, usage::cpu(operator)?);
    let machines: Vec<_> = fleet.groups.iter().flat_map(|group| group.machines()).collect();
    let mut beats = tokio::time::interval(HEARTBEAT / u32::try_from(machines.len())?);
    let begun = Instant::now();
    for machine in machines.iter().take_while(|_| begun.elapsed() < POLL) {
        beats.tick().await;
        fleet.heartbeat(machine).await?;
    }
    report("AWS calls for each poll, at rest", (fleet.cloud.calls().len() - calls).to_string());
    report(
        "Kubernetes objects written, at rest",
        fleet.versions().await?.difference(&writes).count().to_string(),
    );
    let share = (usage::cpu(operator)? - cpu).as_secs_f64() / begun.elapsed().as_secs_f64();
    report("CPU at rest, with heartbeats", format!("{:.1} millicores", share * 1000.0));
    Ok(())
}

async fn restart(fleet: &Fleet, mut operator: Process) -> Result<()> {
    fleet.until_quiet().await?;
    operator.terminate()?;
    let before = fleet.versions().await?;
    let mut restarted = fleet.start_operator()?;
    restarted.wait_for_log("started")?;
    fleet.until_quiet().await?;
    report(
        "Kubernetes objects written after a restart",
        fleet.versions().await?.difference(&before).count().to_string(),
    );
    Ok(())
}
