use machinepool_sim::{Fault, Group, GroupSpec, Kind, Scope};
use serde_json::{Value, json};

use super::{Ran, pipe, run};
use crate::rig::{Pool, Rig};

pub fn import(rig: &Rig, kind: Kind, beside: &Group, flags: &str) -> Ran {
    let block = &beside.spec_block()[beside.kind().name()];
    let scopes = [("region", "region"), ("subscription", "subscriptionID"), ("project", "project")];
    let (flag, scope) = scopes.iter().find_map(|(flag, field)| Some((flag, block[field].as_str()?))).unwrap();
    run(rig, &format!("import {} --{flag} {scope} {flags}", kind.name()))
}

fn specs(rig: &Rig, kind: Kind, beside: &Group, flags: &str) -> Vec<Value> {
    let list = import(rig, kind, beside, &format!("{flags} -o json")).exits(0).json();
    list["items"].as_array().unwrap().iter().map(|pool| pool["spec"].clone()).collect()
}

/// Applies manifests with the real kubectl, and waits for each pool to be Ready.
fn apply<'r>(rig: &'r Rig, manifests: &str) -> Vec<Pool<'r>> {
    let names = rig.kubectl("apply -f - -o name", manifests).unwrap();
    let pools: Vec<_> = names.lines().map(|line| Pool::named(rig, line.split_once('/').unwrap().1)).collect();
    pools.iter().for_each(Pool::wait_ready);
    pools
}

fn a_fleet_is_adopted_without_a_write(kind: Kind) {
    let rig = Rig::start();
    let fixed = rig.group(kind, GroupSpec::new("fixed", 2));
    let scaled = rig.group(kind, GroupSpec { cluster: "other".into(), ..GroupSpec::new("scaled", 1) });
    scaled.set_autoscaler(true);
    scaled.set_tag("team", "data");
    assert_eq!(specs(&rig, kind, &fixed, ""), [fixed.spec_block(), scaled.spec_block()]);
    assert_eq!(specs(&rig, kind, &fixed, "--tag team=data"), [scaled.spec_block()]);

    let pinned = import(&rig, kind, &fixed, "--pin").exits(0).says("Found 2 groups").says("Not pinning").out;
    assert_eq!(
        pinned.lines().filter(|line| line.contains("replicas")).collect::<Vec<_>>(),
        ["  replicas: 2"]
    );
    pipe(&rig, "plan -f -", &pinned).exits(0);
    assert_eq!(apply(&rig, &pinned).len(), 2);
    assert!(rig.cloud.writes().is_empty(), "{:?}", rig.cloud.writes());
}

macro_rules! on_every_kind {
    ($($name:ident: $kind:ident,)+) => {
        mod a_fleet_is_adopted_without_a_write {
            $(#[test]
            fn $name() {
                super::a_fleet_is_adopted_without_a_write(super::Kind::$kind);
            })+
        }
    };
}

on_every_kind! { aws: Aws, eks: Eks, aks: Aks, gce: Gce, gke: Gke, alibaba: Alibaba, }

#[test]
fn a_group_behind_a_managed_pool_comes_once_as_that_pool() {
    let rig = Rig::without_operator();
    for (plain, managed) in [(Kind::Aws, Kind::Eks), (Kind::Gce, Kind::Gke)] {
        let alone = rig.cloud.add_group(plain, GroupSpec::new("alone", 0));
        let pool = rig.cloud.add_group(managed, GroupSpec::new("pool", 0));
        assert_eq!(specs(&rig, plain, &alone, ""), [alone.spec_block(), pool.spec_block()]);
        assert_eq!(specs(&rig, plain, &alone, "--cluster main"), [pool.spec_block()]);
        assert_eq!(specs(&rig, managed, &alone, ""), [pool.spec_block()]);
    }
}

#[test]
fn groups_are_filtered_by_the_tags_that_name_their_cluster() {
    let rig = Rig::without_operator();
    let tags = [
        ("a", "kubernetes.io/cluster/prod", "owned"),
        ("b", "KubernetesCluster", "prod"),
        ("c", "KubernetesCluster", "test"),
    ];
    let [a, b, c] = tags.map(|(name, key, value)| {
        let group = rig.cloud.add_group(Kind::Aws, GroupSpec::new(name, 0));
        group.set_tag(key, value);
        group
    });
    import(&rig, Kind::Aws, &a, "").exits(0).says("of 2 clusters: prod, test");
    assert_eq!(specs(&rig, Kind::Aws, &a, "--cluster prod"), [a.spec_block(), b.spec_block()]);
    assert_eq!(specs(&rig, Kind::Aws, &a, "--tag KubernetesCluster"), [b.spec_block(), c.spec_block()]);
    assert_eq!(specs(&rig, Kind::Aws, &a, "--observe")[0]["management"], "Observe");
    import(&rig, Kind::Aws, &a, "--cluster typo").exits(1).says("no group in us-east-1 matches");
    rig.cloud.inject(Fault::Forbidden, Scope::all());
    assert_eq!(import(&rig, Kind::Aws, &a, "").exits(1).says("cannot search us-east-1").out, "");
}

#[test]
fn a_group_that_cluster_autoscaler_moves_is_not_pinned() {
    let rig = Rig::without_operator();
    let group = rig.cloud.add_group(Kind::Aws, GroupSpec::new("workers", 0));
    assert_eq!(specs(&rig, Kind::Aws, &group, "--pin")[0]["replicas"], 0);
    let status =
        json!({"time": "now", "nodeGroups": [{"name": "workers", "health": {"minSize": 0, "maxSize": 5}}]});
    let (metadata, data) =
        (json!({"name": "cluster-autoscaler-status"}), json!({"status": status.to_string()}));
    rig.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
    assert_eq!(specs(&rig, Kind::Aws, &group, "--pin"), [group.spec_block()]);
}

#[test]
fn any_cloud_name_reaches_the_cluster_as_it_is() {
    let rig = Rig::start();
    let long = "long name ".repeat(20) + "x";
    let names = [
        "Web",
        "web",
        "w_e_b",
        "yes",
        "n",
        "1e3",
        "0123",
        "1_000",
        "2026-01-02",
        "null",
        "# a",
        "*a",
        "日本",
        "a\u{85}b\u{2028}c\u{9b}",
        &long,
    ];
    let groups = names.map(|name| rig.cloud.add_group(Kind::Aws, GroupSpec::new(name, 0)));
    let manifests = import(&rig, Kind::Aws, &groups[0], "").exits(0).out;
    assert!(manifests.chars().all(|it| it == '\n' || !it.is_control()), "{manifests:?}");
    let pools = apply(&rig, &manifests);
    assert_eq!(pools.len(), names.len());
    for name in names {
        assert!(pools.iter().any(|pool| pool.spec("aws")["autoScalingGroup"] == name), "{name}");
    }
}
