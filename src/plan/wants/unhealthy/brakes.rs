//! An outage makes healthy machines look sick. These say when so many do that none is repaired.

use std::collections::HashMap;

use super::signs;
use crate::api::Repair;
use crate::model::{Group, MachineKey, Node};
use crate::plan::given::Given;
use crate::plan::seen::Need;

const BY_HAND: &str = "To replace one all the same, run: machinepool replace NODE";

pub struct Brakes {
    /// What holds for all of the pool's machines.
    general: Option<String>,
    /// The zone of each served Node, and whether it is ill.
    nodes: Vec<(String, bool)>,
}

impl Brakes {
    /// `ill` is how many of the pool's machines are, and `unready` those that had a Node. The `surge` is left out.
    pub fn new(
        given: &Given,
        group: &Group,
        repair: &Repair,
        ill: u32,
        unready: impl Iterator<Item = (MachineKey, String)>,
        surge: &[MachineKey],
    ) -> Result<Self, Need> {
        let served = given.seen.asked.served_nodes.as_ref().ok_or(Need::ServedNodes)?;
        let is_ill = |node: &Node| {
            !node.ready && !signs::is_starting(given, node)
                || signs::conditions(repair, node).next().is_some()
        };
        // A Node that is deleted must not take its illness out of the count.
        let mut all: HashMap<_, _> = given
            .seen
            .asked
            .unready
            .iter()
            .cloned()
            .chain(unready)
            .map(|(key, zone)| (key, (zone, true)))
            .collect();
        all.extend(served.iter().map(|node| (node.provider_id.key(), (node.zone.clone(), is_ill(node)))));
        all.retain(|key, _| !surge.contains(key));
        let nodes: Vec<_> = all.into_values().collect();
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

    /// The brake that holds in this zone, and how it is released.
    pub fn on(&self, zone: &str) -> Option<String> {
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
