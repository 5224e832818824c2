//! Where notices from the queues wait, until their pool has them in its status.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::pool_key::{PoolKey, Waker};
use crate::api::MachinePool;
use crate::cloud::{QueueUrl, queue_region};
use crate::model::{Group, Lookup, Machine, Warning};
use crate::plan::{Seen, is_news};

pub(super) struct Inbox {
    /// For each region that has a queue, why that cannot be read.
    troubles: Mutex<HashMap<String, Option<String>>>,
    /// The pools that need a queue, and have been read.
    trays: Mutex<HashMap<PoolKey, Tray>>,
}

#[derive(Default)]
struct Tray {
    group: Option<Arc<Group>>,
    waiting: Vec<(Machine, Warning)>,
}

impl Inbox {
    pub fn new(queues: &[QueueUrl]) -> Self {
        let troubles = queues.iter().map(|queue| (queue.region.clone(), None)).collect();
        Self { troubles: Mutex::new(troubles), trays: Mutex::default() }
    }

    /// Learns a pool's machines from a pass, and hands that the pool's notices.
    pub fn collect(&self, key: &PoolKey, pool: &MachinePool, seen: &mut Seen) {
        let Some(region) = queue_region(&pool.spec) else { return self.forget(key) };
        seen.deafness = self.troubles.lock().get(region).cloned().unwrap_or_else(|| {
            Some(format!(
                "AWS sends notices only to a queue, and the operator has none for {region}. Give it one with \
                 --aws-interruption-queue, or set interruptions.spot and .maintenance to Ignore."
            ))
        });
        let Some(Ok(lookup)) = &seen.reading else { return };
        let mut trays = self.trays.lock();
        let tray = trays.entry(key.clone()).or_default();
        tray.group = if let Lookup::Found(group) = lookup { Some(group.clone()) } else { None };
        tray.waiting.retain(|(machine, warning)| is_news(pool, machine, *warning, seen.now));
        seen.warnings =
            tray.waiting.iter().map(|(machine, warning)| (machine.provider_id.key(), *warning)).collect();
    }

    pub fn has_notice(&self, key: &PoolKey) -> bool {
        self.trays.lock().get(key).is_some_and(|tray| !tray.waiting.is_empty())
    }

    pub fn forget(&self, key: &PoolKey) {
        self.trays.lock().remove(key);
    }

    /// Passes a notice on to those of the `pools` that have its machine. Returns whether it is still needed:
    /// until they have recorded it, or until every pool has been read if it seems to be a stranger's.
    pub fn deliver(
        &self,
        (name, warning): &(String, Warning),
        pools: &[(PoolKey, &MachinePool)],
        waker: &Waker,
    ) -> bool {
        let (mut trays, mut is_needed, mut is_known, mut is_unread) =
            (self.trays.lock(), false, false, false);
        for (key, pool) in pools {
            let Some(Tray { group, waiting }) = trays.get_mut(key) else {
                is_unread = true;
                continue;
            };
            let Some(machine) = group.iter().flat_map(|it| &it.machines).find(|it| it.name == *name) else {
                continue;
            };
            is_known = true;
            if is_news(pool, machine, *warning, Timestamp::now()) {
                is_needed = true;
                if !waiting.iter().any(|(other, its)| other.name == *name && its == warning) {
                    waiting.push((machine.clone(), *warning));
                    waker.wake(key);
                }
            }
        }
        is_needed || is_unread && !is_known
    }

    /// Returns whether that is news.
    pub fn set_trouble(&self, region: &str, trouble: Option<String>) -> bool {
        self.troubles.lock().insert(region.to_owned(), trouble.clone()) != Some(trouble)
    }
}
