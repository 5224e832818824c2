//! The operator's process, run as the chart would run it: with its arguments, and under its RBAC.

mod release;

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use machinepool_sim::{Cloud, ControlPlane, Process};
use parking_lot::Mutex;
use serde_json::Value;

use self::release::Release;

pub struct Operator {
    control_plane: Arc<ControlPlane>,
    namespace: String,
    release_name: String,
    /// Installed at the first start.
    release: Mutex<Option<Release>>,
    /// What the test sets over the chart's environment.
    env: Mutex<BTreeMap<String, String>>,
    process: Mutex<Option<Process>>,
    /// What the processes before this one wrote.
    earlier_logs: Mutex<String>,
}

impl Operator {
    pub(super) fn new(control_plane: &Arc<ControlPlane>, cloud: &Cloud, namespace: &str) -> Self {
        let mut env = cloud.env();
        let settings = [
            ("MACHINEPOOL_NAMESPACE", namespace),
            ("MACHINEPOOL_POLL_INTERVAL", "300ms"),
            ("MACHINEPOOL_LISTEN", "127.0.0.1:0"),
            ("MACHINEPOOL_CLUSTER_AUTOSCALER_STATUS", &format!("{namespace}/cluster-autoscaler-status")),
        ];
        env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self {
            control_plane: control_plane.clone(),
            namespace: namespace.to_owned(),
            release_name: format!("machinepool-{namespace}"),
            release: Mutex::default(),
            env: Mutex::new(env),
            process: Mutex::default(),
            earlier_logs: Mutex::default(),
        }
    }

    /// An operator of another release, with the same settings and a Lease of its own.
    pub fn other_release(&self, name: &str) -> Self {
        Self {
            control_plane: self.control_plane.clone(),
            namespace: self.namespace.clone(),
            release_name: format!("{}-{name}", self.release_name),
            release: Mutex::default(),
            env: Mutex::new(self.env.lock().clone()),
            process: Mutex::default(),
            earlier_logs: Mutex::default(),
        }
    }

    /// Another pod of this release.
    pub fn replica(&self, pod: &str) -> Self {
        let (release_name, release) = (self.release_name.clone(), Mutex::new(Some(self.release())));
        let replica = Self { release_name, release, ..self.other_release(pod) };
        replica.set_env("MACHINEPOOL_LEASE_IDENTITY", pod);
        replica
    }

    /// The name of the release, of its namespace and of its Lease.
    pub fn release_name(&self) -> &str {
        &self.release_name
    }

    /// From the next start on, runs as a pod of a Deployment that the test has installed itself.
    pub fn run_as(&self, deployment: &Value) {
        *self.release.lock() = Some(Release::of(&self.control_plane, deployment));
    }

    fn release(&self) -> Release {
        let install = || Release::install(&self.control_plane, &self.release_name, &self.namespace);
        self.release.lock().get_or_insert_with(install).clone()
    }

    /// Takes effect at the next start.
    pub fn set_env(&self, name: &str, value: &str) -> &Self {
        self.env.lock().insert(name.to_owned(), value.to_owned());
        self
    }

    /// The binary as an administrator runs it, with the test's environment and no arguments.
    pub fn command(&self) -> Command {
        let mut command = binary();
        command.env("KUBECONFIG", self.control_plane.kubeconfig()).envs(self.env.lock().iter());
        command
    }

    /// Kills the running process, if there is one, starts another, and waits until it leads.
    pub fn start(&self) {
        self.start_until("started");
    }

    pub fn start_until(&self, logged: &str) {
        self.kill();
        let release = self.release();
        let mut command = binary();
        command.args(release.args).envs(release.env).envs(self.env.lock().iter());
        *self.process.lock() = Some(Process::spawn(&mut command).unwrap());
        self.wait_for_log(logged);
    }

    pub fn wait_for_log(&self, text: &str) {
        self.process.lock().as_mut().unwrap().wait_for_log(text).unwrap();
    }

    /// Waits until the process ends by itself.
    pub fn wait_for_exit(&self) -> ExitStatus {
        self.process.lock().as_mut().unwrap().wait().unwrap()
    }

    pub fn kill(&self) {
        if let Some(mut process) = self.process.lock().take() {
            process.kill();
            self.earlier_logs.lock().push_str(&process.log());
        }
    }

    pub fn terminate(&self) -> ExitStatus {
        self.process.lock().as_mut().unwrap().terminate().unwrap()
    }

    pub fn log(&self) -> String {
        let current = self.process.lock().as_ref().map(Process::log).unwrap_or_default();
        self.earlier_logs.lock().clone() + &current
    }

    pub fn peak_memory(&self) -> u64 {
        self.process.lock().as_ref().unwrap().peak_memory().unwrap()
    }

    /// Where the probes and the metrics are served.
    pub fn address(&self) -> String {
        let log = self.log();
        let line = log.lines().rfind(|line| line.contains("listening")).unwrap();
        line[line.find("127.0.0.1:").unwrap()..].split(['"', ' ']).next().unwrap().to_owned()
    }

    /// The status and the body at one of the operator's paths.
    pub fn get(&self, path: &str) -> (u16, String) {
        let (mut stream, mut reply) = (TcpStream::connect(self.address()).unwrap(), String::new());
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    /// The value of the first series that starts with `machinepool_` and then `series`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let (_, metrics) = self.get("/metrics");
        let line = metrics.lines().find(|line| line.starts_with(&format!("machinepool_{series}")))?;
        line.rsplit(' ').next()?.parse().ok()
    }
}

/// `make test-install` names a binary that was installed outside the checkout.
fn binary() -> Command {
    let mut command =
        Command::new(std::env::var_os("E2E_BINARY").unwrap_or(env!("CARGO_BIN_EXE_machinepool").into()));
    command.env_clear();
    command
}
