//! What is wrong with a machine now, and how long that may last.

use std::time::Duration;

use crate::api::{NOT_READY, Repair, STARTING};
use crate::model::{Group, Machine, Node, Phase};
use crate::plan::given::Given;

const FAILED: &str = "Failed";

pub struct Symptom {
    /// As in status. An illness lasts for as long as this stays the same.
    pub sign: String,
    pub words: String,
    pub after: Duration,
}

/// One that `is_new` is not known to have had a Ready Node.
pub fn of(given: &Given, group: &Group, repair: &Repair, machine: &Machine, is_new: bool) -> Vec<Symptom> {
    let usual = if group.limits.repairs_nodes { Duration::from_hours(1) } else { Duration::from_mins(10) };
    let after = repair.not_ready_after.map_or(usual, Duration::from);
    let symptom =
        |sign: &str, words: &str, after| Symptom { sign: sign.to_owned(), words: words.to_owned(), after };
    let node = given.node(&machine.provider_id.key());
    let unready = match node {
        Some(node) if node.ready => None,
        _ if is_new => Some(symptom(
            STARTING,
            "it has no Ready Node after nodeStartupTimeout",
            given.spec.startup_timeout(),
        )),
        // It has run before, so the cloud is repairing it.
        _ if machine.phase == Phase::Joining => return Vec::new(),
        Some(_) => Some(symptom(NOT_READY, "its Node is NotReady", after)),
        None => Some(symptom(NOT_READY, "its Node is gone", after)),
    };
    let failed = (machine.phase == Phase::Failed)
        .then(|| symptom(FAILED, &format!("the cloud says that it is {}", machine.state), after));
    unready
        .into_iter()
        .chain(failed)
        .chain(node.into_iter().flat_map(|node| conditions(repair, node)))
        .collect()
}

pub fn conditions(repair: &Repair, node: &Node) -> impl Iterator<Item = Symptom> {
    let shown = repair.conditions.iter().filter(|it| {
        node.conditions.iter().any(|(type_, status)| (type_, status) == (&it.type_, &it.status))
    });
    shown.map(|it| {
        let sign = format!("{}={}", it.type_, it.status);
        Symptom { words: format!("its Node has the condition {sign}"), sign, after: it.after.into() }
    })
}

/// Whether a Node has not been Ready since it registered, and still has time for that.
pub fn is_starting(given: &Given, node: &Node) -> bool {
    let has_changed = node.ready_changed > node.created + Duration::from_secs(10);
    // A kubelet that is starting says so itself.
    let is_silent = node.conditions.iter().any(|(type_, status)| type_ == "Ready" && status == "Unknown");
    !node.ready
        && !has_changed
        && !is_silent
        && !given.clock.has_lasted(node.created, given.spec.startup_timeout())
}
