//! Makes an instance group from its definition, and tells how the two differ.

use std::collections::BTreeSet;

use serde_json::json;

use crate::api::block::gce::{Definition, Gce};
use crate::cloud::google::link::{self, GLOBAL, Link};
use crate::cloud::google::manager::{MANAGERS, Manager};
use crate::cloud::google::nulls::without_nulls;
use crate::cloud::google::operation::Write;
use crate::model::{Creation, DefinitionDrift, Fault};

/// Compute Engine appends a hyphen and four characters.
const LONGEST_BASE_NAME: usize = 58;

pub fn create(block: &Gce, creation: &Creation) -> Result<Write, Fault> {
    let Gce { project, location, instance_group: name, .. } = block;
    let definition = definition_in(block)?;
    let zones = definition.zones.as_ref().map(|zones| {
        let zones = zones.iter().map(|zone| json!({"zone": format!("projects/{project}/zones/{zone}")}));
        json!({"zones": zones.collect::<Vec<_>>()})
    });
    // Redistribution would delete machines with no drain.
    let policy = (!link::is_zone(location)).then(|| json!({"instanceRedistributionType": "NONE"}));
    let manager = without_nulls(json!({
        "baseInstanceName": format!("{name:.LONGEST_BASE_NAME$}").trim_end_matches('-'),
        "instanceTemplate": template(project, definition)?,
        "targetSize": creation.target,
        "distributionPolicy": zones,
        "updatePolicy": policy,
        "allInstancesConfig": {"properties": {"labels": creation.tags}},
    }));
    Ok(Write::insert("instanceGroupManagers.insert", &Link::new(project, location, MANAGERS, name), manager))
}

pub fn redefine(block: &Gce, manager: &Manager) -> Result<Write, Fault> {
    let body = json!({"instanceTemplate": template(&block.project, definition_in(block)?)?});
    Ok(Write::method("instanceGroupManagers.setInstanceTemplate", &manager.link).body(body))
}

pub fn drift(project: &str, definition: &Definition, manager: &Manager) -> Result<DefinitionDrift, Fault> {
    let wanted = template(project, definition)?;
    let mut drift = DefinitionDrift::default();

    let templates = manager.templates();
    if !templates.first().is_some_and(|actual| actual.is_same(&wanted)) {
        let actual = templates.first().map_or("none", |link| &link.name);
        let edit = format!("instanceTemplate from {actual} to {}", definition.instance_template);
        if manager.update_policy.r#type == "PROACTIVE" {
            drift.refused.push(format!("{edit}, while the group's update policy is PROACTIVE"));
        } else if templates.len() > 1 {
            drift.refused.push(format!("{edit}, while the group runs a canary"));
        } else {
            (drift.mendable, drift.outdates) = (vec![edit], true);
        }
    }
    let zones = definition.zones.as_ref().map(|it| it.iter().map(String::as_str).collect::<BTreeSet<_>>());
    if let Some(wanted) = zones.filter(|wanted| *wanted != manager.zones()) {
        drift
            .refused
            .push(format!("zones are {:?} in the cloud and {wanted:?} in the spec", manager.zones()));
    }
    Ok(drift)
}

fn definition_in(block: &Gce) -> Result<&Definition, Fault> {
    block.definition.as_ref().ok_or_else(Fault::no_definition)
}

fn template(project: &str, definition: &Definition) -> Result<Link, Fault> {
    match definition.instance_template.as_str() {
        path if path.starts_with("projects/") => Link::parse(path),
        path if path.contains('/') => Link::parse(&format!("projects/{project}/{path}")),
        name => Ok(Link::new(project, GLOBAL, "instanceTemplates", name)),
    }
}
