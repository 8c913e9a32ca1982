//! The state that outlives a hibernation or restart. Requests and replies are never part of it.

use super::{Output, Relay};
use crate::tunnel::to_text;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
pub const LINK: &str = "link";
pub const CATALOGUE: &str = "catalogue";
pub const SESSION_PREFIX: &str = "session-";

#[derive(Serialize, Deserialize)]
struct Record<T> {
    version: u32,
    value: T,
}

pub fn encode(value: &impl Serialize) -> String {
    to_text(&Record { version: VERSION, value })
}

pub fn decode<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str::<Record<T>>(text).ok().filter(|record| record.version == VERSION).map(|record| record.value)
}

impl Relay {
    pub(super) fn store(&mut self, key: &str, value: Option<String>) {
        self.outputs.push_back(Output::Store { key: key.into(), value });
    }

    pub(super) fn restore(&mut self, key: &str, text: &str) {
        if key == CATALOGUE {
            self.catalogue.publish(text);
        } else if key == LINK
            && let Some(link) = decode(text)
        {
            self.link = link;
        } else if let Some(id) = key.strip_prefix(SESSION_PREFIX)
            && let Some(session) = decode(text)
        {
            self.sessions.insert(id.into(), session);
        }
    }
}
