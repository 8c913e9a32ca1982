//! Listing, locking and replacing files.

use std::{
    fs::{self, File, TryLockError},
    io::ErrorKind,
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Context, Result, ensure};

use crate::{process, progress};

/// Every file at or under `path`, sorted.
pub fn walk(path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let path = path.as_ref();
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path).with_context(|| format!("cannot list {}", path.display()))? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            files.extend(walk(entry.path())?);
        }
    }
    files.sort();
    Ok(files)
}

pub fn ending_with(dir: impl AsRef<Path>, suffix: &str) -> Result<Vec<PathBuf>> {
    Ok(walk(dir)?.into_iter().filter(|path| path.to_string_lossy().ends_with(suffix)).collect())
}

/// Takes a lock that lasts until the file is dropped or this process ends; `None` if another holds it.
pub fn try_lock(path: &Path) -> Result<Option<File>> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
    }
}

/// Waits for the lock. It polls, because a blocking wait would not notice a signal.
pub fn lock(path: impl AsRef<Path>) -> Result<File> {
    let path = path.as_ref();
    let mut announced = false;
    loop {
        if let Some(file) = try_lock(path)? {
            return Ok(file);
        }
        if !std::mem::replace(&mut announced, true) {
            progress(format_args!("Waiting for another command to release {}", path.display()));
        }
        ensure!(!process::interrupted(), "interrupted");
        thread::sleep(process::POLL);
    }
}

pub fn remove_dir(dir: &Path) -> Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", dir.display()))
        }
        _ => Ok(()),
    }
}

/// Copies files that lie under `from` to the same places under `to`.
pub fn copy(files: &[PathBuf], from: impl AsRef<Path>, to: &Path) -> Result<()> {
    for file in files {
        let copy = to.join(file.strip_prefix(&from)?);
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        fs::copy(file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(())
}
