//! The version numbers that `$Latest` and `$Default` stand for.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::catalogue::{Template, version};
use crate::cloud::Depth;
use crate::cloud::aws::client::Client;

const FRESH_FOR: Duration = Duration::from_mins(5);
/// The read of a group's size waits for this look-up, so it must not wait long.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Aliases(Mutex<HashMap<Template, Entry>>);

#[derive(Default)]
struct Entry {
    number: Option<u64>,
    asked: Option<Instant>,
}

impl Aliases {
    /// A look-up that fails leaves the last number in place.
    pub async fn resolve(&self, client: &Client, template: Template, depth: Depth) -> Option<u64> {
        if depth != Depth::BeforeWrite && self.take_turn(&template) {
            match timeout(PATIENCE, version(client, &template)).await {
                Ok(Ok(found)) => {
                    self.0.lock().entry(template.clone()).or_default().number = Some(found.version_number);
                }
                Ok(Err(fault)) => tracing::info!(%fault, template.id, "cannot look up a launch template"),
                Err(_) => tracing::info!(template.id, "the look-up of a launch template took too long"),
            }
        }
        self.0.lock().get(&template)?.number
    }

    fn take_turn(&self, template: &Template) -> bool {
        let mut entries = self.0.lock();
        let asked = &mut entries.entry(template.clone()).or_default().asked;
        let is_due = asked.is_none_or(|at| at.elapsed() >= FRESH_FOR);
        if is_due {
            *asked = Some(Instant::now());
        }
        is_due
    }
}
