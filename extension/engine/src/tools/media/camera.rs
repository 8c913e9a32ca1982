//! Feeds tabs' screencasts to the recordings. The offscreen document keeps those; the engine has only a copy of their state.

use super::{delivery, offscreen};
use crate::Engine;
use crate::browser::TabId;
use crate::driver::cdp::{self, Event};
use crate::state::tab::TabState;
use crate::sync::{Queue, Turn};
use crate::tools::Observer;
use crate::tools::prelude::*;
use async_trait::async_trait;
use serde::Deserialize;
use std::rc::Rc;

const HOLD: &str = "recording";
/// 25 frames a second.
const FRAME_MS: u64 = 40;
const QUALITY: u8 = 80;
const SUPERVISE_MS: u64 = 2000;
/// A dialog or a busy page must not keep a recording from ending.
const CLOSING_MS: u64 = 5000;
/// A recording that ended by itself waits this long for its owner, and then goes to the downloads.
const UNCLAIMED_MS: u64 = 10 * 60_000;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recording {
    pub owner: String,
    pub mode: String,
    pub filename: String,
    pub save_as: bool,
    pub include_audio: bool,
    pub tab: Option<TabId>,
    pub has_sound: bool,
    pub has_live_sound: bool,
    pub running: bool,
    /// Why it ended by itself.
    pub cause: Option<String>,
    pub frames: u64,
    pub bytes: u64,
    pub elapsed_ms: u64,
    pub speech_left_ms: u64,
    ms_since_end: u64,
}

#[derive(Default)]
struct Studio {
    recordings: Vec<Recording>,
    /// Whether this service worker has asked for them yet.
    known: bool,
    supervised: bool,
    /// Held while screencasts and recordings may disagree.
    queue: Rc<Queue>,
}

#[derive(Default)]
struct Feed {
    /// The newest frame that has not been sent. Older ones are dropped when the encoder falls behind.
    waiting: Option<String>,
    sending: bool,
    /// The tab shows a page that agents may not see.
    off_limits: bool,
}

pub async fn turn(engine: &Engine) -> Turn {
    let queue = engine.slots.get::<Studio>().borrow().queue.clone();
    queue.turn().await
}

fn any_running(engine: &Engine, test: impl Fn(&Recording) -> bool) -> bool {
    engine.slots.get::<Studio>().borrow().recordings.iter().any(|recording| recording.running && test(recording))
}

/// Whether a recording would show what this caller does in this tab.
pub fn is_watching(engine: &Engine, caller: &str, tab: TabId) -> bool {
    any_running(engine, |recording| recording.owner == caller || recording.tab == Some(tab))
}

pub async fn refresh(engine: &Rc<Engine>) -> Vec<Recording> {
    let listed = offscreen::ask_if_open::<Vec<Recording>>(engine, "list", &json!({})).await;
    let recordings = listed.ok().flatten().unwrap_or_default();
    let studio = engine.slots.get::<Studio>();
    studio.borrow_mut().recordings.clone_from(&recordings);
    studio.borrow_mut().known = true;
    if !recordings.is_empty() {
        supervise(engine);
    }
    recordings
}

pub async fn own_recording(call: &Call) -> Option<Recording> {
    refresh(&call.engine).await.into_iter().find(|recording| recording.owner == call.caller.key)
}

fn is_rolling(tab: &TabState) -> bool {
    tab.holds.borrow().contains(HOLD)
}

/// Starts a tab's screencast, and gives its present picture: a still page would send none.
pub async fn roll(tab: &Tab<'_>) -> Result<String> {
    tab.check_whole_page().await?;
    if !is_rolling(&tab.state) {
        let screencast = json!({"format": "jpeg", "quality": QUALITY, "maxWidth": 1920, "maxHeight": 1080});
        tab.cdp("Page.startScreencast", screencast).await?;
        tab.state.holds.borrow_mut().insert(HOLD.into());
        supervise(&tab.call.engine);
    }
    let picture = tab.cdp("Page.captureScreenshot", json!({"format": "jpeg", "quality": QUALITY})).await?;
    tab.whereabouts().await?;
    Ok(text_at(&picture, "/data").to_owned())
}

/// Films how a tab looks now, which the screencast may not have sent yet.
pub async fn closing_shot(engine: &Engine, tab: Option<TabId>) {
    let tab = tab.and_then(|id| engine.known_tab(id)).filter(|tab| is_rolling(tab) && tab.dialog.borrow().is_none());
    let Some(tab) = tab else { return };
    let params = json!({"format": "jpeg", "quality": QUALITY});
    let capture = cdp::send(&engine.browser, tab.id, None, "Page.captureScreenshot", params);
    let feed = tab.debugger_slots.get::<Feed>();
    if let Some(Ok(picture)) = engine.browser.within(CLOSING_MS, capture).await
        && !feed.borrow().off_limits
    {
        feed.borrow_mut().waiting = None;
        send_frame(engine, tab.id, text_at(&picture, "/data")).await;
    }
}

