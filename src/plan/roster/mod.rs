//! The list of departures. Only this admits, starts or calls off one, and so only this knows the limits.

mod admit;
mod follow;
mod limits;
mod room;
#[cfg(test)]
mod tests;

pub use admit::{Want, admit};
pub use follow::follow;
pub use limits::{await_cloud, ration, start};

use super::departure::{Cause, Departure};
use super::output::{Drains, Effects};
use crate::api::Stage;
use crate::model::MachineKey;

/// The most departures on record at once, so that status stays small. More are admitted as these finish.
pub const LONGEST: usize = 200;

#[derive(Default)]
pub struct Roster {
    pub departures: Vec<Departure>,
    /// Machines that were known to be leaving, and that the read shows as members.
    pub unconfirmed: Vec<MachineKey>,
    pub drains: Drains,
    pub effects: Effects,
}

impl Roster {
    pub fn open(&self) -> impl Iterator<Item = &Departure> + Clone {
        self.departures.iter().filter(|departure| departure.is_open())
    }

    /// The machines that are ready for us to remove.
    pub fn drained(&self) -> Vec<MachineKey> {
        self.departures
            .iter()
            .filter(|it| it.stage == Stage::Removing && it.cause != Cause::Interrupted)
            .map(|it| it.key.clone())
            .collect()
    }

    /// How many of `wanted` more departures are worth choosing now. Choosing reads the pods of every Node, so a
    /// long shrink tops up in large steps.
    pub fn space_for(&self, wanted: usize) -> usize {
        let space = LONGEST.saturating_sub(self.departures.len());
        if space < wanted && space < LONGEST / 2 { 0 } else { space.min(wanted) }
    }
}
