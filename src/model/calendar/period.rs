//! One stretch of time that comes round: from each start until the next end.
//!
//! Cron is asked only about the wall clock. A reading of that comes at the first moment at which the clock has
//! reached it. So one that summer time skips comes at the end of the gap, and one that it repeats comes once.

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use crate::api::Window;

/// How many starts in a row an end may cancel, before the period is taken never to begin.
const MOST_CANCELLED: usize = 400;

#[derive(Clone, Debug)]
pub struct Period {
    start: Cron,
    end: Cron,
    pub zone: TimeZone,
}

impl Period {
    /// The error begins with the name of the field that is wrong.
    pub fn read(Window { start, end, time_zone }: &Window, now: Timestamp) -> Result<Self, String> {
        let zone = time_zone.as_deref().map_or(Ok(TimeZone::UTC), |name| {
            let known = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
            known.ok_or_else(|| {
                format!("timeZone is {name:?}, which is not the name of a zone, as Europe/Berlin is")
            })
        })?;
        let read = |field: &str, text: &str| {
            let cron = parse(text)
                .map_err(|error| format!("{field} is {text:?}, which cannot be read ({error})"))?;
            let comes = cron.find_next_occurrence(&zone.to_datetime(now), true).is_ok();
            comes.then_some(cron).ok_or_else(|| format!("{field} is {text:?}, a date that never comes"))
        };
        let period = Self { start: read("start", start)?, end: read("end", end)?, zone };
        match period.next_change(now) {
            Some(_) => Ok(period),
            None => Err(format!("start is {start:?}, but an end comes at each of those times")),
        }
    }

    pub fn holds(&self, now: Timestamp) -> bool {
        let last = |cron: &Cron| self.moment(cron.find_previous_occurrence(&self.reached(now)?, true).ok()?);
        last(&self.start) > last(&self.end)
    }

    /// When it next begins, or ends if it holds.
    pub fn next_change(&self, now: Timestamp) -> Option<Timestamp> {
        let next =
            |cron: &Cron, after| self.moment(cron.find_next_occurrence(&self.reached(after)?, false).ok()?);
        if self.holds(now) {
            return next(&self.end, now);
        }
        let starts = std::iter::successors(next(&self.start, now), |&start| next(&self.start, start));
        starts.take(MOST_CANCELLED).find(|&start| self.holds(start))
    }

    /// The latest that the wall clock has shown by `now`, to the second.
    fn reached(&self, now: Timestamp) -> Option<DateTime> {
        let now = Timestamp::from_second(now.as_second()).ok()?;
        let wall = self.zone.to_datetime(now);
        match self.zone.to_ambiguous_timestamp(wall).offset() {
            AmbiguousOffset::Fold { before, after } if self.zone.to_offset(now) == after => {
                let turned_back = self.zone.following(before.to_timestamp(wall).ok()?).next()?.timestamp();
                Some(before.to_datetime(turned_back - SignedDuration::from_secs(1)))
            }
            _ => Some(wall),
        }
    }

    fn moment(&self, wall: DateTime) -> Option<Timestamp> {
        let ambiguous = self.zone.to_ambiguous_timestamp(wall);
        let earlier = ambiguous.earlier().ok()?;
        match ambiguous.offset() {
            AmbiguousOffset::Gap { .. } => Some(self.zone.following(earlier).next()?.timestamp()),
            _ => Some(earlier),
        }
    }
}

/// Where the library reads a form otherwise than a CronJob does, that is first put in other words.
fn parse(text: &str) -> Result<Cron, croner::errors::CronError> {
    let fields = text.split_whitespace().enumerate().map(|(place, field)| match field {
        "@midnight" => "@daily".to_owned(),
        "?" | "?/1" | "*/1" => "*".to_owned(),
        // The week ends on Saturday, and not on a second Sunday.
        _ if place == 4 => Vec::from_iter(field.split(',').map(until_saturday)).join(","),
        _ => field.replace('?', "*"),
    });
    let parser =
        CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
    parser.build().parse(&Vec::from_iter(fields).join(" "))
}

fn until_saturday(item: &str) -> String {
    match item.split_once('/') {
        Some((first, step)) if !first.contains(['-', '*', '?']) => format!("{first}-6/{step}"),
        _ => item.to_owned(),
    }
}
