//! The little that the operator knows of a Node.

use std::net::IpAddr;

use ipnet::Ipv4Net;
use jiff::Timestamp;

use super::{ProviderId, Warning};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub id: NodeId,
    /// Empty until a cloud controller has filled it in, and on some Nodes for ever.
    pub provider_id: ProviderId,
    pub created: Timestamp,
    pub addresses: Vec<IpAddr>,
    pub ready: bool,
    /// Since when it has been Ready, or has not.
    pub ready_changed: Timestamp,
    /// The type and status of its conditions, but for the kubelet's own while all is well.
    pub conditions: Vec<(String, String)>,
    pub zone: String,
    /// Its kubelet's.
    pub version: String,
    /// The IPv4 range of its pods.
    pub pod_range: Option<Ipv4Net>,
    pub fittings: NodeFittings,
    pub warning: Option<Warning>,
    pub cordoned: bool,
    /// The keys of the taints that keep pods off it.
    pub taints: Vec<String>,
    /// Someone has asked for its machine to be replaced.
    pub wants_replacing: bool,
    /// It is deleted, and only a finalizer keeps it.
    pub deleted: bool,
    pub preference: Preference,
    pub marking: Option<Marking>,
    pub hint: Option<Hint>,
    /// The pool that our labels on it name.
    pub label: Option<PoolLabel>,
}

/// What a Node says of its machine's fittings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeFittings {
    /// Its `NetworkUnavailable` is False.
    pub is_routed: bool,
    /// The disks that it has our label for, in order.
    pub disks: Vec<String>,
}

impl Node {
    pub fn mark(&self) -> Option<Mark> {
        self.marking.as_ref().map(|marking| marking.mark)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeId {
    pub name: String,
    pub uid: String,
}

/// What a departure has left on a Node.
#[derive(Clone, Debug, PartialEq)]
pub struct Marking {
    /// The strongest of our marks that is in force.
    pub mark: Mark,
    /// The pool's namespace and name. The first release wrote neither this nor the cause.
    pub pool: String,
    pub cause: String,
}

/// What a rollout has told others about a Node that it is not draining.
#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    pub advice: Advice,
    /// The pool's namespace and name.
    pub pool: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// To the scheduler: this Node will go, so put pods elsewhere.
    Avoid,
    /// To cluster-autoscaler: this Node is empty only for now.
    Keep,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PoolLabel {
    pub namespace: String,
    /// Short enough for a label's value.
    pub name: String,
}

/// What someone has said about removing a Node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    None,
    First,
    Never,
}

/// How far a departure has shut a Node. Each mark includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// The scheduler avoids it, so that an evicted pod does not land on the next Node to go.
    Avoided,
    Cordoned,
    OutOfLoadBalancers,
}
