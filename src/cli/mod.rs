//! The command line.

mod acceptance;
mod check;
mod completions;
mod connection;
mod import;
mod input;
mod manifests;
mod names;
mod pause;
mod plan;
mod replace;
mod run;
mod status;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// Keeps cloud node groups at the size you ask for, and drains before it shrinks.
#[derive(Parser)]
#[command(name = "machinepool", version)]
enum Command {
    /// Find the groups in a cloud, and print a pool for each
    #[command(subcommand)]
    Import(import::Source),
    /// Say what a pool lacks in the cloud and the cluster, and change nothing
    Check(check::Args),
    /// Say what the operator would do, and change nothing
    Plan(plan::Args),
    /// Show the fleet, or one pool with its machines
    Status(status::Args),
    /// Replace some machines or all of a pool's, new before old
    Replace(replace::Args),
    /// Stop the operator from changing groups and draining Nodes
    Pause(pause::Args),
    /// Let the operator go on after a pause
    Resume(pause::Args),
    /// Try the installed operator on a scratch group, which launches machines
    Acceptance(acceptance::Args),
    /// Run the operator
    Run(run::Args),
    /// Print the CustomResourceDefinition
    Crd,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let definition = match program.file_stem().and_then(|name| name.to_str()) {
        Some("kubectl-machinepool") => Command::command().bin_name("kubectl machinepool"),
        Some("kubectl_complete-machinepool") => {
            return exit(completions::answer_kubectl(Command::command()), ExitCode::FAILURE);
        }
        _ => Command::command(),
    };
    let command = Command::from_arg_matches(&definition.get_matches()).unwrap_or_else(|error| error.exit());
    let on_error = if matches!(command, Command::Check(_) | Command::Plan(_)) {
        plan::FAILED.into()
    } else {
        ExitCode::FAILURE
    };

    // The work is all waiting on the network, so one thread is enough, and costs the least memory.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(command.execute());
        // A name lookup that hangs must not keep the process from ending.
        runtime.shutdown_background();
        result
    });
    exit(result, on_error)
}

fn exit(result: anyhow::Result<ExitCode>, on_error: ExitCode) -> ExitCode {
    result.unwrap_or_else(|error| {
        terminal::complain(&format!("{error:#}"));
        on_error
    })
}

impl Command {
    async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(args) => return check::run(args).await,
            Self::Plan(args) => return plan::run(args).await,
            Self::Import(source) => import::run(source).await?,
            Self::Status(args) => status::run(args).await?,
            Self::Replace(args) => replace::run(args).await?,
            Self::Pause(args) => pause::run(args, true).await?,
            Self::Resume(args) => pause::run(args, false).await?,
            Self::Acceptance(args) => acceptance::run(args).await?,
            Self::Run(args) => run::run(args).await?,
            Self::Crd => terminal::print(&serde_saphyr::to_string(&crate::api::crd())?)?,
            Self::Completions { shell } => completions::print_script(shell, Self::command())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
