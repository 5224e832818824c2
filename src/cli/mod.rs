//! The command line.

mod run;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

/// Keeps cloud node groups at the size you ask for, and drains before it shrinks.
#[derive(Parser)]
#[command(name = "machinepool", version)]
enum Command {
    /// Run the operator
    Run(run::Args),
    /// Print the CustomResourceDefinition
    Crd,
}

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    let command = Command::parse();
    // The work is all waiting on the network, so one thread is enough, and costs the least memory.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(command.execute());
        // A name lookup that hangs must not keep the process from ending.
        runtime.shutdown_background();
        result
    });
    result.map_or_else(
        |error| {
            eprintln!("machinepool: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

impl Command {
    async fn execute(self) -> anyhow::Result<()> {
        match self {
            Self::Run(args) => run::run(args).await,
            Self::Crd => Ok(write!(std::io::stdout(), "{}", serde_saphyr::to_string(&crate::api::crd())?)?),
        }
    }
}
