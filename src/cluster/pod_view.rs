//! A pod, in the model's terms.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};

use crate::model::{Budget, Pod, PodId, Replica, Unscheduled, Workload};

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SAFE_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
const DAEMON: &str = "cluster-autoscaler.kubernetes.io/daemonset-pod";
const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
const MIRROR: &str = "kubernetes.io/config.mirror";
const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
/// The priority of `system-cluster-critical`.
const CRITICAL_PRIORITY: i32 = 2_000_000_000;

fn controller(pod: &v1::Pod) -> Option<&OwnerReference> {
    pod.owner_references().iter().find(|owner| owner.controller == Some(true))
}

fn is_of(pod: &v1::Pod, kind: &str) -> bool {
    controller(pod).is_some_and(|owner| owner.kind == kind)
}

fn annotation<'p>(pod: &'p v1::Pod, key: &str) -> Option<&'p str> {
    pod.annotations().get(key).map(String::as_str)
}

fn id(pod: &v1::Pod) -> PodId {
    PodId {
        namespace: pod.namespace().unwrap_or_default(),
        name: pod.name_any(),
        uid: pod.uid().unwrap_or_default(),
    }
}

fn created(pod: &v1::Pod) -> Timestamp {
    pod.creation_timestamp().map(|time| time.0).unwrap_or_default()
}

/// Evicting these would do nothing: they come straight back.
pub fn stays(pod: &v1::Pod) -> bool {
    is_of(pod, "DaemonSet") || annotation(pod, DAEMON) == Some("true") || annotation(pod, MIRROR).is_some()
}

pub fn claims(pod: &v1::Pod) -> impl Iterator<Item = (String, String)> {
    let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    let names = volumes.filter_map(|volume| match &volume.persistent_volume_claim {
        Some(claim) => Some(claim.claim_name.clone()),
        None => volume.ephemeral.as_ref().map(|_| format!("{}-{}", pod.name_any(), volume.name)),
    });
    names.map(|name| (pod.namespace().unwrap_or_default(), name))
}

/// The namespaces whose budgets bear on a drain of these pods.
pub fn evicted_namespaces(pods: &[Arc<v1::Pod>]) -> BTreeSet<String> {
    pods.iter().filter(|pod| !stays(pod)).filter_map(|pod| pod.namespace()).collect()
}

pub fn workload(pods: &[Arc<v1::Pod>], budgets: &[Arc<PodDisruptionBudget>]) -> Workload {
    let mut workload = Workload::default();
    pods.iter().for_each(|pod| add(&mut workload, pod, budgets));
    workload
}

pub fn add(workload: &mut Workload, pod: &v1::Pod, budgets: &[Arc<PodDisruptionBudget>]) {
    if stays(pod) {
        workload.staying_claims.extend(claims(pod));
        workload.unready_daemons.extend(replica(pod).filter(|it| it.ready_since.is_none()));
    } else {
        workload.pods.push(view(pod, budgets, Timestamp::now()));
    }
}

pub fn view(pod: &v1::Pod, budgets: &[Arc<PodDisruptionBudget>], now: Timestamp) -> Pod {
    let mut tolerations = pod.spec.iter().flat_map(|spec| spec.tolerations.iter().flatten());
    Pod {
        id: id(pod),
        controller: controller(pod).map(|owner| owner.uid.clone()),
        created: created(pod),
        critical: pod.spec.as_ref().and_then(|spec| spec.priority) >= Some(CRITICAL_PRIORITY),
        tolerates_cordon: tolerations.any(|it| {
            matches!(it.key.as_deref(), None | Some("" | CORDON_TAINT))
                && matches!(it.effect.as_deref(), None | Some("" | "NoSchedule"))
        }),
        stops_by: pod.metadata.deletion_timestamp.as_ref().map(|time| time.0),
        veto: veto(pod, now),
        budget: budget(pod, budgets),
        has_local_data: has_local_data(pod),
        runs_job: is_of(pod, "Job"),
    }
}

pub fn unscheduled(pod: &v1::Pod) -> Option<Unscheduled> {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let fits_nowhere =
        conditions.any(|it| it.type_ == "PodScheduled" && it.reason.as_deref() == Some("Unschedulable"));
    Some(Unscheduled {
        id: id(pod),
        controller: controller(pod)?.uid.clone(),
        created: created(pod),
        fits_nowhere,
    })
}

/// Nothing, if it has no controller or is stopping.
pub fn replica(pod: &v1::Pod) -> Option<Replica> {
    let controller = controller(pod).filter(|_| pod.metadata.deletion_timestamp.is_none())?.uid.clone();
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let ready = conditions.find(|it| it.type_ == "Ready" && it.status == "True");
    let ready_since =
        ready.map(|ready| ready.last_transition_time.as_ref().map_or(created(pod), |time| time.0));
    Some(Replica { id: id(pod), controller, ready_since })
}

fn veto(pod: &v1::Pod, now: Timestamp) -> Option<String> {
    if annotation(pod, DO_NOT_DISRUPT).is_some_and(|value| is_undisturbed(pod, value, now)) {
        return Some(format!("is annotated {DO_NOT_DISRUPT}"));
    }
    match (annotation(pod, SAFE_TO_EVICT), controller(pod)) {
        (Some(value @ ("false" | "on-completion")), _) => {
            Some(format!("is annotated {SAFE_TO_EVICT}: {value:?}"))
        }
        (Some("true"), _) | (_, Some(_)) => None,
        (_, None) => Some("has no controller, so nothing would start it again".to_owned()),
    }
}

