//! One device's file records and quotas, without I/O. Room is claimed here before any byte is stored.

use super::terms::Limits;
use browser_mcp_access::token::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub const VERSION: u32 = 1;
const UNFINISHED_MS: u64 = 3_600_000;
/// How long, and for how many files, a link says "expired" rather than "unknown".
const REMEMBERED_MS: u64 = 86_400_000;
const MAX_REMEMBERED: usize = 100;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Uploading,
    Ready,
    /// Gone for clients. Its bytes count until the bucket has dropped them.
    Removed,
    /// Its bytes are deleted.
    Expired,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub size: u64,
    /// None until the bucket has the part.
    pub etag: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub id: String,
    pub name: String,
    pub content_type: String,
    /// While uploading, the size declared, or 0.
    pub size: u64,
    pub created_at: u64,
    pub lifetime_ms: u64,
    pub key: Option<Digest>,
    pub status: Status,
    /// R2's id for an upload in parts.
    pub multipart: Option<String>,
    pub parts: BTreeMap<u16, Part>,
}

impl Record {
    /// When it is next due for sweeping.
    pub fn deadline(&self) -> u64 {
        match self.status {
            Status::Uploading => self.created_at + UNFINISHED_MS,
            Status::Ready => self.created_at + self.lifetime_ms,
            Status::Removed => 0,
            Status::Expired => self.created_at + self.lifetime_ms + REMEMBERED_MS,
        }
    }

    fn is_live(&self, now: u64) -> bool {
        self.status != Status::Expired && now < self.deadline()
    }

    fn bytes(&self) -> u64 {
        self.size.max(self.parts.values().map(|part| part.size).sum())
    }
}

#[derive(Serialize, Deserialize)]
pub enum Command {
    List,
    Find(String),
    Begin(Record, Limits),
    SetMultipart(String, String),
    SetPart(String, u16, Part, Limits),
    /// With the size that the bucket reports.
    Finish(String, u64, Limits),
    SetKey(String, Option<Digest>),
    Remove(String),
    RemoveAll,
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub files: Vec<Record>,
    pub bytes: u64,
}

/// An HTTP status and body.
#[derive(Serialize, Deserialize)]
pub struct Refusal(pub u16, pub Value);

fn refusal(status: u16, error: &str) -> Refusal {
    Refusal(status, json!({"error": error}))
}

pub struct Ledger(pub BTreeMap<String, Record>);

impl Ledger {
    pub fn apply(&mut self, command: Command, now: u64) -> Result<Value, Refusal> {
        match command {
            Command::List => {
                let mut files: Vec<Record> = self.live(now).cloned().collect();
                files.sort_by_key(|file| std::cmp::Reverse(file.created_at));
                Ok(json!(Listing { files, bytes: self.0.values().map(Record::bytes).sum() }))
            }
            Command::Find(id) => Ok(json!(self.find(&id, now)?)),
            Command::Begin(file, limits) => {
                self.require_room(&file, &limits)?;
                if self.live(now).count() as u64 >= limits.max_files {
                    let error = format!("a device may keep {} files; delete one first", limits.max_files);
                    return Err(Refusal(409, json!({"error": error, "limit_files": limits.max_files})));
                }
                Ok(self.keep(file))
            }
            Command::SetMultipart(id, multipart) => {
                Ok(self.keep(Record { multipart: Some(multipart), ..self.unfinished(&id, now)? }))
            }
            Command::SetPart(id, number, part, limits) => {
                let mut file = self.unfinished(&id, now)?;
                file.parts.insert(number, part);
                if file.size > 0 && file.bytes() > file.size {
                    return Err(refusal(400, &format!("the parts exceed the declared size of {} bytes", file.size)));
                }
                self.require_room(&file, &limits)?;
                Ok(self.keep(file))
            }
            Command::Finish(id, size, limits) => {
                let (status, parts) = (Status::Ready, BTreeMap::new());
                let file = Record { size, status, parts, multipart: None, created_at: now, ..self.find(&id, now)? };
                self.require_room(&file, &limits)?;
                Ok(self.keep(file))
            }
            Command::SetKey(id, key) => Ok(self.keep(Record { key, ..self.find(&id, now)? })),
            Command::Remove(id) => {
                let Ok(file) = self.find(&id, now) else { return Ok(false.into()) };
                self.keep(Record { status: Status::Removed, ..file });
                Ok(true.into())
            }
            Command::RemoveAll => {
                self.0.values_mut().for_each(|file| file.status = Status::Removed);
                Ok(Value::Null)
            }
        }
    }

    pub fn due(&self, now: u64) -> Vec<Record> {
        self.0.values().filter(|file| file.deadline() <= now).cloned().collect()
    }

    /// Whether a file that is due leaves a record of its expiry.
    pub fn remembers(&self, file: &Record) -> bool {
        let remembered = self.0.values().filter(|file| file.status == Status::Expired).count();
        file.status == Status::Ready && remembered < MAX_REMEMBERED
    }

    /// The bucket no longer has the file's bytes.
    pub fn swept(&mut self, id: &str, is_remembered: bool) {
        if !is_remembered {
            self.0.remove(id);
        } else if let Some(file) = self.0.get_mut(id).filter(|file| file.status == Status::Ready) {
            (file.status, file.size, file.name, file.key) = (Status::Expired, 0, String::new(), None);
        }
    }

    fn live(&self, now: u64) -> impl Iterator<Item = &Record> {
        self.0.values().filter(move |file| file.is_live(now))
    }

    fn find(&self, id: &str, now: u64) -> Result<Record, Refusal> {
        match self.0.get(id) {
            Some(file) if file.is_live(now) => Ok(file.clone()),
            Some(Record { status: Status::Ready | Status::Expired, .. }) => Err(refusal(410, "the file has expired")),
            _ => Err(refusal(404, "no such file")),
        }
    }

    fn unfinished(&self, id: &str, now: u64) -> Result<Record, Refusal> {
        let file = self.find(id, now)?;
        if file.status == Status::Uploading { Ok(file) } else { Err(refusal(409, "the upload is already complete")) }
    }

    fn require_room(&self, file: &Record, limits: &Limits) -> Result<(), Refusal> {
        let (size, limit) = (file.bytes(), limits.max_upload_bytes);
        if size > limit {
            return Err(Refusal(413, json!({"error": "file too large", "limit_bytes": limit, "size": size})));
        }
        let used: u64 = self.0.values().filter(|other| other.id != file.id).map(Record::bytes).sum();
        let limit = limits.max_total_bytes;
        if used.saturating_add(size) > limit {
            let error = format!("storage quota exceeded: {used} of {limit} bytes are in use; delete a file first");
            return Err(Refusal(413, json!({"error": error, "limit_bytes": limit, "used_bytes": used, "size": size})));
        }
        Ok(())
    }

    fn keep(&mut self, file: Record) -> Value {
        let answer = json!(file);
        self.0.insert(file.id.clone(), file);
        answer
    }
}
