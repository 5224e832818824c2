//! Runs the operator against simulated clouds, for people to try, to watch and to measure.

mod bench;
mod demo;

use anyhow::Result;
use clap::Parser;
use machinepool_sim::{GroupSpec, Kind, Sandbox, reference_pages, workspace};

#[derive(Parser)]
enum Command {
    /// Run a control plane, the clouds and the operator, with one pool of each kind, until Ctrl-C
    Sandbox,
    /// Tour the product with real kubectl, and clean up
    Demo,
    /// Write the pages of the manual that follow from the code
    Reference,
    /// Measure the release binary beside kube-controller-manager
    Bench {
        /// Measure only these
        parts: Vec<bench::Part>,
    },
}

#[tokio::main]
async fn main() -> Result<()> {
    match Command::parse() {
        Command::Sandbox => sandbox().await,
        Command::Demo => demo::run().await,
        Command::Reference => {
            let pages = reference_pages(&workspace().join("target/debug/machinepool"))?;
            Ok(pages.into_iter().try_for_each(|(path, text)| std::fs::write(workspace().join(path), text))?)
        }
        Command::Bench { parts } => bench::run(&parts).await,
    }
}

async fn sandbox() -> Result<()> {
    println!("Starting a control plane, the simulated clouds and the operator...");
    let sandbox = Sandbox::start().await?;
    for &kind in Kind::ALL {
        let group = sandbox.cloud.add_group(kind, GroupSpec::default());
        sandbox.add_pool(&format!("{}-workers", kind.name()), &group)?;
    }
    sandbox.cloud.add_group(Kind::Aws, GroupSpec::tutorial());
    let dir = Sandbox::dir();
    let dir = dir.display();
    println!(
        "Ready. In another terminal:\n\n  . {dir}/env\n  kubectl get mpool\n  \
         kubectl scale mpool aws-workers --replicas=5\n\n\
         The operator logs to {dir}/operator.log. Ctrl-C stops everything."
    );
    Ok(tokio::signal::ctrl_c().await?)
}
