//! What earlier passes left on record, in the planner's own terms.
//!
//! Status can be edited, and can come back from a backup. So it is believed only as far as it is this pool's
//! own, and none of its times lies in the future.

use std::collections::HashSet;

use jiff::Timestamp;

use super::clock::Clock;
use super::departure::Departure;
use super::given::Given;
use super::memory::Notes;
use crate::api::{Ledger, NoticeStatus, RepairStatus, RolloutStatus, Status, UpgradeStatus, Write};

#[derive(Default)]
pub struct Record {
    pub departures: Vec<Departure>,
    pub writes: Vec<Write>,
    pub ledger: Option<Ledger>,
    pub rollout: Option<RolloutStatus>,
    pub upgrade: Option<UpgradeStatus>,
    pub repair: RepairStatus,
    pub notices: Vec<NoticeStatus>,
    pub owner_known: bool,
    pub nodes_seen_on: Option<String>,
    pub evicted_controllers: Vec<String>,
    pub homeless_pods: Vec<String>,
    pub letting_go_since: Option<Timestamp>,
}

impl Record {
    pub fn read(given: &Given) -> Self {
        let (blank, clock) = (Status::default(), given.clock);
        let is_foreign = given.status.selector.as_ref().is_some_and(|selector| *selector != given.selector());
        let status = if is_foreign { &blank } else { given.status };
        let Notes { departures, writes, ledger, rollout, upgrade, repair, notices } =
            given.memory.recall(status);
        let Status { group, evicted_controllers, homeless_pods, letting_go_since, .. } = status;
        let mut machines = HashSet::new();
        let departures = departures.iter().map(|stored| Departure::read(stored, clock));
        Self {
            departures: departures.filter(|departure| machines.insert(departure.key.clone())).collect(),
            writes: writes.into_iter().map(|write| past_write(write, clock)).collect(),
            // A ledger is opened only on a verdict, and is all that the first release kept of one.
            owner_known: ledger.is_some() || group.as_ref().is_some_and(|group| group.owner_known),
            ledger: ledger.map(|ledger| past_ledger(ledger, clock)),
            rollout: rollout.map(|rollout| past_rollout(rollout, clock)),
            upgrade: upgrade.map(|upgrade| past_upgrade(upgrade, clock)),
            repair: past_repair(repair.unwrap_or_default(), clock),
            notices,
            nodes_seen_on: group.as_ref().and_then(|group| group.nodes_seen_on.clone()),
            evicted_controllers: evicted_controllers.clone(),
            homeless_pods: homeless_pods.clone(),
            letting_go_since: letting_go_since.map(|time| clock.past(time)),
        }
    }
}

fn past_write(write: Write, clock: Clock) -> Write {
    let unanswered_since = write.unanswered_since.map(|time| clock.past(time));
    Write { since: clock.past(write.since), unanswered_since, ..write }
}

fn past_ledger(mut ledger: Ledger, clock: Clock) -> Ledger {
    // What has not happened yet is no reason to stop for a day.
    ledger.undone.retain(|&time| time <= clock.stamp);
    let Ledger { written_at, short_since, grown_at, over_since, .. } = &mut ledger;
    for time in [written_at, short_since, grown_at, over_since].into_iter().flatten() {
        *time = clock.past(*time);
    }
    ledger
}

fn past_rollout(mut rollout: RolloutStatus, clock: Clock) -> RolloutStatus {
    let RolloutStatus { started, attempted, canary, failure, .. } = &mut rollout;
    let awaited = canary.iter_mut().flat_map(|canary| &mut canary.awaited_since);
    for time in [started, attempted].into_iter().chain(awaited).chain(failure.iter_mut().map(|it| &mut it.at))
    {
        *time = clock.past(*time);
    }
    rollout
}

fn past_upgrade(mut upgrade: UpgradeStatus, clock: Clock) -> UpgradeStatus {
    let times = upgrade.ended.iter_mut().chain(upgrade.failure.iter_mut().map(|failure| &mut failure.at));
    times.for_each(|time| *time = clock.past(*time));
    upgrade
}

fn past_repair(mut repair: RepairStatus, clock: Clock) -> RepairStatus {
    let signs = repair.signs.iter_mut().flat_map(|sign| [&mut sign.first_seen, &mut sign.since]);
    signs
        .chain(repair.streak.iter_mut().flat_map(|streak| [&mut streak.at, &mut streak.ill_since]))
        .for_each(|time| *time = clock.past(*time));
    repair
}
