//! How much a rollout adds to the waits that it cannot avoid, and what one replacement costs in calls.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kube::api::{Patch, PatchParams};
use machinepool_sim::{ApiProxy, GroupSpec};
use serde_json::json;

use super::fleet::{Changes, Fleet, create};
use super::report;

const MACHINES: u32 = 100;
const SURGE: u32 = 10;
const BOOT: Duration = Duration::from_secs(30);
const MIN_READY: Duration = Duration::from_secs(20);
const POD_STOP: Duration = Duration::from_secs(5);
const TERMINATION: Duration = Duration::from_secs(10);

pub async fn calls() -> Result<()> {
    for size in [10, 1000] {
        println!("\nReplacing one machine of {size}");
        replace_one(size).await?;
    }
    Ok(())
}

/// From the first status that shows the rollout to the first that shows its end.
async fn roll(changes: &mut Changes) -> Result<Duration> {
    changes.next(|pool| pool["status"]["rollout"].is_object()).await?;
    let begun = Instant::now();
    while changes.next(|_| true).await?["status"]["rollout"].is_object() {}
    Ok(begun.elapsed())
}

async fn replace_one(size: u32) -> Result<()> {
    let (fleet, group, _kubelet) =
        Fleet::of_one(GroupSpec::new("workers", size), json!({"rollout": {"minReady": "0s"}})).await?;
    group.set_bounds(0, 2 * size);
    let proxy = ApiProxy::start(fleet.control_plane.kubeconfig()).await?;
    let _operator = fleet.start_operator_with(&proxy.kubeconfig())?;
    fleet.until_quiet().await?;
    let tally = || {
        let requests = |method| {
            proxy
                .requests(method, "")
                .iter()
                .filter(|uri| !uri.contains("continue=") && !uri.contains("/leases"))
                .count()
        };
        let (calls, writes) = (fleet.cloud.calls().len(), fleet.cloud.writes().len());
        [
            calls - writes,
            writes,
            requests("GET"),
            ["POST", "PUT", "PATCH", "DELETE"].into_iter().map(requests).sum(),
        ]
    };

    let (before, mut changes) = (tally(), Changes::of(&fleet.pools).await?);
    let request = Patch::Merge(json!({"metadata": {"annotations": {"machinepool.dev/replace": "true"}}}));
    fleet.api("", "Node").patch(&group.machines()[0].node_name, &PatchParams::default(), &request).await?;
    roll(&mut changes).await?;
    let names = ["cloud reads", "cloud writes", "API server reads, further pages aside", "API server writes"];
    for ((name, after), before) in names.into_iter().zip(tally()).zip(before) {
        report(name, (after - before).to_string());
    }
    Ok(())
}

pub async fn time() -> Result<()> {
    println!("\nA rollout of {MACHINES} machines, with maxSurge: {SURGE}");
    let spec =
        GroupSpec { boot_time: BOOT, termination_time: TERMINATION, ..GroupSpec::new("workers", MACHINES) };
    let rollout =
        json!({"outdated": "Replace", "maxSurge": SURGE, "minReady": format!("{}s", MIN_READY.as_secs())});
    let (fleet, group, kubelet) = Fleet::of_one(spec, json!({"rollout": rollout})).await?;
    kubelet.set_stop_time(POD_STOP);
    fleet.control_plane.start_controllers()?;
    let (labels, deployments) = (json!({"app": "web"}), fleet.api("apps", "Deployment"));
    // Each pod takes most of a Node, so each machine has one.
    let pod =
        json!({"containers": [{"name": "web", "image": "web", "resources": {"requests": {"cpu": "3"}}}]});
    let spec = json!({"replicas": MACHINES, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let mut changes = Changes::of(&deployments).await?;
    create(
        &deployments,
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}),
    )
    .await?;
    changes.next(|deployment| deployment["status"]["readyReplicas"] == MACHINES).await?;
    let _operator = fleet.start_operator()?;
    fleet.until_quiet().await?;

    let mut changes = Changes::of(&fleet.pools).await?;
    group.launch_asg_from_version("2");
    let took = roll(&mut changes).await?;
    ensure!(
        group.removals().len() == MACHINES as usize && kubelet.disruptions().await?.is_empty(),
        "the rollout went wrong"
    );
    // The first machine goes alone, and its pod's replacement then has to stay ready for minReady too.
    let rounds = 1 + (MACHINES - 1).div_ceil(SURGE);
    let waits = (BOOT + MIN_READY + POD_STOP + TERMINATION) * rounds
        + MIN_READY.saturating_sub(POD_STOP + TERMINATION);
    report("the waits of the cloud, the pods and the spec", format!("{waits:.0?}"));
    report("the rollout", format!("{took:.0?}, or {:.3} times as long", took.div_duration_f64(waits)));
    Ok(())
}
