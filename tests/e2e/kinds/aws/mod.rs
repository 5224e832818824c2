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
};
