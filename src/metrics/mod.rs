//! Prometheus metrics. A label is a pool's name or a word from a fixed set, and never an error's text.

mod drains;
mod pools;

use std::sync::LazyLock;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub use drains::{Eviction, count_cordon, count_eviction, count_removal};

use crate::api::MachinePool;
use crate::model::{Fault, FaultKind};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type CallLabels = [(&'static str, &'static str); 3];

static CLOUD_CALLS: LazyLock<Family<CallLabels, Counter>> = LazyLock::new(Family::default);
static PASSES: LazyLock<Histogram> = LazyLock::new(|| Histogram::new(exponential_buckets(0.001, 4.0, 9)));

pub fn count_cloud_call(cloud: &'static str, operation: &'static str, fault: Option<&Fault>) {
    let result = fault.map_or("ok", |fault| match fault.kind {
        FaultKind::Credentials => "credentials",
        FaultKind::Permission => "permission",
        FaultKind::Throttled { .. } => "throttled",
        FaultKind::Busy => "busy",
        FaultKind::Capacity => "capacity",
        FaultKind::Refused => "refused",
        FaultKind::Unreachable => "unreachable",
    });
    CLOUD_CALLS.get_or_create(&[("operation", operation), ("result", result), ("cloud", cloud)]).inc();
}

pub fn time_pass(time: Duration) {
    PASSES.observe(time.as_secs_f64());
}

/// The present state. Gauges are made from it afresh each time, so none outlives its pool.
pub struct Scrape<'a> {
    pub is_leader: bool,
    pub crd_is_outdated: bool,
    /// Each with the age of the last good read of its group.
    pub pools: Vec<(&'a MachinePool, Duration)>,
}

impl Scrape<'_> {
    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let flag = |is_set| ConstGauge::new(i64::from(is_set));
        let mut registry = Registry::with_prefix("machinepool");
        registry.register("leader", "Whether this replica may write", flag(self.is_leader));
        registry.register(
            "crd_outdated",
            "Whether the CRD is older than the operator",
            flag(self.crd_is_outdated),
        );
        registry.register("cloud_calls", "Calls to clouds", CLOUD_CALLS.clone());
        registry.register("reconcile_duration_seconds", "How long a pass over a pool takes", PASSES.clone());
        drains::register(&mut registry);
        pools::register(registry.sub_registry_with_prefix("pool"), &self.pools);

        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)?;
        Ok(text)
    }
}
