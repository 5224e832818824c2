//! What the operator owes the cloud. It is noted in an annotation, so that a restore forgets nothing.

use serde::{Deserialize, Serialize};

use super::scheduled::CountDebt;
use super::surge::{Surge, difference};
use crate::api::annotations::BORROWED;
use crate::plan::given::{Fate, Given, Sight};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Borrowed {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Debt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Debt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surge: Option<Surge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<CountDebt>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hook: bool,
}

/// A bound that was moved to make way.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Debt {
    pub was: u32,
    /// Where we left it. While a write is in flight, that can be either of two values.
    left: Vec<u32>,
    /// It made way for a rollout, and not for the count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub for_rollout: bool,
    /// Or for a schedule.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub for_schedule: bool,
}

impl Debt {
    /// The debt once a bound is sent from `now` to `sent`. One that the spec `stated` is owed only for a rollout
    /// or a schedule.
    pub fn after(
        debt: Option<&Self>,
        given: &Given,
        stated: Option<u32>,
        (now, sent): (u32, u32),
        for_rollout: bool,
    ) -> Option<Self> {
        let for_schedule = given.schedule.is_some() || debt.is_some_and(|debt| debt.for_schedule);
        if stated.is_some_and(|stated| stated == sent || !for_rollout && !for_schedule) {
            return debt.cloned();
        }
        let mut left: Vec<_> = debt.iter().flat_map(|debt| debt.left.clone()).chain([sent]).collect();
        left.sort_unstable();
        left.dedup();
        let (was, for_rollout) = debt.map_or((now, for_rollout), |debt| (debt.was, debt.for_rollout));
        Some(Self {
            was: stated.unwrap_or(was),
            left,
            for_rollout: for_rollout && !for_schedule,
            for_schedule,
        })
    }

    /// Nothing, if the bound is back where it was, or someone else has set it since.
    fn at(self, now: u32) -> Option<Self> {
        (now != self.was && self.left.contains(&now)).then(|| Self { left: vec![now], ..self })
    }
}

impl Borrowed {
    /// A debt is struck off only on a read that `is_settled`.
    pub fn read(given: &Given, is_settled: bool) -> Self {
        let noted = given.pool.annotation(BORROWED).and_then(|json| serde_json::from_str::<Self>(json).ok());
        let Self { min, max, surge, count, hook } = noted.unwrap_or_default();
        let surge = surge.filter(|_| given.fate != Fate::DeletesGroup).map(|surge| surge.meeting(given));
        // A bound that the spec states is no longer the cloud's to get back.
        let owed = |debt: Debt, stated: Option<u32>| {
            let for_schedule = debt.for_schedule || given.schedule.is_some();
            let (was, for_rollout) = (stated.unwrap_or(debt.was), debt.for_rollout && !for_schedule);
            (for_rollout || for_schedule || stated.is_none()).then_some(Debt {
                was,
                for_rollout,
                for_schedule,
                ..debt
            })
        };
        let min = min.and_then(|debt| owed(debt, given.spec.min_replicas));
        let max = max.and_then(|debt| owed(debt, given.spec.max_replicas));
        match given.sight {
            Sight::Group(group) if is_settled => Self {
                min: min.and_then(|debt| debt.at(group.bounds?.min)),
                max: max.and_then(|debt| debt.at(group.bounds?.max)),
                surge,
                count,
                hook,
            },
            Sight::Missing { .. } if is_settled => Self::default(),
            _ => Self { min, max, surge, count, hook },
        }
    }

    /// How far above the count our doing has put a target of `target`.
    pub fn offset_at(&self, given: &Given, target: u32) -> i32 {
        let Some(surge) = &self.surge else { return 0 };
        // An autoscaler that grows into the room of a surge has only launched the next one.
        let intruded =
            self.lent_max(given).map(|max| difference(target, max)).filter(|&machines| machines > 0);
        surge.offset_at(target).max(intruded.unwrap_or(i32::MIN))
    }

    /// The maximum that an autoscaler would have, but for a rollout.
    pub fn lent_max(&self, given: &Given) -> Option<u32> {
        self.max
            .as_ref()
            .filter(|debt| debt.for_rollout && given.status.autoscaler.is_some())
            .map(|debt| debt.was)
    }

    pub fn is_for_rollout(&self) -> bool {
        self.surge.is_some() || self.min.iter().chain(&self.max).any(|debt| debt.for_rollout)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn annotation(&self) -> Option<String> {
        (!self.is_empty()).then(|| serde_json::json!(self).to_string())
    }

    /// A sentence, if anything is owed.
    pub fn reminder(&self, given: &Given) -> Option<String> {
        let debts = [("minimum", &self.min), ("maximum", &self.max)];
        let debts = debts.iter().filter_map(|(name, debt)| Some(format!("{name} of {}", debt.as_ref()?.was)));
        let debts = debts.collect::<Vec<_>>().join(" and ");
        let bounds =
            (!debts.is_empty()).then(|| format!("The operator has not put back the cloud's {debts}."));
        let surge = self.surge.as_ref().and_then(|surge| surge.reminder(given.target()));
        let count = self.count.map(|debt| format!("A schedule has moved the count, which was {}.", debt.was));
        let hook = self.hook.then(|| "The group has the operator's termination hook.".to_owned());
        bounds.into_iter().chain(surge).chain(count).chain(hook).reduce(|one, other| format!("{one} {other}"))
    }
}
