//! Takes a departure from chosen to ready for removal.

use std::time::Duration;

use super::evict::{self, PATIENCE};
use super::steps::{Asking, mark};
use crate::api::{Drain, Stage};
use crate::model::{Mark, Marking, Pod};
use crate::plan::clock::POLL;
use crate::plan::departure::{Departure, Move, Wait};
use crate::plan::given::Given;
use crate::plan::output::{Effects, Notice};
use crate::plan::seen::Need;
use crate::plan::stopwatch::Stopwatch;
use crate::plan::words::first_few;

const BLOCKED_POLL: Duration = Duration::from_secs(3);

fn is_cordoned(given: &Given, departure: &Departure) -> bool {
    given.nodes(&departure.key).iter().all(|node| node.mark() >= Some(Mark::Cordoned))
}

/// The Nodes to empty. One that someone deleted may still have pods, unless another now has its name.
fn node_names<'a>(given: &Given<'a>, departure: &'a Departure) -> Result<Vec<&'a str>, Need> {
    Ok(match (given.nodes(&departure.key), departure.node.as_deref()) {
        ([], Some(name)) => {
            let mut others = given.strangers()?.iter().chain(given.seen.nodes.values().flatten());
            others.all(|node| node.id.name != name).then_some(name).into_iter().collect()
        }
        (nodes, _) => nodes.iter().map(|node| node.id.name.as_str()).collect(),
    })
}

/// Asks for what all the drains need at once.
pub fn prepare(given: &Given, departures: &[Departure]) -> Result<(), Need> {
    let is_draining = |it: &&Departure| it.is_open() && it.drain_started.is_some() && is_cordoned(given, it);
    let (mut draining, mut detaching) = (Vec::new(), Vec::new());
    for departure in
        departures.iter().filter(is_draining).filter(|_| given.spec.scale_in.drain == Drain::Evict)
    {
        let names = node_names(given, departure)?;
        let is_out =
            given.nodes(&departure.key).iter().all(|node| node.mark() == Some(Mark::OutOfLoadBalancers));
        let is_detaching =
            departure.stage == Stage::Detaching || departure.stage < Stage::Detaching && is_out;
        detaching.extend(names.iter().filter(|_| is_detaching).map(|&name| name.to_owned()));
        draining.extend(names);
    }
    given.require_pods(draining)?;
    if detaching.is_empty() || given.seen.asked.attachments.is_some() {
        Ok(())
    } else {
        Err(Need::Attachments(detaching))
    }
}

pub fn advance(given: &Given, departure: Departure) -> Result<Move, Need> {
    let clock = given.clock;
    if given.spec.scale_in.drain == Drain::Skip || departure.node.is_none() {
        return Ok(departure.at(Stage::Removing, clock).waiting(None).with(Effects::default()));
    }
    let Move { departure, effects } = match departure.drain_started {
        None => {
            let asking = mark_as(given, &departure, Mark::Avoided).unwrap_or_default();
            departure.with(asking.effects)
        }
        Some(_) if !is_cordoned(given, &departure) => {
            let asking = mark_as(given, &departure, Mark::Cordoned).unwrap_or_default();
            awaiting(given, Departure { timeout: Stopwatch::default(), ..departure }, asking)
        }
        Some(_) => empty(given, &node_names(given, &departure)?, departure.clone()),
    };
    let is_blocked =
        departure.as_ref().is_some_and(|it| it.wait.as_ref().is_some_and(|wait| *wait != Wait::Turn));
    let alarm = clock.after(if is_blocked { BLOCKED_POLL } else { POLL });
    Ok(Move { departure, effects: effects.and(Effects::alarm(alarm)) })
}

fn mark_as(given: &Given, departure: &Departure, wanted: Mark) -> Option<Asking> {
    let marking = Marking { mark: wanted, pool: given.name.clone(), cause: departure.cause.word() };
    mark(given, given.nodes(&departure.key), Some(&marking))
}

