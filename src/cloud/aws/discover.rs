//! Finds the groups of a region.

use aws_sdk_autoscaling::types::AutoScalingGroup;

use super::asg;
use super::client::Client;
use super::fault::send;
use crate::api::Block;
use crate::api::block::aws::Aws;
use crate::api::block::eks::Eks;
use crate::cloud::call::all_pages;
use crate::cloud::{Kind, Search};
use crate::model::Fault;

pub async fn discover(client: &Client, search: &Search) -> Result<Vec<Block>, Fault> {
    if search.kind == Kind::Eks {
        return node_groups(client, search.cluster.as_deref()).await;
    }
    let is_sought = |block: &Block| match (block, &search.cluster) {
        (Block::Eks(block), Some(cluster)) => block.cluster == *cluster,
        _ => true,
    };
    let groups = asg::list(client).await?;
    Ok(groups.iter().filter_map(|group| block_of(&client.region, group)).filter(is_sought).collect())
}

/// EKS tags a backing group with the names of its node group.
fn block_of(region: &str, group: &AutoScalingGroup) -> Option<Block> {
    let tag = |key| group.tags().iter().find(|tag| tag.key() == Some(key))?.value();
    Some(match tag("eks:cluster-name").zip(tag("eks:nodegroup-name")) {
        Some((cluster, name)) => node_group(region, cluster, name),
        None => Block::Aws(Aws {
            region: region.to_owned(),
            auto_scaling_group: group.auto_scaling_group_name.clone()?,
            definition: None,
            load_balancers: Vec::new(),
        }),
    })
}

fn node_group(region: &str, cluster: &str, name: &str) -> Block {
    Block::Eks(Eks {
        region: region.into(),
        cluster: cluster.into(),
        node_group: name.into(),
        definition: None,
    })
}

async fn node_groups(client: &Client, cluster: Option<&str>) -> Result<Vec<Block>, Fault> {
    let eks = &client.services().await.eks;
    let clusters = match cluster {
        Some(cluster) => vec![cluster.to_owned()],
        None => {
            let clusters = all_pages(|token| async {
                let page = send("ListClusters", eks.list_clusters().set_next_token(token).send()).await?;
                Ok((page.clusters.unwrap_or_default(), page.next_token))
            });
            clusters.await?
        }
    };
    let mut blocks = Vec::new();
    for cluster in clusters {
        let names = all_pages(|token| async {
            let request = eks.list_nodegroups().cluster_name(&cluster).set_next_token(token);
            let page = send("ListNodegroups", request.send()).await?;
            Ok((page.nodegroups.unwrap_or_default(), page.next_token))
        });
        for name in names.await? {
            blocks.push(node_group(&client.region, &cluster, &name));
        }
    }
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    use machinepool_sim::{Cloud, GroupSpec, Kind as Simulated};

    use super::*;

    #[tokio::test]
    async fn every_group_is_found_once_and_as_its_own_kind() {
        let cloud = Cloud::start().await.unwrap();
        cloud.set_page_size(1);
        cloud.add_group(Simulated::Aws, GroupSpec::new("plain", 1));
        for (cluster, name) in [("main", "one"), ("main", "two"), ("test", "three")] {
            cloud.add_group(Simulated::Eks, GroupSpec { cluster: cluster.into(), ..GroupSpec::new(name, 1) });
        }
        let client = Client::at(cloud.url(), "us-east-1", &cloud.key().id, &cloud.key().secret);
        let found = async |kind, cluster: Option<&str>| {
            let search = Search { kind, scope: "us-east-1".into(), cluster: cluster.map(str::to_owned) };
            let blocks = discover(&client, &search).await.unwrap();
            blocks.iter().map(|block| block.names().path()[1..].join("/")).collect::<Vec<_>>()
        };
        assert_eq!(found(Kind::Aws, None).await, ["plain", "main/one", "main/two", "test/three"]);
        assert_eq!(found(Kind::Aws, Some("test")).await, ["plain", "test/three"]);
        assert_eq!(found(Kind::Eks, None).await, ["main/one", "main/two", "test/three"]);
        assert_eq!(found(Kind::Eks, Some("main")).await, ["main/one", "main/two"]);
    }
}
