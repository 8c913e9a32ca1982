//! Child processes that end when this one is told to.

use std::{
    env, io,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::Signals,
};

pub const POLL: Duration = Duration::from_millis(20);
/// Longer than the local server gives its browser to close.
const GRACE: Duration = Duration::from_secs(15);

struct Children {
    interrupted: bool,
    running: Vec<Pid>,
}

fn children() -> MutexGuard<'static, Children> {
    static CHILDREN: Mutex<Children> = Mutex::new(Children { interrupted: false, running: Vec::new() });
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn forward_signals() -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    thread::spawn(move || {
        for _ in signals.forever() {
            let mut children = children();
            children.interrupted = true;
            for &pid in &children.running {
                let _ = kill(pid, Signal::SIGTERM);
            }
        }
    });
    Ok(())
}

pub fn interrupted() -> bool {
    children().interrupted
}

/// Dropping it stops the process: politely first, then by force.
pub struct Process {
    pub child: Child,
    pub pid: Pid,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let mut children = children();
        ensure!(!children.interrupted, "interrupted");
        let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let pid = Pid::from_raw(child.id().cast_signed());
        children.running.push(pid);
        Ok(Self { child, pid })
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        // Under the lock, so that a signal never goes to an id that has been given back.
        let mut children = children();
        let status = self.child.try_wait().ok().flatten()?;
        children.running.retain(|&pid| pid != self.pid);
        Some(status)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.exit_status().is_none() && !interrupted() {
            let _ = kill(self.pid, Signal::SIGTERM);
        }
        let deadline = Instant::now() + GRACE;
        while self.exit_status().is_none() {
            if Instant::now() > deadline {
                let _ = self.child.kill();
            }
            thread::sleep(POLL);
        }
    }
}

/// Runs a command to its end, with its output where the command says.
pub fn finish(command: &mut Command) -> Result<()> {
    let mut process = Process::spawn(command.stdin(Stdio::null()))?;
    loop {
        ensure!(!interrupted(), "interrupted");
        if let Some(status) = process.exit_status() {
            ensure!(status.success(), "{} failed ({status})", command.get_program().display());
            return Ok(());
        }
        thread::sleep(POLL);
    }
}

/// Runs a step of set-up or of a build, whose output is all progress.
pub fn run(command: &mut Command) -> Result<()> {
    finish(command.stdout(io::stderr()))
}

/// What a quick command prints, if it succeeds.
pub fn output(program: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(program).args(args).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn which(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(program)).find(|path| path.is_file())
}

/// Runs the jobs side by side, and gives the first error once all have ended.
pub fn in_parallel(jobs: &[&(dyn Fn() -> Result<()> + Sync)]) -> Result<()> {
    thread::scope(|scope| {
        let threads: Vec<_> = jobs.iter().map(|job| scope.spawn(job)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().ok().context("a job panicked")?)
    })
}
