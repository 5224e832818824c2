//! Evictions, drains and removals.

use std::sync::LazyLock;

use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::api::{CAUSES, Departure};

type Counters = Family<[(&'static str, &'static str); 1], Counter>;

const RESULTS: [&str; 4] = ["evicted", "budget", "denied", "failed"];

static EVICTIONS: LazyLock<Counters> = LazyLock::new(|| zeroed("result", &RESULTS));
static REMOVALS: LazyLock<Counters> = LazyLock::new(|| zeroed("cause", &CAUSES));
static CORDONS: LazyLock<Counters> = LazyLock::new(|| zeroed("cause", &CAUSES));
static DRAINS: LazyLock<Histogram> = LazyLock::new(|| Histogram::new(exponential_buckets(1.0, 3.0, 10)));

/// In the order of [`RESULTS`].
pub enum Eviction {
    Evicted,
    Budget,
    Denied,
    Failed,
}

/// Prometheus sees no increase in a series that is born at one.
fn zeroed(label: &'static str, values: &[&'static str]) -> Counters {
    let counters = Counters::default();
    values.iter().for_each(|value| drop(counters.get_or_create(&[(label, value)])));
    counters
}

pub fn count_eviction(result: Eviction) {
    EVICTIONS.get_or_create(&[("result", RESULTS[result as usize])]).inc();
}

fn count_by_cause(counters: &Counters, cause: &str) {
    if let Some(cause) = CAUSES.into_iter().find(|&known| known == cause) {
        counters.get_or_create(&[("cause", cause)]).inc();
    }
}

pub fn count_cordon(cause: &str) {
    count_by_cause(&CORDONS, cause);
}

/// For a machine whose removal the cloud has just accepted.
pub fn count_removal(departure: &Departure, now: Timestamp) {
    count_by_cause(&REMOVALS, departure.cause.as_deref().unwrap_or_default());
    if let Some(started) = departure.drain_started {
        DRAINS.observe(now.duration_since(started).as_secs_f64().max(0.0));
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register("evictions", "Evictions that were asked for", EVICTIONS.clone());
    registry.register("cordons", "Nodes that were cordoned for a drain", CORDONS.clone());
    registry.register("removals", "Machines whose removal a cloud accepted", REMOVALS.clone());
    registry.register(
        "drain_duration_seconds",
        "From the start of a drain to its machine's removal",
        DRAINS.clone(),
    );
}
