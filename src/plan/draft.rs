//! A plan under construction.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{Timestamp, Unit};

use super::{Memory, Notice, Plan, Seen, conditions, inventory};
use crate::api::{DeletionPolicy, FINALIZER, Finding, MachinePool, Management, Reason, Spec, Status, Write};

pub(super) struct Draft<'a> {
    pub pool: &'a MachinePool,
    pub spec: &'a Spec,
    pub seen: &'a Seen,
    pub memory: &'a Memory,
    /// The status that is stored.
    pub before: Status,
    pub plan: Plan,
    /// The time, to the second, as status keeps it.
    pub stamp: Timestamp,
    /// Failed writes that are over. One goes back into status if it is still wanted.
    pub failed: Vec<Write>,
    /// The pool is deleted, and nothing is left to wait for.
    pub released: bool,
}

impl<'a> Draft<'a> {
    pub fn new(pool: &'a MachinePool, seen: &'a Seen, memory: &'a Memory) -> Self {
        let before = pool.status.clone().unwrap_or_default();
        let status = Status {
            cloud: Some(pool.spec.block.names().kind().to_owned()),
            selector: Some(format!(
                "machinepool.dev/pool={}",
                pool.metadata.uid.as_deref().unwrap_or_default()
            )),
            ..before.clone()
        };
        Self {
            pool,
            spec: &pool.spec,
            seen,
            memory,
            before,
            plan: Plan { status, ..Plan::default() },
            stamp: seen.now.round(Unit::Second).unwrap_or(seen.now),
            failed: Vec::new(),
            released: false,
        }
    }

    pub fn uid(&self) -> &'a str {
        self.pool.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn is_deleted(&self) -> bool {
        self.pool.metadata.deletion_timestamp.is_some()
    }

    pub fn deletes_group(&self) -> bool {
        self.spec.deletion_policy == DeletionPolicy::Delete && self.spec.management == Management::Manage
    }

    /// Why the operator must not write to the cloud or drain, if it must not.
    pub fn hands_off(&self) -> Option<(Reason, &'static str)> {
        if self.spec.management == Management::Observe {
            Some((Reason::Observing, "management is Observe"))
        } else if self.pool.is_paused() {
            Some((Reason::Paused, "the pool is paused"))
        } else {
            self.seen.read_only.then_some((Reason::ReadOnly, "the operator is read-only"))
        }
    }

    pub fn annotate(&mut self, key: &'static str, value: Option<String>) {
        if self.pool.annotation(key) == value.as_deref() {
            self.plan.edit.annotations.remove(key);
        } else {
            self.plan.edit.annotations.insert(key, value);
        }
    }

    pub fn annotate_list(&mut self, key: &'static str, list: &BTreeSet<String>) {
        self.annotate(key, (!list.is_empty()).then(|| serde_json::json!(list).to_string()));
    }

    pub fn announce(&mut self, notice: Notice) {
        self.plan.notices.push(notice);
    }

    pub fn look_again(&mut self, after: Duration) {
        self.plan.look_again = Some(self.plan.look_again.map_or(after, |sooner| sooner.min(after)));
    }

    pub fn has_lasted(&self, since: Timestamp, length: Duration) -> bool {
        self.age(since) >= length
    }

    /// Whether `length` has yet to pass. If so, there is another look when it has.
    pub fn waits(&mut self, since: Timestamp, length: Duration) -> bool {
        let left = length.saturating_sub(self.age(since));
        if !left.is_zero() {
            self.look_again(left);
        }
        !left.is_zero()
    }

    fn age(&self, since: Timestamp) -> Duration {
        self.seen.now.duration_since(since).try_into().unwrap_or_default()
    }

    pub fn finish(mut self, finding: Finding) -> Plan {
        inventory::report_nodes(&mut self);
        conditions::report(&mut self, finding);
        self.keep_finalizer();
        let status = &self.plan.status;
        self.plan.moving |= status.writes.iter().any(|write| write.error.is_none());
        self.plan.drains = self.plan.drains.max(status.drains());
        self.plan
    }

    fn keep_finalizer(&mut self) {
        let mut finalizers = self.pool.metadata.finalizers.clone().unwrap_or_default();
        let present = finalizers.iter().any(|finalizer| finalizer == FINALIZER);
        let wanted = !self.released && (self.deletes_group() || !self.plan.status.departures.is_empty());
        if wanted && !present && !self.is_deleted() {
            finalizers.push(FINALIZER.to_owned());
        } else if present && !wanted {
            finalizers.retain(|finalizer| finalizer != FINALIZER);
        } else {
            return;
        }
        self.plan.edit.finalizers = Some(finalizers);
    }
}

/// "1 machine", "2 machines".
pub(super) fn machines(count: impl TryInto<u32>) -> String {
    match count.try_into().unwrap_or(u32::MAX) {
        1 => "1 machine".to_owned(),
        count => format!("{count} machines"),
    }
}

/// The first few of a list, and how many more there are.
pub(super) fn first_few(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let few = items.by_ref().take(3).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => few,
        more => format!("{few} and {more} more"),
    }
}
