//! The cloud block of a spec: which group a pool names. Definitions are boxed, since most pools have none.

pub mod aks;
pub mod alibaba;
pub mod aws;
pub mod eks;
mod fields;
pub mod gce;
pub mod gke;

pub use fields::{Effect, Field, Likeness, Table};

const VERSION: &str = r"^[1-9]\.[0-9]{1,3}(\.[0-9]{1,4}(-gke\.[0-9]{1,9})?)?$";

/// Each kind's key in the spec, and the fields of its definition.
pub(super) const KINDS: [(&str, &Table); 6] = [
    ("aws", &aws::TABLE),
    ("eks", &eks::TABLE),
    ("aks", &aks::TABLE),
    ("gke", &gke::TABLE),
    ("gce", &gce::TABLE),
    ("alibaba", &alibaba::TABLE),
];

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    /// An AWS Auto Scaling group.
    Aws(aws::Aws),
    /// An Amazon EKS managed node group.
    Eks(eks::Eks),
    /// An Azure AKS agent pool.
    Aks(aks::Aks),
    /// A Google Compute Engine managed instance group.
    Gce(gce::Gce),
    /// A Google GKE node pool.
    Gke(gke::Gke),
    /// An Alibaba Cloud ESS scaling group.
    Alibaba(alibaba::Alibaba),
}

/// What every block can say about itself, so that no other module has to match on the cloud.
pub trait Names {
    /// The block's key in the spec.
    fn kind(&self) -> &'static str;

    /// The fields that name the group, from the widest to the narrowest.
    fn path(&self) -> Vec<&str>;

    /// Whether the group is to be made if it is missing.
    fn has_definition(&self) -> bool;

    fn table(&self) -> &'static Table;

    /// What the definition adds to the create request as it is.
    fn extra(&self) -> Option<&Map<String, Value>> {
        None
    }

    /// The range within which each Node's pods get a route.
    fn pod_range(&self) -> Option<Ipv4Net> {
        None
    }

    /// The disks for every machine, each with its device name.
    fn disks(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn load_balancers(&self) -> Vec<&str> {
        Vec::new()
    }
}

impl Block {
    /// Null if there is none.
    pub fn definition(&self) -> Value {
        json!(self)[self.names().kind()]["definition"].take()
    }

    /// The fields that start an upgrade, each with the value that the definition states.
    pub fn disruptive_fields(&self) -> Vec<(&'static str, Value)> {
        let (definition, fields) = (self.definition(), self.names().table().fields.iter());
        let values = fields
            .filter(|field| field.effect.disrupts())
            .map(|field| (field.name, field.value(&definition).clone()));
        values.filter(|(_, value)| !value.is_null()).collect()
    }

    pub fn names(&self) -> &dyn Names {
        match self {
            Self::Aws(block) => block,
            Self::Eks(block) => block,
            Self::Aks(block) => block,
            Self::Gce(block) => block,
            Self::Gke(block) => block,
            Self::Alibaba(block) => block,
        }
    }
}

/// A taint for every Node of a managed pool.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct Taint {
    /// The taint's key.
    #[schemars(length(min = 1, max = 317), pattern(r"^[A-Za-z0-9][-A-Za-z0-9_./]*$"))]
    pub key: String,
    /// Its value, if it has one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63), pattern(r"^[-A-Za-z0-9_.]*$"))]
    pub value: String,
    /// What it does to pods that do not tolerate it.
    pub effect: TaintEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}
