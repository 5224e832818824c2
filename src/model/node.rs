//! The little that the operator knows of a Node.

use super::ProviderId;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub name: String,
    pub uid: String,
    pub provider_id: ProviderId,
    pub ready: bool,
    pub cordoned: bool,
    pub preference: Preference,
    /// The strongest of our marks that is in force, if the Node carries any.
    pub mark: Option<Mark>,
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
