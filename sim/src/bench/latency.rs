//! How soon the operator answers a change.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use machinepool_sim::Group;
use serde_json::Value;
use tokio::time::sleep;

use super::fleet::{Changes, Fleet};
use super::{POLL, report};

pub const SAMPLES: usize = 100;
/// Lets one sample's aftermath pass before the next.
pub const BETWEEN_SAMPLES: Duration = Duration::from_millis(250);
const NODE_SAMPLES: usize = 5;

pub fn percentiles(samples: impl IntoIterator<Item = Duration>) -> String {
    let mut samples = Vec::from_iter(samples);
    samples.sort();
    let at = |percent: usize| samples[(samples.len() * percent).div_ceil(100) - 1];
    format!("median {:.1?}, p99 {:.1?}", at(50), at(99))
}

pub async fn of_a_new_node(fleet: &Fleet) -> Result<()> {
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
    report("Node appearing to fresh ID list", percentiles(samples));
    Ok(())
}

/// The pools are the user's already, as a ReplicaSet's count is.
pub async fn of_scaling(fleet: &Fleet) -> Result<()> {
    let mut samples = Vec::new();
    for replicas in [6, 7] {
        for group in fleet.groups.iter().take(SAMPLES / 2) {
            samples.push(scale(fleet, group, replicas).await?);
        }
    }
    let between = |part: fn(&Scaling) -> Duration| percentiles(samples.iter().map(part));
    report("scale request to cloud write", between(|it| it.written - it.asked));
    report("  until the API server answers the request", between(|it| it.answered - it.asked));
    report("  until the cloud is read", between(|it| it.read - it.asked));
    Ok(())
}

pub struct Scaling {
    pub asked: Instant,
    answered: Instant,
    read: Instant,
    pub written: Instant,
}

pub async fn scale(fleet: &Fleet, group: &Group, replicas: u32) -> Result<Scaling> {
    let (earlier, asked) = (fleet.cloud.calls().len(), Instant::now());
    fleet.scale(group, replicas).await?;
    let answered = Instant::now();
    loop {
        sleep(BETWEEN_SAMPLES).await;
        let mut calls = fleet.cloud.calls().split_off(earlier);
        calls.retain(|call| call.groups == [group.name()]);
        if let Some(write) = calls.iter().position(|call| call.is_write) {
            let read = calls[..write].last().context("a write rested on no fresh read")?.at;
            return Ok(Scaling { asked, answered, read, written: calls[write].at });
        }
        ensure!(asked.elapsed() < POLL, "{} was never resized", group.name());
    }
}
