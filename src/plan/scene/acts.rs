//! What users, the cloud and the operator do in a scene.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Cloud, Scene};
use crate::api::annotations::{CONFIRM_REPLICAS, PAUSED};
use crate::model::*;
use crate::plan::{Outcome, Plan, Send, Step};

const RETRY: Duration = Duration::from_secs(15);

pub fn patched<T: Serialize + DeserializeOwned>(value: &T, patch: &Value) -> T {
    let mut value = json!(value);
    json_patch::merge(&mut value, patch);
    serde_json::from_value(value).unwrap()
}

impl Scene {
    pub fn edit(&mut self, spec: Value) -> &mut Self {
        self.pool.spec = patched(&self.pool.spec, &spec);
        self.pool.metadata.generation = self.pool.metadata.generation.map(|generation| generation + 1);
        self
    }

    pub fn scale(&mut self, replicas: u32) -> &mut Self {
        self.edit(json!({"replicas": replicas}))
    }

    pub fn scale_in(&mut self, scale_in: Value) -> &mut Self {
        self.edit(json!({"scaleIn": scale_in}))
    }

    pub fn annotate(&mut self, key: &str, value: &str) -> &mut Self {
        self.pool.annotations_mut().insert(key.into(), value.into());
        self
    }

    pub fn pause(&mut self) -> &mut Self {
        self.annotate(PAUSED, "true")
    }

    pub fn confirm(&mut self, count: u32) -> &mut Self {
        self.annotate(CONFIRM_REPLICAS, &count.to_string())
    }

    pub fn delete(&mut self) -> &mut Self {
        self.pool.metadata.deletion_timestamp = Some(Time(self.seen.now));
        self.edit(json!({}))
    }

    /// The pool starts afresh, with this spec over its last.
    pub fn recreate(&mut self, spec: Value) -> &mut Self {
        (self.pool.status, self.pool.metadata.finalizers) = (None, None);
        self.edit(spec).restart(0)
    }

    /// For changes to fields, in a chain of acts.
    pub fn with(&mut self, change: impl FnOnce(&mut Self)) -> &mut Self {
        change(self);
        self
    }

    pub fn cloud(&mut self, cloud: Cloud) -> &mut Self {
        self.with(|scene| scene.cloud = cloud)
    }

    pub fn fail_reads(&mut self) -> &mut Self {
        self.with(|scene| scene.reading = Some(Err(Fault::unreachable("no answer"))))
    }

    pub fn refuse_edits(&mut self) -> &mut Self {
        self.with(|scene| scene.seen.edit_refusal = Some("may not patch the pool".into()))
    }

    /// From the cordon on, a watch that has gone silent shows these pods.
    pub fn watch_shows(&mut self, node: &str, pods: Vec<Pod>) -> &mut Self {
        let workload = Workload { pods, ..Workload::default() };
        self.with(|scene| scene.seen.recall_workloads([(node.to_owned(), workload)].into()))
    }

    /// The machine is on its way out, and has left the target.
    pub fn leave(&mut self, machine: &str) -> &mut Self {
        self.group.target -= 1;
        self.with(|scene| scene.machine(machine).phase = Phase::Leaving)
    }

    /// Someone puts the machine on standby, which lowers the target.
    pub fn park(&mut self, machine: &str) -> &mut Self {
        self.leave(machine).with(|scene| scene.machine(machine).phase = Phase::Parked)
    }

    /// The machine is gone, and the target has followed it down.
    pub fn take_away(&mut self, machine: &str) -> &mut Self {
        self.group.target -= 1;
        self.with(|scene| scene.group.machines.retain(|it| it.name != machine))
    }

    pub fn lose_group(&mut self) -> &mut Self {
        self.reading =
            Some(Ok(Lookup::Missing { account: String::new(), message: "It is not there".into() }));
        self
    }

    pub fn autoscaler(&mut self, is_on: bool) -> &mut Self {
        self.group.autoscaler = if is_on { Evidence::found("policy", "a policy") } else { Evidence::None };
        self
    }

