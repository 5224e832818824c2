//! What the operator's process keeps for each pool: when its next pass is due, and what its poller last read.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::cluster::uid;
use crate::api::MachinePool;
use crate::backoff;
use crate::cluster::Error;
use crate::model::{Reading, Workload};
use crate::plan::{Memory, Outcome, Step};

const RESTING_PACE: Duration = Duration::from_mins(1);
const MOVING_PACE: Duration = Duration::from_secs(2);
const TOLERATED_FAILURES: u32 = 2;

/// By UID.
#[derive(Default)]
pub struct Process(pub BTreeMap<String, Session>);

pub struct Session {
    pub memory: Memory,
    pub link: Link,
}

pub struct Link {
    pub pass_due: Option<Timestamp>,
    failed_passes: u32,
    /// A pass has stored or checked the pool's status, so the process would know someone else's from its own.
    pub knows_status: bool,
    pub outcomes: Vec<(Step, Outcome)>,
    /// By Node, what its watch shows and when that began.
    pub pods: BTreeMap<String, (Workload, Timestamp)>,

    pub reading: Option<Reading>,
    pub read_at: Timestamp,
    pub read_due: Timestamp,
    /// While the group is expected to change: since when it has not.
    moving: Option<Timestamp>,
    failed_reads: u32,
}

impl Link {
    pub fn wake(&mut self, now: Timestamp) {
        self.pass_due = Some(now);
    }

    /// As the poller does. A passing fault is kept only if it repeats, or if a write was to rest on the read.
    pub fn store(&mut self, reading: Reading, is_fresh: bool, now: Timestamp) {
        self.failed_reads = if reading.is_ok() { 0 } else { self.failed_reads + 1 };
        self.read_at = if reading.is_ok() { now } else { self.read_at };
        if self.reading.as_ref() != Some(&reading) {
            self.moving = self.moving.map(|_| now);
        }
        self.read_due = now
            + match self.failed_reads {
                0 if let Some(still_since) = self.moving => {
                    (now.duration_since(still_since).unsigned_abs() / 4).clamp(MOVING_PACE, RESTING_PACE)
                }
                0 => RESTING_PACE,
                failures => (Duration::from_secs(1 << failures.min(20)) / 2).min(RESTING_PACE),
            };
        let is_tolerated =
            reading.as_ref().is_err_and(|it| it.is_transient()) && self.failed_reads <= TOLERATED_FAILURES;
        if (is_fresh || !is_tolerated) && self.reading.replace(reading) != self.reading {
            self.wake(now);
        }
    }

    pub fn forget(&mut self, now: Timestamp) {
        (self.reading, self.read_due) = (None, now);
    }

    pub fn set_moving(&mut self, is_moving: bool, now: Timestamp) {
        if self.moving.is_some() == is_moving {
            return;
        }
        self.moving = is_moving.then_some(now);
        if is_moving && self.failed_reads == 0 {
            self.read_due = self.read_due.min(now + MOVING_PACE);
        }
    }
}

impl Process {
    pub fn session(&mut self, pool: &MachinePool, now: Timestamp) -> &mut Session {
        self.0.entry(uid(pool).to_owned()).or_insert_with(|| Session {
            memory: Memory::new(now),
            link: Link {
                pass_due: Some(now),
                failed_passes: 0,
                knows_status: false,
                outcomes: Vec::new(),
                pods: BTreeMap::new(),
                reading: None,
                read_at: now,
                read_due: now,
                moving: None,
                failed_reads: 0,
            },
        })
    }

    pub fn take(&mut self, pool: &MachinePool, now: Timestamp) -> Session {
        self.session(pool, now).link.pass_due = None;
        self.0.remove(uid(pool)).unwrap()
    }

    pub fn put_back(
        &mut self,
        pool: &str,
        mut session: Session,
        result: Result<Option<Duration>, Error>,
        now: Timestamp,
    ) {
        let link = &mut session.link;
        link.failed_passes = if result.is_ok() { 0 } else { link.failed_passes + 1 };
        let wait =
            result.unwrap_or_else(|_| Some(backoff::delay(link.failed_passes, Duration::from_mins(1))));
        link.pass_due = link.pass_due.into_iter().chain(wait.map(|wait| now + wait)).min();
        self.0.insert(pool.to_owned(), session);
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.0.values().flat_map(|it| it.link.pass_due.into_iter().chain([it.link.read_due])).min()
    }
}
