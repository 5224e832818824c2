//! EKS's operations.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::node_group::{self, Definition, Edit, NodeGroup, Update};
use super::{Error, Request, Result, invalid, upgrade};
use crate::cloud::{Exchange, GroupKey, GroupState, World, serial};
use crate::fronts::Kind;
use crate::fronts::aws::autoscaling;
use crate::fronts::aws::id::uuid;

pub(super) fn list_clusters(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    page(exchange, request, "clusters", clusters(exchange.world, request))
}

pub(super) fn list(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let here = key(exchange.world, request, "")?;
    let keys = exchange.world.readable().map(|group| &group.key);
    let keys = keys
        .filter(|key| key.kind == Kind::Eks && request.caller.reaches(key) && key.cluster == here.cluster);
    page(exchange, request, "nodegroups", keys.map(|key| &key.name))
}

pub(super) fn describe(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    Ok(node_group::view(readable(exchange.world, request)?))
}

pub(super) fn list_updates(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let updates = node_group::state(readable(exchange.world, request)?).updates;
    page(exchange, request, "updateIds", updates.iter().map(|update| &update.id))
}

pub(super) fn describe_update(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let id = request.param("updateId").unwrap_or_default();
    let updates = node_group::state(readable(exchange.world, request)?).updates;
    let update = updates.iter().find(|update| update.id == id).ok_or_else(|| not_found("update", id))?;
    Ok(json!({"update": update.view()}))
}

pub(super) fn update(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let edit: Edit = request.body()?;
    let group = writable(exchange.world, request)?;
    let token = &edit.client_request_token;
    let earlier = node_group::state(group).updates;
    if let Some(update) = earlier.iter().find(|it| token.is_some() && it.edit.client_request_token == *token)
    {
        return Ok(json!({"update": update.view()}));
    }
    check_idle(group)?;
    edit.scaling_config.over(node_group::sizes(group))?;
    let due = Some(Instant::now() + group.boot_time / 2);
    let error = node_group::state(group).update_error;
    let update =
        Update { id: uuid(serial()), edit, created: Timestamp::now(), due, error, ..Update::default() };
    let answer = json!({"update": update.view()});
    group.native.get_or_insert_default::<NodeGroup>().updates.push(update);
    Ok(answer)
}

pub(super) fn check_idle(group: &GroupState) -> Result<()> {
    if group.knobs.busy || !["ACTIVE", "DEGRADED"].contains(&node_group::status(group)) {
        return Err(in_use("Nodegroup cannot be updated as it is currently not in Active State"));
    }
    Ok(())
}

pub(super) fn create(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let mut definition: Definition = request.body()?;
    let control_plane = upgrade::control_plane(exchange.world, request);
    if definition.version.get_or_insert_with(|| control_plane.to_owned()) != control_plane {
        return Err(invalid("The version must be that of the cluster"));
    }
    if definition.launch_template.is_some() && definition.disk_size.is_some() {
        return Err(invalid("Disk size must be specified within the launch template."));
    }
    if definition.nodegroup_name.is_empty()
        || definition.node_role.is_empty()
        || definition.subnets.is_empty()
    {
        return Err(invalid("nodegroupName, nodeRole and subnets are required"));
    }
    definition.check_architecture()?;
    let (desired, min, max) = definition.scaling_config.over((2, 1, 2))?;
    check_tags(&definition.tags)?;
    let key = key(exchange.world, request, &definition.nodegroup_name)?;
    let group = exchange.world.entry(key);
    if group.exists() {
        let token = node_group::state(group).definition.and_then(|it| it.client_request_token);
        if token.is_none() || token != definition.client_request_token {
            return Err(in_use(&format!("NodeGroup already exists with name {}", group.key.name)));
        }
    } else {
        group.set_zones(autoscaling::zones_of_subnets(
            &request.caller.region,
            definition.subnets.iter().map(String::as_str),
        ));
        group.upgrade.version = Some(format!("{control_plane}.3"));
        group.create(desired, min, max);
        group.tags = definition.tags.clone();
        group.native.get_or_insert_default::<NodeGroup>().definition = Some(definition);
    }
    Ok(node_group::view(group))
}

