//! The target and the bounds. A bound that is in the way is borrowed, and put back as far as the count allows.

use std::sync::Arc;

use super::Sizing;
use crate::api::annotations::BORROWED;
use crate::api::{Stage, Write};
use crate::model::{Change, Group, Resize};
use crate::plan::count::{Borrowed, Count, Debt, Surge, difference};

use crate::plan::given::Given;
use crate::plan::journal::{Journal, Order};
use crate::plan::output::Notice;
use crate::plan::roster::Roster;
use crate::plan::words::machines;

pub fn next(
    given: &Given,
    group: &Arc<Group>,
    count: &Count,
    journal: &Journal,
    roster: &Roster,
) -> Option<Sizing> {
    let goal = &count.goal;
    let drained = roster.open().filter(|it| it.stage == Stage::Removing && it.cause.is_rolled());
    // Where only the minimum brings machines up, one that the cloud will not remove must not keep that low.
    let needs_minimum = goal.aim() > group.target && !group.limits.accepts_target;
    let drained = drained.map(|it| u32::from(!(needs_minimum && journal.was_refused(&it.key)))).sum();
    let Resize { target, min, max, .. } =
        Some(values(group, count, drained)).filter(|it| *it != Resize::default())?;
    let zones = if target > Some(group.target) { count.surge_zones.clone() } else { Vec::new() };
    let resize = Resize { target, min, max, zones };
    let surge = surge(given, group, count, &resize);
    let values = [("target", target), ("minimum", min), ("maximum", max)];
    let values: Vec<_> =
        values.iter().filter_map(|(name, value)| Some(format!("the {name} to {}", (*value)?))).collect();
    let mut order =
        Order::change(given, group, Change::Resize(resize), format!("set {}", values.join(" and ")));
    order.write = Write { from: Some(group.target), target, min, max, ..order.write };

    // A debt that cannot be noted would never be paid.
    let is_unnoted = |owed: &Borrowed| {
        given.seen.edit_refusal.is_some() && owed.annotation().as_deref() != given.pool.annotation(BORROWED)
    };
    let Some(bounds) = group.bounds else {
        let may_go = count.borrowed.count.is_none() || !is_unnoted(&count.borrowed);
        return Some(if may_go { Sizing { surge, ..order.into() } } else { Sizing::default() });
    };

    let (spec, owed) = (given.spec, &count.borrowed);
    let for_rollout = goal.surge > 0 || goal.offset != 0 || drained > 0;
    let debt = |debt: &Option<Debt>, stated, now, sent: Option<u32>| {
        sent.map_or(debt.clone(), |sent| Debt::after(debt.as_ref(), given, stated, (now, sent), for_rollout))
    };
    let borrowed = Borrowed {
        min: debt(&owed.min, spec.min_replicas, bounds.min, min),
        max: debt(&owed.max, spec.max_replicas, bounds.max, max),
        ..owed.clone()
    };
    if is_unnoted(&borrowed) {
        return Some(Sizing::default());
    }
    let max = max.filter(|&max| {
        spec.max_replicas != Some(max) && borrowed.max.as_ref().is_some_and(|debt| max > debt.was)
    });
    let min = min.filter(|&min| borrowed.min.as_ref().is_some_and(|debt| min < debt.was));
    let room_for = if for_rollout { "a rollout".to_owned() } else { machines(goal.count) };
    let widened =
        [("minimum", min.filter(|&min| min < bounds.min)), ("maximum", max.filter(|&max| max > bounds.max))];
    let widened = widened.into_iter().filter(|_| for_rollout || given.schedule.is_none());
    order.notices.extend(widened.filter_map(|(name, sent)| {
        let message = format!("Moved the cloud's {name} to {}, to allow {room_for}.", sent?);
        Some(Notice::normal("BoundsWidened", message))
    }));
    Some(Sizing { borrowed: Some(borrowed), surge, ..order.into() })
}

fn surge(
    given: &Given,
    group: &Group,
    Count { goal, borrowed, .. }: &Count,
    resize: &Resize,
) -> Option<Surge> {
    let target = resize.target.or(resize.min.filter(|&min| min > group.target))?;
    let most = if target > group.target { goal.surge.cast_signed() } else { goal.offset };
    let offset = difference(target, goal.count).min(most);
    Surge::before_write(borrowed.surge.clone(), given, (goal.offset, group.target), (offset, target))
}

/// `drained` is how many machines a rollout is about to remove.
fn values(group: &Group, Count { goal, retarget, borrowed, .. }: &Count, drained: u32) -> Resize {
    let target = retarget.or((goal.aim() > group.target).then_some(goal.aim()));
    let target = target.filter(|_| group.limits.accepts_target);
    let Some(bounds) = group.bounds else { return Resize { target, ..Resize::default() } };
    let (after, is_shrinking) = (target.unwrap_or(group.target), goal.level() < group.target);
    // A bound goes back only once no shrink needs it, and never so far that it would move the target.
    let was = |debt: &Option<Debt>| debt.as_ref().map(|debt| debt.was).filter(|_| !is_shrinking);

    let ceiling = if is_shrinking { Some(goal.count) } else { goal.max };
    let min = goal.min.unwrap_or_else(|| {
        was(&borrowed.min).map_or(bounds.min, |was| was.min(after)).min(ceiling.unwrap_or(u32::MAX))
    });
    let is_held_up = goal.surges_by_minimum(group) && !is_shrinking && (goal.surge > 0 || goal.offset < 0);
    let min = if is_held_up { min.max(goal.aim()) } else { min };
    let min = if drained > 0 {
        min.min(after.saturating_sub(drained).max(group.limits.lowest_target()))
    } else {
        min
    };
    let max = match goal.max.or(was(&borrowed.max)) {
        // A maximum below the target would have the cloud pick machines. It follows the removals down.
        Some(max) => max.max(after).max(min).max(group.limits.lowest_max),
        None => bounds.max.max(target.unwrap_or(0)).max(min),
    };
    Resize {
        target,
        min: (min != bounds.min).then_some(min),
        max: (max != bounds.max).then_some(max),
        zones: Vec::new(),
    }
}
