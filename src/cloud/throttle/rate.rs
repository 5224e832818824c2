//! The rate of calls that a cloud has shown it will take: cut when it refuses, and rising again with time.

use std::collections::VecDeque;
use std::time::Duration;

use ratelimit::{Clock, Ratelimiter, TryWaitError};
use tokio::time::Instant;

const SECOND: Duration = Duration::from_secs(1);
/// What is left after a refusal. The rest is room for the autoscalers that share the cloud's limit.
const CUT: f64 = 0.7;
/// The rate stays down for this long, so that the cloud's own allowance fills again.
const REST: Duration = Duration::from_secs(10);
/// In calls a second, for each second after that.
const RISE: f64 = 0.1;
/// A refusal among a few calls says that others are busy, and little about the limit.
const LOWEST_GUESS: usize = 2;
/// Enough for one group's read.
const BURST: u64 = 4;
const MEMORY: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct Rate {
    /// When each call of the last second was served.
    served: VecDeque<Instant>,
    limit: Option<Limit>,
}

struct Limit {
    since: Instant,
    /// In calls a second.
    first: f64,
    bucket: Ratelimiter<Since>,
}

struct Since(Instant);

impl Clock for Since {
    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }
}

impl Limit {
    fn now(&self) -> f64 {
        self.first + RISE * self.since.elapsed().saturating_sub(REST).as_secs_f64()
    }
}

impl Rate {
    pub fn note_served(&mut self) {
        self.served.retain(|at| at.elapsed() < SECOND);
        self.served.push_back(Instant::now());
    }

    /// Calls that were let through before the last cut belong to the burst that caused it.
    pub fn is_cut_since(&self, admitted: Instant) -> bool {
        self.limit.as_ref().is_some_and(|limit| admitted < limit.since)
    }

    pub fn cut(&mut self) {
        let taken = self.served.iter().filter(|at| at.elapsed() < SECOND).count().max(LOWEST_GUESS) as f64;
        let first = CUT * self.limit.as_ref().map_or(taken, |limit| limit.now().min(taken));
        let since = Instant::now();
        let bucket = Ratelimiter::with_clock(1, Since(since));
        bucket.set_max_tokens(BURST);
        self.limit = Some(Limit { since, first, bucket });
    }

    /// Takes one call's share, or says how long that will take to come.
    pub fn take(&mut self) -> Result<(), Duration> {
        self.limit.take_if(|limit| limit.since.elapsed() >= MEMORY);
        let Some(limit) = &self.limit else { return Ok(()) };
        limit.bucket.set_period(SECOND.div_f64(limit.now()));
        limit.bucket.try_wait().map_err(|error| match error {
            TryWaitError::Insufficient(wait) => wait,
            _ => SECOND,
        })
    }
}
