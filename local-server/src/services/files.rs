//! The file store, over the tunnel.

use crate::files::{BUFFER_BYTES, FileStore, MAX_FILE_BYTES, TooLarge, Upload};
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::SeekFrom;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio::sync::Mutex;

const MAX_READ_BYTES: u64 = 32 << 20;
/// One more drops the upload idle for longest, which a restarted extension has probably abandoned.
const MAX_OPEN_UPLOADS: usize = 32;

#[derive(Deserialize)]
pub struct Put {
    name: Option<String>,
    mime: Option<String>,
    base64: Option<String>,
    upload: Option<String>,
    done: bool,
}

#[derive(Deserialize)]
pub struct Read {
    id: String,
    offset: Option<u64>,
    length: Option<u64>,
}

#[derive(Deserialize)]
pub struct Import {
    path: PathBuf,
    name: Option<String>,
    mime: Option<String>,
    size: u64,
}

pub struct FileServices {
    store: Arc<FileStore>,
    uploads: Mutex<HashMap<String, (Instant, Upload)>>,
}

impl FileServices {
    pub fn new(store: Arc<FileStore>) -> Self {
        Self { store, uploads: Mutex::default() }
    }

    /// A chunk that fails ends its upload, so a file never has a hole.
    pub async fn put(&self, put: Put) -> Result<Value> {
        let mut upload = match &put.upload {
            Some(id) => self.uploads.lock().await.remove(id).context("no such upload is open; start it again")?.1,
            None => self.store.begin(&put.name.unwrap_or_default(), &put.mime.unwrap_or_default())?,
        };
        upload.write(&BASE64_STANDARD.decode(put.base64.unwrap_or_default()).context("bad base64")?).await?;
        if put.done {
            return Ok(json!({"file": self.store.finish(upload).await?}));
        }
        let id = upload.id().to_owned();
        let mut uploads = self.uploads.lock().await;
        if uploads.len() >= MAX_OPEN_UPLOADS
            && let Some(idlest) = uploads.iter().min_by_key(|(_, (written, _))| *written).map(|(id, _)| id.clone())
        {
            uploads.remove(&idlest);
        }
        uploads.insert(id.clone(), (Instant::now(), upload));
        Ok(json!({"upload": id}))
    }

    pub async fn read(&self, read: Read) -> Result<Value> {
        let found = self.store.get(&read.id).await;
        let (info, mut file) =
            found.with_context(|| format!("no file has the id {:?}; files last 24 hours", read.id))?;
        let offset = read.offset.unwrap_or(0).min(info.size);
        let length = read.length.unwrap_or(u64::MAX).min(info.size - offset);
        ensure!(length <= MAX_READ_BYTES, "one read is limited to {} MiB", MAX_READ_BYTES >> 20);
        let mut bytes = vec![0; length as usize];
        file.seek(SeekFrom::Start(offset)).await?;
        file.read_exact(&mut bytes).await?;
        Ok(json!({"file": info, "base64": BASE64_STANDARD.encode(bytes)}))
    }

    pub async fn import(&self, import: Import) -> Result<Value> {
        let Import { path, name, mime, size } = import;
        let shown = path.display();
        ensure!(size <= MAX_FILE_BYTES, TooLarge);
        ensure!(path.is_absolute(), "{shown} is not an absolute path");
        let found = tokio::fs::symlink_metadata(&path).await.with_context(|| format!("cannot read {shown}"))?;
        ensure!(found.is_file(), "{shown} is not a regular file");
        ensure!(found.len() == size, "{shown} does not have the size that the browser saved");

        let mut source = tokio::fs::File::open(&path).await.with_context(|| format!("cannot read {shown}"))?;
        let mut upload = self.store.begin(&name.unwrap_or_else(|| shown.to_string()), &mime.unwrap_or_default())?;
        let mut chunk = Vec::with_capacity(BUFFER_BYTES);
        let mut copied = 0;
        while source.read_buf(&mut chunk).await? > 0 {
            copied += chunk.len() as u64;
            upload.write(&chunk).await?;
            chunk.clear();
        }
        ensure!(copied == size, "{shown} changed while it was being copied");
        Ok(json!({"file": self.store.finish(upload).await?}))
    }
}
