//! The tags of groups.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{BATCH, Error, Request, Result, check_open, find, id, in_scope, scaling, scaling_mut};
use crate::cloud::{Exchange, GroupState, World};
use crate::fronts::alibaba::paging;
use crate::fronts::alibaba::rpc::{Params, among};

const QUOTA: usize = 50;
const RESOURCES: usize = 50;

pub(super) struct Tag {
    key: String,
    value: String,
    propagate: bool,
}

pub(super) fn parse(params: &Params) -> Result<Vec<Tag>> {
    let plain = |text: &str| {
        text.chars().count() <= 128
            && !text.starts_with("acs:")
            && !text.contains("http://")
            && !text.contains("https://")
    };
    let tag = |params: &Params| {
        let (key, value) = (params.get("Key").unwrap_or_default(), params.get("Value").unwrap_or_default());
        if key.is_empty() || key.starts_with("aliyun") || !plain(key) {
            return Err(Error::new(
                400,
                "InvalidTagKey.Malformed",
                format!("The key \"{key}\" is not valid."),
            ));
        }
        if !plain(value) {
            let message = format!("The value of \"{key}\" is not valid.");
            return Err(Error::new(400, "InvalidTagValue.Malformed", message));
        }
        let propagate = params.optional("Propagate")?.unwrap_or(false);
        Ok(Tag { key: key.to_owned(), value: value.to_owned(), propagate })
    };
    params.structures("Tags", BATCH)?.iter().map(tag).collect()
}

pub(super) fn put(group: &mut GroupState, tags: &[Tag]) {
    for tag in tags {
        group.tags.insert(tag.key.clone(), tag.value.clone());
        let propagated = &mut scaling_mut(group).propagated;
        propagated.remove(&tag.key);
        propagated.extend(tag.propagate.then(|| tag.key.clone()));
    }
}

/// Whether a tag meets one member of a `Tags` filter.
pub(super) fn meets(filter: &Params, (key, value): (&String, &String)) -> bool {
    filter.allows("Key", key) && filter.allows("Value", value)
}

pub(super) fn view(group: &GroupState, (key, value): (&String, &String)) -> Value {
    json!({"TagKey": key, "TagValue": value, "Propagate": scaling(group).propagated.contains(key)})
}

pub(super) fn tag(world: &mut World, request: &Request) -> Result<Value> {
    let tags = parse(request.params)?;
    if tags.is_empty() {
        return Err(Error::missing("Tags"));
    }
    let ids = open_groups(world, request)?;
    for id in &ids {
        let group = find(world, request, id)?;
        let keys: BTreeSet<_> = group.tags.keys().chain(tags.iter().map(|tag| &tag.key)).collect();
        if keys.len() > scaling(group).variant.tag_quota.unwrap_or(QUOTA) {
            return Err(Error::new(400, "NumberExceed.Tags", "The scaling group would have too many tags."));
        }
    }
    for id in ids {
        put(find(world, request, id)?, &tags);
    }
    Ok(json!({}))
}

pub(super) fn untag(world: &mut World, request: &Request) -> Result<Value> {
    let keys = request.params.list("TagKeys", BATCH)?;
    let all = keys.is_empty() && request.params.optional("All")?.unwrap_or(false);
    for id in open_groups(world, request)? {
        let group = find(world, request, id)?;
        let stays = |key: &String| !all && !keys.contains(&key.as_str());
        group.tags.retain(|key, _| stays(key));
        scaling_mut(group).propagated.retain(stays);
    }
    Ok(json!({}))
}

pub(super) fn list(exchange: &Exchange, request: &Request) -> Result<Value> {
    check_type(request)?;
    let ids = request.params.list("ResourceIds", RESOURCES)?;
    let filters = request.params.structures("Tags", BATCH)?;
    if ids.is_empty() && filters.is_empty() {
        return Err(Error::missing("ResourceIds"));
    }
    let mut views = Vec::new();
    for group in in_scope(exchange, request)?.into_iter().filter(|group| among(&ids, &id(group))) {
        for tag in
            group.tags.iter().filter(|&tag| filters.is_empty() || filters.iter().any(|it| meets(it, tag)))
        {
            let mut view = view(group, tag);
            view["ResourceId"] = id(group).into();
            view["ResourceType"] = "ALIYUN::ESS::SCALINGGROUP".into();
            views.push(view);
        }
    }
    paging::by_token(exchange, request.params, 50, &["TagResources"], views)
}

/// The IDs of the groups that a write names, if each of them takes writes.
fn open_groups<'a>(world: &mut World, request: &'a Request) -> Result<Vec<&'a str>> {
    request.region()?;
    check_type(request)?;
    let ids = request.params.required_list("ResourceIds", RESOURCES)?;
    ids.iter().try_for_each(|id| check_open(find(world, request, id)?))?;
    Ok(ids)
}

fn check_type(request: &Request) -> Result<()> {
    match request.params.text("ResourceType")? {
        "scalinggroup" => Ok(()),
        other => Err(Error::not_found("InvalidResourceType.NotFound", other)),
    }
}
