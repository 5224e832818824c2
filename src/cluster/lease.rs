//! The Lease by which replicas elect one leader.
//!
//! kube-lease-manager takes and renews it. It neither says when a renewal has failed nor notices
//! an early release, so both the leader and the standbys also keep reading the Lease.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::Cluster;
use super::error::{Error, request, unless_gone};

const DURATION: Duration = Duration::from_secs(15);
const RENEWAL_PACE: Duration = Duration::from_secs(3);
/// How long after a renewal the leader may write. The rest of the lease allows for clocks that differ.
const WRITING_TIME: Duration = Duration::from_secs(10);
const READING_PACE: Duration = Duration::from_secs(1);
const TAKING_TIME: Duration = Duration::from_secs(5);

pub struct Election {
    client: Client,
    namespace: String,
    name: String,
    identity: String,
}

/// One unbroken hold on the Lease.
pub struct Term<'e> {
    election: &'e Election,
    manager: LeaseManager,
    began: LeaseSpec,
}

impl Election {
    /// Without a namespace, the Lease is in that of the pod or the kubeconfig.
    pub fn new(cluster: &Cluster, namespace: Option<String>, name: String, identity: String) -> Self {
        let client = cluster.client.clone();
        let namespace = namespace.unwrap_or_else(|| client.default_namespace().to_owned());
        Self { client, namespace, name, identity }
    }

    /// Waits for as long as another replica leads.
    pub async fn win(&self) -> Term<'_> {
        let mut last_news = String::new();
        loop {
            let news = match self.try_to_win().await {
                Ok(Some(term)) => return term,
                Ok(None) => format!("another replica holds {self}"),
                Err(error) => error.to_string(),
            };
            if news != last_news {
                tracing::info!("standing by: {news}");
                last_news = news;
            }
            sleep(READING_PACE / 2).await;
        }
    }

    async fn try_to_win(&self) -> anyhow::Result<Option<Term<'_>>> {
        if let Some(Lease { metadata, spec: Some(spec) }) = self.read().await?
            && spec.holder_identity.is_some()
            && !self.is_holder(&spec)
        {
            if after_renewal(&spec, DURATION) > Timestamp::now() {
                return Ok(None);
            }
            self.vacate(metadata.resource_version).await?;
        }
        let take = async {
            let manager = LeaseManagerBuilder::new(self.client.clone(), &self.name)
                .with_namespace(&self.namespace)
                .with_identity(&self.identity)
                // Two standbys that take it at once conflict only if their field managers differ.
                .with_field_manager(uuid::Uuid::new_v4().to_string())
                .with_duration(DURATION.as_secs())
                .with_grace((DURATION - RENEWAL_PACE).as_secs())
                .build()
                .await?;
            manager.changed().await.map(|_| manager)
        };
        // It waits for ever if another standby was quicker.
        let Ok(manager) = timeout(TAKING_TIME, take).await else { return Ok(None) };
        let manager = manager?;
        let began = self.read().await?.and_then(|lease| lease.spec).filter(|spec| self.is_holder(spec));
        Ok(began.map(|began| Term { election: self, manager, began }))
    }

    /// The library clears the Lease without a precondition, which could unseat a new leader.
    async fn vacate(&self, version: Option<String>) -> Result<(), Error> {
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": version},
            "spec": {"holderIdentity": null, "acquireTime": null, "renewTime": null},
        }));
        let (api, params) = (self.api(), PatchParams::default());
        unless_gone(request(format!("clear {self}"), api.patch(&self.name, &params, &patch)).await)
    }

    async fn read(&self) -> Result<Option<Lease>, Error> {
        request(format!("read {self}"), self.api().get_opt(&self.name)).await
    }

    fn api(&self) -> Api<Lease> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    fn is_holder(&self, lease: &LeaseSpec) -> bool {
        lease.holder_identity.as_ref() == Some(&self.identity)
    }
}

impl std::fmt::Display for Election {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Lease {}/{}", self.namespace, self.name)
    }
}

impl Term<'_> {
    /// Renews the Lease, and returns once it is lost. `renewed` hears until when it is safe to write.
    ///
    /// Failing to renew does not end the term, so an outage of the API server costs no restart.
    pub async fn keep(&self, renewed: impl Fn(Timestamp)) {
        renewed(after_renewal(&self.began, WRITING_TIME));
        tokio::select! {
            () = self.renew() => {}
            () = self.follow(renewed) => {}
        }
    }

    async fn renew(&self) {
        loop {
            // It returns only on a loss or an error. Starting it afresh abandons a request that hangs.
            match timeout(TAKING_TIME, self.manager.changed()).await {
                Ok(Ok(_lost)) => return,
                Ok(Err(error)) => {
                    tracing::warn!("cannot renew {}: {error}", self.election);
                    sleep(READING_PACE).await;
                }
                Err(_elapsed) => {}
            }
        }
    }

    async fn follow(&self, renewed: impl Fn(Timestamp)) {
        loop {
            sleep(READING_PACE).await;
            let Ok(Ok(lease)) = timeout(RENEWAL_PACE, self.election.read()).await else { continue };
            match lease.and_then(|lease| lease.spec) {
                Some(spec)
                    if self.election.is_holder(&spec) && spec.acquire_time == self.began.acquire_time =>
                {
                    renewed(after_renewal(&spec, WRITING_TIME));
                }
                _ => return,
            }
        }
    }

    /// Lets a standby take over at once. If this fails, the Lease runs out by itself.
    pub async fn resign(self) {
        let release = async {
            let lease = self.election.read().await?;
            let ours = lease.filter(|it| it.spec.as_ref().is_some_and(|spec| self.election.is_holder(spec)));
            match ours {
                Some(lease) => self.election.vacate(lease.metadata.resource_version).await,
                None => Ok(()),
            }
        };
        if !matches!(timeout(TAKING_TIME, release).await, Ok(Ok(()))) {
            tracing::warn!("cannot release {}", self.election);
        }
    }
}

fn after_renewal(lease: &LeaseSpec, time: Duration) -> Timestamp {
    lease.renew_time.as_ref().and_then(|renewed| renewed.0.checked_add(time).ok()).unwrap_or(Timestamp::MIN)
}
