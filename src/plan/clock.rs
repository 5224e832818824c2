//! The time of a pass.

use std::time::Duration;

use jiff::{Timestamp, Unit};

/// How soon to look again at something that is under way.
pub const POLL: Duration = Duration::from_secs(1);

/// How long to leave machines alone after so many failures in a row: an hour, then two, up to a day.
pub fn retry_pause(failures: u32) -> Duration {
    Duration::from_hours((1 << failures.saturating_sub(1).min(5)).min(24))
}

#[derive(Clone, Copy)]
pub struct Clock {
    pub now: Timestamp,
    /// The time to the second, as status keeps it.
    pub stamp: Timestamp,
}

impl Clock {
    pub fn new(now: Timestamp) -> Self {
        Self { now, stamp: now.round(Unit::Second).unwrap_or(now) }
    }

    pub fn has_lasted(self, since: Timestamp, length: Duration) -> bool {
        self.until(since, length).is_none()
    }

    /// When `length` will have passed, unless it has.
    pub fn until(self, since: Timestamp, length: Duration) -> Option<Timestamp> {
        Some(since.checked_add(length).unwrap_or(Timestamp::MAX))
            .filter(|&end| end > self.now && !length.is_zero())
    }

    pub fn after(self, length: Duration) -> Option<Timestamp> {
        self.until(self.now, length)
    }

    /// Nothing on record has happened later than now, whatever a clock or an editor made of it.
    pub fn past(self, time: Timestamp) -> Timestamp {
        time.min(self.stamp)
    }
}
