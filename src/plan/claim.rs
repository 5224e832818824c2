//! One pool writes to one group.
//!
//! A claim is an entry in status. It is acted on only in a later pass, which has seen it come back through
//! the watch, and so has seen every earlier claim too. While two pools hold one, the older waits for the
//! younger to give it up, so the two never write at once.

use super::Rival;
use super::draft::Draft;
use crate::api::{Finding, GroupStatus, Management, Reason};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Standing {
    Holder,
    /// The claim is made in this pass.
    Claiming,
    Observer,
    Outsider(Finding),
}

pub(super) fn holds(draft: &Draft) -> bool {
    draft.before.group.as_ref().is_some_and(|group| group.held_by.as_deref() == Some(draft.uid()))
}

pub(super) fn give_up(draft: &mut Draft) {
    if let Some(group) = &mut draft.plan.status.group {
        group.held_by = None;
    }
}

pub(super) fn account_changed(draft: &Draft, account: &str) -> Option<Finding> {
    let pinned = &draft.before.group.as_ref()?.account;
    (pinned != account).then(|| {
        let message = format!(
            "The group was adopted in account {pinned}, but the credentials now lead to {account}. \
             Put the credentials back, or create another pool for that account."
        );
        Finding::new(Reason::AccountChanged, message)
    })
}

pub(super) fn settle(draft: &mut Draft, account: &str, ids: &[String]) -> Standing {
    let held = holds(draft);
    let rivals = draft.seen.rivals.iter();
    let holder = rivals.clone().filter(|rival| rival.holds).min_by_key(|rival| seniority(rival));
    let waiting =
        rivals.filter(|rival| !rival.observes && !rival.deleted).min_by_key(|rival| seniority(rival));
    let own = (draft.pool.metadata.creation_timestamp.as_ref().map(|time| time.0), draft.uid());
    let is_senior = |rival: &&Rival| seniority(rival) < own;

    let (standing, keeps_claim) = match (holder, waiting.filter(is_senior)) {
        _ if draft.spec.management == Management::Observe => (Standing::Observer, false),
        (Some(holder), _) => (outsider(holder), held && !is_senior(&holder)),
        (None, _) if held => (Standing::Holder, true),
        (None, Some(senior)) => (outsider(senior), false),
        (None, None) => (Standing::Claiming, true),
    };
    let held_by = keeps_claim.then(|| draft.uid().to_owned());
    let status = &mut draft.plan.status;
    status.group = Some(GroupStatus { account: account.to_owned(), ids: ids.to_vec(), held_by });
    if !(held && keeps_claim) {
        // Whatever was agreed before, taking the group is an adoption.
        status.ledger = None;
    }
    standing
}

fn seniority(rival: &Rival) -> (Option<jiff::Timestamp>, &str) {
    (rival.created, &rival.uid)
}

fn outsider(rival: &Rival) -> Standing {
    let message = format!(
        "Pool {} names the same group, and comes first. Delete one of the two, or set management: Observe on one.",
        rival.name
    );
    Standing::Outsider(Finding::new(Reason::GroupAlreadyClaimed, message))
}
