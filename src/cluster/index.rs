//! Every Node of the cluster, by machine.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::Cluster;
use super::node_view::view;
use super::slim::SlimNode;
use super::watch::watch;
use crate::model::{MachineKey, Node};

#[derive(Default)]
pub struct NodeIndex {
    /// A machine has several Nodes when it has registered again under another name. Those with no provider
    /// ID share the empty key.
    by_machine: Mutex<HashMap<MachineKey, Vec<Arc<Node>>>>,
    synced: SetOnce<()>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeChange {
    Appeared,
    Changed,
    /// Only our labels have changed, which no pool minds.
    Labelled,
    Vanished,
}

impl NodeIndex {
    pub async fn synced(&self) {
        self.synced.wait().await;
    }

    pub fn of(&self, machines: impl Iterator<Item = MachineKey>) -> HashMap<MachineKey, Vec<Arc<Node>>> {
        let (index, none) = (self.by_machine.lock(), MachineKey::of(""));
        machines
            .filter(|key| *key != none)
            .filter_map(|key| index.get(&key).cloned().map(|nodes| (key, nodes)))
            .collect()
    }

    /// How many machines have a Node.
    pub fn count(&self) -> usize {
        self.by_machine.lock().len()
    }

    pub fn all(&self) -> Vec<Arc<Node>> {
        self.by_machine.lock().values().flatten().cloned().collect()
    }

    /// Keeps the index current. After the first listing, `changed` hears of every change that shows in a
    /// [`Node`], which a heartbeat does not.
    pub async fn follow(&self, cluster: &Cluster, changed: impl Fn(&Node, NodeChange)) {
        let mut events = pin!(watch(cluster.nodes()));
        let mut listed = HashSet::new();
        let report = |change: Option<(Arc<Node>, NodeChange)>| {
            if let Some((node, NodeChange::Vanished)) = &change {
                cluster.marked.forget(&node.id.uid);
            }
            if let Some((node, change)) = change.filter(|_| self.synced.initialized()) {
                changed(&node, change);
            }
        };
        while let Some(event) = events.next().await {
            if let Event::InitApply(node) | Event::Apply(node) = &event {
                cluster.marked.note(node);
            }
            match event {
                Event::Init => listed.clear(),
                Event::InitApply(node) => {
                    listed.extend(node.metadata.uid.clone());
                    report(self.insert(&node));
                }
                Event::InitDone => {
                    let listed = std::mem::take(&mut listed);
                    for node in self.all().iter().filter(|node| !listed.contains(&node.id.uid)) {
                        report(self.remove(node.provider_id.key(), &node.id.uid));
                    }
                    let _already = self.synced.set(());
                }
                Event::Apply(node) => report(self.insert(&node)),
                Event::Delete(node) => {
                    report(self.remove(MachineKey::of(&node.spec.provider_id), &view(&node).id.uid))
                }
            }
        }
    }

    fn insert(&self, node: &SlimNode) -> Option<(Arc<Node>, NodeChange)> {
        let node = Arc::new(view(node));
        if !node.provider_id.0.is_empty() {
            self.remove(MachineKey::of(""), &node.id.uid);
        }
        let mut index = self.by_machine.lock();
        let nodes = index.entry(node.provider_id.key()).or_insert_with(|| Vec::with_capacity(1));
        let Some(known) = nodes.iter_mut().find(|known| known.id == node.id) else {
            nodes.push(node.clone());
            return Some((node, NodeChange::Appeared));
        };
        let old = Some(std::mem::replace(known, node.clone())).filter(|old| *old != node)?;
        let is_labelled = Node { label: node.label.clone(), ..Node::clone(&old) } == *node;
        Some((node, if is_labelled { NodeChange::Labelled } else { NodeChange::Changed }))
    }

    fn remove(&self, machine: MachineKey, uid: &str) -> Option<(Arc<Node>, NodeChange)> {
        let mut index = self.by_machine.lock();
        let nodes = index.get_mut(&machine)?;
        let removed = nodes.swap_remove(nodes.iter().position(|known| known.id.uid == uid)?);
        if nodes.is_empty() {
            index.remove(&machine);
        }
        Some((removed, NodeChange::Vanished))
    }
}
