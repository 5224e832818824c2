//! A rollout's hints on a Node. As with a departure's marks, the Node itself says which are ours.

use k8s_openapi::api::core::v1::Taint;
use serde_json::{Value, json};

use super::marks::flip;
use super::slim::SlimNode;
use crate::model::{Advice, Hint};

/// An annotation that holds the advice, and the key of the taint on a Node that will go.
const ROLLOUT: &str = "machinepool.dev/rollout";
const POOL: &str = "machinepool.dev/rollout-pool";
pub const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub const OWNS_SCALE_DOWN_DISABLED: &str = "machinepool.dev/owns-scale-down-disabled";

fn word(advice: Advice) -> &'static str {
    match advice {
        Advice::Avoid => "old",
        Advice::Keep => "new",
    }
}

pub fn in_force(node: &SlimNode) -> Option<Hint> {
    let advice = if node.annotation(ROLLOUT)? == word(Advice::Keep) { Advice::Keep } else { Advice::Avoid };
    Some(Hint { advice, pool: node.annotation(POOL).unwrap_or_default().to_owned() })
}

/// The merge patch that leaves exactly `hint` on the Node, as long as the Node has not changed meanwhile.
pub fn patch(node: &SlimNode, hint: Option<&Hint>) -> Value {
    let (advice, pool) = hint.map(|hint| (hint.advice, &hint.pool)).unzip();
    let mut taints: Vec<_> = node.spec.taints.iter().filter(|taint| taint.key != ROLLOUT).cloned().collect();
    if advice == Some(Advice::Avoid) {
        taints.push(Taint { key: ROLLOUT.into(), effect: "PreferNoSchedule".into(), ..Taint::default() });
    }
    let mut annotations = json!({ROLLOUT: advice.map(word), POOL: pool});
    let is_stated = node.annotation(SCALE_DOWN_DISABLED).is_some();
    if let Some(on) = flip(advice == Some(Advice::Keep), is_stated, node.annotation(OWNS_SCALE_DOWN_DISABLED))
    {
        annotations[SCALE_DOWN_DISABLED] = json!(on.then_some("true"));
        annotations[OWNS_SCALE_DOWN_DISABLED] = json!(on.then_some("true"));
    }
    json!({"metadata": {"resourceVersion": node.metadata.resource_version, "annotations": annotations}, "spec": {"taints": taints}})
}
