//! All that a cloud knows, behind one lock, and what it asks of the fronts that share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::Router;
use axum::http::Extensions;
use axum::response::Response;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::accounts::Accounts;
use super::faults::Faults;
use super::state::Layout;
use super::{Call, Fault, GroupKey, GroupSpec, GroupState, Identity, Key, Kind, Machine, Notice};

pub(crate) struct World {
    /// Absent and deleted groups are here too, so that their handles keep working.
    pub groups: BTreeMap<GroupKey, GroupState>,
    pub accounts: Accounts,
    /// What only one front knows and is no part of a group, by type.
    pub native: Extensions,
    pub(super) calls: Vec<Call>,
    pub(super) faults: Faults,
    pub(super) page_size: Option<usize>,
    fronts: Fronts,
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

    /// The permissions that callers lack. They have all others.
    pub(crate) fn withheld(&self) -> Vec<&str> {
        self.faults.withheld()
    }

    /// The place of a group, for a request that creates it.
    pub(crate) fn entry(&mut self, key: GroupKey) -> &mut GroupState {
        let front = self.front(key.kind);
        self.groups.entry(key).or_insert_with_key(|key| absent(front, key.clone(), &GroupSpec::default()))
    }

    pub(super) fn declare(&mut self, key: GroupKey, spec: &GroupSpec) {
        self.groups.insert(key.clone(), absent(self.front(key.kind), key, spec));
    }

    pub(super) fn front(&self, kind: Kind) -> &'static dyn Front {
        (self.fronts)(kind)
    }
}

fn absent(front: &'static dyn Front, key: GroupKey, spec: &GroupSpec) -> GroupState {
    let zones = (0..spec.zones).map(|index| front.zone(&key.region, index)).collect();
    let layout = Layout {
        has_target_per_zone: front.has_target_per_zone(),
        name_machine: Arc::new(|group, zone| front.name_machine(group, zone)),
    };
    GroupState::absent(key, spec, zones, layout)
}

/// The world, as shared by the handles, the fronts and the kubelet.
pub(crate) struct Core {
    world: Mutex<World>,
    changed: watch::Sender<()>,
}

impl Core {
    pub(super) fn new(fronts: Fronts) -> Self {
        let world = World {
            groups: BTreeMap::new(),
            accounts: Accounts::default(),
            native: Extensions::new(),
            calls: Vec::new(),
            faults: Faults::default(),
            page_size: None,
            fronts,
        };
        Self { world: Mutex::new(world), changed: watch::Sender::default() }
    }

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
        let mut world = self.lock();
        let front = world.fronts;
        for group in world.writable() {
            front(group.key.kind).advance(group, now);
            if group.converge(now) {
                self.announce();
            }
        }
    }
}

pub(super) type Fronts = fn(Kind) -> &'static dyn Front;

/// What a front adds to a cloud.
pub(crate) struct Mount {
    /// Merged with those of the other fronts, on the cloud's one listener.
    pub routes: Router,
    /// Endpoints and explicit credentials, in the variables that the cloud's clients read.
    pub env: BTreeMap<String, String>,
}

/// One cloud's wire protocol and habits.
pub(crate) trait Front: Sync {
    /// Called once for each cloud, which listens at `url`. Handlers answer through [`Core::serve`].
    /// A front that needs a listener of its own runs it in `tasks`.
    fn mount(&self, core: &Arc<Core>, url: &str, key: &Key, tasks: &mut JoinSet<()>) -> Result<Mount>;

    fn secret_data(&self, key: &Key) -> BTreeMap<String, String>;

    fn spec_block(&self, group: &GroupState) -> Value;

    fn default_region(&self) -> &'static str;

    fn zone(&self, region: &str, index: u8) -> String;

    /// Names a machine that is being launched. No two Nodes of any cloud may share a name.
    fn name_machine(&self, group: &mut GroupState, zone: &str) -> Identity;

    /// The cloud's own error for throttling, bad or expired credentials, a missing permission or a
    /// server error. The core plays the other faults.
    fn spell(&self, fault: Fault, call: &Call) -> Response;

    /// For a cloud that pushes its notices.
    fn announce(&self, _world: &mut World, _machine: &Machine, _notice: Notice) {}

    fn has_clusters(&self) -> bool {
        false
    }

    /// Whether a group is made of one smaller group for each zone.
    fn has_target_per_zone(&self) -> bool {
        false
    }

    /// Moves long-running operations along, on every tick of the clock.
    fn advance(&self, _group: &mut GroupState, _now: Instant) {}
}
