//! A pool, as a user sees it: plain JSON from the API server.

use jiff::{SignedDuration, Timestamp};
use kube::Api;
use kube::api::{DynamicObject, ListParams, Patch, PatchParams, PostParams};
use machinepool_sim::Group;
use serde_json::{Value, json};

use super::{Rig, wait_for};

pub const MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";

pub struct Pool<'a> {
    rig: &'a Rig,
    pub name: String,
}

impl<'a> Pool<'a> {
    /// A handle for a pool that the test applies in its own way.
    pub fn named(rig: &'a Rig, name: &str) -> Self {
        Self { rig, name: name.to_owned() }
    }

    pub fn create(rig: &'a Rig, manifest: Value) -> Self {
        let pool = Self::named(rig, manifest["metadata"]["name"].as_str().unwrap());
        let params = PostParams { field_manager: Some("user".into()), ..PostParams::default() };
        rig.block_on(pool.api().create(&params, &serde_json::from_value(manifest).unwrap())).unwrap();
        pool
    }

    pub fn api(&self) -> Api<DynamicObject> {
        self.rig.api("machinepool.dev/v1alpha1", "MachinePool")
    }

    /// `null` once the pool is gone.
    pub fn get(&self) -> Value {
        json!(self.rig.block_on(self.api().get_opt(&self.name)).unwrap())
    }

    pub fn spec(&self, field: &str) -> Value {
        self.get()["spec"][field].take()
    }

    pub fn status(&self, field: &str) -> Value {
        self.get()["status"][field].take()
    }

    pub fn annotation(&self, key: &str) -> Option<String> {
        self.get()["metadata"]["annotations"][key].as_str().map(str::to_owned)
    }

    pub fn condition(&self, type_: &str) -> Value {
        condition(&self.get(), type_).clone()
    }

    pub fn patch(&self, patch: Value) {
        self.rig.block_on(self.api().patch(&self.name, &as_user(), &Patch::Merge(patch))).unwrap();
    }

    pub fn patch_status(&self, status: &Value) -> kube::Result<()> {
        let patch = Patch::Merge(json!({"status": status}));
        self.rig.block_on(self.api().patch_status(&self.name, &as_user(), &patch)).map(drop)
    }

    pub fn edit(&self, spec: Value) {
        self.patch(json!({"spec": spec}));
    }

    pub fn annotate(&self, key: &str, value: Option<&str>) {
        self.patch(json!({"metadata": {"annotations": {key: value}}}));
    }

    pub fn scale(&self, replicas: u32) {
        let patch = Patch::Merge(json!({"spec": {"replicas": replicas}}));
        self.rig.block_on(self.api().patch_scale(&self.name, &as_user(), &patch)).unwrap();
    }

    pub fn delete(&self) {
        self.rig.block_on(self.api().delete(&self.name, &Default::default())).unwrap();
    }

    /// Waits for a status that describes the present spec, and that `holds`. Every status seen on the way
    /// is checked against kstatus.
    #[track_caller]
    pub fn wait(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let look = || {
            let pool = self.get();
            assert_kstatus(&pool);
            (pool["status"]["observedGeneration"] == pool["metadata"]["generation"] && holds(&pool))
                .then_some(pool)
        };
        wait_for(|| format!("pool {} never had {what}\n{}", self.name, self.rig.diagnosis()), look)
    }

    /// Returns the message of the `Ready` condition.
    #[track_caller]
    pub fn wait_reason(&self, reason: &str) -> String {
        let pool = self.wait(reason, |pool| condition(pool, "Ready")["reason"] == reason);
        condition(&pool, "Ready")["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn wait_ready(&self) {
        self.wait_reason("InSync");
    }

    /// Waits until the cloud, the Nodes and the pool all show `size` machines, and nothing moves.
    #[track_caller]
    pub fn wait_size(&self, group: &Group, size: u32) {
        self.wait(&format!("{size} machines"), |pool| {
            let status = &pool["status"];
            [&status["replicas"], &status["readyReplicas"], &status["targetReplicas"]]
                .iter()
                .all(|it| **it == size)
                && condition(pool, "Ready")["status"] == "True"
                && condition(pool, "Scaling")["status"] == "False"
                && pool["spec"]["providerIDList"] == json!(group.provider_ids())
                && group.target() == size
        });
    }

    /// Waits until so many machines have been removed in all, and a rollout has left nothing behind.
    #[track_caller]
    pub fn wait_up_to_date(&self, group: &Group, removed: usize) {
        self.wait("its machines replaced", |pool| {
            group.removals().len() >= removed
                && condition(pool, "UpToDate")["status"] == "True"
                && condition(pool, "Ready")["status"] == "True"
                && pool["spec"]["providerIDList"] == json!(group.provider_ids())
                && pool["metadata"]["finalizers"].is_null()
        });
        assert_eq!(group.removals().len(), removed);
        group.machines().iter().for_each(|machine| self.rig.assert_unmarked(&machine.node_name));
    }

    /// The capacity is looked up in the background, and can reach the status after all else.
    #[track_caller]
    pub fn wait_capacity(&self) {
        self.wait("its capacity", |pool| pool["status"]["capacity"].is_object());
    }

    #[track_caller]
    pub fn wait_gone(&self) {
        self.rig.until("the pool is gone", || self.get().is_null());
    }

    /// The messages of the Events with this reason.
    pub fn events(&self, reason: &str) -> Vec<String> {
        let params =
            ListParams::default().fields(&format!("involvedObject.name={},reason={reason}", self.name));
        let events = self.rig.block_on(self.rig.api("v1", "Event").list(&params)).unwrap();
        events.iter().map(|event| event.data["message"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn wait_event(&self, reason: &str) -> String {
        wait_for(|| format!("no Event {reason}\n{}", self.rig.diagnosis()), || self.events(reason).pop())
    }

    /// Over many polls nothing is written to the cloud, and writes to the pool end. The polls go on
    /// while a pass waits for the API server, so no number of them shows that the last pass is over.
    #[track_caller]
    pub fn assert_at_rest(&self, group: &Group) {
        let is_failing = |write: &Value| write["error"].is_object();
        self.wait("no write in flight", |pool| {
            pool["status"]["writes"].as_array().into_iter().flatten().all(is_failing)
        });
        self.rig.polls(group);
        let writes = self.rig.cloud.writes().len();
        self.rig.until("nothing is written any more", || {
            let before = self.get();
            self.rig.polls(group);
            self.rig.polls(group);
            self.get() == before
        });
        assert_eq!(self.rig.cloud.writes().len(), writes, "{:?}", self.rig.cloud.writes().last());
    }
}

/// A schedule at zero that began an hour ago, and ends at the start of the minute that is so many from now.
pub fn night_until(minutes: i64) -> Value {
    let cron =
        |minutes| (Timestamp::now() + SignedDuration::from_mins(minutes)).strftime("%M %H * * *").to_string();
    json!({"name": "night", "start": cron(-60), "end": cron(minutes), "maxReplicas": 0})
}

fn as_user() -> PatchParams {
    PatchParams { field_manager: Some("user".into()), ..PatchParams::default() }
}

fn condition<'p>(pool: &'p Value, type_: &str) -> &'p Value {
    let mut conditions = pool["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}

fn assert_kstatus(pool: &Value) {
    let holding =
        ["Ready", "Reconciling", "Stalled"].into_iter().filter(|it| condition(pool, it)["status"] == "True");
    assert!(holding.count() <= 1, "{}", pool["status"]);
}
