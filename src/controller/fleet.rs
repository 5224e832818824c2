//! What pools need to know of each other: who names which group, and who is draining how many Nodes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::drain_turns::DrainTurns;
use super::pool_key::{PoolKey, Waker};
use super::selector::PoolSelector;
use crate::api::MachinePool;
use crate::cluster::Unreadable;
use crate::model::MachineKey;
use crate::plan::{Drains, Rival};

pub struct Fleet {
    selector: PoolSelector,
    pub waker: Waker,
    /// Which pool a Node belongs to may have changed.
    pub membership_changed: Notify,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pools: HashMap<PoolKey, Entry>,
    by_claim: Index<String>,
    by_machine: Index<MachineKey>,
    drains: DrainTurns<PoolKey>,
    /// Pools one of whose Nodes has come or gone since their last pass.
    stirred: HashSet<PoolKey>,
    /// Pools one of whose Nodes has shown a notice since their last pass.
    warned: HashSet<PoolKey>,
}

struct Entry {
    rival: Rival,
    served: bool,
    claims: Vec<String>,
    words: String,
    /// Whether it is known which account the pool leads to.
    resolved: bool,
    machines: Vec<MachineKey>,
    unready: Vec<(MachineKey, String)>,
}

struct Index<K>(HashMap<K, Vec<PoolKey>>);

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Clone + Eq + Hash> Index<K> {
    fn add(&mut self, keys: &[K], pool: &PoolKey) {
        for key in keys {
            self.0.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1)).push(pool.clone());
        }
    }

    fn remove(&mut self, keys: &[K], pool: &PoolKey) {
        for key in keys {
            self.0.entry(key.clone()).and_modify(|pools| pools.retain(|other| other != pool));
            if self.0.get(key).is_some_and(Vec::is_empty) {
                self.0.remove(key);
            }
        }
    }

    fn pools<'k>(&self, keys: impl IntoIterator<Item = &'k K>) -> BTreeSet<PoolKey>
    where
        K: 'k,
    {
        keys.into_iter().filter_map(|key| self.0.get(key)).flatten().cloned().collect()
    }
}

/// The ways in which a pool is known to name its group. The same words under the same credentials are the
/// same group, even before anyone has looked it up.
fn claims(pool: &MachinePool) -> Vec<String> {
    let words = words(pool);
    let secret = pool.spec.credentials_ref.as_ref().map(|secret| (&pool.metadata.namespace, &secret.name));
    let mut claims = vec![format!("{words} {secret:?}")];
    if let Some(group) = pool.status.as_ref().and_then(|status| status.group.as_ref()) {
        claims.extend(group.ids.iter().cloned().chain([format!("{words} {}", group.account)]));
    }
    claims
}

fn words(pool: &MachinePool) -> String {
    let names = pool.spec.block.names();
    format!("{} {:?}", names.kind(), names.path())
}

impl Fleet {
    pub fn new(selector: PoolSelector, waker: Waker) -> Self {
        Self { selector, waker, membership_changed: Notify::new(), state: Mutex::default() }
    }

    pub fn serves(&self, pool: &impl ResourceExt) -> bool {
        self.selector.matches(pool.labels())
    }

    /// Notes a pool as it is now, and wakes the others that name its group if that matters to them.
    pub fn update(&self, key: &PoolKey, pool: &MachinePool) {
        let status = pool.status.as_ref();
        let unready = status.iter().flat_map(|status| &status.repair).flat_map(|repair| repair.unready());
        let entry = Entry {
            rival: Rival::of(pool),
            served: self.serves(pool),
            claims: claims(pool),
            words: words(pool),
            resolved: status.is_some_and(|status| status.group.is_some()),
            machines: pool.spec.provider_id_list.iter().flatten().map(|id| MachineKey::of(id)).collect(),
            unready: unready.map(|(id, zone)| (MachineKey::of(id), zone.to_owned())).collect(),
        };
        self.enter(key, entry, status.map_or(0, |status| status.moving_drains()));
    }

    /// Such a pool keeps its claim, and whatever else was last known of it.
    pub fn update_unreadable(&self, key: &PoolKey, pool: &Unreadable) {
        let group = pool.status.group.as_ref();
        let known = self.state.lock().pools.get(key).map(|known| known.claims.clone());
        let entry = Entry {
            rival: Rival::unreadable(&pool.metadata, group),
            served: self.selector.matches(pool.metadata.labels.as_ref().unwrap_or(&Default::default())),
            claims: known.or(group.map(|group| group.ids.clone())).unwrap_or_default(),
            words: String::new(),
            resolved: true,
            machines: Vec::new(),
            unready: Vec::new(),
        };
        self.enter(key, entry, 0);
    }

