//! The edits to a definition that end no machine, and those that are not made.

use std::sync::Arc;

use crate::api::block::Effect;
use crate::api::{Finding, Reason, Remedy};
use crate::model::{Change, Difference, Group};
use crate::plan::given::Given;
use crate::plan::journal::Order;
use crate::plan::words::first_few;

pub fn next(given: &Given, group: &Arc<Group>) -> Option<Order> {
    let is_harmless =
        |it: &&Difference| matches!(it.effect, Effect::InPlace | Effect::Outdates) && it.refusal.is_none();
    let edits: Vec<_> = group.definition.differences.iter().filter(is_harmless).collect();
    let items: Vec<_> = edits.iter().map(ToString::to_string).collect();
    let change = Change::Redefine(edits.iter().map(|it| it.field).collect());
    let mut order = Order::change(given, group, change, format!("update {}", first_few(items.clone())));
    order.write.items = items;
    (!edits.is_empty()).then_some(order)
}

pub fn is_empty(group: &Group) -> bool {
    group.target == 0 && group.machines.is_empty()
}

/// Whether an edit may make the cloud replace machines, though it is no upgrade.
pub fn may_recreate(given: &Given, group: &Group) -> bool {
    is_empty(group) || given.spec.rollout().outdated == Remedy::Replace
}

/// What is wrong with the definition, whatever the group is like.
pub fn flaw(given: &Given) -> Option<Finding> {
    let names = given.spec.block.names();
    let field = names.table().trespass(names.extra()?)?;
    let message =
        format!("definition.extra may not set {field}. Take that out, and use the spec's own field for it.");
    Some(Finding::new(Reason::DefinitionRefused, message))
}

pub fn refusal(given: &Given, group: &Group) -> Option<Finding> {
    let differences = &group.definition.differences;
    let with =
        |effect| first_few(differences.iter().filter(|it| it.effect == effect).map(ToString::to_string));
    let (fixed, recreating) = (with(Effect::Fixed), with(Effect::Recreates));
    let message = if !fixed.is_empty() {
        format!(
            "The definition changes what is fixed once the group exists: {fixed}. Put the definition back, or \
             create a pool for a new group and delete this one."
        )
    } else if let Some((edit, why)) = differences.iter().find_map(|it| Some((it, it.refusal.as_ref()?))) {
        format!("The definition changes {edit}, which is not sent. {why}")
    } else if !recreating.is_empty() && !may_recreate(given, group) {
        format!(
            "The cloud would replace machines to change {recreating}. Allow that with rollout.outdated: Replace, \
             or put the definition back."
        )
    } else {
        return flaw(given);
    };
    Some(Finding::new(Reason::DefinitionRefused, message + " Scaling goes on meanwhile."))
}
