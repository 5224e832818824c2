//! Random histories of edits, outside changes and faults, played against the real planner and executor.
//!
//! The cloud and the cluster are in memory, and the clock is virtual. A pool gets a pass only when the real
//! operator would give it one. This is compiled as a module of `controller::pass`, since what it drives is private.
//!
//! `PROPTEST_CASES` sets how many histories each test plays, and `PROPTEST_RNG_SEED` which. One that fails is
//! cut down, and then played again with every write printed.

mod calendar;
mod care;
mod chance;
mod checks;
mod cloud;
mod cluster;
mod happen;
mod history;
mod operator;
mod process;
mod regressions;
mod rest;
mod rolling;
mod tally;
mod workloads;
mod world;

use std::time::Duration;

use futures::FutureExt;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestError, TestRunner};

use self::cloud::Flavor;
use self::cluster::uid;
use self::history::Event;
use self::operator::Operator;
use self::world::{Faults, Simulation, Start, TICK};

const HISTORIES: u32 = 1000;

const AT_ONCE: Flavor = Flavor {
    has_bounds: true,
    has_operations: false,
    removal_batch: 1,
    removal_keeps_target: false,
    autoscaler_refuses_target: false,
};
const WITH_OPERATIONS: Flavor =
    Flavor { has_operations: true, removal_batch: 20, autoscaler_refuses_target: true, ..AT_ONCE };
const WITHOUT_BOUNDS: Flavor =
    Flavor { has_bounds: false, removal_batch: 2, autoscaler_refuses_target: false, ..WITH_OPERATIONS };
const KEEPING_TARGET: Flavor = Flavor { removal_batch: 20, removal_keeps_target: true, ..WITHOUT_BOUNDS };

/// Lets time pass. Stretches in which nothing is due are skipped.
fn run_for(simulation: &mut Simulation, time: Duration) {
    let end = simulation.now + time;
    while simulation.now < end {
        simulation
            .advance(simulation.next_due().clamp(simulation.now + TICK, end.max(simulation.now + TICK)));
        for pool in simulation.due_pools() {
            let mut session = simulation.process.take(&pool, simulation.now);
            let mut operator = Operator::new(simulation, &pool, &mut session.link);
            let result = super::run(&pool, &mut operator, &mut session.memory).now_or_never().unwrap();
            simulation.process.put_back(uid(&pool), session, result, simulation.now);
            if simulation.faults.crashed {
                simulation.restart();
                break;
            }
        }
    }
}

/// Runs until nothing has been written for longer than any wait in the planner.
fn come_to_rest(simulation: &mut Simulation) {
    for _ in 0..20 {
        let writes = simulation.writes;
        run_for(simulation, Duration::from_secs(310));
        if simulation.writes == writes {
            return;
        }
    }
    panic!("the operator never stopped writing: {}", serde_json::json!(simulation.cluster.pools));
}

fn play_one(flavor: Flavor, start: Start, history: Vec<(Event, u32)>, is_traced: bool) {
    fastrand::seed(0);
    let simulation = &mut Simulation::new(flavor, start);
    simulation.is_traced = is_traced;
    for (event, ticks) in history {
        simulation.trace(&event);
        let wait = event.happen(simulation);
        run_for(simulation, wait + TICK * ticks);
    }

    run_for(simulation, calendar::time_left(simulation));
    // First the cloud answers again, while all that can hold a drain up stays.
    let Faults { refuses_nodes, refused_machine, hides_operations, .. } =
        std::mem::take(&mut simulation.faults);
    simulation.faults = Faults { refuses_nodes, refused_machine, hides_operations, ..Faults::default() };
    simulation.set_undecodable(false);
    simulation.cloud.heal(simulation.now);
    simulation.autoscaler_due = None;
    rest::grows_in_spite_of_all(simulation, run_for);

    simulation.faults = Faults::default();
    simulation.free_workloads();
    simulation.drop_windows();
    come_to_rest(simulation);
    let failed = simulation
        .holder()
        .and_then(|pool| pool.status.as_ref()?.rollout.clone())
        .filter(|it| it.failure.is_some());
    if let Some(rollout) = failed {
        run_for(simulation, Duration::from_hours(1 << (rollout.failures.clamp(1, 6) - 1)));
        come_to_rest(simulation);
    }
    rest::at_rest(simulation);
    calendar::count_is_back(simulation);
}

fn play(flavor: Flavor) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = HISTORIES;
    }
    config.max_shrink_iters = config.max_shrink_iters.min(600);
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config.rng_algorithm = RngAlgorithm::XorShift;
    let seed = config.rng_seed;
    let result = TestRunner::new(config).run(&chance::any(), |(start, history)| {
        play_one(flavor, start, history, false);
        Ok(())
    });
    match result {
        Err(TestError::Fail(why, (start, history))) => {
            println!("with seed {seed:?}, {start:?} and {history:?}: {why}");
            play_one(flavor, start, history, true);
            panic!("the history does not fail again");
        }
        result => result.unwrap(),
    }
    tally::assert_all_met(flavor.has_bounds, flavor.has_operations);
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
