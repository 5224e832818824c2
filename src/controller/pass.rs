//! One pass over one pool: observe, plan, execute, report. It decides nothing, and waits for nothing:
//! whatever takes time comes back as a time to look again.

use std::time::Duration;

use jiff::Timestamp;

use crate::api::{MachinePool, Status};
use crate::backoff;
use crate::cluster::{Error, Precondition};
use crate::model::{Fault, Operation, Request};
use crate::plan::{self, Edit, Memory, Need, Notice, Plan, Seen, Send, Step};

const LONGEST_RETRY: Duration = Duration::from_mins(5);

/// Everything outside the pass, as one pool sees it.
pub trait World {
    fn now(&self) -> Timestamp;

    /// What is known already, from the poller and the watches.
    async fn observe(&mut self, pool: &MachinePool) -> Seen;
    async fn look_up(&mut self, pool: &MachinePool, need: Need, seen: &mut Seen) -> Result<(), Error>;

    /// How many Nodes the pool may be emptying. It holds until the next `await`.
    fn drain_allowance(&self) -> usize;
    /// Takes note of a plan's drains and of whether its group is moving.
    fn expect(&mut self, plan: &Plan);

    async fn confirm(&mut self, pool: &MachinePool) -> Result<(), Error>;
    async fn edit(&mut self, pool: &MachinePool, edit: &Edit) -> Result<MachinePool, Error>;
    async fn report(
        &mut self,
        pool: &MachinePool,
        status: &Status,
        when: Precondition,
    ) -> Result<MachinePool, Error>;
    async fn take(&mut self, step: &Step) -> Result<(), Error>;
    async fn send(&mut self, request: &Request) -> Result<Option<Operation>, Fault>;
    fn announce(&mut self, pool: &MachinePool, notice: &Notice);
}

/// Returns when to look again, if nothing reports a change before.
pub async fn run(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &mut Memory,
) -> Result<Option<Duration>, Error> {
    if pool.was_edited() {
        memory.forgive();
    }
    let mut seen = world.observe(pool).await;
    let Some(plan) = decide(pool, world, memory, &mut seen).await else { return Ok(None) };
    let look_again = plan.look_again;

    match prepare(pool, world, &plan).await {
        Ok(edited) => execute(edited.as_ref().unwrap_or(pool), world, memory, plan).await?,
        Err(error @ Error::Refused { .. }) if !error.is_transient() => {
            // This will not pass by itself, so it has to show on the pool.
            let stuck = plan::stuck(pool, &seen, memory, &error.to_string());
            execute(pool, world, memory, stuck).await?;
            return Err(error);
        }
        Err(error) => return Err(error),
    }
    Ok(look_again)
}

/// Asks the planner, and fetches what it lacks until it decides. Nothing, if the group has yet to be read.
pub async fn decide(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &Memory,
    seen: &mut Seen,
) -> Option<Plan> {
    loop {
        (seen.now, seen.drain_allowance) = (world.now(), world.drain_allowance());
        match plan::decide(pool, seen, memory) {
            Ok(plan) => {
                world.expect(&plan);
                return Some(plan);
            }
            Err(Need::Reading) => return None,
            Err(need) => {
                if let Err(error) = world.look_up(pool, need, seen).await {
                    seen.asked.failure = Some(error.to_string());
                }
            }
        }
    }
}

/// Puts Nodes right and edits the pool. Returns the pool if it was edited.
async fn prepare(
    pool: &MachinePool,
    world: &mut impl World,
    plan: &Plan,
) -> Result<Option<MachinePool>, Error> {
    if !plan.tidying.is_empty() {
        world.confirm(pool).await?;
    }
    for step in &plan.tidying {
        world.take(step).await?;
    }
    if plan.edit == Edit::default() { Ok(None) } else { world.edit(pool, &plan.edit).await.map(Some) }
}

async fn execute(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &mut Memory,
    mut plan: Plan,
) -> Result<(), Error> {
    plan.status.describe_generation(pool.metadata.generation);
    // Either write proves that the pool is still as we saw it, however far our watch has fallen behind.
    if pool.status.as_ref() != Some(&plan.status) {
        world.report(pool, &plan.status, Precondition::Unchanged).await?;
    } else if plan.send.is_some() || !plan.steps.is_empty() {
        world.confirm(pool).await?;
    }
    for notice in &plan.notices {
        world.announce(pool, notice);
    }
    // The cloud goes first, while the read that its write rests on is fresh.
    if let Some(send) = &plan.send {
        write_to_cloud(pool, world, memory, send, &plan.status).await?;
    }
    take_steps(world, memory, &plan).await;
    Ok(())
}

async fn write_to_cloud(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &mut Memory,
    send: &Send,
    status: &Status,
) -> Result<(), Error> {
    let answer = world.send(&send.request).await;
    memory.tried(send, answer.as_ref().err(), world.now(), |tries| backoff::delay(tries, LONGEST_RETRY));
    if answer.is_ok() {
        send.notices.iter().for_each(|notice| world.announce(pool, notice));
    }
    let mut answered = status.clone();
    send.note_answer(&mut answered, &answer);
    if answered != *status {
        world.report(pool, &answered, Precondition::SamePool).await?;
    }
    Ok(())
}

/// A step that fails stops no other. The next plan reports it.
async fn take_steps(world: &mut impl World, memory: &mut Memory, plan: &Plan) {
    memory.step_failure = None;
    if plan.status.departures.is_empty() {
        memory.refusals.clear();
    }
    for step in &plan.steps {
        match (step, world.take(step).await) {
            (Step::Evict(pod), Ok(())) => drop(memory.refusals.remove(pod)),
            (Step::Evict(pod), Err(error)) => drop(memory.refusals.insert(pod.clone(), error.to_string())),
            (_, Ok(()) | Err(Error::Conflict(_))) => {}
            (_, Err(error)) => memory.step_failure = Some(error.to_string()),
        }
    }
}

#[cfg(test)]
#[path = "../../tests/simulation/mod.rs"]
mod simulation;
