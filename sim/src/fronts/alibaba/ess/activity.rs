//! Scaling activities. The core records each machine alone, and ESS records them in batches.

use jiff::Timestamp;

use super::state::{capacity, scaling, scaling_mut};
use crate::cloud::{Change, GroupState, LaunchFailure, Machine, MachineState, serial};

/// How long an activity that a request started lasts at least, in ticks of the clock.
const SHORTEST: u8 = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    #[default]
    Successful,
    Warning,
    Failed,
    Rejected,
}

impl Ending {
    pub const ALL: [Self; 4] = [Self::Successful, Self::Warning, Self::Failed, Self::Rejected];

    pub fn status(self) -> &'static str {
        match self {
            Self::Successful => "Successful",
            Self::Warning => "Warning",
            Self::Failed => "Failed",
            Self::Rejected => "Rejected",
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Activity {
    pub id: String,
    pub description: String,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub ending: Ending,
    /// A code and a message.
    pub error: Option<(&'static str, &'static str)>,
    pub created: Vec<String>,
    pub removed: Vec<String>,
    /// Machines that it was asked to remove, and did not.
    pub failed: Vec<String>,
    /// The launches and terminations that the core starts next belong to it.
    pub moves_target: bool,
    ticks_left: u8,
}

impl Activity {
    pub(super) fn new(description: impl Into<String>) -> Self {
        let (id, description) = (format!("asa-bp1{:017x}", serial()), description.into());
        Self { id, description, started: Timestamp::now(), ..Self::default() }
    }

    pub(super) fn fail_launch(&mut self, failure: LaunchFailure) {
        self.ending = Ending::Failed;
        self.error = Some(match failure {
            LaunchFailure::Quota => ("QuotaExceed.ElasticQuota", "The vCPU quota of the account is used up."),
            LaunchFailure::NoCapacity => ("OperationDenied.NoStock", "The resource is out of stock."),
        });
    }

    pub(super) fn reject_as_suspended(&mut self) {
        self.ending = Ending::Rejected;
        self.error = Some(("ScalingProcessSuspended", "The scaling process is suspended."));
    }

    fn waits_for(&self, machine: &Machine) -> bool {
        match machine.state {
            MachineState::Booting => self.created.contains(&machine.id),
            MachineState::Terminating => self.removed.contains(&machine.id),
            _ => false,
        }
    }
}

/// Records the activity of a request, with whatever the request did to machines, and returns its ID.
pub(super) fn start(group: &mut GroupState, mut activity: Activity) -> String {
    activity.ticks_left = SHORTEST;
    activity.ended = (activity.ending == Ending::Rejected).then_some(activity.started);
    let (id, accounted) = (activity.id.clone(), group.activities.len());
    let scaling = scaling_mut(group);
    scaling.activities.push(activity);
    scaling.accounted = accounted;
    id
}

pub(super) fn any_running(group: &GroupState) -> bool {
    group.knobs.surge > 0 || scaling(group).activities.iter().any(|activity| activity.ended.is_none())
}

pub(crate) fn advance(group: &mut GroupState) {
    for activity in &mut scaling_mut(group).activities {
        activity.ticks_left = activity.ticks_left.saturating_sub(1);
    }
    catch_up(group);
}

/// Accounts for what the core has done since the last look, and ends the activities that are done.
pub(super) fn catch_up(group: &mut GroupState) {
    let mut activities = std::mem::take(&mut scaling_mut(group).activities);
    let news = group.activities[scaling(group).accounted..].to_vec();
    scaling_mut(group).accounted = group.activities.len();
    if !news.is_empty() && !activities.last().is_some_and(|it| it.moves_target && it.ended.is_none()) {
        activities.push(Activity::new("Bring the group to its capacity"));
    }
    if let Some(activity) = activities.last_mut() {
        for entry in news {
            match entry.change {
                Change::Launch(id) => activity.created.push(id),
                Change::Terminate(id) => activity.removed.push(id),
                Change::LaunchFailed(failure) => {
                    activity.fail_launch(failure);
                    if scaling(group).no_desired_capacity {
                        group.set_target(capacity(group, Machine::counts).max(group.min));
                    }
                }
            }
        }
    }
    for activity in activities.iter_mut().filter(|it| it.ended.is_none() && it.ticks_left == 0) {
        if !group.machines.iter().any(|machine| activity.waits_for(machine)) {
            activity.ended = Some(Timestamp::now());
        }
    }
    scaling_mut(group).activities = activities;
}
