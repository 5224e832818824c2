//! Describes instance groups. Those of one zone or region share every call but the list of their machines.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use tokio::sync::OnceCell;

use super::balancers::{self, Region};
use super::fittings::{self, Listing};
use super::{Found, definition, maintenance};
use crate::api::block::gce::Gce;
use crate::api::{Finding, Reason};
use crate::cloud::google::client::{Client, side_by_side};
use crate::cloud::google::link::{self, Link};
use crate::cloud::google::manager::{self, Manager};
use crate::cloud::{Depth, Query};
use crate::model::{Bounds, Evidence, Fault, FaultKind, Group, Lookup, Native, Obstacle, Reading};

/// One round's reads in one location. The cells are filled only if a group needs them.
struct Round<'a> {
    client: &'a Client,
    location: &'a str,
    routes: &'a Listing,
    managers: Result<Vec<Manager>, Fault>,
    autoscalers: OnceCell<Result<Vec<Autoscaler>, Fault>>,
    balancers: OnceCell<Result<Arc<Region>, Fault>>,
}

#[derive(Deserialize)]
struct Autoscaler {
    #[serde(rename = "selfLink")]
    link: Link,
    #[serde(default, rename = "autoscalingPolicy")]
    policy: Policy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Policy {
    mode: Option<String>,
    min_num_replicas: u32,
    max_num_replicas: Option<u32>,
}

pub async fn describe(client: &Client, queries: Vec<(Gce, Query)>) {
    let routes = &Listing::new(queries.iter().map(|(_, query)| &*query.subject));
    let mut by_location = BTreeMap::<_, Vec<_>>::new();
    for (block, query) in queries {
        by_location.entry(block.location.clone()).or_default().push((block, query));
    }
    side_by_side(Vec::from_iter(by_location), |(location, queries)| {
        describe_in(client, routes, location, queries)
    })
    .await;
}

async fn describe_in(client: &Client, routes: &Listing, location: String, queries: Vec<(Gce, Query)>) {
    let depth = queries.iter().map(|(_, query)| query.depth).max().unwrap_or(Depth::Routine);
    let names = queries.iter().map(|(block, _)| block.instance_group.as_str()).collect();
    let managers = manager::list(client, &location, names, depth).await;
    let (autoscalers, balancers) = Default::default();
    let round = &Round { client, location: &location, routes, managers, autoscalers, balancers };
    let answer = |(block, query): (Gce, Query)| async move {
        let reading = round.read(&block, &query).await;
        query.answer(reading);
    };
    side_by_side(queries, answer).await;
}

impl Round<'_> {
    async fn read(&self, block: &Gce, query: &Query) -> Reading {
        let Gce { project, location, instance_group: name, .. } = block;
        let managers = self.managers.as_ref().map_err(Clone::clone)?;
        let Some(manager) = managers.iter().find(|manager| manager.link.name == *name) else {
            let message = format!("Project {project} has no managed instance group {name} in {location}");
            return Ok(Lookup::Missing { account: project.clone(), message });
        };
        let owned = &query.subject.owned_balancers;
        let (manager, region) = tokio::join!(
            manager.with_instances(self.client, query.depth),
            self.balancers(!block.load_balancers.is_empty() || !owned.is_empty()),
        );
        let manager = manager?;

        let mut group = manager::group(project, std::slice::from_ref(&manager));
        if let Some(link) = &manager.status.autoscaler {
            self.add_autoscaler(link, &mut group).await?;
        }
        if query.subject.interruptions.replaces_for_maintenance() {
            maintenance::look_for(self.client, &mut group).await?;
        }
        group.obstacle = rollout(&manager);
        group.rebalancing = rebalancing(&manager, &group.autoscaler).map(str::to_owned);
        group.undrained = manager.undrained();
        group.tags = manager.labels();
        group.balancers = balancers::report(block, owned, &manager, region.as_deref().ok());
        if let Some(wanted) = &block.definition {
            group.definition = definition::drift(project, wanted, &manager)?;
        }
        if query.subject.exports {
            group.export = definition::export(self.client, &manager).await?;
        }
        let fittings =
            fittings::look_up(self.client, self.routes, block, &query.subject, &manager, &mut group).await;
        group.native = Native::new(Found { manager, balancers: region, fittings });
        Ok(Lookup::Found(Arc::new(group)))
    }

