//! Events. kube's recorder is not used, since it drops a changed note under a repeated reason.

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use tokio::sync::mpsc;

use super::Cluster;
use super::error::request;
use crate::api::MANAGER;

/// Leaves room in an Event's name for the time.
const LONGEST_NAME: usize = 200;

/// Each needs a connection of its own, and a fleet that moves has thousands to tell.
const AT_ONCE: usize = 4;
const LONGEST_BACKLOG: usize = 10_000;

pub(super) type Outbox = mpsc::Sender<Box<Event>>;

/// Sends in the background, for as long as the outbox is held.
pub(super) fn outbox(client: Client) -> Outbox {
    let (outbox, mut events) = mpsc::channel::<Box<Event>>(LONGEST_BACKLOG);
    let events = stream::poll_fn(move |context| events.poll_recv(context));
    tokio::spawn(events.for_each_concurrent(AT_ONCE, move |event| {
        let api =
            Api::namespaced(client.clone(), event.involved_object.namespace.as_deref().unwrap_or("default"));
        async move {
            if let Err(error) = request("create an Event", api.create(&PostParams::default(), &*event)).await
            {
                tracing::warn!("{error}");
            }
        }
    }));
    outbox
}

impl Cluster {
    /// An Event is a courtesy, so nothing waits for it, and a failure is only logged.
    pub fn publish(&self, about: ObjectReference, warning: bool, reason: &str, message: &str) {
        let now = Timestamp::now();
        let subject: String = about.name.iter().flat_map(|name| name.chars()).take(LONGEST_NAME).collect();
        // Events of one second are listed by name, so the name holds the exact time.
        let name = format!("{}.{:x}", subject.trim_end_matches(['-', '.']), now.as_nanosecond());
        let event = Event {
            metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
            involved_object: about,
            type_: Some(if warning { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(reason.to_owned()),
            message: Some(message.to_owned()),
            source: Some(EventSource { component: Some(MANAGER.to_owned()), host: None }),
            count: Some(1),
            first_timestamp: Some(Time(now)),
            last_timestamp: Some(Time(now)),
            ..Event::default()
        };
        if self.outbox.try_send(Box::new(event)).is_err() {
            tracing::warn!("dropped an Event, since {LONGEST_BACKLOG} are waiting for the API server");
        }
    }
}
