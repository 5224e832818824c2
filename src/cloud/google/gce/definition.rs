//! Makes an instance group from its definition, tells how the two differ, and mends that.

use reqwest::Method;
use serde_json::{Value, json};

use crate::api::block::gce::{Definition, Gce, TABLE};
use crate::cloud::definition;
use crate::cloud::google::client::{Api, Client};
use crate::cloud::google::link::{self, GLOBAL, Link};
use crate::cloud::google::manager::{MANAGERS, Manager};
use crate::cloud::google::operation::Write;
use crate::cloud::nulls::without_nulls;
use crate::model::{Creation, DefinitionDrift, Export, Fault};

/// Compute Engine appends a hyphen and four characters.
const LONGEST_BASE_NAME: usize = 58;

/// What Compute Engine only reports.
const OUTPUTS: [&str; 14] = [
    "/creationTimestamp",
    "/currentActions",
    "/fingerprint",
    "/id",
    "/instanceGroup",
    "/kind",
    "/region",
    "/selfLink",
    "/status",
    "/zone",
    "/satisfiesPzi",
    "/satisfiesPzs",
    "/updatePolicy/maxSurge/calculated",
    "/updatePolicy/maxUnavailable/calculated",
];

pub fn create(block: &Gce, creation: &Creation) -> Result<Write, Fault> {
    let Gce { project, location, instance_group: name, .. } = block;
    let mut stated = stated(project, definition_in(block)?)?;
    for zone in stated.get_mut("zones").and_then(Value::as_array_mut).into_iter().flatten() {
        *zone = json!({"zone": format!("projects/{project}/zones/{}", definition::text(zone))});
    }
    let mut manager = definition::request(&TABLE, &stated);
    manager["baseInstanceName"] = format!("{name:.LONGEST_BASE_NAME$}").trim_end_matches('-').into();
    manager["targetSize"] = creation.target.into();
    definition::set(&mut manager, ["allInstancesConfig", "properties", "labels"], json!(creation.tags));
    // Redistribution would delete machines with no drain.
    if !link::is_zone(location) && manager["updatePolicy"]["instanceRedistributionType"].is_null() {
        definition::set(&mut manager, ["updatePolicy", "instanceRedistributionType"], "NONE".into());
    }
    Ok(Write::insert("instanceGroupManagers.insert", &Link::new(project, location, MANAGERS, name), manager))
}

/// One request at a time, since each changes the group's fingerprint.
pub fn redefine(block: &Gce, manager: &Manager, fields: &[&str]) -> Result<Write, Fault> {
    let (mut stated, link) = (stated(&block.project, definition_in(block)?)?, &manager.link);
    // A patch replaces the whole list. With no delay, machines that are still booting would be made again.
    if let Some(policy) =
        stated.pointer_mut("/autoHealingPolicies/0").filter(|it| it["initialDelaySec"].is_null())
    {
        policy["initialDelaySec"] = manager.auto_healing_policies[0]["initialDelaySec"].clone();
        *policy = without_nulls(policy.take());
    }
    let only = |field: &str| json!({field: stated[field]});
    Ok(if fields.contains(&"instanceTemplate") {
        Write::method("instanceGroupManagers.setInstanceTemplate", link).body(only("instanceTemplate"))
    } else if fields.contains(&"namedPorts") {
        let group = Link::new(&link.project, &link.location, "instanceGroups", &link.name);
        Write::method("instanceGroups.setNamedPorts", &group).body(only("namedPorts"))
    } else {
        let mut patch = json!({"fingerprint": manager.fingerprint});
        definition::write(&TABLE, &stated, |field| fields.contains(&field), &mut patch);
        // A patch takes an empty list for none, and an empty policy for no healing.
        patch
            .get_mut("autoHealingPolicies")
            .filter(|it| **it == json!([]))
            .into_iter()
            .for_each(|it| *it = json!([{}]));
        Write::new("instanceGroupManagers.patch", Api::Compute, &link.location, Method::PATCH, &link.path())
            .body(patch)
    })
}

