//! Plays the kubelet of every machine in one cloud.

mod nodes;
mod objects;
mod pods;

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use parking_lot::Mutex;
use tokio::task::JoinSet;

pub use nodes::Disruption;
use nodes::Nodes;
pub use pods::HOLD_ANNOTATION;
use pods::{Orders, Pods, RETRY};

use crate::cloud::{Cloud, Core};

/// Registers a Node for each running machine, and starts and stops the pods that are bound to it.
///
/// It never deletes a Node, never registers one twice, and afterwards writes only its status.
pub struct Kubelet {
    shared: Arc<Shared>,
    _task: JoinSet<()>,
}

struct Shared {
    core: Arc<Core>,
    client: Client,
    nodes: tokio::sync::Mutex<Nodes>,
    orders: Mutex<Orders>,
}

impl Cloud {
    /// Plays the kubelet of every machine, until the result is dropped.
    #[must_use = "the kubelet stops when it is dropped"]
    pub fn join(&self, client: Client) -> Kubelet {
        Kubelet::start(self.core.clone(), client)
    }
}

impl Kubelet {
    fn start(core: Arc<Core>, client: Client) -> Self {
        let orders = Orders {
            dead_nodes: HashSet::new(),
            hold_pods: false,
            crash_new_pods: false,
            stop_time: Duration::from_millis(100),
        };
        let shared = Arc::new(Shared { core, client, nodes: Default::default(), orders: Mutex::new(orders) });
        let mut task = JoinSet::new();
        task.spawn(shared.clone().run());
        Self { shared, _task: task }
    }

    /// Returns once the Nodes reflect the machines as they are now.
    pub async fn settle(&self) -> Result<()> {
        self.shared.sync_nodes().await
    }

    /// The machines that were removed from under a workload.
    pub async fn disruptions(&self) -> Result<Vec<Disruption>> {
        self.settle().await?;
        Ok(self.shared.nodes.lock().await.disruptions.clone())
    }

    /// A dead Node is not Ready, nor are its pods, and they never finish.
    pub fn set_dead(&self, node: &str, dead: bool) {
        self.order(|orders| {
            orders.dead_nodes.retain(|name| name != node);
            orders.dead_nodes.extend(dead.then(|| node.to_owned()));
        });
    }

    /// Keeps all deleted pods from stopping. [`HOLD_ANNOTATION`] does that for one.
    pub fn hold_pods(&self, on: bool) {
        self.order(|orders| orders.hold_pods = on);
    }

    /// Pods that are not ready yet never become so.
    pub fn crash_new_pods(&self, on: bool) {
        self.order(|orders| orders.crash_new_pods = on);
    }

    /// How long a deleted pod takes to stop.
    pub fn set_stop_time(&self, time: Duration) {
        self.order(|orders| orders.stop_time = time);
    }

    fn order(&self, change: impl FnOnce(&mut Orders)) {
        change(&mut self.shared.orders.lock());
        self.shared.core.announce();
    }
}

impl Shared {
    async fn run(self: Arc<Self>) {
        let bound = watcher::Config::default().fields("spec.nodeName!=");
        let events = watcher(Api::<Pod>::all(self.client.clone()), bound).default_backoff();
        let mut events = pin!(events.ready_chunks(256));
        let mut changes = self.core.on_change();
        let mut pods = Pods::default();
        loop {
            // Nodes go first, so that a pod cannot finish before its machine's removal is recorded.
            let synced = self.sync_nodes().await;
            let orders = self.orders.lock().clone();
            let next = pods.sync(&self.client, &*self.nodes.lock().await, &orders).await;
            let wake = if synced.is_ok() { next } else { next.min(Instant::now() + RETRY) };
            loop {
                tokio::select! {
                    _ = changes.changed() => break,
                    () = tokio::time::sleep_until(wake.into()) => break,
                    Some(batch) = events.next() => {
                        let nodes = self.nodes.lock().await;
                        let touched: Vec<_> = batch.into_iter().flatten().filter_map(|event| pods.note(event)).collect();
                        if touched.iter().any(|node| nodes.is_alive(node).is_some()) {
                            break;
                        }
                    }
                }
            }
        }
    }

    async fn sync_nodes(&self) -> Result<()> {
        let mut nodes = self.nodes.lock().await;
        let dead = self.orders.lock().dead_nodes.clone();
        nodes.sync(&self.client, &self.core, &dead).await
    }
}
