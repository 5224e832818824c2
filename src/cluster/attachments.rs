//! Load balancers and volumes that may still be tied to an empty Node.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Service};
use k8s_openapi::api::storage::v1::VolumeAttachment;
use kube::Api;
use kube::api::ListParams;

use super::error::{Error, request};
use super::{Cluster, list_all};
use crate::model::Attachments;

impl Cluster {
    /// The volumes of `staying_claims` are left out, since the pods that use them are never evicted.
    pub async fn attachments(
        &self,
        nodes: &[String],
        staying_claims: &[(String, String)],
    ) -> Result<Attachments, Error> {
        let mut staying = HashSet::new();
        for (namespace, name) in staying_claims {
            let api = Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), namespace);
            let claim =
                request(format!("get PersistentVolumeClaim {namespace}/{name}"), api.get_opt(name)).await?;
            staying.extend(claim.and_then(|claim| claim.spec?.volume_name));
        }
        let should_detach = |attachment: VolumeAttachment| {
            let volume = attachment.spec.source.persistent_volume_name.or(attachment.metadata.name)?;
            let node = attachment.spec.node_name;
            (nodes.contains(&node) && !staying.contains(&volume)).then_some((node, volume))
        };
        let volumes = list_all(&Api::all(self.client.clone()), ListParams::default(), should_detach).await?;

        let exposed = ListParams::default().fields("spec.type!=ClusterIP,spec.type!=ExternalName").limit(1);
        let services =
            request("list services", Api::<Service>::all(self.client.clone()).list_metadata(&exposed))
                .await?;
        Ok(Attachments { node_ports: !services.items.is_empty(), volumes })
    }
}