    pub fn put(&mut self, node: &str, pod: Pod) -> &mut Self {
        self.with(|scene| scene.pods.push((node.into(), pod)))
    }

    /// Each pod is named for its Node.
    pub fn put_on_each(&mut self, pod: fn(&str) -> Pod) -> &mut Self {
        self.pods.extend(
            self.nodes.iter().map(|node| (node.id.name.clone(), pod(&node.id.name.replace('i', "pod")))),
        );
        self
    }

    pub fn register(&mut self, name: &str, provider_id: &str) -> &mut Self {
        self.nodes.push(Node {
            id: NodeId { name: name.into(), uid: name.into() },
            provider_id: ProviderId(provider_id.into()),
            created: self.seen.now,
            addresses: Vec::new(),
            ready: true,
            ready_changed: self.seen.now,
            cordoned: false,
            deleted: false,
            preference: Preference::None,
            marking: None,
            hint: None,
            conditions: Vec::new(),
            zone: String::new(),
            warning: None,
            taints: Vec::new(),
            wants_replacing: false,
            pod_range: None,
            fittings: Default::default(),
            version: String::new(),
            label: None,
        });
        self
    }

    pub fn delete_node(&mut self, name: &str) -> &mut Self {
        self.with(|scene| scene.nodes.retain(|node| node.id.name != name))
    }

    /// The cloud follows at once, unless launches fail.
    pub fn set_target(&mut self, target: u32) -> &mut Self {
        self.group.target = target;
        self.group.machines.truncate(target as usize);
        while self.group.filled() < target.min(self.quota) && self.group.launch_failure.is_none() {
            self.launched += 1;
            let name = format!("i-{}", self.launched);
            self.register(&name, &name).group.machines.push(Machine {
                provider_id: ProviderId(name.clone()),
                name: name.clone(),
                zone: "a".into(),
                phase: Phase::Running,
                state: "running".into(),
                protected: false,
                outlives_group: false,
                outdated: false,
                incarnation: None,
            });
            self.origins.insert(name.clone(), self.group.template.clone());
            (self.image)(self, &name);
        }
        if self.quota < u32::MAX {
            self.group.launch_failure = (target > self.quota).then(|| "out of quota".to_owned().into());
        }
        self
    }

    pub fn template(&mut self, name: &str) -> &mut Self {
        self.group.template = Some(name.into());
        for machine in &mut self.group.machines {
            machine.outdated = self.origins[&machine.name] != self.group.template;
        }
        self
    }

    pub(super) fn execute(&mut self, Plan { edit, status, notices, send, steps, .. }: Plan) {
        let pool = &mut self.pool;
        pool.spec.replicas = edit.replicas.or(pool.spec.replicas);
        pool.spec.provider_id_list = edit.provider_ids.or(pool.spec.provider_id_list.take());
        pool.metadata.finalizers = edit.finalizers.or(pool.metadata.finalizers.take());
        for (key, value) in edit.annotations {
            pool.annotations_mut().remove(key);
            pool.annotations_mut().extend(value.map(|value| (key.to_owned(), value)));
        }
        self.memory.has_recorded(&status);
        pool.status = Some(status);
        self.events.extend(notices.into_iter().map(|notice| notice.reason));
        for step in steps {
            let outcome = self.take(&step);
            self.memory.took(&step, outcome, self.seen.now, |_| RETRY);
        }
        send.inspect(|send| self.send(send));
    }

