//! What would happen to one pool. It is also the JSON that `plan` prints.

use serde::Serialize;

use crate::api::{Drain, Finding, MachinePool};
use crate::model::calendar::Turn;
use crate::model::{Difference, Group, Machine, Pod};
use crate::plan::{self, Seen};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    /// Absent if the group has yet to be made.
    pub before: Option<Size>,
    pub after: Option<Size>,
    pub owner: Option<Owner>,
    /// Absent unless the pool is deleted.
    pub deletion: Option<Deletion>,
    /// How the definition differs from the group.
    pub edits: Vec<Difference>,
    /// The writes to the cloud other than those of the size, in words.
    pub writes: Vec<String>,
    pub departures: Vec<Leaver>,
    /// The machines that would then be replaced.
    pub rollout: Option<Rollout>,
    /// The schedule in force.
    pub schedule: Option<String>,
    /// What schedules and windows bring in the next seven days.
    pub week: Vec<Turn>,
    /// Why the operator would stop short of the spec.
    pub hold: Option<Finding>,
    pub warnings: Vec<String>,
}

impl Forecast {
    /// Whether the group differs from the spec, be the operator free to mend that or not.
    pub fn has_changes(&self) -> bool {
        self.before != self.after
            || !self.edits.is_empty()
            || !self.writes.is_empty()
            || self.hold.is_some()
            || !self.replacements().is_empty()
    }

    pub fn replacements(&self) -> &[Leaver] {
        self.rollout.as_ref().map_or(&[], |rollout| &rollout.order)
    }

    pub fn is_blocked(&self) -> bool {
        self.hold.is_some()
            || self.departures.iter().any(|leaver| leaver.blocked_by.is_some())
            || self.pods().any(|pod| pod.blocked_by.is_some())
    }

    pub fn pods(&self) -> impl Iterator<Item = &LeavingPod> {
        self.departures.iter().chain(self.replacements()).flat_map(|leaver| &leaver.pods)
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    pub order: Vec<Leaver>,
    /// Each with its reason.
    pub passed_over: Vec<String>,
    pub max_surge: u32,
    pub max_unavailable: u32,
    pub most_machines: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Size {
    pub replicas: u32,
    pub min: Option<u32>,
    pub max: Option<u32>,
}

impl From<&Group> for Size {
    fn from(group: &Group) -> Self {
        let (min, max) = group.bounds.map(|bounds| (bounds.min, bounds.max)).unzip();
        Self { replicas: group.target, min, max }
    }
}

impl Leaver {
    /// `all_nodes` are the machine's, whose pods have been read.
    pub fn new(
        machine: Machine,
        all_nodes: Vec<String>,
        reason: String,
        pool: &MachinePool,
        seen: &Seen,
    ) -> Self {
        let drained = pool.spec.scale_in.drain == Drain::Evict;
        let workloads = all_nodes.iter().filter_map(|node| seen.asked.workloads.get(node));
        Self {
            pods: workloads
                .flat_map(|workload| &workload.pods)
                .map(|pod| LeavingPod::new(pod, drained))
                .collect(),
            provider_id: machine.provider_id.0,
            machine: machine.name,
            zone: machine.zone,
            node: all_nodes.first().cloned(),
            all_nodes,
            control_plane: false,
            reason,
            blocked_by: None,
            drained,
        }
    }
}

/// Who owns the count.
#[derive(Debug, Serialize)]
#[serde(tag = "kind")]
pub enum Owner {
    Spec,
    Autoscaler { name: String, evidence: String },
    Nobody,
}

impl Owner {
    /// As the pool and its status say.
    pub fn of(pool: &MachinePool) -> Self {
        match (
            pool.status.as_ref().and_then(|status| status.autoscaler.clone()),
            plan::Owner::of(pool).asked(),
        ) {
            (Some(autoscaler), _) => {
                Self::Autoscaler { name: autoscaler.name, evidence: autoscaler.evidence }
            }
            (None, Some(_)) => Self::Spec,
            (None, None) => Self::Nobody,
        }
    }
}

impl std::fmt::Display for Owner {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Spec => write!(formatter, "the spec"),
            Self::Autoscaler { evidence, .. } => write!(formatter, "an autoscaler ({evidence})"),
            Self::Nobody => write!(formatter, "nobody; the pool follows the cloud"),
        }
    }
}

/// What becomes of a deleted pool's group.
#[derive(Debug, Serialize)]
#[serde(tag = "kind")]
pub enum Deletion {
    DeletesGroup,
    KeepsGroup { why: String },
}

impl std::fmt::Display for Deletion {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::DeletesGroup => write!(formatter, "the pool, every machine, and then the group"),
            Self::KeepsGroup { why } => {
                write!(formatter, "only the pool; its machines are left alone, since {why}")
            }
        }
    }
}

/// A machine that would go.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Leaver {
    #[serde(rename = "providerID")]
    pub provider_id: String,
    pub machine: String,
    pub zone: String,
    pub node: Option<String>,
    /// It has several if it has registered again.
    #[serde(skip)]
    pub all_nodes: Vec<String>,
    pub control_plane: bool,
    pub reason: String,
    /// Why its drain would not start.
    pub blocked_by: Option<String>,
    /// False if its pods would stop with it, and not be evicted first.
    pub drained: bool,
    pub pods: Vec<LeavingPod>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LeavingPod {
    /// With its namespace.
    pub name: String,
    /// In words that follow the name.
    pub blocked_by: Option<String>,
    pub has_local_data: bool,
    pub runs_job: bool,
    /// Why no Node would take it.
    pub fits_nowhere: Option<String>,
    /// Why that cannot be told, in words that follow the name.
    pub room_unknown: Option<&'static str>,
}

impl LeavingPod {
    pub fn new(pod: &Pod, drained: bool) -> Self {
        Self {
            name: pod.id.to_string(),
            blocked_by: pod.hold().cloned().filter(|_| drained && pod.stops_by.is_none()),
            has_local_data: pod.has_local_data,
            runs_job: pod.runs_job,
            fits_nowhere: None,
            room_unknown: None,
        }
    }
}
