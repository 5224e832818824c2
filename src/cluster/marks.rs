//! Our marks on a Node.
//!
//! The Node itself says which cordon and which label are ours, so that taking the marks off undoes exactly
//! what we did, after any crash and without the pool.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Taint;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::slim::SlimNode;
use crate::model::{Mark, Marking};

/// An annotation that holds the mark, and the key of a taint that goes with every mark.
const DEPARTING: &str = "machinepool.dev/departing";
const POOL: &str = "machinepool.dev/departing-pool";
const CAUSE: &str = "machinepool.dev/departing-cause";
const OWNS_CORDON: &str = "machinepool.dev/owns-cordon";
const OWNS_EXCLUSION: &str = "machinepool.dev/owns-exclusion";
const EXCLUSION_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// The Nodes that have a mark, by UID, as the watch last showed them. Their next mark needs no read of its own.
#[derive(Clone, Default)]
pub struct MarkedNodes(Arc<Mutex<HashMap<String, SlimNode>>>);

impl MarkedNodes {
    pub fn note(&self, node: &SlimNode) {
        let uid = node.metadata.uid.clone().unwrap_or_default();
        match node.annotation(DEPARTING) {
            Some(_) => drop(self.0.lock().insert(uid, node.clone())),
            None => self.forget(&uid),
        }
    }

    pub fn forget(&self, uid: &str) {
        self.0.lock().remove(uid);
    }

    pub fn get(&self, uid: &str) -> Option<SlimNode> {
        self.0.lock().get(uid).cloned()
    }
}

fn word(mark: Mark) -> &'static str {
    match mark {
        Mark::Avoided => "chosen",
        Mark::Cordoned => "draining",
        Mark::OutOfLoadBalancers => "drained",
    }
}

fn is_excluded(node: &SlimNode) -> bool {
    node.label(EXCLUSION_LABEL).is_some()
}

/// The mark that we set, less whatever someone has undone since.
pub fn in_force(node: &SlimNode) -> Option<Marking> {
    let stated = node.annotation(DEPARTING)?;
    let stated = [Mark::Cordoned, Mark::OutOfLoadBalancers].into_iter().find(|&mark| word(mark) == stated);
    let actual = match (node.spec.unschedulable, is_excluded(node)) {
        (false, _) => Mark::Avoided,
        (true, false) => Mark::Cordoned,
        (true, true) => Mark::OutOfLoadBalancers,
    };
    let [pool, cause] = [POOL, CAUSE].map(|key| node.annotation(key).unwrap_or_default().to_owned());
    Some(Marking { mark: stated.unwrap_or(Mark::Avoided).min(actual), pool, cause })
}

/// The merge patch that leaves exactly `marking` on the Node, as long as the Node has not changed meanwhile.
pub fn patch(node: &SlimNode, marking: Option<&Marking>) -> Value {
    let mark = marking.map(|marking| marking.mark);
    let (pool, cause) = marking.map(|marking| (&marking.pool, &marking.cause)).unzip();
    let mut taints: Vec<_> =
        node.spec.taints.iter().filter(|taint| taint.key != DEPARTING).cloned().collect();
    taints.extend(mark.map(|_| Taint {
        key: DEPARTING.into(),
        effect: "PreferNoSchedule".into(),
        ..Taint::default()
    }));
    let mut patch = json!({
        "metadata": {"resourceVersion": node.metadata.resource_version, "annotations": {DEPARTING: mark.map(word), POOL: pool, CAUSE: cause}},
        "spec": {"taints": taints},
    });

    if let Some(on) =
        flip(mark >= Some(Mark::Cordoned), node.spec.unschedulable, node.annotation(OWNS_CORDON))
    {
        patch["spec"]["unschedulable"] = json!(on.then_some(true));
        patch["metadata"]["annotations"][OWNS_CORDON] = json!(on.then_some("true"));
    }
    if let Some(on) =
        flip(mark == Some(Mark::OutOfLoadBalancers), is_excluded(node), node.annotation(OWNS_EXCLUSION))
    {
        patch["metadata"]["labels"] = json!({EXCLUSION_LABEL: on.then_some("true")});
        patch["metadata"]["annotations"][OWNS_EXCLUSION] = json!(on.then_some("true"));
    }
    patch
}

/// Which way to flip a setting: on if it is wanted and off, and off only if it is ours.
pub fn flip(wanted: bool, is_on: bool, ownership: Option<&str>) -> Option<bool> {
    (if wanted { !is_on } else { ownership.is_some() }).then_some(wanted)
}
