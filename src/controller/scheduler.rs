//! Which pool gets the next pass. A pool has one at a time, and all the wakes during it make one more.
//!
//! A pool that waits is only an entry in a line. kube's `Controller` would poll each of them whenever one moves,
//! and has no way to let one go first.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::pin::pin;
use std::time::Duration;

use futures::stream::{self, FuturesUnordered};
use futures::{Stream, StreamExt};
use tokio::time::{Instant, sleep_until};

use crate::turns::{Turn, Turns};

/// Ordinary pools go first once in so many passes, so that no number of pressing ones shuts them out.
const ORDINARY_SHARE: usize = 8;

/// Gives each pool that is woken a pass, which returns when to come again. Dropping this ends the passes.
pub(super) async fn run<Pool: Clone + Ord + Hash>(
    wakes: impl Stream<Item = Pool>,
    turns: &Turns,
    is_pressing: impl Fn(&Pool) -> bool,
    pass: impl AsyncFn(&Pool, Turn) -> Option<Duration>,
) {
    let (mut agenda, mut passes, mut wakes) = (Agenda::new(), FuturesUnordered::new(), pin!(wakes));
    // The pool is chosen only once there is a turn for it.
    let mut free_turns = pin!(stream::repeat(()).then(|()| turns.take(true)));
    let visit = async |pool, turn| (pass(&pool, turn).await, pool);
    loop {
        let (now, due) = (Instant::now(), agenda.next_due());
        tokio::select! {
            biased;
            woken = wakes.next() => {
                let Some(pool) = woken else { return };
                agenda.enter(&pool, Instant::now(), is_pressing(&pool));
            }
            Some((wait, pool)) = passes.next() => {
                let was_woken = agenda.finish(&pool);
                if let Some(wait) = if was_woken { Some(Duration::ZERO) } else { wait } {
                    agenda.enter(&pool, Instant::now() + wait, is_pressing(&pool));
                }
            }
            Some(turn) = free_turns.next(), if due.is_some_and(|due| due <= now) => {
                passes.extend(agenda.start_next(Instant::now()).map(|pool| visit(pool, turn)));
            }
            () = sleep_until(due.unwrap_or(now)), if due > Some(now) => {}
        }
    }
}

struct Agenda<Pool> {
    pressing: BTreeSet<(Instant, Pool)>,
    ordinary: BTreeSet<(Instant, Pool)>,
    states: HashMap<Pool, State>,
    started: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Due(Instant),
    Running { was_woken: bool },
}

impl<Pool: Clone + Ord + Hash> Agenda<Pool> {
    fn new() -> Self {
        Self { pressing: BTreeSet::new(), ordinary: BTreeSet::new(), states: HashMap::new(), started: 0 }
    }

    /// A pool that is in line already keeps the earlier time.
    fn enter(&mut self, pool: &Pool, at: Instant, is_pressing: bool) {
        match self.states.entry(pool.clone()).or_insert(State::Due(at)) {
            State::Running { was_woken } => *was_woken = true,
            State::Due(due) => {
                let old = (*due, pool.clone());
                self.pressing.remove(&old);
                self.ordinary.remove(&old);
                *due = at.min(*due);
                let line = if is_pressing { &mut self.pressing } else { &mut self.ordinary };
                line.insert((*due, old.1));
            }
        }
    }

    fn next_due(&self) -> Option<Instant> {
        self.pressing.first().into_iter().chain(self.ordinary.first()).map(|(due, _)| *due).min()
    }

    fn start_next(&mut self, now: Instant) -> Option<Pool> {
        self.started = (self.started + 1) % ORDINARY_SHARE;
        let mut lines = [&mut self.pressing, &mut self.ordinary];
        if self.started == 0 {
            lines.reverse();
        }
        let line = lines.into_iter().find(|line| line.first().is_some_and(|(due, _)| *due <= now))?;
        let (_, pool) = line.pop_first()?;
        self.states.insert(pool.clone(), State::Running { was_woken: false });
        Some(pool)
    }

    /// Returns whether the pool was woken during its pass.
    fn finish(&mut self, pool: &Pool) -> bool {
        self.states.remove(pool) == Some(State::Running { was_woken: true })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use tokio::time::sleep;

    use super::*;

    const PASS: Duration = Duration::from_secs(10);

    /// Takes wakes, and returns the passes of the first two minutes, each as its second and its pool.
    /// A pool is pressing from `pressing_from` on if its name is a capital.
    async fn passes(wakes: &[(u64, char)], at_once: usize, pressing_from: u64, again: Option<u64>) -> String {
        let (start, begun) = (Instant::now(), RefCell::new(Vec::new()));
        let wake = async |&(second, pool): &(u64, char)| {
            sleep_until(start + Duration::from_secs(second)).await;
            pool
        };
        let wakes = stream::iter(wakes).then(wake).chain(stream::pending());
        let is_pressing = |pool: &char| pool.is_uppercase() && start.elapsed().as_secs() >= pressing_from;
        let pass = async |pool: &char, _turn| {
            begun.borrow_mut().push(format!("{}{pool}", start.elapsed().as_secs()));
            sleep(PASS).await;
            again.map(Duration::from_secs)
        };
        let turns = Turns::new(at_once, Duration::from_hours(1));
        tokio::time::timeout(PASS * 12, run(wakes, &turns, is_pressing, pass)).await.unwrap_err();
        begun.take().join(" ")
    }

    #[tokio::test(start_paused = true)]
    async fn wakes_during_a_pass_make_one_more_after_it() {
        assert_eq!(passes(&[(0, 'a'), (1, 'a'), (2, 'a'), (3, 'b')], 8, 0, None).await, "0a 3b 10a");
    }

    #[tokio::test(start_paused = true)]
    async fn a_second_wake_does_not_cost_a_pool_its_place() {
        assert_eq!(passes(&[(0, 'a'), (1, 'c'), (2, 'b'), (3, 'c')], 1, 0, None).await, "0a 10c 20b");
    }

    #[tokio::test(start_paused = true)]
    async fn a_pool_comes_again_when_its_last_pass_said() {
        assert_eq!(passes(&[(0, 'a'), (15, 'a')], 1, 0, Some(40)).await, "0a 15a 65a 115a");
    }

    #[tokio::test(start_paused = true)]
    async fn a_pool_that_becomes_pressing_while_it_waits_goes_next() {
        let wakes = [(0, 'a'), (1, 'b'), (2, 'C'), (3, 'D'), (5, 'D')];
        assert_eq!(passes(&wakes, 1, 5, None).await, "0a 10D 20b 30C");
    }

    #[tokio::test(start_paused = true)]
    async fn pressing_pools_do_not_shut_the_others_out() {
        let passes = passes(&[(0, 'A'), (1, 'B'), (2, 'c')], 1, 0, Some(0)).await;
        assert_eq!(passes, "0A 10B 20A 30B 40A 50B 60A 70c 80B 90A 100B 110A");
    }
}