    fn enter(&self, key: &PoolKey, entry: Entry, drains: usize) {
        let mut state = self.state.lock();
        let old = state.take(key);
        if old.as_ref().is_none_or(|old| (&old.rival, &old.machines) != (&entry.rival, &entry.machines)) {
            self.membership_changed.notify_one();
        }
        if old.as_ref().is_none_or(|old| old.served != entry.served) {
            // Drains that a pool brings along count before its first pass.
            state.drains.note(key, Drains { moving: if entry.served { drains } else { 0 }, waiting: 0 });
        }
        if old.as_ref().is_none_or(|old| (&old.rival, &old.claims) != (&entry.rival, &entry.claims)) {
            self.wake_rivals(&state, entry.claims.iter().chain(old.iter().flat_map(|old| &old.claims)));
        }
        state.by_claim.add(&entry.claims, key);
        state.by_machine.add(&entry.machines, key);
        state.pools.insert(key.clone(), entry);
    }

    pub fn remove(&self, key: &PoolKey) {
        let mut state = self.state.lock();
        state.drains.note(key, Drains::default());
        self.membership_changed.notify_one();
        state.stirred.remove(key);
        state.warned.remove(key);
        if let Some(old) = state.take(key) {
            self.wake_rivals(&state, &old.claims);
        }
    }

    fn wake_rivals<'c>(&self, state: &State, claims: impl IntoIterator<Item = &'c String>) {
        state.by_claim.pools(claims).iter().for_each(|pool| self.waker.wake(pool));
    }

    pub fn wake_all(&self) {
        let state = self.state.lock();
        state.pools.iter().filter(|(_, entry)| entry.served).for_each(|(pool, _)| self.waker.wake(pool));
    }

    /// Wakes the pools that list a machine, and returns whether there are any.
    pub fn wake_pools_of(&self, machine: &MachineKey, came_or_went: bool) -> bool {
        let mut state = self.state.lock();
        let pools = state.by_machine.pools([machine]);
        pools.iter().for_each(|pool| self.waker.wake(pool));
        let listed = !pools.is_empty();
        state.stirred.extend(pools.into_iter().filter(|_| came_or_went));
        listed
    }

    pub fn warn_pools_of(&self, machine: &MachineKey) {
        let mut state = self.state.lock();
        let pools = state.by_machine.pools([machine]);
        state.warned.extend(pools);
    }

    pub fn is_warned(&self, key: &PoolKey) -> bool {
        self.state.lock().warned.contains(key)
    }

    pub fn heed_warning(&self, key: &PoolKey) {
        self.state.lock().warned.remove(key);
    }

    pub fn take_stirred(&self, key: &PoolKey) -> bool {
        self.state.lock().stirred.remove(key)
    }

    /// `ids` are the group's, which the pool's own status may not hold yet.
    pub fn rivals(&self, key: &PoolKey, ids: &[String]) -> Vec<Rival> {
        let state = self.state.lock();
        let Some(own) = state.pools.get(key) else { return Vec::new() };
        let others =
            state.by_claim.pools(own.claims.iter().chain(ids)).into_iter().filter(|other| other != key);
        let mut rivals: Vec<_> =
            others.filter_map(|other| Some(state.pools.get(&other)?.rival.clone())).collect();
        if own.rival.deleted {
            // The same words under credentials that do not work yet claim nothing, but may well be this group.
            let namesakes = state.pools.values().filter(|other| !other.resolved && other.words == own.words);
            rivals.extend(namesakes.map(|other| Rival { observes: true, ..other.rival.clone() }));
        }
        rivals
    }

    /// The pool that holds a machine's group, if it is one that this operator serves.
    pub fn holder_of(&self, machine: &MachineKey) -> Option<PoolKey> {
        let state = self.state.lock();
        let holds =
            |key: &PoolKey| state.pools.get(key).is_some_and(|entry| entry.served && entry.rival.holds);
        state.by_machine.pools([machine]).into_iter().find(holds)
    }

    /// The machines that served pools have on record as without a Ready Node, and their zones.
    pub fn unready(&self) -> Vec<(MachineKey, String)> {
        let state = self.state.lock();
        let holders = state.pools.values().filter(|entry| entry.served && entry.rival.holds);
        holders.flat_map(|entry| entry.unready.clone()).collect()
    }

    pub fn all(&self) -> Vec<PoolKey> {
        self.state.lock().pools.keys().cloned().collect()
    }

    pub fn drain_allowance(&self, key: &PoolKey, limit: usize) -> usize {
        self.state.lock().drains.allowance(key, limit)
    }

    pub fn set_drains(&self, key: &PoolKey, drains: Drains) {
        let mut state = self.state.lock();
        if state.pools.contains_key(key) {
            state.drains.note(key, drains);
        }
    }
}

impl State {
    fn take(&mut self, key: &PoolKey) -> Option<Entry> {
        let entry = self.pools.remove(key)?;
        self.by_claim.remove(&entry.claims, key);
        self.by_machine.remove(&entry.machines, key);
        Some(entry)
    }
}
