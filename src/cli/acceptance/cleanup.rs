//! Undoes a run from wherever it stopped, or says how to.

use anyhow::{Result, ensure};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::look::{Look, node_of};
use super::scratch::Scratch;
use super::trial::Trial;
use crate::api::annotations::{CONFIRM_REPLICAS, MANAGED_BY};
use crate::api::{DeletionPolicy, Management};
use crate::cloud::Company;
use crate::model::{Group, Lookup, Machine};

pub async fn run(trial: &mut Trial<'_>) -> Result<()> {
    let scratch = trial.scratch;
    if let Some(found) = scratch.found.as_ref().filter(|_| trial.has_taken_charge) {
        restore(trial, found).await?;
    }
    scratch.cluster.delete_pool(&trial.pool).await?;
    let deletes_group = trial.has_taken_charge && scratch.found.is_none();
    let is_over = |look: &Look| Ok(look.pool_is_gone && !(deletes_group && look.group.is_some()));
    trial.until("the deletion", is_over).await.map(drop)
}

async fn restore(trial: &mut Trial<'_>, found: &Group) -> Result<()> {
    let scratch = trial.scratch;
    // Marks only choose among machines. If they cannot be made, the count must come down all the same.
    let _a_preference = mark_newcomers(scratch, found).await;
    scratch.cluster.patch_pool(&trial.pool, undoing(scratch)).await?;
    let is_restored = |look: &Look| {
        ensure!(!look.pool_is_gone, "someone deleted the pool");
        Ok(look.rests_at(found.target) && look.group.as_ref().is_some_and(|it| it.bounds == found.bounds))
    };
    trial.until("the group's old size and bounds", is_restored).await.map(drop)
}

async fn mark_newcomers(scratch: &Scratch, found: &Group) -> Result<()> {
    let Lookup::Found(group) = scratch.watch.read_now(Company::Alone).await? else { return Ok(()) };
    let nodes = scratch.cluster.all_nodes().await?;
    let is_new = |machine: &&Machine| found.machines.iter().all(|it| it.provider_id != machine.provider_id);
    // Any beyond the surplus have replaced machines, and stay.
    let surplus =
        group.machines.iter().rev().filter(is_new).take(group.target.saturating_sub(found.target) as usize);
    for node in surplus.filter_map(|machine| node_of(machine, &nodes)) {
        scratch.cluster.remove_first(&node.id).await?;
    }
    Ok(())
}

/// The merge patch after which deleting the pool leaves things as they were found. Taking the count back and
/// going to zero is a shrink that would be held, so it is confirmed.
fn undoing(scratch: &Scratch) -> Value {
    let Some(found) = &scratch.found else {
        return json!({"spec": {"management": Management::Manage, "deletionPolicy": DeletionPolicy::Delete}});
    };
    let (min, max) = found.bounds.map(|bounds| (bounds.min, bounds.max)).unzip();
    json!({
        "metadata": {"annotations": {MANAGED_BY: null, CONFIRM_REPLICAS: found.target.to_string()}},
        "spec": {"management": Management::Manage, "replicas": found.target, "minReplicas": min, "maxReplicas": max},
    })
}

/// What [`run`] does, as lines for a shell. `flags` lead kubectl to the cluster.
pub async fn commands(trial: &Trial<'_>, flags: &[String]) -> Vec<String> {
    let (scratch, name) = (trial.scratch, trial.pool.name_any());
    let flags: String = flags.iter().map(|flag| format!(" {}", quoted(flag))).collect();
    let kubectl = format!("kubectl{flags} -n {}", trial.pool.namespace().unwrap_or_default());
    let is_gone = matches!(scratch.cluster.reread_pool(&trial.pool).await, Ok(None));

    let mut commands = Vec::new();
    if trial.has_taken_charge && is_gone {
        commands
            .push(format!("printf %s {} | {kubectl} create -f -", quoted(&json!(scratch.pool).to_string())));
    }
    if trial.has_taken_charge && (is_gone || scratch.found.is_some()) {
        let patch = quoted(&undoing(scratch).to_string());
        commands.push(format!("{kubectl} patch mpool {name} --type merge -p {patch}"));
        commands.push(format!("{kubectl} wait mpool {name} --for condition=Ready --timeout 30m"));
    }
    commands.push(format!("{kubectl} delete mpool {name} --ignore-not-found"));
    commands
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
