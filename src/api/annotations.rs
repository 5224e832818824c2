//! Annotations on a pool.

use jiff::Timestamp;
use std::collections::BTreeSet;

use super::MachinePool;

/// Cluster API's word that an autoscaler owns the count.
pub const MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const CONFIRM_REPLICAS: &str = "machinepool.dev/confirm-replicas";
/// A time. Once that has passed, the machines that were made before it are replaced.
pub const REPLACE_OLDER_THAN: &str = "machinepool.dev/replace-older-than";
/// A time. Until then, no schedule is in force.
pub const IGNORE_SCHEDULES_UNTIL: &str = "machinepool.dev/ignore-schedules-until";
/// On a Node, and not on the pool: its machine is to be replaced.
pub const REPLACE: &str = "machinepool.dev/replace";
/// The manifest of the last client-side `kubectl apply`.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

// The operator's notes on what it did itself. They are annotations, since a backup drops status.

/// The number that the operator last wrote to `spec.replicas`.
pub const COPIED_REPLICAS: &str = "machinepool.dev/copied-replicas";
/// Present while [`MANAGED_BY`] is the operator's own.
pub const OWNS_MANAGED_BY: &str = "machinepool.dev/owns-managed-by";
/// The value of [`CONFIRM_REPLICAS`] that has released its one hold.
pub const SPENT_CONFIRMATION: &str = "machinepool.dev/spent-confirmation";
/// The keys that came from `spec.tags`, as a JSON list.
pub const OWNED_TAGS: &str = "machinepool.dev/owned-tags";
/// The load balancers that the operator attached, as a JSON list.
pub const OWNED_LOAD_BALANCERS: &str = "machinepool.dev/owned-load-balancers";
/// The cluster ranges in which the operator may have made routes, as a JSON list.
pub const OWNED_ROUTES: &str = "machinepool.dev/owned-routes";
/// The disks that the operator attached, each as its name and a digest of the machine, as a JSON list.
pub const OWNED_DISKS: &str = "machinepool.dev/owned-disks";
/// What the operator owes the cloud, as a JSON object.
pub const BORROWED: &str = "machinepool.dev/borrowed";

impl MachinePool {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// The error is a whole message.
    pub fn annotation_time(&self, key: &str) -> Result<Option<Timestamp>, String> {
        let complaint = |text: &str| {
            format!(
                "The annotation {key} is {text:.64?}, so it does nothing. Give a time with its offset, such as \
                 2030-01-31T22:00:00Z, or remove it."
            )
        };
        self.annotation(key).map(|text| text.trim().parse().map_err(|_| complaint(text))).transpose()
    }

    /// A list that cannot be read counts as empty: the operator then takes nothing away.
    pub fn annotation_list(&self, key: &str) -> BTreeSet<String> {
        self.annotation(key).and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default()
    }

    /// Whether the operator has noted a termination hook among what it owes the cloud.
    pub fn owes_hook(&self) -> bool {
        let owed =
            self.annotation(BORROWED).and_then(|json| serde_json::from_str::<serde_json::Value>(json).ok());
        owed.is_some_and(|owed| owed["hook"] == true)
    }

    /// Whether the confirmation is for this count, spent or not.
    pub fn confirms(&self, count: u32) -> bool {
        self.annotation(CONFIRM_REPLICAS).is_some_and(|number| number.trim().parse() == Ok(count))
    }

    pub fn has_spent_confirmation(&self) -> bool {
        self.annotation(CONFIRM_REPLICAS)
            .is_some_and(|number| self.annotation(SPENT_CONFIRMATION) == Some(number))
    }

    /// As in Cluster API, any value pauses.
    pub fn is_paused(&self) -> bool {
        self.annotation(PAUSED).is_some()
    }
}
