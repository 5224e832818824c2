//! Alibaba Cloud ESS scaling groups.

mod access;
mod activity;
mod autoscalers;
mod balancers;
mod catalogue;
mod client;
mod create;
mod credentials;
mod definition;
mod fault;
mod groups;
mod hook;
mod listing;
mod params;
mod particulars;
mod read;
mod refresh;
mod service;
mod signer;
mod tags;
mod template;
mod view;
mod warnings;
mod write;

use async_trait::async_trait;

use self::client::Client;
use super::access::{Needs, Permission};
use super::{Access, Cloud, Provider, Query, Search, Secret};
use crate::api::Block;
use crate::api::block::alibaba::Alibaba as Spec;
use crate::model::{
    Change, Creation, Fault, Group, Machine, Operation, Particulars, Progress, ProviderId, Shape, TagRules,
};

/// Its label in metrics.
const CLOUD: &str = "alibaba";

pub struct Alibaba;

impl Provider for Alibaba {
    fn name(&self) -> &'static str {
        "alibaba"
    }

    fn tag_rules(&self) -> &'static TagRules {
        &TagRules { ignores_key_case: false, check: tags::check }
    }

    fn connect(&self, region: &str, secret: Option<&Secret>) -> Result<Box<dyn Access>, Fault> {
        Ok(Box::new(Ess { client: Client::new(region, secret)?, memory: read::Memory::default() }))
    }

    fn ambient_source(&self, secret: Option<&Secret>) -> Option<String> {
        secret.is_none().then(credentials::ambient_source)
    }
}

struct Ess {
    client: Client,
    memory: read::Memory,
}

#[async_trait]
impl Access for Ess {
    async fn identity(&self, _: Option<&Secret>) -> Result<String, Fault> {
        access::identity(&self.client).await
    }

    async fn read_activities(&self, group: &Group) -> Result<(), Fault> {
        access::read_activities(&self.client, group).await
    }

    async fn permissions(&self, needs: &Needs<'_>) -> Result<Vec<Permission>, Fault> {
        access::permissions(needs)
    }
}

#[async_trait]
impl Cloud for Ess {
    async fn describe(&self, queries: Vec<Query>) {
        read::describe(&self.client, &self.memory, queries).await;
    }

    async fn create(&self, block: &Block, creation: &Creation) -> Result<Option<Operation>, Fault> {
        create::create(&self.client, spec(block)?, creation).await.map(|()| None)
    }

    async fn change(
        &self,
        block: &Block,
        group: &Group,
        change: &Change,
    ) -> Result<Option<Operation>, Fault> {
        write::change(&self.client, spec(block)?, group, change).await
    }

    async fn progress(&self, _: &Block, operation: &Operation) -> Result<Progress, Fault> {
        activity::progress(&self.client, operation).await
    }

    async fn shape(&self, machine_type: &str) -> Result<Shape, Fault> {
        catalogue::shape(&self.client, machine_type).await
    }

    async fn particulars(
        &self,
        _: &Block,
        _: &Group,
        machines: &[Machine],
    ) -> Result<Vec<(ProviderId, Particulars)>, Fault> {
        particulars::look_up(&self.client, machines).await
    }

    async fn discover(&self, _: &Search) -> Result<Vec<Block>, Fault> {
        let groups =
            groups::all(&self.client).await?.into_iter().filter(groups::ScalingGroup::holds_machines);
        let blocks = groups.map(|group| Spec {
            region: self.client.region.clone(),
            scaling_group: group.name,
            definition: None,
            load_balancers: Vec::new(),
        });
        Ok(blocks.map(Block::Alibaba).collect())
    }

    fn may_hold(&self, _: &Block, machine: &ProviderId) -> bool {
        let id = machine.0.strip_prefix("alicloud://").unwrap_or(&machine.0);
        id.split_once('.').is_some_and(|(region, _)| region == self.client.region)
    }
}

fn spec(block: &Block) -> Result<&Spec, Fault> {
    match block {
        Block::Alibaba(spec) => Ok(spec),
        _ => Err(Fault::refused("the pool does not name a scaling group")),
    }
}
