//! A watch tells when a drain can go on. What cannot be undone rests on a live read of the pods all the same.

use crate::api::Action;
use crate::plan::departure::Departure;
use crate::plan::given::Given;
use crate::plan::output::{Send, Step};
use crate::plan::seen::Need;

pub fn confirm(
    given: &Given,
    departures: &[Departure],
    steps: &[Step],
    send: Option<&Send>,
) -> Result<(), Need> {
    let evicts_from = |name: &String| {
        let mut new = steps.iter().filter(|step| !given.seen.under_way.contains(&step.subject()));
        new.any(|step| matches!(step, Step::Evict { node, .. } if node == name))
    };
    // On some clouds a release lets every machine go that waits on the hook.
    let is_ending = |it: &&Departure| {
        send.is_some_and(|Send { write, .. }| {
            write.machines.contains(&it.provider_id) || write.action == Action::Release
        })
    };
    let ends = |name: &String| {
        let mut ending = departures.iter().filter(is_ending);
        ending.any(|it| {
            it.node.as_ref() == Some(name) || given.nodes(&it.key).iter().any(|node| node.id.name == *name)
        })
    };
    let unsure = given.seen.asked.watched.iter().filter(|node| evicts_from(node) || ends(node));
    let unsure: Vec<_> = unsure.cloned().collect();
    if unsure.is_empty() { Ok(()) } else { Err(Need::Workloads(unsure)) }
}
