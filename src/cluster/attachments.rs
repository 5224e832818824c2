//! Load balancers and volumes that may still be tied to an empty Node.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Service};
use k8s_openapi::api::storage::v1::VolumeAttachment;
use kube::Api;
use kube::api::ListParams;
use tokio::time::Instant;

use super::error::{Error, request};
use super::mirror::Wake;
use super::{Cluster, Waits, list_all, listing};
use crate::model::Attachments;

/// A drain that waits for load balancers has a pass each second.
const SERVICES_FRESH_FOR: Duration = Duration::from_secs(10);

impl Cluster {
    /// The volumes of `staying_claims` are left out, since the pods that use them are never evicted.
    pub async fn attachments(
        &self,
        nodes: &[String],
        staying_claims: &[(String, String)],
        waits: &mut Waits,
        wake: &Wake,
    ) -> Result<Attachments, Error> {
        let api = Api::<VolumeAttachment>::all(self.client.clone());
        let mut volumes = Vec::new();
        for (node, attachments) in waits.volumes.iter_mut().filter(|(node, _)| nodes.contains(node)) {
            let mut left = Vec::new();
            for (name, volume) in attachments.iter() {
                let watched = match waits.attachments.get(name) {
                    Some(watched) => watched,
                    None => {
                        let by_name =
                            listing(&api, ListParams::default().fields(&format!("metadata.name={name}")))
                                .await?;
                        waits.attachments.follow(name, Api::all(self.watcher.clone()), &by_name, wake);
                        by_name.objects
                    }
                };
                if !watched.is_empty() {
                    volumes.push((node.clone(), volume.clone()));
                    left.push((name.clone(), volume.clone()));
                }
            }
            *attachments = left;
        }

        let mut new: HashMap<_, _> = nodes
            .iter()
            .filter(|it| !waits.volumes.contains_key(*it))
            .map(|it| (it.clone(), Vec::new()))
            .collect();
        if !new.is_empty() {
            let staying = self.volumes_of(staying_claims).await?;
            let note = |VolumeAttachment { metadata, spec, .. }| {
                let name = metadata.name?;
                let volume = Some(spec.source.persistent_volume_name.unwrap_or(name.clone()))
                    .filter(|it| !staying.contains(it))?;
                new.get_mut(&spec.node_name)?.push((name, volume.clone()));
                Some((spec.node_name, volume))
            };
            volumes.extend(list_all(&api, ListParams::default(), note).await?);
            waits.volumes.extend(new);
        }

        let node_ports = match waits.node_ports.filter(|(_, at)| at.elapsed() < SERVICES_FRESH_FOR) {
            Some((node_ports, _)) => node_ports,
            None => waits.node_ports.insert((self.has_node_ports().await?, Instant::now())).0,
        };
        Ok(Attachments { node_ports, volumes })
    }

    async fn has_node_ports(&self) -> Result<bool, Error> {
        let exposed = ListParams::default().fields("spec.type!=ClusterIP,spec.type!=ExternalName").limit(1);
        let api = Api::<Service>::all(self.client.clone());
        Ok(!request("list services", api.list_metadata(&exposed)).await?.items.is_empty())
    }

    async fn volumes_of(&self, claims: &[(String, String)]) -> Result<HashSet<String>, Error> {
        let mut volumes = HashSet::new();
        for (namespace, name) in claims {
            let api = Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), namespace);
            let claim =
                request(format!("get PersistentVolumeClaim {namespace}/{name}"), api.get_opt(name)).await?;
            volumes.extend(claim.and_then(|claim| claim.spec?.volume_name));
        }
        Ok(volumes)
    }
}
