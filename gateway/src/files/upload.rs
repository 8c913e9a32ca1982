//! The three ways in: one body of known length, one chunked body, and parts.

use super::ledger::{Command, Part, Record, Status};
use super::shelf::ShelfStub;
use super::{Files, data_key, owner_key, terms};
use crate::incoming::{Failure, Outcome, json};
use browser_mcp_protocol::http;
use futures::StreamExt;
use serde_json::json;
use worker::{ByteStream, Data, MultipartUpload, UploadedPart};

/// Under Cloudflare's cap of 100 MB on a request.
const MAX_PART_BYTES: u64 = 64 << 20;
/// R2's least, for every part but the last. A chunked body is held in memory one such part at a time.
const MIN_PART_BYTES: usize = 5 << 20;
const MAX_PARTS: u16 = 1000;

impl Files<'_, '_> {
    pub async fn upload_whole(&mut self) -> Outcome {
        let shelf = self.own_shelf().await?;
        let size = self.content_length();
        if size == Some(0) || self.incoming.request.inner().body().is_none() {
            return Err(empty_body());
        }
        let file = self.begin(&shelf, size.unwrap_or(0)).await?;
        let stored = async {
            self.name_owner(&shelf, &file.id).await?;
            if size.is_some() {
                return self.put(&file.id, self.body()?).await;
            }
            let mut chunks = self.incoming.request.stream()?;
            let stored = self.put_chunked(&shelf, &file.id, &mut chunks).await;
            drain(chunks).await;
            stored
        };
        let stored = stored.await;
        self.conclude(&shelf, &file.id, stored).await
    }

    pub async fn begin_parts(&self) -> Outcome {
        let shelf = self.own_shelf().await?;
        let size = self.incoming.query("size").map(|text| text.trim().parse().ok().filter(|size| *size > 0));
        let size =
            size.unwrap_or(Some(0)).ok_or_else(|| Failure::new(400, "size must be a number of bytes above 0"))?;
        let file = self.begin(&shelf, size).await?;
        let opened = async {
            self.name_owner(&shelf, &file.id).await?;
            self.open_multipart(&shelf, &file.id).await
        };
        if let Err(failure) = opened.await {
            return self.conclude(&shelf, &file.id, Err(failure)).await;
        }
        let file = self.describe(&file);
        json(
            201,
            &json!({"ok": true, "file": file, "min_part_bytes": MIN_PART_BYTES, "max_part_bytes": MAX_PART_BYTES}),
        )
    }

    pub async fn upload_part(&self, id: &str, number: &str) -> Outcome {
        let shelf = self.own_shelf().await?;
        let number = number.parse().ok().filter(|number| (1..=MAX_PARTS).contains(number));
        let number = number.ok_or_else(|| Failure::new(400, &format!("parts are numbered from 1 to {MAX_PARTS}")))?;
        let size = self.content_length().ok_or_else(|| Failure::new(411, "a part needs a Content-Length"))?;
        if size == 0 {
            return Err(empty_body());
        }
        if size > MAX_PART_BYTES {
            let body = json!({"error": "part too large", "limit_bytes": MAX_PART_BYTES, "size": size});
            return Err(http::Response::json(413, &body).into());
        }
        let upload = self.multipart(&shelf.ask(Command::Find(id.into())).await?)?;
        let note = |etag| shelf.ask::<Record>(Command::SetPart(id.into(), number, Part { size, etag }, self.limits));
        note(None).await?;
        note(Some(upload.upload_part(number, self.body()?).await?.etag())).await?;
        json(200, &json!({"ok": true}))
    }

    /// Safe to repeat. A refusal leaves the upload open, so that a missing part can still be sent.
    pub async fn complete_parts(&self, id: &str) -> Outcome {
        let shelf = self.own_shelf().await?;
        let file: Record = shelf.ask(Command::Find(id.into())).await?;
        if file.status == Status::Ready {
            return self.announce(201, &file);
        }
        let upload = self.multipart(&file)?;
        let object = match upload.complete(whole_parts(&file)?).await {
            Ok(object) => object,
            // An earlier try may have got this far.
            Err(error) => self.bucket.head(data_key(id)).await?.ok_or(error)?,
        };
        self.conclude(&shelf, id, Ok(object.size())).await
    }

    fn content_length(&self) -> Option<u64> {
        self.incoming.header("content-length")?.parse().ok()
    }

    /// The runtime pipes it to R2 without passing through wasm.
    fn body(&self) -> Outcome<Data> {
        self.incoming.request.inner().body().map(Data::ReadableStream).ok_or_else(empty_body)
    }

    async fn begin(&self, shelf: &ShelfStub, size: u64) -> Outcome<Record> {
        shelf.ask(Command::Begin(terms::new_record(self.incoming, &self.limits, size)?, self.limits)).await
    }

