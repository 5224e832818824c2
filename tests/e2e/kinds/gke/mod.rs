//! GKE node pools.

mod operations;
mod zones;

use machinepool_sim::Kind;
use serde_json::json;

use super::gce::{audit, role};
use crate::contract::{Fixture, contract};

contract!(FIXTURE);

pub const FIXTURE: Fixture = Fixture {
    kind: Kind::Gke,
    prepare: |group| group.paginate_managed_instances(true),
    bounds_need_autoscaler: true,
    definition: |_| json!({"machineType": "e2-standard-2", "labels": {"tier": "web"}}),
    mendable_edit: || json!({"labels": {"tier": "api"}}),
    refused_edit: || json!({"machineType": "e2-standard-4"}),
    renew: |group| group.renew_instance_template(),
    invalid_tag: "Team",
    tags_replace_machines: true,
    balancer: None,
    policy: |name| role(&format!("gke-{name}")),
    audit,
};

#[test]
fn one_line_upgrades_it_and_a_failure_waits() {
    FIXTURE.run(crate::contract::definitions::one_line_upgrades_a_managed_pool_and_a_failure_waits);
}
