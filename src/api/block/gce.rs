//! The `gce` block.

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Effect::*;
use super::{Names, Table};

/// An ID, and never a number, so that a group has one spelling. Old IDs begin with a domain.
pub(super) const PROJECT: &str = r"^([a-z][-a-z0-9.]*:)?[a-z][-a-z0-9]*[a-z0-9]$";
pub(super) const LOCATION: &str = r"^[a-z]+-[a-z]+[0-9]+(-[a-z0-9]+)?$";
pub(super) const ZONE: &str = r"^[a-z]+-[a-z]+[0-9]+-[a-z0-9]+$";
pub(super) const NAME: &str = r"^[a-z]([-a-z0-9]*[a-z0-9])?$";
const HEALTH_CHECK: &str = r"^((projects/[a-z][-a-z0-9.:]*/)?(global|regions/[a-z]+-[a-z]+[0-9]+)/healthChecks/)?[a-z]([-a-z0-9]*[a-z0-9])?$";
const TEMPLATE: &str = r"^((projects/[a-z][-a-z0-9.:]*/)?(global|regions/[a-z]+-[a-z]+[0-9]+)/instanceTemplates/)?[a-z]([-a-z0-9]*[a-z0-9])?$";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.definition) || !has(self.definition.zones) || self.location.matches('[0-9]$')",
    "message": "definition.zones is for a regional group; remove it, or give a region as the location",
}, {
    "rule": "!has(self.definition) || !has(self.definition.targetShape) || self.location.matches('[0-9]$')",
    "message": "definition.targetShape is for a regional group; remove it",
}]))]
pub struct Gce {
    /// The project's ID (not its number).
    #[schemars(length(max = 100), pattern(PROJECT))]
    pub project: String,

    /// The zone of a zonal group, such as us-central1-a, or the region of a regional one.
    #[schemars(length(max = 40), pattern(LOCATION))]
    pub location: String,

    /// The managed instance group's name.
    #[schemars(length(max = 63), pattern(NAME))]
    pub instance_group: String,

    /// Makes the group if it is missing, and keeps it so. Without this, a missing group is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Box<Definition>>,

    /// Target pools to keep the group attached to. One that is dropped from here is detached, if the
    /// operator attached it, and deleted, if the operator made it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50), extend("x-kubernetes-list-type" = "map"))]
    #[schemars(extend("x-kubernetes-list-map-keys" = ["targetPool"]))]
    pub load_balancers: Vec<LoadBalancer>,
    /// Keeps a VPC route to each Node's pods, for a cluster that runs no route controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_routes: Option<PodRoutes>,
    /// Persistent disks to attach read-only to every machine. One that is dropped from here is detached where the
    /// operator attached it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map"))]
    #[schemars(extend("x-kubernetes-list-map-keys" = ["name"]))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.all(one, !has(one.deviceName) || self.all(other, one.name == other.name || \
                 (has(other.deviceName) ? one.deviceName != other.deviceName : one.deviceName != other.name)))",
        "message": "give each disk a device name of its own",
    }]))]
    pub disks: Vec<Disk>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
pub struct PodRoutes {
    /// The IPv4 range that the cluster gives its Nodes' pod ranges from, such as 10.244.0.0/16. A Node with a range
    /// outside it gets no route.
    #[serde(rename = "clusterCIDR")]
    #[schemars(with = "String", length(max = 18), extend("x-kubernetes-validations" = [{
        "rule": "isCIDR(self) && cidr(self).ip().family() == 4 && cidr(self).prefixLength() >= 8",
        "message": "use an IPv4 range of /8 or smaller, such as 10.244.0.0/16",
    }]))]
    pub cluster_cidr: Ipv4Net,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    /// The disk's name, in each machine's zone or in the group's region.
    #[schemars(length(max = 63), pattern(NAME))]
    pub name: String,
    /// The machine sees it as /dev/disk/by-id/google-DEVICE. Unset, it is the disk's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(NAME))]
    pub device_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// The template for new machines: the name of a global one, or a path such as
    /// regions/us-central1/instanceTemplates/workers.
    #[schemars(length(max = 255), pattern(TEMPLATE))]
    pub instance_template: String,

    /// The zones of a regional group.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16), inner(length(max = 40), pattern(ZONE)))]
    pub zones: Option<Vec<String>>,
    /// Has Compute Engine recreate a machine that fails a health check, with no drain. An empty list turns that off.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1))]
    pub auto_healing_policies: Option<Vec<AutoHealingPolicy>>,
    /// How a regional group spreads its machines over its zones.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["EVEN", "BALANCED", "ANY", "ANY_SINGLE_ZONE"]))]
    pub target_shape: Option<String>,
    /// All the ports that backend services may name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub named_ports: Option<Vec<NamedPort>>,
    /// More fields for the create request, as in an InstanceGroupManager of Google's API. They count only at
    /// creation, and may not be a name, a count, a bound, a tag or one of the fields above.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "super::fields::any_object")]
    pub extra: Option<Map<String, Value>>,
}

