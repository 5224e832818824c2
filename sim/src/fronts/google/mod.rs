//! Google Cloud: Compute Engine's managed instance groups, and GKE's node pools on top of them.

mod auth;
mod compute;
mod container;
mod error;
mod knobs;
mod names;
mod operation;
mod polling;
mod request;
mod resource_manager;
mod rest;
mod state;
mod traffic;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::response::Response;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::task::JoinSet;

use super::{Front, Mount};
use crate::cloud::{Call, Core, Ending, Fault, GroupState, Identity, Key};
pub(super) use auth::private_key_sample;
use error::Error;

pub(super) struct Gce;

impl Front for Gce {
    fn mount(&self, core: &Arc<Core>, url: &str, key: &Key, tasks: &mut JoinSet<()>) -> Result<Mount> {
        let key_file = NamedTempFile::new()?;
        std::fs::write(&key_file, auth::key_file(key, Some(url)))?;
        let env = [
            ("MACHINEPOOL_GCE_ENDPOINT", url),
            ("GOOGLE_APPLICATION_CREDENTIALS", &key_file.path().to_string_lossy()),
            ("MACHINEPOOL_GOOGLE_RESOURCE_MANAGER_ENDPOINT", &format!("{url}{}", resource_manager::ROOT)),
            ("GCE_METADATA_HOST", url.trim_start_matches("http://")),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        // The file lasts as long as the cloud's tasks do.
        tasks.spawn(async move {
            let _key_file = key_file;
            std::future::pending().await
        });
        let routes = rest::routes(core).merge(auth::routes(core, key)).merge(resource_manager::routes(core));
        Ok(Mount { routes, env: env.into() })
    }

    fn secret_data(&self, key: &Key) -> BTreeMap<String, String> {
        [("credentials.json".to_owned(), auth::key_file(key, None))].into()
    }

    fn spec_block(&self, group: &GroupState) -> Value {
        json!({"gce": {
            "project": names::project(&group.key.account),
            "location": compute::place_of(group).name(),
            "instanceGroup": group.key.name,
        }})
    }

    fn default_region(&self) -> &'static str {
        "us-central1"
    }

    fn zone(&self, region: &str, index: u8) -> String {
        names::zone(region, index)
    }

    fn name_machine(&self, group: &mut GroupState, zone: &str) -> Identity {
        let id = compute::launch(group, zone);
        let provider_id = format!("gce://{}/{zone}/{id}", names::project(&group.key.account));
        Identity { provider_id, node_name: id.clone(), id }
    }

    fn spell(&self, fault: Fault, call: &Call) -> Response {
        Error::for_fault(fault, call).respond(call.kind)
    }
}

/// A cluster is zonal if a test gives a zone as its group's region.
pub(super) struct Gke;

impl Front for Gke {
    fn mount(&self, _: &Arc<Core>, url: &str, _: &Key, _: &mut JoinSet<()>) -> Result<Mount> {
        // Both APIs share their records, so `Gce` mounts the routes of both.
        let env = [("MACHINEPOOL_GKE_ENDPOINT".to_owned(), url.to_owned())].into();
        Ok(Mount { routes: axum::Router::new(), env })
    }

    fn secret_data(&self, key: &Key) -> BTreeMap<String, String> {
        Gce.secret_data(key)
    }

    fn spec_block(&self, group: &GroupState) -> Value {
        json!({"gke": {
            "project": names::project(&group.key.account),
            "location": group.key.region,
            "cluster": group.key.cluster,
            "nodePool": group.key.name,
        }})
    }

    fn default_region(&self) -> &'static str {
        Gce.default_region()
    }

    fn zone(&self, region: &str, index: u8) -> String {
        Gce.zone(region, index)
    }

    fn name_machine(&self, group: &mut GroupState, zone: &str) -> Identity {
        Gce.name_machine(group, zone)
    }

    fn spell(&self, fault: Fault, call: &Call) -> Response {
        Gce.spell(fault, call)
    }

    fn has_clusters(&self) -> bool {
        true
    }

    fn has_target_per_zone(&self) -> bool {
        true
    }

    fn advance(&self, group: &mut GroupState, _: Instant) {
        if !group.runs_upgrade() && group.upgrade.ending.as_ref().is_some_and(|it| *it != Ending::Done) {
            group.set_surge(0);
        }
    }
}

/// What a group knows of type `T`, or the default if nothing has set it.
fn native<T: Clone + Default + Send + Sync + 'static>(group: &GroupState) -> T {
    group.native.get().cloned().unwrap_or_default()
}
