//! Holds the recorded traffic against Google's discovery documents.

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::{Cloud, tool};

/// Where a cloud serves its record: the method, path, query, request and reply of each call.
pub(super) const PATH: &str = "/simulator/google/traffic";

impl Cloud {
    /// Fails if a request to Compute Engine or GKE, or a successful reply, strays from the API's
    /// discovery document. It fails too if there has been no request.
    pub async fn check_google_traffic(&self) -> Result<()> {
        let output = Command::new(tool("python")?)
            .args(["-c", include_str!("check_traffic.py"), &format!("{}{PATH}", self.url())])
            .env_clear()
            .kill_on_drop(true)
            .output()
            .await?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}
