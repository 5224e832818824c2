//! One test's world: a namespace, a cloud with its kubelet, and an operator that serves only those.

mod cluster;
mod operator;
mod pool;
mod workload;

use std::collections::HashMap;
use std::fmt::Debug;
use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Node;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, Client};
use machinepool_sim::{Cause, Cloud, ControlPlane, Group, GroupSpec, Key, Kind, Kubelet, shows_a_credential};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub use cluster::EXCLUDED;
pub use operator::Operator;
pub use pool::{MANAGED_BY, PAUSED, Pool, night_until};
pub use workload::is_serving;

/// An eviction that a kill cuts short can use up its budget for this long.
pub const LOST_EVICTION: Duration = Duration::from_mins(2);

/// Generous, since it only bounds how long a failing test takes. `E2E_PATIENCE` sets it, in seconds.
static PATIENCE: LazyLock<Duration> = LazyLock::new(|| {
    Duration::from_secs(std::env::var("E2E_PATIENCE").map_or(90, |seconds| seconds.parse().unwrap()))
});

static SHARED_CONTROL_PLANE: LazyLock<Arc<ControlPlane>> = LazyLock::new(control_plane_with_crd);

pub fn control_plane_with_crd() -> Arc<ControlPlane> {
    let control_plane = ControlPlane::start().unwrap();
    control_plane.install_crd().unwrap();
    Arc::new(control_plane)
}

/// Polls until `look` gives something. `context` explains a timeout.
#[track_caller]
pub fn wait_for<T, C: std::fmt::Display>(context: impl Fn() -> C, look: impl FnMut() -> Option<T>) -> T {
    wait_longer(Duration::ZERO, context, look)
}

/// For what may have to sit out a known `delay` first.
#[track_caller]
fn wait_longer<T, C: std::fmt::Display>(
    delay: Duration,
    context: impl Fn() -> C,
    mut look: impl FnMut() -> Option<T>,
) -> T {
    let deadline = Instant::now() + delay + *PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "timed out: {}", context());
        std::thread::sleep(Duration::from_millis(60));
    }
}

pub struct Rig {
    pub operator: Operator,
    pub kubelet: Kubelet,
    pub cloud: Cloud,
    pub namespace: String,
    pub client: Client,
    pub control_plane: Arc<ControlPlane>,
    groups: Mutex<Vec<Group>>,
    runtime: Runtime,
}

impl Rig {
    pub fn start() -> Self {
        let rig = Self::without_operator();
        rig.operator.start();
        rig
    }

    pub fn without_operator() -> Self {
        Self::on(SHARED_CONTROL_PLANE.clone())
    }

    /// For a test with Ready Nodes that name no machine. Every operator in a cluster has to rule those out.
    pub fn among_strangers() -> Self {
        static CONTROL_PLANE: LazyLock<Arc<ControlPlane>> = LazyLock::new(control_plane_with_crd);
        let rig = Self::on(CONTROL_PLANE.clone());
        rig.operator.start();
        rig
    }

    /// With the operator not yet started. A test that disturbs the whole cluster brings its own.
    pub fn on(control_plane: Arc<ControlPlane>) -> Self {
        static RIGS: AtomicU32 = AtomicU32::new(0);
        let namespace = format!("test-{}", RIGS.fetch_add(1, Ordering::Relaxed));
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (client, cloud, kubelet) = runtime.block_on(async {
            let (client, cloud) = (control_plane.client().await.unwrap(), Cloud::start().await.unwrap());
            let kubelet = cloud.join(client.clone());
            (client, cloud, kubelet)
        });
        let operator = Operator::new(&control_plane, &cloud, &namespace);
        let rig = Self {
            operator,
            kubelet,
            cloud,
            namespace,
            client,
            control_plane,
            groups: Mutex::default(),
            runtime,
        };
        rig.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": rig.namespace}}));
        rig
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// An Auto Scaling group, and a Ready pool that asks for the same size and has seen the Nodes.
    pub fn adopted(&self, size: u32) -> (Group, Pool<'_>) {
        let group = self.group(Kind::Aws, GroupSpec::new("workers", size));
        let pool = self.pool("workers", &group, json!({"replicas": size}));
        pool.wait_size(&group, size);
        (group, pool)
    }

    /// A group whose machines have their Nodes.
    pub fn group(&self, kind: Kind, spec: GroupSpec) -> Group {
        let group = self.tracked(self.cloud.add_group(kind, spec));
        self.block_on(self.kubelet.settle()).unwrap();
        group
    }

    /// Has the group's Nodes deleted when the test ends, so that later tests need not list them.
    pub fn tracked(&self, group: Group) -> Group {
        self.groups.lock().push(group.clone());
        group
    }

    /// Creates a pool for the group. `spec` is merged over the group's block.
    pub fn pool(&self, name: &str, group: &Group, spec: Value) -> Pool<'_> {
        Pool::create(self, self.manifest(name, group, spec))
    }

    pub fn manifest(&self, name: &str, group: &Group, spec: Value) -> Value {
        let mut whole = group.spec_block();
        merge(&mut whole, spec);
        json!({"apiVersion": "machinepool.dev/v1alpha1", "kind": "MachinePool", "metadata": {"name": name}, "spec": whole})
    }

