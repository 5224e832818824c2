//! Puts a release's pools back, starts the present binary, and sees each of them through.

use std::time::{Duration, Instant};

use machinepool_sim::{Cause, Group, HOLD_ANNOTATION};
use serde_json::json;

use super::scenes::start_operator;
use super::stored::Scene::{self, *};
use super::stored::{Stored, departing};
use crate::kinds;
use crate::rig::{Pool, Rig};

/// For how long a write that was not answered may still show, and so must not be sent again.
const DOUBT: Duration = Duration::from_secs(29);

pub fn all(stored: &[Stored]) {
    let rig = Rig::without_operator();
    let (unanswered, others): (Vec<_>, Vec<_>) = stored.iter().partition(|it| it.scene == Unanswered);
    let restore = |it| Replay::restore(&rig, it);
    let others: Vec<_> = others.into_iter().map(restore).collect();
    let doubt_ends = Instant::now() + DOUBT;
    let unanswered: Vec<_> = unanswered.into_iter().map(restore).collect();

    start_operator(&rig, "5s");
    // Those whose reads lag come first, since no cloud's lag for long.
    for some in [&unanswered, &others] {
        wait_for_two_passes(&rig, some);
        for replay in some {
            replay.assert_it_stands(doubt_ends);
            replay.group.serve_stale_reads(false);
        }
    }
    let all: Vec<_> = others.into_iter().chain(unanswered).collect();
    all.iter().for_each(Replay::let_go);
    all.iter().for_each(Replay::assert_it_ends);
    rig.assert_unharmed(&all[0].group);
}

pub fn one(rig: &Rig, stored: &Stored, start: impl FnOnce()) {
    let replay = [Replay::restore(rig, stored)];
    start();
    wait_for_two_passes(rig, &replay);
    replay[0].assert_it_stands(Instant::now());
    replay[0].let_go();
    replay[0].assert_it_ends();
    rig.assert_unharmed(&replay[0].group);
}

/// The stored status says nothing of whether the present binary has looked. A Node that fails and recovers
/// shows in it only by a pass, and by the second, the first has sent whatever it would.
fn wait_for_two_passes(rig: &Rig, all: &[Replay]) {
    for (is_dead, status) in [(true, "False"), (false, "True")] {
        all.iter().for_each(|it| rig.kubelet.set_dead(&it.spared[0], is_dead));
        for Replay { pool, .. } in all {
            pool.wait(&format!("NodesReady {status}"), |_| pool.condition("NodesReady")["status"] == status);
        }
    }
}

struct Replay<'r> {
    rig: &'r Rig,
    scene: Scene,
    group: Group,
    pool: Pool<'r>,
    /// The Nodes that the release had chosen.
    chosen: Vec<String>,
    spared: Vec<String>,
}

impl<'r> Replay<'r> {
    fn restore(rig: &'r Rig, stored: &Stored) -> Self {
        let kind = kinds::ALL.iter().find(|it| it.kind.name() == stored.kind).unwrap();
        let (group, pool) = stored.restore(rig, kind);
        let chosen = departing(&pool.get());
        let nodes = group.machines().into_iter().map(|machine| machine.node_name);
        let spared: Vec<_> = nodes.filter(|it| !chosen.contains(it)).collect();
        if !chosen.is_empty() {
            // An operator that chose afresh would take this one.
            rig.patch_node(
                &spared[0],
                json!({"metadata": {"annotations": {"machinepool.dev/remove-first": "true"}}}),
            );
        }
        for node in &chosen {
            match stored.scene {
                Draining => rig.pod(node, node, json!({"metadata": {"annotations": {HOLD_ANNOTATION: ""}}})),
                Detaching | Recalled => rig.attach_volume(node, node),
                _ => {}
            }
        }
        Self { rig, scene: stored.scene, group, pool, chosen, spared }
    }

    fn assert_it_stands(&self, doubt_ends: Instant) {
        let (pool, writes) = (self.pool.get(), self.rig.cloud.writes());
        let write = writes.iter().find(|call| call.groups.iter().any(|it| it == self.group.name()));
        let may_write = matches!(self.scene, Removing | Unsent)
            || self.scene == Unanswered && Instant::now() > doubt_ends;
        assert!(may_write || write.is_none(), "{write:?} for {pool}");
        assert_eq!(departing(&pool), self.chosen, "{pool}");
        assert_eq!(pool["status"]["group"]["heldBy"], pool["metadata"]["uid"], "{pool}");
        assert!(self.chosen.first().is_none_or(|node| self.rig.is_cordoned(node)), "{pool}");
        match self.scene {
            AtRest | Unstated | Missing => self.pool.wait_ready(),
            Held => drop(self.pool.wait_reason("ShrinkNeedsConfirmation")),
            Contested => drop(self.pool.wait_reason("ContestedReplicas")),
            _ => {}
        }
    }

    fn let_go(&self) {
        let Self { rig, group, pool, .. } = self;
        if self.scene == Unanswered {
            pool.wait("its removal seen", |pool| pool["status"]["departures"][0]["stage"] == "Terminating");
        }
        group.hold_terminations(false);
        match self.scene {
            // It is put back if the count is the user's, and followed if it is the operator's copy.
            AtRest | Unstated => group.set_target(4),
            Draining => {
                let stops =
                    kube::api::Patch::Merge(json!({"metadata": {"annotations": {HOLD_ANNOTATION: null}}}));
                for pod in &self.chosen {
                    rig.block_on(rig.api("v1", "Pod").patch(pod, &Default::default(), &stops)).unwrap();
                }
            }
            Detaching => self.detach_volume(),
            Recalled => pool.scale(3),
            Held => pool.annotate("machinepool.dev/confirm-replicas", Some("0")),
            Contested => pool.edit(json!({"scaleIn": {"maxParallel": 2}})),
            Removing | Terminating | Unsent | Unanswered | Missing => {}
        }
    }

    fn assert_it_ends(&self) {
        let Self { rig, group, pool, .. } = self;
        let (size, gone) = match self.scene {
            AtRest => {
                pool.wait_event("Drifted");
                return pool.wait_size(group, 3);
            }
            Unstated => (4, &[][..]),
            Recalled | Contested | Missing => (3, &[][..]),
            Held => (0, &self.spared[..]),
            _ => (self.spared.len().try_into().unwrap(), &self.chosen[..]),
        };
        pool.wait_size(group, size);
        let removals = group.removals();
        let is_named = |node: &String| {
            removals.iter().any(|it| it.machine.node_name == *node && it.cause == Cause::ByName)
        };
        assert!(removals.len() == gone.len() && gone.iter().all(is_named), "{}: {removals:?}", pool.name);
        rig.until(&format!("{gone:?} are deleted"), || gone.iter().all(|node| rig.node(node).is_none()));
        if self.scene == Recalled {
            rig.assert_unmarked(&self.chosen[0]);
            self.detach_volume();
        }
    }

    fn detach_volume(&self) {
        let attachments = self.rig.api("storage.k8s.io/v1", "VolumeAttachment");
        self.rig.block_on(attachments.delete(&self.chosen[0], &Default::default())).unwrap();
    }
}
