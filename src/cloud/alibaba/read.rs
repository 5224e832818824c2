//! One round of reads. Groups are described twenty to a call, and whatever else their pools need is listed
//! once for the whole region, when the first of them asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::StreamExt;
use futures::future::join_all;
use tokio::sync::OnceCell;

use super::autoscalers::Autoscalers;
use super::balancers::Addresses;
use super::client::Client;
use super::definition::{self, Lookups};
use super::fault::unless_throttled;
use super::groups::{self, Instance, NAMES_PER_CALL, ScalingGroup};
use super::listing::{self, Listed};
use super::params::Params;
use super::warnings::{self, Warnings};
use super::{activity, create, hook, refresh, spec, view};
use crate::cloud::hook::note_warnings;
use crate::cloud::shortage::Shortages;
use crate::cloud::{Query, Subject};
use crate::model::{Evidence, Fault, Group, Lookup, Obstacle, Reading};

const GROUPS_AT_ONCE: usize = 4;
const BATCHES_AT_ONCE: usize = 4;

/// What is kept from one round to the next. None of it bears on a group's size.
#[derive(Default)]
pub struct Memory {
    addresses: Addresses,
    shortages: Shortages,
    definitions: definition::Memory,
}

type Shared<T> = OnceCell<Result<T, Fault>>;

struct Round<'a> {
    client: &'a Client,
    memory: &'a Memory,
    /// How many groups it reads.
    size: usize,
    every_group: Shared<Vec<ScalingGroup>>,
    every_instance: Shared<Option<Vec<Instance>>>,
    autoscalers: Shared<Autoscalers>,
    spot: Shared<Warnings>,
    maintenance: Shared<Warnings>,
    lookups: Lookups<'a>,
}

pub async fn describe(client: &Client, memory: &Memory, queries: Vec<Query>) {
    let mut by_name = BTreeMap::<String, Vec<Query>>::new();
    for query in queries {
        match spec(&query.subject.block) {
            Ok(spec) => by_name.entry(spec.scaling_group.clone()).or_default().push(query),
            Err(fault) => query.answer(Err(fault)),
        }
    }
    let round = Round {
        client,
        memory,
        size: by_name.len(),
        every_group: Shared::new(),
        every_instance: Shared::new(),
        autoscalers: Shared::new(),
        spot: Shared::new(),
        maintenance: Shared::new(),
        lookups: Lookups::new(client, &memory.definitions),
    };
    let (ids, names): (Vec<_>, Vec<_>) = by_name.into_iter().partition(|(name, _)| groups::is_id(name));
    let mut batches = Vec::new();
    for mut rest in [ids, names] {
        while !rest.is_empty() {
            batches.push(round.answer(rest.drain(..rest.len().min(NAMES_PER_CALL)).collect()));
        }
    }
    futures::stream::iter(batches).buffer_unordered(BATCHES_AT_ONCE).count().await;
}

