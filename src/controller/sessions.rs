//! What is kept of each pool from one pass to the next.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard};
use tokio::time::Instant;

use super::link::Link;
use super::pool_key::PoolKey;
use crate::api::MachinePool;
use crate::plan::Memory;

/// Every request is bounded in seconds, so a pass that takes this long will never end.
const STUCK_AFTER: Duration = Duration::from_mins(10);

pub(super) struct Session {
    uid: Option<String>,
    pub memory: Memory,
    pub link: Link,
    /// Passes in a row that the API server failed.
    pub failures: u32,
}

#[derive(Default)]
pub(super) struct Sessions {
    by_pool: Mutex<HashMap<PoolKey, Place>>,
    /// Every pass holds this for reading.
    running: RwLock<()>,
}

struct Place {
    /// Taken out for the length of a pass.
    session: Option<Box<Session>>,
    last_taken: Instant,
    /// It outlasts the link's own record, which goes with the client when credentials change.
    last_good_read: Instant,
}

impl Place {
    fn last_good_read(&self) -> Instant {
        let by_link = self.session.as_ref().and_then(|session| session.link.last_good_read());
        by_link.unwrap_or(self.last_good_read)
    }
}

impl Sessions {
    pub async fn admit(&self) -> RwLockReadGuard<'_, ()> {
        self.running.read().await
    }

    pub fn take(&self, key: &PoolKey, pool: &MachinePool) -> Box<Session> {
        let (now, mut by_pool) = (Instant::now(), self.by_pool.lock());
        let last_good_read = by_pool.get(key).map_or(now, Place::last_good_read);
        let kept = by_pool.insert(key.clone(), Place { session: None, last_taken: now, last_good_read });
        let new = || {
            Box::new(Session {
                uid: pool.uid(),
                memory: Memory::new(Timestamp::now()),
                link: Link::default(),
                failures: 0,
            })
        };
        kept.and_then(|place| place.session).filter(|it| it.uid == pool.metadata.uid).unwrap_or_else(new)
    }

    /// Unless the pool went away during the pass.
    pub fn put_back(&self, key: &PoolKey, session: Box<Session>) {
        if let Some(place) = self.by_pool.lock().get_mut(key) {
            place.session = Some(session);
        }
    }

    pub fn end(&self, key: &PoolKey) {
        self.by_pool.lock().remove(key);
    }

    /// The age of the last good read of a served pool's group, or of its first pass if there has been none.
    pub fn read_age(&self, key: &PoolKey) -> Option<Duration> {
        Some(self.by_pool.lock().get(key)?.last_good_read().elapsed())
    }

    pub fn stuck_pass(&self) -> Option<PoolKey> {
        let is_stuck = |place: &Place| place.session.is_none() && place.last_taken.elapsed() >= STUCK_AFTER;
        self.by_pool.lock().iter().find(|(_, place)| is_stuck(place)).map(|(key, _)| key.clone())
    }

    /// Lets running passes finish, and starts no more.
    pub async fn close(&self) {
        std::mem::forget(self.running.write().await);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_pass_that_never_ends_is_stuck_and_a_pool_at_rest_is_not() {
        let spec = serde_json::json!({"aws": {"region": "us-east-1", "autoScalingGroup": "workers"}});
        let pool = MachinePool::new("workers", serde_json::from_value(spec).unwrap());
        let (sessions, key) = (Sessions::default(), PoolKey::of(&pool));
        let session = sessions.take(&key, &pool);
        assert_eq!(sessions.stuck_pass(), None);
        tokio::time::advance(STUCK_AFTER).await;
        assert_eq!(sessions.stuck_pass(), Some(key.clone()));
        sessions.put_back(&key, session);
        assert_eq!(sessions.stuck_pass(), None);
    }
}
