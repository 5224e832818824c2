//! One pool's way to its group.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::account::Account;
use super::fresh::Company;
use super::poller::SlotId;
use super::throttle::{Rank, Ticket, Wake};
use super::{Secret, Subject};
use crate::model::{
    Fault, FaultKind, Group, Machine, Operation, Particulars, Progress, ProviderId, Reading, Request, Shape,
    Urgency,
};

const OPERATION_PACE: Duration = Duration::from_secs(1);
const SLOWEST_OPERATION_PACE: Duration = Duration::from_mins(1);
/// The permission may be withheld on purpose.
const PARTICULARS_RETRY: Duration = Duration::from_mins(1);

/// The group is read for as long as this lives.
pub struct Watch {
    account: Arc<Account>,
    slot: SlotId,
    subject: Arc<Subject>,
    secret: Option<Secret>,
    wake: Wake,
    to_write: Ticket,
    to_follow: Ticket,
    /// The last answer about each open operation, and when it may be asked about again.
    operations: HashMap<Operation, (Result<Progress, Fault>, Instant)>,
    /// By provider ID and incarnation.
    particulars: HashMap<(ProviderId, Option<String>), Particulars>,
    particulars_failed: Option<Instant>,
}

impl Watch {
    pub(super) fn new(account: Arc<Account>, subject: Subject, secret: Option<Secret>, wake: Wake) -> Self {
        let subject = Arc::new(subject);
        let slot = account.poller.add(subject.clone(), wake.clone());
        Self {
            account,
            slot,
            subject,
            secret,
            wake,
            to_write: Ticket::None,
            to_follow: Ticket::None,
            operations: HashMap::new(),
            particulars: HashMap::new(),
            particulars_failed: None,
        }
    }

    pub fn secret(&self) -> Option<&Secret> {
        self.secret.as_ref()
    }

    /// Whether the shared read that follows a write is taking too long to be waited for. While calls are scarce,
    /// only what is urgent may have a read of its own.
    pub fn is_overdue(&self, is_urgent: bool) -> bool {
        let poller = &self.account.poller;
        poller.is_overdue(self.slot) && (is_urgent || !poller.throttle.is_crowded())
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

    pub async fn read_now(&self, company: Company) -> Reading {
        self.account.poller.read_now(self.slot, self.subject.clone(), company).await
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

    /// Why the cloud has no room for a write yet. The pool is woken once it has.
    pub fn ticket(&mut self, urgency: Urgency) -> Result<(), Fault> {
        self.account.poller.throttle.ask(&mut self.to_write, Rank::Write(urgency), &self.wake)
    }

    pub async fn send(&mut self, request: &Request, urgency: Urgency) -> Result<Option<Operation>, Fault> {
        // The cloud may have begun to refuse since the turn was given.
        self.ticket(urgency)?;
        self.to_write = Ticket::None;
        let (poller, block) = (&self.account.poller, &self.subject.block);
        let write = match request {
            Request::Create(creation) => poller.cloud.create(block, creation),
            Request::Change(group, change) => poller.cloud.change(block, group, change),
        };
        let answer = poller.throttle.pace(Rank::Admitted, write).await;
        if answer.as_ref().err().is_none_or(|fault| fault.kind == FaultKind::Unreachable) {
            poller.forget(self.slot);
        }
        answer
    }

    pub async fn progress(&mut self, operation: &Operation) -> Result<Progress, Fault> {
        let poller = &self.account.poller;
        let now = Instant::now();
        self.operations.retain(|_, (_, next)| *next > now);
        if let Some((answer, _)) = self.operations.get(operation) {
            return answer.clone();
        }
        if poller.throttle.ask(&mut self.to_follow, Rank::Background, &self.wake).is_err() {
            return Ok(Progress::Running { retry_after: None });
        }
        self.to_follow = Ticket::None;
        let answer =
            poller.throttle.pace(Rank::Admitted, poller.cloud.progress(&self.subject.block, operation)).await;
        let pace = match &answer {
            Ok(Progress::Running { retry_after }) => {
                retry_after.unwrap_or_default().clamp(OPERATION_PACE, SLOWEST_OPERATION_PACE)
            }
            Err(_) => OPERATION_PACE * 5,
            Ok(Progress::Done | Progress::Failed(_) | Progress::Cancelled(_)) => {
                poller.forget(self.slot);
                return answer;
            }
        };
        self.operations.insert(operation.clone(), (answer.clone(), Instant::now() + pace));
        answer
    }

    /// One for each machine. It is empty if the cloud does not say.
    pub async fn particulars(&mut self, group: &Group, machines: &[Machine]) -> Vec<Particulars> {
        let key = |machine: &Machine| (machine.provider_id.clone(), machine.incarnation.clone());
        let members: HashSet<_> = group.machines.iter().map(key).collect();
        self.particulars.retain(|known, _| members.contains(known));
        let unknown: Vec<_> =
            machines.iter().filter(|it| !self.particulars.contains_key(&key(it))).cloned().collect();
        let poller = &self.account.poller;
        if !unknown.is_empty() && self.particulars_failed.is_none_or(|at| at.elapsed() >= PARTICULARS_RETRY) {
            let (begun, look) =
                (Instant::now(), poller.cloud.particulars(&self.subject.block, group, &unknown));
            let answer = poller.throttle.pace(Rank::InPass, look).await;
            let mut found: BTreeMap<_, _> = answer
                .inspect_err(|fault| tracing::warn!(%fault, "cannot look machines up"))
                .into_iter()
                .flatten()
                .collect();
            self.particulars_failed = (found.len() < unknown.len()).then_some(begun);
            self.particulars
                .extend(unknown.iter().filter_map(|it| Some((key(it), found.remove(&it.provider_id)?))));
        }
        machines
            .iter()
            .map(|machine| self.particulars.get(&key(machine)).cloned().unwrap_or_default())
            .collect()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.account.poller.remove(self.slot);
    }
}
