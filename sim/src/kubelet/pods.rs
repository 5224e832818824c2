//! Starts and stops the pods on our Nodes.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::watcher::Event;
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::nodes::Nodes;
use super::objects::{is_finished, unless_gone};

pub(super) const RETRY: Duration = Duration::from_millis(250);
const IDLE: Duration = Duration::from_secs(3600);

/// A deleted pod does not stop while it has this annotation, as if in a long grace period.
pub const HOLD_ANNOTATION: &str = "sim.machinepool.dev/hold";

/// What tests switch.
#[derive(Clone)]
pub(super) struct Orders {
    pub dead_nodes: HashSet<String>,
    pub hold_pods: bool,
    pub crash_new_pods: bool,
    pub stop_time: Duration,
}

/// Every bound pod by UID, since a pod can be bound to a Node before we register it.
#[derive(Default)]
pub(super) struct Pods(HashMap<String, Tracked>);

struct Tracked {
    pod: Pod,
    /// We have written to it, and wait for the watch to show that.
    written: bool,
    stopping_since: Option<Instant>,
}

impl Pods {
    /// Takes in a watch event, and returns the Node where there may be work.
    pub(super) fn note(&mut self, event: Event<Pod>) -> Option<String> {
        match event {
            Event::Apply(pod) | Event::InitApply(pod) => {
                let (uid, node) = (pod.uid()?, node_name(&pod)?.to_owned());
                let known = self.0.get(&uid).and_then(|tracked| tracked.stopping_since);
                let stopping_since =
                    known.or(pod.metadata.deletion_timestamp.as_ref().map(|_| Instant::now()));
                self.0.insert(uid, Tracked { pod, written: false, stopping_since });
                return Some(node);
            }
            Event::Delete(pod) => drop(self.0.remove(&pod.uid()?)),
            Event::Init => self.0.clear(),
            Event::InitDone => {}
        }
        None
    }

    /// Does what is due, and returns when to look again.
    pub(super) async fn sync(&mut self, client: &Client, nodes: &Nodes, orders: &Orders) -> Instant {
        let mut wake = Instant::now() + IDLE;
        for tracked in self.0.values_mut().filter(|tracked| !tracked.written) {
            let pod = &tracked.pod;
            let Some(alive) = node_name(pod).and_then(|node| nodes.is_alive(node)) else { continue };
            let api = Api::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
            let held = !alive || orders.hold_pods || pod.annotations().contains_key(HOLD_ANNOTATION);
            let ready =
                alive && tracked.stopping_since.is_none() && (!orders.crash_new_pods || is_ready(pod));
            let result = if !is_finished(pod) && is_ready(pod) != ready {
                report(&api, pod, ready).await
            } else if let Some(since) = tracked.stopping_since.filter(|_| !held) {
                if since.elapsed() < orders.stop_time {
                    wake = wake.min(since + orders.stop_time);
                    continue;
                }
                finish(&api, pod).await
            } else {
                continue;
            };
            tracked.written = result.is_ok();
            if !tracked.written {
                wake = wake.min(Instant::now() + RETRY);
            }
        }
        wake
    }
}

fn node_name(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

async fn report(api: &Api<Pod>, pod: &Pod, ready: bool) -> kube::Result<()> {
    let status = if ready { "True" } else { "False" };
    let patch = json!({
        // A test may have just marked the pod as finished.
        "metadata": {"resourceVersion": pod.resource_version()},
        "status": {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": status, "lastTransitionTime": Timestamp::now()}],
        },
    });
    unless_gone(api.patch_status(&pod.name_any(), &PatchParams::default(), &Patch::Strategic(patch)).await)
}

async fn finish(api: &Api<Pod>, pod: &Pod) -> kube::Result<()> {
    let same_pod = Preconditions { uid: pod.uid(), resource_version: None };
    let now = DeleteParams::default().grace_period(0).preconditions(same_pod);
    unless_gone(api.delete(&pod.name_any(), &now).await)
}
