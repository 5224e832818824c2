//! The check for room, against the real kube-scheduler on random clusters. `FIT_CASES` sets how many.

mod case;
mod stage;

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use kube::config::{KubeConfigOptions, Kubeconfig};
use machinepool_sim::{ControlPlane, Process};
use serde_json::{Value, json};

use self::case::Case;
use self::stage::{Stage, name};
use crate::cluster::Cluster;
use crate::model::placement::{Fit, Layout};

/// How many cases share a control plane, and how many are played by default.
const BATCH: usize = 100;
const AT_ONCE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Fits,
    Homeless,
    Unjudged,
}

/// The pods, by our verdict and by whether the scheduler placed them.
type Tally = BTreeMap<(Verdict, bool), Vec<String>>;

#[tokio::test]
async fn the_check_for_room_agrees_with_the_scheduler() {
    let cases = std::env::var("FIT_CASES").map_or(BATCH, |it| it.parse().unwrap());
    let mut tally = Tally::new();
    for seeds in (0..cases as u64).collect::<Vec<_>>().chunks(BATCH) {
        compare(&seeds.iter().copied().map(Case::new).collect::<Vec<_>>(), &mut tally).await;
    }

    let pods = |verdict, placed| tally.get(&(verdict, placed)).map_or(&[][..], Vec::as_slice);
    let both = |verdict| [true, false].map(|placed| pods(verdict, placed).len());
    let all: usize = tally.values().map(Vec::len).sum();
    println!("{cases} clusters, {all} evicted pods");
    for verdict in [Verdict::Fits, Verdict::Homeless, Verdict::Unjudged] {
        let [placed, pending] = both(verdict);
        println!("{verdict:?}: the scheduler placed {placed} and left {pending} Pending");
    }
    let judged = all - both(Verdict::Unjudged).iter().sum::<usize>();
    let agreed = pods(Verdict::Fits, true).len() + pods(Verdict::Homeless, false).len();
    println!("agreement: {:.2}% of {judged} verdicts", 100.0 * agreed as f64 / judged as f64);
    let unhindered = agreed + pods(Verdict::Unjudged, true).len();
    println!("with unjudged taken to fit: {:.2}% of {all}", 100.0 * unhindered as f64 / all as f64);

    assert_eq!(pods(Verdict::Homeless, true), [""; 0], "called homeless, and yet placed");
    assert!(agreed * 100 >= judged * 99, "said to fit, and not placed: {:?}", pods(Verdict::Fits, false));
    assert!(judged * 10 >= all * 9, "too many pods are unjudged");
    assert!(pods(Verdict::Homeless, false).len() * 10 >= all, "the clusters are too roomy to show much");
}

async fn config(plane: &ControlPlane) -> kube::Config {
    let kubeconfig = Kubeconfig::read_from(plane.kubeconfig()).unwrap();
    let mut config =
        kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    config.proxy_url = None;
    config
}

async fn compare(cases: &[Case], tally: &mut Tally) {
    let plane = ControlPlane::start().unwrap();
    let stage = Stage(plane.client().await.unwrap());
    stage.add_classes().await;
    stream::iter(cases).for_each_concurrent(AT_ONCE, |it| stage.set_up(it)).await;
    let layout = Cluster::new(config(&plane).await).unwrap().layout().await.unwrap();
    stream::iter(cases).for_each_concurrent(AT_ONCE, |it| stage.remove_what_leaves(it)).await;

    // It starts only now, so that it knows every Node and volume before it meets a pod.
    let _scheduler = Process::spawn(&mut plane.component("kube-scheduler").unwrap()).unwrap();
    let refused: Vec<_> = stream::iter(cases).map(|it| stage.play(it)).buffered(AT_ONCE).collect().await;
    for (case, refused) in cases.iter().zip(refused) {
        let fit = fit(&layout, case);
        for pod in case.queue.iter().filter(|it| it["spec"]["nodeName"].is_string()) {
            let outcome = (verdict(&fit, pod), !refused.contains(&pod));
            tally.entry(outcome).or_default().push(format!("{}/{}", case.name, name(pod)));
        }
    }
}

fn fit(whole: &Layout, case: &Case) -> Fit {
    let hosts = whole.hosts.iter().filter(|it| it.labels["case"] == case.name).cloned().collect();
    let tenants = whole.tenants.iter().filter(|it| it.id.namespace == case.name).cloned().collect();
    Layout { hosts, tenants }.fit(&case.leaving.iter().map(String::as_str).collect::<Vec<_>>())
}

fn verdict(fit: &Fit, pod: &Value) -> Verdict {
    if fit.homeless.iter().any(|it| it.pod.name == name(pod)) {
        Verdict::Homeless
    } else if fit.unjudged.iter().any(|(it, _)| it.name == name(pod)) {
        Verdict::Unjudged
    } else {
        Verdict::Fits
    }
}

#[tokio::test]
async fn without_leave_to_read_volumes_only_the_pods_that_have_one_go_unjudged() {
    let has_volume = |pod: &Value| pod["spec"]["volumes"].is_array() && pod["spec"]["nodeName"].is_string();
    let case = (0..).map(Case::new).find(|it| it.queue.iter().any(has_volume)).unwrap();
    let plane = ControlPlane::start().unwrap();
    let stage = Stage(plane.client().await.unwrap());
    stage.add_classes().await;
    stage.set_up(&case).await;
    let rules = json!([{"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list"]}]);
    let (role, user) =
        (json!({"kind": "ClusterRole", "name": "reader"}), json!({"kind": "User", "name": "reader"}));
    for mut object in [
        json!({"kind": "ClusterRole", "rules": rules}),
        json!({"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [user]}),
    ] {
        (object["apiVersion"], object["metadata"]) =
            ("rbac.authorization.k8s.io/v1".into(), json!({"name": "reader"}));
        stage.create(&object).await;
    }
    let mut config = config(&plane).await;
    config.auth_info.impersonate = Some("reader".into());
    let reader = Cluster::new(config).unwrap();

    // The role takes a moment to come into force.
    let reads = stream::repeat(()).then(|()| reader.layout()).take(1000).filter_map(async |it| it.ok());
    let fit = fit(&std::pin::pin!(reads).next().await.unwrap(), &case);
    for pod in &case.queue {
        let is_unread = fit.unjudged.iter().any(|(it, why)| it.name == name(pod) && why.contains("volume"));
        assert_eq!(is_unread, has_volume(pod), "{fit:?}");
    }
}
