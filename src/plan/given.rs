//! What every stage is given, and the questions that several of them ask of it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use jiff::Timestamp;

use super::clock::Clock;
use super::memory::Memory;
use super::seen::{Need, Rival, Seen, pool_name};
use crate::api::annotations::BORROWED;
use crate::api::{
    DeletionPolicy, FINALIZER, Finding, MachinePool, Management, Reason, Schedule, Spec, Status,
};
use crate::model::calendar::Calendar;
use crate::model::{Group, Limits, Lookup, Machine, MachineKey, Node, Pod, Warning, version};

static NO_STATUS: LazyLock<Status> = LazyLock::new(Status::default);

pub struct Given<'a> {
    pub pool: &'a MachinePool,
    pub spec: &'a Spec,
    /// As it is stored.
    pub status: &'a Status,
    pub seen: &'a Seen,
    pub memory: &'a Memory,
    pub clock: Clock,
    /// With its namespace.
    pub name: String,
    pub fate: Fate,
    pub sight: Sight<'a>,
    pub calendar: Calendar<'a>,
    /// The one in force.
    pub schedule: Option<&'a Schedule>,
    machines: HashMap<MachineKey, &'a Machine>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Lives,
    /// It is deleted, and takes its group with it.
    DeletesGroup,
    /// It is deleted, and only gives back what it borrowed.
    LetsGo,
}

pub enum Sight<'a> {
    Group(&'a Arc<Group>),
    Missing {
        account: &'a str,
        message: &'a str,
    },
    /// The group could not be read.
    Blind(Finding),
    /// The credentials now lead to another account.
    Elsewhere(Finding),
}

impl<'a> Given<'a> {
    pub fn new(pool: &'a MachinePool, seen: &'a Seen, memory: &'a Memory) -> Result<Self, Need> {
        let status = pool.status.as_ref().unwrap_or(&NO_STATUS);
        let fate = fate(pool, seen);
        let sight = sight(pool, status, seen, fate)?;
        let machines = match sight {
            Sight::Group(group) => group.machines.iter().map(|it| (it.provider_id.key(), it)).collect(),
            _ => HashMap::new(),
        };
        let (clock, name) = (Clock::new(seen.now), pool_name(&pool.metadata));
        let calendar = Calendar::of(pool, clock.now);
        let schedule = calendar.schedule(clock.now).filter(|_| fate == Fate::Lives);
        Ok(Self {
            pool,
            spec: &pool.spec,
            status,
            seen,
            memory,
            clock,
            name,
            fate,
            sight,
            calendar,
            schedule,
            machines,
        })
    }

