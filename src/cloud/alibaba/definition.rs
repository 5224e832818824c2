//! A definition's names, resolved to the IDs that ESS takes, and compared with a group.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::Spec;
use super::client::Client;
use super::groups::{self, Override, ScalingGroup};
use super::listing::{self, Listed};
use super::params::Params;
use super::service::Service;
use super::tags::{self, UNFINISHED};
use super::template::Template;
use crate::api::block::Effect;
use crate::api::block::alibaba::{Definition, LaunchTemplate, TABLE};
use crate::cloud::definition as fields;
use crate::cloud::nulls::without_nulls;
use crate::model::{DefinitionDrift, Difference, Export, Fault};

/// What ESS describes under the name that it is made with, beside the modelled fields.
const OTHER_SETTINGS: [&str; 9] = [
    "AllocationStrategy",
    "AzBalance",
    "CustomPolicyARN",
    "DefaultCooldown",
    "HealthCheckType",
    "RemovalPolicies",
    "ResourceGroupId",
    "ScalingPolicy",
    "SpotAllocationStrategy",
];

pub fn of(spec: &Spec) -> Result<&Definition, Fault> {
    spec.definition.as_deref().ok_or_else(Fault::no_definition)
}

async fn template_id(client: &Client, wanted: &LaunchTemplate) -> Result<String, Fault> {
    if let Some(id) = &wanted.id {
        return Ok(id.clone());
    }
    let name = wanted.name.as_deref().unwrap_or_default();
    let filter = Params::default().with_list("LaunchTemplateName", [name]);
    let found = listing::all::<Template>(client, filter).await?.into_iter().find(|it| it.name == name);
    let none = || Fault::refused(format!("there is no launch template {name} in {}", client.region));
    Ok(found.ok_or_else(none)?.id)
}

async fn vswitch_ids(client: &Client, definition: &Definition) -> Result<Vec<String>, Fault> {
    let Some((vpc, zones)) = definition.vpc.as_ref().zip(definition.zones.as_ref()) else {
        return Ok(definition.v_switches.clone().unwrap_or_default());
    };
    let in_vpc: Vec<VSwitch> = listing::all(client, Params::default().with("VpcId", vpc)).await?;
    let (mut ids, mut problems) = (Vec::new(), Vec::new());
    for zone in zones {
        match &in_vpc.iter().filter(|it| it.zone_id == *zone).map(VSwitch::id).collect::<Vec<_>>()[..] {
            [] => problems.push(format!("no vSwitch in {zone}")),
            &[only] if ids.contains(&only) => {}
            &[only] => ids.push(only),
            several => problems.push(format!("several vSwitches in {zone} ({})", several.join(", "))),
        }
    }
    if !problems.is_empty() {
        let problems = problems.join(", and ");
        return Err(Fault::refused(format!("{vpc} has {problems}; name others, or list vSwitches instead")));
    }
    Ok(ids.into_iter().map(str::to_owned).collect())
}

/// The last good listings. They stand in for one that fails in passing, so that status stays still.
#[derive(Default)]
pub struct Memory {
    templates: Mutex<Option<Arc<[Template]>>>,
    vswitches: Mutex<Option<Arc<[VSwitch]>>>,
}

type Listing<T> = Result<Arc<[T]>, Fault>;

/// The region's templates and vSwitches, each listed at most once in a round of reads.
pub struct Lookups<'a> {
    client: &'a Client,
    memory: &'a Memory,
    templates: OnceCell<Listing<Template>>,
    vswitches: OnceCell<Listing<VSwitch>>,
}

impl<'a> Lookups<'a> {
    pub fn new(client: &'a Client, memory: &'a Memory) -> Self {
        Self { client, memory, templates: OnceCell::new(), vswitches: OnceCell::new() }
    }

    /// The template that the group launches from, if it has one and that exists.
    pub async fn template(&self, group: &ScalingGroup) -> Result<Option<Template>, Fault> {
        let templates = self.templates.get_or_init(|| self.list(&self.memory.templates)).await.clone()?;
        Ok(group.template().and_then(|(id, _)| templates.iter().find(|it| it.id == id).cloned()))
    }

    pub async fn drift(&self, wanted: &Definition, group: &ScalingGroup) -> Result<DefinitionDrift, Fault> {
        let mut actual = actual(group, self.template(group).await?.as_ref());
        if wanted.zones.is_some() {
            let all = self.vswitches.get_or_init(|| self.list(&self.memory.vswitches)).await.clone()?;
            let own = all.iter().filter(|it| group.v_switch_ids.contains(&it.v_switch_id));
            actual["zones"] = json!(BTreeSet::from_iter(own.map(|it| &it.zone_id)));
        }
        let mut drift = fields::compare(&TABLE, &json!(wanted), &actual);
        // ESS then replaces machines to fit the zones and the shares.
        let moves_machines = |field: &str| {
            matches!(field, "vSwitches" | "zones" | "multiAZPolicy") || field.starts_with("onDemand")
        };
        for edit in drift.differences.iter_mut().filter(|it| group.auto_rebalance && moves_machines(it.field))
        {
            edit.effect = Effect::Recreates;
        }
        if group.has_tag(UNFINISHED) {
            drift.differences.push(Difference {
                field: UNFINISHED,
                from: "true".into(),
                to: "unset".into(),
                effect: Effect::InPlace,
                refusal: None,
            });
        }
        Ok(drift)
    }

