//! Alibaba Cloud ESS scaling groups.

mod credentials;
mod life;
mod reading;
mod sizing;

use machinepool_sim::{Call, Kind};
use serde_json::json;

use crate::contract::{Balancer, Fixture, contract};
use crate::rig::Rig;

contract!(FIXTURE);

pub const FIXTURE: Fixture = Fixture {
    kind: Kind::Alibaba,
    prepare: |_| {},
    bounds_need_autoscaler: false,
    definition: |_| json!({"launchTemplate": {"name": "nodes", "version": "1"}, "vpc": "vpc-main", "zones": ["cn-hangzhou-a"]}),
    mendable_edit: || json!({"launchTemplate": {"version": "2"}}),
    refused_edit: || json!({"vpc": "vpc-other"}),
    renew: |group| group.set_ess_template("lt-nodes", 2),
    invalid_tag: "aliyun-reserved",
    tags_replace_machines: false,
    balancer: Some(|index| {
        let id = ["lb-web", "lb-api"][index];
        Balancer { entry: json!({"loadBalancerID": id}), id: id.to_owned() }
    }),
    policy: |name| {
        let path = machinepool_sim::workspace().join(format!("config/permissions/alibaba-{name}.json"));
        let policy: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let actions =
            policy["Statement"].as_array().unwrap().iter().flat_map(|it| it["Action"].as_array().unwrap());
        actions.map(|action| action.as_str().unwrap().to_owned()).collect()
    },
    audit: |_| {},
};

fn calls(rig: &Rig, action: &str) -> Vec<Call> {
    rig.cloud.calls().into_iter().filter(|call| call.operation == action).collect()
}
