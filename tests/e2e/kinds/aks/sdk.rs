//! Our requests beside those that Microsoft's Python SDK sends for the same actions.

use std::process::Command;

use machinepool_sim::{Call, Fault, GroupSpec, Kind, Scope, tool, workspace};
use serde_json::{Value, json};

use super::{FIXTURE, body};
use crate::rig::Rig;

/// The SDK leaves these out of a PUT. We hand back all that we read, and ARM ignores them.
const READ_ONLY: [&str; 3] = ["eTag", "provisioningState", "currentOrchestratorVersion"];

fn on_the_wire(call: &Call) -> Value {
    let mut body = body(call);
    if let Some(Value::Object(properties)) = body.get_mut("properties") {
        properties.retain(|name, _| !READ_ONLY.contains(&name.as_str()));
    }
    let parts =
        ["method", "path", "api-version", "header:content-type", "header:if-match", "header:if-none-match"];
    json!([parts.map(|part| call.params.get(part)), body])
}

#[test]
fn each_write_is_the_one_that_microsofts_sdk_sends() {
    let rig = Rig::start();
    let [grow, autoscale, tag, remove] =
        ["grow", "autoscale", "tag", "remove"].map(|name| FIXTURE.group(&rig, GroupSpec::new(name, 2)));
    let delete = FIXTURE.group(&rig, GroupSpec::new("delete", 0));
    let create = rig.cloud.absent_group(Kind::Aks, "create");
    let leaving = remove.machines().swap_remove(1);
    rig.patch_node(
        &leaving.node_name,
        json!({"metadata": {"annotations": {"machinepool.dev/remove-first": "true"}}}),
    );
    rig.cloud.inject(Fault::Forbidden, Scope::writes());

    let block = grow.spec_block();
    let python = Command::new(tool("python").unwrap())
        .arg(workspace().join("tests/e2e/kinds/aks/sdk.py"))
        .args(["subscriptionID", "resourceGroup", "cluster"].map(|name| block["aks"][name].as_str().unwrap()))
        .args([format!("{}_create", rig.namespace), leaving.id])
        .env_clear()
        .envs(rig.cloud.env())
        .output()
        .unwrap();
    assert!(python.status.success(), "{}", String::from_utf8_lossy(&python.stderr));
    let theirs = rig.cloud.writes();
    assert_eq!(theirs.len(), 6);

    let definition = json!({
        "vmSize": "Standard_D2s_v5",
        "availabilityZones": ["1"],
        "osDiskSizeGB": 64,
        "scaleSetPriority": "Spot",
        "labels": {"team": "data"},
        "taints": [{"key": "sku", "value": "gpu", "effect": "NoSchedule"}],
    });
    rig.pool("create", &create, json!({"replicas": 2, "aks": {"definition": definition}}));
    rig.pool("grow", &grow, json!({"replicas": 3}));
    rig.pool("autoscale", &autoscale, json!({"autoscaling": "Enabled", "minReplicas": 1, "maxReplicas": 5}));
    rig.pool("tag", &tag, json!({"tags": {"team": "data"}}));
    rig.pool("remove", &remove, json!({"replicas": 1}));
    let deleted = rig.pool("delete", &delete, json!({"deletionPolicy": "Delete"}));
    deleted.wait_ready();
    deleted.delete();

    for call in &theirs {
        let ours = || rig.cloud.writes().into_iter().skip(theirs.len()).find(|it| it.groups == call.groups);
        rig.until("the operator writes", || ours().is_some());
        assert_eq!(on_the_wire(&ours().unwrap()), on_the_wire(call));
    }
}
