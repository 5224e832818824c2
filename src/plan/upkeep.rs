//! Tags, load balancers and the definition. None of it may hold up a resize, so each has a lane of its own,
//! and waits while the size is being written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::draft::{Draft, first_few};
use super::size;
use super::writes::{self, Lane};
use crate::api::annotations::{OWNED_LOAD_BALANCERS, OWNED_TAGS};
use crate::api::{Action, Finding, Outlook, Reason};
use crate::model::{Change, Group};

/// Names the pool that made a group. Its key and value are valid on every cloud.
const MAKER_TAG: &str = "machinepool-pool";
const LONGEST_MAKER: usize = 63;

struct Chore {
    action: Action,
    summary: String,
    change: Change,
}

pub(super) fn is_due(draft: &Draft, group: &Group) -> bool {
    chores(draft, group).iter().any(|(_, chore)| chore.is_some()) || refusal(draft, group).is_some()
}

pub(super) fn owns_load_balancers(draft: &Draft) -> bool {
    !draft.pool.annotation_list(OWNED_LOAD_BALANCERS).is_empty()
}

/// Returns the worst of what is under way or wrong.
pub(super) fn steer(draft: &mut Draft, group: &Arc<Group>) -> Option<Finding> {
    let mut findings: Vec<_> = refusal(draft, group).into_iter().collect();
    let mut attaching = None;
    for (lane, chore) in chores(draft, group) {
        // A write that is no longer called for has landed. Only an operation is waited out.
        let summary = chore.as_ref().map(|chore| &chore.summary);
        let writes = &mut draft.plan.status.writes;
        writes.retain(|it| {
            Lane::from(it.action) != lane || it.operation.is_some() || Some(&it.summary) == summary
        });

        let Some(Chore { action, summary, change }) = chore else {
            let flying = writes::in_flight(&draft.plan.status, lane);
            findings.extend(flying.map(|write| writes::awaited(write, Reason::Updating)));
            continue;
        };
        if lane != Lane::LoadBalancers && size_may_be_stale(draft, group) {
            draft.look_again(writes::POLL);
            findings.push(Finding::new(
                Reason::Updating,
                format!("Waiting for the size to settle, to {summary}."),
            ));
            continue;
        }
        if let Change::Attach(name) = &change {
            attaching = Some(name.clone());
        }
        let write = writes::record(draft, action, summary);
        findings.push(size::change(draft, group, write, change, Vec::new()));
    }
    note_ownership(draft, group, attaching);
    findings.into_iter().min_by_key(|finding| finding.reason.outlook() != Outlook::Stalled)
}

/// On some clouds every update restates the count that was read, and would undo a growth that does not show yet.
fn size_may_be_stale(draft: &mut Draft, group: &Group) -> bool {
    let flying = writes::in_flight(&draft.plan.status, Lane::Size).cloned();
    flying.is_some_and(|write| write.error.is_none() || writes::may_yet_show(draft, &write))
        || writes::may_predate_growth(draft, group, 0)
}

fn chores(draft: &Draft, group: &Group) -> [(Lane, Option<Chore>); 3] {
    let lives = !draft.is_deleted();
    [
        (Lane::Definition, redefinition(group).filter(|_| lives)),
        (Lane::Tags, tagging(draft, group).filter(|_| lives)),
        (Lane::LoadBalancers, balancing(draft, group)),
    ]
}

/// What the spec asks for and the cloud cannot do.
pub(super) fn refusal(draft: &Draft, group: &Group) -> Option<Finding> {
    if !group.definition.refused.is_empty() {
        let message = format!(
            "The definition differs from the group in a way that would need new machines: {}. Put the definition \
             back, or create a pool for a new group and delete this one. Scaling goes on meanwhile.",
            group.definition.refused.join("; ")
        );
        return Some(Finding::new(Reason::DefinitionRefused, message));
    }
    let check = draft.seen.tag_rules.check;
    let invalid = draft
        .spec
        .tags
        .iter()
        .filter_map(|(key, value)| Some(format!("{key:.64?} ({})", check(key, value).err()?)));
    let invalid = first_few(invalid);
    (!invalid.is_empty()).then(|| {
        let message =
            format!("The cloud does not accept these tags: {invalid}. Correct them; all else goes on.");
        Finding::new(Reason::InvalidTags, message)
    })
}

fn redefinition(group: &Group) -> Option<Chore> {
    let fields = &group.definition.mendable;
    (!fields.is_empty()).then(|| Chore {
        action: Action::Redefine,
        summary: format!("update {}", first_few(fields.iter().cloned())),
        change: Change::Redefine,
    })
}

fn valid_tags<'a>(draft: &Draft<'a>) -> impl Iterator<Item = (&'a String, &'a String)> + use<'a> {
    let check = draft.seen.tag_rules.check;
    draft.spec.tags.iter().filter(move |(key, value)| check(key, value).is_ok())
}

