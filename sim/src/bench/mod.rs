//! Measures the release binary on a real API server, beside kube-controller-manager on the same cluster.

mod crowd;
mod fleet;
mod latency;
mod notices;
mod quotas;
mod rollout;
mod shrink;
mod size;
mod usage;
mod yardstick;

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

/// The operator's default.
const POLL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, ValueEnum)]
pub enum Part {
    Fleet,
    Extremes,
    Throttled,
    Short,
    Hanging,
    Shrink,
    Blocked,
    Notices,
    Replacement,
    Rollout,
    Quotas,
}

/// Every part, if none is named.
pub async fn run(parts: &[Part]) -> Result<()> {
    for part in if parts.is_empty() { Part::value_variants() } else { parts } {
        match part {
            Part::Fleet => size::of_a_fleet(1000).await,
            Part::Extremes => size::of_the_extremes().await,
            Part::Throttled => crowd::throttled().await,
            Part::Short => crowd::short_of_machines().await,
            Part::Hanging => crowd::beside_a_hanging_cloud().await,
            Part::Shrink => shrink::moving().await,
            Part::Blocked => shrink::blocked().await,
            Part::Notices => notices::measure().await,
            Part::Replacement => rollout::calls().await,
            Part::Rollout => rollout::time().await,
            Part::Quotas => quotas::measure().await,
        }?;
    }
    Ok(())
}

fn report(measure: &str, value: String) {
    println!("  {measure:<52}{value}");
}
