//! Between the watch of pools and their passes: which pools get one, and what is kept from one to the next.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use kube::runtime::controller::Action;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::Event;
use kube::{Resource, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::RwLock;
use tracing::Instrument;

use super::fleet::{PoolKey, Stored};
use super::live::{Link, Live};
use super::{Context, pass};
use crate::api::MachinePool;
use crate::backoff;
use crate::cluster::Error;
use crate::plan::Memory;

const LONGEST_RETRY: Duration = Duration::from_mins(1);

/// What is kept of a pool between its passes.
struct Session {
    uid: Option<String>,
    memory: Memory,
    link: Link,
    /// Passes in a row that the API server failed.
    failures: u32,
}

#[derive(Default)]
pub(super) struct Sessions {
    /// A session is taken out for the length of a pass. An empty entry marks its place.
    by_pool: Mutex<HashMap<PoolKey, Option<Session>>>,
    /// Every pass holds this for reading.
    running: RwLock<()>,
}

impl Sessions {
    fn take(&self, key: &PoolKey, pool: &MachinePool) -> Session {
        let kept = self.by_pool.lock().insert(key.clone(), None).flatten();
        let new = || Session {
            uid: pool.uid(),
            memory: Memory::new(Timestamp::now()),
            link: Link::default(),
            failures: 0,
        };
        kept.filter(|session| session.uid == pool.metadata.uid).unwrap_or_else(new)
    }

    /// Unless the pool went away during the pass.
    fn put_back(&self, key: &PoolKey, session: Session) {
        if let Some(place) = self.by_pool.lock().get_mut(key) {
            *place = Some(session);
        }
    }

    fn end(&self, key: &PoolKey) {
        self.by_pool.lock().remove(key);
    }

    /// Lets running passes finish, and starts no more.
    pub async fn close(&self) {
        std::mem::forget(self.running.write().await);
    }
}

pub(super) async fn reconcile(stored: Arc<Stored>, context: Arc<Context>) -> Result<Action, Infallible> {
    let _running = context.sessions.running.read().await;
    let key = PoolKey::of(&*stored);
    let Some(pool) = stored.0.as_ref().ok().filter(|pool| context.fleet.serves(*pool)) else {
        context.sessions.end(&key);
        return Ok(Action::await_change());
    };
    let mut session = context.sessions.take(&key, pool);
    let wait =
        run(pool, &key, &mut session, &context).instrument(tracing::info_span!("pass", pool = %key)).await;
    context.sessions.put_back(&key, session);

    // Nothing tells when a Secret is rotated, so it is read again at the pace of the poll.
    let secret = pool.spec.credentials_ref.as_ref().map(|_| context.settings.poll_interval);
    Ok(wait.into_iter().chain(secret).min().map_or_else(Action::await_change, Action::requeue))
}

async fn run(
    pool: &MachinePool,
    key: &PoolKey,
    session: &mut Session,
    context: &Context,
) -> Option<Duration> {
    if session.link.has_written_after(pool) {
        // The watch is about to deliver our own write, and another pass with it.
        return None;
    }
    let mut world = Live { context, key, link: &mut session.link };
    match pass::run(pool, &mut world, &mut session.memory).await {
        Ok(look_again) => {
            session.failures = 0;
            look_again
        }
        Err(error) => {
            match error {
                Error::Conflict(_) | Error::NotFound(_) => tracing::debug!("{error}"),
                Error::Refused { .. } | Error::Unreachable { .. } => tracing::warn!("{error}"),
            }
            session.failures += 1;
            Some(backoff::delay(session.failures, LONGEST_RETRY))
        }
    }
}

/// Feeds the store that passes read from and the fleet's index, in one order, and asks for the passes.
pub(super) async fn follow_pools(context: &Context, mut store: Writer<Stored>) {
    let Context { fleet, sessions, .. } = context;
    let mut events = pin!(context.cluster.watch_pools(context.settings.namespace.as_deref()));
    let mut listed = HashSet::new();
    let forget = |key: &PoolKey| {
        fleet.remove(key);
        sessions.end(key);
    };
    while let Some(event) = events.next().await {
        let event = event.modify(|stored| stored.0.iter_mut().for_each(MachinePool::shed_unread_ownership));
        store.apply_watcher_event(&event);
        match &event {
            Event::Init => listed.clear(),
            Event::InitApply(stored) => drop(listed.insert(note(context, stored))),
            Event::InitDone => {
                fleet.finish_listing(&std::mem::take(&mut listed)).iter().for_each(forget);
                fleet.wake_all();
            }
            Event::Apply(stored) => fleet.waker.wake(&note(context, stored)),
            Event::Delete(stored) => forget(&PoolKey::of(stored)),
        }
    }
}

/// A pool that cannot be decoded keeps whatever claim it was last known to have.
fn note(context: &Context, stored: &Stored) -> PoolKey {
    let key = PoolKey::of(stored);
    match &stored.0 {
        Ok(pool) => context.fleet.update(&key, pool),
        Err(invalid) if context.fleet.serves(stored) => {
            let message = format!("The operator cannot read this pool, and leaves it alone: {invalid}");
            tracing::warn!(pool = %key, "{message}");
            context.cluster.publish(stored.object_ref(&()), true, "Unreadable", &message);
            context.fleet.set_drains(&key, 0);
        }
        Err(_) => {}
    }
    key
}
