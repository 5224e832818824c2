//! A definition's names, resolved to the IDs that ESS takes, and compared with a group.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::Spec;
use super::client::Client;
use super::groups::{self, ScalingGroup};
use super::listing::{self, Listed};
use super::params::Params;
use super::service::Service;
use super::tags::{self, UNFINISHED};
use super::template::Template;
use crate::api::block::alibaba::{Definition, LaunchTemplate};
use crate::model::{DefinitionDrift, Fault};

pub fn of(spec: &Spec) -> Result<&Definition, Fault> {
    spec.definition.as_ref().ok_or_else(Fault::no_definition)
}

pub async fn template_id(client: &Client, wanted: &LaunchTemplate) -> Result<String, Fault> {
    if let Some(id) = &wanted.id {
        return Ok(id.clone());
    }
    let name = wanted.name.as_deref().unwrap_or_default();
    let filter = Params::default().with_list("LaunchTemplateName", [name]);
    let found = listing::all::<Template>(client, filter).await?.into_iter().find(|it| it.name == name);
    let none = || Fault::refused(format!("there is no launch template {name} in {}", client.region));
    Ok(found.ok_or_else(none)?.id)
}

pub async fn vswitch_ids(client: &Client, definition: &Definition) -> Result<Vec<String>, Fault> {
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

    pub async fn drift(
        &self,
        definition: &Definition,
        group: &ScalingGroup,
    ) -> Result<DefinitionDrift, Fault> {
        let mut mendable =
            template_drift(&definition.launch_template, group, self.template(group).await?.as_ref());
        let outdates = !mendable.is_empty();
        if group.has_tag(UNFINISHED) {
            mendable.push(format!("the tag {UNFINISHED}, which is no longer needed"));
        }
        Ok(DefinitionDrift { mendable, outdates, refused: self.network_drift(definition, group).await? })
    }

    async fn network_drift(
        &self,
        definition: &Definition,
        group: &ScalingGroup,
    ) -> Result<Vec<String>, Fault> {
        let mut zones = BTreeSet::new();
        if definition.zones.is_some() {
            let all = self.vswitches.get_or_init(|| self.list(&self.memory.vswitches)).await.clone()?;
            let own = all.iter().filter(|it| group.v_switch_ids.contains(&it.v_switch_id));
            zones.extend(own.map(|it| it.zone_id.clone()));
        }
        let fields = [
            ("vSwitches", definition.v_switches.clone(), group.v_switch_ids.iter().cloned().collect()),
            ("vpc", definition.vpc.clone().map(|vpc| vec![vpc]), BTreeSet::from([group.vpc_id.clone()])),
            ("zones", definition.zones.clone(), zones),
        ];
        let spell = |values: BTreeSet<String>| Vec::from_iter(values).join(", ");
        let differences = fields.into_iter().filter_map(|(field, wanted, actual)| {
            let wanted = Some(BTreeSet::from_iter(wanted?)).filter(|wanted| *wanted != actual)?;
            Some(format!("{field}: {} in the cloud, and {} in the spec", spell(actual), spell(wanted)))
        });
        Ok(differences.collect())
    }

    async fn list<T: Listed>(&self, last: &Mutex<Option<Arc<[T]>>>) -> Listing<T> {
        match listing::in_passing(self.client, Params::default()).await {
            Ok(items) => Ok(last.lock().insert(items.into()).clone()),
            Err(fault) => last.lock().clone().filter(|_| fault.is_transient()).ok_or(fault),
        }
    }
}

fn template_drift(wanted: &LaunchTemplate, group: &ScalingGroup, template: Option<&Template>) -> Vec<String> {
    let (id, version) = group.template().unzip();
    let name = template.map(|template| template.name.as_str());
    let fields =
        [("name", &wanted.name, name), ("id", &wanted.id, id), ("version", &wanted.version, version)];
    let differences = fields.into_iter().filter_map(|(field, wanted, actual)| {
        let wanted = wanted.as_deref().filter(|&wanted| Some(wanted) != actual)?;
        Some(format!("launchTemplate.{field} from {} to {wanted}", actual.unwrap_or("none")))
    });
    differences.collect()
}

/// Sends what [`Lookups::drift`] found mendable.
pub async fn mend(client: &Client, definition: &Definition, group: &ScalingGroup) -> Result<(), Fault> {
    if group.has_tag(UNFINISHED) {
        tags::remove(client, &group.id, &[UNFINISHED]).await?;
    }
    let (id, wanted) = (template_id(client, &definition.launch_template).await?, &definition.launch_template);
    let present = group.template().filter(|&(present, _)| present == id).map(|(_, version)| version);
    if present.is_some() && wanted.version.as_deref().is_none_or(|version| Some(version) == present) {
        return Ok(());
    }
    let params = template_params(groups::only(&group.id), &id, wanted);
    client.write("ModifyScalingGroup", params).await
}

/// ESS takes no template without a version, and another template's version would mean nothing.
pub fn template_params(params: Params, id: &str, wanted: &LaunchTemplate) -> Params {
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
