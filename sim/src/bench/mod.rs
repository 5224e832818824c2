//! Measures the release binary on a real API server, beside kube-controller-manager on the same cluster.

mod fleet;
mod usage;
mod yardstick;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kube::api::{Patch, PatchParams};
use machinepool_sim::Process;
use serde_json::{Value, json};
use tokio::time::sleep;

use self::fleet::{Changes, Fleet, is_ready};

/// The operator's default.
const POLL: Duration = Duration::from_secs(60);
const LATENCY_SAMPLES: usize = 100;
const NODE_SAMPLES: usize = 5;
/// Lets one sample's aftermath pass before the next.
const BETWEEN_SAMPLES: Duration = Duration::from_millis(250);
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
    Ok(())
}

fn report(measure: &str, value: String) {
    println!("  {measure:<52}{value}");
}

fn percentiles(mut samples: Vec<Duration>) -> String {
    samples.sort();
    let at = |percent: usize| samples[(samples.len() * percent).div_ceil(100) - 1];
    format!("median {:.1?}, p99 {:.1?}", at(50), at(99))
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
    report("Node appearing to fresh ID list", percentiles(node_latency(fleet).await?));
    report("scale request to cloud write", percentiles(scale_latency(fleet).await?));
    report("peak memory", format!("{} MiB", usage::peak_mib(&operator)?));
    restart(fleet, operator).await?;

    let (latency, manager) = yardstick::measure(fleet).await?;
    report("kube-controller-manager: scale request to new Pod", percentiles(latency));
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

async fn node_latency(fleet: &Fleet) -> Result<Vec<Duration>> {
    let (mut changes, mut samples) = (Changes::of(&fleet.pools).await?, Vec::new());
    for group in fleet.groups.iter().rev().take(NODE_SAMPLES) {
        let size = group.machines().len();
        group.set_target(group.target() + 1);
        while group.machines().len() == size {
            sleep(Duration::from_millis(10)).await;
        }
        let machine = group.machines().swap_remove(size);
        fleet.register(&machine).await?;
        let begun = Instant::now();
        let lists = |pool: &Value| pool["spec"]["providerIDList"].to_string().contains(&machine.provider_id);
        changes.next(lists).await?;
        samples.push(begun.elapsed());
        sleep(BETWEEN_SAMPLES * 5).await;
    }
    Ok(samples)
}

/// The pools are the user's already, as a ReplicaSet's count is.
async fn scale_latency(fleet: &Fleet) -> Result<Vec<Duration>> {
    let mut samples = Vec::new();
    for (round, group) in [1, 2]
        .into_iter()
        .flat_map(|round| fleet.groups.iter().take(LATENCY_SAMPLES / 2).map(move |it| (round, it)))
    {
        let (patch, writes) =
            (Patch::Merge(json!({"spec": {"replicas": 5 + round}})), fleet.cloud.writes().len());
        let begun = Instant::now();
        fleet.pools.patch_scale(group.name(), &PatchParams::default(), &patch).await?;
        let write = loop {
            sleep(BETWEEN_SAMPLES).await;
            ensure!(begun.elapsed() < POLL, "{} was never resized", group.name());
            if let Some(write) = fleet.cloud.writes().get(writes) {
                break write.at;
            }
        };
        samples.push(write - begun);
    }
    Ok(samples)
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
