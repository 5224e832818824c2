//! Google Cloud: Compute Engine's managed instance groups, and the GKE node pools that are made of them.

mod access;
mod catalogue;
mod client;
mod credentials;
mod discover;
mod error;
mod gce;
mod gke;
mod instance;
mod link;
mod manager;
mod operation;
mod particulars;
mod role;

use async_trait::async_trait;

use self::client::Client;
use super::{Access, Cloud, Provider, Query, Search, Secret};
use crate::api::Block;
use crate::model::{
    Change, Creation, Fault, Group, Machine, Operation, Particulars, Progress, ProviderId, Shape, TagRules,
};

/// Its label in metrics.
const CLOUD: &str = "google";

pub struct Google;

impl Provider for Google {
    fn name(&self) -> &'static str {
        "google"
    }

    fn tag_rules(&self) -> &'static TagRules {
        &TagRules { ignores_key_case: false, check: check_label }
    }

    fn connect(&self, project: &str, secret: Option<&Secret>) -> Result<Box<dyn Access>, Fault> {
        Ok(Box::new(Client::new(project, secret)?))
    }

    fn ambient_source(&self, secret: Option<&Secret>) -> Option<String> {
        secret.is_none().then(access::ambient_source)
    }
}

fn check_label(key: &str, value: &str) -> Result<(), &'static str> {
    let is_letter = |it: char| it.is_alphabetic() && !it.is_uppercase();
    let is_allowed = |it: char| is_letter(it) || it.is_numeric() || matches!(it, '_' | '-');
    if [key, value].iter().any(|text| text.chars().count() > 63 || !text.chars().all(is_allowed)) {
        Err("a key and a value each have at most 63 lowercase letters, digits, _ and -")
    } else if !key.starts_with(is_letter) {
        Err("a key starts with a letter")
    } else if key.starts_with("goog-") {
        Err("the prefix goog- is Google's own")
    } else {
        Ok(())
    }
}

fn not_googles() -> Fault {
    Fault::refused("the group is not in Google Cloud")
}

#[async_trait]
impl Cloud for Client {
    async fn describe(&self, queries: Vec<Query>) {
        let (mut groups, mut node_pools) = (Vec::new(), Vec::new());
        for query in queries {
            match query.subject.block.clone() {
                Block::Gce(block) => groups.push((block, query)),
                Block::Gke(block) => node_pools.push((block, query)),
                _ => query.answer(Err(not_googles())),
            }
        }
        tokio::join!(gce::describe(self, groups), gke::describe(self, node_pools));
    }

    async fn create(&self, block: &Block, creation: &Creation) -> Result<Option<Operation>, Fault> {
        let write = match block {
            Block::Gce(block) => gce::create(block, creation)?,
            Block::Gke(block) => gke::create(self, block, creation).await?,
            _ => return Err(not_googles()),
        };
        operation::start(self, vec![write]).await
    }

    async fn change(
        &self,
        block: &Block,
        group: &Group,
        change: &Change,
    ) -> Result<Option<Operation>, Fault> {
        let writes = match block {
            Block::Gce(block) => gce::change(block, group, change)?,
            Block::Gke(block) => gke::change(block, group, change)?,
            _ => return Err(not_googles()),
        };
        operation::start(self, writes).await
    }

    async fn progress(&self, _: &Block, operation: &Operation) -> Result<Progress, Fault> {
        operation::progress(self, operation).await
    }

    async fn shape(&self, machine_type: &str) -> Result<Shape, Fault> {
        catalogue::shape(self, machine_type).await
    }

    async fn particulars(
        &self,
        _: &Block,
        _: &Group,
        machines: &[Machine],
    ) -> Result<Vec<(ProviderId, Particulars)>, Fault> {
        particulars::look_up(self, machines).await
    }

    async fn discover(&self, search: &Search) -> Result<Vec<Block>, Fault> {
        discover::discover(self, search).await
    }

    fn may_hold(&self, block: &Block, machine: &ProviderId) -> bool {
        let &[project, location, ..] = block.names().path().as_slice() else { return false };
        // A zonal cluster may have node pools in the other zones of its region.
        machine.0.starts_with(&format!("gce://{project}/{}-", link::region_of(location)))
    }
}
