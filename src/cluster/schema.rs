//! Whether the installed CRD keeps every field that this binary reads and writes.

use futures::{Stream, StreamExt};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ObjectMeta;
use kube::runtime::watcher::{Config, Event};
use kube::{Api, CustomResourceExt};
use serde::Deserialize;
use serde_json::Value;

use super::Cluster;
use super::watch::watch_with;
use crate::api::{MachinePool, crd};

#[derive(Clone, Debug, Deserialize, kube::Resource)]
#[resource(inherit = CustomResourceDefinition)]
struct Installed {
    metadata: ObjectMeta,
    spec: Value,
}

impl Cluster {
    /// The fields that the API server would prune: now, and after each change to the CRD.
    pub fn watch_pruned_fields(&self) -> impl Stream<Item = Vec<String>> + use<> {
        let by_name = Config::default().fields(&format!("metadata.name={}", MachinePool::crd_name()));
        watch_with(Api::<Installed>::all(self.client.clone()), by_name).filter_map(|event| async {
            match event {
                Event::InitApply(installed) | Event::Apply(installed) => Some(pruned(&installed.spec)),
                Event::Init | Event::InitDone | Event::Delete(_) => None,
            }
        })
    }
}

fn pruned(installed: &Value) -> Vec<String> {
    let needed = &crd()["spec"]["versions"][0];
    let mut versions = installed["versions"].as_array().into_iter().flatten();
    let kept = versions.find(|version| version["name"] == needed["name"]).unwrap_or(&Value::Null);
    missing(&needed["schema"]["openAPIV3Schema"], &kept["schema"]["openAPIV3Schema"], "")
}

fn missing(needed: &Value, kept: &Value, path: &str) -> Vec<String> {
    if needed.is_null() {
        return Vec::new();
    }
    if kept.is_null() && !path.is_empty() {
        return vec![path.trim_start_matches('.').to_owned()];
    }
    let fields = needed["properties"].as_object().into_iter().flatten();
    let fields =
        fields.flat_map(|(name, field)| missing(field, &kept["properties"][name], &format!("{path}.{name}")));
    let elements = ["items", "additionalProperties"].map(|key| missing(&needed[key], &kept[key], path));
    fields.chain(elements.into_iter().flatten()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_missed_at_any_depth_and_an_extra_one_is_welcome() {
        let mut installed = crd()["spec"].take();
        let status = "/versions/0/schema/openAPIV3Schema/properties/status/properties";
        installed.pointer_mut(status).unwrap()["newer"] = serde_json::json!({"type": "string"});
        assert_eq!(pruned(&installed), [""; 0]);

        let status = installed.pointer_mut(status).unwrap();
        status["departures"]["items"]["properties"].as_object_mut().unwrap().remove("stage");
        status.as_object_mut().unwrap().remove("ledger");
        let mut fields = pruned(&installed);
        fields.sort();
        assert_eq!(fields, ["status.departures.stage", "status.ledger"]);
    }
}
