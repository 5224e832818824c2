//! What a shrink costs for each machine, and what it costs while it cannot go on.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kube::api::{Patch, PatchParams};
use machinepool_sim::{ApiProxy, Group, GroupSpec, Kubelet, Process};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::fleet::{Changes, Fleet, create, is_ready};
use super::report;

const BLOCKED_SIZE: u32 = 160;
const BLOCKED_FOR: Duration = Duration::from_mins(3);

/// A pool at rest with one pod on each Node, whose operator is behind a proxy that counts.
struct Subject {
    _operator: Process,
    proxy: ApiProxy,
    kubelet: Kubelet,
    group: Group,
    fleet: Fleet,
}

impl Subject {
    async fn start(size: u32) -> Result<Self> {
        let (fleet, group, kubelet) = Fleet::of_one(GroupSpec::new("workers", size), json!({})).await?;
        for machine in group.machines() {
            fleet.add_pod(&machine, Duration::from_secs(30)).await?;
        }
        let proxy = ApiProxy::start(fleet.control_plane.kubeconfig()).await?;
        let mut operator = fleet.start_operator_with(&proxy.kubeconfig())?;
        operator.wait_for_log("started")?;
        fleet.until_quiet().await?;
        Ok(Self { _operator: operator, proxy, kubelet, group, fleet })
    }

    /// The requests so far, by verb and resource.
    fn requests(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE"] {
            for uri in self.proxy.requests(method, "") {
                let verb = if uri.contains("watch=true") { "WATCH" } else { method };
                let mut parts = uri.split('?').next().unwrap_or_default().rsplit('/');
                let resource = parts.find(|it| {
                    *it == "eviction"
                        || it.ends_with('s') && !it.contains(['-', '.']) && *it != self.group.name()
                });
                *counts.entry(format!("{verb} {}", resource.unwrap_or_default())).or_default() += 1;
            }
        }
        counts
    }

    /// Reports the requests since `earlier`, divided by `each`.
    fn report_requests(
        &self,
        what: &str,
        earlier: &BTreeMap<String, usize>,
        each: f64,
        is_counted: fn(&str) -> bool,
    ) {
        let since =
            |(kind, count): (String, usize)| ((count - earlier.get(&kind).unwrap_or(&0)) as f64 / each, kind);
        let rates: Vec<_> =
            self.requests().into_iter().map(since).filter(|(_, kind)| is_counted(kind)).collect();
        report(what, format!("{:.2}", rates.iter().map(|(rate, _)| rate).sum::<f64>()));
        for (rate, kind) in rates.iter().filter(|(rate, _)| *rate >= 0.05) {
            report(&format!("  {kind}"), format!("{rate:.2}"));
        }
    }
}

pub async fn moving() -> Result<()> {
    for (from, to) in [(50, 5), (500, 50)] {
        println!("\nA shrink from {from} to {to}, for each machine removed");
        let subject = Subject::start(from).await?;
        let Subject { fleet, proxy, group, kubelet, .. } = &subject;
        let (requests, bytes, calls) = (subject.requests(), proxy.bytes(), fleet.cloud.calls().len());
        let (mut changes, begun) = (Changes::of(&fleet.pools).await?, Instant::now());
        fleet.scale(group, to).await?;
        changes.next(|pool| is_ready(pool) && pool["status"]["replicas"] == to).await?;

        let removed = f64::from(from - to);
        report("time", format!("{:.2}s", begun.elapsed().as_secs_f64() / removed));
        report(
            "bytes to and from the API server",
            format!("{:.0} KiB", (proxy.bytes() - bytes) as f64 / 1024.0 / removed),
        );
        report("cloud calls", format!("{:.2}", (fleet.cloud.calls().len() - calls) as f64 / removed));
        subject.report_requests("API server calls, the eviction aside", &requests, removed, |kind| {
            kind != "POST eviction"
        });
        ensure!(group.target() == to && kubelet.disruptions().await?.is_empty(), "the shrink went wrong");
    }
    Ok(())
}

pub async fn blocked() -> Result<()> {
    println!("\nA shrink of {BLOCKED_SIZE} machines in which a budget blocks every drain");
    let subject = Subject::start(BLOCKED_SIZE).await?;
    let (fleet, budgets) = (&subject.fleet, subject.fleet.api("policy", "PodDisruptionBudget"));
    let spec = json!({"maxUnavailable": 0, "selector": {"matchLabels": {"app": "web"}}});
    create(&budgets, json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec})).await?;
    let allow = async |disruptions: u32| {
        let status = json!({"status": {"observedGeneration": 1, "disruptionsAllowed": disruptions}});
        budgets.patch_status("web", &PatchParams::default(), &Patch::Merge(status)).await
    };
    allow(0).await?;
    fleet.scale(&subject.group, BLOCKED_SIZE / 10).await?;
    fleet.until_quiet().await?;

    let requests = subject.requests();
    sleep(BLOCKED_FOR).await;
    subject.report_requests("API server calls a second", &requests, BLOCKED_FOR.as_secs_f64(), |_| true);

    let (mut pods, begun) = (Changes::of(&fleet.api("", "Pod")).await?, Instant::now());
    allow(1).await?;
    pods.next(|pod: &Value| pod["metadata"]["deletionTimestamp"].is_string()).await?;
    report("from the budget opening to an eviction", format!("{:.1?}", begun.elapsed()));
    Ok(())
}
