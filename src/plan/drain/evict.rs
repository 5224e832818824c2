//! Which pods of a cordoned Node still have to go, and which of them to evict now.

use std::time::Duration;

use super::steps::{Asking, ask};
use crate::model::Pod;
use crate::plan::departure::{Departure, Wait};
use crate::plan::given::Given;
use crate::plan::memory::Outcome;
use crate::plan::output::{Effects, Step, Subject};
use crate::plan::words::first_few;

/// How long a pod past its grace period, or a volume, may linger before it counts as blocking.
pub const PATIENCE: Duration = Duration::from_mins(1);
/// How long a Node must have been NotReady before its pods' grace periods no longer count.
const DEAD_AFTER: Duration = Duration::from_mins(2);
/// A pod's time is cut to the second, and a drain's is rounded.
const ROUNDING: Duration = Duration::from_secs(1);

/// Each with the name of its Node.
pub fn remaining<'a>(given: &Given<'a>, nodes: &[&'a str], departure: &Departure) -> Vec<(&'a str, &'a Pod)> {
    let placed = nodes.iter().flat_map(|&node| given.pods(node).iter().map(move |pod| (node, pod)));
    placed
        .filter(|(node, pod)| {
            !has_stopped(given, departure, node, pod) && !is_back(given, departure, node, pod)
        })
        .collect()
}

/// On a dead Node nobody confirms that a pod has stopped.
fn has_stopped(given: &Given, departure: &Departure, node: &str, pod: &Pod) -> bool {
    let dead_since = match given.nodes(&departure.key).iter().find(|it| it.id.name == node) {
        Some(node) if node.ready => return false,
        Some(node) => node.ready_changed,
        None => departure.drain_started.unwrap_or(departure.since),
    };
    pod.stops_by.is_some_and(|at| at <= given.clock.now || given.clock.has_lasted(dead_since, DEAD_AFTER))
}

/// It replaces a pod that we evicted from this very Node, as its own replacement would.
fn is_back(given: &Given, departure: &Departure, node: &str, pod: &Pod) -> bool {
    pod.tolerates_cordon
        && pod.veto.is_none()
        && pod.stops_by.is_none()
        && departure.drain_started.is_some_and(|started| pod.created + ROUNDING >= started)
        && pod.controller.as_ref().is_some_and(|controller| given.memory.has_evicted(node, controller))
}

/// Returns what the drain waits on, if nothing about it is moving or the operator cannot evict.
pub fn next(given: &Given, departure: &Departure, pods: &[(&str, &Pod)]) -> (Option<Wait>, Effects) {
    let blocker = |pod: &Pod, why: &str| format!("pod {} {why}", pod.id);
    let (vetoed, free): (Vec<_>, Vec<_>) =
        pods.iter().partition(|(_, pod)| pod.veto.is_some() && pod.stops_by.is_none());
    let mut blockers: Vec<_> =
        vetoed.iter().filter_map(|(_, pod): &&(_, &Pod)| Some(blocker(pod, pod.veto.as_ref()?))).collect();
    if !blockers.is_empty() && departure.patience(given).is_none() && !departure.is_urgent(given.clock) {
        // The machine cannot go, so its other pods would move for nothing.
        return (Some(Wait::Pod(first_few(blockers))), Effects::default());
    }

    let has_ordinary = free.iter().any(|(_, pod)| !pod.critical);
    let (mut effects, mut is_moving, mut failure) = (Effects::default(), false, None);
    for (node, pod) in free.into_iter().filter(|(_, pod)| pod.critical != has_ordinary) {
        let hold = match pod.stops_by {
            Some(at) => given.clock.has_lasted(at, PATIENCE).then(|| "is stuck terminating".to_owned()),
            None => {
                let asking = eviction(given, departure, node, pod);
                // The drain's own pace is quick enough for an eviction that is expected to be refused.
                effects = effects.and(Effects::steps(asking.effects.steps));
                failure = failure.or(asking.failure.filter(|_| pod.hold().is_none()));
                pod.hold().cloned().or_else(|| match last_outcome(given, pod)? {
                    Outcome::Denied(why) => Some(format!("stays: {why}")),
                    _ => None,
                })
            }
        };
        is_moving |= hold.is_none();
        blockers.extend(hold.map(|why| blocker(pod, &why)));
    }
    (failure.map(Wait::Cluster).or((!is_moving).then(|| Wait::Pod(first_few(blockers)))), effects)
}

fn last_outcome<'a>(given: &Given<'a>, pod: &Pod) -> Option<&'a Outcome> {
    given.memory.setback(&Subject::Pod(pod.id.clone())).map(|setback| &setback.outcome)
}

/// The API server decides. What we expect of a budget only sets the pace.
fn eviction(given: &Given, departure: &Departure, node: &str, pod: &Pod) -> Asking {
    let step = Step::Evict { pod: pod.clone(), node: node.to_owned(), cause: departure.cause.word() };
    match last_outcome(given, pod) == Some(&Outcome::NotNow) && pod.hold().is_none() {
        true => Asking { effects: Effects::steps([step]), failure: None },
        false => ask(given, [step]),
    }
}