    fn take(&mut self, step: &Step) -> Outcome {
        match step {
            Step::Evict { .. } if let Some(outcome) = &self.eviction => return outcome.clone(),
            Step::Evict { pod, .. } if pod.hold().is_some() => {
                self.deeds.push(format!("try {}", pod.id.name));
                return Outcome::NotNow;
            }
            Step::Evict { pod, .. } => {
                self.deeds.push(format!("evict {}", pod.id.name));
                self.pods.retain(|(_, other)| other.id != pod.id);
            }
            _ if self.refuses_nodes => return Outcome::Failed("may not write Nodes".into()),
            Step::Mark(node, marking) => {
                let node = self.node(&node.name);
                node.marking.clone_from(marking);
                node.cordoned = node.mark() >= Some(Mark::Cordoned);
            }
            Step::NoteRoute(node) => {
                self.deeds.push(format!("{} is routed", node.name));
                self.node(&node.name).fittings.is_routed = true;
            }
            Step::LabelDisks(node, disks) => {
                self.deeds.push(format!("{} has [{}]", node.name, disks.join(" ")));
                self.node(&node.name).fittings.disks.clone_from(disks);
            }
            Step::Hint(node, hint) => self.node(&node.name).hint.clone_from(hint),
            Step::DeleteNode(node) => self.nodes.retain(|other| other.id != *node),
        }
        Outcome::Done
    }

    fn send(&mut self, send: &Send) {
        self.deeds.push(send.write.summary.clone());
        let answer = match self.cloud {
            Cloud::Fails(kind) => Err(Fault::new(kind, "no")),
            Cloud::Keeps(machine) if send.write.machines.contains(&machine.to_owned()) => {
                Err(Fault::refused("no"))
            }
            Cloud::Lags => Ok(None),
            Cloud::Complies | Cloud::Keeps(_) | Cloud::StartsOperation => {
                self.apply(send.request.clone());
                self.events.extend(send.notices.iter().map(|notice| notice.reason.clone()));
                Ok(matches!(self.cloud, Cloud::StartsOperation).then(|| Operation("operation".into())))
            }
        };
        self.memory.tried(send, answer.as_ref().err(), self.seen.now, |_| RETRY);
        let status = self.pool.status.get_or_insert_default();
        send.note_answer(status, &answer);
        self.memory.has_recorded(status);
    }

    fn apply(&mut self, request: Request) {
        let group = &mut self.group;
        let change = match request {
            Request::Change(_, change) => change,
            Request::Create(creation) => {
                (self.reading, group.tags, group.bounds) = (None, creation.tags, Some(creation.bounds));
                Change::Resize(Resize { target: Some(creation.target), ..Resize::default() })
            }
        };
        match change {
            Change::Resize(Resize { target, min, max, .. }) => {
                group.bounds =
                    group.bounds.map(|it| Bounds { min: min.unwrap_or(it.min), max: max.unwrap_or(it.max) });
                target.inspect(|&target| _ = self.set_target(target));
            }
            Change::Remove(machines) => {
                group.machines.retain(|machine| !machines.contains(machine));
                group.target -= if group.limits.removal_may_keep_target { 0 } else { machines.len() as u32 };
            }
            Change::EnableAutoscaler(bounds) => {
                (group.autoscaler_switch, group.bounds) = (Some(true), Some(bounds))
            }
            Change::DisableAutoscaler => group.autoscaler_switch = Some(false),
            Change::Tag { set, remove } => {
                group.tags.retain(|key, _| !remove.contains(key));
                group.tags.extend(set);
            }
            Change::Redefine(fields) => group.definition.differences.retain(|it| !fields.contains(&it.field)),
            Change::Prepare(_) => group.definition.preparation = None,
            Change::Upgrade(upgrade) => {
                group.definition.differences.retain(|it| !upgrade.fields.contains(&it.field));
                group.tags = upgrade.tags.unwrap_or(group.tags.clone());
            }
            Change::Attach(name) => group.balancers.push(Balancer { name, complete: true, address: None }),
            Change::Detach(name) => group.balancers.retain(|balancer| balancer.name != name),
            Change::Fit(fitting) => group.pretend_fitted(fitting),
            Change::Hook(on) => group.hook = Some(on),
            Change::Heartbeat(_) => {}
            Change::Release(machines) => group.machines.retain(|machine| !machines.contains(machine)),
            Change::Delete => self.lose_group().group.machines.clear(),
        }
    }
}
