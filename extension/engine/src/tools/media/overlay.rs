//! Drawing over a page: highlights and captions, and clearing up when a tab goes back to the person.

use crate::Engine;
use crate::state::tab::TabState;
use crate::tools::Observer;
use crate::tools::prelude::*;
use serde::Deserialize;
use std::rc::Rc;

const MAX_DURATION_MS: u64 = 3_600_000;
const MAX_TEXT_CHARS: usize = 2000;

choice!(
    pub enum Position {
        Bottom = "bottom",
        Top = "top",
    }
);

/// What a tab has been given to show.
#[derive(Default)]
struct Drawn {
    will_be_cleared: bool,
    caption: Option<Caption>,
}

#[derive(Clone)]
struct Caption {
    text: String,
    position: Position,
    until: Option<u64>,
}

#[derive(Deserialize)]
pub struct Showing {
    pub shapes: usize,
    caption: Option<String>,
}

pub fn checked_text(text: Option<String>) -> Result<String> {
    let text = required(text.filter(|text| !text.trim().is_empty()), "text")?;
    if text.chars().count() > MAX_TEXT_CHARS {
        refuse!("`text` is over the limit of {MAX_TEXT_CHARS} characters.");
    }
    Ok(text)
}

fn check_duration(name: &str, ms: u64) -> Result<()> {
    if ms > MAX_DURATION_MS {
        refuse!("`{name}` is in milliseconds, and at most an hour. 0 keeps it until it is cleared.");
    }
    Ok(())
}

/// Has all drawings go when the tab falls idle or the person stops the agents.
fn clear_on_release(tab: &Tab<'_>) {
    let drawn = tab.state.slots.get::<Drawn>();
    if std::mem::replace(&mut drawn.borrow_mut().will_be_cleared, true) {
        return;
    }
    let (browser, state) = (tab.browser.clone(), tab.state.clone());
    tab.browser.spawn(async move {
        state.changed.until(|| (state.closed.get() || state.driven_by.borrow().is_none()).then_some(())).await;
        drawn.take();
        browser.call("tabs.sendMessage", json!([state.id, {"op": "clearOverlay", "args": {}}])).await.ok();
    });
}

/// Runs a drawing operation in the top frame.
pub async fn draw(tab: &Tab<'_>, op: &str, args: Value) -> Result<()> {
    clear_on_release(tab);
    tab.ask::<()>(TOP_FRAME, op, args).await.map(drop)
}

pub async fn erase(tab: &Tab<'_>, layer: &str) -> Result<()> {
    tab.ask::<()>(TOP_FRAME, "clearOverlay", json!({"layers": [layer]})).await.map(drop)
}

pub async fn showing(tab: &Tab<'_>) -> Result<Showing> {
    Ok(tab.ask(TOP_FRAME, "overlayStatus", json!({})).await?.1)
}

/// Shows a caption for `ms`, or with 0 until it is cleared.
pub async fn show_caption(tab: &Tab<'_>, text: &str, position: Position, ms: u64) -> Result<()> {
    draw(tab, "caption", json!({"text": text, "position": position, "ms": ms})).await?;
    let caption = Caption { text: text.to_owned(), position, until: (ms > 0).then(|| tab.browser.now() + ms) };
    tab.state.slots.get::<Drawn>().borrow_mut().caption = Some(caption);
    Ok(())
}

pub async fn clear_caption(tab: &Tab<'_>) -> Result<()> {
    tab.state.slots.get::<Drawn>().borrow_mut().caption = None;
    erase(tab, "caption").await
}

/// Carries a tab's caption over to each new page.
pub struct Captions;

