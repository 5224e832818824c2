//! Checks the simulator against clients that other people wrote.

mod alibaba;
mod aws;
mod azure;
mod cluster;
mod google;

use std::time::Duration;

use anyhow::{Result, ensure};
use machinepool_sim::{Cloud, tool, workspace};

/// Runs one function of a Python file in this folder, with the cloud's environment and no other.
async fn python(cloud: &Cloud, module: &str, function: &str, args: &[&str]) -> Result<()> {
    let output = tokio::process::Command::new(tool("python")?)
        .args(["-B", "-c", &format!("import sys, {module}; {module}.{function}(*sys.argv[1:])")])
        .args(args)
        .current_dir(workspace().join("sim/tests/sim"))
        .env_clear()
        .envs(cloud.env())
        .kill_on_drop(true)
        .output()
        .await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let deadline = std::time::Instant::now() + Duration::from_secs(90);
    while !holds().await? {
        ensure!(std::time::Instant::now() < deadline, "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}
