//! Keeps one account's calls just under the rate at which the cloud throttles them, the most urgent first.
//!
//! There is no such rate until the cloud has refused a call. A write never waits, since the read that it rests on
//! would grow old: its pool waits for a [`Ticket`] instead, between passes.

mod rate;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, sleep, timeout};

use self::rate::Rate;
use crate::model::{Fault, FaultKind, Urgency};
use crate::turns::{Turn, Turns};

/// For a call that a pass is waiting on.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_mins(10);
/// Background reads get one call in so many, or status would go stale for as long as writes are waiting.
const BACKGROUND_SHARE: u32 = 8;
/// A turn that was not used at once must not come on top of later ones.
const TURN_LIFE: Duration = Duration::from_secs(15);
/// Whatever the cloud's rate. A read that is slow no longer counts, so those that hang delay the others little.
const READS_AT_ONCE: usize = 16;
const SLOW_READ: Duration = Duration::from_millis(500);

pub type Wake = Arc<dyn Fn() + Send + Sync>;

tokio::task_local! {
    /// The adapters make their calls with no word of the account or of who is waiting.
    static CALLER: (Arc<Throttle>, Rank);
}

/// From first to last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// It has had its turn.
    Admitted,
    InPass,
    Write(Urgency),
    Background,
}

pub struct Throttle {
    state: Mutex<State>,
    joined: Notify,
    connections: Turns,
}

impl Default for Throttle {
    fn default() -> Self {
        let (state, joined) = Default::default();
        Self { state, joined, connections: Turns::new(READS_AT_ONCE, SLOW_READ) }
    }
}

#[derive(Default)]
struct State {
    rate: Rate,
    /// The cloud's last refusal.
    fault: Option<Fault>,
    /// The cloud has said when to come back.
    paused_until: Option<Instant>,
    line: BTreeMap<(Rank, u64), Waiter>,
    joined_ever: u64,
    since_background: u32,
}

struct Waiter {
    call: oneshot::Sender<Instant>,
    /// For the holder of a [`Ticket`]. Anyone else is waiting inside a call.
    wake: Option<Wake>,
}

/// A place in the line, and then a turn.
#[derive(Default)]
pub enum Ticket {
    #[default]
    None,
    Waiting(Rank, oneshot::Receiver<Instant>),
    Called(Instant),
}

impl State {
    fn pause(&self) -> Option<Duration> {
        self.paused_until.map(|until| until - Instant::now()).filter(|left| !left.is_zero())
    }

    fn refusal(&self) -> Fault {
        let own = || Fault::new(FaultKind::Throttled { retry_after: None }, "the call had no turn");
        self.fault.clone().unwrap_or_else(own)
    }

    fn admits_at_once(&mut self) -> bool {
        self.line.is_empty() && self.pause().is_none() && self.rate.take().is_ok()
    }

    /// Returns how long the next in line has to wait, if there is one.
    fn call_those_due(&mut self) -> Option<Duration> {
        self.line.retain(|_, waiter| !waiter.call.is_closed());
        loop {
            let first = *self.line.first_key_value()?.0;
            if let Some(wait) = self.pause().or_else(|| self.rate.take().err()) {
                return Some(wait);
            }
            self.since_background += 1;
            let background = self.line.range((Rank::Background, 0)..).next().map(|(place, _)| *place);
            let next = background.filter(|_| self.since_background >= BACKGROUND_SHARE).unwrap_or(first);
            if next.0 == Rank::Background {
                self.since_background = 0;
            }
            let Waiter { call, wake } = self.line.remove(&next)?;
            call.send(Instant::now()).ok().and(wake).inspect(|wake| wake());
        }
    }
}

impl Throttle {
    /// Serves the line.
    pub async fn run(&self) {
        loop {
            let wait = self.state.lock().call_those_due();
            match wait {
                Some(wait) => sleep(wait).await,
                None => self.joined.notified().await,
            }
        }
    }

