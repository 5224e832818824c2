//! One round of reads. Every query leads to an Auto Scaling group, and those are described a hundred to a call.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use aws_sdk_autoscaling::types::AutoScalingGroup;
use futures::StreamExt;
use futures::future::OptionFuture;
use futures::stream::{self, BoxStream};
use tokio::sync::OnceCell;

use super::asg::{self, Autoscalers};
use super::client::Client;
use super::eks::{self, NodeGroup};
use super::triggers::Triggers;
use crate::api::Block;
use crate::cloud::{Depth, Query};
use crate::model::{Fault, Reading};

const CALLS_AT_ONCE: usize = 8;
/// How long the other groups of a batch wait for a node group that EKS is slow to describe.
const GATHERING: Duration = Duration::from_secs(2);

pub async fn describe(client: &Client, queries: Vec<Query>) {
    client.recent_triggers.forget_old();
    let round = Round { client, is_lone: queries.len() == 1, autoscalers: OnceCell::new() };
    let leads = stream::iter(queries).map(|query| round.follow(query));
    let leads = leads.buffer_unordered(CALLS_AT_ONCE).filter_map(std::future::ready);
    waves(leads.boxed()).for_each_concurrent(None, |wave| round.read_wave(wave)).await;
}

/// A query, and the name of the Auto Scaling group that answers it.
struct Lead {
    query: Query,
    name: String,
    node_group: Option<NodeGroup>,
}

/// The names for one call, each with the queries that lead to it.
type Batch = Vec<(String, Vec<Lead>)>;
type Groups = HashMap<String, AutoScalingGroup>;

fn waves(leads: BoxStream<'_, Lead>) -> BoxStream<'_, Vec<Lead>> {
    let waves = stream::unfold(leads.fuse(), |mut leads| async {
        if leads.is_done() {
            return None;
        }
        let wave = leads.by_ref().take_until(tokio::time::sleep(GATHERING)).collect().await;
        Some((wave, leads))
    });
    waves.boxed()
}

struct Round<'c> {
    client: &'c Client,
    is_lone: bool,
    autoscalers: OnceCell<Result<Autoscalers, Fault>>,
}

impl Round<'_> {
    /// Nothing, if the query could be answered without an Auto Scaling group.
    async fn follow(&self, query: Query) -> Option<Lead> {
        let reading = match &query.subject.block {
            Block::Aws(block) => {
                return Some(Lead { name: block.auto_scaling_group.clone(), node_group: None, query });
            }
            Block::Eks(block) => match eks::describe(self.client, block).await {
                Ok(Some(node_group)) => match node_group.backing.clone() {
                    Some(name) => return Some(Lead { name, node_group: Some(node_group), query }),
                    None => eks::without_backing(self.client, node_group),
                },
                Ok(None) => eks::missing(self.client, block).await,
                Err(fault) => Err(fault),
            },
            _ => Err(super::foreign_block()),
        };
        query.answer(reading);
        None
    }

    async fn read_wave(&self, wave: Vec<Lead>) {
        let mut by_name = BTreeMap::<String, Vec<Lead>>::new();
        for lead in wave {
            by_name.entry(lead.name.clone()).or_default().push(lead);
        }
        let (rejected, others): (Batch, Batch) =
            by_name.into_iter().partition(|(name, _)| self.client.rejected_names.lock().contains(name));
        let batches = stream::iter(others).chunks(asg::PAGE).chain(stream::iter(rejected).chunks(1));
        batches.for_each_concurrent(CALLS_AT_ONCE / 2, |batch| self.read_batch(batch)).await;
    }

    /// AWS rejects a whole call for one invalid name. Halving finds that name, which then goes alone.
    async fn read_batch(&self, batch: Batch) {
        let mut parts = vec![batch];
        while let Some(mut part) = parts.pop() {
            let groups = self.describe(&part).await;
            let is_rejected = groups.as_ref().is_err_and(asg::is_rejection_of_a_name);
            match (part.as_slice(), is_rejected) {
                ([(name, _)], true) => _ = self.client.rejected_names.lock().insert(name.clone()),
                ([(name, _)], false) if groups.is_ok() => _ = self.client.rejected_names.lock().remove(name),
                (_, true) => {
                    let half = part.split_off(part.len() / 2);
                    parts.extend([half, part]);
                    continue;
                }
                (_, false) => {}
            }
            self.answer(part, &groups).await;
        }
    }

    async fn describe(&self, batch: &Batch) -> Result<Groups, Fault> {
        let names = batch.iter().map(|(name, _)| name.clone()).collect();
        let unknown = batch.iter().flat_map(|(_, leads)| leads).find(|lead| !self.may_recall(lead));
        let autoscalers = OptionFuture::from(unknown.map(|lead| self.autoscalers(lead)));
        tokio::join!(asg::describe(self.client, names), autoscalers).0
    }

    fn may_recall(&self, lead: &Lead) -> bool {
        lead.query.depth == Depth::Thorough && self.client.recent_triggers.has(&lead.name)
    }

    async fn autoscalers(&self, lead: &Lead) -> &Result<Autoscalers, Fault> {
        // The whole region's policies cost no more calls than those of two groups would.
        let only = self.is_lone.then(|| lead.name.clone());
        self.autoscalers.get_or_init(|| Autoscalers::read(self.client, only)).await
    }

    async fn triggers(&self, lead: &Lead, desired: Option<i32>) -> Result<Triggers, Fault> {
        let recent = &self.client.recent_triggers;
        if !self.autoscalers.initialized()
            && let Some(triggers) = recent.get(&lead.name, desired)
        {
            return Ok(triggers);
        }
        let triggers = self.autoscalers(lead).await.as_ref().map_err(Fault::clone)?.of(&lead.name);
        recent.note(&lead.name, desired, &triggers, lead.query.depth != Depth::Routine);
        Ok(triggers)
    }

    async fn answer(&self, batch: Batch, groups: &Result<Groups, Fault>) {
        let leads: Vec<_> = batch.into_iter().flat_map(|(_, leads)| leads).collect();
        let answers = stream::iter(leads).for_each_concurrent(CALLS_AT_ONCE, |lead| async move {
            let reading = self.read(&lead, groups).await;
            lead.query.answer(reading);
        });
        answers.await;
    }

    async fn read(&self, lead: &Lead, groups: &Result<Groups, Fault>) -> Reading {
        let described = groups.as_ref().map_err(Fault::clone)?.get(&lead.name);
        let triggers = self.triggers(lead, described.and_then(|it| it.desired_capacity)).await?;
        let (client, query) = (self.client, &lead.query);
        match (lead.node_group.clone(), described) {
            (None, Some(described)) => asg::found(client, query, described, triggers.evidence()).await,
            (None, None) => client.missing(&format!("Auto Scaling group {}", lead.name)).await,
            (Some(node_group), Some(backing)) => {
                eks::found(client, query, node_group, backing, triggers).await
            }
            (Some(node_group), None) => eks::without_backing(client, node_group),
        }
    }
}
