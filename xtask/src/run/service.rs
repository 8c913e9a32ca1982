//! A server that announces itself with one JSON line.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use serde_json::Value;

use crate::process::{self, Process};

const START_LIMIT: Duration = Duration::from_secs(300);

pub struct Service {
    name: &'static str,
    process: Process,
    announcements: Receiver<Value>,
    _watchdog: Watchdog,
}

impl Service {
    pub fn start(name: &'static str, command: &mut Command) -> Result<Self> {
        // In a group of its own, Ctrl-C reaches it once, through this process, and is not mistaken for a crash.
        let mut process = Process::spawn(command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let watchdog = Watchdog::start(process.pid)?;
        let stdout = process.child.stdout.take().context("no pipe from the child")?;
        let (sender, announcements) = mpsc::channel();
        thread::spawn(move || {
            for line in BufReader::new(stdout).lines().map_while(Result::ok) {
                match serde_json::from_str(&line) {
                    Ok(announcement) => drop(sender.send(announcement)),
                    Err(_) => eprintln!("{line}"),
                }
            }
        });
        Ok(Self { name, process, announcements, _watchdog: watchdog })
    }

    pub fn send(&mut self, message: &Value) -> Result<()> {
        let stdin = self.process.child.stdin.as_mut().context("no pipe to the child")?;
        writeln!(stdin, "{message}").with_context(|| format!("{} stopped while starting", self.name))
    }

    /// Waits for the announcement, and gives one of its fields.
    pub fn announced(&mut self, field: &str) -> Result<String> {
        wait_for(&format!("{} to start", self.name), || {
            self.ensure_running()?;
            Ok(self.announcements.try_recv().ok().and_then(|line| Some(line.get(field)?.as_str()?.to_owned())))
        })
    }

    pub fn ensure_running(&mut self) -> Result<()> {
        match self.process.exit_status() {
            Some(status) => bail!("{} stopped ({status})", self.name),
            None => Ok(()),
        }
    }

    pub fn ended_cleanly(&mut self) -> bool {
        self.process.exit_status().is_some_and(|status| status.success())
    }
}

/// Ends a process group if this process is killed outright, which closes its pipe. Dropping it, once the group's
/// leader has stopped, ends the stragglers.
struct Watchdog {
    shell: Child,
    group: Pid,
}

impl Watchdog {
    fn start(group: Pid) -> Result<Self> {
        let script = r#"read -r _
            kill -s TERM -- "-$1"
            for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do kill -s 0 -- "-$1" || exit 0; sleep 1; done
            kill -s KILL -- "-$1""#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, "watchdog", &group.to_string()]).process_group(0);
        let shell = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { shell, group })
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = killpg(self.group, Signal::SIGKILL);
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let deadline = Instant::now() + START_LIMIT;
    loop {
        ensure!(!process::interrupted(), "interrupted");
        if let Some(value) = poll()? {
            return Ok(value);
        }
        ensure!(Instant::now() < deadline, "waited {} s for {what}", START_LIMIT.as_secs());
        thread::sleep(Duration::from_millis(50));
    }
}
