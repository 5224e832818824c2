//! One pool's way to its group.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::accounts::Account;
use super::poller::{SlotId, Wake};
use super::{Secret, Subject};
use crate::model::{Fault, FaultKind, Group, Operation, Progress, Reading, Request, Shape};

const OPERATION_PACE: Duration = Duration::from_secs(1);
const SLOWEST_OPERATION_PACE: Duration = Duration::from_mins(1);

/// The group is read for as long as this lives.
pub struct Watch {
    account: Arc<Account>,
    slot: SlotId,
    subject: Arc<Subject>,
    secret: Option<Secret>,
    wake: Wake,
    /// When each running operation may be asked about again.
    operations: HashMap<Operation, Instant>,
}

impl Watch {
    pub(super) fn new(account: Arc<Account>, subject: Subject, secret: Option<Secret>, wake: Wake) -> Self {
        let subject = Arc::new(subject);
        let slot = account.poller.add(subject.clone(), wake.clone());
        Self { account, slot, subject, secret, wake, operations: HashMap::new() }
    }

    pub fn is_for(&self, subject: &Subject, secret: Option<&Secret>) -> bool {
        *self.subject == *subject && self.secret.as_ref() == secret
    }

    /// What the poller last read, unless we have written since.
    pub fn latest(&self) -> Option<Reading> {
        self.account.poller.latest(self.slot)
    }

    pub fn last_good_read(&self) -> Option<Instant> {
        self.account.poller.last_good_read(self.slot)
    }

    pub async fn read_now(&self) -> Reading {
        self.account.poller.read_now(self.slot, self.subject.clone()).await
    }

    pub fn look_soon(&self) {
        self.account.poller.look_soon(self.slot);
    }

    pub fn set_moving(&self, moving: bool) {
        self.account.poller.set_moving(self.slot, moving);
    }

    pub fn shape(&self, group: &Group) -> Option<Shape> {
        self.account.shapes.get(&self.account.poller, group.machine_type.as_ref()?, &self.wake)
    }

    pub async fn send(&self, request: &Request) -> Result<Option<Operation>, Fault> {
        let (poller, block) = (&self.account.poller, &self.subject.block);
        let begun = poller.admit()?;
        let answer = match request {
            Request::Create(creation) => poller.cloud.create(block, creation).await,
            Request::Change(group, change) => poller.cloud.change(block, group, change).await,
        };
        poller.note_answer(begun, answer.as_ref().err());
        if answer.as_ref().err().is_none_or(|fault| fault.kind == FaultKind::Unreachable) {
            poller.forget(self.slot);
        }
        answer
    }

    /// An operation that cannot be asked about for the moment counts as running. One that cannot be asked
    /// about at all counts as done, which leaves it to the next reads to tell what came of it.
    pub async fn progress(&mut self, operation: &Operation) -> Progress {
        let poller = &self.account.poller;
        let running = Progress::Running { retry_after: None };
        let Ok(now) = poller.admit() else { return running };
        self.operations.retain(|_, next| *next > now);
        if self.operations.contains_key(operation) {
            return running;
        }
        let answer = poller.cloud.progress(&self.subject.block, operation).await;
        poller.note_answer(now, answer.as_ref().err());
        let progress = answer.unwrap_or_else(|fault| {
            tracing::warn!(%fault, "cannot follow an operation");
            if fault.is_transient() { running } else { Progress::Done }
        });
        match progress {
            Progress::Running { retry_after } => {
                let pace = retry_after.unwrap_or_default().clamp(OPERATION_PACE, SLOWEST_OPERATION_PACE);
                self.operations.insert(operation.clone(), now + pace);
            }
            Progress::Done | Progress::Failed(_) => poller.forget(self.slot),
        }
        progress
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.account.poller.remove(self.slot);
    }
}
