//! AWS: Auto Scaling groups, and EKS managed node groups.

mod access;
mod asg;
mod client;
mod discover;
mod ec2;
mod eks;
mod event;
mod fault;
mod iam;
mod policy;
mod query;
mod queue;
mod round;
mod session;
#[cfg(test)]
mod tests;
mod triggers;

use async_trait::async_trait;
use aws_smithy_types::DateTime;
use jiff::Timestamp;

use self::client::Client;
use super::{Access, Cloud, Provider, Query, Search, Secret};
use crate::api::Block;
use crate::model::{
    Change, Creation, Fault, Group, Machine, Operation, Particulars, Progress, ProviderId, Shape, TagRules,
};

pub use queue::{Letter, Queue, QueueUrl, queue_region};

/// Its label in metrics.
const CLOUD: &str = "aws";

pub struct Aws;

impl Provider for Aws {
    fn name(&self) -> &'static str {
        "aws"
    }

    fn tag_rules(&self) -> &'static TagRules {
        &TagRules { ignores_key_case: false, check: check_tag }
    }

    fn connect(&self, region: &str, secret: Option<&Secret>) -> Result<Box<dyn Access>, Fault> {
        Ok(Box::new(Client::new(region, secret)?))
    }

    fn ambient_source(&self, secret: Option<&Secret>) -> Option<String> {
        access::ambient_source(secret)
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
        round::describe(self, queries).await;
    }

    async fn create(&self, block: &Block, creation: &Creation) -> Result<Option<Operation>, Fault> {
        match block {
            Block::Aws(block) => asg::create(self, block, creation).await.map(|()| None),
            Block::Eks(block) => eks::create(self, block, creation).await.map(|()| None),
            _ => Err(foreign_block()),
        }
    }

    async fn change(
        &self,
        block: &Block,
        group: &Group,
        change: &Change,
    ) -> Result<Option<Operation>, Fault> {
        match block {
            Block::Aws(block) => asg::change(self, block, group, change).await.map(|()| None),
            Block::Eks(block) => eks::change(self, block, group, change).await,
            _ => Err(foreign_block()),
        }
    }

    async fn progress(&self, block: &Block, operation: &Operation) -> Result<Progress, Fault> {
        match block {
            Block::Eks(block) => eks::progress(self, block, operation).await,
            // Auto Scaling has no operations to follow.
            _ => Ok(Progress::Done),
        }
    }

    async fn shape(&self, machine_type: &str) -> Result<Shape, Fault> {
        ec2::shape(self, machine_type).await
    }

    async fn particulars(
        &self,
        _: &Block,
        _: &Group,
        machines: &[Machine],
    ) -> Result<Vec<(ProviderId, Particulars)>, Fault> {
        ec2::particulars(self, machines).await
    }

    async fn discover(&self, search: &Search) -> Result<Vec<Block>, Fault> {
        discover::discover(self, search).await
    }

    fn may_hold(&self, _: &Block, machine: &ProviderId) -> bool {
        let zone = machine.0.strip_prefix("aws:///").and_then(|path| path.strip_prefix(&self.region));
        zone.is_some_and(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
    }
}

fn foreign_block() -> Fault {
    Fault::refused("the block is for another cloud")
}

fn account_of(arn: &str) -> Option<&str> {
    arn.split(':').nth(4)
}

fn timestamp(time: &DateTime) -> Option<Timestamp> {
    Timestamp::from_nanosecond(time.as_nanos()).ok()
}

/// A count, as the SDK takes it.
fn size(count: u32) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}
