//! The change to the pool itself: the count, the ID list, the operator's notes and its finalizer.

use std::collections::BTreeSet;

use super::inventory;
use super::parting::Parting;
use super::stages::Stages;
use crate::api::annotations::*;
use crate::api::{Author, FINALIZER};
use crate::plan::given::{Fate, Given, deletes_group};
use crate::plan::output::Edit;

type Note = (&'static str, Option<String>);

pub fn edit(given: &Given, stages: &Stages, parting: &Parting) -> Edit {
    if given.seen.edit_refusal.is_some() {
        return Edit::default();
    }
    let mut notes = vec![(BORROWED, stages.borrowed().annotation())];
    let mut edit = Edit { finalizers: finalizers(given, stages, parting), ..Edit::default() };
    if given.fate != Fate::LetsGo {
        notes.extend(
            ownership(given, stages).into_iter().chain(confirmation(given, stages)).chain(upkeep(stages)),
        );
        edit.replicas = stages.ownership.copy;
        edit.provider_ids =
            inventory::provider_ids(given).filter(|ids| given.spec.provider_id_list.as_ref() != Some(ids));
    }
    let changed = notes.into_iter().filter(|(key, value)| given.pool.annotation(key) != value.as_deref());
    Edit { annotations: changed.collect(), ..edit }
}

fn ownership(given: &Given, Stages { ownership, .. }: &Stages) -> Vec<Note> {
    if given.group().is_none() {
        return Vec::new();
    }
    let is_users = given.pool.replicas().is_some_and(|(_, author)| author != Author::Operator);
    let copied = match ownership.copy {
        Some(count) => Some((COPIED_REPLICAS, Some(count.to_string()))),
        None => (is_users && ownership.autoscaler.is_none()).then_some((COPIED_REPLICAS, None)),
    };
    let ours = ownership.autoscaler.as_ref().map(|_| "true".to_owned());
    let hand_off = match given.pool.foreign_managed_by() {
        _ if ownership.doubt.is_some() => Vec::new(),
        Some(_) => vec![(OWNS_MANAGED_BY, None)],
        None => vec![(OWNS_MANAGED_BY, ours.clone()), (MANAGED_BY, ours)],
    };
    copied.into_iter().chain(hand_off).collect()
}

fn confirmation(given: &Given, stages: &Stages) -> [Note; 1] {
    let is_spent = stages.count.spends_confirmation || given.pool.has_spent_confirmation();
    [(SPENT_CONFIRMATION, given.pool.annotation(CONFIRM_REPLICAS).filter(|_| is_spent).map(str::to_owned))]
}

fn upkeep(Stages { gate, upkeep, fittings, .. }: &Stages) -> Vec<Note> {
    let list = |list: &BTreeSet<String>| (!list.is_empty()).then(|| serde_json::json!(list).to_string());
    let notes = [
        (gate.is_open(), OWNED_TAGS, &upkeep.tags),
        (gate.is_open(), OWNED_LOAD_BALANCERS, &upkeep.balancers),
        (fittings.may_write, OWNED_ROUTES, &fittings.routes.owned),
        (fittings.may_write, OWNED_DISKS, &fittings.disks.owned),
    ];
    notes.into_iter().filter(|(may_write, ..)| *may_write).map(|(_, key, owned)| (key, list(owned))).collect()
}

fn finalizers(given: &Given, stages: &Stages, parting: &Parting) -> Option<Vec<String>> {
    let has_duties = deletes_group(given.spec)
        || !stages.roster.departures.is_empty()
        || !stages.borrowed().is_empty()
        || stages.hints.exist;
    let others =
        given.pool.metadata.finalizers.iter().flatten().filter(|finalizer| *finalizer != FINALIZER).cloned();
    match (given.has_finalizer(), given.fate) {
        (false, Fate::Lives) if has_duties => Some(others.chain([FINALIZER.to_owned()]).collect()),
        (true, Fate::Lives) if !has_duties => Some(others.collect()),
        (true, _) if parting.is_released => Some(others.collect()),
        _ => None,
    }
}
