//! The relay's file store: where a result goes that is too large, or too binary, for the agent's context.

use crate::browser::{parse, text_at};
use crate::call::Call;
use crate::error::{Error, Result, refuse};
use crate::host::Relay;
use crate::text::clip;
use base64::prelude::{BASE64_STANDARD, Engine as _};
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
    pub sha256: String,
}

pub fn is_available(call: &Call) -> bool {
    call.relay.offers("files.put")
}

fn require(call: &Call) -> Result<()> {
    if !is_available(call) {
        refuse!("There is no file store. To get one, {HOW_TO_ENABLE}.");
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
    let mut writer = Writer::new(call, name, mime)?;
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
    require(call)?;
    let params = json!({"id": clip(id.trim(), 80), "offset": offset, "length": length});
    let mut reply = ask(&*call.relay, "files.read", params).await?;
    Ok((file_in(&mut reply)?, decode(text_at(&reply, "/base64"))?))
}

pub fn decode(base64: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(base64).map_err(|cause| Error::refused(format!("A file's bytes came garbled: {cause}")))
}

/// Writes a file in pieces. It may outlive its call; the file exists only once it is finished.
pub struct Writer {
    relay: Rc<dyn Relay>,
    name: String,
    mime: String,
    upload: Option<String>,
    unsent: Vec<u8>,
    /// A chunk failed or was cancelled, so going on would leave a hole.
    broken: bool,
}

impl Writer {
    pub fn new(call: &Call, name: &str, mime: &str) -> Result<Self> {
        require(call)?;
        let (relay, name, mime) = (call.relay.clone(), name.to_owned(), mime.to_owned());
        Ok(Self { relay, name, mime, upload: None, unsent: Vec::new(), broken: false })
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        for chunk in bytes.chunks(CHUNK_BYTES) {
            if self.unsent.len() + chunk.len() > CHUNK_BYTES {
                self.upload = Some(text_at(&self.send(false).await?, "/upload").to_owned());
            }
            self.unsent.extend_from_slice(chunk);
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Stored> {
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
