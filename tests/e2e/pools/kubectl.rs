//! The real kubectl, and the real HorizontalPodAutoscaler.

use machinepool_sim::{GroupSpec, Kind};
use serde_json::json;

use crate::rig::Rig;

#[test]
fn kubectl_scale_works_with_each_of_its_flags() {
    let rig = Rig::start();
    let [a, b] = ["a", "b"].map(|name| rig.group(Kind::Aws, GroupSpec::new(name, 1)));
    let manifest = rig.manifest("a", &a, json!({})).to_string();
    rig.kubectl("apply -f -", &manifest).unwrap();
    let other = rig.pool("b", &b, json!({}));
    other.patch(json!({"metadata": {"labels": {"team": "data"}}}));
    rig.kubectl("wait --for=condition=Ready mpool --all --timeout=90s", "").unwrap();
    let scale = |args: &str| rig.kubectl(&format!("scale {args}"), &manifest);
    let sizes = || (a.target(), b.target());

    scale("mpool a --replicas=9 --dry-run=server").unwrap();
    scale("mpool a --replicas=9 --current-replicas=7").unwrap_err();
    scale("mpool a --replicas=9 --resource-version=1").unwrap_err();
    rig.polls(&a);
    assert_eq!(sizes(), (1, 1));

    scale("mpool a --replicas=2 --current-replicas=1 --timeout=90s").unwrap();
    assert_eq!(a.machines().len(), 2);
    scale("mpool -l team=data --replicas=3").unwrap();
    other.wait_size(&b, 3);
    other.assert_at_rest(&b);
    let version = other.get()["metadata"]["resourceVersion"].take();
    scale(&format!("mpool b --replicas=4 --resource-version={}", version.as_str().unwrap())).unwrap();
    rig.until_eq(sizes, (2, 4));
    scale("mpool --all --replicas=0 --timeout=90s").unwrap();
    assert_eq!(sizes(), (0, 0));
    scale("-f - --replicas=1").unwrap();
    rig.until_eq(sizes, (1, 0));
}

#[test]
fn scaling_past_a_bound_is_refused_and_moving_a_bound_moves_the_count() {
    let rig = Rig::start();
    let (group, pool) = rig.adopted(3);
    pool.edit(json!({"maxReplicas": 5}));
    assert!(rig.kubectl("scale mpool workers --replicas=10", "").unwrap_err().contains("raise maxReplicas"));
    pool.edit(json!({"maxReplicas": 2}));
    pool.wait_size(&group, 2);
    assert_eq!((group.bounds(), pool.spec("replicas")), ((0, 2), json!(3)));
    rig.assert_unharmed(&group);
}

#[test]
fn kubectl_get_and_explain_tell_the_story() {
    let rig = Rig::start();
    rig.adopted(2);
    let table = rig.kubectl("get mpool", "").unwrap();
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(
        rows[0],
        [
            "NAME",
            "CLOUD",
            "DESIRED",
            "CURRENT",
            "NODES",
            "UP-TO-DATE",
            "AUTOSCALER",
            "READY",
            "REASON",
            "AGE"
        ]
    );
    assert_eq!(rows[1][..8], ["workers", "aws", "2", "2", "2", "2", "True", "InSync"]);
    rig.until("the schema is published", || {
        rig.kubectl("explain mpool.spec.scaleIn.drain", "").is_ok_and(|text| text.contains("disruption"))
    });
}

#[test]
fn a_horizontal_pod_autoscaler_drives_a_pool() {
    let rig = Rig::start();
    rig.control_plane.start_controllers().unwrap();
    let (group, pool) = rig.adopted(2);
    for (min, max, expected) in [(4, 6, 4), (1, 3, 3)] {
        rig.apply(json!({
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": "workers"},
            "spec": {
                "scaleTargetRef": {"apiVersion": "machinepool.dev/v1alpha1", "kind": "MachinePool", "name": "workers"},
                "minReplicas": min,
                "maxReplicas": max,
            },
        }));
        pool.wait_size(&group, expected);
    }
    // With no metrics server, it gets as far as asking for metrics, which takes a valid selector.
    rig.until("the selector is accepted", || {
        rig.kubectl("get hpa workers -o json", "").unwrap().contains("FailedGetResourceMetric")
    });
}
