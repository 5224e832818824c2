//! The pods on a Node, read live when a drain needs them, and their eviction. No pod is cached.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use k8s_openapi::api::core::v1;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::{EvictParams, ListParams};
use kube::{Api, ResourceExt};

use super::error::{Error, request};
use super::nodes::only_if_uid;
use super::pod_view::{self, claims, stays};
use super::{Cluster, list_all};
use crate::model::{PodId, Replica, Unscheduled, Workload};

const NODES_AT_ONCE: usize = 8;
const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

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
            let pods = leaving.iter().map(|pod| {
                let budgets = pod.namespace().and_then(|namespace| budgets.get(&namespace));
                pod_view::view(pod, budgets.map_or(&[], Vec::as_slice), Timestamp::now())
            });
            let pods = pods.collect();
            let unready_daemons =
                staying.iter().filter_map(pod_view::replica).filter(|it| it.ready_since.is_none()).collect();
            workloads.insert(
                node,
                Workload { pods, staying_claims: staying.iter().flat_map(claims).collect(), unready_daemons },
            );
        }
        Ok(workloads)
    }

    async fn pods_on(&self, node: String) -> Result<(String, Vec<v1::Pod>), Error> {
        let unfinished = format!("spec.nodeName={node},{UNFINISHED}");
        let pods =
            list_all(&Api::all(self.client.clone()), ListParams::default().fields(&unfinished), Some).await?;
        Ok((node, pods))
    }

    pub async fn unscheduled(&self) -> Result<Vec<Unscheduled>, Error> {
        let unbound = ListParams::default().fields("spec.nodeName=,status.phase=Pending");
        list_all(&Api::all(self.client.clone()), unbound, |pod| pod_view::unscheduled(&pod)).await
    }

    pub async fn replicas(&self, namespace: &str) -> Result<Vec<Replica>, Error> {
        let api = Api::namespaced(self.client.clone(), namespace);
        list_all(&api, ListParams::default().fields(UNFINISHED), |pod| pod_view::replica(&pod)).await
    }

    /// Returns false if a budget did not allow it.
    pub async fn evict(&self, pod: &PodId) -> Result<bool, Error> {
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
                Ok(false)
            }
            result => result.map(|_| true),
        }
    }
}
