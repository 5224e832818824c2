//! Live reads of Nodes, and writes to them.

use std::sync::Arc;

use kube::Api;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, Preconditions};

use jiff::Timestamp;
use serde_json::Value;

use super::error::{Error, request, unless_gone};
use super::node_view::view;
use super::slim::SlimNode;
use super::{Cluster, fittings, hints, labels, list_all, marks};
use crate::api::MANAGER;
use crate::model::{Hint, Marking, Node, NodeId, PoolLabel};

/// A kubelet's heartbeat can land between our read and our write.
const MARK_TRIES: usize = 4;

impl Cluster {
    pub(super) fn nodes(&self) -> Api<SlimNode> {
        Api::all(self.client.clone())
    }

    async fn slim_node(&self, name: &str) -> Result<Option<SlimNode>, Error> {
        request(format!("get Node {name}"), self.nodes().get_opt(name)).await
    }

    pub async fn node(&self, name: &str) -> Result<Option<Arc<Node>>, Error> {
        Ok(self.slim_node(name).await?.map(|node| Arc::new(view(&node))))
    }

    /// The API server cannot select by provider ID.
    pub async fn all_nodes(&self) -> Result<Vec<Arc<Node>>, Error> {
        list_all(&self.nodes(), ListParams::default(), |node| Some(Arc::new(view(&node)))).await
    }

    /// Returns the Node as it was before, if it is still there.
    pub async fn mark(&self, id: &NodeId, marking: Option<&Marking>) -> Result<Option<Node>, Error> {
        let patch = |node: &SlimNode| {
            (marks::in_force(node).as_ref() != marking).then(|| marks::patch(node, marking))
        };
        // The patch conflicts if the watch is behind. Only a live read can show that there is nothing to do.
        self.amend(id, self.marked.get(&id.uid).filter(|node| patch(node).is_some()), patch).await
    }

    pub async fn hint(&self, id: &NodeId, hint: Option<&Hint>) -> Result<(), Error> {
        self.amend(id, None, |node| {
            (hints::in_force(node).as_ref() != hint).then(|| hints::patch(node, hint))
        })
        .await
        .map(drop)
    }

    pub async fn label_disks(&self, id: &NodeId, disks: &[String]) -> Result<(), Error> {
        self.amend(id, None, |node| fittings::labels_patch(node, disks)).await.map(drop)
    }

    pub async fn note_route(&self, id: &NodeId) -> Result<(), Error> {
        let patch = Patch::Strategic(fittings::routed_patch(id, Timestamp::now()));
        unless_gone(
            request(
                format!("patch the status of Node {}", id.name),
                self.nodes().patch_status(&id.name, &params(), &patch),
            )
            .await,
        )
    }

    /// Sends the patch that the Node calls for as it is now, if any.
    async fn amend(
        &self,
        id: &NodeId,
        mut watched: Option<SlimNode>,
        patch: impl Fn(&SlimNode) -> Option<Value>,
    ) -> Result<Option<Node>, Error> {
        let what = format!("patch Node {}", id.name);
        for _ in 0..MARK_TRIES {
            let node = match watched.take() {
                None => self.slim_node(&id.name).await?,
                watched => watched,
            };
            let node = node.filter(|node| node.metadata.uid.as_ref() == Some(&id.uid));
            let Some((patch, before)) = node.map(|node| (patch(&node), view(&node))) else { return Ok(None) };
            let Some(patch) = patch else { return Ok(Some(before)) };
            match request(&what, self.nodes().patch_metadata(&id.name, &params(), &Patch::Merge(patch))).await
            {
                Err(Error::Conflict(_)) => {}
                result => return unless_gone(result).map(|()| Some(before)),
            }
        }
        Err(Error::Conflict(what))
    }

    pub async fn label(&self, id: &NodeId, label: Option<&PoolLabel>) -> Result<(), Error> {
        let patch = Patch::Merge(labels::patch(id, label));
        unless_gone(
            request(
                format!("label Node {}", id.name),
                self.nodes().patch_metadata(&id.name, &params(), &patch),
            )
            .await,
        )
    }

    pub async fn delete_node(&self, NodeId { name, uid }: &NodeId) -> Result<(), Error> {
        unless_gone(
            request(format!("delete Node {name}"), self.nodes().delete(name, &only_if_uid(uid))).await,
        )
    }
}

fn params() -> PatchParams {
    PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() }
}

pub(super) fn only_if_uid(uid: &str) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions { uid: Some(uid.to_owned()), resource_version: None })
}
