//! A pool's standing connections.

use std::time::Duration;

use tokio::time::Instant;

use super::errands::Errands;
use crate::api::MachinePool;
use crate::cloud::Watch;
use crate::cluster::Waits;

/// After a restore of etcd, the version that we wrote may never come.
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(super) struct Link {
    pub watch: Option<Watch>,
    pub errands: Errands,
    pub waits: Waits,
    /// The resourceVersion of our last write to the pool, and its time.
    written: Option<(u64, Instant)>,
}

impl Link {
    pub fn last_good_read(&self) -> Option<Instant> {
        self.watch.as_ref()?.last_good_read()
    }

    pub fn note_write(&mut self, pool: &MachinePool) {
        self.written = version(pool).map(|version| (version, Instant::now()));
    }

    /// How much longer to wait for the watch to show our last write, if it has not.
    /// This only saves a request that would conflict, so a version that is no number does no harm.
    pub fn awaits_own_write(&self, pool: &MachinePool) -> Option<Duration> {
        let (seen, (written, at)) = version(pool).zip(self.written)?;
        Some(PATIENCE.saturating_sub(at.elapsed())).filter(|left| seen < written && !left.is_zero())
    }
}

fn version(pool: &MachinePool) -> Option<u64> {
    pool.metadata.resource_version.as_ref()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_write_that_the_watch_never_shows_is_not_awaited_for_ever() {
        let pool = |version: &str| {
            let spec = serde_json::json!({"aws": {"region": "us-east-1", "autoScalingGroup": "workers"}});
            let mut pool = MachinePool::new("workers", serde_json::from_value(spec).unwrap());
            pool.metadata.resource_version = Some(version.to_owned());
            pool
        };
        let mut link = Link::default();
        link.note_write(&pool("20"));
        assert_eq!(["19", "20"].map(|it| link.awaits_own_write(&pool(it))), [Some(PATIENCE), None]);
        tokio::time::advance(PATIENCE).await;
        assert_eq!(link.awaits_own_write(&pool("19")), None);
    }
}
