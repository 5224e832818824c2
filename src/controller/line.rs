//! The pools that wait for a pass. One that becomes pressing while it waits moves to the front.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::turns::{Turn, Turns};

pub(super) struct Line<Pool>(Mutex<HashMap<Pool, oneshot::Sender<()>>>);

impl<Pool: Clone + Eq + Hash> Line<Pool> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub async fn wait(&self, turns: &Turns, pool: &Pool, is_pressing: bool) -> Turn {
        if is_pressing {
            return turns.take(true).await;
        }
        let (place, moved) = oneshot::channel();
        self.0.lock().insert(pool.clone(), place);
        tokio::select! {
            turn = turns.take(false) => {
                self.0.lock().remove(pool);
                turn
            }
            _ = moved => turns.take(true).await,
        }
    }

    pub fn move_up(&self, pool: &Pool) {
        self.0.lock().remove(pool);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_pool_that_is_edited_while_it_waits_is_behind_no_more_than_one() {
        let (line, turns, order) =
            (Line::new(), Turns::new(1, Duration::from_hours(1)), Mutex::new(Vec::new()));
        let pass = async |pool| {
            let _turn = line.wait(&turns, &pool, false).await;
            order.lock().push(pool);
            sleep(Duration::from_secs(2)).await;
        };
        let edit = async {
            sleep(Duration::from_secs(1)).await;
            line.move_up(&4);
        };
        tokio::join!(join_all((0..5).map(pass)), edit);
        assert_eq!(*order.lock(), [0, 1, 4, 2, 3]);
    }
}
