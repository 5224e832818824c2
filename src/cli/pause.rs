//! `machinepool pause` and `machinepool resume`.

use anyhow::{Result, ensure};
use kube::ResourceExt;

use super::connection::{Selection, find_pools};
use super::names::{full_name, place};
use super::terminal;
use crate::api::annotations::PAUSED;
use crate::cluster::Stored;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("pools").required(true).args(["names", "selector", "all"]))]
pub struct Args {
    /// The pools' names
    #[arg(value_name = "NAME", conflicts_with = "all_namespaces")]
    names: Vec<String>,

    /// Every pool in the namespace, or with -A in the cluster
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    selection: Selection,
}

pub async fn run(args: Args, paused: bool) -> Result<()> {
    let (cluster, namespace) = args.selection.open().await?;
    let mut pools = find_pools(&cluster, namespace.as_deref(), &args.names).await?;
    pools.retain(|pool| args.selection.matches(pool));
    ensure!(!pools.is_empty(), "no pool in {} matches", place(namespace.as_deref()));

    // A pause is often an emergency, so one pool's refusal does not keep the others running.
    let mut failures = 0;
    for pool in &pools {
        let name = full_name(pool);
        if pool.annotations().contains_key(PAUSED) == paused {
            terminal::print(&format!(
                "{name} {}\n",
                if paused { "was paused already" } else { "was not paused" }
            ))?;
        } else if let Err(error) =
            cluster.set_paused(&pool.namespace().unwrap_or_default(), &pool.name_any(), paused).await
        {
            terminal::complain(&error.to_string());
            failures += 1;
        } else {
            terminal::print(&format!("{name} {}\n", if paused { "paused" } else { "resumed" }))?;
            if let Some(applier) = applier_of_pause(pool) {
                terminal::note(&format!(
                    "{applier} will pause {name} again: remove {PAUSED} from its manifest"
                ));
            }
        }
    }
    ensure!(failures == 0, "{} could not be changed", terminal::count(failures, "pool"));
    Ok(())
}

fn applier_of_pause(pool: &Stored) -> Option<&str> {
    let mut appliers =
        pool.managed_fields().iter().filter(|entry| entry.operation.as_deref() == Some("Apply"));
    let entry = appliers.find(|entry| {
        let annotations = entry.fields_v1.as_ref().map(|fields| &fields.0["f:metadata"]["f:annotations"]);
        annotations.is_some_and(|annotations| annotations.get(format!("f:{PAUSED}")).is_some())
    });
    entry?.manager.as_deref()
}
