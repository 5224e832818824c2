//! Faults, and the requests that they strike.

use std::time::Duration;

use tokio::sync::watch;

use super::{Call, Group};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// `retry_after` is sent where the cloud has a way to say it.
    Throttle {
        retry_after: Option<Duration>,
    },
    BadCredentials,
    ExpiredCredentials,
    Forbidden,
    ServerError,
    /// No answer and no effect.
    Hang,
    /// The connection closes with no effect.
    DropConnection,
    /// The request takes effect, and then the connection closes.
    LostReply,
    /// A success whose body is nonsense.
    Garbage,
    EndlessBody,
    /// Every page of a listing promises another.
    EndlessPages,
}

/// Which requests a fault strikes. Each method narrows it: `Scope::writes().group(&workers).times(1)`.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    is_write: Option<bool>,
    operation: Option<String>,
    group: Option<String>,
    account: Option<String>,
    times: Option<u32>,
}

impl Scope {
    pub fn all() -> Self {
        Self::default()
    }

    pub fn reads() -> Self {
        Self { is_write: Some(false), ..Self::default() }
    }

    pub fn writes() -> Self {
        Self { is_write: Some(true), ..Self::default() }
    }

    pub fn operation(name: &str) -> Self {
        Self { operation: Some(name.to_owned()), ..Self::default() }
    }

    /// Requests that name this group, alone or in a batch.
    pub fn group(self, group: &Group) -> Self {
        Self { group: Some(group.name().to_owned()), ..self.account(group.account()) }
    }

    pub fn account(self, account: &str) -> Self {
        Self { account: Some(account.to_owned()), ..self }
    }

    pub fn times(self, times: u32) -> Self {
        Self { times: Some(times), ..self }
    }

    fn covers(&self, call: &Call) -> bool {
        self.times != Some(0)
            && self.is_write.is_none_or(|is_write| is_write == call.is_write)
            && self.operation.as_ref().is_none_or(|operation| *operation == call.operation)
            && self.group.as_ref().is_none_or(|group| call.groups.contains(group))
            && (self.account.is_none() || self.account == call.account)
    }
}

#[derive(Default)]
pub(super) struct Faults {
    active: Vec<(Fault, Scope)>,
    cleared: watch::Sender<()>,
}

impl Faults {
    pub(super) fn add(&mut self, fault: Fault, scope: Scope) {
        self.active.push((fault, scope));
    }

    pub(super) fn clear(&mut self) {
        self.active.clear();
        self.cleared.send_replace(());
    }

    pub(super) fn on_clear(&self) -> watch::Receiver<()> {
        self.cleared.subscribe()
    }

    pub(super) fn strike(&mut self, call: &Call) -> Option<Fault> {
        let (fault, scope) = self.active.iter_mut().find(|(_, scope)| scope.covers(call))?;
        scope.times = scope.times.map(|times| times - 1);
        Some(*fault)
    }
}
