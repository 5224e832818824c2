//! Takes one pool's steps in the background, so that a webhook which hangs holds up no pass.
//!
//! Each plan replaces the steps that have not begun. They go a few at a time, and between one few and the next
//! the pool is read live. So a pause stops a drain within a few evictions, also behind a silent watch.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use futures::future::join_all;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::ObjectMeta;
use parking_lot::Mutex;

use super::pool_key::{PoolKey, Waker};
use super::tenure::Tenure;
use crate::cluster::{Cluster, Error};
use crate::metrics::{self, Eviction};
use crate::model::{Mark, Marking, PodId};
use crate::plan::{About, Notice, Outcome, Step, Subject};

const AT_ONCE: usize = 5;

/// Nodes and pods each have a lane, so that neither waits for the other.
#[derive(Default)]
pub(super) struct Errands([Arc<Mutex<Lane>>; 2]);

#[derive(Default)]
struct Lane {
    queue: VecDeque<Step>,
    /// The pool as the plan saw it, for as long as the lane has a worker.
    pool: Option<Arc<ObjectMeta>>,
    running: Vec<Subject>,
    /// A pass has begun while those ran, and so may have had to leave something for after them.
    is_awaited: bool,
    done: Vec<(Step, Outcome)>,
}

impl Lane {
    /// Nothing, once the worker is to stop.
    fn begin_few(&mut self) -> Option<(Vec<Step>, Arc<ObjectMeta>)> {
        let steps: Vec<_> = self.queue.drain(..AT_ONCE.min(self.queue.len())).collect();
        self.running = steps.iter().map(Step::subject).collect();
        self.pool.take_if(|_| steps.is_empty());
        Some((steps, self.pool.clone()?))
    }
}

#[derive(Clone)]
pub(super) struct Runner {
    pub cluster: Cluster,
    pub tenure: Arc<Tenure>,
    pub waker: Waker,
    pub pool: PoolKey,
}

impl Errands {
    /// `is_confirmed` says that the API server has just shown the pool to be as it is here.
    pub fn start(&self, runner: &Runner, pool: &ObjectMeta, is_confirmed: bool, steps: Vec<Step>) {
        let (evictions, others): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|it| matches!(it, Step::Evict { .. }));
        for (shared, steps) in self.0.iter().zip([others, evictions]) {
            let lane = &mut *shared.lock();
            // The plan was made without knowing how these went.
            let is_new = |step: &Step| {
                !lane.running.contains(&step.subject()) && lane.done.iter().all(|(it, _)| it != step)
            };
            lane.queue = steps.into_iter().filter(is_new).collect();
            if !lane.queue.is_empty() && lane.pool.replace(Arc::new(pool.clone())).is_none() {
                let confirmed = lane.pool.clone().filter(|_| is_confirmed);
                tokio::spawn(runner.clone().work(shared.clone(), confirmed));
            }
        }
    }

    pub fn outcomes(&self) -> Vec<(Step, Outcome)> {
        let of = |lane: &mut Lane| {
            lane.is_awaited = !lane.running.is_empty();
            std::mem::take(&mut lane.done)
        };
        self.0.iter().flat_map(|lane| of(&mut lane.lock())).collect()
    }

    pub fn under_way(&self) -> HashSet<Subject> {
        let of = |lane: &Lane| {
            lane.queue.iter().map(Step::subject).chain(lane.running.clone()).collect::<Vec<_>>()
        };
        self.0.iter().flat_map(|lane| of(&lane.lock())).collect()
    }
}

impl Drop for Errands {
    fn drop(&mut self) {
        self.0.iter().for_each(|lane| lane.lock().queue.clear());
    }
}

