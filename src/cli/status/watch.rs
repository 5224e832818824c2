//! Follows pools until none of them is moving.

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::time::Instant;

use futures::{Stream, StreamExt};
use kube::runtime::watcher::Event;

use super::summary::{State, Summary};
use crate::api::MachinePool;
use crate::cli::names::full_name;
use crate::cli::terminal;
use crate::cluster::Stored;

/// Keeps `pools` current, by their full names, and reports each change.
pub async fn follow(
    events: impl Stream<Item = Event<Stored>>,
    is_wanted: impl Fn(&Stored) -> bool,
    pools: &mut BTreeMap<String, Stored>,
) {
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
        let mut moving = false;
        for (name, listed) in &*pools {
            let Ok(pool) = &listed.0 else { continue };
            let summary = Summary::of(pool);
            moving |= summary.state == State::Moving;
            // The operator's own edits make a status old for a moment, which is no news.
            let is_quiet =
                if shown.contains_key(name) { pool.was_edited() } else { summary.state == State::Settled };
            if is_quiet {
                continue;
            }
            let lines = progress(pool, &summary);
            let before = shown.insert(name.clone(), lines.clone()).unwrap_or_default();
            for line in lines.iter().filter(|line| !before.contains(line)) {
                terminal::note(&format!("{:>4}s  {name}  {line}", started.elapsed().as_secs()));
            }
        }
        if !moving {
            return;
        }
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
