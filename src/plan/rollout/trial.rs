//! Whether a new machine can take an old one's place.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use crate::api::{Drain, RolloutStatus};
use crate::model::{Group, Machine, MachineKey, Node, Phase, Replica};
use crate::plan::count::Newcomer;
use crate::plan::departure::Cause;
use crate::plan::given::Given;
use crate::plan::output::Effects;
use crate::plan::roster::Roster;
use crate::plan::seen::Need;
use crate::plan::wants::Due;

/// Nothing tells when a pod becomes ready.
const DAEMON_POLL: Duration = Duration::from_secs(2);
/// How many old Nodes are asked whether a DaemonSet fails there too.
const WITNESSES: usize = 3;

pub struct Trial<'a> {
    pub newcomer: Newcomer,
    pub machine: &'a Machine,
    pub key: MachineKey,
    pub verdict: Verdict,
    /// It is itself to be replaced.
    pub is_due: bool,
}

/// The text says what the machine lacks, in words that follow its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Failed(String),
    Pending(String),
    Passed,
}

#[derive(Default)]
pub struct Trials<'a> {
    /// The oldest first.
    pub all: Vec<Trial<'a>>,
    /// What has gone wrong with a machine of the present attempt.
    pub failure: Option<String>,
    pub effects: Effects,
}

/// Under `drain: Skip`, a group may have its Nodes in another cluster. The cloud's word is then all there is.
pub fn has_no_nodes(given: &Given) -> bool {
    given.spec.scale_in.drain == Drain::Skip && given.seen.nodes.is_empty()
}

pub fn judge<'a>(
    given: &Given<'a>,
    group: &Group,
    status: &RolloutStatus,
    newcomers: &[Newcomer],
    due: &Due,
    roster: &Roster,
) -> Result<Trials<'a>, Need> {
    let keys: HashSet<_> = newcomers.iter().map(Newcomer::key).collect();
    let elders =
        group.machines.iter().map(|machine| machine.provider_id.key()).filter(|key| !keys.contains(key));
    let elders: Vec<_> = elders.filter_map(|key| given.node(&key)).filter(|node| node.ready).collect();
    let mut trials = Trials::default();
    for newcomer in newcomers {
        let key = newcomer.key();
        let is_leaving = roster.departures.iter().any(|it| it.key == key && !it.called_off);
        let is_answerable = newcomer.ordered > status.attempted && !newcomer.passed && !is_leaving;
        // A read that lags can show a machine that has gone, or lack one that has come.
        let (machine, want) = (
            given.machine(&key).filter(|it| it.counts()),
            due.machines.get(&key).filter(|want| want.cause != Cause::Unhealthy),
        );
        let is_odd = !newcomer.passed && (machine.is_none() || want.is_some());
        let doubt = if is_odd { given.lag_after(newcomer.since)? } else { None };
        let is_certain = doubt.is_none();
        let Some(machine) = machine else {
            let lost = || format!("New machine {} left the group before it was ready", newcomer.id);
            trials.failure = trials.failure.or((is_answerable && is_certain).then(lost));
            continue;
        };
        let (verdict, alarm) = match doubt {
            Some(_) => (Verdict::Pending("seems not to be up to date".into()), doubt),
            None => verdict(given, newcomer, machine, &elders)?,
        };
        let flaw = match (&verdict, want.filter(|want| want.cause >= Cause::Outdated && is_certain)) {
            (_, Some(want)) => Some(format!("is due to be replaced from the start: {}", want.why)),
            (Verdict::Failed(lack), None) => {
                Some(format!("did not pass within nodeStartupTimeout: it {lack}"))
            }
            _ => None,
        };
        let flaw = flaw
            .filter(|_| is_answerable)
            .map(|flaw| format!("New machine {} {flaw}", given.name_of(machine)));
        let passed = verdict == Verdict::Passed;
        // One that falls ill after it has passed gets its time anew.
        let since = if newcomer.passed && !passed { given.clock.stamp } else { newcomer.since };
        let is_due = want.is_some() && is_certain;
        trials.all.push(Trial {
            newcomer: Newcomer { passed, since, ..newcomer.clone() },
            machine,
            key,
            verdict,
            is_due,
        });
        trials.failure = trials.failure.or(flaw);
        trials.effects = trials.effects.and(Effects::alarm(alarm));
    }
    Ok(trials)
}

/// Also returns when that may change with nothing to announce it.
fn verdict(
    given: &Given,
    newcomer: &Newcomer,
    machine: &Machine,
    elders: &[&Node],
) -> Result<(Verdict, Option<Timestamp>), Need> {
    let (clock, min_ready) = (given.clock, Duration::from(given.spec.rollout().min_ready));
    let since = if newcomer.passed { clock.stamp } else { newcomer.since };
    let lacks = |lack: String, grace, soon: Option<Timestamp>| {
        Ok(match clock.until(since, given.spec.startup_timeout() + grace) {
            Some(deadline) => {
                (Verdict::Pending(lack), Some(soon.map_or(deadline, |soon| soon.min(deadline))))
            }
            None => (Verdict::Failed(lack), None),
        })
    };
    let node = match given.node(&machine.provider_id.key()) {
        _ if machine.phase != Phase::Running => return lacks("is not running".into(), Duration::ZERO, None),
        None if has_no_nodes(given) => {
            let soon = clock.until(newcomer.since, min_ready);
            return Ok((
                soon.map_or(Verdict::Passed, |_| Verdict::Pending("has only just started".into())),
                soon,
            ));
        }
        None => return lacks("has no Node".into(), Duration::ZERO, None),
        Some(node) if !node.ready => return lacks("is not Ready".into(), Duration::ZERO, None),
        Some(node) if node.cordoned && node.marking.is_none() => {
            return lacks("is cordoned".into(), Duration::ZERO, None);
        }
        Some(node) => node,
    };
    if newcomer.passed {
        return Ok((Verdict::Passed, None));
    }
    let is_unusual =
        |taint: &&String| !elders.is_empty() && elders.iter().all(|elder| !elder.taints.contains(taint));
    if let Some(taint) = node.taints.iter().find(is_unusual) {
        return lacks(format!("has the taint {taint}, which the old Nodes lack"), Duration::ZERO, None);
    }
    if let soon @ Some(_) = clock.until(node.ready_changed, min_ready) {
        return lacks("has not been Ready for minReady".into(), min_ready, soon);
    }
    match failing_daemon(given, node, elders)? {
        Some(pod) => lacks(
            format!("has the DaemonSet pod {}, which is not ready", pod.id),
            min_ready,
            clock.after(DAEMON_POLL),
        ),
        None => Ok((Verdict::Passed, None)),
    }
}

fn failing_daemon<'a>(given: &Given<'a>, node: &Node, elders: &[&Node]) -> Result<Option<&'a Replica>, Need> {
    let unready = |node: &Node| {
        given.seen.asked.workloads.get(&node.id.name).into_iter().flat_map(|it| &it.unready_daemons)
    };
    given.require_pods([node.id.name.as_str()])?;
    let witnesses = elders.iter().take(WITNESSES).filter(|_| unready(node).next().is_some());
    given.require_pods(witnesses.clone().map(|elder| elder.id.name.as_str()))?;
    let fails_anyway: Vec<_> =
        witnesses.flat_map(|elder| unready(elder)).map(|pod| &pod.controller).collect();
    Ok(unready(node).find(|pod| !fails_anyway.contains(&&pod.controller)))
}
