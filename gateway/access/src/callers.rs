//! The clients that have called a device lately, for the admin.

use crate::display_name;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const VERSION: u32 = 1;
const MAX_CALLERS: usize = 50;
const MAX_GREETING_BYTES: usize = 16 << 10;
/// Counts are stored no more often than this, so that a busy agent does not pay a write for each call.
const SAVE_EVERY_MS: u64 = 5000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub name: String,
    pub ip: String,
    pub grant: String,
    pub count: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Callers {
    version: u32,
    /// The latest first.
    pub list: Vec<Caller>,
    #[serde(skip)]
    saved_at: u64,
}

impl Callers {
    /// These are only statistics, so a record that cannot be read starts afresh.
    pub fn load(stored: Option<&str>) -> Self {
        let stored = stored.and_then(|text| serde_json::from_str::<Self>(text).ok());
        let fresh = Self { version: VERSION, list: Vec::new(), saved_at: 0 };
        stored.filter(|callers| callers.version == VERSION).unwrap_or(fresh)
    }

    /// Counts a request, and says whether it is time to store the list. A request that names no client counts for the
    /// latest one with its address and grant.
    pub fn count(&mut self, ip: &str, grant: &str, body: &[u8], now: u64) -> bool {
        let name = client_name(body);
        let found = self.list.iter().position(|caller| {
            caller.ip == ip && caller.grant == grant && name.as_ref().is_none_or(|name| *name == caller.name)
        });
        let mut caller = match found {
            Some(index) => self.list.remove(index),
            None => Caller { name: name.unwrap_or_default(), ip: ip.into(), grant: grant.into(), count: 0 },
        };
        caller.count += 1;
        self.list.insert(0, caller);
        self.list.truncate(MAX_CALLERS);
        let is_due = found.is_none() || now >= self.saved_at + SAVE_EVERY_MS;
        if is_due {
            self.saved_at = now;
        }
        is_due
    }
}

fn client_name(body: &[u8]) -> Option<String> {
    let text = str::from_utf8(Some(body).filter(|body| body.len() <= MAX_GREETING_BYTES)?).ok()?;
    let message: Value = serde_json::from_str(Some(text).filter(|text| text.contains("clientInfo"))?).ok()?;
    let places = ["/params/clientInfo/name", "/params/_meta/io.modelcontextprotocol~1clientInfo/name"];
    places.into_iter().find_map(|place| message.pointer(place)?.as_str()).map(display_name)
}
