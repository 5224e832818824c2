//! What a fleet costs as it grows: to start, at rest, and to answer a change.

use std::time::{Duration, Instant};

use anyhow::Result;
use machinepool_sim::Process;
use serde_json::json;

use super::fleet::{Changes, Fleet, is_ready};
use super::{POLL, latency, report, usage, yardstick};

/// As often as a kubelet posts an unchanged status.
const HEARTBEAT: Duration = Duration::from_mins(5);

pub async fn of_a_fleet(pools: usize) -> Result<()> {
    println!("\n{pools} pools, {} Nodes", pools * 5);
    let fleet = &Fleet::start(pools, 5).await?;
    patch_each_pool(fleet).await?;
    let operator = first_start(fleet).await?;
    at_rest(fleet, &operator).await?;
    latency::of_a_new_node(fleet).await?;
    latency::of_scaling(fleet).await?;
    report("peak memory", usage::peak(&operator)?);
    restart(fleet, operator).await?;
    with_every_feature(fleet).await?;

    let (samples, manager) = yardstick::measure(fleet).await?;
    report("kube-controller-manager: scale request to new Pod", latency::percentiles(samples));
    report("kube-controller-manager: peak memory", usage::peak(&manager)?);
    Ok(())
}

pub async fn of_the_extremes() -> Result<()> {
    for (pools, size) in [(1, 5000), (1000, 2), (10_000, 2)] {
        println!("\n{pools} pools of {size} machines");
        let fleet = Fleet::start(pools, size).await?;
        let operator = first_start(&fleet).await?;
        fleet.until_quiet().await?;
        let stored = json!(fleet.pools.get("pool-0").await?).to_string().len();
        report("stored pool", format!("{} KiB", stored / 1024));
        report("CPU until then", format!("{:.1?}", usage::cpu(&operator)?));
        report("peak memory", usage::peak(&operator)?);
    }
    Ok(())
}

async fn patch_each_pool(fleet: &Fleet) -> Result<()> {
    let begun = Instant::now();
    fleet.patch_each(json!({"metadata": {"labels": {"patched": "once"}}})).await?;
    report("a bare client patching each pool once", format!("{:.1?}", begun.elapsed()));
    Ok(())
}

async fn with_every_feature(fleet: &Fleet) -> Result<()> {
    let leap_day = json!({"name": "leap-day", "start": "0 0 29 2 *", "end": "0 0 1 3 *", "minReplicas": 1});
    let spec = json!({
        "rollout": {"outdated": "Replace", "maxAge": "720h"},
        "repair": {"unhealthy": "Replace"},
        "interruptions": {"spot": "Drain", "maintenance": "Replace", "cloudScaleIn": "Drain"},
        "schedules": [leap_day],
    });
    fleet.patch_each(json!({"spec": spec})).await?;
    for measure in ["peak memory, as every pool takes up every feature", "  and after a restart"] {
        let mut command = fleet.operator_command(fleet.control_plane.kubeconfig());
        let mut operator =
            Process::spawn(command.args(["--aws-interruption-queue", &fleet.cloud.aws_queue_url()]))?;
        operator.wait_for_log("started")?;
        fleet.until_quiet().await?;
        report(measure, usage::peak(&operator)?);
    }
    Ok(())
}

pub async fn first_start(fleet: &Fleet) -> Result<Process> {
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
