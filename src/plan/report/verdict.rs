//! What the `Ready` condition says: of all that is under way or in the way, the first that a person needs to know.

use super::parting::Parting;
use super::stages::Stages;
use super::{health, rolling, schedule};
use crate::api::{Action, Finding, Outlook, Reason, Write};
use crate::model::{Group, Machine};
use crate::plan::count::Owner;
use crate::plan::departure::{Cause, Departure, Wait};
use crate::plan::gate::{Gate, Idleness, edit_refused};
use crate::plan::given::{Fate, Given};
use crate::plan::journal::{Lane, awaited};
use crate::plan::words::{first_few, machines};

pub fn verdict(given: &Given, stages: &Stages, parting: &Parting) -> Finding {
    let deleting = |message| Finding::new(Reason::Deleting, message);
    if parting.is_released {
        return deleting("The pool is deleted, and the operator has let go of it.");
    }
    let edit_refusal =
        given.seen.edit_refusal.as_deref().map(|it| Finding::new(Reason::ClusterRefused, edit_refused(it)));
    edit_refusal.unwrap_or_else(|| match (&stages.gate, given.group()) {
        _ if given.fate == Fate::LetsGo => {
            deleting("The pool is deleted, and is giving back what it borrowed.")
        }
        (Gate::Frozen(bar), Some(group))
            if given.fate == Fate::DeletesGroup && group.count(Machine::is_member) == 0 =>
        {
            deleting(&bar.message)
        }
        (Gate::Frozen(_), Some(group))
            if group.definition.broken_off.is_some()
                && let Some(failure) = stages.upgrade.failure() =>
        {
            failure
        }
        (Gate::Frozen(finding) | Gate::Closed(finding), _) => node_refusal(stages)
            .filter(|_| stages.journal.shows_deleted(given))
            .unwrap_or_else(|| finding.clone()),
        (Gate::Idle(idleness), Some(group)) => {
            node_refusal(stages).unwrap_or_else(|| idle(given, group, stages, *idleness))
        }
        (Gate::Open, Some(group)) => rolling::retell(given, group, stages, acting(given, group, stages)),
        (Gate::Open | Gate::Idle(_), None) => {
            let waiting = || Finding::new(Reason::Creating, "The group is being made.");
            stages.dispatch.finding(Lane::Size).or(stages.sizing.impasse.clone()).unwrap_or_else(waiting)
        }
    })
}

/// Adds what is worth knowing whatever the reason is.
pub fn with_postscripts(given: &Given, stages: &Stages, finding: &Finding) -> Finding {
    let is_stuck = given.fate == Fate::DeletesGroup
        && (finding.reason.outlook() == Outlook::Stalled
            || given.group().is_none() && finding.reason != Reason::Deleting);
    let release = is_stuck.then(|| {
        let patch = r#"--type merge -p '{"spec":{"deletionPolicy":"Retain"}}'"#;
        format!("To let the pool go and keep its group, run: {} {patch}", given.kubectl("patch"))
    });
    let is_hands_off = matches!(stages.gate, Gate::Idle(idleness) if idleness != Idleness::Adopting);
    let homeless = Some(first_few(stages.aftermath.homeless.clone())).filter(|pods| !pods.is_empty());
    let homeless = homeless.map(|pods| format!("No Node has room for {pods}, which replace evicted pods."));
    let parts = [
        Some(finding.message.clone()),
        schedule::postscript(given, &stages.count.goal),
        homeless,
        stages.borrowed().reminder(given).filter(|_| is_hands_off),
        release,
    ];
    Finding::new(
        finding.reason,
        parts.into_iter().flatten().chain(rolling::postscripts(given, stages)).collect::<Vec<_>>().join(" "),
    )
}

