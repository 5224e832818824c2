//! Lets a few jobs run at a time. Each needs a connection, and a thousand at once would take most of the
//! process's memory.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio::task::JoinSet;

pub struct Turns {
    free: Arc<Semaphore>,
    /// A job that takes longer is waiting for something slow. It goes on, but no longer keeps others waiting.
    longest: Duration,
    /// Ordinary jobs join the line for a turn one at a time, so a pressing one is never behind more than one.
    ordinary: Mutex<()>,
}

/// It ends when it is dropped, or its time is up.
#[derive(Default)]
pub struct Turn {
    _timer: JoinSet<()>,
}

impl Turns {
    pub fn new(at_once: usize, longest: Duration) -> Self {
        Self { free: Arc::new(Semaphore::new(at_once)), longest, ordinary: Mutex::default() }
    }

    pub async fn take(&self, is_pressing: bool) -> Turn {
        let _first_in_line = if is_pressing { None } else { Some(self.ordinary.lock().await) };
        let (permit, mut timer) = (self.free.clone().acquire_owned().await, JoinSet::new());
        let longest = self.longest;
        timer.spawn(async move {
            tokio::time::sleep(longest).await;
            drop(permit);
        });
        Turn { _timer: timer }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    const AT_ONCE: usize = 8;
    const LONGEST_TURN: Duration = Duration::from_millis(250);

    /// When a pass begins that comes after four full rounds of ordinary ones.
    async fn last_start(pass_takes: Duration, is_pressing: bool) -> Option<Duration> {
        let (turns, start) = (Turns::new(AT_ONCE, LONGEST_TURN), Instant::now());
        let pass = async |is_pressing| {
            let (_turn, began) = (turns.take(is_pressing).await, start.elapsed());
            sleep(pass_takes).await;
            began
        };
        join_all([false; AT_ONCE * 4].into_iter().chain([is_pressing]).map(pass)).await.pop()
    }

    #[tokio::test(start_paused = true)]
    async fn passes_wait_for_those_before_them_unless_those_hang_or_they_are_pressing() {
        assert_eq!(last_start(LONGEST_TURN / 2, false).await, Some(LONGEST_TURN * 2));
        assert_eq!(last_start(Duration::from_hours(1), false).await, Some(LONGEST_TURN * 4));
        assert_eq!(last_start(LONGEST_TURN / 2, true).await, Some(LONGEST_TURN / 2));
    }
}