impl Runner {
    /// `confirmed` is the pool as the API server has just shown it, which spares the first few steps a read.
    async fn work(self, lane: Arc<Mutex<Lane>>, mut confirmed: Option<Arc<ObjectMeta>>) {
        loop {
            let Some((steps, pool)) = lane.lock().begin_few() else { return };
            let is_confirmed = confirmed.take().is_some_and(|confirmed| Arc::ptr_eq(&confirmed, &pool));
            if !is_confirmed && self.cluster.confirm_intent(&pool).await.is_err() {
                // The next plan asks again for whatever is still wanted.
                lane.lock().queue.clear();
                continue;
            }
            let outcomes = join_all(steps.iter().map(|step| self.take(step))).await;
            let lane = &mut *lane.lock();
            // A Node's change wakes the pool, but that pass may have come too soon. Waking it in any case would
            // spin on a step that shows no effect, such as the deletion of a Node that has a finalizer.
            if std::mem::take(&mut lane.is_awaited) && !matches!(steps[..], [Step::Evict { .. }, ..]) {
                self.waker.wake(&self.pool);
            }
            lane.done
                .extend(steps.into_iter().zip(outcomes).filter_map(|(step, outcome)| Some((step, outcome?))));
        }
    }

    /// Nothing, if its subject has changed or gone, so that the next plan has to look again.
    async fn take(&self, step: &Step) -> Option<Outcome> {
        tracing::debug!(subject = ?step.subject(), pool = %self.pool, "taking a step");
        let outcome = match self.tenure.write(self.write(step)).await {
            Ok(outcome) => Some(outcome),
            Err(Error::Conflict(_) | Error::NotFound(_)) => None,
            Err(error) if error.is_objection() && matches!(step, Step::Evict { .. }) => {
                Some(Outcome::Denied(error.to_string()))
            }
            Err(error) => Some(Outcome::Failed(error.to_string())),
        };
        if let (Step::Evict { .. }, Some(outcome)) = (step, &outcome) {
            metrics::count_eviction(match outcome {
                Outcome::Done => Eviction::Evicted,
                Outcome::NotNow => Eviction::Budget,
                Outcome::Denied(_) => Eviction::Denied,
                Outcome::Failed(_) => Eviction::Failed,
            });
        }
        outcome
    }

    async fn write(&self, step: &Step) -> Result<Outcome, Error> {
        let (cluster, pool) = (&self.cluster, &self.pool);
        let notice = match step {
            Step::Mark(node, marking) => {
                let was_open = cluster
                    .mark(node, marking.as_ref())
                    .await?
                    .is_some_and(|it| it.mark() < Some(Mark::Cordoned));
                marking.as_ref().filter(|it| was_open && it.mark >= Mark::Cordoned).map(
                    |Marking { cause, .. }| {
                        metrics::count_cordon(cause);
                        let message = format!(
                            "Pool {pool} cordoned this Node, to drain it and remove its machine ({cause})."
                        );
                        Notice::normal("Cordoned", message).about(About::Node(node.name.clone()))
                    },
                )
            }
            Step::Evict { pod, .. } if !cluster.evict(&pod.id).await? => return Ok(Outcome::NotNow),
            Step::Evict { pod, node, cause } => {
                let message = format!("Pool {pool} evicted this pod, to remove Node {node} ({cause}).");
                Some(Notice::normal("Evicted", message).about(About::Pod(pod.id.clone())))
            }
            Step::Hint(node, hint) => cluster.hint(node, hint.as_ref()).await.map(|()| None)?,
            Step::NoteRoute(node) => cluster.note_route(node).await.map(|()| None)?,
            Step::LabelDisks(node, disks) => cluster.label_disks(node, disks).await.map(|()| None)?,
            Step::DeleteNode(node) => cluster.delete_node(node).await.map(|()| None)?,
        };
        notice.inspect(|notice| publish(cluster, ObjectReference::default(), notice));
        Ok(Outcome::Done)
    }
}

pub(super) fn publish(
    cluster: &Cluster,
    pool: ObjectReference,
    Notice { about, warning, reason, message }: &Notice,
) {
    let core = |kind: &str, namespace: Option<&String>, name: &String, uid: &String| ObjectReference {
        api_version: Some("v1".into()),
        kind: Some(kind.into()),
        namespace: namespace.cloned(),
        name: Some(name.clone()),
        uid: Some(uid.clone()),
        ..ObjectReference::default()
    };
    let about = match about {
        About::Pool => pool,
        // `kubectl describe node` looks for the name in place of the UID, as the kubelet writes it.
        About::Node(name) => core("Node", None, name, name),
        About::Pod(PodId { namespace, name, uid }) => core("Pod", Some(namespace), name, uid),
    };
    cluster.publish(about, *warning, reason, message);
}
