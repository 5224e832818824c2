//! Random histories of edits, outside changes and faults, played against the real planner and executor.
//!
//! The cloud and the cluster are in memory, and the clock is virtual. Each write checks what must always
//! hold as it happens, and the end of a history checks that the pools came to rest. This is compiled as a
//! module of `controller::pass`, since what it drives is private.
//!
//! `PROPTEST_CASES` sets how many histories each test plays, and `PROPTEST_RNG_SEED` which.

mod checks;
mod cloud;
mod cluster;
mod history;
mod operator;
mod regressions;

use std::collections::HashMap;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use self::cloud::{Cloud, Flavor};
use self::cluster::Cluster;
use self::history::Event;
use self::operator::{Faults, Operator};
use crate::plan::{Memory, Rival};

const HISTORIES: u32 = 500;

const AT_ONCE: Flavor =
    Flavor { has_bounds: true, has_operations: false, removal_batch: 1, removal_keeps_target: false };
const WITH_OPERATIONS: Flavor =
    Flavor { has_bounds: true, has_operations: true, removal_batch: 20, removal_keeps_target: false };
const WITHOUT_BOUNDS: Flavor =
    Flavor { has_bounds: false, has_operations: true, removal_batch: 2, removal_keeps_target: false };
const KEEPING_TARGET: Flavor =
    Flavor { has_bounds: false, has_operations: true, removal_batch: 20, removal_keeps_target: true };

struct Simulation {
    now: Timestamp,
    cloud: Cloud,
    cluster: Cluster,
    /// The cluster as the operator's watches last showed it.
    watched: Cluster,
    faults: Faults,
    holder: Option<String>,
    /// By UID.
    memories: HashMap<String, Memory>,
    /// Every write that the operator has made, anywhere.
    writes: u32,
}

impl Simulation {
    fn new(flavor: Flavor, size: u32) -> Self {
        let now = Timestamp::UNIX_EPOCH + Duration::from_hours(500_000);
        let (cloud, mut cluster) = (Cloud::new(flavor, size, now), Cluster::default());
        cluster.play_kubelet(&cloud, now);
        cluster.create_pool(cluster::manifest(), now);
        Self {
            now,
            cloud,
            watched: cluster.clone(),
            cluster,
            faults: Faults::default(),
            holder: None,
            memories: HashMap::new(),
            writes: 0,
        }
    }

    /// Lets time pass, and then gives every pool a pass.
    fn step(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.cloud.advance(self.now);
        let holder = self
            .cluster
            .pools
            .iter()
            .find(|pool| Rival::of(pool).holds)
            .map(|pool| cluster::uid(pool).to_owned());
        if std::mem::replace(&mut self.holder, holder).is_some_and(|last| Some(last) != self.holder) {
            self.cloud.change_hands(self.now);
        }
        self.cluster.play_kubelet(&self.cloud, self.now);
        if !self.faults.watch_is_silent {
            self.watched = self.cluster.clone();
        }
        for pool in self.watched.pools.clone() {
            let uid = cluster::uid(&pool).to_owned();
            let mut memory = self.memories.remove(&uid).unwrap_or_else(|| Memory::new(self.now));
            let _retried_at_the_next_step =
                super::run(&pool, &mut Operator::new(self, &pool), &mut memory).now_or_never();
            self.memories.insert(uid, memory);
            if self.faults.crashed {
                return self.restart();
            }
        }
    }

    fn restart(&mut self) {
        (self.faults.crashed, self.faults.watch_is_silent) = (false, false);
        self.memories.clear();
    }

    /// Ends every fault, and runs until nothing has been written for longer than any wait in the planner.
    fn come_to_rest(&mut self) {
        self.faults = Faults::default();
        self.cloud.recover(self.now);
        self.cluster.release_pods();
        let mut quiet_steps = 0;
        for _ in 0..400 {
            let writes = self.writes;
            self.step([2, 45, 130, 310][quiet_steps]);
            quiet_steps = if self.writes == writes { quiet_steps + 1 } else { 0 };
            if quiet_steps == 4 {
                return;
            }
        }
        panic!("the operator never stopped writing: {}", serde_json::json!(self.cluster.pools));
    }
}

fn play_one(flavor: Flavor, size: u32, history: Vec<(Event, u32)>) {
    fastrand::seed(0);
    let mut simulation = Simulation::new(flavor, size);
    for (event, steps) in history {
        event.happen(&mut simulation);
        (0..steps).for_each(|_| simulation.step(2));
    }
    simulation.come_to_rest();
    checks::at_rest(&simulation);
}

fn play(flavor: Flavor) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = HISTORIES;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let seed = config.rng_seed;
    let result = TestRunner::new(config).run(&history::any(), |(size, history)| {
        play_one(flavor, size, history);
        Ok(())
    });
    match result {
        Err(TestError::Fail(why, history)) => panic!("with seed {seed:?} and history {history:?}: {why}"),
        result => result.unwrap(),
    }
}

#[test]
fn a_cloud_with_bounds_that_acts_at_once() {
    play(AT_ONCE);
}

#[test]
fn a_cloud_with_bounds_and_operations() {
    play(WITH_OPERATIONS);
}

#[test]
fn a_cloud_without_bounds() {
    play(WITHOUT_BOUNDS);
}

#[test]
fn a_cloud_whose_removals_keep_the_target() {
    play(KEEPING_TARGET);
}
