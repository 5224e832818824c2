//! Keeps the operator from acting under a CRD that is older than it is.
//!
//! Such a CRD prunes fields, and an absent field is a guard switched off: no departure on record, or no
//! `management: Observe`.

use std::pin::pin;
use std::time::Duration;

use anyhow::{bail, ensure};
use futures::StreamExt;
use tokio::sync::watch;

use crate::cluster::Cluster;

/// An API server takes a moment to serve a CRD that it has stored.
const SETTLING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(super) struct CrdCheck(watch::Sender<Verdict>);

#[derive(Default, PartialEq)]
enum Verdict {
    #[default]
    Pending,
    Outdated(String),
    Current,
}

impl CrdCheck {
    pub async fn passed(&self) {
        drop(self.0.subscribe().wait_for(|verdict| *verdict == Verdict::Current).await);
    }

    pub fn complaint(&self) -> Option<String> {
        match &*self.0.borrow() {
            Verdict::Outdated(complaint) => Some(complaint.clone()),
            Verdict::Pending | Verdict::Current => None,
        }
    }

    /// Waits out an older CRD at the start, and fails if one is put back later.
    pub async fn follow(&self, cluster: &Cluster) -> anyhow::Result<()> {
        let mut changes = pin!(cluster.watch_pruned_fields());
        while let Some(pruned) = changes.next().await {
            if pruned.is_empty() {
                if self.complaint().is_some() {
                    tokio::time::sleep(SETTLING_TIME).await;
                }
                self.0.send_replace(Verdict::Current);
                continue;
            }
            let complaint = format!(
                "the MachinePool CRD is older than this operator and lacks {}, so no pool is served; \
                 run: machinepool crd | kubectl apply --server-side --force-conflicts -f -",
                pruned.join(", ")
            );
            ensure!(*self.0.borrow() != Verdict::Current, complaint);
            if self.complaint().as_ref() != Some(&complaint) {
                tracing::error!("{complaint}");
                self.0.send_replace(Verdict::Outdated(complaint));
            }
        }
        bail!("the watch of the CRD ended")
    }
}
