//! The shipped roles, in which a comment names the features that the permissions below it serve.

use crate::api::Block;
use crate::cloud::access::Needs;

const GCE: &str = include_str!("../../../config/permissions/gce-manage.yaml");
const GKE: &str = include_str!("../../../config/permissions/gke-manage.yaml");

pub fn needed(needs: &Needs) -> Vec<&'static str> {
    let role = if matches!(needs.block, Block::Gke(_)) { GKE } else { GCE };
    let (mut permissions, mut is_needed) = (Vec::new(), false);
    for line in role.lines().map(str::trim) {
        if let Some(heading) = line.strip_prefix("# ") {
            is_needed = serves(&heading.to_lowercase(), needs);
        }
        permissions.extend(line.strip_prefix("- ").filter(|_| is_needed));
    }
    permissions
}

/// A heading that names no feature is over reads that a pool can do without.
fn serves(heading: &str, needs: &Needs) -> bool {
    let features = [
        ("every pool", true),
        ("sizes", needs.sizes),
        ("bounds", needs.bounds),
        ("autoscaling", needs.autoscaling),
        ("tags", needs.tags),
        ("loadbalancers", needs.load_balancers),
        ("definition", needs.definition),
        ("podroutes", needs.pod_routes),
        ("disks", needs.disks),
        ("deletionpolicy", needs.deletion),
    ];
    features.into_iter().any(|(word, is_used)| is_used && heading.contains(word))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cloud::access::pool;

    fn blocks() -> [Value; 2] {
        [
            json!({"gce": {"project": "p", "location": "us-east1", "instanceGroup": "a"}}),
            json!({"gke": {"project": "p", "location": "us-east1", "cluster": "c", "nodePool": "a"}}),
        ]
    }

    #[test]
    fn a_plain_pool_needs_one_write() {
        for block in blocks() {
            let mut writes = needed(&Needs::of(&pool(&block, json!({})), None));
            writes.retain(|it| !it.ends_with(".get") && !it.ends_with(".list"));
            assert_eq!(writes, ["compute.instanceGroupManagers.update"]);
        }
    }

    #[test]
    fn every_write_is_under_a_heading_that_names_a_feature() {
        let spec = json!({"minReplicas": 1, "deletionPolicy": "Delete"});
        for (block, role) in blocks().iter().zip([GCE, GKE]) {
            let pool = pool(block, spec.clone());
            let all = needed(&Needs {
                load_balancers: true,
                definition: true,
                pod_routes: true,
                disks: true,
                ..Needs::of(&pool, None)
            });
            for permission in role.lines().filter_map(|line| line.trim().strip_prefix("- ")) {
                let is_read = permission.ends_with(".get") || permission.ends_with(".list");
                assert!(is_read || all.contains(&permission), "{permission}");
            }
        }
    }
}
