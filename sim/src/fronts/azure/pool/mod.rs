//! Agent pools: what one has beyond a neutral group.

mod definition;
mod read;
mod size;
mod write;

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

pub(super) use read::{get, list, list_machines, properties, view};
pub(super) use write::{delete, delete_machines, put};

use super::error::Error;
use super::operation::Operation;
use super::{catalogue, cluster, names};
use crate::cloud::GroupState;

type Properties = Map<String, Value>;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Layout {
    #[default]
    Uniform,
    Flexible,
    VirtualMachines,
}

/// What tests switch. Each is described in `knobs.rs`.
#[derive(Clone, Default)]
pub(super) struct Knobs {
    pub cluster_is_stopped: bool,
    pub cluster_operation: Option<String>,
    pub no_rate_limits: bool,
    pub lagging_count: Option<u32>,
    pub operation_header: Option<&'static str>,
    pub operation_failure: Option<Error>,
    pub busy_as_etag_mismatch: bool,
    pub keeps_omitted_fields: bool,
    pub keeps_count_on_delete: bool,
    pub refuses_count_while_autoscaled: bool,
}

#[derive(Clone)]
pub(super) struct AgentPool {
    pub layout: Layout,
    /// The properties that the neutral group has no place for.
    pub definition: Properties,
    /// The VM sizes of a VirtualMachines pool, each with the count that was last asked for.
    profiles: Vec<(String, u32)>,
    /// How many machines it has ever had.
    pub launched: u32,
    /// Oldest first.
    pub operations: Vec<Operation>,
    /// Keeps the pool `Failed` until its next operation.
    pub failure: Option<Error>,
    pub knobs: Knobs,
}

impl Default for AgentPool {
    fn default() -> Self {
        let definition = [
            ("vmSize", json!(catalogue::USUAL_SIZE)),
            ("mode", json!("User")),
            ("osType", json!("Linux")),
            ("osSKU", json!("Ubuntu")),
            ("osDiskSizeGB", json!(128)),
            ("osDiskType", json!("Managed")),
            ("maxPods", json!(110)),
            ("scaleDownMode", json!("Delete")),
            ("orchestratorVersion", json!(cluster::VERSION)),
            ("upgradeSettings", json!({"maxSurge": "10%"})),
            // No client knows this one, and each must hand it back.
            ("futureProfile", json!({"enabled": true})),
        ];
        Self {
            layout: Layout::default(),
            definition: definition.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            profiles: vec![(catalogue::USUAL_SIZE.to_owned(), 0)],
            launched: 0,
            operations: Vec::new(),
            failure: None,
            knobs: Knobs::default(),
        }
    }
}

impl AgentPool {
    pub(super) fn running(&self) -> Option<&Operation> {
        self.operations.last().filter(|operation| operation.outcome.is_none())
    }

    fn is_system(&self) -> bool {
        is(&self.definition, "mode", "System")
    }
}

pub(super) fn state(group: &GroupState) -> &AgentPool {
    static USUAL: LazyLock<AgentPool> = LazyLock::new(AgentPool::default);
    group.native.get().unwrap_or(&USUAL)
}

pub(super) fn state_mut(group: &mut GroupState) -> &mut AgentPool {
    group.native.get_or_insert_default()
}

pub(super) fn vm_size(group: &GroupState) -> &str {
    let state = state(group);
    match state.layout {
        Layout::VirtualMachines => state.profiles.first().map(|(size, _)| size.as_str()),
        _ => state.definition.get("vmSize").and_then(Value::as_str),
    }
    .unwrap_or_default()
}

pub(super) fn zones(group: &GroupState) -> Vec<String> {
    group.zones().iter().filter_map(|zone| names::zone_number(zone)).map(str::to_owned).collect()
}

pub(super) fn is_short(group: &GroupState) -> bool {
    group.machines.iter().filter(|machine| machine.counts()).count() < group.target() as usize
}

pub(super) fn launch_error(group: &GroupState) -> Option<Error> {
    group.knobs.launch_failure.filter(|_| is_short(group)).map(Error::for_launch)
}

/// Azure's enumerations ignore case.
fn is(properties: &Properties, name: &str, value: &str) -> bool {
    properties.get(name).and_then(Value::as_str).is_some_and(|it| it.eq_ignore_ascii_case(value))
}
