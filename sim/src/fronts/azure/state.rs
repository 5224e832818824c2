//! What an agent pool has beyond a neutral group.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::error::{Error, Result};
use crate::cloud::{GroupKey, GroupState};

pub(super) const VERSION: &str = "1.34.2";
const NEXT_VERSION: &str = "1.35.1";
pub(super) const NEWEST_IMAGE: &str = "202612.15.0";
pub(super) const USUAL_SIZE: &str = "Standard_D2s_v5";

pub(super) type Properties = Map<String, Value>;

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
    pub has_foreign_scale_set: bool,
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
    pub profiles: Vec<(String, u32)>,
    /// The version of the image that new machines get.
    pub image: String,
    /// The image of each machine that it has ever had.
    pub launched: BTreeMap<String, String>,
    /// Oldest first.
    pub operations: Vec<Operation>,
    /// Keeps the pool `Failed`, or `Canceled` if that is its code, until its next operation.
    pub failure: Option<Error>,
    pub knobs: Knobs,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Work {
    Create,
    Scale,
    Update,
    Upgrade,
    DeleteMachines(Vec<String>),
    Delete,
}

#[derive(Clone)]
pub(super) struct Operation {
    pub id: String,
    pub work: Work,
    pub earliest_end: Instant,
    /// Why it is bound to fail.
    pub doom: Option<Error>,
    pub outcome: Option<Result<()>>,
}

/// What ARM knows of an operation, even once its group is gone.
#[derive(Clone)]
pub(super) struct Receipt {
    pub group: GroupKey,
    pub work: Work,
    pub started: Timestamp,
}

impl Default for AgentPool {
    fn default() -> Self {
        let definition = [
            ("vmSize", json!(USUAL_SIZE)),
            ("mode", json!("User")),
            ("osType", json!("Linux")),
            ("osSKU", json!("Ubuntu")),
            ("osDiskSizeGB", json!(128)),
            ("osDiskType", json!("Managed")),
            ("maxPods", json!(110)),
            ("scaleDownMode", json!("Delete")),
            ("orchestratorVersion", json!(VERSION)),
            ("upgradeSettings", json!({"maxSurge": "10%"})),
            // No client knows this one, and each must hand it back.
            ("futureProfile", json!({"enabled": true})),
        ];
        Self {
            layout: Layout::default(),
            definition: definition.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            profiles: vec![(USUAL_SIZE.to_owned(), 0)],
            image: "202611.09.0".to_owned(),
            launched: BTreeMap::new(),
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

    pub(super) fn is_system(&self) -> bool {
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

pub(super) fn versions(has_new_control_plane: bool) -> &'static [&'static str] {
    if has_new_control_plane { &[VERSION, NEXT_VERSION] } else { &[VERSION] }
}

/// The patch that a pool's `orchestratorVersion` stands for.
pub(super) fn full_version(properties: &Properties, offered: &[&'static str]) -> Option<&'static str> {
    let asked = properties.get("orchestratorVersion")?.as_str()?;
    offered.iter().copied().find(|it| format!("{it}.").starts_with(&format!("{asked}.")))
}

pub(super) fn is_short(group: &GroupState) -> bool {
    group.machines.iter().filter(|machine| machine.counts()).count() < group.target() as usize
}

/// An upgrade that has stopped keeps its surge, and leaves the pool open to writes.
pub(super) fn is_upgrading(group: &GroupState) -> bool {
    group.knobs.surge > 0 && state(group).failure.is_none()
}

pub(super) fn launch_error(group: &GroupState) -> Option<Error> {
    group.knobs.launch_failure.filter(|_| is_short(group)).map(Error::for_launch)
}

/// Azure's enumerations ignore case.
pub(super) fn is(properties: &Properties, name: &str, value: &str) -> bool {
    properties.get(name).and_then(Value::as_str).is_some_and(|it| it.eq_ignore_ascii_case(value))
}
