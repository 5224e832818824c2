//! A managed instance group: a `gce` pool's whole group, and one zone of a `gke` pool's.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use reqwest::Method;
use reqwest::header::CONTENT_LENGTH;
use serde::Deserialize;
use serde_json::{Value, json};

use super::catalogue;
use super::client::{Api, Client, name_filters};
use super::error::Expected;
use super::instance::{Instance, Version};
use super::link::{self, Link};
use super::operation::Write;
use crate::cloud::Depth;
use crate::cloud::call::all_pages;
use crate::model::{Fault, FaultKind, Group, Limits, Machine};

pub const MANAGERS: &str = "instanceGroupManagers";
const INSTANCES_PER_CALL: usize = 1000;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manager {
    #[serde(rename = "selfLink")]
    pub link: Link,
    pub target_size: u32,
    pub fingerprint: Option<String>,
    instance_template: Option<Link>,
    #[serde(default)]
    versions: Vec<Version>,
    #[serde(default)]
    pub target_pools: Vec<Link>,
    #[serde(default)]
    pub update_policy: UpdatePolicy,
    #[serde(default)]
    pub status: Status,
    #[serde(default)]
    pub distribution_policy: Value,
    #[serde(default)]
    pub auto_healing_policies: Value,
    #[serde(default)]
    pub named_ports: Value,
    #[serde(default)]
    instance_lifecycle_policy: Value,
    #[serde(default)]
    all_instances_config: Value,
    #[serde(default)]
    instance_flexibility_policy: Value,
    /// Empty until [`Manager::with_instances`].
    #[serde(skip)]
    pub instances: Vec<Instance>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdatePolicy {
    pub r#type: String,
    pub minimal_action: String,
    pub instance_redistribution_type: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub autoscaler: Option<Link>,
    #[serde(default)]
    version_target: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InstancePage {
    #[serde(default)]
    managed_instances: Vec<Instance>,
    next_page_token: Option<String>,
}

/// Those of the named groups that exist in one zone or region.
pub async fn list(
    client: &Client,
    location: &str,
    names: BTreeSet<&str>,
    depth: Depth,
) -> Result<Vec<Manager>, Fault> {
    let path = &link::path(&client.project, location, MANAGERS);
    let batches = name_filters(names).into_iter().map(|filter| async move {
        client.pace(depth).await;
        client.list::<Manager>("instanceGroupManagers.list", path, &[("filter", &filter)]).await
    });
    Ok(try_join_all(batches.collect::<Vec<_>>()).await?.concat())
}

/// What a group has from the instance groups that it is made of.
pub fn group(project: &str, managers: &[Manager]) -> Group {
    let instances = || managers.iter().flat_map(|manager| &manager.instances);
    let mut machines: Vec<_> = managers.iter().flat_map(Manager::machines).collect();
    machines.sort_by(|one, other| one.provider_id.cmp(&other.provider_id));
    machines.dedup_by(|one, other| one.provider_id == other.provider_id);
    let sources: BTreeSet<_> = managers.iter().flat_map(Manager::sources).collect();
    let alias = |Link { project, location, name, .. }: &Link| {
        format!("/{}", Link::new(project, location, "instanceGroups", name))
    };
    Group {
        account: project.to_owned(),
        ids: managers
            .iter()
            .map(|it| format!("gce/{project}/{}/{}", it.link.location, it.link.name))
            .collect(),
        autoscaler_aliases: managers.iter().map(|manager| alias(&manager.link)).collect(),
        target: managers.iter().fold(0, |total, manager| total.saturating_add(manager.target_size)),
        machines,
        limits: Limits { removal_batch: INSTANCES_PER_CALL, ..Limits::default() },
        launch_failure: instances()
            .filter(|it| it.is_empty_place())
            .filter_map(Instance::failure)
            .min()
            .map(Into::into),
        template: (!sources.is_empty()).then(|| Vec::from_iter(sources).join(", ")),
        machine_type: managers.first().and_then(Manager::machine_type),
        ..Group::default()
    }
}

impl Manager {
    pub async fn with_instances(&self, client: &Client, depth: Depth) -> Result<Self, Fault> {
        let path = &[self.link.path(), vec!["listManagedInstances"]].concat();
        let instances = all_pages(|token: Option<String>| async move {
            client.pace(depth).await;
            let request = client.request(Api::Compute, Method::POST, path).header(CONTENT_LENGTH, 0);
            let (call, request) =
                ("instanceGroupManagers.listManagedInstances", request.query(&[("pageToken", token)]));
            let page: Option<InstancePage> = client.send_expecting(call, request, Expected::NotFound).await?;
            let page = page.ok_or_else(|| Fault::new(FaultKind::Busy, "the group went while it was read"))?;
            Ok((page.managed_instances, page.next_page_token))
        });
        Ok(Self { instances: instances.await?, ..self.clone() })
    }

    /// The templates for new machines. There are two while the group runs a canary.
    pub fn templates(&self) -> Vec<&Link> {
        let versioned: Vec<_> = self.versions.iter().filter_map(|it| it.instance_template.as_ref()).collect();
        if versioned.is_empty() { Vec::from_iter(&self.instance_template) } else { versioned }
    }

    /// The machine types that its flexibility policy puts in place of the template's.
    fn offered_types(&self) -> BTreeSet<&str> {
        let selections = self.instance_flexibility_policy["instanceSelections"].as_object();
        let lists = selections.into_iter().flatten().filter_map(|(_, it)| it["machineTypes"].as_array());
        lists.flatten().filter_map(Value::as_str).collect()
    }

    /// Names all that new machines may be made from.
    fn sources(&self) -> impl Iterator<Item = String> {
        let templates = self.templates().into_iter().map(Link::to_string);
        templates.chain(self.offered_types().into_iter().map(str::to_owned))
    }

    fn machines(&self) -> impl Iterator<Item = Machine> {
        let (templates, types) = (self.templates(), self.offered_types());
        self.instances.iter().filter_map(move |instance| {
            let is_retired =
                |own: &Link| !templates.is_empty() && !templates.iter().any(|it| it.is_same(own));
            let outdated = instance.template().is_some_and(is_retired)
                || instance.chosen_type().is_some_and(|own| !types.is_empty() && !types.contains(own));
            Some(Machine { outdated, ..instance.machine()? })
        })
    }

    pub fn has_machines_to_update(&self) -> bool {
        self.status.version_target["isReached"] == false
    }

    /// The settings under which Compute Engine recreates running machines.
    pub fn undrained(&self) -> BTreeSet<String> {
        let policy = &self.instance_lifecycle_policy;
        let on_failure = policy["onFailedHealthCheck"].as_str().filter(|&it| it != "DEFAULT_ACTION");
        let repairs = on_failure.or(policy["defaultActionOnFailure"].as_str()) != Some("DO_NOTHING");
        let settings = [
            (repairs
                && self.auto_healing_policies[0]["healthCheck"].as_str().is_some_and(|it| !it.is_empty()))
            .then_some("Autohealing is on, so Compute Engine recreates machines that fail its health check."),
            (self.update_policy.r#type == "PROACTIVE").then_some(
                "The update policy is PROACTIVE, so a new template replaces machines with no drain.",
            ),
        ];
        settings.into_iter().flatten().map(str::to_owned).collect()
    }

    pub fn zones(&self) -> BTreeSet<&str> {
        let Some(zones) = self.distribution_policy["zones"].as_array() else {
            return [self.link.location.as_str()].into();
        };
        zones.iter().filter_map(|zone| zone["zone"].as_str()?.rsplit('/').next()).collect()
    }

    pub fn labels(&self) -> BTreeMap<String, String> {
        BTreeMap::deserialize(&self.all_instances_config["properties"]["labels"]).unwrap_or_default()
    }

    /// How many places of its target are filled.
    pub fn filled(&self) -> u32 {
        self.instances.iter().filter_map(Instance::machine).map(|it| u32::from(it.counts())).sum()
    }

    fn machine_type(&self) -> Option<String> {
        let template = self.templates().first().copied().filter(|_| self.offered_types().is_empty());
        Some(catalogue::key(self.zones().first()?, template?))
    }

    /// Empty places are given up by name where they have one: by number, a regional group would even out
    /// its zones, and could pick a machine that runs.
    pub fn resize(&self, size: u32) -> Option<Write> {
        let surplus = self.target_size.saturating_sub(size) as usize;
        let empty = self.instances.iter().filter(|it| it.is_empty_place());
        let empty: Vec<_> = empty.filter_map(|it| it.link.as_ref()).take(surplus).collect();
        if (1..=INSTANCES_PER_CALL).contains(&surplus) && empty.len() == surplus {
            return self.delete_instances(empty);
        }
        (size != self.target_size)
            .then(|| Write::method("instanceGroupManagers.resize", &self.link).query("size", size))
    }

    /// Deletes those of the machines that are its own, which lowers its target by as many.
    pub fn remove(&self, machines: &[Machine]) -> Option<Write> {
        let named: BTreeSet<_> = machines.iter().map(|machine| &machine.provider_id).collect();
        let is_named = |it: &&Instance| it.machine().is_some_and(|it| named.contains(&it.provider_id));
        self.delete_instances(
            self.instances.iter().filter(is_named).filter_map(|it| it.link.as_ref()).collect(),
        )
    }

    fn delete_instances(&self, links: Vec<&Link>) -> Option<Write> {
        // A repeat then skips the instances that are leaving, and lowers the target no further.
        let body = json!({"instances": links, "skipInstancesOnValidationError": true});
        (!links.is_empty())
            .then(|| Write::method("instanceGroupManagers.deleteInstances", &self.link).body(body))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(name: &str) -> Value {
        json!({"instanceTemplate": format!("projects/shop/global/instanceTemplates/{name}")})
    }

    /// A group with these fields, and a running machine with each of those.
    fn viewed(mut fields: Value, members: &[Value]) -> Group {
        fields["selfLink"] = "projects/shop/zones/us-east1-b/instanceGroupManagers/workers".into();
        fields["targetSize"] = members.len().into();
        let instances = members.iter().cloned().enumerate().map(|(index, mut it)| {
            it["instance"] = format!("projects/shop/zones/us-east1-b/instances/m{index}").into();
            (it["currentAction"], it["instanceStatus"]) = ("NONE".into(), "RUNNING".into());
            Instance::deserialize(it).unwrap()
        });
        group("shop", &[Manager { instances: instances.collect(), ..Manager::deserialize(fields).unwrap() }])
    }

    fn outdated(group: &Group) -> Vec<bool> {
        group.machines.iter().map(|machine| machine.outdated).collect()
    }

    #[test]
    fn autohealing_and_proactive_updates_take_no_drain() {
        let count = |on_failure, updates| {
            let manager = Manager::deserialize(json!({
                "selfLink": "projects/shop/zones/us-east1-b/instanceGroupManagers/workers",
                "targetSize": 0,
                "autoHealingPolicies": [{"healthCheck": "global/healthChecks/kubelet"}],
                "instanceLifecyclePolicy": {"defaultActionOnFailure": on_failure},
                "updatePolicy": {"type": updates},
            }));
            manager.unwrap().undrained().len()
        };
        assert_eq!([count("DO_NOTHING", "OPPORTUNISTIC"), count("REPAIR", "PROACTIVE")], [0, 2]);
    }

    #[test]
    fn neither_a_canary_nor_a_machine_of_unknown_origin_is_outdated() {
        let members = ["old", "stable", "canary"].map(|name| json!({"version": version(name)}));
        let mut fields = version("old");
        fields["versions"] = json!([version("stable"), version("canary")]);
        let group = viewed(fields, &[&members[..], &[json!({})]].concat());
        assert_eq!(outdated(&group), [true, false, false, false]);
        assert_eq!(viewed(json!({}), &members).template, None);
    }

    #[test]
    fn a_machine_type_that_leaves_the_flexibility_policy_is_outdated() {
        let members = ["n2-standard-4", "e2-standard-4"].map(
            |it| json!({"version": version("a"), "propertiesFromFlexibilityPolicy": {"machineType": it}}),
        );
        let offering = |types: Value| {
            let mut fields = version("a");
            fields["instanceFlexibilityPolicy"] =
                json!({"instanceSelections": {"any": {"machineTypes": types}}});
            viewed(fields, &members)
        };
        let both = offering(json!(["n2-standard-4", "e2-standard-4"]));
        let one = offering(json!(["e2-standard-4"]));
        assert_eq!([outdated(&both), outdated(&one)], [[false, false], [true, false]]);
        assert_ne!(both.template, one.template);
    }
}
