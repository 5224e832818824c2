//! The calls that pools at rest make, against each cloud's known quotas. Autoscalers draw on the same ones, so
//! the aim is under half of each.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use machinepool_sim::{Call, GroupSpec, Kind, Outcome};
use tokio::time::sleep;

use super::fleet::Fleet;
use super::size::first_start;
use super::{POLL, report};

const KINDS: [Kind; 5] = [Kind::Eks, Kind::Aks, Kind::Gce, Kind::Gke, Kind::Alibaba];
const POOLS: usize = 100;
const CLUSTERS: usize = 2;
/// The slowest listing, that of an agent pool's VMs, is made at every fifth poll.
const WINDOW_POLLS: u32 = 5;
const SLOWEST_LISTING: &str = "VirtualMachineScaleSetVMs_List";

/// A limit on reads. Those on writes are left out, since pools at rest make none.
struct Quota {
    name: &'static str,
    a_minute: usize,
    /// The size of the token bucket, if it is one.
    burst: Option<usize>,
    /// The parameter that names the resource, if each resource has a quota of its own.
    for_each: Option<&'static str>,
    covers: fn(&Call) -> bool,
}

/// No figure is known for AWS, for GKE's own API or for Alibaba. Compute Engine's is an old one.
const QUOTAS: [Quota; 7] = [
    Quota {
        name: "Azure: all reads",
        a_minute: 1500,
        burst: Some(250),
        for_each: None,
        covers: |call| needs(call, "Microsoft."),
    },
    Quota {
        name: "Azure: list scale sets and their VMs",
        a_minute: 360,
        burst: Some(1080),
        for_each: None,
        covers: |call| ["VirtualMachineScaleSets_List", SLOWEST_LISTING].contains(&call.operation.as_str()),
    },
    Quota {
        name: "Azure: get a scale set",
        a_minute: 12,
        burst: Some(36),
        for_each: Some("scaleSet"),
        covers: |call| call.operation == "VirtualMachineScaleSets_Get",
    },
    Quota {
        name: "AKS: get a cluster",
        a_minute: 60,
        burst: Some(60),
        for_each: Some("cluster"),
        covers: gets_cluster,
    },
    Quota {
        name: "AKS: poll an operation",
        a_minute: 120,
        burst: Some(200),
        for_each: None,
        covers: polls_operation,
    },
    Quota {
        name: "AKS: all other calls",
        a_minute: 60,
        burst: Some(60),
        for_each: None,
        covers: |call| {
            needs(call, "Microsoft.ContainerService/") && !gets_cluster(call) && !polls_operation(call)
        },
    },
    Quota {
        name: "Compute Engine: all reads, of gce and gke together",
        a_minute: 1500,
        burst: None,
        for_each: None,
        covers: |call| needs(call, "compute."),
    },
];

pub async fn measure() -> Result<()> {
    println!("\n{POOLS} pools each of {}, at rest", KINDS.map(Kind::name).join(", "));
    let fleet = Fleet::of((0..POOLS).flat_map(|index| KINDS.map(|kind| (kind, spec(kind, index))))).await?;
    let _operator = first_start(&fleet).await?;
    // The window then opens between two polls, and so cuts none in two.
    fleet.until_quiet().await?;
    let (begun, window) = (Instant::now(), POLL * WINDOW_POLLS);
    sleep(window).await;
    let mut calls = fleet.cloud.calls();
    calls.retain(|call| (begun..begun + window).contains(&call.at));

    let unusual = calls.iter().find(|call| call.is_write || call.outcome != Outcome::Ok);
    ensure!(unusual.is_none(), "the pools were not at rest: {unusual:?}");
    let listings = calls.iter().filter(|call| call.operation == SLOWEST_LISTING).count();
    ensure!(listings >= POOLS, "the window is too short: it saw {SLOWEST_LISTING} for {listings} pools");

    println!("Calls a minute, over {WINDOW_POLLS} polls");
    let rate = |count: usize| format!("{:.1}", count as f64 * 60.0 / window.as_secs_f64());
    for kind in KINDS {
        let own = calls.iter().filter(|call| caller(call) == kind);
        let operations = tally(own.map(|call| &call.operation));
        report(&kind.name(), rate(operations.values().sum()));
        for (operation, count) in operations {
            report(&format!("  {operation}"), rate(count));
        }
    }
    println!("Share of each known quota, in the busiest minute");
    for quota in &QUOTAS {
        report(quota.name, quota.share(&calls, begun));
    }
    Ok(())
}

fn spec(kind: Kind, index: usize) -> GroupSpec {
    let name = format!("{}{index}", kind.name());
    GroupSpec { cluster: format!("cluster{}", index % CLUSTERS), ..GroupSpec::new(&name, 5) }
}

/// The kind of pool that a call was made for. A managed pool also reads the groups behind it.
fn caller(call: &Call) -> Kind {
    match call.kind {
        Kind::Aws => Kind::Eks,
        Kind::Gce if call.groups.iter().any(|name| name.starts_with(&Kind::Gke.name())) => Kind::Gke,
        kind => kind,
    }
}

impl Quota {
    /// A minute's calls come together, in one poll, so they are held against the burst as well.
    fn share(&self, calls: &[Call], begun: Instant) -> String {
        let covered = calls.iter().filter(|call| (self.covers)(call)).map(|call| {
            let minute = (call.at - begun).as_secs() / 60;
            (minute, self.for_each.and_then(|parameter| call.params.get(parameter)))
        });
        let busiest = tally(covered).into_values().max().unwrap_or(0);
        let percent = |whole: usize| (busiest * 100).div_ceil(whole);
        let of_burst = self.burst.map(|burst| format!(", {}% of a burst of {burst}", percent(burst)));
        let a_minute = self.a_minute;
        format!("{busiest}: {}% of {a_minute} a minute{}", percent(a_minute), of_burst.unwrap_or_default())
    }
}

/// A permission's prefix tells whose API a call is to. A request for a token has none.
fn needs(call: &Call, prefix: &str) -> bool {
    call.permission.as_ref().is_some_and(|permission| permission.starts_with(prefix))
}

fn gets_cluster(call: &Call) -> bool {
    call.operation == "ManagedClusters_Get"
}

fn polls_operation(call: &Call) -> bool {
    needs(call, "Microsoft.ContainerService/locations/operation")
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
