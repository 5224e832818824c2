//! Making an agent pool, and keeping it as it was defined.

use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use super::{FIXTURE, puts};
use crate::rig::Rig;

#[test]
fn a_spot_pool_keeps_the_labels_and_taints_that_aks_adds() {
    FIXTURE.run(|kind, rig| {
        let group = rig.tracked(rig.cloud.absent_group(Kind::Aks, "spot"));
        (kind.prepare)(&group);
        group.keep_aks_omitted_fields(true);
        let definition = json!({
            "vmSize": "Standard_NC4as_T4_v3",
            "availabilityZones": ["2", "1"],
            "vnetSubnetID": group.aks_subnet(),
            "osDiskSizeGB": 64,
            "scaleSetPriority": "Spot",
            "labels": {"team": "data"},
            "taints": [{"key": "gpu", "effect": "NoSchedule"}],
        });
        let pool = rig.pool("spot", &group, json!({"replicas": 1, "aks": {"definition": definition}}));
        pool.wait_size(&group, 1);
        rig.until_eq(
            || pool.status("capacity"),
            json!({"cpu": "4", "memory": "28Gi", "nvidia.com/gpu": "1"}),
        );
        assert_eq!(puts(rig).len(), 1);

        pool.edit(kind.in_block(json!({"definition": {"labels": {"team": null}, "taints": []}})));
        let (label, taint) = ("kubernetes.azure.com/scalesetpriority", "=spot:NoSchedule");
        rig.until_eq(|| group.aks_property("nodeLabels"), Some(json!({label: "spot"})));
        assert_eq!(group.aks_property("nodeTaints"), Some(json!([format!("{label}{taint}")])));
        pool.wait_ready();

        let edit = json!({"availabilityZones": ["3"], "osDiskSizeGB": 32, "scaleSetPriority": "Regular"});
        pool.edit(kind.in_block(json!({"definition": edit})));
        let message = pool.wait_reason("DefinitionRefused");
        assert!(edit.as_object().unwrap().keys().all(|field| message.contains(field)), "{message}");
        assert_eq!(puts(rig).len(), 2);
    });
}

#[test]
fn an_autoscaled_pool_is_made_at_its_minimum_which_is_never_enforced() {
    FIXTURE.run(|kind, rig| {
        let group = rig.tracked(rig.cloud.absent_group(Kind::Aks, "workers"));
        let aks = json!({"definition": (kind.definition)(&group)});
        let spec = json!({"autoscaling": "Enabled", "minReplicas": 3, "maxReplicas": 6, "aks": aks});
        let pool = rig.pool("workers", &group, spec);
        pool.wait_size(&group, 3);
        assert_eq!((group.has_autoscaler(), group.bounds()), (true, (3, 6)));
        group.set_target(5);
        pool.wait_size(&group, 5);
        assert_eq!(puts(rig).iter().map(|put| &put["count"]).collect::<Vec<_>>(), [3]);
    });
}

#[test]
fn what_a_definition_leaves_out_is_left_alone() {
    FIXTURE.run(|kind, rig| {
        let group = kind.group(rig, GroupSpec::new("workers", 1));
        group.set_aks_property("nodeLabels", json!({"theirs": "kept"}));
        group.set_tag("Team", "web");
        let aks = json!({"definition": {"vmSize": "standard_d2s_v5", "mode": "System"}});
        let pool = rig.pool("workers", &group, json!({"aks": aks, "tags": {"team": "data"}}));
        rig.until_eq(|| group.aks_property("mode"), Some(json!("System")));
        rig.until_eq(|| json!(group.tags()), json!({"team": "data"}));
        pool.wait_ready();
        assert_eq!(group.aks_property("nodeLabels"), Some(json!({"theirs": "kept"})));
    });
}

#[test]
fn a_pod_subnet_is_sent_on_creation_and_cannot_be_changed() {
    FIXTURE.run(|kind, rig| {
        let neighbour = kind.group(rig, GroupSpec::new("neighbour", 0));
        neighbour.set_aks_property("podSubnetID", neighbour.aks_pod_subnet());
        let group = rig.cloud.absent_group(Kind::Aks, "workers");
        let pool =
            rig.pool("workers", &group, kind.in_block(json!({"definition": (kind.definition)(&group)})));
        assert!(pool.wait_reason("CloudRefused").contains("podSubnetID"));

        pool.edit(kind.in_block(json!({"definition": {"podSubnetID": group.aks_pod_subnet()}})));
        pool.wait_size(&group, 0);
        assert_eq!(group.aks_property("podSubnetID"), Some(json!(group.aks_pod_subnet())));
        pool.edit(kind.in_block(json!({"definition": {"podSubnetID": group.aks_subnet()}})));
        assert!(pool.wait_reason("DefinitionRefused").contains("podSubnetID"));
    });
}

#[test]
fn the_newest_node_image_is_taken_once_and_extra_may_not_set_the_count() {
    let rig = Rig::start();
    let (group, pool) = FIXTURE.adopted(&rig, 1);
    let define = |fields| pool.edit(json!({"aks": {"definition": fields}}));
    define(
        json!({"vmSize": "Standard_D2s_v5", "nodeImageVersion": "AKSUbuntu-2404gen2containerd-209901.01.0"}),
    );
    assert!(pool.wait_reason("DefinitionRefused").contains("The newest that AKS offers"));
    define(json!({"nodeImageVersion": "Latest"}));
    rig.until("the machine is replaced", || !group.removals().is_empty());
    pool.wait_size(&group, 1);
    define(json!({"extra": {"Count": 9}}));
    assert!(pool.wait_reason("DefinitionRefused").contains("may not set count"));
    let sent: Vec<_> = rig.cloud.writes().into_iter().map(|call| call.operation).collect();
    assert_eq!(sent, ["AgentPools_UpgradeNodeImageVersion"]);
}
