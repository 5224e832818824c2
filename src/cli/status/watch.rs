//! Follows pools until none of them is moving.

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures::{Stream, StreamExt};
use kube::runtime::watcher::Event;

use super::progress::Bar;
use super::summary::{State, Summary};
use crate::api::{MachinePool, Reason};
use crate::cli::names::full_name;
use crate::cli::terminal;
use crate::cluster::{Cluster, Stored};

/// By their full names.
type Pools = BTreeMap<String, Stored>;

#[derive(clap::Args)]
pub struct Watching {
    /// Show progress until the pools settle, and fail if one stalls
    #[arg(long, short)]
    pub watch: bool,
    /// Fail if they have not settled after this long, such as 90s or 10m
    #[arg(long, requires = "watch", value_parser = duration, value_name = "TIME")]
    timeout: Option<Duration>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse::<jiff::SignedDuration>().ok().and_then(|time| Duration::try_from(time).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a time above zero, such as 90s or 10m")
}

impl Watching {
    /// Keeps `pools` current until they settle or the time is up. One that `is_unheard` has been asked for something
    /// that its status does not show yet.
    pub(super) async fn follow(
        &self,
        cluster: &Cluster,
        namespace: Option<&str>,
        is_wanted: impl Fn(&Stored) -> bool,
        is_unheard: impl Fn(&MachinePool) -> bool,
        pools: &mut Pools,
    ) -> Result<()> {
        cluster.check_pool_watch(namespace).await?;
        let follow = follow(cluster.watch_pools(namespace), is_wanted, is_unheard, pools);
        let _caller_judges = tokio::time::timeout(self.timeout.unwrap_or(Duration::MAX), follow).await;
        Ok(())
    }

    pub async fn until_settled(
        &self,
        cluster: &Cluster,
        namespace: Option<&str>,
        is_wanted: impl Fn(&Stored) -> bool,
        is_unheard: impl Fn(&MachinePool) -> bool,
    ) -> Result<()> {
        let mut pools = Pools::new();
        self.follow(cluster, namespace, is_wanted, &is_unheard, &mut pools).await?;
        let summaries: Vec<_> =
            pools.values().flat_map(|pool| &pool.0).map(|pool| summary(pool, &is_unheard)).collect();
        for pool in &summaries {
            terminal::note(&format!("{}/{}: {}", pool.namespace, pool.name, pool.message));
        }
        judge(&summaries)
    }
}

pub fn judge(summaries: &[Summary]) -> Result<()> {
    let Some(pool) = summaries.iter().find(|pool| pool.state != State::Settled) else { return Ok(()) };
    let what = if pool.state == State::Moving { "did not settle in time" } else { "cannot go on" };
    bail!("{}/{} {what} ({})", pool.namespace, pool.name, pool.reason)
}

fn summary(pool: &MachinePool, is_unheard: impl Fn(&MachinePool) -> bool) -> Summary {
    let summary = Summary::of(pool);
    let would_act = summary.state == State::Settled || summary.reason == Reason::RolloutFailed.to_string();
    if would_act && is_unheard(pool) { summary.pending() } else { summary }
}

async fn follow(
    events: impl Stream<Item = Event<Stored>>,
    is_wanted: impl Fn(&Stored) -> bool,
    is_unheard: impl Fn(&MachinePool) -> bool,
    pools: &mut Pools,
) {
    let mut bar = Bar::new();
    let (mut events, started) = (pin!(events), Instant::now());
    let (mut listing, mut shown) = (BTreeMap::new(), HashMap::new());
    let wanted = |listed: Stored| is_wanted(&listed).then(|| (full_name(&listed), listed));
    while let Some(event) = events.next().await {
        match event {
            Event::Init => {
                listing.clear();
                continue;
            }
            Event::InitApply(listed) => {
                listing.extend(wanted(listed));
                continue;
            }
            Event::InitDone => *pools = std::mem::take(&mut listing),
            Event::Apply(listed) => {
                pools.remove(&full_name(&listed));
                pools.extend(wanted(listed));
            }
            Event::Delete(listed) => drop(pools.remove(&full_name(&listed))),
        }
        let (mut moving, mut rollouts) = (false, Vec::new());
        bar.erase();
        for (name, listed) in &*pools {
            let Ok(pool) = &listed.0 else { continue };
            let summary = summary(pool, &is_unheard);
            moving |= summary.state == State::Moving;
            rollouts.extend(summary.rollout);
            // The operator's own edits make a status old for a moment, which is no news.
            let is_quiet =
                if shown.contains_key(name) { pool.was_edited() } else { summary.state == State::Settled };
            if is_quiet {
                continue;
            }
            let mut lines = progress(pool, &summary);
            lines.extend(
                summary.rollout.filter(|_| !bar.is_shown()).map(|rollout| format!("  rollout: {rollout}")),
            );
            let before = shown.insert(name.clone(), lines.clone()).unwrap_or_default();
            for line in lines.iter().filter(|line| !before.contains(line)) {
                terminal::note(&format!("{:>4}s  {name}  {line}", started.elapsed().as_secs()));
            }
        }
        if !moving {
            return;
        }
        bar.draw(&rollouts);
    }
}

fn progress(pool: &MachinePool, summary: &Summary) -> Vec<String> {
    let departures = pool.status.iter().flat_map(|status| &status.departures).map(|departure| {
        let name = departure.node.as_ref().unwrap_or(&departure.provider_id);
        let blocker = departure.blocked_by.as_ref().map(|by| format!(", but {by}")).unwrap_or_default();
        format!("  {name}: {:?}{blocker}", departure.stage)
    });
    [format!("{}: {}", summary.headline(), summary.counts())].into_iter().chain(departures).collect()
}
