//! The shipped IAM policies, whose statements are named for the features that they serve.

use serde::Deserialize;

use crate::api::Block;
use crate::cloud::access::{Needs, unreadable_policy};
use crate::model::Fault;

const AWS: &str = include_str!("../../../config/permissions/aws-manage.json");
const INTERRUPTIONS: &str = include_str!("../../../config/permissions/aws-interruptions.json");
const EKS: &str = include_str!("../../../config/permissions/eks-manage.json");

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Policy {
    statement: Vec<Statement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Statement {
    pub sid: String,
    pub action: Vec<String>,
}

impl Statement {
    pub fn is_for_definition(&self) -> bool {
        self.sid.starts_with("Definition")
    }

    fn is_needed(&self, needs: &Needs) -> bool {
        match self.sid.as_str() {
            "Read" => true,
            "Capacity" | "Machines" | "Rollouts" | "Import" | "Queue" | "Versions" | "Subnets"
            | "Processes" => false,
            "Upgrade" => needs.upgrades,
            "ReadHook" | "Hook" => needs.hook && matches!(needs.block, Block::Aws(_)),
            "Tags" | "TagsForMachines" => needs.tags,
            "LoadBalancers" => needs.load_balancers,
            "Delete" => needs.deletion,
            _ if self.is_for_definition() => needs.definition,
            _ => needs.sizes,
        }
    }
}

pub fn needed(needs: &Needs) -> Result<Vec<Statement>, Fault> {
    let text = if matches!(needs.block, Block::Eks(_)) { EKS } else { AWS };
    let mut statements = Vec::new();
    for text in [text, INTERRUPTIONS] {
        statements.extend(serde_json::from_str::<Policy>(text).map_err(unreadable_policy)?.statement);
    }
    statements.retain(|it| it.is_needed(needs));
    Ok(statements)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cloud::access::pool;

    #[test]
    fn only_the_statements_that_a_spec_uses_are_needed() {
        let aws = json!({"aws": {"region": "us-east-1", "autoScalingGroup": "a"}});
        let eks = json!({"eks": {"region": "us-east-1", "cluster": "c", "nodeGroup": "a"}});
        for (block, spec, expected) in [
            (&aws, json!({"management": "Observe", "tags": {"a": "b"}}), "Read"),
            (&aws, json!({}), "Read Resize"),
            (&aws, json!({"interruptions": {"cloudScaleIn": "Drain"}}), "Read Resize ReadHook Hook"),
            (&aws, json!({"deletionPolicy": "Delete"}), "Read Resize Delete"),
            (&eks, json!({"tags": {"a": "b"}}), "Read Resize Shrink Tags TagsForMachines"),
        ] {
            let statements = needed(&Needs::of(&pool(block, spec), None)).unwrap();
            assert_eq!(Vec::from_iter(statements.into_iter().map(|it| it.sid)).join(" "), expected);
        }
    }
}
