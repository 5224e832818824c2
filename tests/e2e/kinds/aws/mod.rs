//! AWS Auto Scaling groups.

mod autoscalers;
mod batching;
mod credentials;
mod definition;
mod emulated;
mod machines;
pub mod moto;
mod sizes;

use machinepool_sim::{Call, Kind, workspace};
use serde_json::{Value, json};

use crate::contract::{Balancer, Fixture, contract};
use crate::rig::Rig;

contract!(FIXTURE);

pub const FIXTURE: Fixture = Fixture {
    kind: Kind::Aws,
    prepare: |_| {},
    bounds_need_autoscaler: false,
    definition: |_| json!({"launchTemplate": {"name": "workers", "version": "1"}, "zones": ["us-east-1a"]}),
    mendable_edit: || json!({"launchTemplate": {"version": "2"}}),
    refused_edit: || json!({"zones": ["us-east-1b"]}),
    renew: |group| group.launch_asg_from_version("2"),
    invalid_tag: "aws:reserved",
    tags_replace_machines: false,
    balancer: Some(|index| {
        let id = format!(
            "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web-{index}/0123456789abcdef"
        );
        Balancer { entry: json!({"targetGroupARN": id}), id }
    }),
    policy: |name| iam_actions(Kind::Aws, name),
    audit: |_| {},
};

/// What one of the shipped IAM policies allows.
pub fn iam_actions(kind: Kind, name: &str) -> Vec<String> {
    actions_of_statements(kind, name, "")
}

/// What the statements allow whose ID begins with `prefix`.
fn actions_of_statements(kind: Kind, name: &str, prefix: &str) -> Vec<String> {
    let path = workspace().join(format!("config/permissions/{}-{name}.json", kind.name()));
    let policy: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let statements = policy["Statement"].as_array().unwrap().iter();
    let statements = statements.filter(|it| it["Sid"].as_str().unwrap().starts_with(prefix));
    let actions = statements.flat_map(|it| it["Action"].as_array().unwrap());
    actions.map(|action| action.as_str().unwrap().to_owned()).collect()
}

/// AWS checks these on a create, though the operator calls none of them. Every create carries a tag.
#[test]
fn the_definition_statements_allow_a_tagged_create_in_a_new_account() {
    for (kind, tagging) in [(Kind::Aws, "autoscaling:CreateOrUpdateTags"), (Kind::Eks, "eks:TagResource")] {
        let allowed = actions_of_statements(kind, "manage", "Definition");
        for action in [tagging, "iam:CreateServiceLinkedRole", "iam:PassRole"] {
            assert!(allowed.iter().any(|it| it == action), "{kind:?} lacks {action}");
        }
    }
}

pub fn calls_of(rig: &Rig, operation: &str) -> Vec<Call> {
    rig.cloud.calls().into_iter().filter(|call| call.operation == operation).collect()
}
