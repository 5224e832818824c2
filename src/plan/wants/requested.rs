//! Machines that someone has asked to replace, on their Nodes.

use super::due::Due;
use crate::model::Machine;
use crate::plan::departure::Cause;
use crate::plan::given::Given;

pub fn find(given: &Given, machines: &[&Machine]) -> Due {
    let asks =
        |machine: &&Machine| given.nodes(&machine.provider_id.key()).iter().any(|node| node.wants_replacing);
    Due::of(machines.iter().copied().filter(asks), Cause::Requested, "someone asked to replace it")
}
