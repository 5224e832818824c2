//! The spec's disks on every machine, and a label for each on its Node.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use super::{Part, Survey, member_nodes};
use crate::api::{Action, Reason};
use crate::model::{Disks, Fitting, Group, Machine, Mount, Phase};
use crate::plan::gate::Gate;
use crate::plan::given::Given;
use crate::plan::journal::{Flight, Journal};
use crate::plan::output::Step;
use crate::plan::words::digest;

/// `owned` are the attachments that we made.
pub fn next(
    given: &Given,
    group: &Arc<Group>,
    gate: &Gate,
    journal: &Journal,
    mut owned: BTreeSet<String>,
) -> Part {
    let mut survey = Survey::default();
    match &group.disks {
        None if !given.spec.block.names().disks().is_empty() || !owned.is_empty() => {
            return Part { owned, ..Part::default() };
        }
        None => {
            let labelled = given.seen.nodes.values().flatten().filter(|node| !node.fittings.disks.is_empty());
            survey.steps.extend(labelled.map(|node| Step::LabelDisks(node.id.clone(), Vec::new())));
            return Part { tally: None, ..survey.close(given, gate, journal, Reason::DisksIncomplete, "") };
        }
        Some(Err(fault)) if fault.is_transient() && !lacks_any(given, group) => {
            return Part { owned, tally: given.status.disks.clone(), ..Part::default() };
        }
        Some(Err(fault)) => survey.troubles.push(format!("the disks cannot be read: {fault}")),
        Some(Ok(disks)) => {
            let mut kept = BTreeSet::new();
            for machine in &group.machines {
                let mounts = disks.attached.get(&machine.provider_id.key());
                let is_there = |note: &&String| match mounts {
                    Some(mounts) => mounts.iter().any(|mount| **note == self::note(mount, machine)),
                    None => note.ends_with(&life_of(machine)),
                };
                kept.extend(owned.iter().filter(is_there).cloned());
                if let Some(mounts) = mounts.filter(|_| machine.is_member()) {
                    fit(given, group, journal, (disks, mounts), machine, &owned, &mut survey);
                }
            }
            owned = kept;
        }
    }
    let part = survey.close(given, gate, journal, Reason::DisksIncomplete, "Raise the quota");
    let writes = part
        .orders
        .iter()
        .map(|order| &order.write)
        .chain(journal.entries.iter().filter(|it| it.flight != Flight::Refused).map(|it| &it.write));
    owned.extend(
        writes.filter(|write| write.action == Action::AttachDisk).flat_map(|write| write.items.clone()),
    );
    Part { owned, ..part }
}

fn lacks_any(given: &Given, group: &Group) -> bool {
    let wanted = given.spec.block.names().disks();
    member_nodes(given, group)
        .any(|node| wanted.iter().any(|(disk, _)| !node.fittings.disks.iter().any(|it| it == disk)))
}

/// Names one attachment.
fn note(mount: &Mount, machine: &Machine) -> String {
    format!("{}/{}{}", mount.disk, mount.device, life_of(machine))
}

/// A machine that is made again under its name is another.
fn life_of(machine: &Machine) -> String {
    format!("@{:.8}", digest(&json!([machine.provider_id.0, machine.incarnation])))
}

fn fit(
    given: &Given,
    group: &Arc<Group>,
    journal: &Journal,
    (disks, mounts): (&Disks, &[Mount]),
    machine: &Machine,
    owned: &BTreeSet<String>,
    survey: &mut Survey,
) {
    let (wanted, name) = (given.spec.block.names().disks(), given.name_of(machine));
    let nodes = given.nodes(&machine.provider_id.key());
    // The note comes before the attachment, which someone else may have made meanwhile.
    let is_dropped = |mount: &&Mount| {
        mount.is_read_only
            && owned.contains(&note(mount, machine))
            && !wanted.contains(&(&mount.disk, &mount.device))
    };
    // The label goes first, so that no pod comes for a disk that is going. A forecast plays no step.
    let is_labelled = |mount: &&Mount| {
        !given.seen.holds_rollout && nodes.iter().any(|node| node.fittings.disks.contains(&mount.disk))
    };
    for mount in mounts.iter().filter(is_dropped).filter(|mount| !is_labelled(mount)) {
        let summary = format!("detach disk {} from {name}", mount.disk);
        survey.order(
            given,
            group,
            Fitting::Detach(machine.clone(), mount.clone()),
            summary,
            vec![note(mount, machine)],
        );
    }
    let mut labels = Vec::new();
    for &(disk, device) in &wanted {
        let mount = Mount { disk: disk.to_owned(), device: device.to_owned(), is_read_only: true };
        let items = vec![note(&mount, machine)];
        let is_moving =
            journal.entries.iter().any(|it| it.flight == Flight::Running && it.write.items == items);
        match mounts.iter().find(|it| it.disk == disk || it.device == device) {
            Some(present) if is_moving || is_dropped(&present) => {
                survey.awaited.push(format!("disk {disk} on {name} is being changed"))
            }
            Some(present) if *present == mount => {
                survey.in_place += 1;
                labels.push(mount.disk);
            }
            Some(Mount { disk: other, device, is_read_only }) => {
                let mode = if *is_read_only { "" } else { " for writing" };
                survey
                    .troubles
                    .push(format!("disk {disk} on {name}: someone has attached {other} as {device}{mode}"));
            }
            None if disks.absent.contains(&(disk.to_owned(), machine.zone.clone())) => {
                survey
                    .troubles
                    .push(format!("disk {disk} on {name}: there is no such disk in {}", machine.zone));
            }
            None if machine.phase != Phase::Running => {
                survey.awaited.push(format!("disk {disk} waits for {name} to run"))
            }
            None => survey.order(
                given,
                group,
                Fitting::Attach(machine.clone(), mount),
                format!("attach disk {disk} to {name}"),
                items,
            ),
        }
    }
    labels.sort();
    let lacking = nodes.iter().filter(|node| node.fittings.disks != labels);
    survey.steps.extend(lacking.map(|node| Step::LabelDisks(node.id.clone(), labels.clone())));
}