    pub async fn export(&self, group: &ScalingGroup) -> Result<Option<Box<Export>>, Fault> {
        let mut actual = actual(group, self.template(group).await?.as_ref());
        if actual["launchTemplate"]["name"].is_string() {
            actual["launchTemplate"]["id"] = Value::Null;
        }
        actual["vpc"] = Value::Null;
        if actual["spotInstancePools"] == 0 {
            actual["spotInstancePools"] = Value::Null;
        }
        let others = group
            .rest
            .iter()
            .filter(|(name, value)| OTHER_SETTINGS.contains(&name.as_str()) && **value != "");
        actual["extra"] = others.map(|(name, value)| (name.clone(), value.clone())).collect();
        let lists = |name: &'static str| (name, group.rest.get(name).is_some_and(|it| !it[0].is_null()));
        let left_out = fields::in_use([
            lists("VServerGroups"),
            lists("AlbServerGroups"),
            lists("ServerGroups"),
            lists("DBInstanceIds"),
            (
                "SpotPriceLimit",
                group.launch_template_overrides.iter().any(|it| it.spot_price_limit > Some(0.0)),
            ),
            ("LoadBalancerIds", !group.load_balancer_ids.is_empty()),
            (
                "WeightedCapacity",
                group.launch_template_overrides.iter().any(|it| it.weighted_capacity > Some(1)),
            ),
            ("AutoRebalance", group.auto_rebalance),
            ("MaxInstanceLifetime", group.max_instance_lifetime > 0),
            ("GroupDeletionProtection", group.group_deletion_protection),
        ]);
        Ok(fields::export::<Definition>(&TABLE, actual, left_out))
    }

    async fn list<T: Listed>(&self, last: &Mutex<Option<Arc<[T]>>>) -> Listing<T> {
        match listing::in_passing(self.client, Params::default()).await {
            Ok(items) => Ok(last.lock().insert(items.into()).clone()),
            Err(fault) => last.lock().clone().filter(|_| fault.is_transient()).ok_or(fault),
        }
    }
}

fn actual(group: &ScalingGroup, template: Option<&Template>) -> Value {
    let mut actual = fields::read(&TABLE, &json!(group.rest));
    actual["launchTemplate"] = json!(
        group
            .template()
            .map(|(id, version)| json!({"id": id, "version": version, "name": template.map(|it| &it.name)}))
    );
    actual["launchTemplateOverrides"] =
        group.launch_template_overrides.iter().map(|it| json!({"instanceType": it.instance_type})).collect();
    (actual["vSwitches"], actual["zones"]) = (json!(group.v_switch_ids), Value::Null);
    (actual["vpc"], actual["spotInstanceRemedy"]) = (json!(group.vpc_id), json!(group.spot_instance_remedy));
    actual
}

/// The `chosen` fields, with names resolved to IDs. The list of types is replaced whole, so those that are
/// `present` bring their price limits along.
pub async fn params(
    client: &Client,
    wanted: &Definition,
    present: &[Override],
    chosen: impl Fn(&str) -> bool,
    params: Params,
) -> Result<Params, Fault> {
    let (mut stated, mut request) = (json!(wanted), json!({}));
    let entry = |name: &String| {
        let same = present.iter().find(|it| it.instance_type.as_ref() == Some(name));
        let limit = same.and_then(|it| it.spot_price_limit).filter(|limit| *limit > 0.0);
        without_nulls(json!({"InstanceType": name, "SpotPriceLimit": limit}))
    };
    stated["launchTemplateOverrides"] = json!(
        wanted
            .launch_template_overrides
            .as_ref()
            .map(|all| Vec::from_iter(all.iter().map(|it| entry(&it.instance_type))))
    );
    let is_plain = |field: &str| !matches!(field, "launchTemplate" | "vSwitches" | "zones" | "vpc");
    fields::write(&TABLE, &stated, |field| is_plain(field) && chosen(field), &mut request);
    let mut params = params.with_all("", &request);
    if chosen("launchTemplate") {
        params = template_params(
            params,
            &template_id(client, &wanted.launch_template).await?,
            &wanted.launch_template,
        );
    }
    if chosen("vSwitches") || chosen("zones") {
        params = params.with_list("VSwitchIds", vswitch_ids(client, wanted).await?);
    }
    Ok(params)
}

pub async fn mend(
    client: &Client,
    wanted: &Definition,
    group: &ScalingGroup,
    fields: &[&str],
) -> Result<(), Fault> {
    if fields.contains(&UNFINISHED) {
        return tags::remove(client, &group.id, &[UNFINISHED]).await;
    }
    client
        .write(
            "ModifyScalingGroup",
            params(
                client,
                wanted,
                &group.launch_template_overrides,
                |field| fields.contains(&field),
                groups::only(&group.id),
            )
            .await?,
        )
        .await
}

/// ESS takes no template without a version, and another template's version would mean nothing.
fn template_params(params: Params, id: &str, wanted: &LaunchTemplate) -> Params {
    let version = wanted.version.as_deref().unwrap_or("Default");
    params.with("LaunchTemplateId", id).with("LaunchTemplateVersion", version)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct VSwitch {
    v_switch_id: String,
    zone_id: String,
}

impl Listed for VSwitch {
    const SERVICE: Service = Service::Vpc;
    const ACTION: &str = "DescribeVSwitches";
    const ITEMS: &str = "/VSwitches/VSwitch";

    fn id(&self) -> &str {
        &self.v_switch_id
    }
}
