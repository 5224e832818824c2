//! The machines of a region that ECS is about to take back, or to stop. One listing of each serves every group.

use serde::Deserialize;
use serde_json::Value;

use super::client::Client;
use super::listing::{self, Listed};
use super::params::Params;
use super::service::Service;
use crate::model::{Fault, Warning};

/// By the machine's name.
pub type Warnings = Vec<(String, Warning)>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Instance {
    instance_id: String,
    operation_locks: Value,
}

impl Listed for Instance {
    const SERVICE: Service = Service::Ecs;
    const ACTION: &str = "DescribeInstances";
    const ITEMS: &str = "/Instances/Instance";
    const PAGE_SIZE: usize = 100;

    fn id(&self) -> &str {
        &self.instance_id
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Event {
    event_id: String,
    instance_id: String,
    event_type: Value,
    not_before: String,
}

impl Listed for Event {
    const SERVICE: Service = Service::Ecs;
    const ACTION: &str = "DescribeInstanceHistoryEvents";
    const ITEMS: &str = "/InstanceSystemEventSet/InstanceSystemEventType";
    const PAGE_SIZE: usize = 100;

    fn id(&self) -> &str {
        &self.event_id
    }
}

pub async fn spot(client: &Client) -> Result<Warnings, Fault> {
    let locked: Vec<Instance> =
        listing::all_by_token(client, Params::default().with("LockReason", "Recycling")).await?;
    // Were the filter ignored, every machine would be drained.
    let is_recycled = |instance: &Instance| {
        let mut locks = instance.operation_locks["LockReason"].as_array().into_iter().flatten();
        locks.any(|lock| {
            lock["LockReason"].as_str().is_some_and(|reason| reason.eq_ignore_ascii_case("Recycling"))
        })
    };
    Ok(locked.into_iter().filter(is_recycled).map(|it| (it.instance_id, Warning::Spot(None))).collect())
}

pub async fn maintenance(client: &Client) -> Result<Warnings, Fault> {
    let filter = Params::default().with_list("InstanceEventCycleStatus", ["Scheduled", "Inquiring"]);
    let events: Vec<Event> = listing::all_by_token(client, filter).await?;
    let warning = |event: Event| {
        // Events of billing come the same way.
        let (kind, action) = event.event_type["Name"].as_str()?.split_once('.')?;
        let stops = ["Reboot", "Redeploy", "Stop", "Delete"].iter().any(|word| action.contains(word));
        let at = event
            .not_before
            .parse()
            .ok()
            .filter(|_| stops && matches!(kind, "SystemMaintenance" | "SystemFailure"))?;
        Some((event.instance_id, Warning::Maintenance(at)))
    };
    Ok(events.into_iter().filter_map(warning).collect())
}
