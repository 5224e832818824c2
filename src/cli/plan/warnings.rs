//! What a reader should know before applying, beside what the operator itself would report.

use crate::api::{DeletionPolicy, Drain, Management, Remedy, Spec};
use crate::cli::terminal::count;
use crate::cluster::queries::{Conflict, Proposal};
use crate::controller::preview::{Forecast, LeavingPod, Owner};

pub fn all(proposal: &Proposal, forecast: &Forecast) -> Vec<String> {
    let of_edit = switched_on(proposal).chain(ignored_count(proposal, forecast)).chain(conflict(proposal));
    of_edit.chain(upgrade(forecast)).chain(control_plane(forecast)).chain(pods(forecast)).collect()
}

fn switched_on(Proposal { pool, stored, .. }: &Proposal) -> impl Iterator<Item = String> {
    // What a pool states while it only observes comes into force when it stops.
    let before = stored.as_ref().map(|stored| &stored.spec);
    let before =
        before.filter(|it| it.management == Management::Manage || it.management == pool.spec.management);
    let when = |is_on: fn(&Spec) -> bool, words: &str| {
        (is_on(&pool.spec) && !before.is_some_and(is_on)).then(|| format!("This switches on {words}."))
    };
    let skip = when(
        |spec| spec.scale_in.drain == Drain::Skip,
        "drain: Skip. Machines will go with their pods on them, whatever the budgets say",
    );
    let delete = when(
        |spec| spec.deletion_policy == DeletionPolicy::Delete,
        "deletionPolicy: Delete. Deleting or pruning the pool will delete the group and its machines",
    );
    let replace = when(
        |spec| spec.rollout().outdated == Remedy::Replace,
        "rollout.outdated: Replace. Whoever changes the group's template from now on replaces its machines",
    );
    skip.into_iter().chain(delete).chain(replace)
}

fn ignored_count(proposal: &Proposal, forecast: &Forecast) -> Option<String> {
    let (Some(replicas), Some(Owner::Autoscaler { .. })) = (proposal.replicas, &forecast.owner) else {
        return None;
    };
    Some(format!(
        "replicas: {replicas} is ignored, since an autoscaler owns the count. \
         Leave it out, and steer with minReplicas and maxReplicas."
    ))
}

fn conflict(proposal: &Proposal) -> Option<String> {
    Some(match proposal.conflict.as_ref()? {
        Conflict::Now { applier, owners } => format!(
            "A server-side apply by {applier} conflicts with {} over replicas, unless it is forced. \
             Apply once with --force-conflicts, or leave replicas out to keep the pool's count.",
            owners.join(" and ")
        ),
        Conflict::AtNextApply { applier } => format!(
            "{applier} applies replicas, so its next apply conflicts, or if forced puts its own number back. \
             Change that manifest instead."
        ),
    })
}

fn upgrade(forecast: &Forecast) -> Option<String> {
    let words = "The cloud replaces machines over this edit. Once it has begun, no window or pause stops it, and the \
                 cloud's own rules on disruption budgets apply.";
    forecast.edits.iter().any(|it| it.effect.disrupts() && it.refusal.is_none()).then(|| words.to_owned())
}

fn control_plane(forecast: &Forecast) -> impl Iterator<Item = String> {
    let nodes = forecast.departures.iter().filter(|leaver| leaver.control_plane).flat_map(|it| &it.node);
    nodes.map(|node| format!("Node {node} is a control-plane Node. Nothing here looks after etcd's quorum."))
}

/// The pods are named under their machines.
fn pods(forecast: &Forecast) -> impl Iterator<Item = String> {
    let tally = |holds: fn(&LeavingPod) -> bool, words: &str| {
        let number = forecast.pods().filter(|pod| holds(pod)).count();
        (number > 0).then(|| format!("{} {words}.", count(number, "pod")))
    };
    let tallies = [
        tally(|pod| pod.fits_nowhere.is_some(), "would fit on none of the Nodes that stay"),
        tally(|pod| pod.room_unknown.is_some(), "could not be checked for room"),
        tally(|pod| pod.has_local_data, "would lose local data"),
        tally(|pod| pod.runs_job, "would stop in the middle of a Job"),
    ];
    tallies.into_iter().flatten()
}
