//! code-mcp-gateway's ticket downloads: a file that an original device streams, a chunk for each pull.

use super::link::Link;
use super::{ClientEvent, ExchangeId, Relay};
use crate::http::{Head, Response};
use crate::tunnel::RelayFrame;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

const MAX_DOWNLOADS: usize = 4;
const MAX_BYTES: u64 = 100 << 20;
const MAX_CHUNK_BYTES: usize = 64 << 10;
const WHOLE_WITHIN_MS: u64 = 600_000;

pub struct Download {
    id: String,
    pub grant_id: String,
    /// Bytes still to come. None until the device has sent the head.
    remaining: Option<u64>,
    is_pulling: bool,
    ends_by: u64,
    pub deadline: u64,
}

impl Relay {
    pub(super) fn download(
        &mut self,
        exchange: ExchangeId,
        head: &Head,
        ticket: &str,
        now: u64,
    ) -> Result<(), Response> {
        let is_ticket = ticket.len() == 64 && ticket.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        let refusal = match self.link {
            _ if !is_ticket => Some((400, "a ticket is 64 lowercase hex digits")),
            _ if head.grant.is_limited() => Some((403, "a limited credential cannot download by ticket")),
            Link::Up { negotiated: true, .. } => Some((404, "this device issues no download tickets")),
            Link::Away { .. } => Some((503, "device offline")),
            _ if self.downloads.len() >= MAX_DOWNLOADS => Some((503, "device busy: 4 downloads are running")),
            _ => None,
        };
        if let Some((status, text)) = refusal {
            return Err(Response::error(status, text));
        }
        let id = self.random_id();
        self.send(&RelayFrame::DownloadStart {
            id: id.clone(),
            ticket: ticket.into(),
            token: head.device_token.clone(),
        });
        let ends_by = now + WHOLE_WITHIN_MS;
        let deadline = ends_by.min(now + self.config.limits.timeout_ms);
        let grant_id = head.grant.id.clone();
        self.downloads
            .insert(exchange, Download { id, grant_id, remaining: None, is_pulling: false, ends_by, deadline });
        Ok(())
    }

    /// The client of a [`ClientEvent::File`] is ready for more.
    pub fn pull(&mut self, exchange: ExchangeId, now: u64) {
        if let Some(download) = self.downloads.get_mut(&exchange).filter(|it| it.remaining.is_some() && !it.is_pulling)
        {
            download.is_pulling = true;
            download.deadline = download.ends_by.min(now + self.config.limits.timeout_ms);
            let id = download.id.clone();
            self.send(&RelayFrame::DownloadPull { id });
        }
    }

    pub(super) fn download_head(&mut self, id: &str, status: u16, headers: &Map<String, Value>) {
        let Some((&exchange, download)) = self.downloads.iter_mut().find(|(_, download)| download.id == id) else {
            return;
        };
        let header = |wanted: &str| {
            let (_, value) = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            text.bytes().all(|byte| (b' '..=b'~').contains(&byte)).then_some(text)
        };
        let length = header("content-length").and_then(|text| text.parse().ok()).filter(|length| *length <= MAX_BYTES);
        match (download.remaining, status, length) {
            (None, 200, Some(length)) => {
                download.remaining = Some(length);
                // Whatever the device says, the file is never shown on the relay's origin.
                let disposition = header("content-disposition").unwrap_or_default();
                let parameters = disposition.find(';').and_then(|at| disposition.get(at..)).unwrap_or_default();
                let headers = vec![
                    ("content-type", header("content-type").unwrap_or("application/octet-stream".into())),
                    ("content-disposition", format!("attachment{parameters}")),
                    ("cache-control", "no-store".into()),
                    ("x-content-type-options", "nosniff".into()),
                ];
                self.emit(exchange, ClientEvent::File { length, headers });
            }
            (None, 400..=599, _) => {
                self.downloads.remove(&exchange);
                self.emit(exchange, ClientEvent::Response(Response::empty(status)));
            }
            _ => self.download_failed(id),
        }
    }

    pub(super) fn download_chunk(&mut self, id: &str, data: &str, done: bool) {
        let Some((&exchange, download)) = self.downloads.iter_mut().find(|(_, download)| download.id == id) else {
            return;
        };
        let bytes =
            BASE64_STANDARD.decode(data).ok().filter(|bytes| download.is_pulling && bytes.len() <= MAX_CHUNK_BYTES);
        let left = bytes.as_ref().and_then(|bytes| download.remaining?.checked_sub(bytes.len() as u64));
        let (Some(bytes), Some(left)) = (bytes, left.filter(|left| !done || *left == 0)) else {
            return self.download_failed(id);
        };
        (download.remaining, download.is_pulling) = (Some(left), false);
        self.emit(exchange, ClientEvent::Chunk(bytes));
        if done {
            self.downloads.remove(&exchange);
            self.emit(exchange, ClientEvent::End);
        }
    }

    pub(super) fn download_failed(&mut self, id: &str) {
        self.abort_downloads(|_, download| download.id == id, 502, "the device failed to send the file");
    }

    pub(super) fn abort_downloads(&mut self, wanted: impl Fn(ExchangeId, &Download) -> bool, status: u16, text: &str) {
        for (exchange, download) in Vec::from_iter(self.downloads.extract_if(.., |id, download| wanted(*id, download)))
        {
            self.send(&RelayFrame::DownloadCancel { id: download.id });
            let refusal = ClientEvent::Response(Response::error(status, text));
            self.emit(exchange, if download.remaining.is_some() { ClientEvent::Abort } else { refusal });
        }
    }
}
