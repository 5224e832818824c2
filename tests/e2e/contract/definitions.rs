//! Definitions of production pools: made, edited, imported and upgraded.

use json_patch::merge;
use machinepool_sim::{Ending, Group, GroupSpec, Kind, workspace};
use serde_json::{Value, json};

use super::Fixture;
use crate::cli::{import, pipe};
use crate::rig::{Pool, Rig};

/// Every field of the kind's sample that is changed in place, with another value.
fn edits(kind: Kind) -> Value {
    match kind {
        Kind::Aws => json!({
            "subnets": ["subnet-1a", "subnet-1b", "subnet-1c", "subnet-1d"], "capacityRebalance": true, "healthCheckType": "ELB",
            "healthCheckGracePeriod": 60, "suspendedProcesses": ["AZRebalance", "InstanceRefresh"],
            "mixedInstancesPolicy": {
                "overrides": [{"instanceType": "m5.large"}, {"instanceType": "m6i.large"}],
                "instancesDistribution": {"spotAllocationStrategy": "capacity-optimized"},
            },
        }),
        Kind::Eks => {
            json!({"nodeRepairConfig": {"enabled": false}, "taints": [{"key": "nvidia.com/gpu", "value": "a", "effect": "NoSchedule"}]})
        }
        Kind::Aks => json!({"labels": {"workload": "web"}, "taints": []}),
        Kind::Gke => {
            json!({"tags": [], "management": {"autoRepair": null, "autoUpgrade": true}, "labels": {"a": "b"}})
        }
        Kind::Gce => {
            json!({"targetShape": "ANY", "autoHealingPolicies": [{"healthCheck": "ssh"}], "namedPorts": [{"name": "https", "port": 30443}]})
        }
        Kind::Alibaba => json!({
            "vSwitches": ["vsw-a", "vsw-c"], "launchTemplateOverrides": [{"instanceType": "ecs.g7.xlarge"}], "multiAZPolicy": "COMPOSABLE",
            "onDemandBaseCapacity": 0, "onDemandPercentageAboveBaseCapacity": 50, "spotInstancePools": 1,
            "spotInstanceRemedy": false, "compensateWithOnDemand": false,
        }),
    }
}

fn made<'r>(kind: &Fixture, rig: &'r Rig, name: &str, mut spec: Value) -> (Group, Pool<'r>) {
    let group = rig.tracked(rig.cloud.absent_group(kind.kind, name));
    (kind.prepare)(&group);
    merge(&mut spec, &group.spec_block());
    let pool = rig.pool(name, &group, spec);
    pool.wait_ready();
    (group, pool)
}

pub fn the_production_sample_is_made_edited_in_place_and_copied_by_import(kind: &Fixture, rig: &Rig) {
    let name = &kind.kind.name();
    let sample =
        std::fs::read_to_string(workspace().join(format!("config/samples/{name}-production.yaml"))).unwrap();
    let mut spec = serde_saphyr::from_str::<Value>(&sample).unwrap()["spec"].take();
    // The operator under test has no queue.
    spec["interruptions"] = Value::Null;
    let (group, pool) = made(kind, rig, "workers", spec.clone());
    pool.wait_size(&group, group.target());
    pool.assert_at_rest(&group);

    let edit = kind.in_block(json!({"definition": edits(kind.kind)}));
    merge(&mut spec, &edit);
    merge(&mut spec, &group.spec_block());
    let manifest = rig.manifest("workers", &group, spec).to_string();
    let plan = pipe(rig, "plan -o json -f -", &manifest).exits(1).json();
    let effects: Vec<_> =
        plan["pools"][0]["edits"].as_array().unwrap().iter().map(|it| &it["effect"]).collect();
    assert!(
        effects.len() >= edits(kind.kind).as_object().unwrap().len()
            && effects.iter().all(|it| *it == "InPlace"),
        "{plan}"
    );
    pool.edit(edit);
    rig.until("the edits are made", || pipe(rig, "plan -f -", manifest.as_str()).code == 0);
    pool.wait_ready();
    assert!(group.removals().is_empty());

    let exported = |group: &Group| {
        let list = import(rig, kind.kind, group, "--full -o json").exits(0).json();
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["metadata"]["name"].as_str().unwrap().contains(group.name()))
            .unwrap()
            .clone()
    };
    let mut original = exported(&group);
    if kind.kind == Kind::Gce {
        let delay = &original["spec"]["gce"]["definition"]["autoHealingPolicies"][0]["initialDelaySec"];
        assert_eq!(delay, 600, "a delay that is no longer stated stays");
    }
    original["metadata"]["name"] = "workers".into();
    pipe(rig, "plan -f -", original.to_string()).exits(0);
    let (copy, _) = made(kind, rig, "copy", original["spec"].clone());
    let mut copied = exported(&copy)["spec"].take();
    merge(&mut copied, &group.spec_block());
    assert_eq!(copied, original["spec"]);
    assert_eq!(copied["tags"]["team"], "data");
    let has_sdk = [Kind::Aws, Kind::Eks].contains(&kind.kind);
    assert_eq!(copied[name]["definition"]["extra"].is_null(), has_sdk);
}

pub fn one_line_upgrades_a_managed_pool_and_a_failure_waits(kind: &Fixture, rig: &Rig) {
    let group = kind.group(rig, GroupSpec::new("workers", 3));
    let mut definition = import(rig, kind.kind, &group, "--full -o json").exits(0).json()["items"][0]["spec"]
        [kind.kind.name()]["definition"]
        .take();

    merge(&mut definition, &json!({"version": "1.35", "releaseVersion": null, "nodeImageVersion": null}));
    let mut spec = kind.in_block(json!({"definition": definition}));
    merge(&mut spec, &json!({"replicas": 3, "rollout": {"maxSurge": 2, "maxUnavailable": 2}}));
    let pool = rig.pool("workers", &group, spec);
    assert!(pool.wait_reason("DefinitionRefused").contains("The control plane runs 1.34"));
    assert!(rig.cloud.writes().is_empty());

    group.doom_upgrades(Some(Ending::Failed("Reached max retries while trying to evict pods".into())));
    group.upgrade_control_plane();
    assert!(pool.wait_reason("RolloutFailed").contains("Reached max retries"));
    assert_eq!(
        (pool.condition("UpToDate")["reason"].take(), pool.spec("replicas")),
        (json!("RolloutFailed"), json!(3))
    );
    assert!(pool.status("outdatedReplicas").as_u64() > Some(0));
    rig.polls(&group);
    let writes = rig.cloud.writes();
    assert_eq!(writes.len(), 2, "the limits, and then the version: {writes:?}");
    assert!(!writes[1].params.contains_key("force"));

    group.doom_upgrades(None);
    pool.edit(json!({"rollout": {"minReady": "2m"}}));
    pool.wait("the upgrade done", |pool| {
        pool["status"]["upgrade"].is_null() && pool["status"]["upToDateReplicas"] == 3
    });
    pool.wait_size(&group, 3);
    assert!(
        group
            .machines()
            .iter()
            .all(|it| it.version.as_ref().is_some_and(|version| version.starts_with("1.35")))
    );
    pool.edit(kind.in_block(json!({"definition": {"version": "1.34"}})));
    pool.wait_ready();
    rig.polls(&group);
    assert_eq!(rig.cloud.writes().len(), 3);
}
