//! Small listings that a watch keeps current, so that a drain which waits need not ask again and again.
//!
//! A mirror only saves requests. When its watch ends or is refused, the caller lists anew.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::StreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::{Api, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

/// The longest that a silent watch can hold up a drain.
const LIFE: Duration = Duration::from_mins(3);
/// The permission to watch may be withheld.
const RETRY: Duration = Duration::from_secs(30);

pub type Wake = Arc<dyn Fn() + Send + Sync>;
/// By namespace and name, which is the API server's order.
type Objects<K> = Mutex<BTreeMap<(Option<String>, String), Arc<K>>>;

pub(super) struct Listing<K> {
    pub objects: Vec<Arc<K>>,
    pub params: ListParams,
    pub version: String,
}

pub(super) struct Mirrors<K>(HashMap<String, Mirror<K>>);

struct Mirror<K> {
    /// They last as long as the watch.
    objects: Weak<Objects<K>>,
    begun: Instant,
    _watch: JoinSet<()>,
}

impl<K> Default for Mirrors<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Resource + Clone + DeserializeOwned + Debug + Send + Sync + 'static> Mirrors<K> {
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn get(&self, key: &str) -> Option<Vec<Arc<K>>> {
        Some(self.0.get(key)?.objects.upgrade()?.lock().values().cloned().collect())
    }

    pub fn keep_only(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.0.retain(|key, _| is_wanted(key));
    }

    /// Goes on from a live listing. A watch that has fallen behind it is replaced.
    pub fn follow(&mut self, key: &str, api: Api<K>, listing: &Listing<K>, wake: &Wake) {
        let versions = |objects: &[Arc<K>]| {
            objects.iter().map(|it| (it.uid(), it.resource_version())).collect::<BTreeMap<_, _>>()
        };
        let is_kept = match self.get(key) {
            Some(mirrored) => versions(&mirrored) == versions(&listing.objects),
            None => self.0.get(key).is_some_and(|ended| ended.begun.elapsed() < RETRY),
        };
        if is_kept {
            return;
        }
        let objects =
            Arc::new(Mutex::new(listing.objects.iter().map(|it| (name(&**it), it.clone())).collect()));
        let params =
            WatchParams { field_selector: listing.params.field_selector.clone(), ..WatchParams::default() };
        let (weak, mut watch) = (Arc::downgrade(&objects), JoinSet::new());
        let changes = apply_changes(api, params, listing.version.clone(), objects, wake.clone());
        watch.spawn(async { _ = timeout(LIFE, changes).await });
        self.0.insert(key.to_owned(), Mirror { objects: weak, begun: Instant::now(), _watch: watch });
    }
}

fn name(object: &impl Resource) -> (Option<String>, String) {
    (object.namespace(), object.name_any())
}

async fn apply_changes<K>(
    api: Api<K>,
    params: WatchParams,
    version: String,
    objects: Arc<Objects<K>>,
    wake: Wake,
) where
    K: Resource + Clone + DeserializeOwned + Debug,
{
    let events = match api.watch(&params, &version).await {
        Ok(events) => events,
        Err(error) => return tracing::debug!(%error, "a drain polls what it cannot watch"),
    };
    let mut events = pin!(events);
    loop {
        match events.next().await {
            Some(Ok(WatchEvent::Added(mut object) | WatchEvent::Modified(mut object))) => {
                object.meta_mut().managed_fields = None;
                objects.lock().insert(name(&object), Arc::new(object))
            }
            Some(Ok(WatchEvent::Deleted(object))) => objects.lock().remove(&name(&object)),
            Some(Ok(WatchEvent::Bookmark(_))) => continue,
            Some(Ok(WatchEvent::Error(_)) | Err(_)) | None => return,
        };
        wake();
    }
}
