//! Lets a few passes run at a time. Each needs a connection to the API server, and a thousand at once
//! would take most of the process's memory.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio::task::JoinSet;

const AT_ONCE: usize = 8;
/// A pass that takes longer is waiting for something slow. It goes on, but no longer keeps others waiting.
const LONGEST_TURN: Duration = Duration::from_millis(250);

pub(super) struct Turns {
    free: Arc<Semaphore>,
    /// Ordinary passes join the line for a turn one at a time, so a pressing one is never behind more than one.
    ordinary: Mutex<()>,
}

/// It ends when it is dropped, or its time is up.
#[derive(Default)]
pub(super) struct Turn {
    _timer: JoinSet<()>,
}

impl Default for Turns {
    fn default() -> Self {
        Self { free: Arc::new(Semaphore::new(AT_ONCE)), ordinary: Mutex::default() }
    }
}

impl Turns {
    pub async fn take(&self, is_pressing: bool) -> Turn {
        let _first_in_line = if is_pressing { None } else { Some(self.ordinary.lock().await) };
        let (permit, mut timer) = (self.free.clone().acquire_owned().await, JoinSet::new());
        timer.spawn(async move {
            tokio::time::sleep(LONGEST_TURN).await;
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

    /// When a pass begins that comes after four full rounds of ordinary ones.
    async fn last_start(pass_takes: Duration, is_pressing: bool) -> Option<Duration> {
        let (turns, start) = (Turns::default(), Instant::now());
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