/// For a pool that is not acted on in this pass.
fn idle(given: &Given, group: &Group, stages: &Stages, idleness: Idleness) -> Finding {
    let Stages { count, sizing, upkeep, roster, .. } = stages;
    let is_half_removed =
        count.ledger.as_ref().is_some_and(|ledger| ledger.vacated) && group.filled() < group.target;
    let has_work = sizing.order.is_some()
        || sizing.impasse.is_some()
        || !upkeep.orders.is_empty()
        || stages.hook.order.is_some()
        || stages.upgrade.order.is_some()
        || stages.fittings.orders().next().is_some()
        || upkeep.refusal.is_some();
    let difference = if given.fate != Fate::Lives {
        "The group is to be deleted".to_owned()
    } else if group.target != count.goal.level() {
        format!("The spec asks for {} and the cloud's target is {}", machines(count.goal.count), group.target)
    } else if !stages.due.machines.is_empty() || count.goal.offset != 0 {
        "Machines are to be replaced".to_owned()
    } else if has_work || is_half_removed || idleness == Idleness::Adopting && !roster.departures.is_empty() {
        "The group's settings differ from the spec".to_owned()
    } else {
        return group
            .bar()
            .cloned()
            .or_else(|| at_target(group, stages))
            .or(given.calendar.flaw.clone())
            .unwrap_or_else(|| in_sync(group, stages));
    };
    match idleness.explained() {
        _ if let Some(objection) = &count.objection => objection.clone(),
        _ if idleness == Idleness::Adopting => Finding::new(Reason::Adopting, "Taking charge of the group."),
        (reason, why) => Finding::new(reason, format!("{difference}, but {why}, so nothing is changed.")),
    }
}

fn acting(given: &Given, group: &Group, stages: &Stages) -> Finding {
    let Stages { drain_gate, count, roster, sizing, dispatch, .. } = stages;
    // A removal is told as part of the shrink, and a target that is only sent again as the failure that it answers.
    let is_news = |write: &Write| {
        write.action != Action::Remove && (write.target.is_none() || write.target != write.from)
    };
    let is_resizing = sizing.order.as_ref().is_some_and(|order| is_news(&order.write));
    let size_writes =
        || dispatch.entries.iter().map(|entry| &entry.write).filter(|write| Lane::of(write) == Lane::Size);
    let halt = match drain_gate {
        Gate::Closed(objection) => Some(objection),
        Gate::Frozen(finding)
            if group.target != count.goal.count
                || !roster.departures.is_empty()
                || stages.rollout.status.is_some() =>
        {
            Some(finding)
        }
        _ => None,
    };
    (dispatch.finding(Lane::Size).filter(|_| is_resizing))
        .or_else(|| {
            dispatch
                .hindrance()
                .or_else(|| size_writes().find_map(|write| write.error.as_ref()))
                .or(halt)
                .cloned()
        })
        .or_else(|| node_refusal(stages))
        .or_else(|| shrinking(given, group, stages))
        .or_else(|| stages.shortfall().map(|shortfall| shortfall.finding.clone()))
        .or_else(|| size_writes().find(|write| write.action == Action::Remove || is_news(write)).map(awaited))
        .or_else(|| sizing.impasse.clone())
        .or_else(|| unfinished(given, group, stages))
        .or_else(|| stages.upgrade.failure())
        .or_else(|| stages.fittings.stall())
        .or_else(|| at_target(group, stages))
        .or_else(|| upkeep(stages))
        .unwrap_or_else(|| in_sync(group, stages))
}

fn node_refusal(stages: &Stages) -> Option<Finding> {
    stages.roster.departures.iter().find_map(|departure| {
        let Some(Wait::Cluster(failure)) = &departure.wait else { return None };
        Some(Finding::new(Reason::ClusterRefused, edit_refused(failure)))
    })
}

pub fn blockage(given: &Given, departure: &Departure) -> Option<String> {
    let since = departure.blocked_since.unwrap_or(given.clock.stamp);
    Some(format!("Node {} is blocked since {since}: {}", departure.name(), departure.blocker()?))
}

