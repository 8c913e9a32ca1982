//! The store's limits, and the terms that an upload asks for.

use super::ledger::{Record, Status, VERSION};
use crate::incoming::{Failure, Incoming, Outcome};
use crate::runtime::{now, random_seed};
use crate::settings::number;
use browser_mcp_access::token::Digest;
use browser_mcp_protocol::http;
use serde::{Deserialize, Serialize};
use serde_json::json;
use worker::Env;

const DAY_MS: u64 = 86_400_000;
/// Keeps every expiry a date that JavaScript can print.
const LONGEST_EXPIRY_MS: u64 = 36_500 * DAY_MS;
const MAX_NAME_CHARS: usize = 255;
const MAX_TYPE_BYTES: usize = 255;
const MAX_KEY_BYTES: usize = 256;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub max_upload_bytes: u64,
    pub max_expiry_ms: u64,
    pub max_files: u64,
    pub max_total_bytes: u64,
}

impl Limits {
    pub fn read(env: &Env) -> Result<Self, String> {
        Ok(Self {
            max_upload_bytes: number(env, "FILES_MAX_UPLOAD_BYTES", 200 << 20)?,
            max_expiry_ms: number(env, "FILES_MAX_EXPIRY_MS", 7 * DAY_MS)?.min(LONGEST_EXPIRY_MS),
            max_files: number(env, "FILES_MAX_PER_DEVICE", 100)?,
            max_total_bytes: number(env, "FILES_MAX_TOTAL_BYTES", 500 << 20)?,
        })
    }
}

/// The record of the upload that a request begins. `size` is 0 when it is not yet known.
pub fn new_record(incoming: &Incoming, limits: &Limits, size: u64) -> Outcome<Record> {
    let id: String = random_seed()?.iter().take(16).map(|byte| format!("{byte:02x}")).collect();
    let key = incoming.header("x-file-key").or_else(|| incoming.query("key"));
    let name = incoming.query("name").filter(|name| !name.is_empty()).or_else(|| incoming.query("filename"));
    let is_type = |text: &String| text.contains('/') && text.len() <= MAX_TYPE_BYTES && is_printable(text);
    Ok(Record {
        version: VERSION,
        name: file_name(&name.unwrap_or_default())?,
        content_type: incoming.header("content-type").filter(is_type).unwrap_or("application/octet-stream".into()),
        key: key.map(|key| key_digest(&id, &key)).transpose()?,
        lifetime_ms: lifetime(incoming, limits.max_expiry_ms)?,
        created_at: now(),
        status: Status::Uploading,
        multipart: None,
        parts: Default::default(),
        size,
        id,
    })
}

pub fn key_digest(id: &str, key: &str) -> Outcome<Digest> {
    let key = key.trim();
    if !(1..=MAX_KEY_BYTES).contains(&key.len()) || !is_printable(key) {
        return Err(Failure::new(400, &format!("a file key is 1 to {MAX_KEY_BYTES} printable ASCII characters")));
    }
    Ok(Digest::of(id, key))
}

fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
}

/// Without folders, and without the invisible characters that could disguise its extension.
fn file_name(given: &str) -> Outcome<String> {
    let is_shown = |c: &char| !c.is_control() && !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let name: String = given.rsplit(['/', '\\']).next().unwrap_or_default().chars().filter(is_shown).collect();
    match name.trim() {
        "" | "." | ".." => Err(Failure::new(400, "the file needs a name, as in ?name=report.pdf")),
        name if name.chars().count() > MAX_NAME_CHARS => {
            Err(Failure::new(400, &format!("a file name may have {MAX_NAME_CHARS} characters")))
        }
        name => Ok(name.into()),
    }
}

fn lifetime(incoming: &Incoming, limit_ms: u64) -> Outcome<u64> {
    let given = |(name, unit_ms)| Some((name, incoming.query(name).filter(|text| !text.is_empty())?, unit_ms));
    let units = [("expiry_days", DAY_MS), ("expires_in", 1000), ("expiry_ms", 1)];
    let Some((name, text, unit_ms)) = units.into_iter().find_map(given) else { return Ok(limit_ms) };
    match text.trim().parse::<f64>().map(|count| count * unit_ms as f64) {
        Ok(ms) if ms > 0.0 && ms <= limit_ms as f64 => Ok((ms.round() as u64).max(1)),
        _ => {
            let error = format!("{name} must be above 0 and at most {}", limit_ms as f64 / unit_ms as f64);
            Err(http::Response::json(400, &json!({"error": error, "limit_ms": limit_ms})).into())
        }
    }
}
