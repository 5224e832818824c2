//! Evidence that something scales an Auto Scaling group.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::model::{Evidence, Fault};

const FRESH_FOR: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Action {
    pub name: String,
    pub start: Option<Timestamp>,
}

/// The scaling policies and the scheduled actions of one group.
#[derive(Clone)]
pub struct Triggers {
    pub policies: Result<Vec<String>, Fault>,
    pub actions: Result<Vec<Action>, Fault>,
}

impl Triggers {
    pub fn evidence(&self) -> Evidence {
        let policy = self.policies.as_ref().map(|names| names.first());
        let action = self.actions.as_ref().map(|actions| actions.first().map(|action| &action.name));
        let by_policy = Evidence::of_search("policy", "scaling policy", policy);
        by_policy.or(Evidence::of_search("schedule", "scheduled action", action))
    }
}

/// They are two of a read's three calls, and a group that is moving is read every few seconds.
#[derive(Default)]
pub struct RecentTriggers(Mutex<HashMap<String, Recent>>);

struct Recent {
    triggers: Triggers,
    desired: Option<i32>,
    at: Instant,
}

impl RecentTriggers {
    pub fn has(&self, group: &str) -> bool {
        self.0.lock().contains_key(group)
    }

    /// Nothing if the group has grown since, which a new policy may have done.
    pub fn get(&self, group: &str, desired: Option<i32>) -> Option<Triggers> {
        self.0
            .lock()
            .get(group)
            .filter(|recent| desired <= recent.desired)
            .map(|recent| recent.triggers.clone())
    }

    /// Every read of a group's triggers has to pass here, or an older one could follow it.
    pub fn note(&self, group: &str, desired: Option<i32>, triggers: &Triggers, is_moving: bool) {
        let mut all = self.0.lock();
        all.remove(group);
        if is_moving && triggers.policies.is_ok() && triggers.actions.is_ok() {
            all.insert(group.to_owned(), Recent { triggers: triggers.clone(), desired, at: Instant::now() });
        }
    }

    pub fn forget_old(&self) {
        let mut all = self.0.lock();
        all.retain(|_, recent| recent.at.elapsed() < FRESH_FOR);
        all.shrink_to_fit();
    }
}