    /// For any kind, in the test's namespace if the kind has one.
    pub fn api(&self, api_version: &str, kind: &str) -> Api<DynamicObject> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let is_namespaced =
            !matches!(kind, "Namespace" | "Node" | "VolumeAttachment") && !kind.starts_with("Validating");
        match is_namespaced {
            true => Api::namespaced_with(self.client.clone(), &self.namespace, &resource),
            false => Api::all_with(self.client.clone(), &resource),
        }
    }

    /// A forced server-side apply, as Flux does it.
    pub fn apply(&self, object: Value) {
        let api = self.api(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
        let (name, params) =
            (object["metadata"]["name"].as_str().unwrap(), PatchParams::apply("gitops").force());
        self.block_on(api.patch(name, &params, &Patch::Apply(&object))).unwrap();
    }

    /// Stores the key in the Secret `cloud`.
    pub fn store_aws_key(&self, key: &Key) {
        let keys = self.cloud.secret_data(Kind::Aws, key);
        self.apply(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "cloud"}, "stringData": keys}),
        );
    }

    /// Runs the real kubectl in the test's namespace, and returns what it printed.
    pub fn kubectl(&self, args: &str, stdin: &str) -> Result<String, String> {
        let mut command = self.control_plane.kubectl();
        command.args(["-n", &self.namespace]).args(args.split_whitespace());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub fn node(&self, name: &str) -> Option<Value> {
        self.block_on(self.api("v1", "Node").get_opt(name)).unwrap().map(|node| json!(node))
    }

    pub fn patch_node(&self, name: &str, patch: Value) {
        self.block_on(self.api("v1", "Node").patch(name, &PatchParams::default(), &Patch::Merge(patch)))
            .unwrap();
    }

    pub fn is_cordoned(&self, name: &str) -> bool {
        self.node(name).is_some_and(|node| node["spec"]["unschedulable"] == true)
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl FnMut() -> bool) {
        self.until_after(Duration::ZERO, what, holds);
    }

    #[track_caller]
    pub fn until_after(&self, delay: Duration, what: &str, mut holds: impl FnMut() -> bool) {
        wait_longer(delay, || format!("{what}\n{}", self.diagnosis()), || holds().then_some(()));
    }

    #[track_caller]
    pub fn until_eq<T: PartialEq + Debug>(&self, look: impl Fn() -> T, expected: T) {
        let context = || format!("{:?} is not {expected:?}\n{}", look(), self.diagnosis());
        wait_for(context, || (look() == expected).then_some(()));
    }

    /// Waits until a pass has ended, counting from before `cause`.
    #[track_caller]
    pub fn pass_after(&self, cause: impl FnOnce()) {
        let passes = || self.operator.metric("reconcile_duration_seconds_count");
        let before = passes();
        cause();
        self.until("another pass", || passes() > before);
    }

    /// Waits until the operator has read the group several more times, so that it has had every chance to
    /// act on what it saw.
    #[track_caller]
    pub fn polls(&self, group: &Group) {
        let start = self.cloud.calls().len();
        self.until("the group is read again", || {
            let mut reads = HashMap::<String, u32>::new();
            for call in self.cloud.calls().drain(start..) {
                if !call.is_write && call.groups.iter().any(|name| name == group.name()) {
                    *reads.entry(call.operation).or_default() += 1;
                }
            }
            reads.values().any(|&count| count >= 4)
        });
    }

    /// No machine went that the operator did not name, or that still had a workload.
    #[track_caller]
    pub fn assert_unharmed(&self, group: &Group) {
        let picked_by_cloud: Vec<_> =
            group.removals().into_iter().filter(|it| it.cause == Cause::ByNumber).collect();
        assert!(picked_by_cloud.is_empty(), "{picked_by_cloud:?}");
        let disruptions = self.block_on(self.kubelet.disruptions()).unwrap();
        assert!(disruptions.is_empty(), "{disruptions:?}");
    }

    /// Looks in the log, the metrics, the pools and the Events.
    #[track_caller]
    pub fn assert_no_credential_shows(&self) {
        let objects =
            [("machinepool.dev/v1alpha1", "MachinePool"), ("v1", "Event")].map(|(version, kind)| {
                json!(self.block_on(self.api(version, kind).list(&Default::default())).unwrap()).to_string()
            });
        for text in [self.operator.log(), self.operator.get("/metrics").1].iter().chain(&objects) {
            assert!(!shows_a_credential(text), "{text}");
        }
    }

    fn diagnosis(&self) -> String {
        let pools =
            self.block_on(self.api("machinepool.dev/v1alpha1", "MachinePool").list(&Default::default()));
        let pools = pools.into_iter().flatten().take(3).map(|pool| {
            let notes = json!([pool.metadata.annotations, pool.metadata.finalizers]);
            format!("{notes}\n{}\n{}\n", pool.data["spec"], pool.data["status"])
        });
        format!("{}{}", pools.collect::<String>(), self.operator.log())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.operator.kill();
        let nodes = Api::<Node>::all(self.client.clone());
        for group in self.groups.lock().iter() {
            for machine in
                group.machines().into_iter().chain(group.removals().into_iter().map(|it| it.machine))
            {
                let _may_be_gone =
                    self.runtime.block_on(nodes.delete(&machine.node_name, &Default::default()));
            }
        }
    }
}

pub fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                merge(target.entry(key).or_insert(Value::Null), value);
            }
        }
        (target, patch) => *target = patch,
    }
}
