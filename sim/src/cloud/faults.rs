//! Which requests a fault strikes.

use std::time::Instant;

use tokio::sync::watch;

use super::{Call, Fault};

/// Which requests a fault strikes. Each method narrows it: `Scope::writes().group(&workers).times(1)`.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    is_write: Option<bool>,
    operation: Option<String>,
    permission: Option<String>,
    pub(super) group: Option<String>,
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

    /// A cloud's own test of permissions leaves this one out too.
    pub fn permission(name: &str) -> Self {
        Self { permission: Some(name.to_owned()), ..Self::default() }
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
            && (self.permission.is_none() || self.permission == call.permission)
            && self.group.as_ref().is_none_or(|group| call.groups.contains(group))
            && (self.account.is_none() || self.account == call.account)
    }
}

/// A token bucket that holds one second's calls.
struct RateLimit {
    per_second: f64,
    tokens: f64,
    counted: Instant,
}

impl RateLimit {
    fn allows(&mut self, at: Instant) -> bool {
        let earned = at.saturating_duration_since(self.counted).as_secs_f64() * self.per_second;
        let tokens = (self.tokens + earned).min(self.per_second);
        (self.tokens, self.counted) = (if tokens >= 1.0 { tokens - 1.0 } else { tokens }, at);
        tokens >= 1.0
    }
}

#[derive(Default)]
pub(super) struct Faults {
    rate_limit: Option<RateLimit>,
    active: Vec<(Fault, Scope)>,
    cleared: watch::Sender<()>,
}

impl Faults {
    pub(super) fn add(&mut self, fault: Fault, scope: Scope) {
        self.active.push((fault, scope));
    }

    pub(super) fn limit_rate(&mut self, per_second: f64) {
        self.rate_limit = Some(RateLimit { per_second, tokens: per_second, counted: Instant::now() });
    }

    pub(super) fn clear(&mut self) {
        self.rate_limit = None;
        self.active.clear();
        self.cleared.send_replace(());
    }

    pub(super) fn on_clear(&self) -> watch::Receiver<()> {
        self.cleared.subscribe()
    }

    pub(super) fn withheld(&self) -> Vec<&str> {
        let forbidden = self.active.iter().filter(|(fault, _)| *fault == Fault::Forbidden);
        forbidden.filter_map(|(_, scope)| scope.permission.as_deref()).collect()
    }

    pub(super) fn strike(&mut self, call: &Call) -> Option<Fault> {
        if self.rate_limit.as_mut().is_some_and(|limit| !limit.allows(Instant::now())) {
            return Some(Fault::Throttle { retry_after: None });
        }
        let (fault, scope) = self.active.iter_mut().find(|(_, scope)| scope.covers(call))?;
        scope.times = scope.times.map(|times| times - 1);
        Some(*fault)
    }
}
