//! What runs on a Node, as far as a drain cares.

use std::fmt;

use jiff::Timestamp;

/// The pods that a drain has to see off. DaemonSet, mirror and finished pods are not among them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    pub pods: Vec<Pod>,
    /// The volume claims of the pods that stay, as namespace and name. Their volumes never detach.
    pub staying_claims: Vec<(String, String)>,
    /// The DaemonSet pods that are not ready.
    pub unready_daemons: Vec<Replica>,
}

/// One of a controller's pods that is meant to be running.
#[derive(Clone, Debug, PartialEq)]
pub struct Replica {
    pub id: PodId,
    /// Its controller's UID.
    pub controller: String,
    pub ready_since: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub id: PodId,
    /// Its controller's UID.
    pub controller: Option<String>,
    pub created: Timestamp,
    /// Other pods may depend on it while they stop, so it goes after them.
    pub critical: bool,
    /// The scheduler may put it on a cordoned Node.
    pub tolerates_cordon: bool,
    /// When its grace period ends, once it is stopping.
    pub stops_by: Option<Timestamp>,
    /// Why it may not be evicted at all, in words that follow its name.
    pub veto: Option<String>,
    pub budget: Option<Budget>,
    /// It keeps files on its Node, which go with it.
    pub has_local_data: bool,
    pub runs_job: bool,
}

impl Pod {
    /// Why an eviction would not go through now, in words that follow its name.
    pub fn hold(&self) -> Option<&String> {
        self.veto.as_ref().or_else(|| self.budget.as_ref()?.hold.as_ref())
    }
}

/// The PodDisruptionBudget over a pod.
#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub uid: String,
    /// Why we expect the API server to refuse an eviction, in words that follow the pod's name.
    pub hold: Option<String>,
}

/// A pod that has no Node yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Unscheduled {
    pub id: PodId,
    pub controller: String,
    pub created: Timestamp,
    /// The scheduler has found no Node for it.
    pub fits_nowhere: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodId {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl fmt::Display for PodId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

/// What still ties empty Nodes to the outside.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attachments {
    /// Whether the cluster has a Service that a load balancer reaches through its Nodes.
    pub node_ports: bool,
    /// Node name and volume name of each attached volume that should detach.
    pub volumes: Vec<(String, String)>,
}
