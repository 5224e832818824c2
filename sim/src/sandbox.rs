//! The whole product on one machine: a control plane, the clouds and the operator.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::control_plane::run;
use crate::{Cloud, ControlPlane, Group, Kubelet, Process, workspace};

/// Everything stops when this is dropped.
pub struct Sandbox {
    // Fields drop in this order: clients before their servers.
    pub operator: Process,
    pub kubelet: Kubelet,
    pub cloud: Cloud,
    pub control_plane: ControlPlane,
}

impl Sandbox {
    /// Where the kubeconfig, the environment, the manifests and the operator's log are written.
    pub fn dir() -> PathBuf {
        workspace().join("target/sandbox")
    }

    /// Starts everything, with the CRD installed and no pool yet. It needs a multi-threaded runtime.
    pub async fn start() -> Result<Self> {
        let binary = workspace().join("target/debug/machinepool");
        ensure!(binary.exists(), "{} is missing: run `cargo build --workspace`", binary.display());
        let control_plane = ControlPlane::start()?;
        control_plane.start_controllers()?;
        control_plane.install_crd()?;
        let cloud = Cloud::start().await?;
        let kubelet = cloud.join(control_plane.client().await?);

        fs::create_dir_all(Self::dir())?;
        let kubeconfig = Self::dir().join("kubeconfig");
        fs::copy(control_plane.kubeconfig(), &kubeconfig)?;
        let mut env = cloud.env();
        env.insert("KUBECONFIG".to_owned(), kubeconfig.display().to_string());
        env.insert("MACHINEPOOL_AWS_INTERRUPTION_QUEUE".to_owned(), cloud.aws_queue_url());
        let mut script: String =
            env.iter().map(|(name, value)| format!("export {name}={}\n", quote(value))).collect();
        let [programs, tools] =
            ["target/debug", "target/tools/bin"].map(|dir| quote(&workspace().join(dir).to_string_lossy()));
        script += &format!("export PATH={programs}:\"$PATH\":{tools}\n");
        fs::write(Self::dir().join("env"), script)?;

        let operator = Process::spawn_logging_to(
            Command::new(binary).args(["run", "--poll-interval=2s", "--listen=127.0.0.1:0"]).envs(env),
            &Self::dir().join("operator.log"),
        )?;
        Ok(Self { operator, kubelet, cloud, control_plane })
    }

    /// Applies a pool that adopts `group` at its present size.
    pub fn add_pool(&self, name: &str, group: &Group) -> Result<()> {
        let manifest = Self::write_manifest(name, group)?;
        run(self.control_plane.kubectl().args(["apply", "-f"]).arg(manifest))
    }

    /// Writes such a pool to `NAME.yaml`, and returns that path.
    pub fn write_manifest(name: &str, group: &Group) -> Result<PathBuf> {
        let mut spec = group.spec_block();
        spec["replicas"] = group.target().into();
        let pool = json!({
            "apiVersion": "machinepool.dev/v1alpha1",
            "kind": "MachinePool",
            "metadata": {"name": name},
            "spec": spec,
        });
        let manifest = Self::dir().join(format!("{name}.yaml"));
        fs::write(&manifest, serde_saphyr::to_string(&pool)?)?;
        Ok(manifest)
    }
}

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
