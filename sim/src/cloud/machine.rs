//! Machines, and the record of their removal.

use std::net::Ipv4Addr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use jiff::Timestamp;

/// A twelve-digit number that this process has not used before. Clouds share a cluster, so their IDs
/// must differ.
pub(crate) fn serial() -> u64 {
    static NEXT: LazyLock<AtomicU64> =
        LazyLock::new(|| fastrand::u64(100_000_000_000..900_000_000_000).into());
    NEXT.fetch_add(1, Ordering::Relaxed)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    /// What the cloud's API calls it.
    pub id: String,
    pub provider_id: String,
    pub node_name: String,
    pub zone: String,
    pub state: MachineState,
    pub protected: bool,
    pub healthy: bool,
    pub notice: Option<Notice>,
    pub born: Timestamp,
    /// Its kubelet's, unless that is the usual one.
    pub version: Option<String>,
    /// Its private address. The API server dials a Node's for `kubectl logs`, so it is on loopback.
    pub address: Ipv4Addr,
    /// When it entered its state.
    pub(crate) since: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MachineState {
    Booting,
    Running,
    /// A member that runs, but does not count towards the target.
    Standby,
    Terminating,
}

impl Machine {
    /// What its Node registers with, out of 10.0.0.0/8.
    pub fn pod_range(&self) -> String {
        format!("{}/28", Ipv4Addr::from_bits(10 << 24 | (self.address.to_bits() % (1 << 20)) << 4))
    }

    pub(crate) fn counts(&self) -> bool {
        matches!(self.state, MachineState::Booting | MachineState::Running)
    }
}

/// The names that a front gives to a new machine.
pub(crate) struct Identity {
    pub id: String,
    pub provider_id: String,
    pub node_name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removal {
    /// As it was just before.
    pub machine: Machine,
    pub cause: Cause,
    pub at: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A request named the machine.
    ByName,
    /// The target was lowered, and the cloud chose.
    ByNumber,
    /// The cloud's own doing: a repair or an upgrade.
    Replaced,
    /// The end of a Spot machine, which no hook delays.
    Reclaimed,
    GroupDeleted,
}

/// What a cloud has announced for a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    Spot,
    Maintenance(Timestamp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchFailure {
    Quota,
    NoCapacity,
}
