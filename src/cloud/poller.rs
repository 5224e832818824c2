//! Reads all the watched groups of one account together, and wakes the pools whose group changed.
//!
//! Each group has a time at which it is next due. Those times fall on a grid, so groups that are read at
//! the same pace are due together and share their calls. Rounds overlap: one that hangs delays no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use super::fresh::Company;
use super::throttle::{Rank, Throttle, Wake};
use super::{Cloud, Depth, Query, Subject};
use crate::model::{Fault, ProviderId, Reading};

/// Requests for a look that come within this time share one round.
const PROMPT_PACE: Duration = Duration::from_millis(100);
const SEARCH_PACE: Duration = Duration::from_secs(1);
/// A passing fault is reported only when it repeats, so that one lost call does not unsettle every pool.
const TOLERATED_FAILURES: u32 = 2;
/// How long a pool that has written waits for the shared read, which other groups can hold up.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// A read that is older than three polls and this is no longer passed off as the present.
const SHELF_LIFE: Duration = Duration::from_mins(1);
/// A moving group that does not change is read no more than this often in the time that it has stood still.
const READS_OF_A_STANDSTILL: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SlotId(u64);

pub(super) struct Poller {
    pub cloud: Box<dyn Cloud>,
    pub throttle: Arc<Throttle>,
    fresh: mpsc::UnboundedSender<Query>,
    interval: Duration,
    /// Where the grid starts.
    epoch: Instant,
    state: Mutex<State>,
    rescheduled: Notify,
}

#[derive(Default)]
struct State {
    slots: HashMap<SlotId, Slot>,
    slots_ever: u64,

    /// Searches for an unlisted machine since a group last changed. Nodes that are not ours cause them.
    fruitless_searches: u32,
}

struct Slot {
    subject: Arc<Subject>,
    wake: Wake,
    reading: Option<Reading>,
    /// A read that began before this is out of date: there has been a later read, or a write.
    cutoff: Instant,
    /// Absent while it is being read.
    due: Option<Instant>,
    depth: Depth,
    /// While it is expected to change: since when it has not.
    moving: Option<Instant>,
    failures: u32,
    last_good_read: Option<Instant>,
}

impl Slot {
    fn due_by(&mut self, time: Instant) {
        self.due = Some(self.due.map_or(time, |due| due.min(time)));
    }
}

impl Poller {
    pub fn new(cloud: Box<dyn Cloud>, interval: Duration, fresh: mpsc::UnboundedSender<Query>) -> Self {
        let (throttle, state, rescheduled) = Default::default();
        Self { cloud, throttle, fresh, interval, epoch: Instant::now(), state, rescheduled }
    }

    pub async fn run(self: &Arc<Self>) {
        let mut rounds = FuturesUnordered::new();
        loop {
            let (queries, next) = self.take_due();
            if !queries.is_empty() {
                rounds.push(self.throttle.pace(Rank::Background, self.cloud.describe(queries)));
            }
            tokio::select! {
                () = tokio::time::sleep_until(next) => {}
                () = self.rescheduled.notified() => {}
                Some(()) = rounds.next() => {}
            }
        }
    }

    fn take_due(self: &Arc<Self>) -> (Vec<Query>, Instant) {
        let now = Instant::now();
        let backlog = self.throttle.backlog();
        let mut state = self.state.lock();
        let expired =
            state.slots.values_mut().filter(|slot| now - slot.cutoff > self.interval * 3 + SHELF_LIFE);
        for slot in expired.filter(|slot| !matches!(slot.reading, Some(Err(_)))) {
            let fault =
                backlog.clone().unwrap_or_else(|| Fault::unreachable("the group's read has not ended"));
            slot.reading = Some(Err(fault));
            (slot.wake)();
        }
        if backlog.is_some() {
            // The groups that fall due meanwhile share the next round.
            return (Vec::new(), now + SEARCH_PACE.min(self.interval));
        }
        let mut queries = Vec::new();
        for (&id, slot) in state.slots.iter_mut().filter(|(_, slot)| slot.due.is_some_and(|due| due <= now)) {
            let depth = if slot.moving.is_some() { Depth::Thorough } else { slot.depth };
            (slot.due, slot.depth) = (None, Depth::Routine);
            let poller = self.clone();
            let reply = Box::new(move |reading| poller.store(id, now, depth, reading));
            queries.push(Query { subject: slot.subject.clone(), depth, reply });
        }
        let next = state.slots.values().filter_map(|slot| slot.due).min();
        (queries, next.unwrap_or(now + self.interval))
    }

    fn store(&self, id: SlotId, begun: Instant, depth: Depth, reading: Reading) {
        let mut state = self.state.lock();
        let Some(slot) = state.slots.get_mut(&id).filter(|slot| begun >= slot.cutoff) else { return };
        slot.failures = if reading.is_ok() { 0 } else { slot.failures + 1 };
        slot.last_good_read = reading.is_ok().then_some(begun).or(slot.last_good_read);
        if slot.reading.as_ref() != Some(&reading) {
            slot.moving = slot.moving.map(|_| begun);
        }
        let pace = match (slot.failures, slot.moving) {
            (0, Some(still_since)) => self.moving_pace(still_since.elapsed()),
            (0, None) => self.interval,
            (failures, _) => Duration::from_secs(1 << failures.min(20)) / 2,
        };
        slot.due_by(self.next_on_grid(pace));
        self.rescheduled.notify_one();

        if let Err(fault) = &reading {
            slot.depth = Depth::Thorough;
            if fault.is_transient() && slot.failures <= TOLERATED_FAILURES && depth != Depth::BeforeWrite {
                return;
            }
        }
        slot.cutoff = begun;
        if slot.reading.replace(reading) != slot.reading {
            (slot.wake)();
            state.fruitless_searches = 0;
        }
    }

