//! The edits that a person makes with kubectl. Each names its object's UID, so none can reach a namesake.

use kube::ResourceExt;
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::MANAGER;
use crate::api::MachinePool;
use crate::api::annotations::REPLACE;
use crate::cluster::Cluster;
use crate::cluster::error::{Error, request, unless_gone};
use crate::cluster::node_view::REMOVE_FIRST;
use crate::cluster::nodes::only_if_uid;
use crate::model::NodeId;

impl Cluster {
    pub async fn create_pool(&self, pool: &MachinePool) -> Result<MachinePool, Error> {
        let params = PostParams { field_manager: Some(MANAGER.to_owned()), ..PostParams::default() };
        request(format!("create pool {}", pool.name_any()), self.beside(pool).create(&params, pool)).await
    }

    /// The pool as it is now, unless it has gone.
    pub async fn reread_pool(&self, pool: &MachinePool) -> Result<Option<MachinePool>, Error> {
        let name = pool.name_any();
        let live = request(format!("get pool {name}"), self.beside(pool).get_opt(&name)).await?;
        Ok(live.filter(|live| live.uid() == pool.uid()))
    }

    pub async fn patch_pool(&self, pool: &MachinePool, mut patch: Value) -> Result<(), Error> {
        patch["metadata"]["uid"] = json!(pool.uid());
        let (name, patch) = (pool.name_any(), Patch::Merge(patch));
        request(format!("patch pool {name}"), self.beside(pool).patch(&name, &params(), &patch))
            .await
            .map(drop)
    }

    pub async fn scale_pool(&self, pool: &MachinePool, replicas: u32) -> Result<(), Error> {
        let patch = Patch::Merge(json!({"metadata": {"uid": pool.uid()}, "spec": {"replicas": replicas}}));
        let (api, name) = (self.beside(pool), pool.name_any());
        request(format!("scale pool {name}"), api.patch_scale(&name, &params(), &patch)).await.map(drop)
    }

    pub async fn delete_pool(&self, pool: &MachinePool) -> Result<(), Error> {
        let (name, params) = (pool.name_any(), only_if_uid(&pool.uid().unwrap_or_default()));
        unless_gone(request(format!("delete pool {name}"), self.beside(pool).delete(&name, &params)).await)
    }

    pub async fn remove_first(&self, node: &NodeId) -> Result<(), Error> {
        self.flag_node(node, REMOVE_FIRST).await
    }

    pub async fn ask_to_replace(&self, node: &NodeId) -> Result<(), Error> {
        self.flag_node(node, REPLACE).await
    }

    async fn flag_node(&self, NodeId { name, uid }: &NodeId, annotation: &str) -> Result<(), Error> {
        let patch = Patch::Merge(json!({"metadata": {"uid": uid, "annotations": {annotation: "true"}}}));
        let api = self.nodes();
        unless_gone(
            request(format!("annotate Node {name}"), api.patch_metadata(name, &params(), &patch)).await,
        )
    }
}

fn params() -> PatchParams {
    PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() }
}
