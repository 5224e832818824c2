//! Keeps calls inside a cloud's rate limit, which autoscalers and other tools draw on too.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::model::{Fault, FaultKind};

/// A token bucket. Background reads leave its last third alone, for the calls that a pool is waiting on.
pub struct Budget {
    burst: u32,
    refill: Duration,
    /// When the bucket will be full again, if no more is taken.
    full_at: Mutex<Instant>,
}

impl Budget {
    /// Allows `burst` calls at once, and one more after each `refill`.
    pub fn new(burst: u32, refill: Duration) -> Self {
        Self { burst, refill, full_at: Mutex::new(Instant::now()) }
    }

    /// Waits for a token.
    pub async fn take_in_turn(&self) {
        while let Err(wait) = self.take_within(self.burst - self.burst / 3) {
            tokio::time::sleep(wait).await;
        }
    }

    /// Takes a token or fails at once, for a call that is made inside a pass.
    pub fn take_now(&self) -> Result<(), Fault> {
        let spent = |_| Fault::new(FaultKind::Busy, "the operator is keeping within the cloud's rate limit");
        self.take_within(self.burst).map_err(spent)
    }

    fn take_within(&self, tokens: u32) -> Result<(), Duration> {
        let (now, mut full_at) = (Instant::now(), self.full_at.lock());
        let after = (*full_at).max(now) + self.refill;
        let wait = (after - now).saturating_sub(self.refill * tokens);
        if !wait.is_zero() {
            return Err(wait);
        }
        *full_at = after;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn background_reads_slow_to_the_refill_and_leave_a_reserve() {
        let (budget, start) = (Budget::new(30, Duration::from_secs(2)), Instant::now());
        for _ in 0..25 {
            budget.take_in_turn().await;
        }
        assert_eq!(start.elapsed(), Duration::from_secs(10));
        assert_eq!((0..30).filter(|_| budget.take_now().is_ok()).count(), 10);
    }
}
