//! What a pool says of itself, and whether that is up to date.

use jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;

use super::progress::Progress;
use crate::api::{MachinePool, Reason, Status};
use crate::cli::names::group_name;
use crate::cli::terminal::{Tone, or_dash};
use crate::controller::preview::Owner;
use crate::model::calendar::Calendar;
use crate::plan::reports_answered_hold;

const PENDING: &str = "Pending";
const UNSEEN: &str =
    "The operator has yet to see the last edit. If this lasts, check that it runs and serves this pool.";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub namespace: String,
    pub name: String,
    pub cloud: &'static str,
    pub group: String,
    pub desired: Option<u32>,
    pub target: Option<u32>,
    pub current: Option<u32>,
    pub ready_nodes: Option<u32>,
    pub up_to_date: Option<u32>,
    pub rollout: Option<Progress>,
    pub min: Option<u32>,
    pub max: Option<u32>,
    pub owner: Owner,
    pub paused: bool,
    pub state: State,
    pub reason: String,
    pub message: String,
    /// What is amiss with its Nodes, on which `state` does not depend.
    pub node_trouble: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum State {
    Settled,
    Moving,
    /// The group differs from the spec, and the operator was told to leave it so.
    Idle,
    Stalled,
}

impl Summary {
    pub fn of(pool: &MachinePool) -> Self {
        let status = pool.status.clone().unwrap_or_default();
        let holds = |type_| status.condition(type_).is_some_and(|condition| condition.status == "True");
        let (state, reason, message) = match status.condition("Ready").filter(|_| is_current(pool, &status)) {
            None => (State::Moving, PENDING.to_owned(), UNSEEN.to_owned()),
            Some(ready) => {
                let rolling =
                    status.condition("UpToDate").filter(|it| it.reason == Reason::RollingOut.to_string());
                let scaling = rolling
                    .or(status.condition("Scaling").filter(|_| holds("Scaling")))
                    .filter(|_| holds("Ready"));
                let state = match (holds("Ready"), holds("Stalled")) {
                    _ if scaling.is_some() || holds("Reconciling") => State::Moving,
                    (true, _) => State::Settled,
                    (false, true) => State::Stalled,
                    (false, false) => State::Idle,
                };
                let shown = scaling.unwrap_or(ready);
                (state, shown.reason.clone(), shown.message.clone())
            }
        };
        let nodes = status.condition("NodesReady").filter(|nodes| nodes.status == "False");
        Self {
            namespace: pool.namespace().unwrap_or_default(),
            name: pool.name_any(),
            cloud: pool.spec.block.names().kind(),
            group: group_name(&pool.spec.block),
            desired: pool.spec.replicas,
            target: status.target_replicas,
            current: status.replicas,
            ready_nodes: status.ready_replicas,
            up_to_date: status.up_to_date_replicas,
            rollout: Progress::of(&status),
            min: status.min_replicas,
            max: status.max_replicas,
            owner: Owner::of(pool),
            paused: pool.is_paused(),
            state,
            reason,
            message,
            node_trouble: nodes.map(|nodes| nodes.message.clone()),
        }
    }

    #[must_use]
    pub fn pending(self) -> Self {
        Self { state: State::Moving, reason: PENDING.to_owned(), message: UNSEEN.to_owned(), ..self }
    }

    pub fn tone(&self) -> Tone {
        match self.state {
            State::Settled => Tone::Plain,
            State::Moving | State::Idle => Tone::Warning,
            State::Stalled => Tone::Bad,
        }
    }

    pub fn headline(&self) -> String {
        let unsaid = self.paused && self.reason != Reason::Paused.to_string();
        format!("{}{}", self.reason, if unsaid { " (paused)" } else { "" })
    }

    pub fn counts(&self) -> String {
        let [desired, current, ready] = [self.desired, self.current, self.ready_nodes].map(or_dash);
        format!("{desired} desired, {current} current, {ready} with a Ready Node")
    }

    pub fn bounds(&self) -> Option<String> {
        self.min.zip(self.max).map(|(min, max)| format!("{min}-{max}"))
    }
}

/// An annotation moves no generation, so those that change what the operator does are checked apart.
fn is_current(pool: &MachinePool, status: &Status) -> bool {
    let knows_pause = status.condition("Paused").is_some_and(|it| (it.status == "True") == pool.is_paused());
    let now = Timestamp::now();
    let knows_schedule = status.schedule.as_ref().map(|it| &it.name)
        == Calendar::of(pool, now).schedule(now).map(|it| &it.name);
    let knows_schedule = knows_schedule || pool.metadata.deletion_timestamp.is_some();
    !pool.was_edited() && knows_pause && knows_schedule && !reports_answered_hold(pool)
}
