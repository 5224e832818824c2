//! The pods on a Node, read live when a drain needs them, and their eviction. No pod is cached.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::{EvictParams, ListParams};
use kube::core::{Selector, SelectorExt};
use kube::{Api, ResourceExt};

use super::error::{Error, request, unless_gone};
use super::nodes::only_if_uid;
use super::{Cluster, list_all};
use crate::model::{Pod, PodId, Workload};

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
const MIRROR: &str = "kubernetes.io/config.mirror";
const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
/// The priority of `system-cluster-critical`.
const CRITICAL_PRIORITY: i32 = 2_000_000_000;
const NODES_AT_ONCE: usize = 8;

type Budgets = HashMap<String, Vec<PodDisruptionBudget>>;

impl Cluster {
    pub async fn workloads(&self, nodes: Vec<String>) -> Result<HashMap<String, Workload>, Error> {
        let mut listings =
            futures::stream::iter(nodes).map(|node| self.pods_on(node)).buffered(NODES_AT_ONCE);
        let (mut budgets, mut workloads) = (Budgets::new(), HashMap::new());
        while let Some((node, pods)) = listings.try_next().await? {
            let (staying, leaving): (Vec<_>, Vec<_>) = pods.into_iter().partition(stays);
            for namespace in leaving.iter().filter_map(ResourceExt::namespace).collect::<BTreeSet<_>>() {
                if let Entry::Vacant(entry) = budgets.entry(namespace) {
                    let api = Api::namespaced(self.client.clone(), entry.key());
                    entry.insert(list_all(&api, ListParams::default(), Some).await?);
                }
            }
            let pods = leaving.iter().map(|pod| view(pod, &budgets)).collect();
            workloads
                .insert(node, Workload { pods, staying_claims: staying.iter().flat_map(claims).collect() });
        }
        Ok(workloads)
    }

    async fn pods_on(&self, node: String) -> Result<(String, Vec<v1::Pod>), Error> {
        let unfinished = format!("spec.nodeName={node},status.phase!=Succeeded,status.phase!=Failed");
        let pods =
            list_all(&Api::all(self.client.clone()), ListParams::default().fields(&unfinished), Some).await?;
        Ok((node, pods))
    }

    /// A refusal by a budget is no error: the next read of the budget tells the same.
    pub async fn evict(&self, pod: &PodId) -> Result<(), Error> {
        let api = Api::<v1::Pod>::namespaced(self.client.clone(), &pod.namespace);
        let params = EvictParams { delete_options: Some(only_if_uid(&pod.uid)), ..EvictParams::default() };
        match request("evict it", api.evict(&pod.name, &params)).await {
            Err(Error::Refused { status, .. })
                if status
                    .details
                    .iter()
                    .flat_map(|it| &it.causes)
                    .any(|it| it.reason == "DisruptionBudget") =>
            {
                Ok(())
            }
            result => unless_gone(result),
        }
    }
}

fn controller(pod: &v1::Pod) -> Option<&str> {
    pod.owner_references()
        .iter()
        .find(|owner| owner.controller == Some(true))
        .map(|owner| owner.kind.as_str())
}

/// Evicting these would do nothing: they come straight back.
fn stays(pod: &v1::Pod) -> bool {
    controller(pod) == Some("DaemonSet") || pod.annotations().contains_key(MIRROR)
}

fn claims(pod: &v1::Pod) -> impl Iterator<Item = (String, String)> {
    let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    let names = volumes.filter_map(|volume| match &volume.persistent_volume_claim {
        Some(claim) => Some(claim.claim_name.clone()),
        None => volume.ephemeral.as_ref().map(|_| format!("{}-{}", pod.name_any(), volume.name)),
    });
    names.map(|name| (pod.namespace().unwrap_or_default(), name))
}

fn view(pod: &v1::Pod, budgets: &Budgets) -> Pod {
    let namespace = pod.namespace().unwrap_or_default();
    let budgets = budgets.get(&namespace).map_or(&[][..], Vec::as_slice);
    let mut tolerations = pod.spec.iter().flat_map(|spec| spec.tolerations.iter().flatten());
    Pod {
        hold: own_hold(pod).or_else(|| budget_hold(pod, budgets)),
        id: PodId { namespace, name: pod.name_any(), uid: pod.uid().unwrap_or_default() },
        created: pod.creation_timestamp().map(|time| time.0).unwrap_or_default(),
        critical: pod.spec.as_ref().and_then(|spec| spec.priority) >= Some(CRITICAL_PRIORITY),
        tolerates_cordon: tolerations.any(|it| {
            matches!(it.key.as_deref(), None | Some("" | CORDON_TAINT))
                && matches!(it.effect.as_deref(), None | Some("" | "NoSchedule"))
        }),
        stops_by: pod.metadata.deletion_timestamp.as_ref().map(|time| time.0),
    }
}

fn own_hold(pod: &v1::Pod) -> Option<String> {
    let annotation = |key| pod.annotations().get(key).map(String::as_str);
    if annotation(DO_NOT_DISRUPT).is_some_and(|value| value != "false") {
        return Some(format!("is annotated {DO_NOT_DISRUPT}"));
    }
    match (annotation(SAFE_TO_EVICT), controller(pod)) {
        (Some("false"), _) => Some(format!("is annotated {SAFE_TO_EVICT}: \"false\"")),
        (Some("true"), _) | (_, Some(_)) => None,
        (_, None) => Some("has no controller, so nothing would start it again".to_owned()),
    }
}

/// What the Eviction API would answer. Knowing it saves asking again and again, and names the budget.
fn budget_hold(pod: &v1::Pod, budgets: &[PodDisruptionBudget]) -> Option<String> {
    let status = pod.status.as_ref().filter(|status| status.phase.as_deref() != Some("Pending"))?;
    let ready = status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True");
    let covers = |budget: &&PodDisruptionBudget| {
        let selector = budget.spec.as_ref().and_then(|spec| spec.selector.clone());
        selector.and_then(|it| Selector::try_from(it).ok()).is_some_and(|it| it.matches(pod.labels()))
    };
    match budgets.iter().filter(covers).collect::<Vec<_>>()[..] {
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
    }
}

fn allows(budget: &PodDisruptionBudget, pod_is_ready: bool) -> bool {
    let policy = budget.spec.as_ref().and_then(|spec| spec.unhealthy_pod_eviction_policy.as_deref());
    let status = budget.status.clone().unwrap_or_default();
    let is_met = status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy;
    let is_current = status.observed_generation >= budget.metadata.generation;
    is_current && status.disruptions_allowed > 0 || !pod_is_ready && (is_met || policy == Some("AlwaysAllow"))
}
