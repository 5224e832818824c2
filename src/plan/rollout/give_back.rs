//! The new machines that a rollout does not keep. They go by name, so that no old one goes in their place.

use super::trial::{Trial, Verdict};
use crate::api::{Finding, Reason};
use crate::plan::count::Count;
use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::roster::{Roster, Want};
use crate::plan::seen::Need;
use crate::plan::wants::{Shortfall, in_doubt, is_protected, unaccounted};

#[derive(Default)]
pub struct GiveBack {
    pub wants: Vec<Want>,
    /// Why one of them cannot go.
    pub shortfall: Option<Shortfall>,
}

/// How much of the surge is there to be given back.
pub struct Slack {
    /// Machines on top of the count that no drain relies on.
    pub unspent: usize,
    /// Those of them for which there is no use.
    pub unwanted: usize,
    /// A failed machine may go though that leaves a place to refill.
    pub may_refill: bool,
}

pub fn choose(
    given: &Given,
    count: &Count,
    roster: &Roster,
    trials: &[&Trial],
    slack: &Slack,
) -> Result<GiveBack, Need> {
    let is_leaving = |trial: &Trial| roster.open().any(|it| it.key == trial.key && it.cause == Cause::Surge);
    let has_failed = |trial: &Trial| matches!(trial.verdict, Verdict::Failed(_));
    let mut ranked: Vec<_> = trials.iter().rev().copied().collect();
    ranked
        .sort_by_key(|trial| (!is_leaving(trial), !has_failed(trial), !trial.is_due, trial.newcomer.passed));
    let chosen = ranked.into_iter().enumerate().filter_map(|(place, trial)| {
        let why = match () {
            () if has_failed(trial) && (place < slack.unspent || slack.may_refill) => {
                "a new machine that did not pass"
            }
            () if trial.is_due && place < slack.unspent => "a new machine that is itself to be replaced",
            () if place < slack.unwanted => "a new machine that is no longer needed",
            () => return None,
        };
        Some((trial, why))
    });
    let (protected, chosen): (Vec<_>, Vec<_>) =
        chosen.partition(|(trial, _)| is_protected(given, trial.machine));
    let doubts =
        unaccounted(given, count, &chosen.iter().map(|(trial, _)| trial.machine).collect::<Vec<_>>())?;
    let free =
        chosen.into_iter().filter(|(trial, _)| doubts.iter().all(|doubt| doubt.machine != trial.machine));
    let wants = free.map(|(trial, why)| Want::new(trial.key.clone(), Cause::Surge, why)).collect();
    let protected = protected.first().map(|(trial, why)| {
        let message = format!(
            "{} is {why}, but it is protected. Lift that, so that it can go.",
            given.name_of(trial.machine)
        );
        Shortfall { finding: Finding::new(Reason::MachinesProtected, message), doubted: Vec::new() }
    });
    Ok(GiveBack {
        wants,
        shortfall: (!doubts.is_empty()).then(|| in_doubt(given, count, &doubts)).or(protected),
    })
}
