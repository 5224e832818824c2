//! Where subnets are.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::query::{Items, ask};
use crate::cloud::aws::client::Client;
use crate::model::Fault;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    subnet_set: Items<Subnet>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subnet {
    availability_zone: String,
}

pub async fn zones_of(client: &Client, subnets: &[String]) -> Result<BTreeSet<String>, Fault> {
    let names: Vec<_> = (1..=subnets.len()).map(|number| format!("SubnetId.{number}")).collect();
    let params: Vec<_> = names.iter().zip(subnets).map(|(name, id)| (name.as_str(), id.as_str())).collect();
    let reply: Reply = ask(client, "DescribeSubnets", &params).await?;
    Ok(reply.subnet_set.item.into_iter().map(|subnet| subnet.availability_zone).collect())
}
