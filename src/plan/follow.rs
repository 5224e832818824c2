//! Copies the cloud's count into `spec.replicas`, without starting a war with whoever else writes it.

use super::Notice;
use super::draft::Draft;
use super::owner::Owner;
use crate::api::Author;
use crate::api::annotations::COPIED_REPLICAS;
use crate::model::Group;

/// The most that the schema allows.
const MOST_REPLICAS: u32 = 10_000;

pub(super) fn copy_count(draft: &mut Draft, group: &Group, owner: Option<&Owner>) {
    let count = draft.spec.clamp(group.target).min(MOST_REPLICAS);
    let copies = match (draft.pool.replicas(), owner) {
        (None, _) => true,
        (Some((replicas, Author::Operator)), _) => replicas != count,
        (Some((replicas, author)), Some(Owner::Autoscaler)) => {
            replicas != count && overrules(draft, group, replicas, &author)
        }
        (Some(_), _) => {
            draft.annotate(COPIED_REPLICAS, None);
            false
        }
    };
    if copies {
        draft.plan.edit.replicas = Some(count);
        draft.annotate(COPIED_REPLICAS, Some(count.to_string()));
    }
}

/// Whether to write over a user's number, which differs from the autoscaler's.
fn overrules(draft: &mut Draft, group: &Group, replicas: u32, author: &Author) -> bool {
    let began = draft.before.autoscaler.is_none();
    let moved = draft.before.target_replicas != Some(group.target);
    let first_difference =
        began || draft.pool.was_edited() || moved && draft.before.target_replicas == Some(replicas);
    let Some(autoscaler) = &mut draft.plan.status.autoscaler else { return false };
    let owner = format!("an autoscaler owns the count ({})", autoscaler.evidence);
    match author {
        Author::Applier(manager) => {
            if first_difference {
                let message = format!(
                    "{manager} applies replicas: {replicas}, which has no effect while {owner}. \
                     Remove replicas from that manifest."
                );
                draft.announce(Notice::warning("ReplicasIgnored", message));
            }
            false
        }
        Author::Scale if !began && autoscaler.answered_scale != Some(replicas) => {
            autoscaler.answered_scale = Some(replicas);
            let message = format!("Scaling to {replicas} has no effect while {owner}.");
            draft.announce(Notice::warning("ScaleIgnored", message));
            true
        }
        _ => began || moved,
    }
}
