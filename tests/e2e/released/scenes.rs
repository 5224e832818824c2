//! Brings pools into each state that a later version may find them in.

use machinepool_sim::{Fault, Group, HOLD_ANNOTATION, Scope};
use serde_json::{Value, json};

use super::stored::Scene::{self, *};
use super::stored::{Stored, add_group, departing, marked_node};
use crate::contract::Fixture;
use crate::rig::{Pool, Rig};

/// Those that time would change come first.
const SCENES: [Scene; 12] = [
    Unsent,
    Unanswered,
    Draining,
    Detaching,
    Recalled,
    Removing,
    Terminating,
    AtRest,
    Unstated,
    Missing,
    Held,
    Contested,
];

/// One operator serves them all, and nothing that they wait for may hold up another.
pub fn start_operator(rig: &Rig, poll_interval: &str) {
    rig.operator
        .set_env("MACHINEPOOL_MAX_PARALLEL_DRAINS", "100")
        .set_env("MACHINEPOOL_POLL_INTERVAL", poll_interval)
        .start();
}

pub fn play(rig: &Rig, kind: &Fixture) -> Vec<Stored> {
    let sets = SCENES.map(|scene| Set::adopt(rig, kind, scene));
    sets.iter().for_each(Set::begin);
    sets.iter().map(Set::capture).collect()
}

struct Set<'r> {
    rig: &'r Rig,
    scene: Scene,
    group: Group,
    pool: Pool<'r>,
}

impl<'r> Set<'r> {
    fn adopt(rig: &'r Rig, kind: &Fixture, scene: Scene) -> Self {
        let group = add_group(rig, kind, scene, 3);
        let mut spec = match scene {
            Unstated => json!({}),
            Held => json!({"replicas": 0}),
            _ => json!({"replicas": 3, "scaleIn": {"maxParallel": 1}}),
        };
        spec["credentialsRef"] = json!({"name": group.name()});
        Self { rig, scene, pool: rig.pool(group.name(), &group, spec), group }
    }

    fn begin(&self) {
        let Self { rig, group, pool, .. } = self;
        match self.scene {
            AtRest | Unstated => return,
            Held => return rig.kubelet.set_dead(&group.machines()[0].node_name, true),
            _ => {}
        }
        pool.wait_size(group, 3);
        let nodes = group.machines().into_iter().map(|machine| machine.node_name);
        let writes = Scope::writes().group(group);
        match self.scene {
            Contested => return group.set_target(2),
            Missing => return group.hide(true),
            Draining => {
                let slow_to_stop = json!({"metadata": {"annotations": {HOLD_ANNOTATION: ""}}});
                nodes.for_each(|node| rig.pod(&node, &node, slow_to_stop.clone()));
                return pool.scale(1);
            }
            Detaching | Recalled => nodes.for_each(|node| rig.attach_volume(&node, &node)),
            Removing => rig.cloud.inject(Fault::Forbidden, writes),
            Unsent => rig.cloud.inject(Fault::Hang, writes),
            Unanswered => {
                group.serve_stale_reads(true);
                rig.cloud.inject(Fault::LostReply, writes);
            }
            _ => {}
        }
        group.hold_terminations(true);
        pool.scale(2);
    }

    fn capture(&self) -> Stored {
        if self.scene == Contested {
            for undone in 1..=2 {
                self.rig.until_eq(|| self.pool.events("Drifted").len(), undone);
                self.pool.wait_size(&self.group, 3);
                self.group.set_target(2);
            }
        }
        let pool = self.pool.wait(&format!("the scene {:?}", self.scene), |pool| {
            self.has_come(pool)
                && pool["spec"]["providerIDList"] == json!(self.group.provider_ids())
                && departing(pool).iter().all(|node| marked_node(self.rig, node).is_some())
        });
        Stored::take(self.rig, self.scene, &self.group, pool)
    }

    fn has_come(&self, pool: &Value) -> bool {
        let status = &pool["status"];
        let stages: Vec<_> =
            status["departures"].as_array().into_iter().flatten().map(|it| &it["stage"]).collect();
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        let reason = conditions.find(|it| it["type"] == "Ready").map_or(&Value::Null, |it| &it["reason"]);
        let write = &status["writes"][0];
        match self.scene {
            AtRest | Unstated => {
                reason == "InSync" && pool["spec"]["replicas"] == 3 && status["capacity"].is_object()
            }
            Draining => stages == ["Draining", "Chosen"] && self.rig.is_cordoned(&departing(pool)[0]),
            Detaching | Recalled => stages == ["Detaching"],
            Removing => stages == ["Removing"] && reason == "PermissionDenied",
            Terminating => stages == ["Terminating"],
            Unsent => write["action"] == "Remove",
            Unanswered => {
                write["action"] == "Remove" && write["error"].is_object() && self.group.target() == 2
            }
            Missing => reason == "GroupNotFound",
            Held => reason == "ShrinkNeedsConfirmation" && status["readyReplicas"] == 2,
            Contested => reason == "ContestedReplicas" && self.group.machines().len() == 2,
        }
    }
}
