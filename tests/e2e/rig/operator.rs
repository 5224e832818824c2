//! The operator's process.

use std::collections::BTreeMap;
use std::process::{Command, ExitStatus};

use machinepool_sim::{Cloud, ControlPlane, Process};
use parking_lot::Mutex;

pub struct Operator {
    env: Mutex<BTreeMap<String, String>>,
    process: Mutex<Option<Process>>,
    /// What the processes before this one wrote.
    earlier_logs: Mutex<String>,
}

impl Operator {
    pub(super) fn new(control_plane: &ControlPlane, cloud: &Cloud, namespace: &str) -> Self {
        let mut env = cloud.env();
        let settings = [
            ("KUBECONFIG", control_plane.kubeconfig().to_str().unwrap()),
            ("MACHINEPOOL_NAMESPACE", namespace),
            ("MACHINEPOOL_POLL_INTERVAL", "300ms"),
            ("MACHINEPOOL_LISTEN", "127.0.0.1:0"),
            ("MACHINEPOOL_CLUSTER_AUTOSCALER_STATUS", &format!("{namespace}/cluster-autoscaler-status")),
        ];
        env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self { env: Mutex::new(env), process: Mutex::default(), earlier_logs: Mutex::default() }
    }

    /// Takes effect at the next start.
    pub fn set_env(&self, name: &str, value: &str) -> &Self {
        self.env.lock().insert(name.to_owned(), value.to_owned());
        self
    }

    /// The binary, with the operator's environment and no arguments.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_machinepool"));
        command.env_clear().envs(self.env.lock().iter());
        command
    }

    /// Kills the running process, if there is one, and starts another.
    pub fn start(&self) {
        self.kill();
        let mut process = Process::spawn(self.command().arg("run")).unwrap();
        process.wait_for_log("started").unwrap();
        *self.process.lock() = Some(process);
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
}
