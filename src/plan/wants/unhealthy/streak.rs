//! The last brake: replacements that fall ill one after another.

use std::time::Duration;

use jiff::Timestamp;

use crate::api::{Sign, Streak};
use crate::model::Group;
use crate::plan::clock::retry_pause;
use crate::plan::given::Given;
use crate::plan::words::digest;

/// A machine that falls ill later than this after it came is no relapse.
const INFANCY: Duration = Duration::from_hours(1);
/// The next is the third replacement in a row to be ill.
const MOST_RELAPSES: u32 = 2;
const LONGEST_MEMORY: Duration = Duration::from_hours(48);

fn settings(given: &Given, group: &Group) -> String {
    digest(&serde_json::json!([
        given.spec.repair,
        given.spec.node_startup_timeout,
        given.spec.block,
        group.template
    ]))
}

pub fn standing(given: &Given, group: &Group, last: Option<&Streak>) -> Option<Streak> {
    last.filter(|it| it.settings == settings(given, group) && !given.clock.has_lasted(it.at, LONGEST_MEMORY))
        .cloned()
}

fn is_relapse(streak: &Streak, sign: &Sign) -> bool {
    sign.came.is_some_and(|came| came >= streak.ill_since && sign.first_seen <= came + INFANCY)
}

/// Until when the machine with this sign is not repaired.
pub fn holds_until(given: &Given, streak: Option<&Streak>, sign: &Sign) -> Option<Timestamp> {
    let streak = streak.filter(|streak| streak.relapses >= MOST_RELAPSES && is_relapse(streak, sign))?;
    given.clock.until(streak.at, retry_pause(streak.relapses - MOST_RELAPSES + 1))
}

/// With the repair of the machine that has this sign.
pub fn extended(given: &Given, group: &Group, streak: Option<Streak>, sign: &Sign) -> Streak {
    let relapses =
        streak.filter(|streak| is_relapse(streak, sign)).map_or(0, |it| it.relapses.saturating_add(1));
    Streak { at: given.clock.stamp, ill_since: sign.since, relapses, settings: settings(given, group) }
}
