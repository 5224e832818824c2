//! What a scaling group has beyond the neutral state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::Value;

use super::record::{Activity, Ending};
use crate::cloud::{GroupState, Machine};
use crate::fronts::alibaba::fixtures::{InstanceType, NODES, Template, VSwitch};
use crate::fronts::alibaba::rpc::Params;

/// The default is a group from `add_group`.
#[derive(Clone, Default)]
pub(crate) struct Scaling {
    pub inactive: bool,
    pub no_desired_capacity: bool,
    pub suspended: Vec<String>,
    /// Whether the alarm is enabled, if there is one.
    pub alarm: Option<bool>,
    /// Whether the task is enabled, if there is one.
    pub scheduled_task: Option<bool>,
    pub removal_ending: Ending,
    /// Machines that were attached by hand, also after they have left.
    pub attached: Vec<Machine>,
    /// Whether those were entrusted to the group.
    pub entrusts_attached: bool,
    /// Whether their creation type is `Managed`.
    pub calls_attached_managed: bool,
    /// That of the latest instance refresh, in place of `InProgress`.
    pub refresh_status: Option<String>,
    pub system_suspended: bool,
    pub spot_remedy: bool,
    /// The settings that are only shown again.
    pub(super) settings: BTreeMap<&'static str, Value>,
    /// In seconds.
    pub max_lifetime: Option<u32>,
    pub alicloud_scheme: bool,
    pub named_by_id: bool,
    pub variant: Variant,
    pub source: Source,
    pub launches: BTreeMap<String, Launch>,
    /// The group was made with no launch template, so `source` does not apply yet.
    pub lacks_source: bool,
    /// `None` is one in each of the group's zones.
    pub(super) vswitches: Option<Vec<&'static VSwitch>>,
    /// The keys of the tags that reach new machines.
    pub(super) propagated: BTreeSet<String>,
    /// Oldest first.
    pub(super) activities: Vec<Activity>,
    /// How many of the core's activities ours account for.
    pub(super) accounted: usize,
    /// By client token.
    pub(super) replies: BTreeMap<String, (Params, Value)>,
}

/// The other way of doing each thing that Alibaba does not document.
#[derive(Clone, Default)]
pub(crate) struct Variant {
    pub omits_inactive: bool,
    pub refuses_desired_capacity: bool,
    pub refuses_resizes_under_rule: bool,
    pub parallel_activities: bool,
    pub refuses_repeats: bool,
    pub tag_quota: Option<usize>,
}

/// What machines are launched from.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Template(&'static Template, Version),
    Configuration(&'static InstanceType),
}

#[derive(Clone, Copy)]
pub(crate) enum Version {
    Default,
    Latest,
    Number(usize),
}

#[derive(Clone)]
pub(crate) struct Launch {
    /// When it joined the group.
    pub at: Timestamp,
    pub source: Source,
    pub tags: BTreeMap<String, String>,
}

impl Scaling {
    pub fn is_attached(&self, id: &str) -> bool {
        self.attached.iter().any(|machine| machine.id == id)
    }

    pub(super) fn is_suspended(&self, process: &str) -> bool {
        self.system_suspended || self.suspended.iter().any(|name| name == process)
    }
}

impl Default for Source {
    fn default() -> Self {
        Self::Template(NODES, Version::Number(1))
    }
}

impl Source {
    pub fn instance_type(self) -> &'static InstanceType {
        match self {
            Self::Template(template, version) => template.versions[version.number(template) - 1],
            Self::Configuration(kind) => kind,
        }
    }
}

impl Version {
    pub(super) fn number(self, template: &Template) -> usize {
        match self {
            Self::Default => 1,
            Self::Latest => template.versions.len(),
            Self::Number(number) => number,
        }
    }
}

pub(crate) fn id(group: &GroupState) -> String {
    format!("asg-bp1{:017x}", group.serial)
}

pub(crate) fn scaling(group: &GroupState) -> &Scaling {
    static UNTOUCHED: LazyLock<Scaling> = LazyLock::new(Scaling::default);
    group.native.get().unwrap_or(&UNTOUCHED)
}

pub(crate) fn scaling_mut(group: &mut GroupState) -> &mut Scaling {
    group.native.get_or_insert_default()
}

/// Tells the core whether machines may come and go.
pub(crate) fn apply_pauses(group: &mut GroupState) {
    let paused = |process| scaling(group).inactive || scaling(group).is_suspended(process);
    (group.knobs.no_launches, group.knobs.no_scale_in) = (paused("ScaleOut"), paused("ScaleIn"));
}

pub(crate) fn note_launch(group: &mut GroupState, id: &str) {
    let mut tags = group.tags.clone();
    let scaling = scaling_mut(group);
    tags.retain(|key, _| scaling.propagated.contains(key));
    scaling.launches.insert(id.to_owned(), Launch { at: Timestamp::now(), source: scaling.source, tags });
}

/// The summed weight of the machines that `counts` picks.
pub(super) fn capacity(group: &GroupState, counts: impl Fn(&Machine) -> bool) -> u32 {
    group.machines.iter().filter(|machine| counts(machine)).count() as u32 * group.knobs.weight.unwrap_or(1)
}
