//! A pool's standing connections.

use tokio::time::Instant;

use super::errands::Errands;
use crate::api::MachinePool;
use crate::cloud::Watch;
use crate::cluster::Waits;

#[derive(Default)]
pub(super) struct Link {
    pub watch: Option<Watch>,
    pub errands: Errands,
    pub waits: Waits,
    /// The resourceVersion of our last write to the pool.
    written: Option<u64>,
}

impl Link {
    pub fn last_good_read(&self) -> Option<Instant> {
        self.watch.as_ref()?.last_good_read()
    }

    pub fn note_write(&mut self, pool: &MachinePool) {
        self.written = version(pool);
    }

    /// This only saves a request that would conflict, so a version that is no number does no harm.
    pub fn has_written_after(&self, pool: &MachinePool) -> bool {
        version(pool).zip(self.written).is_some_and(|(seen, written)| seen < written)
    }
}

fn version(pool: &MachinePool) -> Option<u64> {
    pool.metadata.resource_version.as_ref()?.parse().ok()
}
