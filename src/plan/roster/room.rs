//! Whether a Node's pods would fit on the others.

use std::time::Duration;

use crate::api::WhenNoRoom;
use crate::plan::departure::{Departure, Wait};
use crate::plan::given::{Fate, Given};
use crate::plan::seen::Need;
use crate::plan::words::first_few;

/// The check reads every pod of the cluster.
const PACE: Duration = Duration::from_secs(10);

/// The pods that keep `departure` from starting, with those that have started gone too.
pub fn lacking(given: &Given, all: &[Departure], departure: &Departure) -> Result<Option<String>, Need> {
    let is_asked_to = given.spec.scale_in.when_no_room == WhenNoRoom::Wait;
    let waits = (is_asked_to || departure.cause.is_replacement()) && given.fate == Fate::Lives;
    if !waits || !given.is_ready(&departure.key) {
        return Ok(None);
    }
    let is_recent = given.memory.layout_read.is_some_and(|at| !given.clock.has_lasted(at, PACE));
    let layout = match (&given.seen.asked.layout, &departure.wait) {
        (Some(layout), _) => layout,
        (None, Some(Wait::Room(homeless))) if is_recent && !given.pool.was_edited() => {
            return Ok(Some(homeless.clone()));
        }
        (None, _) => return Err(Need::Layout),
    };
    let names = |departure: &Departure| given.nodes(&departure.key).iter().map(|node| node.id.name.as_str());
    let started = all.iter().filter(|other| other.drain_started.is_some());
    let mut leaving: Vec<_> = started.flat_map(names).collect();
    let anyway = layout.fit(&leaving).homeless;
    // Those of other Nodes count too, since they may have been meant for this one.
    leaving.extend(names(departure));
    let homeless =
        layout.fit(&leaving).homeless.into_iter().filter(|it| anyway.iter().all(|other| other.pod != it.pod));
    let homeless = first_few(homeless.map(|it| format!("pod {} fits nowhere: {}", it.pod, it.why)));
    Ok((!homeless.is_empty()).then_some(homeless))
}