/// The tags of a group that we make.
pub(super) fn first_tags(draft: &mut Draft) -> BTreeMap<String, String> {
    let mut tags: BTreeMap<_, _> =
        valid_tags(draft).map(|(key, value)| (key.clone(), value.clone())).collect();
    draft.annotate_list(OWNED_TAGS, &tags.keys().cloned().collect());
    let meta = &draft.pool.metadata;
    let maker = [&meta.namespace, &meta.name].map(|part| part.as_deref().unwrap_or_default()).join("_");
    tags.insert(MAKER_TAG.to_owned(), maker.replace('.', "-").chars().take(LONGEST_MAKER).collect());
    tags
}

fn is_same_key(draft: &Draft, one: &str, other: &str) -> bool {
    one == other || draft.seen.tag_rules.ignores_key_case && one.eq_ignore_ascii_case(other)
}

/// The group's tags that came from the spec, and are no longer in it.
fn dropped_tags(draft: &Draft, group: &Group) -> Vec<String> {
    let owned = draft.pool.annotation_list(OWNED_TAGS);
    let ours = group.tags.keys().filter(|key| owned.iter().any(|owned| is_same_key(draft, key, owned)));
    ours.filter(|key| !draft.spec.tags.keys().any(|wanted| is_same_key(draft, key, wanted)))
        .cloned()
        .collect()
}

fn tagging(draft: &Draft, group: &Group) -> Option<Chore> {
    let has = |key: &str, value: &String| {
        group.tags.iter().any(|it| is_same_key(draft, it.0, key) && it.1 == value)
    };
    let lacking = valid_tags(draft).filter(|(key, value)| !has(key, value));
    let set: BTreeMap<_, _> = lacking.map(|(key, value)| (key.clone(), value.clone())).collect();
    let remove = dropped_tags(draft, group);
    let changes = set
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .chain(remove.iter().map(|key| format!("{key}-")));
    let changes = first_few(changes);
    (!changes.is_empty()).then(|| Chore {
        action: Action::Tag,
        summary: format!("change the tags {changes}"),
        change: Change::Tag { set, remove },
    })
}

/// A deleted pool's load balancers stay until its last machine has been drained.
fn wanted_balancers<'a>(draft: &Draft<'a>, group: &Group) -> Vec<&'a str> {
    let is_empty = || super::shrink::drained(draft, group).count() == group.machines.len();
    if draft.is_deleted() && is_empty() { Vec::new() } else { draft.spec.block.names().load_balancers() }
}

fn balancing(draft: &Draft, group: &Group) -> Option<Chore> {
    let wanted = wanted_balancers(draft, group);
    let owned = draft.pool.annotation_list(OWNED_LOAD_BALANCERS);
    let mut present = group.balancers.iter();
    let lacks = |name: &str| !present.clone().any(|balancer| balancer.name == name && balancer.complete);
    // Attaching goes first, so that a swap never leaves the group with no load balancer.
    if let Some(name) = wanted.iter().find(|name| lacks(name)).filter(|_| !draft.is_deleted()) {
        let (summary, change) = (format!("attach load balancer {name}"), Change::Attach((*name).to_owned()));
        return Some(Chore { action: Action::Attach, summary, change });
    }
    let name = &present.find(|it| owned.contains(&it.name) && !wanted.contains(&it.name.as_str()))?.name;
    let (summary, change) = (format!("detach load balancer {name}"), Change::Detach(name.clone()));
    Some(Chore { action: Action::Detach, summary, change })
}

/// A tag or a load balancer is noted as ours before it is sent, and stays so until it is seen gone.
fn note_ownership(draft: &mut Draft, group: &Group, attaching: Option<String>) {
    let is_quiet = |lane| writes::in_flight(&draft.before, lane).is_none();
    let (tags_quiet, balancers_quiet) = (is_quiet(Lane::Tags), is_quiet(Lane::LoadBalancers));

    let mut tags: BTreeSet<_> =
        valid_tags(draft).map(|(key, _)| key.clone()).chain(dropped_tags(draft, group)).collect();
    let owned = draft.pool.annotation_list(OWNED_TAGS);
    tags.extend(owned.into_iter().filter(|key| !tags_quiet || draft.spec.tags.contains_key(key)));
    draft.annotate_list(OWNED_TAGS, &tags);

    let mut balancers = draft.pool.annotation_list(OWNED_LOAD_BALANCERS);
    balancers
        .retain(|name| !balancers_quiet || group.balancers.iter().any(|balancer| &balancer.name == name));
    balancers.extend(attaching);
    draft.annotate_list(OWNED_LOAD_BALANCERS, &balancers);
}
