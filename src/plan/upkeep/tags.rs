//! The spec's tags. Others' are never touched.

use super::definition::{is_empty, may_recreate};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::api::annotations::OWNED_TAGS;
use crate::api::{Finding, Reason};
use crate::model::{Change, Group, MAKER_TAG};
use crate::plan::given::Given;
use crate::plan::journal::Order;
use crate::plan::words::first_few;

const LONGEST_MAKER: usize = 63;

fn valid(given: &Given) -> BTreeMap<String, String> {
    let check = given.seen.tag_rules.check;
    given.spec.tags.clone().into_iter().filter(|(key, value)| check(key, value).is_ok()).collect()
}

/// The tags of a group that we make.
pub fn first_tags(given: &Given) -> BTreeMap<String, String> {
    let maker = given.name.replace('/', "_").replace('.', "-").chars().take(LONGEST_MAKER).collect();
    valid(given).into_iter().chain([(MAKER_TAG.to_owned(), maker)]).collect()
}

fn is_same_key(given: &Given, one: &str, other: &str) -> bool {
    one == other || given.seen.tag_rules.ignores_key_case && one.eq_ignore_ascii_case(other)
}

/// The group's tags that came from the spec, and are no longer in it.
fn dropped(given: &Given, group: &Group) -> Vec<String> {
    let owned = given.pool.annotation_list(OWNED_TAGS);
    let ours = group.tags.keys().filter(|key| owned.iter().any(|owned| is_same_key(given, key, owned)));
    ours.filter(|key| !given.spec.tags.keys().any(|wanted| is_same_key(given, key, wanted)))
        .cloned()
        .collect()
}

/// The change, and its parts in words.
fn difference(given: &Given, group: &Group) -> Option<(Change, Vec<String>)> {
    let (mut set, remove) = (valid(given), dropped(given, group));
    set.retain(|key, value| {
        !group.tags.iter().any(|(other, has)| is_same_key(given, other, key) && has == value)
    });
    let items = set.iter().map(|(key, value)| format!("{key}={value}"));
    let items: Vec<_> = items.chain(remove.iter().map(|key| format!("{key}-"))).collect();
    (!items.is_empty()).then_some((Change::Tag { set, remove }, items))
}

fn would_replace_machines(group: &Group) -> bool {
    group.limits.tags_replace_machines && !is_empty(group)
}

/// All the tags that the group should have, and the change in words, if that takes new machines and may have them.
pub fn by_recreation(given: &Given, group: &Group) -> Option<(BTreeMap<String, String>, Vec<String>)> {
    let is_due = would_replace_machines(group) && may_recreate(given, group);
    let (_, items) = difference(given, group).filter(|_| is_due)?;
    let (mut tags, dropped) = (group.tags.clone(), dropped(given, group));
    tags.retain(|key, _| !dropped.contains(key));
    tags.extend(valid(given));
    Some((tags, items))
}

pub fn next(given: &Given, group: &Arc<Group>) -> Option<Order> {
    let (change, items) = difference(given, group).filter(|_| !would_replace_machines(group))?;
    let mut order =
        Order::change(given, group, change, format!("change the tags {}", first_few(items.clone())));
    order.write.items = items;
    Some(order)
}

pub fn refusal(given: &Given, group: &Group) -> Option<Finding> {
    let check = given.seen.tag_rules.check;
    let invalid = given
        .spec
        .tags
        .iter()
        .filter_map(|(key, value)| Some(format!("{key:.64?} ({})", check(key, value).err()?)));
    let invalid = first_few(invalid);
    if !invalid.is_empty() {
        let message =
            format!("The cloud does not accept these tags: {invalid}. Correct them; all else goes on.");
        return Some(Finding::new(Reason::InvalidTags, message));
    }
    let (_, items) =
        difference(given, group).filter(|_| would_replace_machines(group) && !may_recreate(given, group))?;
    let message = format!(
        "This cloud replaces every machine when a tag changes, so these wait until the group is empty or the \
         pool has rollout.outdated: Replace: {}. \
         Scaling goes on meanwhile.",
        first_few(items)
    );
    Some(Finding::new(Reason::DefinitionRefused, message))
}

/// `is_quiet` says that no write of tags is on record.
pub fn owned(given: &Given, is_quiet: bool) -> BTreeSet<String> {
    let noted = given.pool.annotation_list(OWNED_TAGS).into_iter();
    let noted = noted.filter(|key| !is_quiet || given.spec.tags.contains_key(key));
    valid(given)
        .into_keys()
        .chain(given.group().into_iter().flat_map(|group| dropped(given, group)))
        .chain(noted)
        .collect()
}
