//! `scripts/test`: every check, or the named ones.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result, ensure};

use crate::{
    build::{self, Profile, WASM_TARGET},
    files,
    process::{self, finish},
    progress, setup,
};

type Check = (&'static str, fn() -> Result<()>);

/// Quickest first.
const CHECKS: &[Check] =
    &[("fmt", fmt), ("shellcheck", shellcheck), ("oxlint", oxlint), ("tsc", tsc), ("clippy", clippy), ("unit", unit)];
const END_TO_END: &str = "e2e";
/// It only ends a hang: a busy machine must stay far below it. Node 22 applies it to a whole file.
const TEST_TIMEOUT_MS: u32 = 600_000;

pub fn main(args: &[String], caller_dir: &Path) -> Result<()> {
    let profile = Profile::from_env()?;
    let (checks, test_files) = select(args, caller_dir)?;
    let mut report = Report::default();
    if !build::skipped() {
        let packages = if test_files.is_empty() { &[setup::SHELLCHECK] } else { setup::FOR_TESTS };
        ensure!(report.step("setup", || setup::ensure(packages)), "set-up failed");
    }
    for (name, check) in checks {
        report.step(name, check);
    }
    if !test_files.is_empty() && (build::skipped() || report.step("build", || build_for(&test_files, profile))) {
        report.step(END_TO_END, || end_to_end(&test_files));
    }
    report.conclude()
}

fn build_for(test_files: &[PathBuf], profile: Profile) -> Result<()> {
    build::all(profile)?;
    if test_files.iter().any(|file| file.ends_with("rmcp.test.mjs")) { build::rmcp_client() } else { Ok(()) }
}

fn select(args: &[String], caller_dir: &Path) -> Result<(Vec<Check>, Vec<PathBuf>)> {
    let tests_in = |path: &Path| files::ending_with(path, ".test.mjs");
    if args.is_empty() {
        return Ok((CHECKS.to_vec(), tests_in(Path::new("tests"))?));
    }
    let (mut checks, mut test_files) = (Vec::new(), Vec::new());
    for arg in args {
        if let Some(check) = CHECKS.iter().find(|(name, _)| name == arg) {
            checks.push(*check);
            continue;
        }
        let places = if arg == END_TO_END {
            vec!["tests".into()]
        } else {
            vec![Path::new("tests").join(arg), caller_dir.join(arg)]
        };
        let found = places.iter().filter_map(|place| tests_in(place).ok()).find(|found| !found.is_empty());
        test_files.extend(found.with_context(|| {
            let names: Vec<_> = CHECKS.iter().map(|(name, _)| *name).collect();
            format!(
                "no check or test is called {arg:?}; use {}, {END_TO_END}, a folder under tests/ or a test file",
                names.join(", ")
            )
        })?);
    }
    Ok((checks, test_files))
}

/// A failed step does not stop the others, so one run shows everything that is wrong.
#[derive(Default)]
struct Report {
    lines: Vec<String>,
    failed: Vec<&'static str>,
}

impl Report {
    fn step(&mut self, name: &'static str, work: impl FnOnce() -> Result<()>) -> bool {
        progress(name);
        let started = Instant::now();
        let result = work();
        if let Err(error) = &result {
            eprintln!("error: {error:#}");
            self.failed.push(name);
        }
        let verdict = if result.is_ok() { "ok" } else { "FAILED" };
        self.lines.push(format!("{name:<12}{verdict:<8}{:>7.1} s", started.elapsed().as_secs_f32()));
        result.is_ok()
    }

    fn conclude(self) -> Result<()> {
        ensure!(!process::interrupted(), "interrupted");
        println!("\n{}", self.lines.join("\n"));
        ensure!(self.failed.is_empty(), "failed: {}", self.failed.join(", "));
        Ok(())
    }
}

fn fmt() -> Result<()> {
    finish(Command::new("cargo").args(["fmt", "--all", "--check"]))
}

fn shellcheck() -> Result<()> {
    let scripts = files::walk("scripts")?.into_iter().filter(|path| path.extension().is_none_or(|kind| kind == "sh"));
    finish(Command::new("shellcheck").args(["--external-sources", ".ci/run"]).args(scripts))
}

fn oxlint() -> Result<()> {
    finish(Command::new("node_modules/.bin/oxlint").args([
        "--deny-warnings",
        "extension",
        "gateway",
        "scripts",
        "tests",
    ]))
}

fn tsc() -> Result<()> {
    let check = |project| finish(Command::new("node_modules/.bin/tsc").args(["--noEmit", "--project"]).arg(project));
    let projects =
        [files::ending_with("extension", "/tsconfig.json")?, files::ending_with("gateway/src", "/tsconfig.json")?];
    let results: Vec<_> = projects.into_iter().flatten().map(check).collect();
    results.into_iter().collect()
}

fn clippy() -> Result<()> {
    let lint = |scope: &[&str]| {
        finish(Command::new("cargo").args(["clippy", "--locked"]).args(scope).args(["--", "-Dwarnings"]))
    };
    let native = lint(&["--workspace", "--all-targets"]);
    native.and(lint(&["--target", WASM_TARGET, "-p", "browser-mcp-gateway", "-p", "browser-mcp-background"]))
}

fn unit() -> Result<()> {
    finish(Command::new("cargo").args(["test", "--locked", "--workspace", "--no-fail-fast"]))
}

fn end_to_end(test_files: &[PathBuf]) -> Result<()> {
    let root = env::current_dir()?;
    finish(
        Command::new("node")
            .args(["--test", "--test-force-exit", "--test-concurrency=2", "--test-reporter=spec"])
            .arg(format!("--test-timeout={TEST_TIMEOUT_MS}"))
            // Node reads these as patterns, so the checkout's own path, which may hold brackets, is left off.
            .args(test_files.iter().map(|file| file.strip_prefix(&root).unwrap_or(file)))
            .env("BROWSER_MCP_NO_BUILD", "1"),
    )
}
