//! Adds to a forecast the machines that would be replaced. What their replacements will be like cannot be rehearsed.

use std::sync::Arc;

use anyhow::Result;

use super::forecast::{Forecast, Leaver, Rollout};
use crate::api::MachinePool;
use crate::controller::pass::World;
use crate::model::{Machine, NodeId};
use crate::plan::{self, Need, Outline, Seen};

/// `requested` are Nodes that are about to ask for it.
pub(super) async fn foresee(
    pool: &MachinePool,
    world: &mut impl World,
    seen: &mut Seen,
    requested: &[NodeId],
    forecast: &mut Forecast,
) -> Result<()> {
    for node in seen.nodes.values_mut().flatten().filter(|node| requested.contains(&node.id)) {
        Arc::make_mut(node).wants_replacing = true;
    }
    let outline = loop {
        match plan::outline(pool, seen) {
            Ok(Some(outline)) => break outline,
            Ok(None) => return Ok(()),
            Err(need) => world.look_up(pool, need, seen).await?,
        }
    };
    let Outline {
        order,
        passed_over,
        surge,
        unavailable,
        most_machines,
        obstacle,
        own_rollout,
        awaits_window,
        ageless,
    } = outline;
    let nodes = |machine: &Machine, seen: &Seen| -> Vec<_> {
        seen.nodes
            .get(&machine.provider_id.key())
            .into_iter()
            .flatten()
            .map(|node| node.id.name.clone())
            .collect()
    };
    let unread = order
        .iter()
        .flat_map(|(machine, _)| nodes(machine, seen))
        .filter(|it| !seen.asked.workloads.contains_key(it));
    world.look_up(pool, Need::Workloads(unread.collect()), seen).await?;

    let leaver = |(machine, why): (Machine, String)| {
        Leaver::new(machine.clone(), nodes(&machine, seen), why, pool, seen)
    };
    let order = order.into_iter().map(leaver).collect();
    forecast.rollout =
        Some(Rollout { order, passed_over, max_surge: surge, max_unavailable: unavailable, most_machines });
    forecast.hold = obstacle;
    forecast.warnings.extend(own_rollout.map(|it| format!("The rollout waits for the cloud to end {it}.")));
    forecast.warnings.extend(
        awaits_window.then(|| {
            "Machines that are outdated, expired or due for maintenance wait for a window.".to_owned()
        }),
    );
    if ageless > 0 {
        forecast.warnings.push(format!(
            "The cloud does not give the age of {ageless} of the machines, so those do not count as old."
        ));
    }
    Ok(())
}