fn shrinking(given: &Given, group: &Group, stages: &Stages) -> Option<Finding> {
    let departures = &stages.roster.departures;
    let blocked = first_few(departures.iter().filter_map(|departure| blockage(given, departure)));
    if !blocked.is_empty() {
        let blocked_ones = || departures.iter().filter(|departure| departure.blocker().is_some());
        let lack_room = blocked_ones().all(|it| matches!(it.wait, Some(Wait::Room(_))));
        let cure = match (lack_room, blocked_ones().all(|it| it.cause == Cause::ScaleIn)) {
            _ if blocked_ones().all(|it| it.is_urgent(given.clock)) => {
                "The cloud ends the machine all the same"
            }
            (true, true) => "Make room, scale back up, or set scaleIn.whenNoRoom: Proceed",
            (true, false) => "Make room: a replacement waits for that",
            (false, true) => "Mend that, scale back up, or set scaleIn.drainTimeout",
            (false, false) => "Mend that, or set scaleIn.drainTimeout",
        };
        return Some(Finding::new(Reason::DrainBlocked, format!("{blocked}. {cure}.")));
    }
    match departures.iter().filter(|departure| !departure.called_off).count() {
        _ if departures.is_empty() => None,
        0 => Some(Finding::new(Reason::Updating, "Taking the operator's marks off Nodes that stay.")),
        _ if let Some(retained) = health::retained(group) => Some(retained),
        leaving => {
            let message =
                format!("Going to {}; {leaving} on the way out.", machines(stages.count.goal.count));
            Some(Finding::new(Reason::ScalingDown, message))
        }
    }
}

/// A shrink or a deletion with nothing on record, and yet not over.
fn unfinished(given: &Given, group: &Group, stages: &Stages) -> Option<Finding> {
    let (target, count) = (group.target, stages.count.goal.count);
    if given.fate == Fate::Lives {
        let message =
            format!("Going from {target} to {count}; waiting to see whether the missing machines launch.");
        return (target > count).then(|| Finding::new(Reason::ScalingDown, message));
    }
    if group.machines.iter().any(|machine| machine.is_member() && (machine.protected || !machine.counts())) {
        let message = "The group has machines that are protected or on standby. Lift that in the cloud so that \
                       they can go, or set deletionPolicy: Retain to keep the group.";
        return Some(Finding::new(Reason::MachinesProtected, message));
    }
    let waiting =
        || Finding::new(Reason::Deleting, "Waiting for the group's machines and load balancers to go.");
    let detaching =
        stages.dispatch.finding(Lane::LoadBalancers).filter(|it| it.reason.outlook() == Outlook::Stalled);
    Some(
        health::retained(group)
            .or(detaching)
            .or(stages.fittings.routes.stall.clone())
            .unwrap_or_else(waiting),
    )
}

fn at_target(group: &Group, stages: &Stages) -> Option<Finding> {
    health::trouble(group, &stages.count).or_else(|| health::progress(group, &stages.count))
}

fn upkeep(Stages { upkeep, dispatch, .. }: &Stages) -> Option<Finding> {
    let lanes = [Lane::Definition, Lane::Tags, Lane::LoadBalancers, Lane::Hook, Lane::Fittings].into_iter();
    let busy = lanes
        .filter_map(|lane| dispatch.finding(lane).or_else(|| Some(awaited(&dispatch.flying(lane)?.write))));
    upkeep
        .refusal
        .clone()
        .into_iter()
        .chain(busy)
        .min_by_key(|finding| finding.reason.outlook() != Outlook::Stalled)
}

fn in_sync(group: &Group, Stages { ownership, count, .. }: &Stages) -> Finding {
    let state = match (&ownership.autoscaler, count.goal.owner) {
        (Some(autoscaler), _) => format!("Following an autoscaler: {}.", autoscaler.evidence),
        (None, _) if count.goal.count != count.goal.usual => {
            format!("The group has {}, in place of {}.", machines(count.goal.count), count.goal.usual)
        }
        (None, Owner::Nobody) => "Following the cloud's count. Set replicas to own it.".to_owned(),
        (None, _) => format!("The group has {}, as asked.", machines(count.goal.count)),
    };
    let doubt = ownership.failed_look.as_ref();
    let doubt =
        doubt.map(|why| format!("The check for an autoscaler failed, so the last answer stands: {why}"));
    Finding::new(
        Reason::InSync,
        [state].into_iter().chain(group.remark.clone()).chain(doubt).collect::<Vec<_>>().join(" "),
    )
}
