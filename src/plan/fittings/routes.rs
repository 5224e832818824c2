//! One route to each Node's pods, from when it has a range until its machine is gone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use ipnet::Ipv4Net;

use super::{Part, Survey, member_nodes};
use crate::api::{Action, Reason};
use crate::model::{Fitting, Group, Machine, Node, Route, Routes};
use crate::plan::gate::Gate;
use crate::plan::given::{Fate, Given};
use crate::plan::journal::{Flight, Journal};
use crate::plan::output::{Effects, Step};
use crate::plan::seen::Need;

/// Other pools' Nodes wake nobody here.
const STRANGER_PACE: Duration = Duration::from_secs(10);

const QUOTA_CURE: &str = "Raise the network's quota of static routes, or give the pods alias IP ranges";

/// `owned` are the cluster ranges in which we may have routes.
pub fn next(
    given: &Given,
    group: &Arc<Group>,
    gate: &Gate,
    journal: &Journal,
    mut owned: BTreeSet<String>,
) -> Result<Part, Need> {
    let cluster = given.spec.block.names().pod_range();
    let is_awaited = || cluster.is_some() && member_nodes(given, group).any(|node| !node.fittings.is_routed);
    let mut survey = Survey::default();
    match &group.routes {
        None => return Ok(Part { owned, ..Part::default() }),
        Some(Err(fault)) if fault.is_transient() && !is_awaited() => {
            return Ok(Part { owned, tally: given.status.pod_routes.clone(), ..Part::default() });
        }
        Some(Err(fault)) => survey.troubles.push(format!("the routes cannot be read: {fault}")),
        Some(Ok(routes)) => {
            for route in routes.all.iter().filter(|route| route.is_ours) {
                sweep(given, group, journal, route, &mut survey)?;
            }
            if let Some(cluster) = cluster {
                for machine in group.machines.iter().filter(|it| it.is_member()) {
                    provide(given, group, journal, routes, machine, cluster, &mut survey)?;
                }
            }
            let is_making = journal.entries.iter().any(|entry| entry.write.action == Action::Route);
            let holds_ours =
                |range: &Ipv4Net| routes.all.iter().any(|it| it.is_ours && range.contains(&it.range));
            owned.retain(|range| is_making || range.parse().is_ok_and(|range| holds_ours(&range)));
            // A pool that is made anew finds the routes of its forerunner.
            owned.extend(cluster.filter(holds_ours).map(|range| range.to_string()));
        }
    }
    let is_making = survey.orders.iter().any(|order| order.write.action == Action::Route);
    owned.extend(cluster.filter(|_| is_making).map(|range| range.to_string()));
    Ok(Part { owned, ..survey.close(given, gate, journal, Reason::RoutesIncomplete, QUOTA_CURE) })
}

/// Deletes a route whose machine is gone, or has come back under its name with another range.
fn sweep(
    given: &Given,
    group: &Arc<Group>,
    journal: &Journal,
    route: &Route,
    survey: &mut Survey,
) -> Result<(), Need> {
    let Some(machine) = &route.machine else { return Ok(()) };
    let is_stale = if journal.shows_gone(given, machine) {
        // A machine that was only taken out of the group still has pods.
        let mut nodes = given.nodes(machine).iter().chain(given.strangers()?);
        let serves = given.fate == Fate::Lives
            && !route.leads_nowhere
            && nodes.any(|node| node.provider_id.key() == *machine);
        survey.effects.alarm = survey.effects.alarm.or(given.clock.after(STRANGER_PACE).filter(|_| serves));
        !serves
    } else {
        given.node(machine).and_then(|node| node.pod_range).is_some_and(|range| range != route.range)
    };
    if is_stale {
        let summary = format!("delete the route to {}", route.range);
        survey.order(given, group, Fitting::Unroute(route.name.clone()), summary, vec![route.name.clone()]);
    }
    Ok(())
}

fn provide(
    given: &Given,
    group: &Arc<Group>,
    journal: &Journal,
    routes: &Routes,
    machine: &Machine,
    cluster: Ipv4Net,
    survey: &mut Survey,
) -> Result<(), Need> {
    let (key, name) = (machine.provider_id.key(), given.name_of(machine));
    let Some((node, range)) = given.node(&key).and_then(|node| Some((node, node.pod_range?))) else {
        survey.awaited.push(format!("{name} has no Node with an IPv4 podCIDR"));
        return Ok(());
    };
    let items = vec![machine.name.clone(), range.to_string()];
    let is_for_it = |route: &&Route| route.machine.as_ref() == Some(&key);
    if routes.all.iter().filter(is_for_it).any(|route| route.range == range) {
        // A route is listed before its operation ends, and carries nothing until then.
        let is_done =
            !journal.entries.iter().any(|it| it.flight == Flight::Running && it.write.items == items);
        survey.in_place += u32::from(is_done);
        survey.steps.extend((is_done && !node.fittings.is_routed).then(|| Step::NoteRoute(node.id.clone())));
        return Ok(());
    }
    let mut within = routes
        .all
        .iter()
        .filter(|route| range.contains(&route.range) || route.is_ours && route.range.contains(&range));
    let trouble = if !cluster.contains(&range) {
        format!("it is outside clusterCIDR {cluster}")
    } else if let Some(why) = routes.unfit.get(&key) {
        why.clone()
    } else if let Some(other) = overlapping(given, node, range)? {
        survey.effects = Effects::alarm(given.clock.after(STRANGER_PACE));
        format!("it overlaps the range of Node {other}")
    } else if let Some(route) = within.clone().find(|route| !route.is_ours) {
        format!("route {} leads {} elsewhere", route.name, route.range)
    } else if within.next().is_some() {
        survey.awaited.push(format!("{name} waits for an old route to {range} to go"));
        return Ok(());
    } else {
        survey.order(
            given,
            group,
            Fitting::Route(machine.clone(), range),
            format!("route {range} to {name}"),
            items,
        );
        return Ok(());
    };
    survey.troubles.push(format!("{range} has no route to {name}: {trouble}"));
    Ok(())
}

/// A kubelet can register with any range, and so could draw off another Node's traffic.
fn overlapping<'a>(given: &Given<'a>, node: &Node, range: Ipv4Net) -> Result<Option<&'a str>, Need> {
    let others = given.seen.nodes.values().flatten().chain(given.strangers()?);
    let overlaps = |other: Ipv4Net| other.contains(&range) || range.contains(&other);
    let others = others.filter(|other| {
        other.pod_range.is_some_and(overlaps) && other.provider_id.key() != node.provider_id.key()
    });
    Ok(others.map(|other| other.id.name.as_str()).min())
}