/// With each name as a whole path.
fn stated(project: &str, wanted: &Definition) -> Result<Value, Fault> {
    let mut stated = json!(wanted);
    stated["instanceTemplate"] = json!(resolve(project, "instanceTemplates", &wanted.instance_template)?);
    for (index, policy) in wanted.auto_healing_policies.iter().flatten().enumerate() {
        stated["autoHealingPolicies"][index]["healthCheck"] =
            json!(resolve(project, "healthChecks", &policy.health_check)?);
    }
    Ok(stated)
}

fn actual(project: &str, manager: &Manager) -> Value {
    // Google may give a project by its number, which cannot be compared with an ID.
    let by_id = |link: &Link| {
        let mut link = link.clone();
        if link.project.bytes().all(|byte| byte.is_ascii_digit()) {
            project.clone_into(&mut link.project);
        }
        link
    };
    let policies = manager.auto_healing_policies.as_array().into_iter().flatten().filter_map(|policy| {
        let check = by_id(&Link::parse(policy["healthCheck"].as_str()?).ok()?);
        Some(json!({"healthCheck": check, "initialDelaySec": policy["initialDelaySec"]}))
    });
    json!({
        "instanceTemplate": manager.templates().first().copied().map(by_id),
        "autoHealingPolicies": Value::from_iter(policies),
        "targetShape": manager.distribution_policy["targetShape"],
        "namedPorts": manager.named_ports,
        "zones": manager.zones(),
    })
}

pub fn drift(project: &str, wanted: &Definition, manager: &Manager) -> Result<DefinitionDrift, Fault> {
    let mut drift = definition::compare(&TABLE, &stated(project, wanted)?, &actual(project, manager));
    let (template, present) =
        (resolve(project, "instanceTemplates", &wanted.instance_template)?, manager.templates());
    drift.differences.retain(|it| {
        it.field != "instanceTemplate" || !present.first().is_some_and(|it| it.is_same(&template))
    });
    if let Some(edit) = drift.of_mut("instanceTemplate") {
        (edit.from, edit.to) =
            (present.first().map_or("none", |it| &it.name).to_owned(), wanted.instance_template.clone());
        edit.refusal = match manager.update_policy.r#type.as_str() {
            "PROACTIVE" => Some(
                "The group's update policy is PROACTIVE, so Compute Engine would replace its machines."
                    .into(),
            ),
            _ => (present.len() > 1).then(|| "The group runs a canary.".into()),
        };
    }
    if let Some(edit) =
        drift.of_mut("targetShape").filter(|_| manager.update_policy.instance_redistribution_type != "NONE")
    {
        edit.refusal = Some("Set the group's instanceRedistributionType to NONE first.".into());
    }
    Ok(drift)
}

pub async fn export(client: &Client, manager: &Manager) -> Result<Option<Box<Export>>, Fault> {
    let whole: Value =
        client.send("instanceGroupManagers.get", client.get(Api::Compute, &manager.link.path())).await?;
    let mut actual = actual(&client.project, manager);
    actual["extra"] = definition::rest(&TABLE, &whole, &OUTPUTS);
    if link::is_zone(&manager.link.location) {
        (actual["zones"], actual["targetShape"]) = (Value::Null, Value::Null);
    }
    let left_out = definition::in_use([
        ("autoscaler", manager.status.autoscaler.is_some()),
        ("targetPools", !manager.target_pools.is_empty()),
        ("versions", manager.templates().len() > 1),
        ("targetStoppedSize", whole["targetStoppedSize"].as_u64() > Some(0)),
        ("targetSuspendedSize", whole["targetSuspendedSize"].as_u64() > Some(0)),
    ]);
    Ok(definition::export::<Definition>(&TABLE, actual, left_out))
}

fn definition_in(block: &Gce) -> Result<&Definition, Fault> {
    block.definition.as_deref().ok_or_else(Fault::no_definition)
}

fn resolve(project: &str, collection: &str, name: &str) -> Result<Link, Fault> {
    match name {
        path if path.starts_with("projects/") => Link::parse(path),
        path if path.contains('/') => Link::parse(&format!("projects/{project}/{path}")),
        name => Ok(Link::new(project, GLOBAL, collection, name)),
    }
}
