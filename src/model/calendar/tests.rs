use jiff::SignedDuration;
use jiff::civil::DateTime;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, from_value, json};

use super::*;

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

fn pool(schedules: &[(&str, &str)], zone: &str) -> MachinePool {
    let schedules = schedules.iter().enumerate().map(|(name, (start, end))| {
        json!({"name": name.to_string(), "start": start, "end": end, "timeZone": zone, "maxReplicas": 0})
    });
    let spec = json!({"aws": {"region": "here", "autoScalingGroup": "group"}, "schedules": Value::from_iter(schedules)});
    MachinePool::new("workers", from_value(spec).unwrap())
}

/// Whether it is in force, and the next two turns.
fn outlook(start: &str, end: &str, zone: &str, now: &str) -> String {
    let (pool, now) = (pool(&[(start, end)], zone), now.parse().unwrap());
    let calendar = Calendar::of(&pool, now);
    let turns = calendar
        .turns(now, Timestamp::MAX, 2)
        .into_iter()
        .map(|turn| turn.at.strftime("%a %F %R%:z").to_string());
    let state = if calendar.schedule(now).is_some() { "on" } else { "off" };
    calendar
        .flaw
        .as_ref()
        .map_or_else(|| format!("{state}: {}", Vec::from_iter(turns).join(", ")), |flaw| flaw.message.clone())
}

#[test]
#[rustfmt::skip]
fn expressions_mean_what_they_do_in_a_cron_job() {
    const BERLIN: &str = "Europe/Berlin";
    const SATURDAY: &str = "2027-01-02T12:00:00Z";
    for (start, end, zone, now, expected) in [
        ("30 6 * * 1-5", "10 22 * * *", "UTC", SATURDAY, "off: Mon 2027-01-04 06:30+00:00, Mon 2027-01-04 22:10+00:00"),
        ("0 20 * * MON-FRI", "0 7 * * mon-fri", BERLIN, SATURDAY, "on: Mon 2027-01-04 07:00+01:00, Mon 2027-01-04 20:00+01:00"),
        ("0 20 * * 1-5", "0 22 * * *", "UTC", "2027-01-01T21:00:00Z", "on: Fri 2027-01-01 22:00+00:00, Mon 2027-01-04 20:00+00:00"),
        ("0 20 * * 0", "@midnight", "Asia/Tokyo", SATURDAY, "off: Sun 2027-01-03 20:00+09:00, Mon 2027-01-04 00:00+09:00"),
        // Day of the month and weekday together mean either, unless one is a star.
        ("0 1 20 * TUE", "0 2 * * ?", "UTC", SATURDAY, "off: Tue 2027-01-05 01:00+00:00, Tue 2027-01-05 02:00+00:00"),
        ("0 1 */1 * TUE", "0 2 * * *", "UTC", SATURDAY, "off: Tue 2027-01-05 01:00+00:00, Tue 2027-01-05 02:00+00:00"),
        ("0 1 * * 1/2", "30/15 2 * * *", "UTC", SATURDAY, "off: Mon 2027-01-04 01:00+00:00, Mon 2027-01-04 02:30+00:00"),
        ("0 22 * * *", "30 2 * * *", BERLIN, "2027-03-27T23:00:00Z", "on: Sun 2027-03-28 03:00+02:00, Sun 2027-03-28 22:00+02:00"),
        ("30 2 * * *", "0 5 * * *", BERLIN, "2027-03-27T23:00:00Z", "off: Sun 2027-03-28 03:00+02:00, Sun 2027-03-28 05:00+02:00"),
        ("0 2 * * *", "30 2 * * *", BERLIN, "2026-10-25T00:10:00Z", "on: Sun 2026-10-25 02:30+02:00, Mon 2026-10-26 02:00+01:00"),
        ("0 2 * * *", "30 2 * * *", BERLIN, "2026-10-25T01:10:00Z", "off: Mon 2026-10-26 02:00+01:00, Mon 2026-10-26 02:30+01:00"),
        ("0 0 29 2 *", "0 0 1 3 *", "UTC", SATURDAY, "off: Tue 2028-02-29 00:00+00:00, Wed 2028-03-01 00:00+00:00"),
        ("0 20 * * *", "0 20 * * 1-6", "UTC", SATURDAY, "off: Sun 2027-01-03 20:00+00:00, Mon 2027-01-04 20:00+00:00"),
    ] {
        assert_eq!(outlook(start, end, zone, now), expected, "{start} to {end}");
    }
    for (start, end, zone, expected) in [
        ("0 20 * * *", "0 7 * * *", "Europe/Berln", "schedules[0].timeZone is"),
        ("0 20 * * *", "0 7 * * *", "Etc/Unknown", "schedules[0].timeZone is"),
        ("0 20 * * *", "0 7 30 2 *", "UTC", "schedules[0].end is \"0 7 30 2 *\", a date that never comes"),
        ("0 24 * * *", "0 7 * * *", "UTC", "schedules[0].start is \"0 24 * * *\", which cannot be read"),
        ("*/0 * * * *", "0 7 * * *", "UTC", "schedules[0].start is"),
        ("0 20 * * 1", "0 20 * * *", "UTC", "schedules[0].start is \"0 20 * * 1\", but an end comes"),
    ] {
        let found = outlook(start, end, zone, SATURDAY);
        assert!(found.starts_with(expected), "{found}");
    }
}

