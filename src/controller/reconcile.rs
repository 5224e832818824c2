//! Between the watch of pools and their passes: which pools get one, and when.

use std::collections::HashSet;
use std::future::ready;
use std::pin::pin;
use std::time::Duration;

use futures::{Stream, StreamExt};
use jiff::Timestamp;
use kube::Resource;
use kube::runtime::reflector::Store;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::Event;
use tokio::time::Instant;
use tracing::Instrument;

use super::context::Context;
use super::live::Live;
use super::pool_key::PoolKey;
use super::sessions::Session;
use super::{pass, scheduler};
use crate::api::MachinePool;
use crate::cluster::{Error, Stored, Unreadable};
use crate::turns::Turn;
use crate::{backoff, metrics, plan};

const LONGEST_RETRY: Duration = Duration::from_mins(1);

pub(super) async fn give_passes(
    context: &Context,
    pools: &Store<Stored>,
    wakes: impl Stream<Item = PoolKey>,
) {
    // Every pool is woken when the tenure begins.
    let wakes = wakes.filter(|_| ready(context.tenure.has_begun()));
    let visit = async |key: &PoolKey, turn| visit(key, pools, context, turn).await;
    scheduler::run(wakes, &context.turns, |key| is_pressing(key, pools, context), visit).await;
}

/// Someone is waiting to see an edit take effect, or the cloud is about to end a machine.
fn is_pressing(key: &PoolKey, pools: &Store<Stored>, context: &Context) -> bool {
    let is_pressing = |pool: &MachinePool| pool.was_edited() || context.is_interrupted(pool);
    context.fleet.is_warned(key) || key.find(pools).is_some_and(|it| it.0.as_ref().is_ok_and(is_pressing))
}

/// Returns when to come again.
async fn visit(key: &PoolKey, pools: &Store<Stored>, context: &Context, turn: Turn) -> Option<Duration> {
    let _running = context.sessions.admit().await;
    context.fleet.heed_warning(key);
    let stored = key.find(pools)?;
    let Some(pool) = stored.0.as_ref().ok().filter(|pool| context.fleet.serves(*pool)) else {
        context.sessions.end(key);
        context.fleet.set_drains(key, Default::default());
        let unreadable = stored.0.as_ref().err().filter(|_| context.fleet.serves(&*stored))?;
        let failure = report_unreadable(context, &stored, unreadable).await.err()?;
        tracing::warn!(pool = %key, "{failure}");
        return Some(LONGEST_RETRY);
    };
    let (mut session, begun) = (context.sessions.take(key, pool), Instant::now());
    let wait = run(pool, key, &mut session, context, turn)
        .instrument(tracing::info_span!("pass", pool = %key))
        .await;
    context.sessions.put_back(key, session);
    metrics::time_pass(begun.elapsed());

    // Nothing tells when a Secret is rotated, so it is read again at the pace of the poll.
    let secret = pool.spec.credentials_ref.as_ref().map(|_| context.settings.poll_interval);
    wait.into_iter().chain(secret).min()
}

async fn run(
    pool: &MachinePool,
    key: &PoolKey,
    session: &mut Session,
    context: &Context,
    turn: Turn,
) -> Option<Duration> {
    if let Some(patience) = session.link.awaits_own_write(pool) {
        // The watch is about to deliver it, and another pass with it.
        return Some(patience);
    }
    let mut world = Live::new(context, key, &mut session.link, turn);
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
        context.inbox.forget(key);
        sessions.end(key);
    };
    while let Some(event) = events.next().await {
        let event = event.modify(|stored| stored.0.iter_mut().for_each(MachinePool::shed_unread_ownership));
        store.apply_watcher_event(&event);
        match &event {
            Event::Init => listed.clear(),
            Event::InitApply(stored) => drop(listed.insert(note(context, stored))),
            Event::InitDone => {
                let listed = std::mem::take(&mut listed);
                fleet.all().iter().filter(|pool| !listed.contains(*pool)).for_each(forget);
                let _already = context.pools_listed.set(());
                fleet.wake_all();
            }
            Event::Apply(stored) => fleet.waker.wake(&note(context, stored)),
            Event::Delete(stored) => forget(&PoolKey::of(stored)),
        }
    }
}

fn note(context: &Context, stored: &Stored) -> PoolKey {
    let key = PoolKey::of(stored);
    match &stored.0 {
        Ok(pool) => context.fleet.update(&key, pool),
        Err(unreadable) => context.fleet.update_unreadable(&key, unreadable),
    }
    key
}

async fn report_unreadable(context: &Context, stored: &Stored, pool: &Unreadable) -> Result<(), Error> {
    let status =
        plan::unreadable(&pool.status, pool.metadata.generation, &pool.to_string(), Timestamp::now());
    if let Some(ready) = status.condition("Ready").filter(|_| status.conditions != pool.status.conditions) {
        context.tenure.write(context.cluster.report_unreadable(pool, &status)).await?;
        tracing::warn!(pool = %PoolKey::of(stored), "{}", ready.message);
        context.cluster.publish(stored.object_ref(&()), true, &ready.reason, &ready.message);
    }
    Ok(())
}
