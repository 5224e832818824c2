//! The commands for people, each run as a process.

mod acceptance;
mod check;
mod colour;
mod import;
mod input;
mod kubeconfig;
mod pause;
mod plan;
mod plan_deletion;
mod plan_warnings;
mod plugin;
mod replace;
mod status;

pub use import::import;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::rig::Rig;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    err: String,
}

impl Ran {
    fn of(command: &mut Command, stdin: impl AsRef<[u8]>) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _may_stop_reading = child.stdin.take().unwrap().write_all(stdin.as_ref());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no {text:?} in:\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no {text:?} in:\n{}", self.err);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// The binary with these words, in the test's namespace and with the cloud's credentials.
fn command(rig: &Rig, words: &str) -> Command {
    let mut command = rig.operator.command();
    command.args(words.split_whitespace()).args(["-n", &rig.namespace]);
    command
}

fn run(rig: &Rig, words: &str) -> Ran {
    Ran::of(&mut command(rig, words), "")
}

pub fn pipe(rig: &Rig, words: &str, stdin: impl AsRef<[u8]>) -> Ran {
    Ran::of(&mut command(rig, words), stdin)
}
