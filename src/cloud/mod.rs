//! The clouds, behind one trait, and the shared poller that reads them.

mod access;
mod account;
mod accounts;
mod alibaba;
mod aws;
mod azure;
mod budget;
mod call;
mod definition;
mod fresh;
mod google;
mod hook;
mod http;
mod inspection;
mod nulls;
mod poller;
mod secret;
mod shapes;
mod shortage;
#[cfg(test)]
mod tests;
mod throttle;
mod watch;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ipnet::Ipv4Net;

pub use access::{Grant, Permission};
pub use accounts::Accounts;
pub use aws::{Letter, Queue, QueueUrl, queue_region};
pub use fresh::Company;
pub use inspection::{Inspection, credentials_source, inspect};
pub use secret::Secret;
pub use throttle::Wake;
pub use watch::Watch;

use self::access::Needs;
use crate::api::annotations::{OWNED_DISKS, OWNED_LOAD_BALANCERS, OWNED_ROUTES};
use crate::api::{Block, Interruptions, MachinePool, StatedPace};
use crate::model::{
    Change, Creation, Fault, Group, Machine, Operation, Particulars, Progress, ProviderId, Reading, Shape,
    TagRules,
};

fn provider(block: &Block) -> &'static dyn Provider {
    match block {
        Block::Aws(_) | Block::Eks(_) => &aws::Aws,
        Block::Aks(_) => &azure::Azure,
        Block::Gce(_) | Block::Gke(_) => &google::Google,
        Block::Alibaba(_) => &alibaba::Alibaba,
    }
}

pub fn tag_rules(block: &Block) -> &'static TagRules {
    provider(block).tag_rules()
}