/// The mark's arrival brings another pass.
fn awaiting(given: &Given, departure: Departure, asking: Asking) -> Move {
    let departure = departure.at(Stage::Draining, given.clock);
    match asking.failure {
        Some(failure) => departure.halted(given, Wait::Cluster(failure)).with(asking.effects),
        None => departure.waiting(None).with(asking.effects),
    }
}

/// For a departure whose Nodes are cordoned.
fn empty(given: &Given, nodes: &[&str], departure: Departure) -> Move {
    let (clock, placed) = (given.clock, evict::remaining(given, nodes, &departure));
    let pods: Vec<&Pod> = placed.iter().map(|(_, pod)| *pod).collect();
    let is_emptied = pods.is_empty() || departure.has_timed_out(given);
    let is_stuck_on_us =
        |wanted| mark_as(given, &departure, wanted).filter(|asking| asking.failure.is_some());
    if let Some(asking) = is_stuck_on_us(if is_emptied { Mark::OutOfLoadBalancers } else { Mark::Cordoned }) {
        return awaiting(given, departure, asking);
    }
    let timeout = match departure.stage {
        Stage::Removing if is_emptied => departure.timeout,
        Stage::Draining if departure.timeout.is_reprieved(given, departure.patience(given), &pods) => {
            Stopwatch::default()
        }
        _ => departure.timeout.run(given, departure.patience(given), departure.is_halted(), &pods),
    };
    let departure = Departure { timeout, ..departure };

    if !pods.is_empty() && !departure.has_timed_out(given) {
        // A pod that blocks keeps its traffic, so the Node is in its load balancers meanwhile.
        let back_in = mark_as(given, &departure, Mark::Cordoned).unwrap_or_default();
        let (wait, effects) = evict::next(given, &departure, &placed);
        return departure.at(Stage::Draining, clock).waiting(wait).with(back_in.effects.and(effects));
    }
    match (mark_as(given, &departure, Mark::OutOfLoadBalancers), departure.stage) {
        (Some(asking), _) => awaiting(given, departure, asking),
        (None, Stage::Chosen | Stage::Draining) => {
            let left = left_behind(&departure, pods.iter().map(|pod| format!("pod {}", pod.id)));
            let next = detach(given, nodes, departure.at(Stage::Detaching, clock));
            Move { effects: left.and(next.effects), ..next }
        }
        (None, Stage::Detaching) => detach(given, nodes, departure),
        (None, Stage::Removing | Stage::Terminating) => departure.waiting(None).with(Effects::default()),
    }
}

fn detach(given: &Given, nodes: &[&str], departure: Departure) -> Move {
    let clock = given.clock;
    let attachments = given.seen.asked.attachments.clone().unwrap_or_default();
    let delay = given.spec.scale_in.load_balancer_delay.into();
    if let alarm @ Some(_) = clock.until(departure.since, delay).filter(|_| attachments.node_ports) {
        return departure.waiting(None).with(Effects::alarm(alarm));
    }
    let attached = attachments.volumes.iter().filter(|(node, _)| nodes.contains(&node.as_str()));
    let volumes: Vec<_> = attached.map(|(_, volume)| format!("volume {volume}")).collect();
    // A dead Node unmounts nothing, and the end of its machine frees its volumes soonest.
    if volumes.is_empty() || !given.is_ready(&departure.key) {
        departure.at(Stage::Removing, clock).waiting(None).with(Effects::default())
    } else if departure.has_timed_out(given) {
        let left = left_behind(&departure, volumes);
        departure.at(Stage::Removing, clock).waiting(None).with(left)
    } else {
        let is_late = clock.has_lasted(departure.since, PATIENCE);
        let wait = is_late.then(|| Wait::Volume(format!("{} has not detached", first_few(volumes))));
        departure.waiting(wait).with(Effects::default())
    }
}

fn left_behind(departure: &Departure, left: impl IntoIterator<Item = String>) -> Effects {
    let left = first_few(left);
    let message = format!("drainTimeout has passed, so Node {} goes with {left} on it.", departure.name());
    Effects::notices((!left.is_empty()).then(|| Notice::warning("DrainTimedOut", message)))
}
