//! The one place where a finding becomes kstatus conditions, and the conditions that add detail.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::api::annotations::PAUSED;
use crate::api::{Finding, Outlook, Reason, Status};
use crate::model::{Group, Machine, Phase};
use crate::plan::clock::Clock;
use crate::plan::given::Given;
use crate::plan::words::{first_few, machines};

pub struct Statement {
    type_: &'static str,
    holds: Option<bool>,
    reason: String,
    message: String,
}

pub fn state(
    type_: &'static str,
    holds: Option<bool>,
    reason: &str,
    message: impl Into<String>,
) -> Statement {
    Statement { type_, holds, reason: reason.to_owned(), message: message.into() }
}

pub fn all(given: &Given, finding: &Finding, up_to_date: Statement) -> Vec<Condition> {
    let paused = match given.pool.is_paused() {
        true => state("Paused", Some(true), "Paused", format!("Remove the annotation {PAUSED} to go on.")),
        false => state("Paused", Some(false), "NotPaused", ""),
    };
    let details =
        [paused, nodes_ready(given), up_to_date].into_iter().chain(given.group().map(|group| scaling(group)));
    merged(&given.status.conditions, kstatus(finding).into_iter().chain(details), given.clock)
}

/// The status of a pool whose spec this version cannot decode.
pub fn unreadable(stored: &Status, generation: Option<i64>, why: &str, now: Timestamp) -> Status {
    let message = format!(
        "The operator cannot read this pool, and leaves it alone: {why}. Upgrade the operator, or remove that value."
    );
    let statements = kstatus(&Finding::new(Reason::Unreadable, message));
    let mut status =
        Status { conditions: merged(&stored.conditions, statements, Clock::new(now)), ..Status::default() };
    status.describe_generation(generation);
    status
}

fn kstatus(finding: &Finding) -> [Statement; 3] {
    let (outlook, reason) = (finding.reason.outlook(), finding.reason.to_string());
    [("Ready", Outlook::Ready), ("Reconciling", Outlook::Reconciling), ("Stalled", Outlook::Stalled)].map(
        |(type_, its)| {
            let speaks = outlook == its || its == Outlook::Ready;
            state(type_, Some(outlook == its), &reason, if speaks { finding.message.as_str() } else { "" })
        },
    )
}

fn merged(
    stored: &[Condition],
    statements: impl IntoIterator<Item = Statement>,
    clock: Clock,
) -> Vec<Condition> {
    let mut conditions = stored.to_vec();
    for Statement { type_, holds, reason, message } in statements {
        let status = holds.map_or("Unknown", |holds| if holds { "True" } else { "False" }).to_owned();
        let unchanged =
            conditions.extract_if(.., |it| it.type_ == type_).last().filter(|last| last.status == status);
        let last_transition_time =
            Time(unchanged.map_or(clock.stamp, |last| clock.past(last.last_transition_time.0)));
        conditions.push(Condition {
            type_: type_.to_owned(),
            status,
            reason,
            message,
            last_transition_time,
            observed_generation: None,
        });
    }
    conditions.sort_by_key(|condition| (condition.type_ != "Ready", condition.type_.clone()));
    conditions
}

fn scaling(group: &Group) -> Statement {
    if !group.is_scaling() {
        return state("Scaling", Some(false), "AtTarget", "");
    }
    let [running, joining, leaving] =
        [Phase::Running, Phase::Joining, Phase::Leaving].map(|phase| group.count(|it| it.phase == phase));
    let message = format!(
        "The cloud's target is {}: {running} running, {joining} starting, {leaving} leaving.",
        group.target
    );
    state("Scaling", Some(true), "MachinesMoving", message)
}

fn nodes_ready(given: &Given) -> Statement {
    let Some(group) = given.group() else {
        let message = "The group's machines could not be listed; the counts are from the last good read.";
        return state("NodesReady", None, "GroupUnknown", message);
    };
    let lacks = |machine: &Machine| machine.is_member() && !given.is_ready(&machine.provider_id.key());
    let (members, lacking) = (group.count(Machine::is_member), group.count(lacks));
    if lacking == 0 {
        return state("NodesReady", Some(true), "AllNodesReady", "");
    }
    let names = group.machines.iter().filter(|machine| lacks(machine)).map(|machine| {
        let node = given.node(&machine.provider_id.key());
        let node = node.map_or("no Node".to_owned(), |node| format!("Node {} is not Ready", node.id.name));
        format!("{} ({}; {node})", machine.name, machine.state)
    });
    let message = format!(
        "Of {}, {} with a Ready Node. Without: {}.",
        machines(members),
        members - lacking,
        first_few(names)
    );
    state("NodesReady", Some(false), "NodesNotReady", message)
}
