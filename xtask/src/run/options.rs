//! The flags of `scripts/run`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::setting;

pub const USAGE: &str = "\
Starts the gateway, the local server and a browser that is linked to both.

Usage: scripts/run [FLAG]...

  --port N          Port of the local server (7777); 0 takes a free one
  --gateway-port N  Port of the gateway (8787); 0 takes a free one
  --state-dir DIR   Profile, tokens, files and gateway data (your data folder)
  --headless        Show no window, as when there is no display
  --browser NAME    chromium, scripting (the WebKit build in Chromium) or firefox
  --policy POLICY   standard, read-only, ask, open, or a TOML file
  --json            Once both links are up, print one JSON line and nothing else";

pub struct Options {
    pub port: u16,
    pub gateway_port: u16,
    pub state_dir: PathBuf,
    pub headless: bool,
    pub browser: String,
    /// The folder of dist/extension that this browser loads.
    pub build: &'static str,
    pub json: bool,
    /// A preset's name, or a file's full path.
    pub policy: Option<PathBuf>,
}

impl Options {
    pub fn parse(args: &[String], caller_dir: &Path) -> Result<Self> {
        let (mut port, mut gateway_port, mut state_dir, mut policy) = (7777, 8787, None, None);
        let (mut headless, mut json, mut browser) = (false, false, "chromium");
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            let (flag, attached) = arg.split_once('=').map_or((arg, None), |(flag, value)| (flag, Some(value)));
            let mut value = || {
                let value = attached.or_else(|| args.next().filter(|next| !next.starts_with("--")));
                value.filter(|value| !value.is_empty()).with_context(|| format!("{flag} needs a value"))
            };
            match flag {
                "--port" => port = parse_port(flag, value()?)?,
                "--gateway-port" => gateway_port = parse_port(flag, value()?)?,
                "--state-dir" => state_dir = Some(expand_home(value()?)?),
                "--policy" => policy = Some(locate_policy(value()?, caller_dir)?),
                "--browser" => browser = value()?.trim(),
                "--headless" | "--json" if attached.is_some() => bail!("{flag} takes no value"),
                "--headless" => headless = true,
                "--json" => json = true,
                _ => bail!("unknown flag {arg:?}; see scripts/run --help"),
            }
        }
        ensure!(port == 0 || port != gateway_port, "--port and --gateway-port are both {port}; they must differ");
        let build = match browser {
            "chromium" => "chromium",
            "scripting" => "webkit",
            "firefox" => "firefox",
            _ => bail!("--browser is {browser:?}; use chromium, scripting or firefox"),
        };
        let state_dir = caller_dir.join(state_dir.map_or_else(default_state_dir, Ok)?);
        Ok(Self { port, gateway_port, state_dir, headless, browser: browser.to_owned(), build, json, policy })
    }
}

/// The local server reads it, from another working folder. No preset has a dot or a slash.
fn locate_policy(value: &str, caller_dir: &Path) -> Result<PathBuf> {
    if !value.contains(['.', '/']) {
        return Ok(value.into());
    }
    let path = caller_dir.join(expand_home(value)?);
    std::fs::metadata(&path).with_context(|| format!("cannot read the policy file {}", path.display()))?;
    Ok(path)
}

fn parse_port(flag: &str, value: &str) -> Result<u16> {
    value.trim().parse().ok().with_context(|| format!("{flag} is {value:?}; use a number from 0 to 65535"))
}

/// A shell leaves the tilde of `--state-dir=~/x` as it is.
fn expand_home(path: &str) -> Result<PathBuf> {
    let Some(rest) = path.strip_prefix("~/") else { return Ok(path.into()) };
    Ok(std::env::home_dir().context("there is no home folder; give a full path")?.join(rest))
}

fn default_state_dir() -> Result<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "~/Library/Application Support" } else { "~/.local/share" };
    Ok(expand_home(setting("XDG_DATA_HOME").as_deref().unwrap_or(usual))?.join("browser-mcp"))
}