    async fn balancers(&self, are_used: bool) -> Result<Arc<Region>, Fault> {
        if !are_used {
            return Ok(Arc::default());
        }
        self.balancers.get_or_init(|| Region::read(self.client, link::region_of(self.location))).await.clone()
    }

    /// A group has bounds only while its autoscaler is on.
    async fn add_autoscaler(&self, link: &Link, group: &mut Group) -> Result<(), Fault> {
        let path = link::path(&self.client.project, self.location, "autoscalers");
        let listing = self.autoscalers.get_or_init(|| self.client.list("autoscalers.list", &path, &[])).await;
        let found = listing.as_ref().map(|all| all.iter().find(|it| it.link.is_same(link)));
        match found {
            Ok(Some(Autoscaler { policy, .. })) if policy.mode.as_deref() == Some("OFF") => {}
            Ok(Some(Autoscaler { policy, .. })) => {
                let (name, mode) = (&link.name, policy.mode.as_deref().unwrap_or("ON"));
                group.autoscaler = Evidence::found("gce", format!("autoscaler {name} is in mode {mode}"));
                group.bounds =
                    policy.max_num_replicas.map(|max| Bounds { min: policy.min_num_replicas, max });
                group.limits.accepts_target = false;
            }
            Ok(None) => {
                group.autoscaler = Evidence::Unknown(format!("autoscaler {} is not listed", link.name))
            }
            Err(fault @ Fault { kind: FaultKind::Throttled { .. }, .. }) => return Err(fault.clone()),
            Err(fault) => group.autoscaler = Evidence::Unknown(fault.to_string()),
        }
        Ok(())
    }
}

/// The surge of a rollout may be in the group's target.
fn rollout(manager: &Manager) -> Option<Obstacle> {
    let message = "Compute Engine is updating the group's machines, and may run extra ones. Changes wait until it \
                   is done, or the group's update policy is made OPPORTUNISTIC.";
    (manager.update_policy.r#type == "PROACTIVE" && manager.has_machines_to_update())
        .then(|| Obstacle::Barred(Finding::new(Reason::UpgradeInProgress, message)))
}

/// The redistribution setting has no effect on a group that is autoscaled.
fn rebalancing(manager: &Manager, autoscaler: &Evidence) -> Option<&'static str> {
    match autoscaler {
        _ if manager.zones().len() < 2 => None,
        Evidence::Found { .. } | Evidence::Unknown(_) => Some(
            "Under its autoscaler, Compute Engine may replace machines with no drain to even out the zones.",
        ),
        Evidence::None => (manager.update_policy.instance_redistribution_type == "PROACTIVE").then_some(
            "Proactive redistribution is on, so Compute Engine may replace machines with no drain; set the \
             group's instanceRedistributionType to NONE to prevent it.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn turning_redistribution_off_is_advised_only_where_it_helps() {
        let advises = |setting, autoscaler| {
            let manager = Manager::deserialize(json!({
                "selfLink": "projects/shop/regions/us-east1/instanceGroupManagers/workers",
                "targetSize": 0,
                "distributionPolicy": {"zones": [{"zone": "zones/us-east1-b"}, {"zone": "zones/us-east1-c"}]},
                "updatePolicy": {"instanceRedistributionType": setting},
            }));
            rebalancing(&manager.unwrap(), &autoscaler).map(|words| words.contains("NONE"))
        };
        let settings = ["PROACTIVE", "NONE"];
        assert_eq!(settings.map(|it| advises(it, Evidence::None)), [Some(true), None]);
        assert_eq!(settings.map(|it| advises(it, Evidence::found("gce", "on"))), [Some(false); 2]);
    }
}
