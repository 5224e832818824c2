//! A plan, as text, Markdown and JSON.

use anyhow::Result;
use serde::Serialize;

use super::warnings;
use crate::api::block::Effect;
use crate::cli::names::{full_name, group_name};
use crate::cli::terminal::{Page, Tone, count, or_dash};
use crate::cluster::queries::Proposal;
use crate::controller::preview::{Forecast, Leaver, LeavingPod, Rollout, Size};
use crate::model::Difference;

#[derive(Serialize)]
pub struct Report {
    pub changed: usize,
    blocked: usize,
    pub failed: usize,
    pools: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Entry {
    pool: String,
    group: String,
    /// The pool is not in the cluster yet.
    new: bool,
    verdict: Verdict,
    #[serde(flatten)]
    forecast: Option<Forecast>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
enum Verdict {
    Unchanged,
    Changes,
    Blocked,
    Error,
}

impl Report {
    pub fn new(pools: Vec<Entry>) -> Self {
        let with = |verdict| pools.iter().filter(|entry| entry.verdict == verdict).count();
        let blocked = with(Verdict::Blocked);
        Self { changed: with(Verdict::Changes) + blocked, blocked, failed: with(Verdict::Error), pools }
    }

    pub fn forecasts(&self) -> impl Iterator<Item = &Forecast> {
        self.pools.iter().flat_map(|entry| &entry.forecast)
    }

    pub fn text(&self) -> Page {
        let mut page = Page::default();
        for entry in self.noteworthy() {
            entry.describe(&mut page);
            page.gap();
        }
        page.line(Tone::Heading, self.summary());
        page
    }

    /// Words from a cloud or a cluster appear only inside a code fence, on lines that begin with ours.
    pub fn markdown(&self) -> String {
        let (mut rows, mut sections) = (String::new(), String::new());
        for entry in self.noteworthy() {
            let size = entry.forecast.as_ref().map(|forecast| change(forecast, |size| Some(size.replicas)));
            let pods = entry.forecast.as_ref().map(|forecast| forecast.pods().count());
            rows += &format!(
                "| `{}` | {} | {} | {:?} |\n",
                entry.pool,
                or_dash(size),
                or_dash(pods),
                entry.verdict
            );
            let mut page = Page::default();
            entry.describe(&mut page);
            sections += &format!("\n```text\n{}```\n", page.plain());
        }
        let header = "\n| Pool | Machines | Pods disrupted | Verdict |\n|---|---|---|---|\n";
        let header = if rows.is_empty() { "" } else { header };
        format!("### MachinePool plan\n\n{}\n{header}{rows}{sections}", self.summary())
    }

    /// In a fleet, the pools with nothing to say are only counted.
    fn noteworthy(&self) -> impl Iterator<Item = &Entry> {
        self.pools.iter().filter(|entry| {
            let has_news = entry.forecast.iter().any(|it| {
                !it.warnings.is_empty()
                    || it.deletion.is_some()
                    || it.rollout.is_some()
                    || !it.week.is_empty()
            });
            self.pools.len() == 1 || entry.new || has_news || entry.verdict != Verdict::Unchanged
        })
    }

    fn summary(&self) -> String {
        let all = count(self.pools.len(), "pool");
        if self.changed + self.failed == 0 {
            return format!("No change in the cloud for {all}.");
        }
        let mut parts = vec![format!("{} of {all} to change", self.changed)];
        let removed: Vec<_> = self.forecasts().flat_map(|forecast| &forecast.departures).collect();
        let replaced = self.forecasts().flat_map(Forecast::replacements).collect();
        for (leavers, verb) in [(removed, "remove"), (replaced, "replace")] {
            let pods = count(leavers.iter().map(|leaver| leaver.pods.len()).sum(), "pod");
            parts.extend(
                (!leavers.is_empty())
                    .then(|| format!("{} to {verb} with {pods}", count(leavers.len(), "machine"))),
            );
        }
        for (number, what) in [(self.blocked, "blocked"), (self.failed, "with no plan")] {
            parts.extend((number > 0).then(|| format!("{} {what}", count(number, "pool"))));
        }
        format!("Plan: {}.", parts.join(", "))
    }
}

impl Entry {
    pub fn new(proposal: &Proposal, mut forecast: Result<Forecast>) -> Self {
        if let Ok(forecast) = &mut forecast {
            forecast.warnings.extend(warnings::all(proposal, forecast));
        }
        let verdict = match &forecast {
            Err(_) => Verdict::Error,
            Ok(forecast) if forecast.is_blocked() => Verdict::Blocked,
            Ok(forecast) if forecast.has_changes() => Verdict::Changes,
            Ok(_) => Verdict::Unchanged,
        };
        let error = forecast.as_ref().err().map(|error| format!("{error:#}"));
        let (pool, group) = (full_name(&proposal.pool), group_name(&proposal.pool.spec.block));
        Self { pool, group, new: proposal.stored.is_none(), verdict, forecast: forecast.ok(), error }
    }

    fn describe(&self, page: &mut Page) {
        let new = if self.new { ", a new pool" } else { "" };
        page.line(Tone::Heading, format!("{} ({}){new}", self.pool, self.group));
        if let Some(error) = &self.error {
            page.field(Tone::Bad, "error", error);
        }
        let Some(forecast) = &self.forecast else { return };

        page.field(Tone::Plain, "size", change(forecast, |size| Some(size.replicas)));
        let differs = |field: fn(Size) -> Option<u32>| {
            forecast.before.and_then(field) != forecast.after.and_then(field)
        };
        if differs(|size| size.min) {
            page.field(Tone::Plain, "minimum", change(forecast, |size| size.min));
        }
        if differs(|size| size.max) {
            page.field(Tone::Plain, "maximum", change(forecast, |size| size.max));
        }
        match &forecast.deletion {
            Some(deletion) => page.field(Tone::Warning, "delete", deletion),
            None => page.field(Tone::Plain, "owner", or_dash(forecast.owner.as_ref())),
        }
        if let Some(schedule) = &forecast.schedule {
            page.field(Tone::Plain, "schedule", schedule);
        }
        for Difference { field, from, to, effect, .. } in &forecast.edits {
            let tone = if *effect == Effect::InPlace { Tone::Plain } else { Tone::Warning };
            page.field(tone, "edit", format!("{field}: {from} → {to}; {}", effect.words()));
        }
        for write in &forecast.writes {
            page.field(Tone::Good, "write", write);
        }
        for leaver in &forecast.departures {
            describe_leaver("remove", leaver, page);
        }
        if let Some(rollout) = &forecast.rollout {
            describe_rollout(rollout, page);
        }
        for (index, turn) in forecast.week.iter().enumerate() {
            page.field(Tone::Plain, if index == 0 { "next" } else { "" }, turn);
        }
        if let Some(hold) = &forecast.hold {
            page.field(Tone::Bad, "held", format!("{}: {}", hold.reason, hold.message));
        }
        for warning in &forecast.warnings {
            page.field(Tone::Warning, "warning", warning);
        }
    }
}

fn describe_rollout(
    Rollout { order, passed_over, max_surge, max_unavailable, most_machines }: &Rollout,
    page: &mut Page,
) {
    if !order.is_empty() {
        let pace = format!(
            ", the first alone and then with up to {max_surge} extra and {max_unavailable} unavailable"
        );
        let (machines, pace) = (count(order.len(), "machine"), if order.len() > 1 { &pace } else { "" });
        page.field(
            Tone::Plain,
            "rollout",
            format!("{machines}{pace}; the group has at most {most_machines}"),
        );
    }
    order.iter().for_each(|leaver| describe_leaver("replace", leaver, page));
    passed_over.iter().for_each(|machine| page.field(Tone::Warning, "skip", machine));
}

fn describe_leaver(verb: &str, leaver: &Leaver, page: &mut Page) {
    let node = leaver.node.as_ref().map_or("no Node".to_owned(), |node| format!("Node {node}"));
    let zone = if leaver.zone.is_empty() { String::new() } else { format!(" in {}", leaver.zone) };
    page.field(Tone::Warning, verb, format!("{} ({node}{zone}): {}", leaver.machine, leaver.reason));
    if let Some(why) = &leaver.blocked_by {
        page.field(Tone::Bad, "", format!("  blocked, waiting for room: {why}"));
    }
    for pod in &leaver.pods {
        match (&pod.blocked_by, leaver.drained) {
            (Some(why), _) => page.field(Tone::Bad, "", format!("  blocked: pod {} {why}", pod.name)),
            (None, true) => page.field(Tone::Plain, "", format!("  evict pod {}", pod.name)),
            (None, false) => page.field(Tone::Bad, "", format!("  stop pod {} without eviction", pod.name)),
        }
        remarks(pod).for_each(|remark| page.field(Tone::Warning, "", format!("    {remark}")));
    }
}

fn remarks(pod: &LeavingPod) -> impl Iterator<Item = String> {
    let remarks = [
        pod.fits_nowhere.as_ref().map(|why| format!("fits nowhere: {why}")),
        pod.room_unknown.map(|why| format!("not checked for room: it {why}")),
        pod.has_local_data.then(|| "loses its local data".to_owned()),
        pod.runs_job.then(|| "stops in the middle of its Job".to_owned()),
    ];
    remarks.into_iter().flatten()
}

fn change(forecast: &Forecast, field: fn(Size) -> Option<u32>) -> String {
    let [before, after] = [forecast.before, forecast.after].map(|size| size.and_then(field));
    let [from, to] = [before, after].map(|value| value.map_or("none".to_owned(), |value| value.to_string()));
    if before == after { from } else { format!("{from} → {to}") }
}
