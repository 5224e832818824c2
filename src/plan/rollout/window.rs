//! Which replacements have to wait for a window.

use std::time::Duration;

use jiff::Timestamp;

use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::roster::Want;
use crate::plan::wants::Due;

/// So long before its deadline, maintenance stops waiting.
const LAST_DAY: Duration = Duration::from_hours(24);

#[derive(Clone, Copy)]
pub struct Window {
    is_open: bool,
    now: Timestamp,
}

impl Window {
    pub fn of(given: &Given) -> Self {
        Self { is_open: given.calendar.is_window_open(given.clock.now), now: given.clock.now }
    }

    pub fn defers(self, want: &Want) -> bool {
        !self.is_open && want.cause >= Cause::Maintenance && last_day(want).is_none_or(|day| day > self.now)
    }

    /// When that may next change.
    pub fn alarm(self, given: &Given, due: &Due) -> Option<Timestamp> {
        let turn = given.calendar.next_window_turn(self.now).map(|turn| turn.at.timestamp());
        due.machines.values().filter(|want| self.defers(want)).filter_map(last_day).chain(turn).min()
    }
}

fn last_day(want: &Want) -> Option<Timestamp> {
    want.deadline.map(|deadline| deadline.checked_sub(LAST_DAY).unwrap_or(Timestamp::MIN))
}
