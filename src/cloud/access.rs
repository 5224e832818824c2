//! What a pool needs to be allowed in its cloud, and what came of testing that.

use crate::api::annotations::{OWNED_DISKS, OWNED_LOAD_BALANCERS, OWNED_ROUTES, OWNED_TAGS};
use crate::api::{Autoscaling, Block, DeletionPolicy, MachinePool, Management};
use crate::model::{Fault, Group};

/// A permission, in the cloud's spelling.
#[derive(Clone, Debug, PartialEq)]
pub struct Permission {
    pub name: String,
    pub grant: Grant,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grant {
    Granted,
    /// On this resource.
    Denied(String),
    /// For this reason.
    Untested(String),
}

impl Grant {
    pub(super) fn on(resource: &str, is_granted: bool) -> Self {
        if is_granted { Self::Granted } else { Self::Denied(resource.to_owned()) }
    }

    /// `needs` is what the test itself takes.
    pub(super) fn of_failed_test(needs: &str, fault: &Fault) -> Self {
        Self::Untested(format!("the test needs {needs}, and failed: {fault}"))
    }
}

/// The features that a pool uses. Each but `block` and `group` stands for some writes.
pub(super) struct Needs<'a> {
    pub block: &'a Block,
    pub group: Option<&'a Group>,
    pub sizes: bool,
    pub bounds: bool,
    pub autoscaling: bool,
    pub tags: bool,
    pub load_balancers: bool,
    pub definition: bool,
    pub upgrades: bool,
    pub pod_routes: bool,
    pub disks: bool,
    pub deletion: bool,
    pub hook: bool,
}

impl<'a> Needs<'a> {
    pub fn of(pool: &'a MachinePool, group: Option<&'a Group>) -> Self {
        let (spec, names) = (&pool.spec, pool.spec.block.names());
        let manages = spec.management == Management::Manage;
        // What was dropped from the spec has yet to be taken off the group.
        let owns = |annotation| !pool.annotation_list(annotation).is_empty();
        let has_bounds = group.is_none_or(|group| group.bounds.is_some());
        Self {
            block: &spec.block,
            group,
            sizes: manages,
            bounds: manages && has_bounds && spec.min_replicas.or(spec.max_replicas).is_some(),
            autoscaling: manages && spec.autoscaling != Autoscaling::Detect,
            tags: manages && (!spec.tags.is_empty() || owns(OWNED_TAGS)),
            load_balancers: manages && (!names.load_balancers().is_empty() || owns(OWNED_LOAD_BALANCERS)),
            definition: manages && names.has_definition(),
            upgrades: manages && !spec.block.disruptive_fields().is_empty(),
            pod_routes: manages && (names.pod_range().is_some() || owns(OWNED_ROUTES)),
            disks: manages && (!names.disks().is_empty() || owns(OWNED_DISKS)),
            deletion: manages && spec.deletion_policy == DeletionPolicy::Delete,
            hook: manages && (spec.interruptions.drains_scale_in() || pool.owes_hook()),
        }
    }
}

pub(super) fn unreadable_policy(error: impl std::fmt::Display) -> Fault {
    Fault::refused(format!("the shipped policy cannot be read: {error}"))
}

/// A pool with this block, and these fields in its spec.
#[cfg(test)]
pub(super) fn pool(block: &serde_json::Value, mut spec: serde_json::Value) -> MachinePool {
    spec.as_object_mut().unwrap().extend(block.as_object().unwrap().clone());
    MachinePool::new("workers", serde_json::from_value(spec).unwrap())
}
