//! What the stages came to.

use crate::api::NoticeStatus;
use crate::plan::count::{Borrowed, Count, Ownership};
use crate::plan::drain::Aftermath;
use crate::plan::fittings::Fittings;
use crate::plan::gate::{Claim, Gate};
use crate::plan::journal::{Dispatch, Journal};
use crate::plan::rollout::{Hints, Rollout};
use crate::plan::roster::Roster;
use crate::plan::size::Sizing;
use crate::plan::upkeep::{Hook, Upgrade, Upkeep};
use crate::plan::wants::{Due, Shortfall, Shrink};

pub struct Stages<'a> {
    pub claim: Claim,
    pub gate: Gate,
    pub drain_gate: Gate,
    pub ownership: Ownership,
    pub count: Count<'a>,
    pub journal: Journal,
    pub notices: Vec<NoticeStatus>,
    pub hook: Hook,
    pub due: Due,
    pub shrink: Shrink,
    pub rollout: Rollout,
    pub hints: Hints,
    pub roster: Roster,
    pub aftermath: Aftermath,
    pub sizing: Sizing,
    pub upkeep: Upkeep,
    pub upgrade: Upgrade,
    pub fittings: Fittings,
    pub dispatch: Dispatch,
}

impl Stages<'_> {
    /// A debt is noted together with the write that incurs it.
    pub fn borrowed(&self) -> Borrowed {
        let order = self.sizing.order.as_ref();
        let is_recorded = order
            .is_some_and(|order| self.dispatch.entries.iter().any(|it| it.write.has_aim_of(&order.write)));
        let owed =
            self.sizing.borrowed.as_ref().filter(|_| is_recorded).unwrap_or(&self.count.borrowed).clone();
        // While a write stands refused, a move of the target is someone else's.
        let is_sent = order
            .zip(self.dispatch.send.as_ref())
            .is_some_and(|(order, send)| send.write.has_aim_of(&order.write));
        Borrowed {
            surge: self.sizing.surge.clone().filter(|_| is_sent).or(owed.surge),
            hook: self.hook.is_owed,
            ..owed
        }
    }

    /// Why machines stay that should go.
    pub fn shortfall(&self) -> Option<&Shortfall> {
        self.shrink.shortfall.as_ref().or(self.rollout.shortfall.as_ref())
    }
}
