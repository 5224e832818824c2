//! Live reads of Nodes, and writes to them.

use std::collections::HashSet;

use kube::Api;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, Preconditions};

use super::error::{Error, request, unless_gone};
use super::slim::SlimNode;
use super::{Cluster, list_all, marks};
use crate::api::MANAGER;
use crate::model::{MachineKey, Mark, Node};

/// A kubelet's heartbeat can land between our read and our write.
const MARK_TRIES: usize = 4;

impl Cluster {
    pub(super) fn nodes(&self) -> Api<SlimNode> {
        Api::all(self.client.clone())
    }

    async fn slim_node(&self, name: &str) -> Result<Option<SlimNode>, Error> {
        request(format!("get Node {name}"), self.nodes().get_opt(name)).await
    }

    pub async fn node(&self, name: &str) -> Result<Option<Node>, Error> {
        Ok(self.slim_node(name).await?.and_then(|node| node.view()))
    }

    /// The API server cannot select by provider ID, so this reads every Node.
    pub async fn find_nodes(&self, machines: &HashSet<MachineKey>) -> Result<Vec<Node>, Error> {
        let keep = |node: SlimNode| node.view().filter(|node| machines.contains(&node.provider_id.key()));
        list_all(&self.nodes(), ListParams::default(), keep).await
    }

    pub async fn mark(&self, name: &str, mark: Option<Mark>) -> Result<(), Error> {
        let what = format!("patch Node {name}");
        let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
        for _ in 0..MARK_TRIES {
            let Some(node) = self.slim_node(name).await?.filter(|node| marks::in_force(node) != mark) else {
                return Ok(());
            };
            match request(&what, self.nodes().patch(name, &params, &Patch::Merge(marks::patch(&node, mark))))
                .await
            {
                Err(Error::Conflict(_)) => {}
                result => return unless_gone(result),
            }
        }
        Err(Error::Conflict(what))
    }

    pub async fn delete_node(&self, name: &str, uid: &str) -> Result<(), Error> {
        unless_gone(
            request(format!("delete Node {name}"), self.nodes().delete(name, &only_if_uid(uid))).await,
        )
    }
}

pub(super) fn only_if_uid(uid: &str) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions { uid: Some(uid.to_owned()), resource_version: None })
}
