//! Until when this process may write. Every write to a cloud, a Node, a pod or a pool goes through here.

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::cluster::Error;
use crate::model::Fault;

const LAPSE: &str = "the operator has not renewed its Lease in time";

/// The deadline is by the wall clock, which unlike the monotonic one runs on while a machine is suspended.
#[derive(Default)]
pub(super) struct Tenure(Mutex<Option<Timestamp>>);

/// A write was not started, or was abandoned.
#[derive(Debug, PartialEq)]
pub(super) struct Lapsed;

impl Tenure {
    pub fn extend(&self, deadline: Timestamp) {
        *self.0.lock() = Some(deadline);
    }

    pub fn has_begun(&self) -> bool {
        self.0.lock().is_some()
    }

    pub fn is_current(&self) -> bool {
        self.0.lock().is_some_and(|deadline| Timestamp::now() < deadline)
    }

    /// One write can take several requests, so the deadline is checked before each bit of its progress.
    pub async fn write<T, E: From<Lapsed>>(&self, write: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let mut write = Box::pin(write);
        std::future::poll_fn(|task| match self.is_current() {
            true => write.as_mut().poll(task),
            false => std::task::Poll::Ready(Err(Lapsed.into())),
        })
        .await
    }
}

impl From<Lapsed> for Error {
    fn from(_: Lapsed) -> Self {
        Self::Unreachable { what: "write".into(), cause: LAPSE.into() }
    }
}

/// An abandoned write may have taken effect, like one whose reply is lost.
impl From<Lapsed> for Fault {
    fn from(_: Lapsed) -> Self {
        Self::unreachable(LAPSE)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_write_makes_no_further_request_once_the_deadline_has_passed() {
        let (tenure, requests) = (Tenure::default(), Cell::new(0));
        let write = async || {
            requests.set(requests.get() + 1);
            tenure.extend(Timestamp::UNIX_EPOCH);
            tokio::task::yield_now().await;
            requests.set(requests.get() + 1);
            Ok(())
        };
        assert_eq!((tenure.write(write()).await, requests.get()), (Err(Lapsed), 0));
        tenure.extend(Timestamp::MAX);
        assert_eq!((tenure.write(write()).await, requests.get()), (Err(Lapsed), 1));
    }
}