impl Round<'_> {
    async fn answer(&self, batch: Vec<(String, Vec<Query>)>) {
        let names: Vec<_> = batch.iter().map(|(name, _)| name.as_str()).collect();
        let listed = &groups::called(self.client, &names).await;
        let mut answers = Vec::new();
        for (name, queries) in batch {
            answers.push(async move {
                let found = &self.find(&name, listed).await;
                let answer = |query: Query| async move {
                    let reading = self.read(&query, found).await;
                    query.answer(reading);
                };
                join_all(queries.into_iter().map(answer)).await;
            });
        }
        futures::stream::iter(answers).buffer_unordered(GROUPS_AT_ONCE).count().await;
    }

    async fn find(
        &self,
        name: &str,
        listed: &Result<Vec<ScalingGroup>, Fault>,
    ) -> Result<Option<(ScalingGroup, Vec<Instance>)>, Fault> {
        let pick = |groups: &Result<Vec<ScalingGroup>, Fault>| {
            Ok::<_, Fault>(
                groups.as_ref().map_err(Clone::clone)?.iter().find(|it| it.is_called(name)).cloned(),
            )
        };
        let group = match pick(listed)? {
            Some(group) => Some(group),
            None => pick(self.every_group.get_or_init(|| groups::all(self.client)).await)?,
        };
        let Some(group) = group else { return Ok(None) };
        self.with_instances(group).await.map(Some)
    }

    /// A listing counts as complete only if it is as long as the group says, just before or just after.
    async fn with_instances(&self, group: ScalingGroup) -> Result<(ScalingGroup, Vec<Instance>), Fault> {
        if let Some(Some(all)) = unless_throttled(self.every_instance.get_or_init(|| self.sweep()).await)? {
            let own: Vec<_> = all.iter().filter(|it| it.scaling_group_id == group.id).cloned().collect();
            if own.len() == group.total_instance_count {
                return Ok((group, own));
            }
        }
        let instances: Vec<Instance> = listing::all(self.client, groups::only(&group.id)).await?;
        if instances.len() >= group.total_instance_count {
            return Ok((group, instances));
        }
        let again = groups::called(self.client, &[&group.id]).await?.pop();
        let again = again.filter(|group| instances.len() >= group.total_instance_count);
        Ok((again.ok_or_else(listing::shifted::<Instance>)?, instances))
    }

    /// Every instance in the region, unless it takes fewer calls to ask group by group.
    async fn sweep(&self) -> Result<Option<Vec<Instance>>, Fault> {
        if self.size <= 2 {
            return Ok(None);
        }
        let total = listing::page::<Instance>(self.client, Params::default(), 1, 1).await?.total;
        if 2 * total.div_ceil(Instance::PAGE_SIZE) >= self.size {
            return Ok(None);
        }
        listing::all(self.client, Params::default()).await.map(Some)
    }

    async fn listen(&self, subject: &Subject, id: &str, group: &mut Group) -> Result<(), Fault> {
        if subject.interruptions.drains_spot() {
            let found = self.spot.get_or_init(|| warnings::spot(self.client)).await;
            note_warnings(group, found.as_deref().map_err(Clone::clone))?;
        }
        if subject.interruptions.replaces_for_maintenance() {
            let found = self.maintenance.get_or_init(|| warnings::maintenance(self.client)).await;
            note_warnings(group, found.as_deref().map_err(Clone::clone))?;
        }
        if subject.looks_up_hook {
            hook::look_for(self.client, id, group).await?;
        }
        Ok(())
    }

    async fn read(
        &self,
        Query { subject, depth, .. }: &Query,
        found: &Result<Option<(ScalingGroup, Vec<Instance>)>, Fault>,
    ) -> Reading {
        let (client, spec) = (self.client, spec(&subject.block)?);
        let found = found.as_ref().map_err(Clone::clone)?;
        let account = client.account().await?;
        let missing = |message| Ok(Lookup::Missing { account: account.to_owned(), message });
        let (name, region) = (&spec.scaling_group, &client.region);
        let Some((described, instances)) = found else {
            return missing(format!("Account {account} has no scaling group {name} in {region}"));
        };
        if spec.definition.is_some() && create::is_unfinished(described) {
            return missing(format!("The scaling group {name} is only half made"));
        }

        let template = match subject.looks_up_template {
            true => unless_throttled(&self.lookups.template(described).await)?.cloned().flatten(),
            false => None,
        };
        let mut group = view::group(described, instances, template.as_ref(), account, region);
        let scope = || if self.size == 1 { groups::only(&described.id) } else { Params::default() };
        let autoscalers = self.autoscalers.get_or_init(|| Autoscalers::read(client, scope())).await;
        let autoscaler = autoscalers.as_ref().map_err(Clone::clone)?.of(described);
        group.autoscaler = autoscaler.or(Evidence::of_discovery_tag(&group.tags));
        if group.obstacle.is_none() && described.desired_capacity().is_none() {
            // Its target is the number of its machines, which a refresh's surge would seem to have raised.
            match refresh::under_way(client, described).await {
                Ok(refresh) => group.obstacle = refresh.map(Obstacle::Barred),
                Err(fault) if fault.is_transient() => return Err(fault),
                Err(fault) => {
                    let earlier = group.remark.map(|remark| remark + " ").unwrap_or_default();
                    group.remark =
                        Some(format!("{earlier}An instance refresh would go unnoticed ({fault})."));
                }
            }
        }
        if group.obstacle.is_none() {
            self.memory
                .shortages
                .explain(&mut group, *depth, activity::launch_failure(client, described))
                .await?;
        }
        self.listen(subject, &described.id, &mut group).await?;
        group.balancers = self.memory.addresses.balancers(client, described, subject).await;
        if subject.exports {
            group.export = self.lookups.export(described).await?;
        }
        if let Some(definition) = &spec.definition {
            match self.lookups.drift(definition, described).await {
                Ok(drift) => group.definition = drift,
                Err(fault) if fault.is_transient() => tracing::warn!(%fault, "cannot compare a definition"),
                Err(fault) => {
                    let issue = format!("{fault} (so the definition cannot be compared with the group)");
                    group.health_issue = Some(issue);
                }
            }
        }
        Ok(Lookup::Found(Arc::new(group)))
    }
}
