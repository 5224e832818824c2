//! Names a pool, and asks for a pass over it.

use std::sync::Arc;

use futures::channel::mpsc;
use kube::ResourceExt;
use kube::runtime::reflector::{ObjectRef, Store};

use crate::cluster::{Stored, pool_label};
use crate::model::PoolLabel;

/// A pool's namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PoolKey(Arc<(String, String)>);

impl PoolKey {
    pub fn of(pool: &impl ResourceExt) -> Self {
        Self(Arc::new((pool.namespace().unwrap_or_default(), pool.name_any())))
    }

    pub fn find(&self, pools: &Store<Stored>) -> Option<Arc<Stored>> {
        pools.get(&ObjectRef::new(&self.0.1).within(&self.0.0))
    }

    pub fn label(&self) -> PoolLabel {
        pool_label(&self.0.0, &self.0.1)
    }
}

impl std::fmt::Display for PoolKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.0.0, self.0.1)
    }
}

/// Asks for a pass.
#[derive(Clone)]
pub struct Waker(mpsc::UnboundedSender<PoolKey>);

impl Waker {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<PoolKey>) {
        let (sender, receiver) = mpsc::unbounded();
        (Self(sender), receiver)
    }

    pub fn wake(&self, pool: &PoolKey) {
        let _stopping = self.0.unbounded_send(pool.clone());
    }
}