/// Karpenter also takes a time, which counts from the pod's start. What cannot be read protects the pod.
fn is_undisturbed(pod: &v1::Pod, value: &str, now: Timestamp) -> bool {
    let started = pod.status.as_ref().and_then(|status| status.start_time.as_ref());
    let time = value.parse::<kube::core::Duration>().ok().map(std::time::Duration::from);
    let time = time.and_then(|time| SignedDuration::try_from(time).ok());
    value != "false" && started.zip(time).is_none_or(|(started, time)| now.duration_since(started.0) < time)
}

/// cluster-autoscaler's annotations say which of it nobody would miss.
fn has_local_data(pod: &v1::Pod) -> bool {
    let spared: Vec<_> =
        annotation(pod, SAFE_VOLUMES).unwrap_or_default().split(',').map(str::trim).collect();
    let mut volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    annotation(pod, SAFE_TO_EVICT) != Some("true")
        && volumes.any(|volume| {
            volume.empty_dir.as_ref().is_some_and(|dir| dir.medium.as_deref() != Some("Memory"))
                && !spared.contains(&volume.name.as_str())
        })
}

/// With what the Eviction API would answer, which serves to choose machines, to plan, and to name the budget.
fn budget(pod: &v1::Pod, budgets: &[Arc<PodDisruptionBudget>]) -> Option<Budget> {
    let status = pod.status.as_ref().filter(|status| status.phase.as_deref() != Some("Pending"))?;
    let ready = status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True");
    let covers = |budget: &&Arc<PodDisruptionBudget>| {
        let selector = budget.spec.as_ref().and_then(|spec| spec.selector.clone());
        selector.and_then(|it| Selector::try_from(it).ok()).is_some_and(|it| it.matches(pod.labels()))
    };
    let covering: Vec<_> =
        budgets.iter().filter(|it| it.metadata.namespace == pod.metadata.namespace).filter(covers).collect();
    let hold = match covering[..] {
        [] => None,
        [budget] if allows(budget, ready) => None,
        [budget] => {
            Some(format!("is held by PodDisruptionBudget {}, which allows no disruption", budget.name_any()))
        }
        [one, other, ..] => Some(format!(
            "is under both PodDisruptionBudget {} and {}, so Kubernetes will not evict it",
            one.name_any(),
            other.name_any()
        )),
    };
    Some(Budget { uid: covering.first()?.uid()?, hold })
}

fn allows(budget: &PodDisruptionBudget, pod_is_ready: bool) -> bool {
    let policy = budget.spec.as_ref().and_then(|spec| spec.unhealthy_pod_eviction_policy.as_deref());
    let status = budget.status.clone().unwrap_or_default();
    let is_met = status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy;
    let is_current = status.observed_generation >= budget.metadata.generation;
    is_current && status.disruptions_allowed > 0 || !pod_is_ready && (is_met || policy == Some("AlwaysAllow"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn pod(annotations: Value, volumes: Value) -> Pod {
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true});
        let pod = json!({
            "metadata": {"annotations": annotations, "ownerReferences": [owner]},
            "spec": {"containers": [], "volumes": volumes},
            "status": {"startTime": "2026-01-01T00:00:00Z"},
        });
        view(&from_value(pod).unwrap(), &[], "2026-01-01T01:00:00Z".parse().unwrap())
    }

    #[test]
    fn every_form_of_the_annotations_is_honoured() {
        for (key, value, is_vetoed) in [
            (SAFE_TO_EVICT, "false", true),
            (SAFE_TO_EVICT, "on-completion", true),
            (SAFE_TO_EVICT, "true", false),
            (DO_NOT_DISRUPT, "true", true),
            (DO_NOT_DISRUPT, "false", false),
            (DO_NOT_DISRUPT, "1h30m", true),
            (DO_NOT_DISRUPT, "1.5h", true),
            (DO_NOT_DISRUPT, "59m", false),
            (DO_NOT_DISRUPT, "a while", true),
        ] {
            assert_eq!(pod(json!({key: value}), json!([])).veto.is_some(), is_vetoed, "{key}: {value}");
        }
    }

    #[test]
    fn a_pod_that_is_called_a_daemons_stays() {
        for (value, expected) in [("true", true), ("false", false)] {
            let pod = from_value(json!({"metadata": {"annotations": {DAEMON: value}}})).unwrap();
            assert_eq!(stays(&pod), expected, "{value}");
        }
    }

    #[test]
    fn local_data_is_what_is_on_disk_and_not_called_safe_to_lose() {
        let (disk, memory) = (
            json!([{"name": "a", "emptyDir": {}}]),
            json!([{"name": "a", "emptyDir": {"medium": "Memory"}}]),
        );
        for (annotations, volumes, expected) in [
            (json!({}), &disk, true),
            (json!({}), &memory, false),
            (json!({SAFE_VOLUMES: "b, a"}), &disk, false),
            (json!({SAFE_VOLUMES: "b"}), &disk, true),
            (json!({SAFE_TO_EVICT: "true"}), &disk, false),
        ] {
            assert_eq!(
                pod(annotations.clone(), volumes.clone()).has_local_data,
                expected,
                "{annotations} {volumes}"
            );
        }
    }
}
