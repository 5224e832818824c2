//! Completions, for a shell and for kubectl.

use std::process::ExitCode;

use anyhow::Result;
use clap::Command;

use super::terminal;

pub fn print_script(shell: clap_complete::Shell, mut command: Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "machinepool", &mut script);
    terminal::print(&String::from_utf8(script)?)
}

/// kubectl completes a plugin by running `kubectl_complete-NAME` with the words so far.
pub fn answer_kubectl(root: Command) -> Result<ExitCode> {
    let mut words: Vec<_> = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    let partial = words.pop().unwrap_or_default();
    let command = words.iter().fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command));
    let subcommands = command.get_subcommands().map(|it| it.get_name().to_owned());
    let flags = command.get_arguments().filter_map(|it| Some(format!("--{}", it.get_long()?)));
    let candidates = subcommands.chain(flags.filter(|_| partial.starts_with('-')));
    let lines: String = candidates.filter(|it| it.starts_with(&partial)).map(|it| it + "\n").collect();
    terminal::print(&lines)?;
    Ok(ExitCode::SUCCESS)
}
