//! Where a result goes that is too large, or too binary, for the agent's context: the gateway for a remote caller, if it
//! has a bucket, and otherwise the local server.

use super::gateway::{DAY_MS, Gateway, Upload};
use crate::browser::{parse, text_at};
use crate::call::Call;
use crate::error::{Error, Result, refuse};
use crate::host::Relay;
use crate::text::clip;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use browser_mcp_protocol::tunnel::is_file_id;
use serde::Deserialize;
use serde_json::{Value, json};
use std::rc::Rc;

/// Small enough that other calls on the link do not wait behind a chunk.
const CHUNK_BYTES: usize = 1 << 20;

/// Ends a sentence about something that needs the store.
pub const HOW_TO_ENABLE: &str =
    "ask the person to start the local server (browser-mcp) and connect the extension to it in the popup";

#[derive(Clone, Debug, Deserialize)]
pub struct Stored {
    pub id: String,
    pub name: String,
    pub mimetype: String,
    pub size: u64,
    /// Only the local server computes it.
    pub sha256: Option<String>,
    /// Only a file on the gateway has one.
    pub page_url: Option<String>,
}

impl Stored {
    /// Ends a sentence on what to do with the file.
    pub fn how_to_fetch(&self) -> String {
        match &self.page_url {
            Some(url) => format!("have the browser's owner download it from {url}"),
            None => format!("GET /files/{} from the local server", self.id),
        }
    }
}

pub fn is_available(call: &Call) -> bool {
    has_local(call) || Gateway::for_results(call).is_some()
}

pub fn has_local(call: &Call) -> bool {
    call.relay.offers("files.put")
}

fn require(call: &Call) -> Result<()> {
    if !has_local(call) {
        refuse!("There is no file store on the device. To get one, {HOW_TO_ENABLE}.");
    }
    Ok(())
}

async fn ask(relay: &dyn Relay, service: &str, params: Value) -> Result<Value> {
    relay.service(service, params).await.map_err(|why| Error::refused(format!("The file store failed: {why}.")))
}

fn file_in(reply: &mut Value) -> Result<Stored> {
    parse("The file store", reply.get_mut("file").map(Value::take).unwrap_or_default())
}

pub async fn keep(call: &Call, name: &str, mime: &str, bytes: &[u8]) -> Result<Stored> {
    let mut writer = Writer::new(call, name, mime).await?;
    writer.write(bytes).await?;
    writer.finish().await
}

/// For a file that must not leave the machine unasked.
pub async fn keep_locally(call: &Call, name: &str, mime: &str, bytes: &[u8]) -> Result<Stored> {
    let mut writer = LocalWriter::new(call, name, mime)?;
    writer.write(bytes).await?;
    writer.finish().await
}

/// Has the store copy a file that the browser saved on the same machine.
pub async fn import(call: &Call, path: &str, name: &str, mime: &str, size: u64) -> Result<Stored> {
    let params = json!({"path": path, "name": name, "mime": mime, "size": size});
    file_in(&mut ask(&*call.relay, "files.import", params).await?)
}

/// A file's description, and up to `length` of its bytes from `offset` on.
pub async fn read(call: &Call, id: &str, offset: u64, length: u64) -> Result<(Stored, Vec<u8>)> {
    if is_file_id(id.trim()) {
        let gateway = Gateway::of(call)?;
        let file = gateway.find(id.trim()).await?;
        let bytes = gateway.read(&file, offset, length).await?;
        return Ok((gateway.stored(file), bytes));
    }
    require(call)?;
    let params = json!({"id": clip(id.trim(), 80), "offset": offset, "length": length});
    let mut reply = ask(&*call.relay, "files.read", params).await?;
    Ok((file_in(&mut reply)?, decode(text_at(&reply, "/base64"))?))
}

pub fn decode(base64: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(base64).map_err(|cause| Error::refused(format!("A file's bytes came garbled: {cause}")))
}

/// Writes a file in pieces. It may outlive its call; the file exists only once it is finished.
pub enum Writer {
    Local(LocalWriter),
    Gateway(Upload),
}

impl Writer {
    pub async fn new(call: &Call, name: &str, mime: &str) -> Result<Self> {
        if let Some(gateway) = Gateway::for_results(call) {
            match Upload::new(gateway, call.browser.clone(), name, mime, DAY_MS).await {
                Err(error) if has_local(call) => {
                    call.note(format!("{} So the local server has this file.", error.message))
                }
                upload => return upload.map(Self::Gateway),
            }
        }
        LocalWriter::new(call, name, mime).map(Self::Local)
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Local(writer) => writer.write(bytes).await,
            Self::Gateway(upload) => upload.write(bytes).await,
        }
    }

    pub async fn finish(self) -> Result<Stored> {
        match self {
            Self::Local(writer) => writer.finish().await,
            Self::Gateway(upload) => upload.finish().await,
        }
    }
}

pub struct LocalWriter {
    relay: Rc<dyn Relay>,
    name: String,
    mime: String,
    upload: Option<String>,
    unsent: Vec<u8>,
    /// A chunk failed or was cancelled, so going on would leave a hole.
    broken: bool,
}

impl LocalWriter {
    fn new(call: &Call, name: &str, mime: &str) -> Result<Self> {
        require(call)?;
        let (relay, name, mime) = (call.relay.clone(), name.to_owned(), mime.to_owned());
        Ok(Self { relay, name, mime, upload: None, unsent: Vec::new(), broken: false })
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        for chunk in bytes.chunks(CHUNK_BYTES) {
            if self.unsent.len() + chunk.len() > CHUNK_BYTES {
                self.upload = Some(text_at(&self.send(false).await?, "/upload").to_owned());
            }
            self.unsent.extend_from_slice(chunk);
        }
        Ok(())
    }

    async fn finish(mut self) -> Result<Stored> {
        file_in(&mut self.send(true).await?)
    }

    async fn send(&mut self, done: bool) -> Result<Value> {
        if std::mem::replace(&mut self.broken, true) {
            refuse!("An earlier part of the file did not reach the file store.");
        }
        let base64 = BASE64_STANDARD.encode(std::mem::take(&mut self.unsent));
        let params =
            json!({"name": self.name, "mime": self.mime, "base64": base64, "upload": self.upload, "done": done});
        let reply = ask(&*self.relay, "files.put", params).await?;
        self.broken = false;
        Ok(reply)
    }
}