    /// Has every call in `calls` wait for its turn.
    pub fn pace<Calls: Future>(
        self: &Arc<Self>,
        rank: Rank,
        calls: Calls,
    ) -> impl Future<Output = Calls::Output> + use<Calls> {
        CALLER.scope((self.clone(), rank), calls)
    }

    /// Why the caller has no turn yet. `wake` is called once it has.
    pub fn ask(&self, ticket: &mut Ticket, rank: Rank, wake: &Wake) -> Result<(), Fault> {
        let mut state = self.state.lock();
        if let Ticket::Waiting(held, turn) = ticket {
            match turn.try_recv() {
                Ok(at) => *ticket = Ticket::Called(at),
                Err(_) if *held <= rank => return Err(state.refusal()),
                Err(_) => {}
            }
        }
        if matches!(*ticket, Ticket::Called(at) if at.elapsed() < TURN_LIFE && !state.rate.is_cut_since(at)) {
            return Ok(());
        }
        if state.admits_at_once() {
            *ticket = Ticket::Called(Instant::now());
            return Ok(());
        }
        *ticket = Ticket::Waiting(rank, self.join(&mut state, rank, Some(wake.clone())));
        Err(state.refusal())
    }

    fn join(&self, state: &mut State, rank: Rank, wake: Option<Wake>) -> oneshot::Receiver<Instant> {
        let (call, turn) = oneshot::channel();
        state.joined_ever += 1;
        state.line.insert((rank, state.joined_ever), Waiter { call, wake });
        self.joined.notify_one();
        turn
    }

    pub fn is_crowded(&self) -> bool {
        !self.state.lock().line.is_empty()
    }

    /// Why more background reads would only join those that wait.
    pub fn backlog(&self) -> Option<Fault> {
        let state = self.state.lock();
        let waits = state.line.range((Rank::Background, 0)..).any(|(_, waiter)| waiter.wake.is_none());
        (waits || state.pause().is_some()).then(|| state.refusal())
    }

    /// Returns when the call was let through.
    async fn admit(&self, rank: Rank) -> Result<Instant, Fault> {
        let turn = {
            let mut state = self.state.lock();
            if rank != Rank::Background && state.pause().is_some() {
                return Err(state.refusal());
            }
            if rank == Rank::Admitted || state.admits_at_once() {
                return Ok(Instant::now());
            }
            self.join(&mut state, rank, None)
        };
        let patience = if rank == Rank::Background { LONGEST_PAUSE } else { LONGEST_WAIT };
        timeout(patience, turn).await.ok().and_then(Result::ok).ok_or_else(|| self.state.lock().refusal())
    }

    fn note_answer(&self, admitted: Instant, fault: Option<&Fault>) {
        let mut state = self.state.lock();
        let Some(fault @ Fault { kind: FaultKind::Throttled { retry_after }, .. }) = fault else {
            return state.rate.note_served();
        };
        let until = retry_after.map(|pause| Instant::now() + pause.min(LONGEST_PAUSE));
        state.paused_until = state.paused_until.max(until);
        if !state.rate.is_cut_since(admitted) {
            state.rate.cut();
            state.fault = Some(fault.clone());
        }
    }
}

/// Makes one call, in its turn if it is part of what an account's throttle paces.
pub async fn in_turn<T>(call: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let Ok((throttle, rank)) = CALLER.try_get() else { return call.await };
    let admitted = throttle.admit(rank).await?;
    let _connection = match rank {
        Rank::Admitted => Turn::default(),
        _ => throttle.connections.take(rank != Rank::Background).await,
    };
    let result = call.await;
    throttle.note_answer(admitted, result.as_ref().err());
    result
}

/// Gives up on `calls` after a time. They go ahead in the line, or they might spend all of it there.
pub async fn within<T>(patience: Duration, calls: impl Future<Output = T>) -> Result<T, Elapsed> {
    let calls = Box::pin(timeout(patience, calls));
    match CALLER.try_get() {
        Ok((throttle, rank)) => throttle.pace(rank.min(Rank::InPass), calls).await,
        Err(_) => calls.await,
    }
}
