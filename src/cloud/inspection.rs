//! Tries once each read that the operator makes for a pool, and keeps every answer.

use std::sync::Arc;

use super::access::{Needs, Permission};
use super::{Access, Cloud, Depth, Query, Secret, Subject, provider};

use crate::api::{Block, MachinePool};
use crate::model::{Fault, FaultKind, Group, Lookup, Reading};

pub struct Inspection {
    pub identity: String,
    pub reading: Reading,
    /// The reads that a pool can do without and that failed, each with what it is for.
    pub lesser_faults: Vec<(&'static str, Fault)>,
    pub permissions: Result<Vec<Permission>, Fault>,
}

/// Where the credentials for a group come from, in words.
pub fn credentials_source(block: &Block, secret: Option<&Secret>) -> String {
    let named = secret.map(|secret| format!("Secret {}", secret.name()));
    Vec::from_iter(named.into_iter().chain(provider(block).ambient_source(secret))).join(" and ")
}

/// Fails if there are no credentials that the cloud takes.
pub async fn inspect(pool: &MachinePool, secret: Option<&Secret>) -> Result<Inspection, Fault> {
    let block = &pool.spec.block;
    let scope = block.names().path().first().copied().unwrap_or_default().to_ascii_lowercase();
    let cloud = provider(block).connect(&scope, secret)?;
    let identity = cloud.identity(secret).await?;
    let reading = read(&*cloud, pool).await;
    let group = match &reading {
        Ok(Lookup::Found(group)) => Some(&**group),
        // Some credentials are made without asking the cloud, so only a call shows that they are bad.
        Err(fault) if fault.kind == FaultKind::Credentials => return Err(fault.clone()),
        Ok(Lookup::Missing { .. }) | Err(_) => None,
    };
    let lesser_faults = match group {
        Some(group) => lesser_faults(&*cloud, block, group).await,
        None => Vec::new(),
    };
    let permissions = cloud.permissions(&Needs::of(pool, group)).await;
    Ok(Inspection { identity, reading, lesser_faults, permissions })
}

async fn read(cloud: &dyn Cloud, pool: &MachinePool) -> Reading {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let (subject, reply) = (Arc::new(Subject::of(pool)), Box::new(|it| drop(sender.send(it))));
    cloud.describe(vec![Query { subject, depth: Depth::Thorough, reply }]).await;
    receiver.await.unwrap_or_else(|_| Err(Fault::unreachable("the group was not read")))
}

async fn lesser_faults(cloud: &dyn Access, block: &Block, group: &Group) -> Vec<(&'static str, Fault)> {
    let mut reads = vec![("why a launch fails", cloud.read_activities(group).await)];
    if let Some(machine_type) = &group.machine_type {
        reads.push(("status.capacity", cloud.shape(machine_type).await.map(drop)));
    }
    if let Some(one) = group.machines.get(..1) {
        reads.push((
            "the age and addresses of machines",
            cloud.particulars(block, group, one).await.map(drop),
        ));
    }
    reads.into_iter().filter_map(|(purpose, answer)| Some((purpose, answer.err()?))).collect()
}
