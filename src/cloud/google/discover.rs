//! Finds a project's instance groups and node pools.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::client::{Api, Client};
use super::gke::Cluster;
use super::link::Link;
use super::manager::MANAGERS;
use crate::api::Block;
use crate::api::block::gce::Gce;
use crate::api::block::gke::Gke;
use crate::cloud::call::all_pages;
use crate::cloud::{Kind, Search};
use crate::model::Fault;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManagerPage {
    items: BTreeMap<String, Scope>,
    unreachables: Vec<String>,
    next_page_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Scope {
    instance_group_managers: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "selfLink")]
    link: Link,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Clusters {
    clusters: Vec<Cluster>,
    missing_zones: Vec<String>,
}

pub async fn discover(client: &Client, search: &Search) -> Result<Vec<Block>, Fault> {
    let mut groups = if search.kind == Kind::Gce { instance_groups(client).await? } else { Vec::new() };
    // A project without GKE need not have its API enabled.
    let has_gke = search.kind == Kind::Gke || groups.iter().any(|group| group.name.starts_with("gk"));
    let clusters = if has_gke { clusters(client).await? } else { Vec::new() };

    let mut blocks = Vec::new();
    for cluster in &clusters {
        for pool in &cluster.node_pools {
            groups.retain(|group| !pool.instance_group_urls.iter().any(|owned| owned.is_same(group)));
            if !cluster.is_autopilot() && search.cluster.as_ref().is_none_or(|name| *name == cluster.name) {
                blocks.push(Block::Gke(Gke {
                    project: client.project.clone(),
                    location: cluster.location.clone(),
                    cluster: cluster.name.clone(),
                    node_pool: pool.name.clone(),
                    definition: None,
                }));
            }
        }
    }
    blocks.extend(groups.into_iter().map(|group| {
        Block::Gce(Gce {
            project: client.project.clone(),
            location: group.location,
            instance_group: group.name,
            definition: None,
            load_balancers: Vec::new(),
            pod_routes: None,
            disks: Vec::new(),
        })
    }));
    Ok(blocks)
}

async fn instance_groups(client: &Client) -> Result<Vec<Link>, Fault> {
    all_pages(|token: Option<String>| async move {
        let request = client.get(Api::Compute, &["projects", &client.project, "aggregated", MANAGERS]);
        let request = request.query(&[("pageToken", token)]);
        let page: ManagerPage = client.send("instanceGroupManagers.aggregatedList", request).await?;
        require_whole(&page.unreachables)?;
        let managers = page.items.into_values().flat_map(|scope| scope.instance_group_managers);
        Ok((managers.map(|manager| manager.link).collect(), page.next_page_token))
    })
    .await
}

async fn clusters(client: &Client) -> Result<Vec<Cluster>, Fault> {
    let request = client.get(Api::Container, &["projects", &client.project, "locations", "-", "clusters"]);
    let listing: Clusters = client.send("clusters.list", request).await?;
    require_whole(&listing.missing_zones).map(|()| listing.clusters)
}

fn require_whole(left_out: &[String]) -> Result<(), Fault> {
    match left_out {
        [] => Ok(()),
        _ => Err(Fault::unreachable(format!("Google's listing leaves out {}", left_out.join(", ")))),
    }
}
