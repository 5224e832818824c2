use anyhow::Result;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{Api, ResourceExt};
use machinepool_sim::{Cloud, ControlPlane, GroupSpec, Kind};

use crate::eventually;

#[tokio::test(flavor = "multi_thread")]
async fn machines_become_nodes_that_run_and_lose_pods() -> Result<()> {
    let plane = ControlPlane::start()?;
    plane.restart_api_server()?;
    plane.start_controllers()?;
    let client = plane.client().await?;
    let cloud = Cloud::start().await?;
    let group = cloud.add_group(Kind::Aws, GroupSpec::new("workers", 1));
    let node = group.machines()[0].node_name.clone();
    let kubelet = cloud.join(client.clone());
    let nodes = Api::<Node>::all(client.clone());
    let pods = Api::<Pod>::default_namespaced(client.clone());
    let deployments = Api::<Deployment>::default_namespaced(client);
    let is_available =
        async || Ok(deployments.get("web").await?.status.and_then(|it| it.ready_replicas) == Some(1));
    let runs = |pod: &Pod| pod.status.as_ref().and_then(|it| it.phase.as_deref()) == Some("Running");

    assert!(plane.kubectl().args(["create", "deployment", "web", "--image=web"]).output()?.status.success());
    eventually("the pod is ready", is_available).await?;
    let first = pods.list(&Default::default()).await?.items[0].name_any();
    pods.delete(&first, &Default::default()).await?;
    eventually("the pod has stopped", async || Ok(pods.get_opt(&first).await?.is_none())).await?;
    // The Deployment's status may still count the first pod.
    eventually("its successor runs", async || Ok(pods.list(&Default::default()).await?.iter().any(runs)))
        .await?;
    eventually("its successor is ready", is_available).await?;

    nodes.cordon(&node).await?;
    group.set_target(0);
    eventually("the machine is gone", async || Ok(group.machines().is_empty())).await?;
    assert_eq!(kubelet.disruptions().await?.len(), 1);
    let left = nodes.get(&node).await?;
    assert_eq!(left.spec.unwrap().unschedulable, Some(true));
    assert_eq!(left.status.unwrap().conditions.unwrap()[0].status, "Unknown");
    Ok(())
}
