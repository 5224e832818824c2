//! What earlier reads found, kept to save calls.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// The latest value under each key, for a limited time.
pub struct Memory<T> {
    lifetime: Duration,
    entries: Mutex<HashMap<String, (Instant, Arc<T>)>>,
}

impl<T> Memory<T> {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, entries: Mutex::default() }
    }

    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        let entries = self.entries.lock();
        entries.get(key).filter(|(begun, _)| begun.elapsed() < self.lifetime).map(|(_, value)| value.clone())
    }

    /// Reads overlap, so the one that began last counts, and not the one that ended last.
    pub fn put(&self, key: String, begun: Instant, value: Arc<T>) {
        let mut entries = self.entries.lock();
        entries.retain(|_, (begun, _)| begun.elapsed() < self.lifetime);
        if entries.get(&key).is_none_or(|(known, _)| *known <= begun) {
            entries.insert(key, (begun, value));
        }
    }
}
