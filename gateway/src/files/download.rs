//! Serving a file's bytes.

use super::ledger::{Command, Record, Status};
use super::shelf::ShelfStub;
use super::{Files, data_key, owner_key};
use crate::incoming::{Failure, Outcome};
use browser_mcp_access::token::Digest;
use browser_mcp_protocol::http;
use std::ops::Range;
use worker::{Headers, Method, Response};

fn no_such_file() -> Failure {
    Failure::new(404, "no such file")
}

impl Files<'_, '_> {
    /// A finished file and its device. An invented id reaches no object.
    pub async fn locate(&self, id: &str) -> Outcome<(Record, String)> {
        let owner = self.bucket.get(owner_key(id)).execute().await?.ok_or_else(no_such_file)?;
        let device = owner.body().ok_or_else(no_such_file)?.text().await?;
        let file: Record = ShelfStub::new(self.incoming.env, &device)?.ask(Command::Find(id.into())).await?;
        if file.status != Status::Ready {
            return Err(Failure::new(409, "the upload is not finished"));
        }
        Ok((file, device))
    }

    pub async fn require_reader(&self, file: &Record, device: &str) -> Outcome<()> {
        let Some(expected) = &file.key else { return Ok(()) };
        if let Some(key) = self.incoming.header("x-file-key") {
            self.incoming.require_unblocked()?;
            if Digest::of(&file.id, key.trim()) == *expected {
                return Ok(());
            }
            self.incoming.count_failure();
        }
        if self.owner().await? == device { Ok(()) } else { Err(http::Response::unauthorized().into()) }
    }

    pub async fn download(&self, id: &str) -> Outcome {
        let (file, device) = self.locate(id).await?;
        self.require_reader(&file, &device).await?;
        // The bytes under an id never change.
        let etag = format!("\"{id}\"");
        let is_same = self.incoming.header("if-range").is_none_or(|seen| seen == etag);
        let wanted = self.incoming.header("range").filter(|_| is_same).and_then(|text| byte_range(&text, file.size));
        let Range { start, end } = wanted.clone().unwrap_or(0..file.size);
        if start >= end {
            let refusal = http::Response::error(416, &format!("the file has only {} bytes", file.size));
            return Err(refusal.with_header("content-range", &format!("bytes */{}", file.size)).into());
        }
        let headers = Headers::from_iter([
            ("content-type", file.content_type.as_str()),
            ("content-length", &(end - start).to_string()),
            ("content-disposition", &attachment(&file.name)),
            ("etag", &etag),
            ("accept-ranges", "bytes"),
            ("cache-control", "private, no-store"),
            // Whatever the file holds, it never runs on this origin, and no other site embeds it.
            ("content-security-policy", "default-src 'none'; sandbox"),
            ("cross-origin-resource-policy", "same-origin"),
        ]);
        if wanted.is_some() {
            headers.set("content-range", &format!("bytes {start}-{}/{}", end - 1, file.size))?;
        }
        let response = Response::builder().with_status(if wanted.is_some() { 206 } else { 200 }).with_headers(headers);
        if self.incoming.request.method() == Method::Head {
            return Ok(response.empty());
        }
        let range = worker::Range::OffsetWithLength { offset: start, length: end - start };
        let object = self.bucket.get(data_key(id)).range(range).execute().await?.ok_or_else(no_such_file)?;
        Ok(response.body(object.body().ok_or_else(no_such_file)?.response_body()?))
    }
}

/// Empty when it lies outside the file. None for a header that HTTP lets a server ignore: malformed, or of several ranges.
fn byte_range(header: &str, size: u64) -> Option<Range<u64>> {
    let header = header.trim().to_ascii_lowercase();
    let (first, last) = header.strip_prefix("bytes=")?.split_once('-')?;
    let number = |text: &str| text.trim().parse::<u64>().ok();
    match (first.trim(), last.trim()) {
        ("", length) => Some(size.saturating_sub(number(length)?)..size),
        (first, "") => Some(number(first)?..size),
        (first, last) => {
            let (first, last) = (number(first)?, number(last)?);
            (first <= last).then(|| first..last.saturating_add(1).min(size))
        }
    }
}

fn attachment(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let fallback: String = name.chars().map(|c| if is_plain(c) || c == ' ' { c } else { '_' }).collect();
    let encode = |byte: u8| if is_plain(byte.into()) { char::from(byte).into() } else { format!("%{byte:02X}") };
    format!("attachment; filename=\"{fallback}\"; filename*=UTF-8''{}", name.bytes().map(encode).collect::<String>())
}
