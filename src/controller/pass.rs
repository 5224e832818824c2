//! One pass over one pool: observe, plan, execute, report. It decides nothing, and waits for nothing:
//! whatever takes time comes back as a time to look again.

use std::time::Duration;

use jiff::Timestamp;

use crate::api::{MachinePool, Status};

use crate::cluster::{Error, Precondition};
use crate::model::{Fault, Operation};
use crate::plan::{self, Edit, Memory, Need, Notice, Outcome, Plan, Seen, Send, Step};
use crate::{backoff, metrics};

const LONGEST_RETRY: Duration = Duration::from_mins(5);
/// The throttle paces these already, and a hook's heartbeat cannot wait for minutes.
const LONGEST_THROTTLED_RETRY: Duration = Duration::from_secs(30);
const LONGEST_STEP_RETRY: Duration = Duration::from_secs(30);
/// How soon to see whether the read that a pool waits for is overdue.
const READ_CHECK: Duration = Duration::from_secs(3);

/// Everything outside the pass, as one pool sees it.
pub trait World {
    fn now(&self) -> Timestamp;

    /// How the steps went that have ended since this was last asked.
    fn outcomes(&mut self) -> Vec<(Step, Outcome)>;
    /// What is known already, from the poller and the watches.
    async fn observe(&mut self, pool: &MachinePool) -> Seen;
    async fn look_up(&mut self, pool: &MachinePool, need: Need, seen: &mut Seen) -> Result<(), Error>;

    /// How many drains the pool may have moving. It holds until the next `await`.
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
    /// Takes these steps in the background, in place of any that have not begun.
    fn start(&mut self, pool: &MachinePool, steps: Vec<Step>);
    async fn send(&mut self, send: &Send) -> Result<Option<Operation>, Fault>;
    fn announce(&mut self, pool: &MachinePool, notice: &Notice);
}

/// Returns when to look again, if nothing reports a change before.
pub async fn run(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &mut Memory,
) -> Result<Option<Duration>, Error> {
    for (step, outcome) in world.outcomes() {
        memory.took(&step, outcome, world.now(), |tries| backoff::delay(tries, LONGEST_STEP_RETRY));
    }
    if pool.was_edited() {
        memory.forgive();
    }
    let mut seen = world.observe(pool).await;
    let mut refusal = None;
    loop {
        let Some(plan) = decide(pool, world, memory, &mut seen).await else { return Ok(Some(READ_CHECK)) };
        let edited = match plan.edit == Edit::default() {
            true => Ok(None),
            false => world.edit(pool, &plan.edit).await.map(Some),
        };
        match edited {
            Ok(edited) => {
                let look_again = plan.look_again;
                execute(edited.as_ref().unwrap_or(pool), world, memory, plan, &seen).await?;
                memory.looked(&seen);
                return refusal.map_or(Ok(look_again), Err);
            }
            // This will not pass by itself. So it has to show on the pool, and whatever needs no edit goes on.
            Err(error) if error.may_be_admission() => {
                seen.edit_refusal = Some(error.to_string());
                refusal = Some(error);
            }
            Err(error) => return Err(error),
        }
    }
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

async fn execute(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &mut Memory,
    mut plan: Plan,
    seen: &Seen,
) -> Result<(), Error> {
    plan.status.describe_generation(pool.metadata.generation);
    let recorded = record(pool, world, memory, &plan, seen).await;
    // The edit may have let a deleted pool go.
    if let Ok(()) | Err(Error::NotFound(_)) = recorded {
        plan.notices.iter().for_each(|notice| world.announce(pool, notice));
    }
    world.start(pool, if recorded.is_ok() { plan.steps } else { Vec::new() });
    recorded?;
    match &plan.send {
        Some(send) => write_to_cloud(pool, world, memory, send, &plan.status).await,
        None => Ok(()),
    }
}

/// Either request proves that the pool is still as we saw it, however far our watch has fallen behind.
async fn record(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &mut Memory,
    plan: &Plan,
    seen: &Seen,
) -> Result<(), Error> {
    let has_new_step = plan.steps.iter().any(|step| !seen.under_way.contains(&step.subject()));
    if pool.status.as_ref() != Some(&plan.status) {
        store(pool, world, memory, &plan.status, Precondition::Unchanged).await
    } else if plan.send.is_some() || has_new_step {
        world.confirm(pool).await
    } else {
        memory.may_record(&plan.status, &plan.status);
        Ok(())
    }
}

async fn store(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &mut Memory,
    status: &Status,
    when: Precondition,
) -> Result<(), Error> {
    memory.may_record(pool.status.as_ref().unwrap_or(status), status);
    world.report(pool, status, when).await?;
    memory.has_recorded(status);
    Ok(())
}

async fn write_to_cloud(
    pool: &MachinePool,
    world: &mut impl World,
    memory: &mut Memory,
    send: &Send,
    status: &Status,
) -> Result<(), Error> {
    let answer = world.send(send).await;
    let longest = if answer.as_ref().is_err_and(Fault::is_throttling) {
        LONGEST_THROTTLED_RETRY
    } else {
        LONGEST_RETRY
    };
    memory.tried(send, answer.as_ref().err(), world.now(), |tries| backoff::delay(tries, longest));
    if answer.is_ok() {
        send.notices.iter().for_each(|notice| world.announce(pool, notice));
        for departure in status.departures.iter().filter(|it| send.write.machines.contains(&it.provider_id)) {
            metrics::count_removal(departure, world.now());
        }
    }
    let mut answered = status.clone();
    send.note_answer(&mut answered, &answer);
    if answered != *status {
        store(pool, world, memory, &answered, Precondition::SamePool).await?;
    }
    Ok(())
}

#[cfg(test)]
#[path = "../../tests/simulation/mod.rs"]
mod simulation;
