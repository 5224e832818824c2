//! AWS Auto Scaling groups.

mod autoscalers;
mod client;
mod fault;
mod read;
mod view;
mod write;

use async_trait::async_trait;

use self::client::Client;
use super::{Cloud, Provider, Query, Secret};
use crate::api::Block;
use crate::model::{Change, Creation, Fault, Group, Operation, Progress, ProviderId, Shape, TagRules};

pub struct Aws;

impl Provider for Aws {
    fn name(&self) -> &'static str {
        "aws"
    }

    fn tag_rules(&self) -> &'static TagRules {
        &TagRules { ignores_key_case: false, check: check_tag }
    }

    fn connect(&self, region: &str, secret: Option<&Secret>) -> Result<Box<dyn Cloud>, Fault> {
        Ok(Box::new(Client::new(region, secret)?))
    }
}

fn check_tag(key: &str, value: &str) -> Result<(), &'static str> {
    if !(1..=128).contains(&key.chars().count()) || value.chars().count() > 256 {
        Err("a key has 1 to 128 characters, and a value at most 256")
    } else if key.to_ascii_lowercase().starts_with("aws:") {
        Err("the prefix aws: is reserved")
    } else {
        Ok(())
    }
}

#[async_trait]
impl Cloud for Client {
    async fn describe(&self, queries: Vec<Query>) {
        read::describe(self, queries).await;
    }

    async fn create(&self, block: &Block, creation: &Creation) -> Result<Option<Operation>, Fault> {
        let Block::Aws(block) = block else { return Err(Fault::refused("EKS is not supported")) };
        write::create(self, block, creation).await.map(|()| None)
    }

    async fn change(
        &self,
        block: &Block,
        group: &Group,
        change: &Change,
    ) -> Result<Option<Operation>, Fault> {
        let Block::Aws(block) = block else { return Err(Fault::refused("EKS is not supported")) };
        write::change(self, block, group, change).await.map(|()| None)
    }

    /// Auto Scaling has no operations to follow.
    async fn progress(&self, _: &Block, _: &Operation) -> Result<Progress, Fault> {
        Ok(Progress::Done)
    }

    async fn shape(&self, machine_type: &str) -> Result<Shape, Fault> {
        Err(Fault::refused(format!("{machine_type} is not in the catalogue")))
    }

    async fn discover(&self, _: &super::Search) -> Result<Vec<Block>, Fault> {
        Err(Fault::refused("discovery is not supported"))
    }

    fn may_hold(&self, _: &Block, machine: &ProviderId) -> bool {
        machine.0.strip_prefix("aws:///").is_some_and(|path| path.starts_with(&self.region))
    }
}
