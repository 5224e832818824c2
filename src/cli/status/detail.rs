//! One pool with its machines, from the pool and the Nodes alone.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::summary::Summary;
use crate::api::{Departure, MachinePool};
use crate::cli::terminal::{Page, Tone, or_dash};
use crate::cluster::Cluster;
use crate::model::MachineKey;
use crate::model::calendar::{Calendar, Turn};

#[derive(Serialize)]
pub struct Detail {
    #[serde(flatten)]
    summary: Summary,
    /// How many machines have a Node in each zone.
    zones: BTreeMap<String, usize>,
    machines: Vec<Machine>,
    departures: Vec<Departure>,
    /// The one in force.
    schedule: Option<String>,
    /// The next change by a schedule, and that by a window.
    next: Vec<Turn>,
}

#[derive(Serialize)]
struct Machine {
    #[serde(rename = "providerID")]
    provider_id: String,
    node: Option<String>,
    zone: Option<String>,
    addresses: Vec<String>,
    ready: bool,
    cordoned: bool,
    /// Its Node's.
    version: Option<String>,
    created: Option<Timestamp>,
    outdated: bool,
}

impl Detail {
    pub async fn read(cluster: &Cluster, pool: &MachinePool) -> Result<Self> {
        let ids = pool.spec.provider_id_list.as_deref().unwrap_or_default();
        let mut nodes = cluster.node_details(&ids.iter().map(|id| MachineKey::of(id)).collect()).await?;
        // Of the Nodes that one machine has registered, the Ready one counts.
        nodes.sort_by_key(|node| node.ready);
        let nodes: HashMap<_, _> = nodes.iter().map(|node| (&node.machine, node)).collect();
        let outdated: HashSet<_> =
            pool.status.iter().flat_map(|it| &it.outdated_machines).map(|id| MachineKey::of(id)).collect();
        let machines = ids.iter().map(|id| {
            let node = nodes.get(&MachineKey::of(id));
            Machine {
                provider_id: id.clone(),
                node: node.map(|node| node.name.clone()),
                zone: node.and_then(|node| node.zone.clone()),
                addresses: node.map(|node| node.addresses.clone()).unwrap_or_default(),
                ready: node.is_some_and(|node| node.ready),
                cordoned: node.is_some_and(|node| node.cordoned),
                version: node.and_then(|node| node.version.clone()),
                created: node.and_then(|node| node.created),
                outdated: outdated.contains(&MachineKey::of(id)),
            }
        });
        let machines: Vec<_> = machines.collect();
        let mut zones = BTreeMap::new();
        for zone in machines.iter().filter_map(|machine| machine.zone.clone()) {
            *zones.entry(zone).or_default() += 1;
        }
        let departures = pool.status.iter().flat_map(|status| status.departures.clone()).collect();
        let now = Timestamp::now();
        let calendar = Calendar::of(pool, now);
        let schedule = calendar.schedule(now).map(ToString::to_string);
        let mut next: Vec<_> =
            calendar.next_schedule_turn(now).into_iter().chain(calendar.next_window_turn(now)).collect();
        next.sort_by_key(|turn| turn.at.timestamp());
        Ok(Self { summary: Summary::of(pool), zones, machines, departures, schedule, next })
    }

    pub fn page(&self) -> Page {
        let (summary, mut page) = (&self.summary, Page::default());
        page.line(Tone::Heading, format!("{}/{} ({})", summary.namespace, summary.name, summary.group));
        page.field(summary.tone(), "state", format!("{}: {}", summary.headline(), summary.message));
        page.field(Tone::Plain, "size", summary.counts());
        if let Some(bounds) = summary.bounds() {
            page.field(Tone::Plain, "bounds", bounds);
        }
        page.field(Tone::Plain, "owner", &summary.owner);
        if let Some(rollout) = summary.rollout {
            page.field(Tone::Plain, "rollout", rollout);
        }
        if let Some(schedule) = &self.schedule {
            page.field(Tone::Plain, "schedule", schedule);
        }
        self.next.iter().for_each(|turn| page.field(Tone::Plain, "next", turn));
        if !self.zones.is_empty() {
            let zones: Vec<_> = self.zones.iter().map(|(zone, count)| format!("{count} in {zone}")).collect();
            page.field(Tone::Plain, "zones", zones.join(", "));
        }
        if let Some(trouble) = &summary.node_trouble {
            page.field(Tone::Warning, "nodes", trouble);
        }
        if !self.machines.is_empty() {
            page.gap();
            page.table(
                &["MACHINE", "ZONE", "NODE", "STATUS", "VERSION", "AGE", "ADDRESSES"],
                self.machines.iter().map(Machine::row),
            );
        }
        if !self.departures.is_empty() {
            page.gap();
            let header = ["LEAVING", "STAGE", "SINCE", "WHY", "BLOCKED BY"];
            page.table(&header, self.departures.iter().map(departure_row));
        }
        page
    }
}

impl Machine {
    fn row(&self) -> (Tone, Vec<String>) {
        let (tone, status) = match (&self.node, self.ready, self.cordoned) {
            (None, ..) => (Tone::Warning, "no Node"),
            (_, true, false) => (Tone::Plain, "Ready"),
            (_, true, true) => (Tone::Warning, "Ready, cordoned"),
            (_, false, false) => (Tone::Bad, "NotReady"),
            (_, false, true) => (Tone::Bad, "NotReady, cordoned"),
        };
        // What comes before is the same for the whole group, or is the zone.
        let name = self.provider_id.rsplit('/').next().unwrap_or_default().to_owned();
        let addresses = Some(self.addresses.join(",")).filter(|addresses| !addresses.is_empty());
        let (zone, node) = (or_dash(self.zone.as_ref()), or_dash(self.node.as_ref()));
        let status = format!("{status}{}", if self.outdated { ", outdated" } else { "" });
        (
            tone,
            vec![
                name,
                zone,
                node,
                status,
                or_dash(self.version.as_ref()),
                or_dash(self.created.map(age)),
                or_dash(addresses),
            ],
        )
    }
}

fn age(created: Timestamp) -> String {
    let seconds = Timestamp::now().duration_since(created).as_secs().max(0);
    let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / length)
}

fn departure_row(departure: &Departure) -> (Tone, Vec<String>) {
    let cells = vec![
        departure.node.as_ref().unwrap_or(&departure.provider_id).clone(),
        format!("{:?}", departure.stage),
        departure.since.to_string(),
        departure.reason.clone(),
        or_dash(departure.blocked_by.as_ref()),
    ];
    (if departure.blocked_by.is_some() { Tone::Bad } else { Tone::Plain }, cells)
}
