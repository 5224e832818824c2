//! The planner's output.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::api::{Status, Write};
use crate::model::{Fault, Hint, Marking, NodeId, Operation, Pod, PodId, Request, Urgency};

/// What to do, in the order of the fields. Each part may run only if those before it succeeded, so whatever
/// is done is on record first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub edit: Edit,
    pub status: Status,
    pub notices: Vec<Notice>,
    pub send: Option<Send>,
    pub steps: Vec<Step>,

    pub drains: Drains,
    /// Whether the group is expected to change soon.
    pub moving: bool,
    /// When to plan again, even if nothing reports a change.
    pub look_again: Option<Duration>,
}

/// A pool's call on the operator's limit on drains.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Drains {
    pub moving: usize,
    /// Those that only that limit holds back.
    pub waiting: usize,
}

/// A write to a Node or a pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Leaves exactly this marking on the Node.
    Mark(NodeId, Option<Marking>),
    Hint(NodeId, Option<Hint>),
    NoteRoute(NodeId),
    /// Leaves the labels of exactly these disks.
    LabelDisks(NodeId, Vec<String>),
    Evict {
        pod: Pod,
        node: String,
        cause: String,
    },
    DeleteNode(NodeId),
}

/// What a step is done to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Node(NodeId),
    Hint(NodeId),
    Route(NodeId),
    Disks(NodeId),
    Pod(PodId),
}

impl Step {
    pub fn subject(&self) -> Subject {
        match self {
            Self::Mark(node, _) | Self::DeleteNode(node) => Subject::Node(node.clone()),
            Self::Hint(node, _) => Subject::Hint(node.clone()),
            Self::NoteRoute(node) => Subject::Route(node.clone()),
            Self::LabelDisks(node, _) => Subject::Disks(node.clone()),
            Self::Evict { pod, .. } => Subject::Pod(pod.id.clone()),
        }
    }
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
    pub urgency: Urgency,
    /// An earlier try of it may still take effect.
    pub is_repeat: bool,
    /// What to announce if the cloud accepts it.
    pub notices: Vec<Notice>,
}

impl Send {
    /// Notes the cloud's answer in the write's entry.
    pub fn note_answer(&self, status: &mut Status, answer: &Result<Option<Operation>, Fault>) {
        for write in status.writes.iter_mut().filter(|write| **write == self.write) {
            write.operation = answer.as_ref().ok().cloned().flatten().map(|operation| operation.0);
            write.error = answer.as_ref().err().map(Fault::finding);
        }
    }
}

/// An Event.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub about: About,
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum About {
    Pool,
    Node(String),
    Pod(PodId),
}

impl Notice {
    pub fn normal(reason: &str, message: impl Into<String>) -> Self {
        Self { about: About::Pool, warning: false, reason: reason.to_owned(), message: message.into() }
    }

    pub fn warning(reason: &str, message: impl Into<String>) -> Self {
        Self { warning: true, ..Self::normal(reason, message) }
    }

    pub fn about(self, about: About) -> Self {
        Self { about, ..self }
    }
}

/// What a stage adds to the plan, beside its answer.
#[derive(Clone, Debug, Default)]
pub(super) struct Effects {
    pub notices: Vec<Notice>,
    pub steps: Vec<Step>,
    /// The first time at which the answer could change by itself.
    pub alarm: Option<Timestamp>,
    pub moving: bool,
}

impl Effects {
    pub fn alarm(alarm: Option<Timestamp>) -> Self {
        Self { alarm, ..Self::default() }
    }

    pub fn notices(notices: impl IntoIterator<Item = Notice>) -> Self {
        Self { notices: notices.into_iter().collect(), ..Self::default() }
    }

    pub fn steps(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..Self::default() }
    }

    pub fn moving(moving: bool) -> Self {
        Self { moving, ..Self::default() }
    }

    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.notices.extend(other.notices);
        self.steps.extend(other.steps);
        self.alarm = self.alarm.into_iter().chain(other.alarm).min();
        self.moving |= other.moving;
        self
    }
}

impl FromIterator<Effects> for Effects {
    fn from_iter<All: IntoIterator<Item = Self>>(all: All) -> Self {
        all.into_iter().fold(Self::default(), Self::and)
    }
}
