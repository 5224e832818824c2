//! The Describe actions.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Asg, Caller, Error, Params, Result, asg, at_most, is_callers, name, not_found, view};
use crate::cloud::{Exchange, GroupState};

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 100;

pub(super) fn groups(exchange: &Exchange, caller: &Caller, params: &Params) -> Result<Value> {
    let names = params.list("AutoScalingGroupNames");
    at_most(page_size(params, DEFAULT_PAGE)?.max(DEFAULT_PAGE), "group names", names.len())?;
    names.iter().try_for_each(|name| check_name(name))?;
    let filters = params.structures("Filters");
    let with_instances = params.optional("IncludeInstances")?.unwrap_or(true);
    let mut found = Vec::new();
    for group in exchange.world.readable().filter(|group| is_callers(group, caller) && !is_lost(group)) {
        if (names.is_empty() || names.contains(&name(group).as_str())) && passes(group, &filters)? {
            found.push(group);
        }
    }
    let (groups, next) = page(exchange, params, DEFAULT_PAGE, found)?;
    let groups: Vec<_> = groups.into_iter().map(|group| view::group(group, with_instances)).collect();
    Ok(json!({"AutoScalingGroups": groups, "NextToken": next}))
}

pub(super) fn policies(exchange: &Exchange, caller: &Caller, params: &Params) -> Result<Value> {
    let policies = one_or_all(exchange, caller, params)?.into_iter().flat_map(|group| {
        let enabled = group.knobs.autoscaler.then(|| view::policy(group, "cpu-target", true));
        enabled.into_iter().chain(asg(group).disabled_policy.then(|| view::policy(group, "retired", false)))
    });
    let (policies, next) = page(exchange, params, DEFAULT_PAGE, policies)?;
    Ok(json!({"ScalingPolicies": policies, "NextToken": next}))
}

pub(super) fn scheduled_actions(exchange: &Exchange, caller: &Caller, params: &Params) -> Result<Value> {
    let scheduled = one_or_all(exchange, caller, params)?.into_iter().flat_map(|group| {
        let asg = asg(group);
        let scale_down = asg.capacity_block_ends.filter(|&at| at > Timestamp::now());
        let scale_down = scale_down.map(|at| view::capacity_block_action(group, at));
        scale_down.into_iter().chain(asg.scheduled_action.then(|| view::scheduled_action(group)))
    });
    let (actions, next) = page(exchange, params, DEFAULT_PAGE, scheduled)?;
    Ok(json!({"ScheduledUpdateGroupActions": actions, "NextToken": next}))
}

pub(super) fn activities(exchange: &Exchange, caller: &Caller, params: &Params) -> Result<Value> {
    let ids = params.list("ActivityIds");
    at_most(50, "activity IDs", ids.len())?;
    let groups = one_or_all(exchange, caller, params)?;
    let mut all: Vec<_> =
        groups.iter().flat_map(|group| group.activities.iter().map(move |it| (group, it))).collect();
    all.retain(|(_, activity)| ids.is_empty() || ids.contains(&super::uuid(activity.serial).as_str()));
    all.sort_by_key(|(_, activity)| std::cmp::Reverse(activity.serial));
    let (activities, next) = page(exchange, params, LARGEST_PAGE, all)?;
    let activities: Vec<_> = activities.into_iter().map(|(group, it)| view::activity(group, it)).collect();
    Ok(json!({"Activities": activities, "NextToken": next}))
}

pub(super) fn instance_refreshes(exchange: &Exchange, caller: &Caller, params: &Params) -> Result<Value> {
    let wanted = params
        .get("AutoScalingGroupName")
        .ok_or_else(|| Error::validation("AutoScalingGroupName is required"))?;
    let refresh = |status| json!({"InstanceRefreshId": super::uuid(1), "AutoScalingGroupName": wanted, "Status": status});
    let refreshes =
        one_or_all(exchange, caller, params)?.into_iter().filter_map(|group| asg(group).refresh.map(refresh));
    let (refreshes, next) = page(exchange, params, DEFAULT_PAGE, refreshes)?;
    Ok(json!({"InstanceRefreshes": refreshes, "NextToken": next}))
}

/// The API's pattern for a name is the characters of XML.
fn check_name(name: &str) -> Result<()> {
    if name.chars().all(|it| matches!(it, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)) {
        return Ok(());
    }
    Err(Error::validation(
        "1 validation error detected: Value at 'autoScalingGroupNames' failed to satisfy constraint: \
         Member must satisfy regular expression pattern",
    ))
}

fn is_lost(group: &GroupState) -> bool {
    group.native.get::<Asg>().is_some_and(|asg| asg.lost)
}

pub(super) fn one_or_all<'a>(
    exchange: &'a Exchange,
    caller: &Caller,
    params: &Params,
) -> Result<Vec<&'a GroupState>> {
    let mut groups = exchange.world.readable().filter(|group| is_callers(group, caller));
    match params.get("AutoScalingGroupName") {
        Some(wanted) => {
            Ok(vec![groups.find(|group| name(group) == wanted).ok_or_else(|| not_found(wanted))?])
        }
        None => Ok(groups.collect()),
    }
}

fn passes(group: &GroupState, filters: &[Params]) -> Result<bool> {
    filters.iter().try_fold(true, |passes, filter| {
        let (tags, values) = (view::tags(group), filter.list("Values"));
        let wanted = |text: &String| values.contains(&text.as_str());
        let matches = match filter.get("Name").unwrap_or_default() {
            "tag-key" => tags.keys().any(wanted),
            "tag-value" => tags.values().any(wanted),
            other => {
                let invalid = || Error::validation(format!("Filter name '{other}' is not valid"));
                tags.get(other.strip_prefix("tag:").ok_or_else(invalid)?).is_some_and(wanted)
            }
        };
        Ok(passes && matches)
    })
}

fn page_size(params: &Params, default: usize) -> Result<usize> {
    match params.optional("MaxRecords")?.unwrap_or(default) {
        size @ 1..=LARGEST_PAGE => Ok(size),
        _ => Err(Error::validation(format!("MaxRecords must be between 1 and {LARGEST_PAGE}"))),
    }
}

fn page<T>(
    exchange: &Exchange,
    params: &Params,
    default: usize,
    items: impl IntoIterator<Item = T>,
) -> Result<(Vec<T>, Option<String>)> {
    let page = exchange.page(items, params.get("NextToken"), page_size(params, default)?);
    page.ok_or_else(|| Error::new(400, "InvalidNextToken", "The token is invalid."))
}
