//! The reads that writes rest on. One goes out at once, and those of pools that move together share their calls.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::sync::mpsc::UnboundedReceiver;

use super::budget::Budget;
use super::throttle::{Rank, Throttle};
use super::{Cloud, Query};

/// Rounds begin at once while the [`Budget`] lasts, and then at this pace.
const BURST: u32 = 6;
const PACE: Duration = Duration::from_millis(250);
/// While calls are scarce, a round waits for the pools whose turn comes next.
const GATHERING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum Company {
    Shared,
    /// No other group's calls come between its own and the write.
    Alone,
}

/// Rounds overlap: one that hangs delays no other.
pub async fn serve(cloud: &dyn Cloud, throttle: &Arc<Throttle>, queries: UnboundedReceiver<Query>) {
    let budget = &Budget::new(BURST, PACE);
    let rounds = stream::unfold(queries, |mut queries| async move {
        let mut round = vec![queries.recv().await?];
        budget.take_in_turn().await;
        if throttle.is_crowded() {
            tokio::time::sleep(GATHERING).await;
        }
        round.extend(std::iter::from_fn(|| queries.try_recv().ok()));
        Some((round, queries))
    });
    rounds.for_each_concurrent(None, |round| throttle.pace(Rank::InPass, cloud.describe(round))).await;
}
