//! The binary under kubectl and under a shell.

use std::process::Command;

use super::Ran;
use crate::rig::Rig;

const BINARY: &str = env!("CARGO_BIN_EXE_machinepool");

#[test]
fn kubectl_runs_it_and_completes_it() {
    let (rig, folder) = (Rig::without_operator(), tempfile::tempdir().unwrap());
    for name in ["kubectl-machinepool", "kubectl_complete-machinepool"] {
        std::os::unix::fs::symlink(BINARY, folder.path().join(name)).unwrap();
    }
    let kubectl = |words: &str| {
        Ran::of(rig.control_plane.kubectl().env("PATH", folder.path()).args(words.split(' ')), "").exits(0)
    };
    kubectl(&format!("machinepool status -n {}", rig.namespace)).says("No pools in namespace test-");
    kubectl("machinepool plan --help").prints("Usage: kubectl machinepool plan");
    kubectl("__complete machinepool pa").prints("pause\n");
    kubectl("__complete machinepool import aws --re").prints("--region\n");
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = r#"source <("$0" completions bash)
        COMP_WORDS=(machinepool status --wa) COMP_CWORD=2
        _machinepool machinepool --wa status
        echo "${COMPREPLY[@]}""#;
    assert_eq!(Ran::of(Command::new("bash").args(["-c", script, BINARY]), "").exits(0).out, "--watch\n");
}

/// These shells are not among the tools, so their scripts are read and not run.
#[test]
fn every_other_shell_gets_a_script_in_its_own_language() {
    for (shell, registration, flag) in [
        ("zsh", "#compdef machinepool", "--watch"),
        ("fish", "complete -c machinepool", "-l watch"),
        ("elvish", "edit:completion:arg-completer[machinepool]", "--watch"),
        ("powershell", "Register-ArgumentCompleter -Native -CommandName 'machinepool'", "--watch"),
    ] {
        Ran::of(Command::new(BINARY).args(["completions", shell]), "")
            .exits(0)
            .prints(registration)
            .prints(flag);
    }
}