/// The minute, the hour if it is not every one, and the weekdays from one to another.
#[derive(Clone, Copy, Debug)]
struct Times(i8, Option<i8>, (i8, i8));

impl Times {
    fn cron(self) -> String {
        let Self(minute, hour, (first, last)) = self;
        format!("{minute} {} * * {first}-{last}", hour.map_or("*".to_owned(), |hour| hour.to_string()))
    }

    fn are(self, wall: DateTime) -> bool {
        let Self(minute, hour, (first, last)) = self;
        let weekday = wall.weekday().to_sunday_zero_offset();
        minute == wall.minute()
            && hour.is_none_or(|hour| hour == wall.hour())
            && (first..=last).contains(&weekday)
    }
}

fn times() -> impl Strategy<Value = Times> {
    let hour = prop::option::weighted(0.9, prop::sample::select(&[0, 1, 2, 2, 2, 3, 12, 23][..]));
    let days =
        prop_oneof![Just((0, 6)), (0..7i8, 0..7i8).prop_map(|(one, other)| (one.min(other), one.max(other)))];
    (prop::sample::select(&[0, 15, 30, 59][..]), hour, days)
        .prop_map(|(minute, hour, days)| Times(minute, hour, days))
}

/// Which schedule is in force in each minute, by a clock on the wall that fires each reading as it first passes it.
fn reference(
    schedules: &[(Times, Times)],
    zone: &TimeZone,
    from: Timestamp,
    minutes: usize,
) -> Vec<Option<usize>> {
    let (mut reached, mut are_on) = (zone.to_datetime(from), vec![false; schedules.len()]);
    let minute = |now: Timestamp| {
        let passed = std::iter::successors(Some(reached + MINUTE), |wall| Some(*wall + MINUTE));
        let passed: Vec<_> = passed.take_while(|wall| *wall <= zone.to_datetime(now)).collect();
        reached = passed.last().copied().unwrap_or(reached);
        for (is_on, (start, end)) in are_on.iter_mut().zip(schedules) {
            let fires = |times: &Times| passed.iter().any(|wall| times.are(*wall));
            *is_on = (*is_on || fires(start)) && !fires(end);
        }
        are_on.iter().position(|is_on| *is_on)
    };
    std::iter::successors(Some(from), |now| Some(*now + MINUTE)).take(minutes).map(minute).collect()
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// An operator may start at any moment, so each look is at a calendar that has just been read.
    #[test]
    fn every_look_agrees_with_a_clock_that_ticks_each_minute(
        schedules in prop::collection::vec((times(), times()), 1..=3),
        (zone, date) in prop::sample::select(&[
            ("Europe/Berlin", "2027-03-28"),
            ("Europe/Berlin", "2026-10-25"),
            ("America/Santiago", "2026-09-06"),
            ("America/Santiago", "2027-04-04"),
            ("Australia/Lord_Howe", "2027-04-04"),
            ("Asia/Kolkata", "2028-02-29"),
        ][..]),
        looks in prop::collection::vec((prop_oneof![-2000..2000i64, -600..300i64], 0..60_000i64), 40),
    ) {
        const WEEK: i64 = 7 * 24 * 60;
        let crons: Vec<_> = schedules.iter().map(|(start, end)| (start.cron(), end.cron())).collect();
        let pool = pool(&Vec::from_iter(crons.iter().map(|(start, end)| (start.as_str(), end.as_str()))), zone);
        let from = format!("{date}T00:00:00Z").parse::<Timestamp>().unwrap() - SignedDuration::from_mins(2 * WEEK);
        let expected = reference(&schedules, &TimeZone::get(zone).unwrap(), from, 5 * WEEK as usize);
        for (minute, millis) in looks {
            let (index, at) = ((2 * WEEK + minute) as usize, |index: usize| from + SignedDuration::from_mins(index as i64));
            let now = at(index) + SignedDuration::from_millis(millis);
            let calendar = Calendar::of(&pool, now);
            prop_assert_eq!(calendar.schedule(now).map(|it| it.name.parse().unwrap()), expected[index], "at {}", now);
            if let Some(turn) = (index..expected.len()).find(|&later| expected[later] != expected[index]) {
                prop_assert_eq!(calendar.next_schedule_turn(now).map(|it| it.at.timestamp()), Some(at(turn)), "after {}", now);
            }
        }
    }
}
