//! Real Helm and kustomize, each against a cluster of its own.

use std::sync::Arc;

use machinepool_sim::{ControlPlane, GroupSpec, Kind, workspace};
use serde_json::{Value, json};

use super::tools::{Helm, block_a_drain, follow_recipe, objects, read, run};
use crate::rig::Rig;

const CRD: &str = "crd/machinepools.machinepool.dev";
const RELEASE: &str = "machinepool charts/machinepool --set image.repository=example";

#[test]
fn helm_3_installs_upgrades_and_uninstalls_in_the_middle_of_a_drain() {
    life_of_a_release(&Helm::new(3));
}

#[test]
fn helm_4_installs_upgrades_and_uninstalls_in_the_middle_of_a_drain() {
    life_of_a_release(&Helm::new(4));
}

fn life_of_a_release(helm: &Helm) {
    let rig = empty_cluster();
    rig.kubectl(
        &format!("label namespace {} pod-security.kubernetes.io/enforce=restricted", rig.namespace),
        "",
    )
    .unwrap();
    helm.run(&rig, &format!("install {RELEASE}")).unwrap();
    start_as_installed(&rig, &rig.namespace, "started");
    let (group, pool) = rig.adopted(3);

    // The test's own pods are not restricted.
    rig.kubectl(&format!("label namespace {} pod-security.kubernetes.io/enforce-", rig.namespace), "")
        .unwrap();
    let node = block_a_drain(&rig, &group, &pool);
    let (machines, departures) = (group.provider_ids(), pool.status("departures"));

    helm.run(&rig, &format!("upgrade {RELEASE} --set logFormat=json")).unwrap();
    assert!(rig.operator.terminate().success());
    start_as_installed(&rig, &rig.namespace, r#""message":"started""#);
    rig.polls(&group);
    assert_eq!(pool.status("departures"), departures);

    helm.run(&rig, "uninstall machinepool").unwrap();
    rig.operator.terminate();
    assert_eq!(pool.status("departures"), departures);

    let others =
        group.machines().into_iter().map(|machine| machine.node_name).find(|it| *it != node).unwrap();
    rig.kubectl(&format!("cordon {others}"), "").unwrap();
    follow_recipe(&rig, "troubleshooting", "Clear the marks without the operator", &[]);
    let cleared = rig.node(&node).unwrap();
    let marks = format!("{} {}", cleared["metadata"]["annotations"], cleared["spec"]);
    assert!(!marks.contains("machinepool.dev") && !rig.is_cordoned(&node), "{marks}");
    assert!(rig.is_cordoned(&others));
    pool.delete();
    pool.wait_gone();
    assert_eq!((group.target(), group.provider_ids()), (3, machines));

    takes_over_a_crd_that_was_applied_by_hand(helm, &rig);
}

fn takes_over_a_crd_that_was_applied_by_hand(helm: &Helm, rig: &Rig) {
    rig.kubectl(&format!("delete {CRD}"), "").unwrap();
    apply_older_crd(rig);
    let refusal = helm.run(rig, &format!("install {RELEASE}")).unwrap_err();
    assert!(refusal.contains("invalid ownership metadata"), "{refusal}");

    let force = if helm.major == 4 { "--force-conflicts" } else { "" };
    helm.run(rig, &format!("install {RELEASE} --take-ownership {force}")).unwrap();
    assert!(rig.kubectl(&format!("get {CRD} -o json"), "").unwrap().contains(r#""ledger""#));
}

#[test]
fn under_an_older_crd_nothing_is_served_until_the_kustomize_base_mends_it() {
    let rig = empty_cluster();
    let apply_base =
        format!("apply --server-side --force-conflicts -k {}/config/base", workspace().display());
    let apply_base = || run(rig.control_plane.kubectl().args(apply_base.split_whitespace())).unwrap();
    apply_base();
    apply_older_crd(&rig);
    let group = rig.group(Kind::Aws, GroupSpec::new("workers", 2));
    let pool = rig.pool("workers", &group, json!({"replicas": 3}));

    start_as_installed(&rig, "machinepool-system", "older than this operator and lacks status.ledger");
    let (status, why) = rig.operator.get("/readyz");
    assert!(status == 503 && why.contains("status.ledger"), "{why}");
    assert_eq!((rig.operator.get("/healthz").0, rig.operator.metric("crd_outdated")), (200, Some(1.0)));
    assert!(rig.cloud.calls().is_empty());

    apply_base();
    pool.wait_size(&group, 3);
    assert_eq!((rig.operator.get("/readyz").0, rig.operator.metric("crd_outdated")), (200, Some(0.0)));

    apply_older_crd(&rig);
    assert!(!rig.operator.wait_for_exit().success());
}

fn empty_cluster() -> Rig {
    let rig = Rig::on(Arc::new(ControlPlane::start().unwrap()));
    rig.operator.set_env("MACHINEPOOL_CLUSTER_AUTOSCALER_STATUS", "kube-system/cluster-autoscaler-status");
    rig
}

fn apply_older_crd(rig: &Rig) {
    let mut crd = objects(&read("crds/machinepools.yaml")).remove(0);
    let status = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties";
    crd.pointer_mut(status).unwrap().as_object_mut().unwrap().remove("ledger").unwrap();
    let apply = "apply --server-side --force-conflicts --field-manager=by-hand -f -";
    rig.kubectl(apply, &crd.to_string()).unwrap();
    wait_for_crd(rig);
}

fn wait_for_crd(rig: &Rig) {
    let pools = rig.api("machinepool.dev/v1alpha1", "MachinePool");
    rig.until("pools are served", || rig.block_on(pools.list(&Default::default())).is_ok());
}

/// Checks that admission would let the Deployment's pod in, and runs the operator in its place.
fn start_as_installed(rig: &Rig, namespace: &str, logged: &str) {
    let deployment = rig.kubectl(&format!("get deployment machinepool -n {namespace} -o json"), "").unwrap();
    let deployment: Value = serde_json::from_str(&deployment).unwrap();
    let spec = &deployment["spec"]["template"]["spec"];
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "operator"}, "spec": spec});
    rig.kubectl(&format!("create -n {namespace} --dry-run=server -f -"), &pod.to_string()).unwrap();
    wait_for_crd(rig);
    rig.operator.run_as(&deployment);
    rig.operator.start_until(logged);
}

#[test]
fn a_drain_goes_on_across_an_upgrade_from_the_first_releases_chart() {
    let (rig, helm) = (empty_cluster(), Helm::new(4));
    let values = format!("image.repository=example,secretNamespaces={{{}}}", rig.namespace);
    helm.run(&rig, &format!("install machinepool tests/charts/machinepool-0.1.0.tgz --set {values}"))
        .unwrap();
    wait_for_crd(&rig);
    crate::released::drain_across(&rig, "0.1.0", || {
        helm.run(&rig, "upgrade machinepool charts/machinepool --reuse-values").unwrap();
        start_as_installed(&rig, &rig.namespace, "started");
    });
}
