//! A real Kubernetes control plane on loopback, without containers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, ensure};
use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;
use serde_json::json;

use crate::process::{Process, Scratch, free_port};
use crate::tools::{tool, workspace};

const CONTROLLERS: &str = "disruption-controller,deployment-controller,replicaset-controller,\
    horizontal-pod-autoscaler-controller,serviceaccount-controller,namespace-controller,\
    garbage-collector-controller";
const API_SERVER_LISTENS: &str = "Serving securely on";

/// etcd and kube-apiserver. It blocks and owns no runtime, so many async tests can share one.
pub struct ControlPlane {
    // Fields drop in this order: clients before their servers, and the files last.
    controllers: Mutex<Vec<Process>>,
    api_server: Mutex<Process>,
    _etcd: Process,
    dir: Scratch,
    etcd_port: u16,
    port: u16,
    kubectl: PathBuf,
    kubeconfig: PathBuf,
}

impl ControlPlane {
    /// Returns once the API server is ready.
    pub fn start() -> Result<Self> {
        let dir = Scratch::new()?;
        let token = write_secrets(dir.path())?;
        let (etcd, etcd_port) =
            Process::listen(|port| etcd(dir.path(), port), "serving insecure client requests")?;
        let (api_server, port) =
            Process::listen(|port| api_server(dir.path(), etcd_port, port), API_SERVER_LISTENS)?;
        let plane = Self {
            controllers: Mutex::default(),
            api_server: Mutex::new(api_server),
            _etcd: etcd,
            etcd_port,
            port,
            kubectl: tool("kubectl")?,
            kubeconfig: write_kubeconfig(dir.path(), port, &token)?,
            dir,
        };
        plane.api_server.lock().wait_until(|_| plane.is_ready())?;
        Ok(plane)
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Writes a kubeconfig for a bearer token, such as one from `kubectl create token`.
    pub fn kubeconfig_for(&self, token: &str) -> Result<PathBuf> {
        write_kubeconfig(self.dir.path(), self.port, token.trim())
    }

    /// An administrator's client, tied to the caller's runtime.
    pub async fn client(&self) -> Result<kube::Client> {
        let kubeconfig = Kubeconfig::read_from(&self.kubeconfig)?;
        let mut config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        // A proxy from the environment cannot reach our loopback.
        config.proxy_url = None;
        Ok(config.try_into()?)
    }

    /// `kubectl` as the administrator, untouched by the user's own settings.
    pub fn kubectl(&self) -> Command {
        let mut command = Command::new(&self.kubectl);
        command.env_clear().env("KUBECONFIG", &self.kubeconfig).env("HOME", self.dir.path());
        // `kubectl diff` runs the system's diff.
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    /// Applies the CRD from the repository, and returns once it is served.
    pub fn install_crd(&self) -> Result<()> {
        run(self.kubectl().args(["apply", "-f"]).arg(workspace().join("crds")))?;
        // kubectl fails at once on a CRD that has no conditions yet.
        let wait = ["wait", "--for=condition=Established", "crd", "--all"];
        self.api_server.lock().wait_until(|_| run(self.kubectl().args(wait)).is_ok())
    }

    /// Adds kube-controller-manager and kube-scheduler, unless they run already.
    pub fn start_controllers(&self) -> Result<()> {
        let mut controllers = self.controllers.lock();
        if controllers.is_empty() {
            let manager = Process::spawn(
                self.component("kube-controller-manager")?
                    .arg(format!("--controllers={CONTROLLERS}"))
                    .arg("--horizontal-pod-autoscaler-sync-period=1s"),
            )?;
            let mut started = vec![manager, Process::spawn(&mut self.component("kube-scheduler")?)?];
            // Both log this once they have accepted their flags. Work that comes sooner just waits for them.
            for process in &mut started {
                process.wait_for_log("Golang settings")?;
            }
            *controllers = started;
        }
        Ok(())
    }

    /// Kills the API server, and returns once a new one is ready at the same address.
    pub fn restart_api_server(&self) -> Result<()> {
        let mut process = self.api_server.lock();
        process.kill();
        *process = Process::spawn(&mut api_server(self.dir.path(), self.etcd_port, self.port)?)?;
        process.wait_for_log(API_SERVER_LISTENS)?;
        process.wait_until(|_| self.is_ready())
    }

    /// The command for a part of the control plane, such as kube-scheduler, with no port and no election.
    pub fn component(&self, name: &str) -> Result<Command> {
        let mut command = Command::new(tool(name)?);
        command.arg("--kubeconfig").arg(&self.kubeconfig);
        command.args([
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]);
        Ok(command)
    }

    fn is_ready(&self) -> bool {
        ["/readyz", "/api/v1/namespaces/default"].iter().all(|path| {
            let output = self.kubectl().args(["get", "--request-timeout=10s", "--raw", path]).output();
            output.is_ok_and(|output| output.status.success())
        })
    }
}

/// Writes the keys and the token file, and returns the administrator's token.
fn write_secrets(dir: &Path) -> Result<String> {
    let serving = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    fs::write(dir.join("tls.crt"), serving.cert.pem())?;
    fs::write(dir.join("tls.key"), serving.signing_key.serialize_pem())?;
    let signing = rcgen::KeyPair::generate()?;
    fs::write(dir.join("accounts.key"), signing.serialize_pem())?;
    fs::write(dir.join("accounts.pub"), signing.public_key_pem())?;
    let token = format!("{:032x}", fastrand::u128(..));
    fs::write(dir.join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
    Ok(token)
}

fn write_kubeconfig(dir: &Path, port: u16, token: &str) -> Result<PathBuf> {
    static WRITTEN: AtomicU32 = AtomicU32::new(0);
    let cluster =
        json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": dir.join("tls.crt")});
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "sim", "cluster": cluster}],
        "users": [{"name": "sim", "user": {"token": token}}],
        "contexts": [{"name": "sim", "context": {"cluster": "sim", "user": "sim"}}],
        "current-context": "sim",
    });
    let path = dir.join(format!("kubeconfig-{}", WRITTEN.fetch_add(1, Ordering::Relaxed)));
    fs::write(&path, kubeconfig.to_string())?;
    Ok(path)
}

fn etcd(dir: &Path, port: u16) -> Result<Command> {
    let mut command = Command::new(tool("etcd")?);
    command.current_dir(dir).args([
        &format!("--data-dir=etcd-{port}"),
        &format!("--listen-client-urls=http://127.0.0.1:{port}"),
        &format!("--advertise-client-urls=http://127.0.0.1:{port}"),
        &format!("--listen-peer-urls=http://127.0.0.1:{}", free_port()?),
        "--unsafe-no-fsync",
        // Without it, a watch that names no resourceVersion fails with "Too large resource version".
        "--experimental-watch-progress-notify-interval=1s",
    ]);
    Ok(command)
}

fn api_server(dir: &Path, etcd_port: u16, port: u16) -> Result<Command> {
    let mut command = Command::new(tool("kube-apiserver")?);
    command.current_dir(dir).args([
        &format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
        &format!("--secure-port={port}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=accounts.pub",
        "--service-account-signing-key-file=accounts.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.96.0.0/16",
        // Each of these waits for a controller: one to make a service account, one to lift a taint.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ]);
    Ok(command)
}

pub(crate) fn run(kubectl: &mut Command) -> Result<()> {
    let output = kubectl.output().context("cannot run kubectl")?;
    ensure!(output.status.success(), "kubectl failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
