//! What can happen to a pool.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::cloud::{INVALID_TAG, LONGEST_LAG};
use super::cluster::Via;
use super::operator::Mishap;
use super::{Simulation, cluster};
use crate::api::annotations::{CONFIRM_REPLICAS, MANAGED_BY, PAUSED};
use crate::api::{Autoscaling, DeletionPolicy, MachinePool, Management};

const MOST_MACHINES: u32 = 9;

#[derive(Clone, Debug)]
pub enum Event {
    SetReplicas(Option<u32>, Via),
    /// It may be one that the API server refuses.
    SetBounds(Option<u32>, Option<u32>),
    SetAutoscaling(Autoscaling),
    SetManagement(Management),
    SetDeletionPolicy(DeletionPolicy),
    SetTag(&'static str, Option<&'static str>),
    SetLoadBalancers(Vec<&'static str>),
    /// Adds or drops the definition, by which a missing group is made.
    Define(bool),
    Annotate(&'static str, Option<&'static str>),
    Confirm,
    DeletePool,
    /// Creates another pool for the group, with this count.
    AddPool(Option<u32>),
    Rename,
    RestoreFromBackup {
        with_status: bool,
    },

    Autoscaler(bool),
    Drift(u32),
    LoseMachine(usize),
    LoseGroup,
    /// Someone takes off the tags and load balancers that a spec may name.
    Strip,
    FailLaunches(bool),
    AddPod {
        node: usize,
        held: bool,
    },
    /// A budget closes over every pod.
    HoldPods,
    ReleasePods,
    Wait(u64),

    /// Strikes the operator's write after this many more.
    Mishap(Mishap, u32),
    Throttle(bool),
    LagReads(u64),
    SilenceWatch(bool),
}

/// A group's first size, and events, each with the number of passes that follow it.
pub fn any() -> impl Strategy<Value = (u32, Vec<(Event, u32)>)> {
    (0..=MOST_MACHINES, prop::collection::vec((event(), 0..6u32), 1..20))
}

fn event() -> impl Strategy<Value = Event> {
    use Event::*;
    use prop::option::{of, weighted};
    use prop::sample::{select, subsequence};
    let (count, machine, flag) = (|| 0..=MOST_MACHINES, || 0..MOST_MACHINES as usize, prop::bool::ANY);
    let via = select(&[Via::Scale, Via::Edit, Via::ServerSideApply][..]);
    let mishap = select(&[self::Mishap::Crash, self::Mishap::LostReply, self::Mishap::LostRequest][..]);
    prop_oneof![
        12 => (weighted(0.9, count()), via).prop_map(|(replicas, via)| SetReplicas(replicas, via)),
        3 => (of(count()), of(count())).prop_map(|(min, max)| SetBounds(min, max)),
        1 => select(&[Autoscaling::Detect, Autoscaling::Enabled, Autoscaling::Disabled][..]).prop_map(SetAutoscaling),
        1 => select(&[Management::Manage, Management::Observe][..]).prop_map(SetManagement),
        1 => select(&[DeletionPolicy::Retain, DeletionPolicy::Delete][..]).prop_map(SetDeletionPolicy),
        2 => (select(&[PAUSED, MANAGED_BY][..]), of(select(&["true", "false"][..]))).prop_map(|(key, value)| Annotate(key, value)),
        2 => (select(&["team", "tier", INVALID_TAG][..]), of(select(&["a", "b"][..]))).prop_map(|(key, value)| SetTag(key, value)),
        2 => subsequence(&["front", "back"][..], 0..=2).prop_map(SetLoadBalancers),
        2 => prop::bool::weighted(0.8).prop_map(Define),
        1 => select(vec![LoseGroup, Strip]),
        6 => select(vec![Confirm, DeletePool, Rename, ReleasePods, HoldPods, HoldPods]),
        1 => of(count()).prop_map(AddPool),
        1 => flag.prop_map(|with_status| RestoreFromBackup { with_status }),
        2 => flag.prop_map(Autoscaler),
        4 => count().prop_map(Drift),
        1 => machine().prop_map(LoseMachine),
        1 => flag.prop_map(FailLaunches),
        5 => (machine(), flag).prop_map(|(node, held)| AddPod { node, held }),
        4 => select(&[10, 40, 130, 90_000][..]).prop_map(Wait),
        6 => (mishap, 0..8u32).prop_map(|(mishap, after)| Mishap(mishap, after)),
        1 => flag.prop_map(Throttle),
        3 => (0..=LONGEST_LAG.as_secs()).prop_map(LagReads),
        1 => flag.prop_map(SilenceWatch),
    ]
}

impl Event {
    pub fn happen(self, simulation: &mut Simulation) {
        let Simulation { now, cloud, cluster, faults, .. } = simulation;
        match self {
            Self::SetReplicas(replicas, via) => cluster.edit_as_user(|pool| via.set_replicas(pool, replicas)),
            Self::SetBounds(min, max) => {
                cluster.edit_as_user(|pool| (pool.spec.min_replicas, pool.spec.max_replicas) = (min, max));
            }
            Self::SetAutoscaling(value) => cluster.edit_as_user(|pool| pool.spec.autoscaling = value),
            Self::SetManagement(value) => cluster.edit_as_user(|pool| pool.spec.management = value),
            Self::SetDeletionPolicy(value) => cluster.edit_as_user(|pool| pool.spec.deletion_policy = value),
            Self::SetTag(key, value) => cluster.edit_as_user(|pool| {
                pool.spec.tags.remove(key);
                pool.spec.tags.extend(value.map(|value| (key.into(), value.into())));
            }),
            Self::SetLoadBalancers(names) => {
                let entries = names.iter().map(|name| json!({"targetGroupARN": name}));
                cluster.edit_as_user(|pool| set_in_block(pool, "loadBalancers", entries.collect()));
            }
            Self::Define(defined) => {
                let definition = json!(defined.then(|| json!({"launchTemplate": {}})));
                cluster.edit_as_user(|pool| set_in_block(pool, "definition", definition));
            }
            Self::Annotate(key, value) => {
                cluster.edit_as_user(|pool| cluster::annotate(pool, key, value.map(Into::into)))
            }
            Self::Confirm => cluster.edit_as_user(|pool| {
                let count = pool.spec.replicas.map(|replicas| pool.spec.clamp(replicas).to_string());
                cluster::annotate(pool, CONFIRM_REPLICAS, count);
            }),
            Self::DeletePool => cluster.delete_pool(0, *now),
            Self::AddPool(replicas) => {
                let mut pool = cluster::manifest();
                Via::Edit.set_replicas(&mut pool, replicas);
                cluster.create_pool(pool, *now);
            }
            Self::Rename => {
                let Some(old) = cluster.pools.first() else { return };
                cluster.create_pool(MachinePool::new("", old.spec.clone()), *now);
                cluster.delete_pool(0, *now);
            }
            Self::RestoreFromBackup { with_status } => {
                let Some(old) = cluster.pools.first() else { return };
                let mut restored = MachinePool::new("", old.spec.clone());
                restored.metadata.annotations = old.metadata.annotations.clone();
                restored.status = old.status.clone().filter(|_| with_status);
                cluster.lose_pool();
                cluster.create_pool(restored, *now);
            }
            Self::Autoscaler(on) => cloud.set_autoscaler(on, *now),
            Self::Drift(target) => cloud.drift(target, *now),
            Self::LoseMachine(index) => cloud.lose_machine(index, *now),
            Self::LoseGroup => cloud.lose_group(*now),
            Self::Strip => cloud.strip(*now),
            Self::FailLaunches(fail) => cloud.fail_launches(fail, *now),
            Self::AddPod { node, held } => cluster.add_pod(node, held, *now),
            Self::HoldPods => cluster.hold_pods(),
            Self::ReleasePods => cluster.release_pods(),
            Self::Wait(seconds) => simulation.step(seconds),
            Self::Mishap(mishap, after) => faults.mishap = Some((mishap, after)),
            Self::Throttle(on) => faults.throttled = on,
            Self::LagReads(seconds) => faults.lag_seconds = seconds,
            Self::SilenceWatch(on) => faults.watch_is_silent = on,
        }
    }
}

fn set_in_block(pool: &mut MachinePool, field: &str, value: Value) {
    let mut block = json!(pool.spec.block);
    block["aws"][field] = value;
    pool.spec.block = serde_json::from_value(block).unwrap();
}

impl Via {
    fn set_replicas(self, pool: &mut MachinePool, replicas: Option<u32>) {
        let (operation, subresource) = match self {
            Self::Scale => ("Update", Some("scale")),
            Self::Edit => ("Update", None),
            Self::ServerSideApply => ("Apply", None),
        };
        // Only a server-side apply comes to own a field by repeating its value.
        if pool.spec.replicas != replicas || self == Self::ServerSideApply {
            let fields = json!({"f:spec": {"f:replicas": {}}});
            let owner = json!({"manager": "user", "operation": operation, "subresource": subresource, "fieldsV1": fields});
            pool.metadata.managed_fields = replicas.map(|_| vec![serde_json::from_value(owner).unwrap()]);
            pool.spec.replicas = replicas;
        }
    }
}
