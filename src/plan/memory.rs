//! What a process knows of a pool beyond its status: how its own tries went.
//!
//! A restart loses this. The planner then assumes that any write on record may just have been sent.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::Send;
use super::writes::Lane;
use crate::api::Write;
use crate::model::{Fault, FaultKind, PodId};

#[derive(Clone, Debug)]
pub struct Memory {
    born: Timestamp,
    attempts: HashMap<Lane, Attempt>,
    /// Evictions that the API server refused for a reason other than a budget, in its words.
    pub refusals: HashMap<PodId, String>,
    /// Why the last write to a Node failed.
    pub step_failure: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Attempt {
    summary: String,
    tries: u32,
    pub at: Timestamp,
    /// How long to wait before the same write is sent again, should it fail.
    pub pause: Duration,
    /// The last try that the cloud did not say no to.
    unrefused_at: Option<Timestamp>,
}

impl Memory {
    pub fn new(now: Timestamp) -> Self {
        Self { born: now, attempts: HashMap::new(), refusals: HashMap::new(), step_failure: None }
    }

    /// Notes a try. `pause` gives the wait after that many tries of the same write.
    pub fn tried(
        &mut self,
        send: &Send,
        fault: Option<&Fault>,
        at: Timestamp,
        pause: impl Fn(u32) -> Duration,
    ) {
        let write = &send.write;
        let tries = self.attempt_of(write).filter(|_| write.error.is_some()).map_or(1, |last| last.tries + 1);
        let unrefused_at = match fault {
            // A no to a repeat says nothing of the try before it, which may even be why the cloud is busy.
            Some(fault) if fault.kind != FaultKind::Unreachable => {
                self.unrefused_at(write).filter(|_| send.is_repeat)
            }
            _ => Some(at),
        };
        let attempt =
            Attempt { summary: write.summary.clone(), tries, at, pause: pause(tries), unrefused_at };
        self.attempts.insert(write.action.into(), attempt);
    }

    /// The latest time at which the cloud may have accepted a write that is on record.
    pub(super) fn unrefused_at(&self, write: &Write) -> Option<Timestamp> {
        self.attempt_of(write).map_or(Some(self.born), |attempt| attempt.unrefused_at)
    }

    /// Lets failed writes be tried again at once, as after an edit that may have cured them.
    pub fn forgive(&mut self) {
        for attempt in self.attempts.values_mut() {
            (attempt.tries, attempt.pause) = (0, Duration::ZERO);
        }
    }

    pub(super) fn attempt_of(&self, write: &Write) -> Option<&Attempt> {
        self.attempts.get(&write.action.into()).filter(|attempt| attempt.summary == write.summary)
    }
}
