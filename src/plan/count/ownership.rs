//! The verdict on who owns the count, and the copy of the cloud's count to `spec.replicas`, which must not
//! start a war with whoever else writes that.

use super::borrowed::Borrowed;
use super::owner::Owner;
use crate::api::annotations::MANAGED_BY;
use crate::api::{Author, Autoscaler, Autoscaling, Finding, Reason};
use crate::model::{Evidence, Group};
use crate::plan::given::{Fate, Given};
use crate::plan::journal::Journal;
use crate::plan::output::{Effects, Notice};
use crate::plan::record::Record;

/// The most that the schema allows.
const MOST_REPLICAS: u32 = 10_000;

pub struct Ownership {
    pub owner: Owner,
    pub autoscaler: Option<Autoscaler>,
    /// There has been a verdict, in this pass or an earlier one.
    pub is_known: bool,
    /// Why there has been none, though the group can be read.
    pub doubt: Option<Finding>,
    /// Why the verdict rests on an earlier pass.
    pub failed_look: Option<String>,
    /// What to write to `spec.replicas`.
    pub copy: Option<u32>,
    pub effects: Effects,
}

pub fn ownership(given: &Given, record: &Record, journal: &Journal) -> Ownership {
    let last = given.status.autoscaler.clone();
    let standing = Ownership {
        owner: Owner::new(given.pool, last.is_some()),
        is_known: record.owner_known || last.is_some(),
        autoscaler: last.clone(),
        doubt: None,
        failed_look: None,
        copy: None,
        effects: Effects::default(),
    };
    let Some(group) = given.group().filter(|_| given.fate != Fate::LetsGo) else {
        // A hand-off that the pool itself states needs no read.
        let is_handed_off = matches!(stated(given), Some(Evidence::Found { .. }));
        return Ownership { owner: Owner::new(given.pool, last.is_some() || is_handed_off), ..standing };
    };
    let evidence =
        stated(given).unwrap_or_else(|| group.autoscaler.clone().or(given.seen.cluster_autoscaler.clone()));
    let verdict = |autoscaler: Option<Autoscaler>| Ownership {
        owner: Owner::new(given.pool, autoscaler.is_some()),
        is_known: true,
        effects: Effects::notices(news(last.as_ref(), autoscaler.as_ref())),
        autoscaler,
        doubt: None,
        failed_look: None,
        copy: None,
    };
    let ownership = match evidence {
        Evidence::None => verdict(None),
        Evidence::Found { name, detail } => {
            let answered_scale = last.as_ref().and_then(|last| last.answered_scale);
            verdict(Some(Autoscaler { name, evidence: detail, answered_scale }))
        }
        Evidence::Unknown(why) if standing.is_known => Ownership { failed_look: Some(why), ..standing },
        Evidence::Unknown(why) => {
            let message = format!(
                "Nothing is resized until it is known whether an autoscaler owns the count: {why}. \
                 Mend that, or set autoscaling to Enabled or Disabled."
            );
            Ownership { doubt: Some(Finding::new(Reason::AutoscalerUnknown, message)), ..standing }
        }
    };
    with_copy(given, group, journal, ownership)
}

/// What the pool itself says, if it does not leave it to the evidence.
fn stated(given: &Given) -> Option<Evidence> {
    Some(match (given.spec.autoscaling, given.pool.foreign_managed_by()) {
        (Autoscaling::Enabled, _) => Evidence::found("declared", "the spec says autoscaling: Enabled"),
        (_, Some("false")) | (Autoscaling::Disabled, None) => Evidence::None,
        (_, Some(_)) => Evidence::found("annotation", format!("the pool has the annotation {MANAGED_BY}")),
        (Autoscaling::Detect, None) => return None,
    })
}

fn news(last: Option<&Autoscaler>, now: Option<&Autoscaler>) -> Option<Notice> {
    match (last, now) {
        (None, Some(now)) => {
            Some(Notice::normal("HandedOff", format!("An autoscaler owns the count: {}.", now.evidence)))
        }
        (Some(_), None) => Some(Notice::normal("HandedBack", "No autoscaler owns the count any more.")),
        _ => None,
    }
}

fn with_copy(given: &Given, group: &Group, journal: &Journal, ownership: Ownership) -> Ownership {
    let owed = Borrowed::read(given, false);
    let found = group.target.saturating_sub_signed(owed.offset_at(given, group.target));
    let count = given.spec.clamp(owed.count.map_or(found, |debt| debt.was)).min(MOST_REPLICAS);
    let (replicas, author, autoscaler) = match (given.pool.replicas(), ownership.autoscaler.clone()) {
        (None, _) => return Ownership { copy: Some(count), ..ownership },
        // During an upgrade the target can hold a surge, and whoever scaled from there would start too high.
        (Some((replicas, _)), _) if replicas == count || group.bar().is_some() => return ownership,
        // So can a read from before a removal.
        (Some((_, Author::Operator)), _) if journal.is_behind && !journal.trail.removed.is_empty() => {
            return ownership;
        }
        (Some((_, Author::Operator)), _) => return Ownership { copy: Some(count), ..ownership },
        (Some(_), None) => return ownership,
        (Some((replicas, author)), Some(autoscaler)) => (replicas, author, autoscaler),
    };

    let (began, last_target) = (given.status.autoscaler.is_none(), given.status.target_replicas);
    let moved = last_target != Some(group.target);
    let owner = format!("an autoscaler owns the count ({})", autoscaler.evidence);
    match author {
        Author::Applier(manager) => {
            let is_news = began || given.pool.was_edited() || moved && last_target == Some(replicas);
            let message = format!(
                "{manager} applies replicas: {replicas}, which has no effect while {owner}. \
                 Remove replicas from that manifest."
            );
            let notice = is_news.then(|| Notice::warning("ReplicasIgnored", message));
            Ownership { effects: ownership.effects.and(Effects::notices(notice)), ..ownership }
        }
        Author::Scale if !began && autoscaler.answered_scale != Some(replicas) => {
            let notice = Notice::warning(
                "ScaleIgnored",
                format!("Scaling to {replicas} has no effect while {owner}."),
            );
            Ownership {
                autoscaler: Some(Autoscaler { answered_scale: Some(replicas), ..autoscaler }),
                copy: Some(count),
                effects: ownership.effects.and(Effects::notices([notice])),
                ..ownership
            }
        }
        _ => Ownership { copy: (began || moved).then_some(count), ..ownership },
    }
}
