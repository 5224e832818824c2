//! An outage makes healthy machines look sick. These say when so many do that none is repaired.

use std::sync::Arc;

use super::signs;
use crate::api::Repair;
use crate::model::{Group, Machine, MachineKey, Node};
use crate::plan::given::Given;
use crate::plan::seen::Need;

const BY_HAND: &str = "To replace one all the same, run: machinepool replace NODE";

pub struct Brakes<'a> {
    /// What holds for all of the pool's machines.
    general: Option<String>,
    /// The zone of each served Node, and whether it is ill.
    nodes: Vec<(&'a str, bool)>,
}

impl<'a> Brakes<'a> {
    /// `ill` is how many of the pool's machines are. The `surge` is left out.
    pub fn new(
        given: &Given<'a>,
        group: &Group,
        repair: &Repair,
        ill: u32,
        surge: &[MachineKey],
    ) -> Result<Self, Need> {
        let served = given.seen.asked.served_nodes.as_ref().ok_or(Need::ServedNodes)?;
        let is_ill = |node: &Node| {
            !node.ready && !signs::is_starting(given, node)
                || signs::conditions(repair, node).next().is_some()
        };
        let nodes: Vec<_> = served
            .iter()
            .map(Arc::as_ref)
            .filter(|node| !surge.contains(&node.provider_id.key()))
            .map(|node| (node.zone.as_str(), is_ill(node)))
            .collect();
        let (size, all_ill) = (group.filled(), nodes.iter().filter(|(_, is_ill)| *is_ill).count());
        let general = if ill > repair.most_ill(size) {
            Some(format!(
                "{ill} of the pool's {size} machines are ill, more than repair.maxUnhealthy. Raise that, or mend the cause. {BY_HAND}"
            ))
        } else {
            (all_ill >= 3 && all_ill * 5 > nodes.len()).then(|| {
                format!("{all_ill} of the {} Nodes that the operator serves are ill. Repair goes on at a fifth. {BY_HAND}", nodes.len())
            })
        };
        Ok(Self { general, nodes })
    }

    /// The brake that holds for this machine, and how it is released.
    pub fn on(&self, given: &Given, machine: &Machine) -> Option<String> {
        let zone = given.node(&machine.provider_id.key()).map_or(&machine.zone, |node| &node.zone);
        let neighbours = self.nodes.iter().filter(|(other, _)| other == zone && !zone.is_empty());
        let (all, ill) = (neighbours.clone().count(), neighbours.filter(|(_, is_ill)| *is_ill).count());
        let zonal = (ill >= 2 && ill * 2 > all).then(|| {
            format!(
                "{ill} of the {all} Nodes in zone {zone} are ill. Repair goes on there at half. {BY_HAND}"
            )
        });
        self.general.clone().or(zonal)
    }
}