pub(super) fn delete(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let group = writable(exchange.world, request)?;
    if group.knobs.busy || node_group::status(group) == "UPDATING" {
        return Err(in_use("Nodegroup has an update in progress"));
    }
    if group.knobs.deletion_protection {
        return Err(invalid("The Auto Scaling group of this node group has deletion protection enabled."));
    }
    group.delete();
    Ok(node_group::view(group))
}

pub(super) fn tag(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    #[derive(Deserialize)]
    struct Body {
        tags: BTreeMap<String, String>,
    }
    let group = tagged(exchange.world, request)?;
    let mut tags = group.tags.clone();
    tags.extend(request.body::<Body>()?.tags);
    check_tags(&tags)?;
    group.tags = tags;
    Ok(json!({}))
}

pub(super) fn untag(exchange: &mut Exchange, request: &Request) -> Result<Value> {
    let group = tagged(exchange.world, request)?;
    group.tags.retain(|key, _| !request.params.iter().any(|(name, value)| name == "tagKeys" && value == key));
    Ok(json!({}))
}

fn check_tags(tags: &BTreeMap<String, String>) -> Result<()> {
    let is_valid = |(key, value): (&String, &String)| {
        !key.starts_with("aws:") && (1..=128).contains(&key.chars().count()) && value.chars().count() <= 256
    };
    if tags.len() > 50 || !tags.iter().all(is_valid) {
        return Err(Error::new(400, "BadRequestException", "The tags are not valid, or more than 50"));
    }
    Ok(())
}

fn clusters<'a>(world: &'a World, request: &Request) -> BTreeSet<&'a str> {
    let keys = world.groups.keys().filter(|key| key.kind == Kind::Eks && request.caller.reaches(key));
    keys.filter_map(|key| key.cluster.as_deref()).collect()
}

/// Where a node group of this name would be, if the request's cluster exists.
pub(super) fn key(world: &World, request: &Request, name: &str) -> Result<GroupKey> {
    let cluster = request.param("cluster").unwrap_or_default();
    if !clusters(world, request).contains(cluster) {
        return Err(not_found("cluster", cluster));
    }
    let (account, region) = (request.caller.account.clone(), request.caller.region.clone());
    Ok(GroupKey {
        kind: Kind::Eks,
        account,
        region,
        cluster: Some(cluster.to_owned()),
        name: name.to_owned(),
    })
}

fn readable<'a>(world: &'a World, request: &Request) -> Result<&'a GroupState> {
    let key = key(world, request, request.param("nodegroupName").unwrap_or_default())?;
    world.readable().find(|group| group.key == key).ok_or_else(|| not_found("node group", &key.name))
}

pub(super) fn writable<'a>(world: &'a mut World, request: &Request) -> Result<&'a mut GroupState> {
    let key = key(world, request, request.param("nodegroupName").unwrap_or_default())?;
    world.writable().find(|group| group.key == key).ok_or_else(|| not_found("node group", &key.name))
}

fn tagged<'a>(world: &'a mut World, request: &Request) -> Result<&'a mut GroupState> {
    let arn = request.param("resourceArn").unwrap_or_default();
    let group =
        world.writable().find(|group| request.caller.reaches(&group.key) && node_group::arn(group) == arn);
    group.ok_or_else(|| Error::new(404, "NotFoundException", format!("No resource found for {arn}")))
}

fn page(
    exchange: &Exchange,
    request: &Request,
    field: &str,
    items: impl IntoIterator<Item = impl Serialize>,
) -> Result<Value> {
    let Ok(limit @ 1..=100) = request.param("maxResults").unwrap_or("100").parse() else {
        return Err(invalid("maxResults must be between 1 and 100"));
    };
    let page = exchange.page(items, request.param("nextToken"), limit);
    let (items, next) = page.ok_or_else(|| invalid("The nextToken is not valid"))?;
    Ok(json!({field: items, "nextToken": next}))
}

fn not_found(what: &str, name: &str) -> Error {
    Error::new(404, "ResourceNotFoundException", format!("No {what} found for name: {name}."))
}

fn in_use(message: &str) -> Error {
    Error::new(409, "ResourceInUseException", message)
}