/// A variable of the operator's environment, unless it is blank.
fn setting(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A company's cloud, which may have several kinds of group.
trait Provider: Sync {
    fn name(&self) -> &'static str;

    fn tag_rules(&self) -> &'static TagRules;

    /// Makes a client, with no I/O. `scope` is the first name in a block: a region, a subscription or a
    /// project. Without a Secret, the client uses the operator's own identity.
    fn connect(&self, scope: &str, secret: Option<&Secret>) -> Result<Box<dyn Access>, Fault>;

    /// Where in the environment such a client looks for credentials, in words, if it does.
    fn ambient_source(&self, secret: Option<&Secret>) -> Option<String>;
}

/// One scope of one cloud, reached with one set of credentials.
///
/// Calls do not retry, and do not wait for an operation: the poller and the planner see to both.
#[async_trait]
trait Cloud: Send + Sync {
    /// Answers every query, in as few calls as the cloud allows. Two queries may name one group.
    /// A group is reported only from a complete listing of its machines.
    async fn describe(&self, queries: Vec<Query>);

    async fn create(&self, block: &Block, creation: &Creation) -> Result<Option<Operation>, Fault>;

    /// A fault other than `Unreachable` promises that the group's size was left as it was.
    async fn change(&self, block: &Block, group: &Group, change: &Change)
    -> Result<Option<Operation>, Fault>;

    /// The handle comes back from status, which others can write, so it is checked like any other input.
    async fn progress(&self, block: &Block, operation: &Operation) -> Result<Progress, Fault>;

    /// Looks up a [`Group::machine_type`] in the cloud's catalogue. The caller caches the answer.
    async fn shape(&self, machine_type: &str) -> Result<Shape, Fault>;

    /// Looks up machines of a group that was just read, in as few calls as the cloud allows. One that the cloud
    /// no longer has is left out. The caller caches the answers.
    async fn particulars(
        &self,
        block: &Block,
        group: &Group,
        machines: &[Machine],
    ) -> Result<Vec<(ProviderId, Particulars)>, Fault>;

    /// The groups that `search` covers, as blocks with no more than their names. A group that belongs to a
    /// managed pool is given once, as that pool.
    async fn discover(&self, search: &Search) -> Result<Vec<Block>, Fault>;

    /// Whether a machine could belong to that group, going by its ID alone.
    fn may_hold(&self, block: &Block, machine: &ProviderId) -> bool;

    /// How often a group that is changing is read.
    fn moving_pace(&self) -> Duration {
        Duration::from_secs(2)
    }
}

/// Who we are in a cloud, and what we may do there. Only `machinepool check` asks, and no call changes anything.
#[async_trait]
trait Access: Cloud {
    /// Gets credentials, and says whose they are. `secret` is the one that the client was made with.
    async fn identity(&self, secret: Option<&Secret>) -> Result<String, Fault>;

    /// Reads the log that explains a failed launch, on a cloud that keeps one apart from the group.
    async fn read_activities(&self, _group: &Group) -> Result<(), Fault> {
        Ok(())
    }

    /// Tests the permissions in the shipped policy that the pool cannot do without. A test that fails leaves
    /// them untested. The fault is that of a read which the operator needs too.
    async fn permissions(&self, needs: &Needs<'_>) -> Result<Vec<Permission>, Fault>;
}

/// Finds groups with the caller's own identity.
pub async fn discover(search: &Search) -> Result<Vec<Block>, Fault> {
    let provider: &dyn Provider = match search.kind {
        Kind::Aws | Kind::Eks => &aws::Aws,
        Kind::Aks => &azure::Azure,
        Kind::Gce | Kind::Gke => &google::Google,
        Kind::Alibaba => &alibaba::Alibaba,
    };
    provider.connect(&search.scope, None)?.discover(search).await
}

#[derive(Clone, Debug)]
pub struct Search {
    pub kind: Kind,
    /// The region, subscription or project.
    pub scope: String,
    /// For managed pools, only those of clusters with this name.
    pub cluster: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Aws,
    Eks,
    Aks,
    Gce,
    Gke,
    Alibaba,
}

/// What a pool wants to know.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub block: Block,
    /// Load balancers to report on besides the block's: those that we attached earlier.
    owned_balancers: BTreeSet<String>,
    /// The ranges in which there are, or should be, routes of ours.
    pod_ranges: BTreeSet<Ipv4Net>,
    /// We have attached a disk, which the block may no longer name.
    owns_disks: bool,
    /// Knowing which machines are outdated is worth a call of its own.
    looks_up_template: bool,
    /// So is knowing whether the cloud is replacing machines too.
    is_replacing: bool,
    /// The notices that are worth their calls.
    interruptions: Interruptions,
    /// Our termination hook is wanted, or may have to be taken off.
    looks_up_hook: bool,
    /// The limits for the cloud's own upgrades.
    pace: StatedPace,
    /// The group is to be told as a definition.
    exports: bool,
}

impl Subject {
    pub fn for_export(block: Block) -> Self {
        Self { exports: true, ..Self::from(block) }
    }

    pub fn of(pool: &MachinePool) -> Self {
        let (plain, rollout) =
            (Self::from(pool.spec.block.clone()), pool.status.as_ref().and_then(|it| it.rollout.as_ref()));
        Self {
            owned_balancers: pool.annotation_list(OWNED_LOAD_BALANCERS),
            looks_up_template: plain.looks_up_template || pool.spec.rollout.is_some(),
            is_replacing: rollout.is_some_and(|rollout| rollout.remaining > 0),
            interruptions: pool.spec.interruptions,
            pace: pool.spec.rollout().pace(),
            pod_ranges: pool
                .annotation_list(OWNED_ROUTES)
                .iter()
                .filter_map(|range| range.parse().ok())
                .chain(plain.pod_ranges.clone())
                .collect(),
            owns_disks: pool.annotation(OWNED_DISKS).is_some(),
            looks_up_hook: pool.spec.interruptions.drains_scale_in() || pool.owes_hook(),
            ..plain
        }
    }
}

impl From<Block> for Subject {
    fn from(block: Block) -> Self {
        let looks_up_template = block.names().has_definition();
        Self {
            pod_ranges: block.names().pod_range().into_iter().collect(),
            owns_disks: false,
            block,
            owned_balancers: BTreeSet::new(),
            looks_up_template,
            is_replacing: false,
            interruptions: Interruptions::default(),
            looks_up_hook: false,
            pace: StatedPace::default(),
            exports: false,
        }
    }
}

struct Query {
    subject: Arc<Subject>,
    depth: Depth,
    reply: Box<dyn FnOnce(Reading) + Send + Sync>,
}

impl Query {
    fn answer(self, reading: Reading) {
        (self.reply)(reading);
    }
}

/// How much an adapter may take from what it read earlier, where calls are scarce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    /// Nothing suggests a change. A list of machines may be reused while the group itself looks the same.
    Routine,
    /// The group is new to us, is changing, or had a Node come or go. Its machines are listed anew.
    Thorough,
    /// A write will rest on it. Nothing that bears on the size is reused.
    BeforeWrite,
}
