//! All that a cloud knows, behind one lock.

use std::collections::BTreeMap;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use super::accounts::Accounts;
use super::faults::Faults;
use super::{Call, GroupKey, GroupState};

#[derive(Default)]
pub(crate) struct World {
    /// Absent and deleted groups are here too, so that their handles keep working.
    pub groups: BTreeMap<GroupKey, GroupState>,
    pub accounts: Accounts,
    pub(super) calls: Vec<Call>,
    pub(super) faults: Faults,
    pub(super) page_size: Option<usize>,
}

impl World {
    /// The groups as a read sees them: some hidden, some stale.
    pub(crate) fn readable(&self) -> impl Iterator<Item = &GroupState> {
        let listed = self.groups.values().filter(|group| !group.knobs.hidden);
        listed.map(|group| group.frozen.as_deref().unwrap_or(group)).filter(|group| group.exists())
    }

    /// The groups as a write finds them.
    pub(crate) fn writable(&mut self) -> impl Iterator<Item = &mut GroupState> {
        self.groups.values_mut().filter(|group| group.exists())
    }

    /// The place of a group, for a request that creates it.
    pub(crate) fn entry(&mut self, key: GroupKey) -> &mut GroupState {
        self.groups.entry(key).or_insert_with_key(|key| GroupState::absent(key.clone(), &Default::default()))
    }
}

/// The world, as shared by the handles, the fronts and the kubelet.
#[derive(Default)]
pub(crate) struct Core {
    world: Mutex<World>,
    changed: watch::Sender<()>,
}

impl Core {
    pub(crate) fn lock(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }

    /// Wakes whenever a machine may have come or gone.
    pub(crate) fn on_change(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub(crate) fn announce(&self) {
        self.changed.send_replace(());
    }

    pub(super) fn advance(&self) {
        let now = Instant::now();
        for group in self.lock().writable() {
            group.key.kind.front().advance(group, now);
            if group.converge(now) {
                self.announce();
            }
        }
    }
}
