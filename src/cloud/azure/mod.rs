//! Azure AKS agent pools, over Resource Manager (ARM).
//!
//! Every write goes through AKS. The scale sets and VMs behind an agent pool are only read: they have the
//! machines' states, and the true size when something other than AKS has moved it.

mod access;
mod agent_pool;
mod allowance;
mod arm;
mod block;
mod catalogue;
mod cluster;
mod compute;
mod credentials;
mod definition;
mod fault;
mod limits;
mod machines;
mod memory;
mod operation;
mod read;
mod size;
mod system_pool;
mod upgrade;
mod view;
mod vm;
mod word;
mod write;

use std::time::Duration;

use async_trait::async_trait;

use self::arm::Arm;
use self::block::aks;
use self::read::Reader;
use super::access::{Needs, Permission};
use super::{Access, Cloud, Provider, Query, Search, Secret};
use crate::api::Block;
use crate::api::block::aks::Aks;
use crate::model::{
    Change, Creation, Fault, Group, Machine, Operation, Particulars, Progress, ProviderId, Shape, TagRules,
};

/// Its label in metrics.
const CLOUD: &str = "azure";

pub struct Azure;

impl Provider for Azure {
    fn name(&self) -> &'static str {
        "azure"
    }

    fn tag_rules(&self) -> &'static TagRules {
        &TagRules { ignores_key_case: true, check: check_tag }
    }

    fn connect(&self, subscription: &str, secret: Option<&Secret>) -> Result<Box<dyn Access>, Fault> {
        Ok(Box::new(Subscription { arm: Arm::new(subscription, secret)?, reader: Reader::default() }))
    }

    fn ambient_source(&self, secret: Option<&Secret>) -> Option<String> {
        secret.is_none().then(access::ambient_source)
    }
}

fn check_tag(key: &str, value: &str) -> Result<(), &'static str> {
    if !(1..=512).contains(&key.chars().count()) || value.chars().count() > 256 {
        Err("a key has 1 to 512 characters, and a value at most 256")
    } else if key.contains(['<', '>', '%', '&', '\\', '?', '/']) {
        Err(r"a key has none of < > % & \ ? /")
    } else if key.to_ascii_lowercase().starts_with("aks-managed-") {
        Err("the prefix aks-managed- is reserved")
    } else {
        Ok(())
    }
}

struct Subscription {
    arm: Arm,
    reader: Reader,
}

#[async_trait]
impl Access for Subscription {
    async fn identity(&self, secret: Option<&Secret>) -> Result<String, Fault> {
        access::identity(&self.arm, secret).await
    }

    async fn permissions(&self, needs: &Needs<'_>) -> Result<Vec<Permission>, Fault> {
        access::permissions(&self.arm, needs).await
    }
}

#[async_trait]
impl Cloud for Subscription {
    async fn describe(&self, queries: Vec<Query>) {
        self.reader.describe(&self.arm, queries).await;
    }

    async fn create(&self, block: &Block, creation: &Creation) -> Result<Option<Operation>, Fault> {
        write::create(&self.arm, aks(block)?, creation).await
    }

    async fn change(
        &self,
        block: &Block,
        group: &Group,
        change: &Change,
    ) -> Result<Option<Operation>, Fault> {
        write::change(&self.arm, aks(block)?, group, change).await
    }

    async fn progress(&self, _: &Block, operation: &Operation) -> Result<Progress, Fault> {
        operation::progress(&self.arm, operation).await
    }

    async fn shape(&self, machine_type: &str) -> Result<Shape, Fault> {
        catalogue::shape(&self.arm, machine_type).await
    }

    async fn particulars(
        &self,
        block: &Block,
        _: &Group,
        machines: &[Machine],
    ) -> Result<Vec<(ProviderId, Particulars)>, Fault> {
        self.reader.particulars(&self.arm, aks(block)?, machines).await
    }

    async fn discover(&self, search: &Search) -> Result<Vec<Block>, Fault> {
        cluster::discover(&self.arm, search.cluster.as_deref()).await
    }

    /// AKS names what it makes after the agent pool: `aks-{name}-…`, or `aks{name}` for Windows.
    fn may_hold(&self, block: &Block, machine: &ProviderId) -> bool {
        let (Ok(Aks { agent_pool, .. }), id) = (aks(block), machine.0.to_lowercase()) else { return false };
        id.starts_with(&format!("azure:///subscriptions/{}/", self.arm.subscription))
            && (id.contains(&format!("/aks-{agent_pool}-")) || id.contains(&format!("/aks{agent_pool}")))
    }

    /// Each read of a moving group costs a call of its own, and AKS takes minutes over any change.
    fn moving_pace(&self) -> Duration {
        Duration::from_secs(5)
    }
}
