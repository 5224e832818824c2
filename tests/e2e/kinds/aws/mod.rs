//! AWS Auto Scaling groups.

use machinepool_sim::Kind;
use serde_json::json;

use crate::contract::{Balancer, Fixture, contract};

contract!(FIXTURE);

const FIXTURE: Fixture = Fixture {
    kind: Kind::Aws,
    prepare: |_| {},
    bounds_need_autoscaler: false,
    definition: |_| json!({"launchTemplate": {"name": "workers", "version": "1"}, "zones": ["us-east-1a"]}),
    mendable_edit: || json!({"launchTemplate": {"version": "2"}}),
    refused_edit: || json!({"zones": ["us-east-1b"]}),
    invalid_tag: "aws:reserved",
    balancer: Some(|index| {
        let id = format!(
            "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web-{index}/0123456789abcdef"
        );
        Balancer { entry: json!({"targetGroupARN": id}), id }
    }),
    policy: |name| {
        let path = machinepool_sim::workspace().join(format!("config/permissions/aws-{name}.json"));
        let policy: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let actions =
            policy["Statement"].as_array().unwrap().iter().flat_map(|it| it["Action"].as_array().unwrap());
        actions.map(|action| action.as_str().unwrap().to_owned()).collect()
    },
    audit: |_| {},
};
