//! The first machine of an attempt goes alone, and the rest wait until the workloads that it ran have recovered.

use std::collections::BTreeSet;
use std::time::Duration;

use super::attempt;
use crate::api::{Baseline, Canary, RolloutStatus};
use crate::model::{Machine, Replica};
use crate::plan::given::Given;
use crate::plan::output::Effects;
use crate::plan::seen::Need;

/// Keeps status small.
const MOST_WORKLOADS: usize = 100;
/// A look lists the pods of whole namespaces, so looks grow rarer.
const QUICKEST_POLL: Duration = Duration::from_secs(1);
const SLOWEST_POLL: Duration = Duration::from_secs(15);

pub fn is_awaited(status: &RolloutStatus) -> bool {
    status.canary.as_ref().is_some_and(|canary| canary.awaited_since.is_some())
}

/// Notes how the machine's workloads are doing. What an earlier drain noted stands, as that may have harmed them.
pub fn before_drain(
    given: &Given,
    earlier: Option<Canary>,
    machine: &Machine,
    conclusive: bool,
) -> Result<Canary, Need> {
    let (id, workloads) = (&machine.provider_id, earlier.unwrap_or_default().workloads);
    let mut canary = Canary { machine: id.0.clone(), conclusive, workloads, awaited_since: None };
    let pods =
        given.nodes(&id.key()).iter().flat_map(|node| given.pods(&node.id.name)).filter(|pod| !pod.runs_job);
    let unnoted = pods.filter_map(|pod| Some((&pod.id.namespace, pod.controller.as_ref()?)));
    let unnoted: BTreeSet<_> =
        unnoted.filter(|(_, uid)| canary.workloads.iter().all(|it| it.controller != **uid)).collect();
    require(given, unnoted.iter().map(|(namespace, _)| *namespace))?;
    for (namespace, controller) in unnoted {
        let ready =
            replicas(given, namespace, controller).map(|pod| u32::from(pod.ready_since.is_some())).sum();
        canary.workloads.push(Baseline {
            namespace: namespace.clone(),
            controller: controller.clone(),
            ready,
        });
    }
    canary.workloads.truncate(MOST_WORKLOADS);
    Ok(canary)
}

/// For a group whose new machines have all passed.
pub fn judge(given: &Given, status: RolloutStatus) -> Result<(RolloutStatus, Effects), Need> {
    let (clock, min_ready) = (given.clock, Duration::from(given.spec.rollout().min_ready));
    let Some(Canary { workloads, conclusive, awaited_since: Some(since), .. }) =
        status.canary.as_ref().filter(|_| status.failure.is_none())
    else {
        return Ok((status, Effects::default()));
    };
    require(given, workloads.iter().map(|workload| &workload.namespace))?;
    let is_steady = |pod: &&Replica| pod.ready_since.is_some_and(|at| clock.has_lasted(at, min_ready));
    // A workload that has been scaled down or replaced meanwhile has no pod left to wait for.
    let ailing = workloads.iter().find_map(|Baseline { namespace, controller, ready }| {
        let (steady, others): (Vec<_>, Vec<_>) = replicas(given, namespace, controller).partition(is_steady);
        others.into_iter().min_by_key(|pod| pod.ready_since).filter(|_| steady.len() < *ready as usize)
    });
    let Some(pod) = ailing else {
        let (proven, failures) = if *conclusive { (true, 0) } else { (false, status.failures) };
        return Ok((RolloutStatus { canary: None, proven, failures, ..status }, Effects::default()));
    };
    if clock.has_lasted(*since, given.spec.startup_timeout() + min_ready) {
        let message =
            format!("The first machine's workloads have fewer ready pods than before: see pod {}", pod.id);
        return Ok((attempt::fail(given, status, message), Effects::default()));
    }
    let poll = (clock.now.duration_since(*since).unsigned_abs() / 10).clamp(QUICKEST_POLL, SLOWEST_POLL);
    let alarm =
        pod.ready_since.and_then(|at| clock.until(at, min_ready)).into_iter().chain(clock.after(poll)).min();
    let waiting_for =
        Some(format!("the first machine's workloads to be as ready as before: see pod {}", pod.id));
    Ok((RolloutStatus { waiting_for, ..status }, Effects::alarm(alarm)))
}

fn require<'n>(given: &Given, namespaces: impl Iterator<Item = &'n String>) -> Result<(), Need> {
    let unread: BTreeSet<_> =
        namespaces.filter(|it| !given.seen.asked.replicas.contains_key(*it)).cloned().collect();
    if unread.is_empty() { Ok(()) } else { Err(Need::Replicas(unread.into_iter().collect())) }
}

fn replicas<'a>(given: &Given<'a>, namespace: &str, controller: &str) -> impl Iterator<Item = &'a Replica> {
    given
        .seen
        .asked
        .replicas
        .get(namespace)
        .into_iter()
        .flatten()
        .filter(move |pod| pod.controller == controller)
}
