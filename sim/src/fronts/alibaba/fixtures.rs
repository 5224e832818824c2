//! What every account has in every region.

use super::Ess;
use super::error::{Error, Result};
use crate::fronts::Front;

pub(super) const CREATED: &str = "2024-01-01T00:00:00Z";
pub(super) const IMAGE: &str = "aliyun_3_x64_20G_alibase_20240101.vhd";

pub(crate) struct InstanceType {
    pub id: &'static str,
    pub cpus: u32,
    pub memory_gib: u32,
    pub gpus: u32,
    pub architecture: &'static str,
}

pub(super) const SMALL: &InstanceType =
    &InstanceType { id: "ecs.g7.large", cpus: 2, memory_gib: 8, gpus: 0, architecture: "X86" };
const LARGE: &InstanceType = &InstanceType { id: "ecs.g7.xlarge", cpus: 4, memory_gib: 16, ..*SMALL };
const GPU: &InstanceType =
    &InstanceType { id: "ecs.gn6i-c4g1.xlarge", cpus: 4, memory_gib: 15, gpus: 1, ..*SMALL };
const ARM: &InstanceType = &InstanceType { id: "ecs.g8y.large", architecture: "ARM", ..*SMALL };
pub(super) const INSTANCE_TYPES: [&InstanceType; 4] = [SMALL, LARGE, GPU, ARM];

pub(crate) struct Template {
    pub id: &'static str,
    pub name: &'static str,
    /// The instance type of each version, from 1. The first is the default.
    pub versions: &'static [&'static InstanceType],
}

pub(super) const NODES: &Template = &Template { id: "lt-nodes", name: "nodes", versions: &[SMALL, LARGE] };
pub(super) const TEMPLATES: [&Template; 3] = [
    NODES,
    &Template { id: "lt-gpu", name: "gpu", versions: &[GPU] },
    &Template { id: "lt-arm", name: "arm", versions: &[ARM] },
];

pub(crate) struct VSwitch {
    pub id: &'static str,
    pub vpc: &'static str,
    zone: u8,
}

impl VSwitch {
    pub(super) fn zone(&self, region: &str) -> String {
        Ess.zone(region, self.zone)
    }
}

/// `vpc-main` has one in each of the zones a, b and c, two in d, and none in e.
pub(super) const VSWITCHES: [&VSwitch; 6] = [
    &VSwitch { id: "vsw-a", vpc: "vpc-main", zone: 0 },
    &VSwitch { id: "vsw-b", vpc: "vpc-main", zone: 1 },
    &VSwitch { id: "vsw-c", vpc: "vpc-main", zone: 2 },
    &VSwitch { id: "vsw-d1", vpc: "vpc-main", zone: 3 },
    &VSwitch { id: "vsw-d2", vpc: "vpc-main", zone: 3 },
    &VSwitch { id: "vsw-other", vpc: "vpc-other", zone: 0 },
];

/// The ID and the address of each.
pub(super) const LOAD_BALANCERS: [(&str, &str); 3] =
    [("lb-web", "192.0.2.10"), ("lb-api", "192.0.2.11"), ("lb-admin", "192.0.2.12")];

pub(super) fn instance_type(id: &str) -> Result<&'static InstanceType> {
    let found = INSTANCE_TYPES.into_iter().find(|it| it.id == id);
    found.ok_or_else(|| Error::not_found("InvalidInstanceType.NotFound", id))
}

pub(super) fn template(id: &str) -> Result<&'static Template> {
    let found = TEMPLATES.into_iter().find(|it| it.id == id);
    found.ok_or_else(|| Error::not_found("InvalidLaunchTemplate.NotFound", id))
}

pub(super) fn vswitch(id: &str) -> Result<&'static VSwitch> {
    let found = VSWITCHES.into_iter().find(|it| it.id == id);
    found.ok_or_else(|| Error::not_found("InvalidVSwitchId.NotFound", id))
}

pub(super) fn check_load_balancer(id: &str) -> Result<()> {
    let found = LOAD_BALANCERS.iter().any(|&(known, _)| known == id);
    found.then_some(()).ok_or_else(|| Error::not_found("InvalidLoadBalancerId.NotFound", id))
}
