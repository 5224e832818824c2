//! Reads the queues of notices. A message is deleted only once nothing would be lost with it.

use std::convert::Infallible;
use std::time::Duration;

use futures::future::join_all;
use kube::runtime::reflector::Store;
use tokio::time::{Instant, sleep};

use super::context::Context;
use super::pool_key::PoolKey;
use crate::backoff;
use crate::cloud::{Letter, Queue, QueueUrl, queue_region};
use crate::cluster::Stored;
use crate::model::{Fault, MachineKey, Warning};

/// Well within the time that a call may take.
const LONG_POLL: Duration = Duration::from_secs(10);
const SHORT_POLL: Duration = Duration::from_secs(1);
/// A Spot machine has two minutes.
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const TOLERATED_FAILURES: u32 = 2;

pub(super) async fn run(context: &Context, pools: &Store<Stored>) -> Infallible {
    let queues = context.settings.aws_interruption_queues.iter().filter(|_| !context.settings.read_only);
    join_all(queues.map(|url| Reader { context, pools, url, queue: None, kept: Vec::new() }.run())).await;
    std::future::pending().await
}

struct Reader<'a> {
    context: &'a Context,
    pools: &'a Store<Stored>,
    url: &'a QueueUrl,
    queue: Option<Queue>,
    /// The messages that are still needed, each with the time at which it came.
    kept: Vec<(Letter, Instant)>,
}

impl Reader<'_> {
    async fn run(mut self) -> Infallible {
        let (context, region, mut failures) = (self.context, &self.url.region, 0);
        loop {
            if !context.tenure.is_current() {
                sleep(SHORT_POLL / 4).await;
                continue;
            }
            let fault = Box::pin(self.read(failures > 0)).await.err();
            failures = if fault.is_some() { failures + 1 } else { 0 };
            let trouble = fault.filter(|_| failures > TOLERATED_FAILURES).map(|fault| {
                format!("The queue of notices for {region} cannot be read: {}", fault.finding().message)
            });
            if context.inbox.set_trouble(region, trouble.clone()) {
                trouble.inspect(|trouble| tracing::warn!("{trouble}"));
                context.fleet.wake_all();
            }
            if failures > 0 {
                sleep(backoff::delay(failures, LONGEST_RETRY)).await;
            }
        }
    }

    async fn read(&mut self, has_failed: bool) -> Result<(), Fault> {
        let queue = match &mut self.queue {
            Some(queue) => queue,
            none => none.insert(Queue::open(self.url).await?),
        };
        let wait = if self.kept.is_empty() && !has_failed { LONG_POLL } else { SHORT_POLL };
        let letters = queue.receive(wait).await?;
        self.kept.retain(|(_, came)| came.elapsed() < Queue::HIDING);
        self.kept.extend(letters.into_iter().map(|letter| (letter, Instant::now())));
        if self.kept.is_empty() {
            return Ok(());
        }
        let Context { fleet, inbox, tenure, .. } = self.context;
        let stored = self.pools.state();
        let pools = stored.iter().filter_map(|stored| stored.0.as_ref().ok());
        let pools =
            pools.filter(|pool| queue_region(&pool.spec) == Some(&self.url.region) && fleet.serves(*pool));
        let pools: Vec<_> = pools.map(|pool| (PoolKey::of(pool), pool)).collect();
        let is_needed = |notice: &&(String, Warning)| match notice {
            // The group itself shows that, so it only has to be read sooner.
            (name, Warning::Held) => {
                fleet.wake_pools_of(&MachineKey::of(name), true);
                false
            }
            notice => inbox.deliver(notice, &pools, &fleet.waker),
        };
        let done =
            self.kept.extract_if(.., |(letter, _)| letter.warnings.iter().filter(is_needed).count() == 0);
        tenure.write(queue.delete(&Vec::from_iter(done.map(|(letter, _)| letter)))).await
    }
}
