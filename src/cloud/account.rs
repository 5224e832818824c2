//! One client and one poller, shared by the pools of one cloud, scope and set of credentials.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::poller::Poller;
use super::shapes::Shapes;
use super::{Cloud, fresh};

/// It lives for as long as a pool watches a group in it.
pub(super) struct Account {
    pub poller: Arc<Poller>,
    pub shapes: Arc<Shapes>,
    task: AbortHandle,
}

impl Account {
    pub fn start(cloud: Box<dyn Cloud>, poll_interval: Duration) -> Arc<Self> {
        let (fresh, queries) = mpsc::unbounded_channel();
        let poller = Arc::new(Poller::new(cloud, poll_interval, fresh));
        let shared = poller.clone();
        let work = async move {
            let Poller { cloud, throttle, .. } = &*shared;
            tokio::join!(shared.run(), throttle.run(), fresh::serve(&**cloud, throttle, queries))
        };
        let task = tokio::spawn(work).abort_handle();
        Arc::new(Self { poller, shapes: Arc::default(), task })
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.task.abort();
    }
}
