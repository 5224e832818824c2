//! Every decision, as a pure function of a pool and what was seen of the world.
//!
//! Nothing here does I/O, reads a clock or knows a cloud. When a decision needs more than was seen, it
//! says what ([`Need`]), and the caller asks again with that added.

mod choice;
mod claim;
mod conditions;
mod departures;
mod draft;
mod drain;
mod follow;
mod inventory;
mod ledger;
mod lifecycle;
mod memory;
mod owner;
mod seen;
mod shrink;
mod size;
mod steer;
mod upkeep;
mod writes;

use std::collections::BTreeMap;
use std::time::Duration;

pub use memory::Memory;
pub use seen::{Asked, Need, Rival, Seen};

use crate::api::{Finding, MachinePool, Reason, Status, Write};
use crate::model::{Mark, PodId, Request};

pub fn decide(pool: &MachinePool, seen: &Seen, memory: &Memory) -> Result<Plan, Need> {
    let mut draft = draft::Draft::new(pool, seen, memory);
    let finding = steer::steer(&mut draft)?;
    if draft.plan.send.is_some() && !seen.fresh {
        return Err(Need::FreshRead);
    }
    Ok(draft.finish(finding))
}

/// The plan that only reports that the API server refused the first part of another.
pub fn stuck(pool: &MachinePool, seen: &Seen, memory: &Memory, refusal: &str) -> Plan {
    let message = format!("The operator {refusal}. Check its RBAC and the cluster's admission rules.");
    draft::Draft::new(pool, seen, memory).finish(Finding::new(Reason::ClusterRefused, message))
}

/// What the spec asks for and the cloud cannot do. In a plan's status, other trouble can hide it.
pub fn refusal(pool: &MachinePool, seen: &Seen) -> Option<Finding> {
    upkeep::refusal(&draft::Draft::new(pool, seen, &Memory::new(seen.now)), seen.group()?)
}

/// What to do, in the order of the fields. Each part may run only if those before it succeeded: a Node is
/// put right before its record is dropped, and a step is on record before it is taken.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub tidying: Vec<Step>,
    pub edit: Edit,
    pub status: Status,
    pub notices: Vec<Notice>,
    pub send: Option<Send>,
    pub steps: Vec<Step>,

    /// How many Nodes this plan is emptying.
    pub drains: usize,
    /// Whether the group is expected to change soon.
    pub moving: bool,
    /// When to plan again, even if nothing reports a change.
    pub look_again: Option<Duration>,
}

/// A write to a Node or a pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Leaves exactly this mark on the Node.
    Mark {
        node: String,
        mark: Option<Mark>,
    },
    Evict(PodId),
    DeleteNode {
        node: String,
        uid: String,
    },
}

/// A change to the pool itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub replicas: Option<u32>,
    pub provider_ids: Option<Vec<String>>,
    /// `None` removes the annotation.
    pub annotations: BTreeMap<&'static str, Option<String>>,
    pub finalizers: Option<Vec<String>>,
}

/// A write to the cloud.
#[derive(Clone, Debug, PartialEq)]
pub struct Send {
    pub request: Request,
    /// Its entry in status.
    pub write: Write,
    /// An earlier try of it may still take effect.
    pub is_repeat: bool,
    /// What to announce if the cloud accepts it.
    pub notices: Vec<Notice>,
}

/// An Event.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

impl Notice {
    pub fn normal(reason: &str, message: impl Into<String>) -> Self {
        Self { warning: false, reason: reason.to_owned(), message: message.into() }
    }

    pub fn warning(reason: &str, message: impl Into<String>) -> Self {
        Self { warning: true, ..Self::normal(reason, message) }
    }
}