impl Observer for Captions {
    fn browser_event(&self, engine: &Rc<Engine>, name: &str, args: &[Value]) {
        // A page that comes back from the history reports only the second.
        let ("webNavigation.onDOMContentLoaded" | "webNavigation.onCompleted", [details]) = (name, args) else {
            return;
        };
        let number = |key: &str| details.get(key).and_then(Value::as_i64);
        if let Some(tab) = number("tabId").and_then(|id| engine.known_tab(id))
            && number("frameId") == Some(TOP_FRAME)
            && !crate::handoff::is_locked(engine, tab.id)
            && caption_request(&tab, engine.browser.now()).is_some()
            && engine.check_document(text_at(details, "/url")).is_ok()
        {
            let browser = engine.browser.clone();
            engine.browser.spawn(async move {
                let script = json!({"target": {"tabId": tab.id}, "files": ["/page.js"], "injectImmediately": true});
                browser.call("scripting.executeScript", json!([script])).await.ok();
                if let Some(request) = caption_request(&tab, browser.now()) {
                    browser.call("tabs.sendMessage", json!([tab.id, request, {"frameId": TOP_FRAME}])).await.ok();
                }
            });
        }
    }
}

fn caption_request(tab: &TabState, now: u64) -> Option<Value> {
    let Caption { text, position, until } = tab.slots.get::<Drawn>().borrow().caption.clone()?;
    let ms = match until {
        Some(until) => until.checked_sub(now)?.max(1),
        None => 0,
    };
    let instrument = tab.instrumented.get().then(|| tab.answers.borrow().clone());
    Some(json!({"op": "caption", "args": {"text": text, "position": position, "ms": ms}, "instrument": instrument}))
}

args!(
    struct HighlightArgs { r#ref: Option<String>, selector: Option<String>, duration: u64 = 2000 }
);

pub const HIGHLIGHT: Tool = tool! {
    name: "highlight",
    about: "Scroll to an element and frame it for duration ms, to show it to the person.",
    details: "The frame follows the element. A `duration` of 0 keeps it until `paint` `clear`; the most is an hour.",
    effect: Adjusts, on: Tab, needs: [], run: highlight(HighlightArgs),
};

async fn highlight(call: &Call, args: HighlightArgs) -> Result<Output> {
    let target = Target::required(args.r#ref, args.selector)?;
    check_duration("duration", args.duration)?;
    let tab = call.tab().await?;
    clear_on_release(&tab);
    tab.when_ready(&target, async |element| {
        tab.reveal(element).await?;
        tab.ask_about::<()>(element, "highlight", json!({"ms": args.duration})).await
    })
    .await?;
    Ok(Output::json(json!({"highlighted": true, "tab_id": tab.id})))
}

choice!(
    enum TranscriptAction {
        Show = "show",
        Clear = "clear",
        Status = "status",
    }
);
args!(
    struct TranscriptArgs {
    action: Option<TranscriptAction>,
    text: Option<String>,
    duration_ms: u64 = 0,
    position: Position = Position::Bottom,
}
);

pub const TRANSCRIPT: Tool = tool! {
    name: "transcript",
    about: "Show a caption over the page, for the person, screenshots and recordings. It stays until cleared, or for duration_ms.",
    details: "The default action is `show` when there is `text`, and otherwise `status`. A caption replaces the one before, stays through \
              navigations, and holds at most 2,000 characters.",
    effect: Adjusts, on: Tab, needs: [], run: transcript(TranscriptArgs),
};

async fn transcript(call: &Call, args: TranscriptArgs) -> Result<Output> {
    let implied = if args.text.is_some() { TranscriptAction::Show } else { TranscriptAction::Status };
    let tab = call.tab().await?;
    Ok(Output::json(match args.action.unwrap_or(implied) {
        TranscriptAction::Show => {
            check_duration("duration_ms", args.duration_ms)?;
            show_caption(&tab, &checked_text(args.text)?, args.position, args.duration_ms).await?;
            json!({"ok": true, "shown": true, "duration_ms": args.duration_ms, "tab_id": tab.id})
        }
        TranscriptAction::Clear => {
            clear_caption(&tab).await?;
            json!({"ok": true, "cleared": true, "tab_id": tab.id})
        }
        TranscriptAction::Status => {
            let text = showing(&tab).await?.caption;
            json!({"ok": true, "showing": text.is_some(), "text": text.unwrap_or_default(), "tab_id": tab.id})
        }
    }))
}
