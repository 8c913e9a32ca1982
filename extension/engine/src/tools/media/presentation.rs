//! The gliding cursor and paced typing, which let a viewer follow what an agent does.

use super::{camera, overlay};
use crate::browser::TabId;
use crate::page::types::Point;
use crate::tools::Observer;
use crate::tools::prelude::*;
use async_trait::async_trait;
use std::collections::{BTreeMap, BTreeSet};

const KEY_PAUSE_MS: u64 = 55;
/// Longer text is typed faster, so that its pauses take no more than this.
const TYPING_MS: u64 = 4000;
/// Past this, text goes in as it does with no viewer.
const PACED_CHARACTERS: usize = 300;
/// A busy page must not hold up the end of a presentation.
const HIDE_MS: u64 = 1000;

#[derive(Default)]
struct Presentation {
    /// The callers who asked for it.
    callers: BTreeSet<String>,
    /// The tabs that show a cursor, and whose it is.
    cursors: BTreeMap<TabId, String>,
}

pub fn switch(call: &Call, on: bool) {
    let presentation = call.engine.slots.get::<Presentation>();
    let callers = &mut presentation.borrow_mut().callers;
    match on {
        true => callers.insert(call.caller.key.clone()),
        false => callers.remove(&call.caller.key),
    };
}

pub fn is_on(tab: &Tab<'_>) -> bool {
    let (engine, key) = (&tab.call.engine, &tab.call.caller.key);
    engine.slots.get::<Presentation>().borrow().callers.contains(key) || camera::is_watching(engine, key, tab.id)
}

/// The pause after each key, when `text` is to be typed for a viewer.
pub fn key_pause(tab: &Tab<'_>, text: &str) -> Option<u64> {
    let length = text.chars().count();
    let is_paced = (1..=PACED_CHARACTERS).contains(&length) && !text.contains(char::is_control) && is_on(tab);
    is_paced.then(|| KEY_PAUSE_MS.min(TYPING_MS / length as u64))
}

/// Takes the caller's cursor off every tab.
pub async fn hide_cursors(call: &Call) {
    let presentation = call.engine.slots.get::<Presentation>();
    let own = |_: &TabId, owner: &mut String| *owner == call.caller.key;
    let tabs: Vec<_> = presentation.borrow_mut().cursors.extract_if(.., own).map(|(tab, _)| tab).collect();
    let hide = tabs.into_iter().filter_map(|id| call.engine.known_tab(id)).map(|tab| {
        let instrument = tab.instrumented.get().then(|| tab.answers.borrow().clone());
        let request = json!({"op": "clearOverlay", "args": {"layers": ["cursor"]}, "instrument": instrument});
        call.browser.call("tabs.sendMessage", json!([tab.id, request, {"frameId": TOP_FRAME}]))
    });
    call.browser.within(HIDE_MS, futures::future::join_all(hide)).await;
}

pub struct Cursor;

#[async_trait(?Send)]
impl Observer for Cursor {
    async fn before_pointing(&self, tab: &Tab<'_>, to: Point) {
        if !is_on(tab) {
            return;
        }
        let from = tab.state.pointer.get().unwrap_or_default();
        let ms = ((to.x - from.x).hypot(to.y - from.y).sqrt() * 20.0).min(600.0) as u64;
        tab.call.engine.slots.get::<Presentation>().borrow_mut().cursors.insert(tab.id, tab.call.caller.key.clone());
        if overlay::draw(tab, "cursor", json!({"from": from, "to": to, "ms": ms})).await.is_ok() {
            tab.browser.sleep(ms).await;
        }
    }
}