#[rustfmt::skip]
pub const TABLE: Table = Table {
    fields: &[
        Outdates.of("instanceTemplate").at("/instanceTemplate"),
        InPlace.of("autoHealingPolicies").at("/autoHealingPolicies"),
        InPlace.of("targetShape").at("/distributionPolicy/targetShape"),
        InPlace.of("namedPorts").at("/namedPorts"),
        Fixed.of("zones").at("/distributionPolicy/zones"),
    ],
    reserved: &[
        "/name", "/baseInstanceName", "/targetSize", "/targetStoppedSize", "/targetSuspendedSize", "/versions",
        "/targetPools", "/allInstancesConfig/properties/labels",
    ],
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AutoHealingPolicy {
    /// The name of a global health check, or a path such as regions/us-central1/healthChecks/nodes.
    #[schemars(length(max = 255), pattern(HEALTH_CHECK))]
    pub health_check: String,
    /// The seconds before a new machine's health counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 3600))]
    pub initial_delay_sec: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NamedPort {
    /// The port's name.
    #[schemars(length(max = 63), pattern(NAME))]
    pub name: String,
    /// Its number.
    #[schemars(range(min = 1, max = 65535))]
    pub port: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.portRange) || !has(self.ipProtocol) && !has(self.sessionAffinity)",
    "message": "ipProtocol and sessionAffinity need a portRange",
}]))]
pub struct LoadBalancer {
    /// The name of a target pool in the group's region.
    #[schemars(length(max = 63), pattern(NAME))]
    pub target_pool: String,

    /// A port or a range in quotes, such as "443" or "8000-8080". With it, the operator makes the target
    /// pool, and a forwarding rule of the same name with a public address. They cannot be changed later.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 11), pattern(r"^[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?$"))]
    pub port_range: Option<String>,

    /// The forwarding rule's protocol. TCP, if it is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip_protocol: Option<IpProtocol>,

    /// Which of a client's connections go to the same machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_affinity: Option<SessionAffinity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum IpProtocol {
    Tcp,
    Udp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SessionAffinity {
    None,
    ClientIp,
    ClientIpProto,
}

impl Names for Gce {
    fn kind(&self) -> &'static str {
        "gce"
    }

    fn path(&self) -> Vec<&str> {
        vec![&self.project, &self.location, &self.instance_group]
    }

    fn has_definition(&self) -> bool {
        self.definition.is_some()
    }

    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn extra(&self) -> Option<&Map<String, Value>> {
        self.definition.as_ref()?.extra.as_ref()
    }

    fn pod_range(&self) -> Option<Ipv4Net> {
        self.pod_routes.as_ref().map(|routes| routes.cluster_cidr.trunc())
    }

    fn disks(&self) -> Vec<(&str, &str)> {
        self.disks
            .iter()
            .map(|disk| (disk.name.as_str(), disk.device_name.as_ref().unwrap_or(&disk.name).as_str()))
            .collect()
    }

    fn load_balancers(&self) -> Vec<&str> {
        self.load_balancers.iter().map(|balancer| balancer.target_pool.as_str()).collect()
    }
}
