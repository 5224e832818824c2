//! Turns what the stages came to into a plan. Only this builds status, conditions and the pool's edit.

mod conditions;
mod edit;
mod health;
mod inventory;
mod parting;
mod rolling;
mod schedule;
mod stages;
#[cfg(test)]
mod tests;
mod verdict;

pub use conditions::unreadable;
pub use stages::Stages;

use self::parting::Parting;
use super::clock::POLL;
use super::gate::Claim;
use super::given::{Given, Sight};
use super::output::{Effects, Notice, Plan};
use super::record::Record;
use crate::api::{Finding, GroupStatus, Ledger, Outlook, Status};

pub fn plan(given: &Given, record: &Record, stages: Stages) -> Plan {
    let parting = parting::weigh(given, record, &stages);
    let finding = verdict::verdict(given, &stages, &parting);
    let status = status(given, &stages, &parting, &finding);
    let edit = edit::edit(given, &stages, &parting);
    let own = effects(given, &stages, &finding).and(schedule::effects(given, &stages.count.goal));

    let Stages {
        ownership,
        count,
        journal,
        hook,
        due,
        shrink,
        rollout,
        hints,
        roster,
        aftermath,
        upgrade,
        fittings,
        dispatch,
        ..
    } = stages;
    let all = [
        journal.effects,
        ownership.effects,
        count.effects,
        due.effects,
        shrink.effects,
        rollout.effects,
        roster.effects,
    ];
    let Effects { notices, mut steps, alarm, moving } = all
        .into_iter()
        .chain([upgrade.effects, fittings.routes.effects, fittings.disks.effects])
        .chain([hook.effects, hints.effects, aftermath.effects, dispatch.effects, own, parting.effects])
        .collect();
    // Steps that hang must not keep the others from being tried.
    steps.sort_by_cached_key(|step| given.memory.setback(&step.subject()).is_some());
    let (send, steps) = if parting.is_released { (None, Vec::new()) } else { (dispatch.send, steps) };
    let look_again = alarm.map(|at| at.duration_since(given.clock.now).try_into().unwrap_or_default());
    Plan { edit, status, notices, send, steps, drains: roster.drains, moving, look_again }
}

fn status(given: &Given, stages: &Stages, parting: &Parting, finding: &Finding) -> Status {
    let Stages { claim, ownership, count, rollout, roster, aftermath, dispatch, .. } = stages;
    let is_holder = claim.is_staked() && !parting.is_released;
    // A confirmation releases only what a person was shown.
    let shown = stages.shortfall().filter(|shortfall| shortfall.finding == *finding);
    let doubted = shown.map(|shortfall| shortfall.doubted.clone()).unwrap_or_default();
    let mut status = Status {
        cloud: Some(given.spec.block.names().kind().to_owned()),
        selector: Some(given.selector()),
        autoscaler: ownership.autoscaler.clone(),
        group: group(given, stages, is_holder),
        ledger: count.ledger.clone().filter(|_| is_holder).map(|ledger| Ledger { doubted, ..ledger }),
        departures: roster.departures.iter().map(|departure| departure.stored(given.clock)).collect(),
        writes: dispatch.entries.iter().map(|entry| entry.write.clone()).collect(),
        evicted_controllers: aftermath.controllers.clone(),
        homeless_pods: aftermath.homeless.clone(),
        letting_go_since: parting.since,
        rollout: rollout.status.clone(),
        upgrade: stages.upgrade.status.clone(),
        pod_routes: stages.fittings.routes.tally.clone(),
        disks: stages.fittings.disks.tally.clone(),
        repair: stages.due.repair.clone(),
        notices: stages.notices.clone(),
        schedule: schedule::status(given),
        conditions: conditions::all(
            given,
            &verdict::with_postscripts(given, stages, finding),
            rolling::currency(given, stages),
        ),
        ..inventory::facts(given, &count.goal)
    };
    if parting.is_released {
        // Another finalizer may keep the pool around.
        (status.departures, status.writes) = (Vec::new(), Vec::new());
    }
    status.describe_generation(given.pool.metadata.generation);
    status
}

fn group(given: &Given, stages: &Stages, is_holder: bool) -> Option<GroupStatus> {
    let last = given.status.group.as_ref();
    let (account, ids) = match given.sight {
        Sight::Group(group) => (group.account.clone(), group.ids.clone()),
        Sight::Missing { account, .. } if stages.claim == Claim::Claiming => {
            (account.to_owned(), last.map(|group| group.ids.clone()).unwrap_or_default())
        }
        _ => (last?.account.clone(), last?.ids.clone()),
    };
    Some(GroupStatus {
        account,
        ids,
        held_by: is_holder.then(|| given.uid().to_owned()),
        owner_known: stages.ownership.is_known,
        nodes_seen_on: stages.count.nodes_seen_on.clone(),
    })
}

/// Events for what has newly gone wrong, and how soon the group is worth reading again.
fn effects(given: &Given, stages: &Stages, finding: &Finding) -> Effects {
    let reason = finding.reason.to_string();
    let is_news = given.status.condition("Ready").is_none_or(|ready| ready.reason != reason);
    let stalled = (finding.reason.outlook() == Outlook::Stalled && is_news)
        .then(|| Notice::warning(&reason, &finding.message));
    let blocked = stages.roster.departures.iter().filter_map(|departure| {
        let stored = given.status.departures.iter().find(|it| it.provider_id == departure.provider_id);
        let is_news = stored.and_then(|stored| stored.blocked_by.as_ref()) != departure.blocker();
        verdict::blockage(given, departure)
            .filter(|_| is_news)
            .map(|it| Notice::warning("DrainBlocked", it + "."))
    });
    // The poller may have a newer, good read already, and then wakes nobody.
    let has_failed_alone = given.seen.fresh && matches!(given.sight, Sight::Blind(_));
    let is_cut_short = has_failed_alone || !given.cluster_answers();
    Effects {
        notices: blocked.chain(stalled).collect(),
        steps: Vec::new(),
        alarm: given.clock.after(POLL).filter(|_| is_cut_short),
        moving: stages.dispatch.entries.iter().any(|entry| entry.write.error.is_none())
            || health::is_moving(given, stages),
    }
}
