//! The cluster and the cloud that are measured on.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use kube::api::{
    ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams, WatchEvent,
    WatchParams,
};
use kube::{Api, Client};
use machinepool_sim::{Cloud, ControlPlane, Group, GroupSpec, Kind, Kubelet, Machine, Process, workspace};
use serde_json::{Value, json};

const IMAGES: usize = 50;
const REQUESTS_AT_ONCE: usize = 8;
const QUIET: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(240);

pub struct Fleet {
    pub groups: Vec<Group>,
    pub pools: Api<DynamicObject>,
    pub cloud: Cloud,
    pub client: Client,
    pub control_plane: ControlPlane,
}

impl Fleet {
    /// Auto Scaling groups of one size.
    pub async fn start(pools: usize, size: u32) -> Result<Self> {
        Self::of((0..pools).map(|index| (Kind::Aws, GroupSpec::new(&format!("pool-{index}"), size)))).await
    }

    /// The first half of the pools state their count, and the rest follow the cloud's.
    pub async fn of(groups: impl Iterator<Item = (Kind, GroupSpec)>) -> Result<Self> {
        let control_plane = ControlPlane::start()?;
        control_plane.install_crd()?;
        let (client, cloud) = (control_plane.client().await?, Cloud::start().await?);
        let groups = groups.map(|(kind, spec)| cloud.add_group(kind, spec)).collect();
        let pools = api(&client, "machinepool.dev", "v1alpha1", "MachinePool");
        let fleet = Self { groups, pools, cloud, client, control_plane };

        let machines = futures::stream::iter(fleet.groups.iter().flat_map(Group::machines)).map(Ok);
        let fleet_ref = &fleet;
        machines
            .try_for_each_concurrent(REQUESTS_AT_ONCE, |it| async move { fleet_ref.register(&it).await })
            .await?;
        for (index, group) in fleet.groups.iter().enumerate() {
            let replicas = (index * 2 < fleet.groups.len()).then_some(group.target());
            fleet.adopt(group, json!({"replicas": replicas})).await?;
        }
        Ok(fleet)
    }

    /// One pool that states its count, with a kubelet for its machines.
    pub async fn of_one(group: GroupSpec, mut spec: Value) -> Result<(Self, Group, Kubelet)> {
        let fleet = Self::of(std::iter::empty()).await?;
        let (group, kubelet) =
            (fleet.cloud.add_group(Kind::Aws, group), fleet.cloud.join(fleet.client.clone()));
        kubelet.settle().await?;
        spec["replicas"] = group.target().into();
        fleet.adopt(&group, spec).await?;
        Ok((fleet, group, kubelet))
    }

    pub async fn adopt(&self, group: &Group, mut spec: Value) -> Result<()> {
        json_patch::merge(&mut spec, &group.spec_block());
        let metadata = json!({"name": group.name()});
        create(&self.pools, json!({"apiVersion": "machinepool.dev/v1alpha1", "kind": "MachinePool", "metadata": metadata, "spec": spec})).await
    }

    /// In turn.
    pub async fn patch_each(&self, patch: Value) -> Result<()> {
        for group in &self.groups {
            self.pools.patch(group.name(), &PatchParams::default(), &Patch::Merge(&patch)).await?;
        }
        Ok(())
    }

    pub async fn scale(&self, group: &Group, replicas: u32) -> Result<()> {
        let patch = Patch::Merge(json!({"spec": {"replicas": replicas}}));
        self.pools.patch_scale(group.name(), &PatchParams::default(), &patch).await?;
        Ok(())
    }

    /// It is labelled `app: web`, and has a controller.
    pub async fn add_pod(&self, machine: &Machine, grace: Duration) -> Result<()> {
        let owner = json!({"apiVersion": "example.com/v1", "kind": "App", "name": "web", "uid": "web", "controller": true});
        let spec = json!({"nodeName": machine.node_name, "terminationGracePeriodSeconds": grace.as_secs(), "containers": [{"name": "web", "image": "web"}]});
        let metadata = json!({"name": machine.id, "labels": {"app": "web"}, "ownerReferences": [owner]});
        create(
            &self.api("", "Pod"),
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
        )
        .await
    }

    pub fn api(&self, group: &str, kind: &str) -> Api<DynamicObject> {
        api(&self.client, group, "v1", kind)
    }

    pub fn start_operator(&self) -> Result<Process> {
        self.start_operator_with(self.control_plane.kubeconfig())
    }

    pub fn start_operator_with(&self, kubeconfig: &Path) -> Result<Process> {
        Process::spawn(&mut self.operator_command(kubeconfig))
    }

