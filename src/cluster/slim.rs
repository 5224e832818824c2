//! A Node, parsed without the fields that we do not read. Its images and managedFields are never built.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1;
use kube::api::ObjectMeta;
use serde::{Deserialize, Deserializer};

use super::marks;
use crate::model::{Node, Preference, ProviderId};

const REMOVE_FIRST: &str = "machinepool.dev/remove-first";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const TO_BE_DELETED_TAINT: &str = "ToBeDeletedByClusterAutoscaler";

#[derive(Clone, Debug, Default, Deserialize, kube::Resource)]
#[resource(inherit = v1::Node)]
#[serde(default)]
pub struct SlimNode {
    #[serde(deserialize_with = "slim_metadata")]
    pub metadata: ObjectMeta,
    pub spec: Spec,
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    #[serde(rename = "providerID")]
    provider_id: String,
    pub unschedulable: bool,
    pub taints: Vec<v1::Taint>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
}

fn slim_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        name: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        labels: Option<BTreeMap<String, String>>,
        annotations: Option<BTreeMap<String, String>>,
    }
    let Metadata { name, uid, resource_version, labels, annotations } = Metadata::deserialize(deserializer)?;
    Ok(ObjectMeta { name, uid, resource_version, labels, annotations, ..ObjectMeta::default() })
}

impl SlimNode {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// Nothing for a Node that has no provider ID, and so belongs to no machine yet.
    pub fn view(&self) -> Option<Node> {
        let says = |key| self.annotation(key).is_some_and(|value| value != "false");
        let preference = if says(SCALE_DOWN_DISABLED) {
            Preference::Never
        } else if says(REMOVE_FIRST) || self.spec.taints.iter().any(|taint| taint.key == TO_BE_DELETED_TAINT)
        {
            Preference::First
        } else {
            Preference::None
        };
        Some(Node {
            name: self.metadata.name.clone()?,
            uid: self.metadata.uid.clone()?,
            provider_id: Some(self.spec.provider_id.clone()).filter(|id| !id.is_empty()).map(ProviderId)?,
            ready: self.status.conditions.iter().any(|it| it.r#type == "Ready" && it.status == "True"),
            cordoned: self.spec.unschedulable,
            preference,
            mark: marks::in_force(self),
        })
    }
}