/// Ends the recordings that would go on without the debugger: of a window or screen, or with this tab's sound.
pub async fn end_live_recordings(engine: &Engine, tab: Option<TabId>) {
    offscreen::ask_if_open::<Value>(engine, "endLive", &json!({"tab": tab})).await.ok();
}

/// Stops the screencasts that no recording needs.
pub async fn tidy(engine: &Rc<Engine>) -> Vec<Recording> {
    let _turn = turn(engine).await;
    let recordings = refresh(engine).await;
    for tab in engine.tab_states() {
        if !any_running(engine, |recording| recording.tab == Some(tab.id)) && tab.holds.borrow_mut().remove(HOLD) {
            let stop = cdp::send(&engine.browser, tab.id, None, "Page.stopScreencast", json!({}));
            engine.browser.within(CLOSING_MS, stop).await;
        }
    }
    recordings
}

/// Looks after recordings that end by themselves, for as long as there are any.
fn supervise(engine: &Rc<Engine>) {
    let studio = engine.slots.get::<Studio>();
    if std::mem::replace(&mut studio.borrow_mut().supervised, true) {
        return;
    }
    let engine = engine.clone();
    engine.browser.clone().spawn(async move {
        loop {
            engine.browser.sleep(SUPERVISE_MS).await;
            let recordings = tidy(&engine).await;
            if recordings.is_empty() {
                break;
            }
            for unclaimed in recordings.iter().filter(|recording| recording.ms_since_end >= UNCLAIMED_MS) {
                delivery::rescue(&engine, &unclaimed.owner).await;
            }
        }
        studio.borrow_mut().supervised = false;
    });
}

async fn send_frame(engine: &Engine, tab: TabId, jpeg: &str) {
    offscreen::ask_if_open::<Value>(engine, "frame", &json!({"tab": tab, "jpeg": jpeg})).await.ok();
}

fn forward(engine: &Rc<Engine>, tab: &TabState, jpeg: &str) {
    let feed = tab.debugger_slots.get::<Feed>();
    if feed.borrow().off_limits {
        return;
    }
    feed.borrow_mut().waiting = Some(jpeg.to_owned());
    if std::mem::replace(&mut feed.borrow_mut().sending, true) {
        return;
    }
    let (engine, id) = (engine.clone(), tab.id);
    engine.browser.clone().spawn(async move {
        let next = || feed.borrow_mut().waiting.take();
        while let Some(jpeg) = next() {
            futures::join!(send_frame(&engine, id, &jpeg), engine.browser.sleep(FRAME_MS));
        }
        feed.borrow_mut().sending = false;
    });
}

pub struct Camera;

#[async_trait(?Send)]
impl Observer for Camera {
    fn cdp_event(&self, engine: &Rc<Engine>, tab: &Rc<TabState>, event: &Event) {
        match event.method {
            "Page.screencastFrame" if is_rolling(tab) => forward(engine, tab, text_at(event.params, "/data")),
            "Page.frameNavigated" => {
                let address = event.params.pointer("/frame/unreachableUrl").or(event.params.pointer("/frame/url"));
                let address = address.and_then(Value::as_str).unwrap_or_default();
                let is_barred = !crate::policy::is_open_to_drivers(engine, tab, address);
                let feed = tab.debugger_slots.get::<Feed>();
                if event.session.is_none() && event.params.pointer("/frame/parentId").is_none() {
                    feed.borrow_mut().off_limits = is_barred || engine.check_document(address).is_err();
                } else {
                    feed.borrow_mut().off_limits |= is_barred;
                }
            }
            _ => {}
        }
    }

    fn browser_event(&self, engine: &Rc<Engine>, name: &str, args: &[Value]) {
        if let ("tabs.onRemoved", Some(id)) = (name, args.first().and_then(Value::as_i64))
            && any_running(engine, |recording| recording.tab == Some(id))
        {
            let engine = engine.clone();
            engine.browser.clone().spawn(async move {
                offscreen::ask_if_open::<Value>(&engine, "tabClosed", &json!({"tab": id})).await.ok();
            });
        }
    }

    /// What was filmed is kept, as when a recording ends by itself.
    async fn stopped(&self, engine: &Rc<Engine>) {
        for op in ["endAll", "hush"] {
            offscreen::ask_if_open::<Value>(engine, op, &json!({})).await.ok();
        }
        refresh(engine).await;
    }

    /// A screencast ends with its debugger session or service worker. The recording goes on, so this takes it up again.
    async fn before_acting(&self, tab: &Tab<'_>) {
        let engine = &tab.call.engine;
        if !tab.is_debugging() {
            return;
        }
        if !engine.slots.get::<Studio>().borrow().known {
            refresh(engine).await;
        }
        if any_running(engine, |recording| recording.tab == Some(tab.id))
            && !is_rolling(&tab.state)
            && let Ok(jpeg) = roll(tab).await
        {
            send_frame(engine, tab.id, &jpeg).await;
            tab.call.note("The recording of this tab had been interrupted, and has resumed.");
        }
    }
}