    pub fn operator_command(&self, kubeconfig: &Path) -> Command {
        let mut command = Command::new(workspace().join("target/release/machinepool"));
        command.args(["run", "--listen=127.0.0.1:0"]).envs(self.cloud.env()).env("KUBECONFIG", kubeconfig);
        command
    }

    /// A Node as heavy as a real one, most of which is its list of images.
    pub async fn register(&self, machine: &Machine) -> Result<()> {
        let image = |index: usize| {
            let name = format!("registry.example.com/platform/team-{index}/service-{index}");
            json!({"names": [format!("{name}@sha256:{index:064x}"), format!("{name}:v1.{index}.0")], "sizeBytes": 123_456_789})
        };
        let labels: serde_json::Map<_, _> =
            (0..15).map(|index| (format!("example.com/label-{index}"), json!(machine.zone))).collect();
        let resources = json!({"cpu": "2", "memory": "8Gi", "pods": "110", "ephemeral-storage": "80Gi"});
        let node = json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": machine.node_name, "labels": labels},
            "spec": {"providerID": machine.provider_id},
            "status": {
                "capacity": resources,
                "allocatable": resources,
                "conditions": conditions(),
                "images": (0..IMAGES).map(image).collect::<Vec<_>>(),
            },
        });
        create(&self.api("", "Node"), node).await
    }

    pub async fn heartbeat(&self, machine: &Machine) -> Result<()> {
        let patch = Patch::Merge(json!({"status": {"conditions": conditions()}}));
        self.api("", "Node").patch_status(&machine.node_name, &PatchParams::default(), &patch).await?;
        Ok(())
    }

    /// The version of every pool and Event. A write adds one that was not there before.
    pub async fn versions(&self) -> Result<HashSet<Option<String>>> {
        let mut versions = HashSet::new();
        for api in [&self.pools, &self.api("", "Event")] {
            let objects = api.list_metadata(&ListParams::default()).await?;
            versions.extend(objects.into_iter().map(|object| object.metadata.resource_version));
        }
        Ok(versions)
    }

    /// Returns once no pool has changed, and the cloud has had no call, for a while.
    pub async fn until_quiet(&self) -> Result<()> {
        let mut last = None;
        loop {
            let calls = self.cloud.calls().iter().filter(|call| call.operation != "ReceiveMessage").count();
            let now = Some((self.versions().await?, calls));
            if std::mem::replace(&mut last, now) == last {
                return Ok(());
            }
            tokio::time::sleep(QUIET).await;
        }
    }
}

fn api(client: &Client, group: &str, version: &str, kind: &str) -> Api<DynamicObject> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
    match kind {
        "Node" => Api::all_with(client.clone(), &resource),
        _ => Api::default_namespaced_with(client.clone(), &resource),
    }
}

pub async fn create(api: &Api<DynamicObject>, object: Value) -> Result<()> {
    api.create(&PostParams::default(), &serde_json::from_value(object)?).await?;
    Ok(())
}

fn conditions() -> Vec<Value> {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let condition = |(type_, status)| json!({"type": type_, "status": status, "lastHeartbeatTime": now, "reason": "Kubelet", "message": "kubelet is posting status"});
    [("MemoryPressure", "False"), ("DiskPressure", "False"), ("PIDPressure", "False"), ("Ready", "True")]
        .map(condition)
        .into()
}

pub fn is_ready(pool: &Value) -> bool {
    let mut conditions = pool["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

/// Every version of a kind's objects from now on.
pub struct Changes {
    api: Api<DynamicObject>,
    version: String,
    events: BoxStream<'static, kube::Result<WatchEvent<DynamicObject>>>,
}

impl Changes {
    pub async fn of(api: &Api<DynamicObject>) -> Result<Self> {
        let version = api.list_metadata(&ListParams::default().limit(1)).await?.metadata.resource_version;
        Self::since(api.clone(), version.unwrap_or_default()).await
    }

    async fn since(api: Api<DynamicObject>, version: String) -> Result<Self> {
        Ok(Self { events: api.watch(&WatchParams::default(), &version).await?.boxed(), api, version })
    }

    pub async fn next(&mut self, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        loop {
            match tokio::time::timeout(PATIENCE, self.events.try_next()).await?? {
                // The API server ends a watch after a few minutes.
                None => *self = Self::since(self.api.clone(), self.version.clone()).await?,
                Some(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
                    self.version = object.metadata.resource_version.clone().unwrap_or_default();
                    if let Some(object) = Some(json!(object)).filter(&wanted) {
                        return Ok(object);
                    }
                }
                Some(_) => {}
            }
        }
    }
}
