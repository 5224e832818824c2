//! A pool as it would be stored after an edit, with its defaults, its validation and its live status.
//!
//! Who owns a field decides whether dropping it from a manifest removes it, and whether a count is a user's.
//! So a manifest is tried in the way that the pool's last one came.

use kube::api::{Patch, PatchParams, PostParams, Request, ValidationDirective};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::MANAGER;
use crate::api::MachinePool;
use crate::api::annotations::LAST_APPLIED;
use crate::cluster::Cluster;
use crate::cluster::error::{Error, request};

pub struct Proposal {
    pub pool: MachinePool,
    /// The pool is not in the cluster yet.
    pub is_new: bool,
}

impl Cluster {
    pub async fn try_manifest(
        &self,
        namespace: &str,
        name: &str,
        mut manifest: Value,
    ) -> Result<Proposal, Error> {
        if let Some(annotations) =
            manifest.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
        {
            annotations.remove(LAST_APPLIED);
        }
        let api = self.pools::<MachinePool>(Some(namespace));
        let what = format!("apply {name} in namespace {namespace}");
        let Some(live) = request(format!("get {namespace}/{name}"), api.get_opt(name)).await? else {
            return Ok(Proposal {
                pool: request(what, self.try_create(&api, &manifest)).await?,
                is_new: true,
            });
        };
        let (params, patch) = match applier(&live) {
            Some(applier) => (dry_run(applier).force(), Patch::Apply(manifest)),
            None => (dry_run(MANAGER), Patch::Merge(client_side_patch(&live, manifest))),
        };
        Ok(Proposal { pool: request(what, api.patch(name, &params, &patch)).await?, is_new: false })
    }

    /// The manifest goes as it is, since it may be too wrong to be a `MachinePool`.
    async fn try_create(&self, api: &Api<MachinePool>, manifest: &Value) -> kube::Result<MachinePool> {
        let params = PostParams { dry_run: true, field_manager: Some(MANAGER.to_owned()) };
        let create = Request::new(api.resource_url()).create(&params, manifest.to_string().into_bytes());
        self.client.request(create.map_err(kube::Error::BuildRequest)?).await
    }

    pub async fn try_scale(&self, pool: &MachinePool, replicas: u32) -> Result<MachinePool, Error> {
        let api = self.beside(pool);
        let (name, patch) = (pool.name_any(), Patch::Merge(json!({"spec": {"replicas": replicas}})));
        request(format!("scale {name}"), api.patch(&name, &dry_run(MANAGER), &patch)).await
    }
}

fn dry_run(manager: &str) -> PatchParams {
    PatchParams {
        field_validation: Some(ValidationDirective::Strict),
        ..PatchParams::apply(manager).dry_run()
    }
}

/// The server-side applier that states the cloud block, as every whole manifest does.
fn applier(pool: &MachinePool) -> Option<&str> {
    let block = format!("/f:spec/f:{}", pool.spec.block.names().kind());
    let appliers = pool.managed_fields().iter().filter(|entry| {
        entry.operation.as_deref() == Some("Apply")
            && entry.fields_v1.as_ref().is_some_and(|fields| fields.0.pointer(&block).is_some())
    });
    appliers.max_by_key(|entry| &entry.time)?.manager.as_deref()
}

/// What `kubectl apply` sends: the manifest, a record of it, and a null for all that only the last one had.
fn client_side_patch(live: &MachinePool, manifest: Value) -> Value {
    let record = manifest.to_string();
    let mut patch = manifest;
    if !patch["metadata"]["annotations"].is_object() {
        patch["metadata"]["annotations"] = json!({});
    }
    patch["metadata"]["annotations"][LAST_APPLIED] = record.into();
    if let Some(last) = live.annotation(LAST_APPLIED).and_then(|json| serde_json::from_str(json).ok()) {
        remove_dropped(&mut patch, &last);
    }
    patch
}

fn remove_dropped(patch: &mut Value, last: &Value) {
    let (Some(patch), Some(last)) = (patch.as_object_mut(), last.as_object()) else { return };
    for (key, last) in last {
        remove_dropped(patch.entry(key).or_insert(Value::Null), last);
    }
}
