//! Machine shapes, looked up in the background so that a slow catalogue holds up no pool.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use super::poller::Poller;
use super::throttle::{Rank, Wake};
use crate::model::Shape;

const RETRY_AFTER_GLITCH: Duration = Duration::from_mins(1);
/// The permission may be withheld on purpose.
const RETRY_AFTER_REFUSAL: Duration = Duration::from_hours(1);

pub(super) struct Shapes {
    entries: Mutex<HashMap<String, Entry>>,
    one_at_a_time: Semaphore,
}

enum Entry {
    Awaited(Vec<Wake>),
    Known(Shape),
}

impl Default for Shapes {
    fn default() -> Self {
        Self { entries: Mutex::default(), one_at_a_time: Semaphore::new(1) }
    }
}

impl Shapes {
    /// The shape, if it is known. If not, `wake` is called once it is.
    pub fn get(self: &Arc<Self>, poller: &Arc<Poller>, machine_type: &str, wake: &Wake) -> Option<Shape> {
        let mut entries = self.entries.lock();
        match entries.get_mut(machine_type) {
            Some(Entry::Known(shape)) => return Some(shape.clone()),
            Some(Entry::Awaited(waiting)) if waiting.iter().any(|other| Arc::ptr_eq(other, wake)) => {}
            Some(Entry::Awaited(waiting)) => waiting.push(wake.clone()),
            None => {
                entries.insert(machine_type.to_owned(), Entry::Awaited(vec![wake.clone()]));
                tokio::spawn(self.clone().look_up(poller.clone(), machine_type.to_owned()));
            }
        }
        None
    }

    async fn look_up(self: Arc<Self>, poller: Arc<Poller>, machine_type: String) {
        let turn = self.one_at_a_time.acquire().await;
        let answer = poller.throttle.pace(Rank::Background, poller.cloud.shape(&machine_type)).await;
        drop((turn, poller));
        let awaited = match answer {
            Ok(shape) => self.entries.lock().insert(machine_type, Entry::Known(shape)),
            Err(fault) => {
                tracing::info!(%fault, machine_type, "status.capacity is not available");
                sleep(if fault.is_transient() { RETRY_AFTER_GLITCH } else { RETRY_AFTER_REFUSAL }).await;
                // The pools that still want it will ask again.
                self.entries.lock().remove(&machine_type)
            }
        };
        if let Some(Entry::Awaited(waiting)) = awaited {
            waiting.iter().for_each(|wake| wake());
        }
    }
}