    /// It doubles, so that groups at different paces still fall due together.
    fn moving_pace(&self, standstill: Duration) -> Duration {
        let slower = |pace: &Duration| (*pace * 2 * READS_OF_A_STANDSTILL <= standstill).then(|| *pace * 2);
        std::iter::successors(Some(self.cloud.moving_pace()), slower).last().unwrap_or(self.interval)
    }

    fn next_on_grid(&self, pace: Duration) -> Instant {
        let pace = pace.min(self.interval);
        let steps = self.epoch.elapsed().as_millis() / pace.as_millis().max(1) + 1;
        self.epoch + Duration::from_millis((steps * pace.as_millis()).try_into().unwrap_or(u64::MAX))
    }

    pub fn add(&self, subject: Arc<Subject>, wake: Wake) -> SlotId {
        let mut state = self.state.lock();
        state.slots_ever += 1;
        let id = SlotId(state.slots_ever);
        let (cutoff, due) = (Instant::now(), Some(self.next_on_grid(PROMPT_PACE)));
        let slot = Slot {
            subject,
            wake,
            reading: None,
            cutoff,
            due,
            depth: Depth::Thorough,
            moving: None,
            failures: 0,
            last_good_read: None,
        };
        state.slots.insert(id, slot);
        self.rescheduled.notify_one();
        id
    }

    pub fn remove(&self, id: SlotId) {
        self.state.lock().slots.remove(&id);
    }

    fn reschedule(&self, id: SlotId, change: impl FnOnce(&mut Slot)) {
        if let Some(slot) = self.state.lock().slots.get_mut(&id) {
            change(slot);
            self.rescheduled.notify_one();
        }
    }

    pub fn latest(&self, id: SlotId) -> Option<Reading> {
        self.state.lock().slots.get(&id)?.reading.clone()
    }

    pub fn is_overdue(&self, id: SlotId) -> bool {
        self.state.lock().slots.get(&id).is_some_and(|slot| {
            let is_awaited = slot.reading.is_none() && slot.last_good_read.is_some() && slot.failures == 0;
            is_awaited && slot.cutoff.elapsed() >= LONGEST_WAIT
        })
    }

    pub fn last_good_read(&self, id: SlotId) -> Option<Instant> {
        self.state.lock().slots.get(&id)?.last_good_read
    }

    /// Reads one group now, apart from the rounds of this poller.
    pub async fn read_now(&self, id: SlotId, subject: Arc<Subject>, company: Company) -> Reading {
        let begun = Instant::now();
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let query = Query { subject, depth: Depth::BeforeWrite, reply: Box::new(|it| drop(sender.send(it))) };
        match company {
            Company::Shared => drop(self.fresh.send(query)),
            Company::Alone => self.throttle.pace(Rank::InPass, self.cloud.describe(vec![query])).await,
        }
        let reading = receiver.await.unwrap_or_else(|_| Err(Fault::unreachable("the group was not read")));
        self.store(id, begun, Depth::BeforeWrite, reading.clone());
        reading
    }

    pub fn look_soon(&self, id: SlotId) {
        self.reschedule(id, |slot| {
            slot.depth = Depth::Thorough;
            slot.due_by(self.next_on_grid(PROMPT_PACE));
        });
    }

    /// Drops what was read before a write, and any read that is still under way.
    pub fn forget(&self, id: SlotId) {
        self.reschedule(id, |slot| (slot.reading, slot.cutoff) = (None, Instant::now()));
        self.look_soon(id);
    }

    pub fn set_moving(&self, id: SlotId, moving: bool) {
        let mut state = self.state.lock();
        let Some(slot) = state.slots.get_mut(&id).filter(|slot| slot.moving.is_some() != moving) else {
            return;
        };
        slot.moving = moving.then(Instant::now);
        if moving && slot.due.is_some() && slot.failures == 0 {
            slot.due_by(self.next_on_grid(self.cloud.moving_pace()));
            self.rescheduled.notify_one();
        }
    }

    pub fn look_for(&self, machine: &ProviderId) {
        let mut state = self.state.lock();
        let due = self.next_on_grid(SEARCH_PACE * (1 << (state.fruitless_searches / 2).min(10)));
        let mut searches = false;
        for slot in state.slots.values_mut().filter(|slot| self.cloud.may_hold(&slot.subject.block, machine))
        {
            searches |= slot.depth == Depth::Routine;
            slot.depth = Depth::Thorough;
            slot.due_by(due);
        }
        state.fruitless_searches += u32::from(searches);
        self.rescheduled.notify_one();
    }
}
