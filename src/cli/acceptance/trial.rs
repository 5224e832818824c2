//! A run in progress: its pool, and its way of waiting.
//!
//! A signal ends a wait, and never an edit. So the clean-up knows of every edit that was made.

use std::time::Duration;

use anyhow::{Result, bail};
use futures::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::Instant;

use super::look::{Look, resembles};
use super::scratch::Scratch;
use crate::api::MachinePool;
use crate::cli::terminal;
use crate::cloud::Company;
use crate::model::Lookup;

/// Looks grow rarer as a wait goes on, since they draw on the same rate limits as the operator.
const QUICKEST_PACE: Duration = Duration::from_millis(500);
const SLOWEST_PACE: Duration = Duration::from_secs(5);

pub struct Times {
    pub timeout: Duration,
    pub quiet: Duration,
}

pub struct Trial<'a> {
    pub scratch: &'a Scratch,
    /// As it was created.
    pub pool: MachinePool,
    /// The pool may have stopped being an observer.
    pub has_taken_charge: bool,
    /// Every look since these were last taken away.
    pub looks: Vec<Look>,
    times: Times,
    signals: Vec<Signal>,
    last_said: String,
}

impl<'a> Trial<'a> {
    /// Creates the pool. From here on, a signal does not end the process.
    pub async fn begin(scratch: &'a Scratch, times: Times) -> Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let signals = kinds.into_iter().map(signal).collect::<Result<_, _>>()?;
        let pool = scratch.cluster.create_pool(&scratch.pool).await?;
        let (looks, last_said) = Default::default();
        Ok(Self { scratch, pool, has_taken_charge: false, looks, times, signals, last_said })
    }

    /// Looks until `judge` says yes or fails, and returns that look.
    pub async fn until(&mut self, what: &str, mut judge: impl FnMut(&Look) -> Result<bool>) -> Result<Look> {
        self.wait(what, self.times.timeout, &mut judge).await
    }

    /// Looks for the whole quiet period, unless `check` fails.
    pub async fn watch(&mut self, mut check: impl FnMut(&Look) -> Result<()>) -> Result<()> {
        let end = Instant::now() + self.times.quiet;
        let mut judge = |look: &Look| check(look).map(|()| look.at >= end);
        self.wait("the quiet period", self.times.quiet + self.times.timeout, &mut judge).await.map(drop)
    }

    async fn wait(
        &mut self,
        what: &str,
        timeout: Duration,
        judge: &mut dyn FnMut(&Look) -> Result<bool>,
    ) -> Result<Look> {
        let (begun, mut pause) = (Instant::now(), Duration::ZERO);
        loop {
            let signals = select_all(self.signals.iter_mut().map(|signal| Box::pin(signal.recv())));
            let next = async {
                tokio::time::sleep(pause).await;
                look(self.scratch, &self.pool).await
            };
            let look = tokio::select! {
                biased;
                _ = signals => bail!("interrupted"),
                look = next => look,
            };
            match look {
                Ok(look) => {
                    self.say(look.summary());
                    self.looks.push(look.clone());
                    if judge(&look)? {
                        return Ok(look);
                    }
                }
                // A read that fails says nothing about the operator, which may still be at work.
                Err(error) => self.say(error.to_string()),
            }
            if begun.elapsed() >= timeout {
                bail!("waited {timeout:?} for {what}: {}", self.last_said);
            }
            pause = (begun.elapsed() / 10).clamp(QUICKEST_PACE, SLOWEST_PACE);
        }
    }

    fn say(&mut self, news: String) {
        if news != self.last_said {
            terminal::note(&format!("  {news}"));
            self.last_said = news;
        }
    }
}

async fn look(scratch: &Scratch, pool: &MachinePool) -> Result<Look> {
    let pool = scratch.cluster.reread_pool(pool).await?;
    let at = Instant::now();
    let group = match scratch.watch.read_now(Company::Alone).await? {
        Lookup::Found(group) => Some(group),
        Lookup::Missing { .. } => None,
    };
    let mut nodes = scratch.cluster.all_nodes().await?;
    nodes.retain(|node| group.iter().flat_map(|group| &group.machines).any(|it| resembles(node, it)));

    let (pool_is_gone, generation) =
        (pool.is_none(), pool.as_ref().and_then(|pool| pool.metadata.generation));
    let status = pool.and_then(|pool| pool.status).unwrap_or_default();
    let is_current = !pool_is_gone && status.observed_generation == generation;
    Ok(Look { at, status, is_current, pool_is_gone, group, nodes })
}
