//! How much of its timeout a drain has used.
//!
//! The time is counted into status in strides. A stride that ended long ago counts as no more than one, so
//! neither an operator that was down nor a status from a backup runs a timeout out.

use std::time::Duration;

use jiff::Timestamp;

use super::given::Given;
use crate::model::Pod;

const STRIDES: u32 = 10;
/// How late the pass at the end of a stride may be.
const LEEWAY: Duration = Duration::from_secs(5);
/// A stamp can be later than what happened just after it was taken.
const ROUNDING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stopwatch {
    pub used: Duration,
    pub counted_at: Option<Timestamp>,
}

impl Stopwatch {
    pub fn has_run_out(self, timeout: Option<Duration>) -> bool {
        timeout.is_some_and(|timeout| self.used >= timeout)
    }

    /// After a pass in which the drain could go on, with `pods` in its way.
    pub fn run(self, given: &Given, timeout: Option<Duration>, was_halted: bool, pods: &[&Pod]) -> Self {
        let Some(timeout) = timeout else { return Self::default() };
        let budgets = pods.iter().filter_map(|pod| pod.budget.as_ref());
        let release = budgets.map(|budget| given.memory.released_at(&budget.uid)).max();
        let counted = self.counted(given, Some(timeout), release);
        if self.used >= timeout {
            self
        } else if was_halted {
            Self { used: counted.used.min(self.used), ..counted }
        } else if self.counted_at.is_none()
            || self.is_reset_by(release)
            || counted.used >= timeout.min(self.used + stride(timeout))
        {
            counted
        } else {
            self
        }
    }

    /// Whether a budget in the way has let a pod go since the time ran out, as when the timeout was just cut.
    pub fn is_reprieved(self, given: &Given, timeout: Option<Duration>, pods: &[&Pod]) -> bool {
        let budgets = pods.iter().filter_map(|pod| pod.budget.as_ref());
        let release = budgets.filter_map(|budget| given.memory.known_release(&budget.uid)).max();
        self.has_run_out(timeout) && self.is_reset_by(release)
    }

    /// It is not known here which budgets are in the way, so any counts.
    pub fn stopped(self, given: &Given, timeout: Option<Duration>) -> Self {
        match self.counted_at {
            Some(_) if !self.has_run_out(timeout) => {
                self.counted(given, timeout, given.memory.last_release())
            }
            _ => self,
        }
    }

    /// `release` is when a budget in the way last let a pod go.
    fn counted(self, given: &Given, timeout: Option<Duration>, release: Option<Timestamp>) -> Self {
        let stamp = given.clock.stamp;
        let longest = timeout.map_or(Duration::ZERO, |timeout| stride(timeout) + LEEWAY);
        let stretch = self.counted_at.map_or(Duration::ZERO, |at| stamp.duration_since(at).unsigned_abs());
        let used = if self.is_reset_by(release) { Duration::ZERO } else { self.used + stretch.min(longest) };
        Self { used, counted_at: Some(stamp) }
    }

    fn is_reset_by(self, release: Option<Timestamp>) -> bool {
        release.zip(self.counted_at).is_some_and(|(release, counted)| release + ROUNDING > counted)
    }
}

fn stride(timeout: Duration) -> Duration {
    (timeout / STRIDES).max(ROUNDING)
}
