//! When a deleted pool is let go.

use std::time::Duration;

use jiff::Timestamp;

use super::stages::Stages;
use crate::api::Stage;
use crate::plan::gate::Gate;
use crate::plan::given::{Fate, Given};
use crate::plan::journal::{Flight, Lane};
use crate::plan::output::{Effects, Notice};
use crate::plan::record::Record;
use crate::plan::words::first_few;

/// How long a pool that leaves its group behind tries to give back what it borrowed.
const LAST_TRY: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Parting {
    pub is_released: bool,
    pub since: Option<Timestamp>,
    pub effects: Effects,
}

pub fn weigh(given: &Given, record: &Record, stages: &Stages) -> Parting {
    match given.fate {
        Fate::Lives => Parting::default(),
        Fate::DeletesGroup => {
            let is_released = stages.journal.shows_deleted(given) && stages.roster.departures.is_empty();
            Parting { is_released, ..Parting::default() }
        }
        Fate::LetsGo if !given.has_finalizer() => Parting { is_released: true, ..Parting::default() },
        Fate::LetsGo => let_go(given, record.letting_go_since.unwrap_or(given.clock.stamp), stages),
    }
}

/// A Node whose machine is being removed stays cordoned, or pods would land on it.
fn let_go(given: &Given, since: Timestamp, stages: &Stages) -> Parting {
    let Stages { gate, journal, roster, sizing, dispatch, .. } = stages;
    let marked = roster.departures.iter().filter(|it| it.called_off).map(|it| it.name());
    let marked: Vec<_> =
        marked.chain(stages.hints.exist.then(|| "the Nodes of its rollout".to_owned())).collect();
    let flying = dispatch.flying(Lane::Size);
    let is_unshown = roster.departures.iter().any(|it| it.committed && it.stage < Stage::Terminating);
    let may_fail = |flight| flight == Flight::InDoubt || flight == Flight::Running && is_unshown;
    let may_spare_machine = flying.is_some_and(|it| may_fail(it.flight) && !it.write.machines.is_empty());
    let may_repay = !stages.borrowed().is_empty()
        && match gate {
            Gate::Open => {
                sizing.order.is_some() || stages.hook.is_owed || flying.is_some() || journal.is_behind
            }
            Gate::Frozen(_) => true,
            Gate::Closed(_) | Gate::Idle(_) => false,
        };
    let deadline = given.clock.until(since, LAST_TRY);
    if deadline.is_some() && (!marked.is_empty() || may_spare_machine || may_repay) {
        return Parting { is_released: false, since: Some(since), effects: Effects::alarm(deadline) };
    }
    let marked = (!marked.is_empty()).then(|| format!("Its marks may still be on {}.", first_few(marked)));
    let left = stages.borrowed().reminder(given).into_iter().chain(marked);
    let notices = left.map(|left| Notice::warning("LeftBehind", format!("The pool is deleted. {left}")));
    Parting { is_released: true, since: None, effects: Effects::notices(notices) }
}
