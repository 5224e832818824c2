//! Watches that start again after any error, and a record of those that keep failing.

use jiff::Timestamp;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use futures::{Stream, StreamExt};
use kube::runtime::watcher::{Config, Event};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

/// Small, since a page is held in memory as text, and a Node can be tens of kilobytes.
pub(super) const PAGE: u32 = 100;
/// The API server ends each watch after this long, so a sound connection is never silent for longer.
const WATCH_SECONDS: u32 = 30;
/// Below the 35 seconds after which kube reconnects without a word, so that silence counts as a failure.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(34);
/// A watch that recovers says nothing until an object changes. One that does not fails again within this.
const LONGEST_GAP: Duration = Duration::from_secs(100);
const STUCK_AFTER: Duration = Duration::from_mins(2);

static NODES_BROKE: Mutex<Option<Timestamp>> = Mutex::new(None);
static FAILING: Mutex<Failing> = Mutex::new(Failing(BTreeMap::new()));

pub(super) fn watch<K>(api: Api<K>) -> impl Stream<Item = Event<K>> + Send
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    watch_with(api, Config::default())
}

pub(super) fn watch_with<K>(api: Api<K>, config: Config) -> impl Stream<Item = Event<K>> + Send
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    watcher(api, config.page_size(PAGE).timeout(WATCH_SECONDS)).default_backoff().filter_map(|event| async {
        let resource = K::plural(&());
        match &event {
            Err(error) => {
                tracing::warn!(%error, "the watch of {resource} broke off");
                FAILING.lock().fail(&resource);
                if resource == "nodes" {
                    *NODES_BROKE.lock() = Some(Timestamp::now());
                }
            }
            // This one comes before any request is made.
            Ok(Event::Init) => {}
            Ok(_) => FAILING.lock().recover(&resource),
        }
        event.ok()
    })
}

/// When the watch of Nodes last failed.
pub fn last_break_of_nodes() -> Option<Timestamp> {
    *NODES_BROKE.lock()
}

/// The resource of a watch that has done nothing but fail for minutes.
pub fn stuck_watch() -> Option<String> {
    FAILING.lock().stuck()
}

/// The first and the last of each resource's failures in a row.
#[derive(Default)]
struct Failing(BTreeMap<String, (Instant, Instant)>);

impl Failing {
    fn fail(&mut self, resource: &str) {
        let now = Instant::now();
        let streak = self.0.get(resource).filter(|(_, last)| last.elapsed() < LONGEST_GAP);
        self.0.insert(resource.to_owned(), (streak.map_or(now, |(first, _)| *first), now));
    }

    fn recover(&mut self, resource: &str) {
        self.0.remove(resource);
    }

    fn stuck(&self) -> Option<String> {
        let is_stuck =
            |(first, last): (Instant, Instant)| last - first >= STUCK_AFTER && last.elapsed() < LONGEST_GAP;
        self.0.iter().find(|(_, streak)| is_stuck(**streak)).map(|(resource, _)| resource.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn failing_every(gap: Duration, times: u32) -> Failing {
        let mut failing = Failing::default();
        for _ in 0..times {
            tokio::time::advance(gap).await;
            failing.fail("nodes");
        }
        failing
    }

    #[tokio::test(start_paused = true)]
    async fn a_watch_is_stuck_after_minutes_of_failures_and_until_it_delivers() {
        assert_eq!(failing_every(Duration::from_secs(30), 4).await.stuck(), None);
        let mut failing = failing_every(Duration::from_secs(30), 5).await;
        assert_eq!(failing.stuck().as_deref(), Some("nodes"));
        failing.recover("nodes");
        assert_eq!(failing.stuck(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_quiet_watch_that_no_longer_fails_is_not_stuck() {
        assert_eq!(failing_every(LONGEST_GAP, 10).await.stuck(), None);
        let failing = failing_every(Duration::from_secs(30), 10).await;
        tokio::time::advance(LONGEST_GAP).await;
        assert_eq!(failing.stuck(), None);
    }
}
