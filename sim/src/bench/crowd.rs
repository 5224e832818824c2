//! Many pools in one account that all need the cloud at once, while it is throttling, full or silent.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use machinepool_sim::{Fault, Group, GroupSpec, Kind, LaunchFailure, Outcome, Process, Scope};
use serde_json::json;
use tokio::time::sleep;

use super::fleet::{Changes, Fleet, create, is_ready};
use super::{POLL, latency, report};

const POOLS: usize = 200;
const RATE: u32 = 10;
const SAMPLES: u32 = 20;

async fn at_rest(fleet: &Fleet) -> Result<Process> {
    let mut operator = fleet.start_operator()?;
    operator.wait_for_log("started")?;
    fleet.until_quiet().await?;
    Ok(operator)
}

async fn scale_all(fleet: &Fleet, replicas: u32) -> Result<()> {
    for groups in fleet.groups.chunks(20) {
        try_join_all(groups.iter().map(|group| fleet.scale(group, replicas))).await?;
    }
    Ok(())
}

pub async fn throttled() -> Result<()> {
    println!("\n{POOLS} pools scale up at once, and the cloud allows {RATE} calls a second");
    let fleet = Fleet::start(POOLS, 1).await?;
    let (_kubelet, _operator) = (fleet.cloud.join(fleet.client.clone()), at_rest(&fleet).await?);
    let (mut changes, earlier, begun) =
        (Changes::of(&fleet.pools).await?, fleet.cloud.calls().len(), Instant::now());
    fleet.cloud.limit_rate(RATE);
    scale_all(&fleet, 2).await?;
    let mut ready = HashSet::new();
    while ready.len() < POOLS {
        let pool = changes.next(|pool| is_ready(pool) && pool["status"]["replicas"] == 2).await?;
        ready.insert(pool["metadata"]["name"].to_string());
    }
    let (served, refused): (Vec<_>, Vec<_>) =
        fleet.cloud.calls().split_off(earlier).into_iter().partition(|call| call.outcome == Outcome::Ok);
    let written = served.iter().rfind(|call| call.is_write).context("nothing was written")?.at;
    report("a read and a write for each would take", format!("{}s", 2 * POOLS / RATE as usize));
    report("until every group is resized", format!("{:.1?}", written - begun));
    report("until every pool is Ready", format!("{:.1?}", begun.elapsed()));
    report("calls served, and throttled", format!("{}, {}", served.len(), refused.len()));
    Ok(())
}

pub async fn short_of_machines() -> Result<()> {
    for gives_reason in [true, false] {
        let what =
            if gives_reason { "say that they have no capacity" } else { "launch machines that never boot" };
        println!("\n{POOLS} groups {what}");
        let fleet = Fleet::start(POOLS, 1).await?;
        let _operator = at_rest(&fleet).await?;
        for group in &fleet.groups {
            group.fail_launches(gives_reason.then_some(LaunchFailure::NoCapacity));
            group.hold_boots(true);
        }
        scale_all(&fleet, 2).await?;
        for minute in ["first", "second", "third"] {
            let earlier = fleet.cloud.calls().len();
            sleep(POLL).await;
            let rate = (fleet.cloud.calls().len() - earlier) as f64 / POLL.as_secs_f64();
            report(&format!("cloud calls a second, in the {minute} minute"), format!("{rate:.1}"));
        }
    }
    Ok(())
}

pub async fn beside_a_hanging_cloud() -> Result<()> {
    println!("\nOne pool whose cloud answers, and 1000 that are all scaled while theirs hangs");
    let fleet = Fleet::start(1000, 1).await?;
    let key = fleet.cloud.add_account();
    let sound = GroupSpec { account: Some(key.account.clone()), max: 100, ..GroupSpec::new("sound", 1) };
    let sound = fleet.cloud.add_group(Kind::Aws, sound);
    let data = fleet.cloud.secret_data(Kind::Aws, &key);
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "sound"}, "stringData": data});
    create(&fleet.api("", "Secret"), secret).await?;
    fleet.adopt(&sound, json!({"replicas": 1, "credentialsRef": {"name": "sound"}})).await?;
    let _operator = at_rest(&fleet).await?;

    report("scale request to cloud write, alone", grow(&fleet, &sound).await?);
    fleet.cloud.inject(Fault::Hang, Scope::all().account(fleet.cloud.account()));
    scale_all(&fleet, 2).await?;
    report("  beside the others", grow(&fleet, &sound).await?);
    Ok(())
}

/// The samples span the moment at which the calls that hang are given up.
async fn grow(fleet: &Fleet, group: &Group) -> Result<String> {
    let mut samples = Vec::new();
    for _ in 0..SAMPLES {
        let scaling = latency::scale(fleet, group, group.target() + 1).await?;
        samples.push(scaling.written - scaling.asked);
        sleep(Duration::from_secs(1)).await;
    }
    Ok(latency::percentiles(samples))
}
