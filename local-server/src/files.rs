//! The file store. The folder is its only index, so a restart or a second server loses nothing.
//!
//! A file is written under a temporary name, then its sidecar, and only then does it get its own name. So after a
//! crash a file is either whole or absent.

use crate::hub::now;
use crate::state::{PARTIAL_SUFFIX, create_private_dir, create_private_file, random, write_whole};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::fs::{self, File};
use tokio::io::{AsyncWriteExt, BufWriter};

pub const MAX_FILE_BYTES: u64 = 500 << 20;
pub const BUFFER_BYTES: usize = 256 << 10;
const KEEP_MS: u64 = 24 * 3_600_000;
const HOUR: Duration = Duration::from_secs(3600);
const SIDECAR_SUFFIX: &str = ".meta.json";
const MAX_NAME_CHARS: usize = 255;

#[derive(Clone, Serialize, Deserialize)]
pub struct FileInfo {
    pub id: String,
    pub name: String,
    pub mimetype: String,
    pub size: u64,
    pub sha256: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sidecar {
    version: u32,
    created_at: u64,
    file: FileInfo,
}

impl Sidecar {
    fn has_expired(&self) -> bool {
        now().saturating_sub(self.created_at) >= KEEP_MS
    }
}

#[derive(Debug)]
pub struct TooLarge;

impl std::fmt::Display for TooLarge {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20)
    }
}

pub struct FileStore {
    dir: PathBuf,
}

/// A file being written. Dropping it removes what has been written.
pub struct Upload {
    info: FileInfo,
    writer: BufWriter<File>,
    hash: Sha256,
    scratch: Scratch,
}

/// A temporary path that is removed on drop, or by the sweep after a crash.
pub struct Scratch(pub PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).ok();
    }
}

impl Upload {
    pub fn id(&self) -> &str {
        &self.info.id
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.info.size += bytes.len() as u64;
        if self.info.size > MAX_FILE_BYTES {
            bail!(TooLarge);
        }
        self.hash.update(bytes);
        self.writer.write_all(bytes).await.context("cannot write to the file store")
    }
}

impl FileStore {
    pub fn open(dir: PathBuf) -> Result<Self> {
        create_private_dir(&dir)?;
        Ok(Self { dir })
    }

    pub fn scratch(&self) -> Result<Scratch> {
        // The folder may have been cleared out since the start.
        create_private_dir(&self.dir)?;
        Ok(Scratch(self.dir.join(format!("{}{PARTIAL_SUFFIX}", new_id()?))))
    }

    pub fn begin(&self, name: &str, mime: &str) -> Result<Upload> {
        let scratch = self.scratch()?;
        let file = create_private_file(&scratch.0).context("cannot write to the file store")?;
        let info =
            FileInfo { id: new_id()?, name: tidy_name(name), mimetype: tidy_mime(mime), size: 0, sha256: "".into() };
        Ok(Upload { info, writer: BufWriter::with_capacity(BUFFER_BYTES, file.into()), hash: Sha256::new(), scratch })
    }

    pub async fn finish(&self, upload: Upload) -> Result<FileInfo> {
        let Upload { mut info, mut writer, hash, scratch } = upload;
        writer.flush().await.context("cannot write to the file store")?;
        writer.into_inner().sync_all().await.context("cannot write to the file store")?;
        info.sha256 = hex::encode(hash.finalize());
        let sidecar = serde_json::to_vec(&Sidecar { version: 1, created_at: now(), file: info.clone() })?;
        let (sidecar_path, data_path) = (self.sidecar_path(&info.id), self.data_path(&info));
        tokio::task::spawn_blocking(move || {
            write_whole(&sidecar_path, &sidecar, true)?;
            std::fs::rename(&scratch.0, data_path).context("cannot write to the file store")
        })
        .await??;
        Ok(info)
    }

    /// None for a file that is unknown, expired or not whole.
    pub async fn get(&self, id: &str) -> Option<(FileInfo, File)> {
        let info = self.sidecar(id).await.filter(|sidecar| !sidecar.has_expired())?.file;
        let file = File::open(self.data_path(&info)).await.ok()?;
        (file.metadata().await.ok()?.len() == info.size).then_some((info, file))
    }

    pub async fn sweep_hourly(self: Arc<Self>) {
        loop {
            if let Ok(mut entries) = fs::read_dir(&self.dir).await {
                while let Ok(Some(entry)) = entries.next_entry().await {
                    self.sweep(&entry.path()).await;
                }
            }
            tokio::time::sleep(HOUR).await;
        }
    }

    /// Removes only what the store itself wrote: the folder may hold a person's other files.
    async fn sweep(&self, path: &Path) -> Option<()> {
        let name = path.file_name()?.to_str()?;
        if name.ends_with(PARTIAL_SUFFIX) {
            let idle = fs::metadata(path).await.ok()?.modified().ok()?.elapsed().ok()?;
            (idle > HOUR).then_some(())?;
        } else {
            let sidecar = self.sidecar(name.strip_suffix(SIDECAR_SUFFIX)?).await.filter(Sidecar::has_expired)?;
            fs::remove_file(self.data_path(&sidecar.file)).await.ok();
        }
        fs::remove_file(path).await.ok()
    }

    async fn sidecar(&self, id: &str) -> Option<Sidecar> {
        let path = is_file_id(id).then(|| self.sidecar_path(id))?;
        let sidecar: Sidecar = serde_json::from_slice(&fs::read(path).await.ok()?).ok()?;
        (sidecar.version == 1 && sidecar.file.id == id).then_some(sidecar)
    }

    fn sidecar_path(&self, id: &str) -> PathBuf {
        self.dir.join(format!("{id}{SIDECAR_SUFFIX}"))
    }

    fn data_path(&self, info: &FileInfo) -> PathBuf {
        let is_plain = |extension: &&str| extension.len() <= 10 && extension.bytes().all(|b| b.is_ascii_alphanumeric());
        let extension = info.name.rsplit_once('.').map(|(_, extension)| extension).filter(is_plain);
        self.dir.join(&info.id).with_extension(extension.unwrap_or_default())
    }
}

pub fn is_file_id(id: &str) -> bool {
    id.len() == 12 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn new_id() -> Result<String> {
    Ok(hex::encode(random::<6>()?))
}

fn tidy_name(name: &str) -> String {
    let last = name.rsplit(['/', '\\']).next().unwrap_or_default().trim();
    // A long name loses its start, which keeps the extension.
    let kept = last.chars().skip(last.chars().count().saturating_sub(MAX_NAME_CHARS));
    let tidy: String = kept.map(|letter| if letter.is_control() || letter == '"' { '_' } else { letter }).collect();
    if tidy.chars().all(|letter| letter == '.') { "file".into() } else { tidy }
}

fn tidy_mime(mime: &str) -> String {
    let mime = mime.trim();
    let is_valid = mime.contains('/') && mime.len() <= 255 && mime.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_valid { mime.into() } else { "application/octet-stream".into() }
}
