//! What a pool's schedules and windows come to at any time. It follows from the clock alone.

mod period;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use self::period::Period;
use crate::api::annotations::IGNORE_SCHEDULES_UNTIL;
use crate::api::{Finding, MachinePool, Reason, Schedule};

pub struct Calendar<'a> {
    /// Those that can be read.
    schedules: Vec<(&'a Schedule, Period)>,
    ignored_until: Option<Timestamp>,
    /// Likewise. Absent if machines may be replaced at any time.
    windows: Option<Vec<Period>>,
    /// The first thing that cannot be read.
    pub flaw: Option<Finding>,
}

/// A moment at which something else begins to hold. It is in the zone of the schedule or window that brings it.
#[derive(Debug, serde::Serialize)]
pub struct Turn {
    pub at: Zoned,
    pub what: String,
}

impl std::fmt::Display for Turn {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", spoken(&self.at), self.what)
    }
}

pub fn spoken(time: &Zoned) -> String {
    time.strftime("%a %F %H:%M %:Q").to_string()
}

impl<'a> Calendar<'a> {
    pub fn of(pool: &'a MachinePool, now: Timestamp) -> Self {
        let mut flaw = None;
        let mut read = |path: &str, index: usize, window, outcome: &str| {
            let finding =
                |wrong| Finding::new(Reason::InvalidSchedule, format!("{path}[{index}].{wrong}. {outcome}."));
            Period::read(window, now).map_err(|wrong| flaw = flaw.take().or(Some(finding(wrong)))).ok()
        };
        let schedules = pool.spec.schedules.iter().enumerate().filter_map(|(index, schedule)| {
            Some((schedule, read("schedules", index, &schedule.window, "That schedule is not in force")?))
        });
        let (schedules, stated) = (schedules.collect(), &pool.spec.rollout().windows);
        let windows = stated.iter().enumerate();
        let windows = windows
            .filter_map(|(index, window)| read("rollout.windows", index, window, "That window is closed"));
        let windows = (!stated.is_empty()).then(|| windows.collect());
        let ignored_until = pool.annotation_time(IGNORE_SCHEDULES_UNTIL);
        let flaw = flaw
            .or(ignored_until.clone().err().map(|message| Finding::new(Reason::InvalidAnnotation, message)));
        Self { schedules, ignored_until: ignored_until.unwrap_or_default(), windows, flaw }
    }

    fn place_in_force(&self, now: Timestamp) -> Option<usize> {
        self.schedules
            .iter()
            .position(|(_, period)| period.holds(now))
            .filter(|_| self.ignored_until <= Some(now))
    }

    pub fn schedule(&self, now: Timestamp) -> Option<&'a Schedule> {
        self.place_in_force(now).map(|place| self.schedules[place].0)
    }

    /// The next time at which another schedule is in force, or none.
    pub fn next_schedule_turn(&self, now: Timestamp) -> Option<Turn> {
        let place = self.place_in_force(now);
        let at = match self.ignored_until.filter(|&until| until > now) {
            Some(until) if self.place_in_force(until).is_none() => return self.next_schedule_turn(until),
            Some(until) => until,
            None => {
                let deciding = self.schedules.iter().take(place.map_or(usize::MAX, |place| place + 1));
                deciding.filter_map(|(_, period)| period.next_change(now)).min()?
            }
        };
        let next = self.place_in_force(at);
        let (schedule, period) = &self.schedules[next.or(place)?];
        let what = match next {
            Some(_) => schedule.to_string(),
            None => format!("{} ends", schedule.name),
        };
        Some(Turn { at: at.to_zoned(period.zone.clone()), what })
    }

    pub fn is_window_open(&self, now: Timestamp) -> bool {
        self.windows.as_ref().is_none_or(|windows| windows.iter().any(|window| window.holds(now)))
    }

    /// The next time at which a window opens or closes. Another may be open meanwhile.
    pub fn next_window_turn(&self, now: Timestamp) -> Option<Turn> {
        let changes =
            self.windows.iter().flatten().filter_map(|window| Some((window.next_change(now)?, &window.zone)));
        let (at, zone): (_, &TimeZone) = changes.min_by_key(|(at, _)| *at)?;
        let what = if self.is_window_open(at) { "machines may be replaced" } else { "the window closes" };
        Some(Turn { at: at.to_zoned(zone.clone()), what: what.to_owned() })
    }

    /// The first `most` turns of either kind after `now`, up to `end`.
    pub fn turns(&self, now: Timestamp, end: Timestamp, most: usize) -> Vec<Turn> {
        let series = [Self::next_schedule_turn, Self::next_window_turn].map(|next| {
            let turns = std::iter::successors(next(self, now), move |turn| next(self, turn.at.timestamp()));
            turns.take_while(|turn| turn.at.timestamp() <= end).take(most)
        });
        let mut turns: Vec<_> = series.into_iter().flatten().collect();
        turns.sort_by_key(|turn| turn.at.timestamp());
        turns.truncate(most);
        turns
    }
}
