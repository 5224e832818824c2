//! The pods on Nodes, read live, and their eviction.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::{Stream, StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::Api;
use kube::api::{EvictParams, ListParams};

use super::error::{Error, request};
use super::mirror::{Listing, Wake};
use super::nodes::only_if_uid;
use super::{Cluster, Waits, list_all, listing, pod_view};
use crate::model::{PodId, Replica, Unscheduled, Workload};

pub const NODES_AT_ONCE: usize = 8;
const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

impl Cluster {
    pub async fn workloads(&self, nodes: Vec<String>) -> Result<HashMap<String, Workload>, Error> {
        let mut listings = self.pods_on_each(nodes);
        let (mut budgets, mut namespaces, mut workloads) = (Vec::new(), HashSet::new(), HashMap::new());
        while let Some((node, Listing { objects: pods, .. })) = listings.try_next().await? {
            for namespace in pod_view::evicted_namespaces(&pods) {
                if namespaces.insert(namespace.clone()) {
                    let api = Api::namespaced(self.client.clone(), &namespace);
                    budgets.extend(listing(&api, ListParams::default()).await?.objects);
                }
            }
            workloads.insert(node, pod_view::workload(&pods, &budgets));
        }
        Ok(workloads)
    }

    /// For most of the cluster's Nodes, one listing of all pods takes fewer requests.
    pub async fn workloads_of_most(&self, nodes: Vec<String>) -> Result<HashMap<String, Workload>, Error> {
        let budgets = listing(&Api::all(self.client.clone()), ListParams::default()).await?.objects;
        let mut workloads: HashMap<_, _> =
            nodes.into_iter().map(|node| (node, Workload::default())).collect();
        let note = |pod: v1::Pod| {
            pod_view::add(workloads.get_mut(pod.spec.as_ref()?.node_name.as_ref()?)?, &pod, &budgets);
            None::<()>
        };
        list_all(&Api::all(self.client.clone()), ListParams::default().fields(UNFINISHED), note).await?;
        Ok(workloads)
    }

    /// For Nodes that are being drained. From then on `waits` has them, and `wake` hears of every change.
    pub async fn follow_workloads(
        &self,
        nodes: Vec<String>,
        waits: &mut Waits,
        wake: &Wake,
    ) -> Result<HashMap<String, Workload>, Error> {
        let mut listings = self.pods_on_each(nodes);
        let (mut budgets, mut namespaces, mut workloads) = (Vec::new(), HashSet::new(), HashMap::new());
        while let Some((node, pods)) = listings.try_next().await? {
            waits.pods.follow(&node, Api::all(self.watcher.clone()), &pods, wake);
            for namespace in pod_view::evicted_namespaces(&pods.objects) {
                if namespaces.insert(namespace.clone()) {
                    budgets.extend(self.follow_budgets(&namespace, waits, wake).await?);
                }
            }
            workloads.insert(node, pod_view::workload(&pods.objects, &budgets));
        }
        Ok(workloads)
    }

    /// A watched budget is good enough, since the API server decides on each eviction.
    async fn follow_budgets(
        &self,
        namespace: &str,
        waits: &mut Waits,
        wake: &Wake,
    ) -> Result<Vec<Arc<PodDisruptionBudget>>, Error> {
        if let Some(budgets) = waits.budgets.get(namespace) {
            return Ok(budgets);
        }
        let budgets =
            listing(&Api::namespaced(self.client.clone(), namespace), ListParams::default()).await?;
        waits.budgets.follow(namespace, Api::namespaced(self.watcher.clone(), namespace), &budgets, wake);
        Ok(budgets.objects)
    }

    fn pods_on_each(
        &self,
        nodes: Vec<String>,
    ) -> impl Stream<Item = Result<(String, Listing<v1::Pod>), Error>> {
        let pods_on = move |node: String| async move {
            let unfinished = ListParams::default().fields(&format!("spec.nodeName={node},{UNFINISHED}"));
            Ok((node, listing(&Api::all(self.client.clone()), unfinished).await?))
        };
        futures::stream::iter(nodes).map(pods_on).buffered(NODES_AT_ONCE)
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
