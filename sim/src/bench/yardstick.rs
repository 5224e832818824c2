//! kube-controller-manager doing the nearest job: scaling ReplicaSets, with every Node in its cache.

use std::time::{Duration, Instant};

use anyhow::Result;
use kube::api::{Patch, PatchParams};
use machinepool_sim::Process;
use serde_json::json;
use tokio::time::sleep;

use super::fleet::{Changes, Fleet, create};
use super::latency::{BETWEEN_SAMPLES, SAMPLES};

/// The times from a scale request to the new Pod showing on a watch, and the running process.
pub async fn measure(fleet: &Fleet) -> Result<(Vec<Duration>, Process)> {
    let sets = fleet.api("apps", "ReplicaSet");
    for group in &fleet.groups {
        let labels = json!({"app": group.name()});
        let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "example"}]}});
        let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": pod});
        let metadata = json!({"name": group.name()});
        create(
            &sets,
            json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec}),
        )
        .await?;
    }
    let mut seen = Changes::of(&sets).await?;
    let mut command = fleet.control_plane.component("kube-controller-manager")?;
    let manager =
        Process::spawn(command.arg("--controllers=replicaset-controller,pod-garbage-collector-controller"))?;
    for _ in &fleet.groups {
        seen.next(|set| set["status"]["observedGeneration"] == 1).await?;
    }
    // It may still be listing Nodes, which the ReplicaSet controller does not wait for.
    sleep(Duration::from_secs(10)).await;

    let (mut pods, mut samples) = (Changes::of(&fleet.api("", "Pod")).await?, Vec::new());
    for group in fleet.groups.iter().take(SAMPLES) {
        let begun = Instant::now();
        let patch = Patch::Merge(json!({"spec": {"replicas": 1}}));
        sets.patch_scale(group.name(), &PatchParams::default(), &patch).await?;
        pods.next(|pod| pod["metadata"]["labels"]["app"] == group.name()).await?;
        samples.push(begun.elapsed());
        sleep(BETWEEN_SAMPLES).await;
    }
    Ok((samples, manager))
}
