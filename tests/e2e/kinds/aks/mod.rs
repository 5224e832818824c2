//! Azure AKS agent pools.

mod access;
mod definition;
mod layouts;
mod limits;
mod sdk;
mod states;
mod writes;

use machinepool_sim::{Call, Kind, workspace};
use serde_json::{Value, json};

use crate::contract::{Fixture, contract};
use crate::rig::Rig;

contract!(FIXTURE);

const PUT: &str = "AgentPools_CreateOrUpdate";

pub const FIXTURE: Fixture = Fixture {
    kind: Kind::Aks,
    // The operator's budgets start afresh with each restart, and some cases restart it every second.
    prepare: |group| group.lift_aks_rate_limits(true),
    bounds_need_autoscaler: true,
    definition: |_| json!({"vmSize": "Standard_D2s_v5", "labels": {"team": "data"}}),
    mendable_edit: || json!({"labels": {"team": "web"}}),
    refused_edit: || json!({"vmSize": "Standard_D4s_v5"}),
    renew: |group| group.set_aks_node_image("202612.01.0"),
    invalid_tag: "a/b",
    tags_replace_machines: false,
    balancer: None,
    policy: |name| {
        let path = workspace().join(format!("config/permissions/aks-{name}.json"));
        let mut role: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        serde_json::from_value(role["Actions"].take()).unwrap()
    },
    audit: |rig| {
        for call in rig.cloud.writes() {
            let has = |header: &str| call.params.contains_key(&format!("header:{header}"));
            assert!(call.operation.starts_with("AgentPools_"), "{call:?}");
            assert!(call.params["method"] == "POST" || has("if-match") || has("if-none-match"), "{call:?}");
        }
    },
};

fn calls(rig: &Rig, operation: &str) -> Vec<Call> {
    rig.cloud.calls().into_iter().filter(|call| call.operation == operation).collect()
}

/// `null` for a request without one.
fn body(call: &Call) -> Value {
    call.params.get("body").map_or(Value::Null, |body| serde_json::from_str(body).unwrap())
}

/// The properties in each PUT so far.
fn puts(rig: &Rig) -> Vec<Value> {
    calls(rig, PUT).iter().map(|call| body(call)["properties"].take()).collect()
}

#[test]
fn one_line_upgrades_it_and_a_failure_waits() {
    FIXTURE.run(crate::contract::definitions::one_line_upgrades_a_managed_pool_and_a_failure_waits);
}
