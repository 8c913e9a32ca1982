//! Finds the browser's program.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::Kind;

/// In order of preference. A bare name is looked for on PATH.
const CHROMIUM: &[&str] = &[
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/opt/google/chrome/chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];
const FIREFOX: &[&str] = &["firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox"];

pub fn browser(kind: Kind, chosen: Option<&Path>) -> Result<PathBuf> {
    if let Some(chosen) = chosen {
        return program(chosen).with_context(|| format!("the browser path {} is not a program", chosen.display()));
    }
    let (names, wanted) =
        if kind == Kind::Firefox { (FIREFOX, "Firefox") } else { (CHROMIUM, "Chromium, Chrome or Edge") };
    let found = names.iter().find_map(|name| program(Path::new(name)));
    found.with_context(|| format!("found no browser; install {wanted}, or name its program with --browser-path"))
}

fn program(name: &Path) -> Option<PathBuf> {
    let runnable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    if name.components().count() > 1 {
        return Some(name.to_owned()).filter(runnable);
    }
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(name)).find(runnable)
}
