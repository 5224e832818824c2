//! The version numbers that `$Latest` and `$Default` stand for.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::cloud::Depth;
use crate::cloud::throttle;
use crate::model::Fault;

const FRESH_FOR: Duration = Duration::from_mins(5);
/// While a group changes, so that a machine of an alias that has moved back does not look outdated for long.
const FRESH_WHILE_MOVING: Duration = Duration::from_secs(20);
/// The read of a group's size waits for this look-up, so it must not wait long.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Template {
    pub id: String,
    /// A number, `$Latest` or `$Default`.
    pub version: String,
}

#[derive(Clone, Copy)]
pub struct Resolved {
    pub number: u64,
    /// The highest version that a machine was known to have before the look-up. The alias may have moved on to
    /// any higher one since.
    pub highest_in_use: u64,
}

#[derive(Default)]
pub struct Aliases(Mutex<HashMap<Template, Entry>>);

#[derive(Default)]
struct Entry {
    resolved: Option<Resolved>,
    asked: Option<Instant>,
    highest_in_use: u64,
}

impl Aliases {
    /// Runs `look_up` if the last answer is old, or if a machine has a version that none had before. One that
    /// fails leaves the last answer in place.
    pub async fn resolve(
        &self,
        template: &Template,
        highest_in_use: u64,
        depth: Depth,
        look_up: impl Future<Output = Result<u64, Fault>>,
    ) -> Option<Resolved> {
        if depth != Depth::BeforeWrite
            && let Some(highest_in_use) = self.take_turn(template, highest_in_use, depth)
        {
            match throttle::within(PATIENCE, look_up).await {
                Ok(Ok(number)) => {
                    self.0.lock().get_mut(template)?.resolved = Some(Resolved { number, highest_in_use })
                }
                Ok(Err(fault)) => tracing::info!(%fault, template.id, "cannot look up a launch template"),
                Err(_) => tracing::info!(template.id, "the look-up of a launch template took too long"),
            }
        }
        self.0.lock().get(template)?.resolved
    }

    /// If a look-up is due, the highest version in use in any group that shares the template.
    fn take_turn(&self, template: &Template, highest_in_use: u64, depth: Depth) -> Option<u64> {
        let fresh_for = if depth == Depth::Routine { FRESH_FOR } else { FRESH_WHILE_MOVING };
        let mut entries = self.0.lock();
        let entry = entries.entry(template.clone()).or_default();
        let is_due =
            highest_in_use > entry.highest_in_use || entry.asked.is_none_or(|at| at.elapsed() >= fresh_for);
        is_due.then(|| {
            entry.asked = Some(Instant::now());
            entry.highest_in_use = entry.highest_in_use.max(highest_in_use);
            entry.highest_in_use
        })
    }
}
