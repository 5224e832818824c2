//! Amazon EKS managed node groups.

mod backing;
mod definition;
mod emulated;
mod sizes;
mod states;

use machinepool_sim::Kind;
use serde_json::json;

use super::aws::iam_actions;
use crate::contract::{Fixture, contract};

contract!(FIXTURE);

const NODE_ROLE: &str = "arn:aws:iam::123456789012:role/nodes";

pub const FIXTURE: Fixture = Fixture {
    kind: Kind::Eks,
    prepare: |_| {},
    bounds_need_autoscaler: false,
    definition: |_| {
        json!({
            "nodeRole": NODE_ROLE,
            "subnets": ["subnet-0a"],
            "instanceTypes": ["m6i.large"],
            "labels": {"tier": "gold"},
        })
    },
    mendable_edit: || json!({"labels": {"tier": "silver"}}),
    refused_edit: || json!({"instanceTypes": ["m6i.xlarge"]}),
    renew: |group| group.launch_asg_from_version("2"),
    invalid_tag: "aws:reserved",
    tags_replace_machines: false,
    balancer: None,
    policy: |name| iam_actions(Kind::Eks, name),
    audit: |_| {},
};

#[test]
fn one_line_upgrades_it_and_a_failure_waits() {
    FIXTURE.run(crate::contract::definitions::one_line_upgrades_a_managed_pool_and_a_failure_waits);
}
