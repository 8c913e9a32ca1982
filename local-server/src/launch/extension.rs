//! The launched browser's own copy of the extension, which also holds its links.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{allow_missing, create_private_dir};

include!(concat!(env!("OUT_DIR"), "/extension.rs"));

const LINKS_FILE: &str = "launch.json";

/// The content of each file, by its path inside the extension.
#[derive(PartialEq)]
pub struct Build(BTreeMap<PathBuf, Vec<u8>>);

impl Build {
    /// Reads `dir`, or else the embedded build called `name`.
    pub fn read(dir: Option<&Path>, name: &str) -> Result<Self> {
        if let Some(dir) = dir {
            ensure!(
                dir.join("manifest.json").is_file(),
                "{} is not a built extension: it has no manifest.json",
                dir.display()
            );
            return Self::from_dir(dir).with_context(|| format!("cannot read {}", dir.display()));
        }
        let inside = |path| Some(Path::new(path).strip_prefix(name).ok()?.to_owned());
        let files: BTreeMap<_, _> =
            EMBEDDED.iter().filter_map(|(path, bytes)| Some((inside(path)?, bytes.to_vec()))).collect();
        ensure!(
            !files.is_empty(),
            "this program was built without the extension; run scripts/build, or pass --extension-dir dist/extension/{name}"
        );
        Ok(Self(files))
    }

    fn from_dir(root: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        let mut pending = vec![root.to_owned()];
        while let Some(dir) = pending.pop() {
            for entry in fs::read_dir(dir)? {
                let path = entry?.path();
                if path.is_dir() {
                    pending.push(path);
                } else {
                    files.insert(path.strip_prefix(root)?.to_owned(), fs::read(&path)?);
                }
            }
        }
        files.remove(Path::new(LINKS_FILE));
        Ok(Self(files))
    }

    pub fn is_at(&self, dir: &Path) -> bool {
        Self::from_dir(dir).is_ok_and(|installed| installed == *self)
    }

    /// `dir` must be the same at every start: Chromium derives the extension's id, and so its storage, from the path.
    pub fn install(&self, dir: &Path, links: &Value) -> Result<()> {
        allow_missing(fs::remove_dir_all(dir))?;
        for (path, bytes) in &self.0 {
            let path = dir.join(path);
            create_private_dir(path.parent().unwrap_or(dir))?;
            fs::write(path, bytes)?;
        }
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(dir.join(LINKS_FILE))?;
        Ok(writeln!(file, "{links}")?)
    }
}