    pub fn uid(&self) -> &'a str {
        self.pool.metadata.uid.as_deref().unwrap_or_default()
    }

    /// The selector for HorizontalPodAutoscalers. It also shows which pool a status was written for.
    pub fn selector(&self) -> String {
        format!("machinepool.dev/pool={}", self.uid())
    }

    pub fn has_finalizer(&self) -> bool {
        self.pool.metadata.finalizers.iter().flatten().any(|finalizer| finalizer == FINALIZER)
    }

    /// The start of a kubectl command on this pool.
    pub fn kubectl(&self, verb: &str) -> String {
        let (namespace, name) = self.name.split_once('/').unwrap_or_default();
        format!("kubectl -n {namespace} {verb} mpool {name}")
    }

    pub fn group(&self) -> Option<&'a Arc<Group>> {
        match self.sight {
            Sight::Group(group) => Some(group),
            _ => None,
        }
    }

    /// The cloud's target, or else the last one that was seen.
    pub fn target(&self) -> u32 {
        self.group().map(|group| group.target).or(self.status.target_replicas).unwrap_or(0)
    }

    pub fn read_lag(&self) -> Duration {
        self.group().map_or_else(|| Limits::default().read_lag, |group| group.limits.read_lag)
    }

    /// If the read may be too early to show a write made at `sent`: when to look again.
    pub fn lag_after(&self, sent: Timestamp) -> Result<Option<Timestamp>, Need> {
        let end = sent + self.read_lag();
        match (self.seen.read_at < end, self.clock.now < end) {
            (false, _) => Ok(None),
            (true, false) if !self.seen.fresh => Err(Need::FreshRead),
            (true, _) => Ok(Some(end)),
        }
    }

    pub fn machine(&self, key: &MachineKey) -> Option<&'a Machine> {
        self.machines.get(key).copied()
    }

    /// A machine has several when it has registered again.
    pub fn nodes(&self, machine: &MachineKey) -> &'a [Arc<Node>] {
        self.seen.nodes.get(machine).map_or(&[], Vec::as_slice)
    }

    /// The one that speaks for the machine.
    pub fn node(&self, machine: &MachineKey) -> Option<&'a Node> {
        self.nodes(machine).iter().max_by_key(|node| (node.ready, &node.id.name)).map(Arc::as_ref)
    }

    /// A cloud may report a new version over old Nodes, so their own versions count too.
    pub fn is_outdated(&self, machine: &Machine) -> bool {
        let floor = self.group().and_then(|group| group.version.as_ref());
        let lags = |floor: &String| {
            self.node(&machine.provider_id.key()).is_some_and(|node| version::is_below(&node.version, floor))
        };
        machine.outdated || floor.is_some_and(lags)
    }

    /// How many members are outdated. It is unknown while the template is.
    pub fn outdated(&self) -> Option<u32> {
        let group = self.group().filter(|group| group.template.is_some())?;
        Some(group.count(|machine| machine.is_member() && self.is_outdated(machine)))
    }

    /// Whether it waits on our termination hook.
    pub fn is_held(&self, machine: &MachineKey) -> bool {
        let waits = |group: &Arc<Group>| {
            group.hook == Some(true)
                && group.warnings.iter().any(|(key, warning)| key == machine && *warning == Warning::Held)
        };
        self.spec.interruptions.drains_scale_in()
            && self.group().is_some_and(waits)
            && !self.memory.has_released(machine)
    }

    /// The machine that the operator runs on, if it is one of the group's.
    pub fn own_machine(&self) -> Option<&'a MachineKey> {
        let is_own = |node: &Arc<Node>| self.seen.own_node.as_ref() == Some(&node.id.name);
        let (machine, _) = self.seen.nodes.iter().find(|(_, nodes)| nodes.iter().any(is_own))?;
        self.machine(machine).map(|_| machine)
    }

    pub fn is_ready(&self, machine: &MachineKey) -> bool {
        self.nodes(machine).iter().any(|node| node.ready)
    }

    /// The pods that a drain would have to see off, if they were read.
    pub fn pods(&self, node: &str) -> &'a [Pod] {
        self.seen.asked.workloads.get(node).map_or(&[], |workload| &workload.pods)
    }

    pub fn require_pods<'n>(&self, nodes: impl IntoIterator<Item = &'n str>) -> Result<(), Need> {
        let unread = nodes.into_iter().filter(|node| !self.seen.asked.workloads.contains_key(*node));
        let unread: Vec<_> = unread.map(str::to_owned).collect();
        if unread.is_empty() { Ok(()) } else { Err(Need::Workloads(unread)) }
    }

    /// Unknown where the cloud does not say.
    pub fn births(&self, machines: &[&Machine]) -> Result<Vec<Option<Timestamp>>, Need> {
        let known = |machine: &&Machine| self.seen.asked.particulars.get(&machine.provider_id.key());
        let births = machines.iter().map(|machine| Some(known(machine)?.born)).collect::<Option<_>>();
        births.ok_or_else(|| Need::Particulars(machines.iter().copied().cloned().collect()))
    }

    /// Its Node's name, or else its own.
    pub fn name_of(&self, machine: &Machine) -> String {
        self.node(&machine.provider_id.key()).map_or(&machine.name, |node| &node.id.name).clone()
    }

    pub fn require_live_nodes(&self, machines: impl IntoIterator<Item = MachineKey>) -> Result<(), Need> {
        let unread: Vec<_> =
            machines.into_iter().filter(|it| !self.seen.asked.confirmed.contains(it)).collect();
        if unread.is_empty() { Ok(()) } else { Err(Need::LiveNodes(unread)) }
    }

    pub fn strangers(&self) -> Result<&'a [Arc<Node>], Need> {
        self.seen.asked.strangers.as_deref().ok_or(Need::Strangers)
    }

    /// Whether the API server may be asked for more.
    pub fn cluster_answers(&self) -> bool {
        self.seen.asked.failure.is_none()
    }
}

pub fn deletes_group(spec: &Spec) -> bool {
    spec.deletion_policy == DeletionPolicy::Delete && spec.management == Management::Manage
}

/// GitOps renames a pool by creating one and pruning the other, so a group that any live pool names is spared.
fn fate(pool: &MachinePool, seen: &Seen) -> Fate {
    if pool.metadata.deletion_timestamp.is_none() {
        Fate::Lives
    } else if deletes_group(&pool.spec)
        && Rival::of(pool).holds
        && seen.rivals.iter().all(|rival| rival.deleted)
    {
        Fate::DeletesGroup
    } else {
        Fate::LetsGo
    }
}

fn sight<'a>(pool: &MachinePool, status: &Status, seen: &'a Seen, fate: Fate) -> Result<Sight<'a>, Need> {
    let has_been_served = status.observed_generation > Some(0);
    let owes_cloud =
        pool.annotation(BORROWED).is_some() || status.writes.iter().any(|it| !it.machines.is_empty());
    let (account, sight) = match &seen.reading {
        reading if fate == Fate::LetsGo && (reading.is_none() || !owes_cloud) => {
            return Ok(Sight::Blind(Finding::new(Reason::Deleting, "The group is not read any more.")));
        }
        Some(Ok(Lookup::Missing { .. })) if fate == Fate::DeletesGroup && !seen.fresh => {
            return Err(Need::FreshRead);
        }
        Some(Ok(Lookup::Found(group))) => (&group.account, Sight::Group(group)),
        Some(Ok(Lookup::Missing { account, message })) => (account, Sight::Missing { account, message }),
        // An edit does not wait for a shared read, which other pools' trouble can hold up or spoil.
        _ if fate != Fate::LetsGo && has_been_served && pool.was_edited() && !seen.fresh => {
            return Err(Need::FreshRead);
        }
        None => return Err(Need::Reading),
        Some(Err(fault)) => return Ok(Sight::Blind(fault.finding())),
    };
    Ok(match status.group.as_ref().filter(|pinned| pinned.account != *account) {
        None => sight,
        Some(pinned) => {
            let message = format!(
                "The group was adopted in account {}, but the credentials now lead to {account}. \
                 Put the credentials back, or create another pool for that account.",
                pinned.account
            );
            Sight::Elsewhere(Finding::new(Reason::AccountChanged, message))
        }
    })
}