    async fn name_owner(&self, shelf: &ShelfStub, id: &str) -> Outcome<()> {
        Ok(self.bucket.put(owner_key(id), shelf.device.clone()).execute().await.map(drop)?)
    }

    async fn put(&self, id: &str, data: Data) -> Outcome<u64> {
        let object = self.bucket.put(data_key(id), data).execute().await?;
        Ok(object.ok_or(worker::Error::from("the bucket did not take the file"))?.size())
    }

    async fn open_multipart(&self, shelf: &ShelfStub, id: &str) -> Outcome<MultipartUpload> {
        let upload = self.bucket.create_multipart_upload(data_key(id)).execute().await?;
        shelf.ask::<Record>(Command::SetMultipart(id.into(), upload.upload_id().await)).await?;
        Ok(upload)
    }

    fn multipart(&self, file: &Record) -> Outcome<MultipartUpload> {
        let multipart = file.multipart.as_ref().ok_or_else(|| Failure::new(409, "this file takes no more parts"))?;
        Ok(self.bucket.resume_multipart_upload(data_key(&file.id), multipart)?)
    }

    async fn put_chunked(&self, shelf: &ShelfStub, id: &str, chunks: &mut ByteStream) -> Outcome<u64> {
        let claim = |number, bytes: &[u8]| {
            let part = Part { size: bytes.len() as u64, etag: None };
            shelf.ask::<Record>(Command::SetPart(id.into(), number, part, self.limits))
        };
        let mut rest = Vec::new();
        let mut bytes = next_part(chunks, &mut rest).await?;
        if bytes.is_empty() {
            return Err(empty_body());
        }
        if bytes.len() < MIN_PART_BYTES {
            claim(1, &bytes).await?;
            return self.put(id, bytes.into()).await;
        }
        let upload = self.open_multipart(shelf, id).await?;
        let mut parts = Vec::new();
        while !bytes.is_empty() {
            let number = parts.len() as u16 + 1;
            claim(number, &bytes).await?;
            parts.push(upload.upload_part(number, bytes).await?);
            bytes = next_part(chunks, &mut rest).await?;
        }
        Ok(upload.complete(parts).await?.size())
    }

    /// Makes the file ready, or else leaves nothing of it.
    async fn conclude(&self, shelf: &ShelfStub, id: &str, stored: Outcome<u64>) -> Outcome {
        match async { shelf.ask(Command::Finish(id.into(), stored?, self.limits)).await }.await {
            Ok(file) => self.announce(201, &file),
            Err(failure) => {
                if !shelf.ask::<bool>(Command::Remove(id.into())).await? {
                    // It was removed while its bytes were on their way.
                    self.bucket.delete_multiple(vec![data_key(id), owner_key(id)]).await?;
                }
                Err(failure)
            }
        }
    }
}

fn empty_body() -> Failure {
    Failure::new(400, "the body is empty")
}

/// Short only at the end of the body. `rest` carries over what was read too far.
async fn next_part(chunks: &mut ByteStream, rest: &mut Vec<u8>) -> worker::Result<Vec<u8>> {
    let mut part = std::mem::take(rest);
    while part.len() < MIN_PART_BYTES
        && let Some(chunk) = chunks.next().await.transpose()?
    {
        part.extend_from_slice(&chunk);
    }
    *rest = part.split_off(part.len().min(MIN_PART_BYTES));
    Ok(part)
}

/// Lets a client that is still sending hear its refusal.
async fn drain(mut chunks: ByteStream) {
    let mut seen = 0;
    while seen <= http::DRAIN_BYTES
        && let Some(Ok(chunk)) = chunks.next().await
    {
        seen += chunk.len();
    }
}

/// Checks R2's rules here, where the refusal can name the part at fault.
fn whole_parts(file: &Record) -> Outcome<Vec<UploadedPart>> {
    let last = file.parts.keys().last().copied().unwrap_or(1);
    let first_size = file.parts.get(&1).map_or(0, |part| part.size);
    let check = |number| {
        let Some(Part { size, etag: Some(etag) }) = file.parts.get(&number) else {
            return Err(Failure::new(409, &format!("part {number} has not arrived")));
        };
        if *size > first_size || (number < last && *size < first_size.max(MIN_PART_BYTES as u64)) {
            let rule = "parts must have one size of at least 5 MiB, and only the last may be smaller";
            return Err(Failure::new(400, &format!("part {number} has {size} bytes, but {rule}")));
        }
        Ok(UploadedPart::new(number, etag.clone()))
    };
    let parts = (1..=last).map(check).collect::<Outcome<_>>()?;
    let sent: u64 = file.parts.values().map(|part| part.size).sum();
    if sent < file.size {
        return Err(Failure::new(409, &format!("only {sent} of {} bytes have arrived", file.size)));
    }
    Ok(parts)
}
