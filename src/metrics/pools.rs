//! The gauges of each pool. A count that is unknown has no series.

use std::collections::HashSet;
use std::time::Duration;

use kube::ResourceExt;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::api::{MachinePool, Reason, STARTING, Status};

type Labels = Vec<(&'static str, String)>;
type Count = fn(&MachinePool, &Status) -> Option<u32>;

const COUNTS: [(&str, &str, Count); 14] = [
    ("desired_replicas", "The spec's count", |pool, _| pool.spec.replicas),
    ("target_replicas", "The count that the cloud is aiming for", |_, status| status.target_replicas),
    ("current_replicas", "Machines that the cloud is not removing", |_, status| status.replicas),
    ("ready_replicas", "Machines whose Node is Ready", |_, status| status.ready_replicas),
    ("min_replicas", "The cloud's minimum, or else the spec's", |pool, status| {
        status.min_replicas.or(pool.spec.min_replicas)
    }),
    ("max_replicas", "The cloud's maximum, or else the spec's", |pool, status| {
        status.max_replicas.or(pool.spec.max_replicas)
    }),
    ("outdated_replicas", "Machines that the group would no longer launch", |_, status| {
        status.outdated_replicas
    }),
    ("surge_replicas", "Machines that a rollout has added", |_, status| status.surge_replicas),
    ("rollout_replaced", "Machines that the present rollout has replaced", |_, status| {
        Some(status.rollout.as_ref().map_or(0, |it| it.replaced))
    }),
    ("rollout_remaining", "Machines that it has yet to replace", |_, status| {
        Some(status.rollout.as_ref().map_or(0, |it| it.remaining))
    }),
    ("ill_replicas", "Machines that have run, and now show a sign of illness", |pool, status| {
        let signs = status.repair.iter().flat_map(|repair| &repair.signs).filter(|it| it.sign != STARTING);
        let ill: HashSet<_> = signs.map(|sign| &sign.provider_id).collect();
        pool.spec.repair().and(ill.len().try_into().ok())
    }),
    (
        "interrupted_replicas",
        "Machines that are drained because the cloud is about to end them",
        |_, status| {
            status.departures.iter().filter(|departure| departure.is_interrupted()).count().try_into().ok()
        },
    ),
    ("autoscaled", "Whether an autoscaler owns the count", |_, status| {
        Some(status.autoscaler.is_some().into())
    }),
    ("blocked_drains", "Departures that are held up", |_, status| {
        status.departures.iter().filter(|departure| departure.blocked_by.is_some()).count().try_into().ok()
    }),
];

pub(super) fn register(registry: &mut Registry, pools: &[(&MachinePool, Duration)]) {
    for (name, help, count) in COUNTS {
        let counts = pools
            .iter()
            .filter_map(|(pool, _)| Some((labels(pool), count(pool, pool.status.as_ref()?)?.into())));
        registry.register(name, help, gauges(counts));
    }
    let ages = pools.iter().map(|(pool, age)| (labels(pool), age.as_secs().cast_signed()));
    registry.register("read_age_seconds", "The age of the last good read of the group", gauges(ages));
    let states = pools.iter().filter_map(|(pool, _)| Some((state_labels(pool)?, 1)));
    registry.register(
        "status",
        "Always 1, with the state and the reason of the Ready condition",
        gauges(states),
    );
}

fn gauges(series: impl Iterator<Item = (Labels, i64)>) -> Family<Labels, Gauge> {
    let family = Family::<Labels, Gauge>::default();
    for (labels, value) in series {
        family.get_or_create(&labels).set(value);
    }
    family
}

/// Prometheus gives the label `namespace` to the pod that it scrapes.
fn labels(pool: &MachinePool) -> Labels {
    vec![("pool_namespace", pool.namespace().unwrap_or_default()), ("pool", pool.name_any())]
}

fn state_labels(pool: &MachinePool) -> Option<Labels> {
    let ready = pool.status.as_ref()?.condition("Ready")?;
    let reason = Reason::deserialize(StrDeserializer::<Error>::new(&ready.reason)).ok()?;
    Some(
        [labels(pool), vec![("state", format!("{:?}", reason.outlook())), ("reason", reason.to_string())]]
            .concat(),
    )
}
