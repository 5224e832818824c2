//! Child processes and scratch directories that never outlive this process, however it ends.

use std::ffi::OsStr;
use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::{fs::FileExt, process::CommandExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// Long enough for a heavily loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(25);
const PORT_ATTEMPTS: usize = 5;

/// A loopback port that was free a moment ago. [`Process::listen`] copes with losing the race for it.
pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// A running program, killed on drop or when this process dies.
pub struct Process {
    name: String,
    child: Child,
    log: File,
    janitor: Option<Janitor>,
}

impl Process {
    /// Runs `command` with only the environment variables that were set on it.
    pub fn spawn(command: &mut Command) -> Result<Self> {
        Self::start(command, tempfile::tempfile()?)
    }

    /// Like [`Process::spawn`], with a log that people can read and that stays.
    pub fn spawn_logging_to(command: &mut Command, log: &Path) -> Result<Self> {
        Self::start(command, File::options().read(true).write(true).create(true).truncate(true).open(log)?)
    }

    /// Runs a server on a free port until `ready` shows in its log, and tries another port if that one
    /// was taken in the meantime.
    pub fn listen(mut command: impl FnMut(u16) -> Result<Command>, ready: &str) -> Result<(Self, u16)> {
        for _ in 0..PORT_ATTEMPTS {
            let port = free_port()?;
            let mut process = Self::spawn(&mut command(port)?)?;
            match process.wait_for_log(ready) {
                Ok(()) => return Ok((process, port)),
                Err(_) if process.log().to_lowercase().contains("address already in use") => {}
                Err(error) => return Err(error),
            }
        }
        bail!("{PORT_ATTEMPTS} ports in a row were taken")
    }

    fn start(command: &mut Command, log: File) -> Result<Self> {
        let name = command.get_program().display().to_string();
        let env: Vec<_> =
            command.get_envs().filter_map(|(key, value)| Some((key.to_owned(), value?.to_owned()))).collect();
        let child = command
            .env_clear()
            .envs(env)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            // Ctrl-C reaches only us, so that we stop things in order.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot run {name}"))?;
        let mut process = Self { name, child, log, janitor: None };
        process.janitor = Some(Janitor::hire(r#"kill -9 "$1""#, process.pid().to_string())?);
        Ok(process)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The most bytes that the program has held in memory. It needs Linux.
    pub fn peak_memory(&self) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("the program has ended")?.trim().parse::<u64>()? << 10)
    }

    /// All that the program has written so far, to either stream.
    pub fn log(&self) -> String {
        let mut log = Vec::new();
        let mut chunk = [0; 16 * 1024];
        while let Ok(read @ 1..) = self.log.read_at(&mut chunk, log.len() as u64) {
            log.extend_from_slice(&chunk[..read]);
        }
        String::from_utf8_lossy(&log).into_owned()
    }

    /// How the program ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_some() {
            // The ID may now go to a stranger.
            self.janitor = None;
        }
        Ok(status)
    }

    /// Blocks until the program ends by itself.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(status) = self.exit_status()? {
                return Ok(status);
            }
            ensure!(Instant::now() < deadline, "{} did not end:\n{}", self.name, self.log());
            sleep(PAUSE);
        }
    }

    /// Blocks until `text` shows in the log.
    pub fn wait_for_log(&mut self, text: &str) -> Result<()> {
        self.wait_until(|process| process.log().contains(text))
    }

    pub(crate) fn wait_until(&mut self, mut ready: impl FnMut(&Self) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !ready(self) {
            if let Some(status) = self.exit_status()? {
                bail!("{} ended with {status}:\n{}", self.name, self.log());
            }
            ensure!(Instant::now() < deadline, "{} did not get ready:\n{}", self.name, self.log());
            sleep(PAUSE);
        }
        Ok(())
    }

    /// Sends SIGTERM, and blocks until the program has ended.
    pub fn terminate(&mut self) -> Result<ExitStatus> {
        if self.exit_status()?.is_none() {
            kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        }
        self.wait()
    }

    /// Sends SIGKILL, and blocks until the program has ended.
    pub fn kill(&mut self) {
        end(&mut self.child);
        self.janitor = None;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A directory that is removed on drop or when this process dies.
pub(crate) struct Scratch {
    dir: TempDir,
    _janitor: Janitor,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let dir = TempDir::with_prefix("machinepool-")?;
        // The pause lets other janitors kill whatever still writes here.
        let janitor = Janitor::hire(r#"sleep 1; rm -rf "$1""#, dir.path())?;
        Ok(Self { dir, _janitor: janitor })
    }

    pub(crate) fn path(&self) -> &Path {
        self.dir.path()
    }
}

/// A shell that does a chore if this process ends without running destructors: after SIGKILL, or with
/// the owner in a `static`. It notices because its standard input closes. Dropping it cancels the chore.
struct Janitor(Child);

impl Janitor {
    fn hire(chore: &str, argument: impl AsRef<OsStr>) -> Result<Self> {
        let shell = Command::new("sh")
            .args(["-c", &format!("read -r _; {chore}"), "janitor"])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Ok(Self(shell.context("cannot run sh")?))
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        end(&mut self.0);
    }
}

fn end(child: &mut Child) {
    // Either can fail only if the child is gone already.
    child.kill().ok();
    child.wait().ok();
}
