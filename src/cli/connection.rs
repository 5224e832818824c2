//! kubectl's flags for choosing a cluster, and pools in it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Config, ResourceExt};

use super::names::{is_object_name, place};
use crate::cluster::{self, Cluster, ConfigMapName, Stored};
use crate::controller::PoolSelector;

#[derive(clap::Args)]
pub struct Connection {
    /// The namespace [default: the context's]
    #[arg(long, short, value_parser = namespace)]
    pub namespace: Option<String>,

    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,

    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl Connection {
    /// Returns the cluster, and the namespace in force.
    pub async fn open(&self) -> Result<(Cluster, String)> {
        let config = load_config(self.kubeconfig.as_deref(), self.context.clone());
        // A parser goes on to quote the file, which holds credentials.
        let config = config.await.map_err(|error| {
            let cause = error.root_cause().to_string();
            let cause = cause.lines().next().unwrap_or_default();
            anyhow!("no usable kubeconfig ({cause}); check KUBECONFIG, --kubeconfig and --context")
        })?;
        let namespace = self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        Ok((Cluster::new(config).context("cannot use the kubeconfig")?, namespace))
    }

    /// What leads kubectl to the same cluster.
    pub fn kubectl_flags(&self) -> Vec<String> {
        let file = self.kubeconfig.iter().map(|file| format!("--kubeconfig={}", file.display()));
        file.chain(self.context.iter().map(|context| format!("--context={context}"))).collect()
    }
}

/// As kubectl does: `file`, or else those files of `KUBECONFIG` that exist, or else the usual places.
pub async fn load_config(file: Option<&Path>, context: Option<String>) -> Result<Config> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let listed = std::env::split_paths(&listed).filter(|path| path.exists());
    let files = file.map_or_else(|| listed.collect(), |file| vec![file.to_owned()]);
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let mut merged =
        files.iter().try_fold(Kubeconfig::default(), |all, file| all.merge(Kubeconfig::read_from(file)?))?;
    for user in merged.auth_infos.iter_mut().filter_map(|user| user.auth_info.as_mut()) {
        // kubectl drops the line break that a saved token ends in, and the client would send it.
        let saved = user.token_file.as_ref().and_then(|file| std::fs::read_to_string(file).ok());
        if let Some(token) = saved.filter(|token| token.trim() != token) {
            (user.token, user.token_file) = (Some(token.trim().into()), None);
        }
    }
    Ok(match (files.is_empty(), &options.context) {
        (false, _) => Config::from_custom_kubeconfig(merged, &options).await?,
        (true, Some(_)) => Config::from_kubeconfig(&options).await?,
        (true, None) => Config::infer().await?,
    })
}

fn namespace(text: &str) -> Result<String, &'static str> {
    is_object_name(text).then(|| text.to_owned()).ok_or("expected lower-case letters, digits and dashes")
}

#[derive(clap::Args)]
pub struct Selection {
    #[command(flatten)]
    connection: Connection,

    /// Look in every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,

    /// Only the pools with these labels
    #[arg(long, short = 'l')]
    selector: Option<PoolSelector>,
}

impl Selection {
    /// Returns the cluster, and the namespace to look in unless that is all of them.
    pub async fn open(&self) -> Result<(Cluster, Option<String>)> {
        let (cluster, namespace) = self.connection.open().await?;
        Ok((cluster, (!self.all_namespaces).then_some(namespace)))
    }

    pub fn matches(&self, pool: &impl ResourceExt) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(pool.labels()))
    }
}

#[derive(clap::Args)]
pub struct AutoscalerFlag {
    /// cluster-autoscaler's status ConfigMap
    #[arg(
        long,
        env = "MACHINEPOOL_CLUSTER_AUTOSCALER_STATUS",
        default_value = "kube-system/cluster-autoscaler-status",
        value_name = "NAMESPACE/NAME"
    )]
    pub cluster_autoscaler_status: ConfigMapName,
}

/// The pools with these names, each of which must exist; or without names, all.
pub async fn find_pools(cluster: &Cluster, namespace: Option<&str>, names: &[String]) -> Result<Vec<Stored>> {
    let mut pools = match cluster.list_pools(namespace).await {
        Err(cluster::Error::NotFound(_)) => bail!("this cluster does not have the MachinePool CRD"),
        pools => pools?,
    };
    if let Some(missing) = names.iter().find(|&name| pools.iter().all(|pool| pool.name_any() != *name)) {
        bail!("there is no pool {missing} in {}", place(namespace));
    }
    pools.retain(|pool| names.is_empty() || names.contains(&pool.name_any()));
    Ok(pools)
}
