//! What a process has used, from Linux's `/proc`.

use std::time::Duration;

use anyhow::{Context, Result};
use machinepool_sim::Process;

pub fn peak(process: &Process) -> Result<String> {
    Ok(format!("{} MiB", process.peak_memory()? >> 20))
}

pub fn cpu(process: &Process) -> Result<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.pid()))?;
    let (_name, fields) = stat.rsplit_once(") ").context("an odd stat file")?;
    // User and system time, in hundredths of a second.
    let ticks: Result<u64, _> = fields.split(' ').skip(11).take(2).map(str::parse::<u64>).sum();
    Ok(Duration::from_millis(ticks? * 10))
}
