//! What outlives the service worker, which can be stopped at any moment.

use super::callers::Callers;
use super::refs::Refs;
use crate::Engine;
use crate::browser::{Area, TabId};
use crate::page::types::DialogAnswers;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const VERSION: u32 = 1;
const KEY: &str = "engine";
const REFS_PREFIX: &str = "refs:";
/// Ref numbers are reserved on disk in blocks, so that few calls write there.
const REF_BLOCK: u64 = 200;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Lasting {
    version: u32,
    refs_reserved: u64,
    stopped: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Session {
    version: u32,
    last_ref: u64,
    callers: Callers,
    tabs: Vec<SavedTab>,
}

#[derive(Serialize, Deserialize)]
struct SavedTab {
    id: TabId,
    answers: DialogAnswers,
    holds: BTreeSet<String>,
}

/// What storage holds already.
#[derive(Default)]
pub struct Written {
    refs_reserved: u64,
    stopped: bool,
    session: Value,
}

impl Engine {
    pub(crate) async fn restore(&self) {
        // A record that cannot be read may have said Stop.
        let unreadable = Lasting { stopped: true, ..Lasting::default() };
        let lasting = self.browser.load(Area::Local, KEY).await.map_or(unreadable, Option::unwrap_or_default);
        let mut records = self.browser.load_all(Area::Session).await.unwrap_or_default();
        let session: Option<Session> = records.remove(KEY).and_then(|record| serde_json::from_value(record).ok());
        let documents = records.into_iter().filter(|(key, _)| key.starts_with(REFS_PREFIX));
        let documents = documents.filter_map(|(_, record)| serde_json::from_value(record).ok()).collect();
        let last_ref = session.as_ref().map_or(lasting.refs_reserved, |session| session.last_ref);
        self.refs.replace(Refs::restored(last_ref, documents));
        self.stopped.set(lasting.stopped);
        self.written.replace(Written {
            refs_reserved: lasting.refs_reserved,
            stopped: lasting.stopped,
            session: Value::Null,
        });
        let session = session.unwrap_or_default();
        self.callers.replace(session.callers);
        for saved in session.tabs {
            let tab = self.tab_state(saved.id);
            tab.answers.replace(saved.answers);
            tab.lost.replace(saved.holds);
        }
    }

    /// Writes what has changed. A reply waits for this, so that no ref in it can be given again.
    pub(crate) async fn save(&self) {
        let last_ref = self.refs.borrow().last;
        let tabs = self.tab_states().into_iter().filter_map(|tab| {
            let holds: BTreeSet<_> = tab.holds.borrow().union(&tab.lost.borrow()).cloned().collect();
            let answers = tab.answers.borrow().clone();
            (!holds.is_empty() || answers != DialogAnswers::default()).then_some(SavedTab {
                id: tab.id,
                answers,
                holds,
            })
        });
        let session =
            json!(Session { version: VERSION, last_ref, callers: self.callers.borrow().clone(), tabs: tabs.collect() });
        let (mut changed, mut erased) = (serde_json::Map::new(), Vec::new());
        for (token, document) in self.refs.borrow_mut().take_unsaved() {
            match document {
                Some(document) => drop(changed.insert(format!("{REFS_PREFIX}{token}"), json!(document))),
                None => erased.push(format!("{REFS_PREFIX}{token}")),
            }
        }
        let lasting = {
            let mut written = self.written.borrow_mut();
            if written.session != session {
                changed.insert(KEY.to_owned(), session.clone());
                written.session = session;
            }
            (last_ref > written.refs_reserved || written.stopped != self.stopped.get()).then(|| {
                (written.refs_reserved, written.stopped) = (last_ref + REF_BLOCK, self.stopped.get());
                Lasting { version: VERSION, refs_reserved: written.refs_reserved, stopped: written.stopped }
            })
        };
        // Full or missing storage costs only what a restart would have kept, so the call goes on.
        if !changed.is_empty() {
            self.browser.call("storage.session.set", json!([changed])).await.ok();
        }
        if !erased.is_empty() {
            self.browser.erase(Area::Session, &erased).await.ok();
        }
        if let Some(lasting) = lasting {
            self.browser.save(Area::Local, KEY, &lasting).await.ok();
        }
    }
}
