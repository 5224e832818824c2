//! One departure's next step. It knows no cause and no count.
//!
//! A stage is never trusted: every pass checks the Nodes' marks and pods again, and falls back if they
//! have changed.

mod aftermath;
mod confirm;
mod ending;
mod evict;
mod stages;
mod steps;
#[cfg(test)]
mod tests;

pub use aftermath::{Aftermath, aftermath};
pub use confirm::confirm;
pub use steps::ask;

use super::departure::{Departure, Move, Wait};
use super::gate::{Gate, Gates};
use super::given::Given;
use super::journal::Journal;
use super::output::Effects;
use super::seen::Need;
use crate::api::Stage;

/// A move for each departure, in their order.
pub fn advance(
    given: &Given,
    gates: &Gates,
    journal: &Journal,
    departures: &[Departure],
) -> Result<Vec<Move>, Need> {
    ending::prepare(given, departures)?;
    let open: Vec<_> = departures.iter().filter(|it| gates.of(it.cause).is_open()).cloned().collect();
    stages::prepare(given, &open)?;
    let next = |departure: Departure| match gates.of(departure.cause) {
        _ if departure.called_off => Ok(ending::unmark(given, departure)),
        _ if departure.stage == Stage::Terminating => ending::see_off(given, journal, departure),
        _ if departure.committed => Ok(departure.waiting(None).with(Effects::default())),
        Gate::Open => stages::advance(given, departure),
        _ if departure.drain_started.is_none() => Ok(departure.with(Effects::default())),
        _ => Ok(departure
            .halted(given, Wait::Cloud("the pool cannot go on now".into()))
            .with(Effects::default())),
    };
    departures.iter().cloned().map(next).collect()
}
