//! A pool, its group and its Nodes in memory, for the tables of rules beside each stage.
//!
//! Machine `i-1` has Node `i-1`, and so on. Whatever the planner asks for happens at once, unless a row says otherwise.

mod acts;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Memory, Need, Outcome, Plan, Rival, Seen, decide};
use crate::api::{MachinePool, Status};
use crate::model::*;

const TAG_RULES: &TagRules = &TagRules {
    ignores_key_case: true,
    check: |key, _| if key == "reserved" { Err("it is reserved") } else { Ok(()) },
};

/// What happens, what comes of it, and how to bring it about.
pub type Row = (&'static str, &'static str, fn(&mut Scene) -> &mut Scene);

/// Plays each row on a pool that is at rest with `size` machines, and looks twenty seconds later.
#[track_caller]
pub fn table(size: u32, look: fn(&Scene) -> String, rows: &[Row]) {
    let wrong = rows.iter().filter_map(|(name, expected, play)| {
        let mut scene = Scene::new(size);
        play(&mut scene);
        let found = look(scene.run(20));
        (found != *expected).then(|| {
            format!(
                "{name}\n  expected {expected}\n  found    {found}\n  {}\n  {:?}",
                scene.message(),
                scene.deeds
            )
        })
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// What the cloud does with a write.
#[derive(Clone, Copy)]
pub enum Cloud {
    Complies,
    /// It says yes, and reads do not show the write.
    Lags,
    StartsOperation,
    Fails(FaultKind),
    Keeps(&'static str),
}

pub struct Scene {
    pub pool: MachinePool,
    pub group: Group,
    pub nodes: Vec<Node>,
    pub pods: Vec<(String, Pod)>,
    pub cloud: Cloud,
    /// What a read gives in place of the group.
    pub reading: Option<Reading>,
    pub progress: Result<Progress, Fault>,
    pub particulars: Particulars,
    pub attachments: Attachments,
    pub unscheduled: Vec<Unscheduled>,
    pub replicas: Vec<Replica>,
    pub births: HashMap<String, Timestamp>,
    /// The Nodes on which a DaemonSet's pod is not ready.
    pub failing_daemons: Vec<String>,
    /// What becomes of each machine that is launched, by its name.
    pub image: fn(&mut Self, &str),
    /// The most machines that there can be.
    pub quota: u32,
    /// The template of each machine.
    origins: HashMap<String, Option<String>>,
    /// How many pods a Node holds.
    pub slots: usize,
    pub refuses_nodes: bool,
    pub hides_pods: bool,
    /// With the cloud throttling, the most urgent write that still has to wait.
    pub waits_from: Option<Urgency>,
    /// How every eviction ends, if it does not go through.
    pub eviction: Option<Outcome>,
    /// The time, and all else that is seen before anything is asked for.
    pub seen: Seen,

    /// The evictions and the writes to the cloud.
    pub deeds: Vec<String>,
    /// Other pools' machines that have no Ready Node.
    pub unready: Vec<(MachineKey, String)>,
    pub events: Vec<String>,
    pub looked_up: Vec<Need>,
    pub last: Plan,
    memory: Memory,
    launched: u32,
}

pub fn pod(name: &str) -> Pod {
    let id = PodId { namespace: "apps".into(), name: name.into(), uid: name.into() };
    Pod { id, controller: Some(name.into()), ..Pod::default() }
}

pub fn unevictable(name: &str) -> Pod {
    Pod { veto: Some("has no controller".into()), ..pod(name) }
}

pub fn ever_stopping(name: &str) -> Pod {
    Pod { stops_by: Some(Timestamp::MAX), ..pod(name) }
}

pub fn held_by_budget(name: &str) -> Pod {
    Pod { budget: Some(Budget { uid: "budget".into(), hold: Some("is held".into()) }), ..pod(name) }
}

pub fn rival(holds: bool) -> Rival {
    Rival {
        name: "apps/rival".into(),
        uid: "rival".into(),
        created: None,
        holds,
        observes: false,
        deleted: false,
    }
}

impl Scene {
    pub fn new(size: u32) -> Self {
        let now = Timestamp::UNIX_EPOCH + Duration::from_hours(500_000);
        let metadata = json!({"namespace": "apps", "name": "workers", "uid": "own", "generation": 1, "creationTimestamp": now});
        let spec = json!({"aws": {"region": "here", "autoScalingGroup": "group"}, "replicas": size});
        let mut scene = Self {
            pool: serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap(),
            group: Group {
                bounds: Some(Bounds { min: 0, max: 20 }),
                template: Some("first".into()),
                ..Group::default()
            },
            nodes: Vec::new(),
            pods: Vec::new(),
            cloud: Cloud::Complies,
            reading: None,
            progress: Ok(Progress::Running { retry_after: None }),
            particulars: Particulars::default(),
            attachments: Attachments::default(),
            unscheduled: Vec::new(),
            replicas: Vec::new(),
            births: HashMap::new(),
            failing_daemons: Vec::new(),
            image: |_, _| {},
            quota: u32::MAX,
            origins: HashMap::new(),
            slots: 100,
            refuses_nodes: false,
            hides_pods: false,
            waits_from: None,
            eviction: None,
            seen: Seen { drain_allowance: 10, ..Seen::new(now, None, TAG_RULES) },
            deeds: Vec::new(),
            unready: Vec::new(),
            events: Vec::new(),
            looked_up: Vec::new(),
            last: Plan::default(),
            memory: Memory::new(now),
            launched: 0,
        };
        scene.set_target(size).run(3);
        scene
    }

    /// Gives the pool a pass each second.
    pub fn run(&mut self, seconds: u32) -> &mut Self {
        for _ in 0..seconds {
            self.seen.now += Duration::from_secs(1);
            let mut seen = self.observe();
            self.last = loop {
                match decide(&self.pool, &seen, &self.memory) {
                    Ok(plan) => break plan,
                    Err(need) => {
                        self.looked_up.push(need.clone());
                        self.answer(need, &mut seen);
                    }
                }
            };
            self.memory.looked(&seen);
            self.seen.warnings.clear();
            self.execute(self.last.clone());
        }
        self
    }

    /// Runs until the operator has done this.
    pub fn until(&mut self, deed: &str) -> &mut Self {
        assert!((0..60).any(|_| self.run(1).deeds.iter().any(|done| done == deed)), "{:?}", self.deeds);
        self
    }

    /// Lets a long time pass. While the pool is quiet, it gets a pass only when it asked for one.
    pub fn wait(&mut self, seconds: u32) -> &mut Self {
        let end = self.seen.now + Duration::from_secs(seconds.into());
        while self.seen.now < end {
            let before = self.last.clone();
            if self.run(1).last.status == before.status && !self.last.moving && self.last.steps.is_empty() {
                let left = end.duration_since(self.seen.now).unsigned_abs();
                let quiet = self.last.look_again.map_or(left, |wait| wait.min(left));
                self.seen.now += quiet.saturating_sub(Duration::from_secs(1));
            }
        }
        self
    }

    /// The operator is down for so long.
    pub fn restart(&mut self, seconds: u64) -> &mut Self {
        self.seen.now += Duration::from_secs(seconds);
        self.memory = Memory::new(self.seen.now);
        self
    }

    fn observe(&self) -> Seen {
        let mut nodes = HashMap::<_, Vec<_>>::new();
        let is_departing = |key: &MachineKey| {
            self.status().departures.iter().any(|it| MachineKey::of(&it.provider_id) == *key)
        };
        for node in &self.nodes {
            let key = node.provider_id.key();
            if self.group.machines.iter().any(|it| it.provider_id.key() == key) || is_departing(&key) {
                nodes.entry(key).or_default().push(Arc::new(node.clone()));
            }
        }
        let reading = self.reading.clone().or(Some(Ok(Lookup::Found(Arc::new(self.group.clone())))));
        Seen { reading, read_at: self.seen.now, nodes, ..self.seen.clone() }
    }

    fn answer(&self, need: Need, seen: &mut Seen) {
        let asked = &mut seen.asked;
        match need {
            Need::Reading | Need::FreshRead => seen.fresh = true,
            Need::Ticket(urgency) => {
                let throttled = Fault::new(FaultKind::Throttled { retry_after: None }, "slow down");
                asked.ticket =
                    Some(self.waits_from.filter(|&from| urgency >= from).map_or(Ok(()), |_| Err(throttled)));
            }
            Need::Operation(operation) => drop(asked.operations.insert(operation, self.progress.clone())),
            Need::Particulars(machines) => asked.particulars.extend(machines.iter().map(|it| {
                (
                    it.provider_id.key(),
                    Particulars {
                        born: self.births.get(&it.name).copied().or(self.particulars.born),
                        ..self.particulars.clone()
                    },
                )
            })),
            Need::Workloads(_) if self.hides_pods => asked.failure = Some("cannot list pods".into()),
            Need::Workloads(nodes) => seen.note_workloads(
                nodes
                    .into_iter()
                    .map(|node| {
                        let pods = self
                            .pods
                            .iter()
                            .filter(|(on, _)| *on == node)
                            .map(|(_, pod)| pod.clone())
                            .collect();
                        let daemon =
                            Replica { id: pod("daemon").id, controller: "daemon".into(), ready_since: None };
                        let unready_daemons =
                            self.failing_daemons.contains(&node).then_some(daemon).into_iter().collect();
                        (node, Workload { pods, unready_daemons, ..Workload::default() })
                    })
                    .collect(),
            ),
            Need::Attachments(_) => asked.attachments = Some(self.attachments.clone()),
            Need::LiveNodes(machines) => asked.confirmed.extend(machines),
            Need::Strangers => seen.note_strangers(self.nodes.iter().cloned().map(Arc::new).collect()),
            Need::ServedNodes => {
                asked.unready.clone_from(&self.unready);
                asked.served_nodes = Some(self.nodes.iter().cloned().map(Arc::new).collect())
            }
            Need::Layout => {
                let nodes: Vec<_> =
                    self.nodes.iter().map(|node| (node.id.name.as_str(), self.slots)).collect();
                let pods: Vec<_> =
                    self.pods.iter().map(|(node, pod)| (pod.id.clone(), node.as_str())).collect();
                asked.layout = Some(Arc::new(Layout::of_slots(&nodes, &pods)));
            }
            Need::Replicas(namespaces) => {
                asked.replicas.extend(namespaces.into_iter().map(|it| (it, self.replicas.clone())))
            }
            Need::Unscheduled => asked.unscheduled = Some(self.unscheduled.clone()),
        }
    }

    pub fn status(&self) -> Status {
        self.pool.status.clone().unwrap_or_default()
    }

    pub fn reason(&self) -> String {
        self.status().condition("Ready").unwrap().reason.clone()
    }

    pub fn message(&self) -> String {
        self.status().condition("Ready").unwrap().message.clone()
    }

    /// The reason, and the deeds.
    pub fn story(&self) -> String {
        [self.reason()].iter().chain(&self.deeds).cloned().collect::<Vec<_>>().join("; ")
    }

    /// The reason, and each Node that has a mark.
    pub fn marks(&self) -> String {
        let marks = self.nodes.iter().filter_map(|node| Some(format!("{} {:?}", node.id.name, node.mark()?)));
        [self.reason()].into_iter().chain(marks).collect::<Vec<_>>().join("; ")
    }

    pub fn machine(&mut self, name: &str) -> &mut Machine {
        self.group.machines.iter_mut().find(|machine| machine.name == name).unwrap()
    }

    pub fn node(&mut self, name: &str) -> &mut Node {
        self.nodes.iter_mut().find(|node| node.id.name == name).unwrap()
    }

    /// Someone writes this over the status, and the operator restarts.
    pub fn forge(&mut self, patch: Value) -> &mut Self {
        self.pool.status = Some(acts::patched(&self.status(), &patch));
        self.restart(0)
    }
}
