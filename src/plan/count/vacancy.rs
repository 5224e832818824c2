//! Places in the target that no machine fills. Giving one up is the only shrink that is made by number.

use std::time::Duration;

use jiff::Timestamp;

use super::goal::Goal;
use crate::api::Ledger;
use crate::model::{Group, LaunchFailure};
use crate::plan::given::Given;

/// How long a place must stay empty before it is taken for one that will not be filled.
const ABSENCE: Duration = Duration::from_mins(2);
/// Allows for a stamp's rounding, and for a cloud whose clock is a little behind.
const SKEW: Duration = Duration::from_secs(2);
const SOONEST_RESEND: Duration = Duration::from_secs(5);
const LATEST_RESEND: Duration = Duration::from_mins(5);

pub struct Vacancy {
    pub ledger: Ledger,
    pub retarget: Option<u32>,
    pub alarm: Option<Timestamp>,
}

/// A failure from before our last growth says nothing of the launches that this has started.
pub fn launch_failure<'a>(given: &Given<'a>, ledger: Option<&Ledger>) -> Option<&'a LaunchFailure> {
    let grown_at = ledger.and_then(|ledger| ledger.grown_at);
    let failure = given.group()?.launch_failure.as_ref();
    failure.filter(|failure| failure.at.zip(grown_at).is_none_or(|(failed, grown)| failed >= grown - SKEW))
}

pub fn settle(
    given: &Given,
    group: &Group,
    goal: &Goal,
    ledger: Ledger,
    short_since: Option<Timestamp>,
    failure: Option<&LaunchFailure>,
) -> Vacancy {
    let (clock, filled) = (given.clock, group.filled());
    let ledger = Ledger { vacated: ledger.vacated && filled < group.target, ..ledger };
    let when_due = |ledger, target, alarm: Option<Timestamp>| Vacancy {
        ledger,
        retarget: alarm.is_none().then_some(target),
        alarm,
    };

    if let Some(written) = ledger.written.filter(|_| ledger.vacated && goal.count <= group.target) {
        // The second half of a removal. It is due even if the machines are wanted back by now.
        return when_due(ledger, written.max(filled), None);
    }
    if goal.aim().max(filled) < group.target {
        let since = short_since.unwrap_or(clock.stamp);
        let alarm = clock.until(since, ABSENCE).filter(|_| failure.is_none());
        return when_due(Ledger { short_since: Some(since), ..ledger }, goal.aim().max(filled), alarm);
    }
    let is_own_failure = failure.is_some_and(|it| it.needs_resending) && ledger.written == Some(group.target);
    match ledger.grown_at.zip(ledger.written_at).filter(|_| is_own_failure && goal.aim() == group.target) {
        Some((first, last)) => {
            // Waiting as long again as all the tries have taken doubles the wait each time.
            let pause = last.duration_since(first).unsigned_abs().clamp(SOONEST_RESEND, LATEST_RESEND);
            when_due(ledger, group.target, clock.until(last, pause))
        }
        None => Vacancy { ledger, retarget: None, alarm: None },
    }
}
