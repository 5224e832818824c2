//! What status says of the schedules.

use crate::api::ScheduleStatus;
use crate::model::calendar::{Turn, spoken};
use crate::plan::count::Goal;
use crate::plan::given::Given;
use crate::plan::output::{Effects, Notice};

fn next_turn(given: &Given) -> Option<Turn> {
    given.calendar.next_schedule_turn(given.clock.now)
}

pub fn status(given: &Given) -> Option<ScheduleStatus> {
    Some(ScheduleStatus { name: given.schedule?.name.clone(), until: next_turn(given)?.at.timestamp() })
}

pub fn postscript(given: &Given, goal: &Goal) -> Option<String> {
    let (schedule, until) = (given.schedule?, spoken(&next_turn(given)?.at));
    let short = match (schedule.max_replicas.is_some_and(|max| goal.count > max), given.own_machine()) {
        (false, _) => String::new(),
        (true, Some(_)) => " The operator's own Node stays, or nothing would end that.".to_owned(),
        (true, None) => format!(" The cloud goes no lower than {}.", goal.count),
    };
    Some(format!("Schedule {schedule} until {until}.{short}"))
}

/// An Event for each turn, and a pass at the very moment of the next.
pub fn effects(given: &Given, goal: &Goal) -> Effects {
    let notice = match (given.status.schedule.as_ref(), given.schedule) {
        (Some(last), Some(schedule)) if last.name == schedule.name => None,
        (Some(last), None) => {
            Some(Notice::normal("ScheduleEnded", format!("Schedule {} is over.", last.name)))
        }
        _ => postscript(given, goal).map(|message| Notice::normal("ScheduleStarted", message)),
    };
    Effects::notices(notice).and(Effects::alarm(next_turn(given).map(|turn| turn.at.timestamp())))
}
