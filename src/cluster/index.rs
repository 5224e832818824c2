//! Every Node of the cluster, by machine.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::slim::SlimNode;
use super::{Cluster, watch};
use crate::model::{MachineKey, Node};

#[derive(Default)]
pub struct NodeIndex {
    /// A machine has several Nodes when it has registered again under another name.
    by_machine: Mutex<HashMap<MachineKey, Vec<Arc<Node>>>>,
    synced: SetOnce<()>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeChange {
    Appeared,
    Changed,
    Vanished,
}

impl NodeIndex {
    pub async fn synced(&self) {
        self.synced.wait().await;
    }

    pub fn of(&self, machines: impl Iterator<Item = MachineKey>) -> HashMap<MachineKey, Arc<Node>> {
        let index = self.by_machine.lock();
        let live =
            |key: &MachineKey| index.get(key)?.iter().max_by_key(|node| (node.ready, &node.name)).cloned();
        machines.filter_map(|key| live(&key).map(|node| (key, node))).collect()
    }

    /// Keeps the index current. After the first listing, `changed` hears of every change that shows in a
    /// [`Node`], which a heartbeat does not.
    pub async fn follow(&self, cluster: &Cluster, changed: impl Fn(&Node, NodeChange)) {
        let mut events = pin!(watch(cluster.nodes()));
        let mut listed = HashSet::new();
        let report = |change: Option<(Arc<Node>, NodeChange)>| {
            if let Some((node, change)) = change.filter(|_| self.synced.initialized()) {
                changed(&node, change);
            }
        };
        while let Some(event) = events.next().await {
            match event {
                Event::Init => listed.clear(),
                Event::InitApply(node) => {
                    listed.extend(node.metadata.uid.clone());
                    report(self.insert(&node));
                }
                Event::InitDone => {
                    let listed = std::mem::take(&mut listed);
                    let all: Vec<_> = self.by_machine.lock().values().flatten().cloned().collect();
                    all.iter()
                        .filter(|node| !listed.contains(&node.uid))
                        .for_each(|node| report(self.remove(node)));
                    let _already = self.synced.set(());
                }
                Event::Apply(node) => report(self.insert(&node)),
                Event::Delete(node) => report(node.view().and_then(|node| self.remove(&node))),
            }
        }
    }

    fn insert(&self, node: &SlimNode) -> Option<(Arc<Node>, NodeChange)> {
        let node = Arc::new(node.view()?);
        let mut index = self.by_machine.lock();
        let nodes = index.entry(node.provider_id.key()).or_insert_with(|| Vec::with_capacity(1));
        let Some(known) = nodes.iter_mut().find(|known| known.uid == node.uid) else {
            nodes.push(node.clone());
            return Some((node, NodeChange::Appeared));
        };
        (std::mem::replace(known, node.clone()) != node).then_some((node, NodeChange::Changed))
    }

    fn remove(&self, node: &Node) -> Option<(Arc<Node>, NodeChange)> {
        let mut index = self.by_machine.lock();
        let key = node.provider_id.key();
        let nodes = index.get_mut(&key)?;
        let removed = nodes.swap_remove(nodes.iter().position(|known| known.uid == node.uid)?);
        if nodes.is_empty() {
            index.remove(&key);
        }
        Some((removed, NodeChange::Vanished))
    }
}
