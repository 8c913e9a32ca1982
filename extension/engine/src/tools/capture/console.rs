//! A tab's console messages and uncaught errors: from the debugger's events, or else drained from the page's probe.

use super::listing::{Filter, Ring, ViewAction, cleared, items_at, newest, number_at};
use super::mask::Mask;
use super::remote_object::{console_line, describe};
use crate::Engine;
use crate::browser::{Browser, FrameId};
use crate::driver::cdp::{self, Command, Event};
use crate::handoff::was_private;
use crate::page::frames::FRAME_ANSWER_MS;
use crate::page::types::DialogRecord;
use crate::state::tab::TabState;
use crate::tools::Observer;
use crate::tools::prelude::*;
use async_trait::async_trait;
use futures::{channel::oneshot, future::join_all};
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::rc::Rc;

const LONGEST_TEXT: usize = 2000;
const MESSAGES_LISTED: usize = 100;
const ERRORS_LISTED: usize = 50;
/// How long an action waits for the page to hand over its log.
const RESCUE_MS: u64 = 500;

/// Where a message or an error arose.
#[derive(Clone, Default)]
struct Source {
    page: String,
    frame: String,
}

impl Source {
    fn new(tab: &TabState, frame: &str) -> Self {
        Self { page: clip(&tab.navigation.borrow().url, 400), frame: clip(frame, 400) }
    }

    /// A frame with no origin could be any site's.
    fn is_open_to(&self, call: &Call) -> bool {
        !call.limits_sites()
            || (self.frame.starts_with("http") && call.may_see(&self.frame) && call.may_see(&self.page))
    }
}

#[derive(Deserialize)]
struct Message {
    #[serde(skip)]
    source: Source,
    #[serde(rename = "type")]
    kind: String,
    text: String,
    ts: u64,
}

#[derive(Deserialize)]
struct PageError {
    #[serde(skip)]
    source: Source,
    text: String,
    url: String,
    line: u64,
    column: u64,
    ts: u64,
}

#[derive(Deserialize)]
struct Drained {
    messages: Vec<Message>,
    errors: Vec<PageError>,
    dialogs: Vec<IgnoredAny>,
}

#[derive(Default)]
struct Log {
    messages: Ring<Message, 1000>,
    errors: Ring<PageError, 200>,
    latest: u64,
    /// A debugger that attaches is told the page's earlier messages, of which those up to this time are known.
    known_until: u64,
}

impl Log {
    fn is_news(&mut self, ts: u64) -> bool {
        self.latest = self.latest.max(ts);
        ts > self.known_until
    }

    fn add_message(&mut self, source: Source, kind: &str, text: &str, ts: u64) {
        if self.is_news(ts) {
            self.messages.push(Message { source, kind: kind.to_owned(), text: clip(text, LONGEST_TEXT), ts });
        }
    }

    fn add_exception(&mut self, source: Source, details: &Value, ts: u64) {
        let summary = text_at(details, "/text");
        let cause = details.get("exception").map_or_else(|| summary.to_owned(), describe);
        let text = if summary.contains("(in promise)") { format!("Unhandled rejection: {cause}") } else { cause };
        let place =
            details.pointer("/stackTrace/callFrames/0").filter(|_| details.get("url").is_none()).unwrap_or(details);
        let [line, column] = ["/lineNumber", "/columnNumber"]
            .map(|at| number_at(place, at).map_or(0, |zero_based| zero_based as u64 + 1));
        let url = clip(text_at(place, "/url"), LONGEST_TEXT);
        if self.is_news(ts) && !is_of_an_extension(&url) {
            self.errors.push(PageError { source, text: clip(&text, LONGEST_TEXT), url, line, column, ts });
        }
    }
}

/// The probe only passes the page's own calls on.
fn is_of_an_extension(script: &str) -> bool {
    script.starts_with("chrome-extension:") && !script.ends_with("/probe.js")
}

fn absorb(tab: &TabState, frame: &str, drained: Drained) {
    // An attached debugger has reported the same.
    if tab.attached.get() {
        return;
    }
    let log = tab.slots.get::<Log>();
    let mut log = log.borrow_mut();
    let times = drained.messages.iter().map(|message| message.ts).chain(drained.errors.iter().map(|error| error.ts));
    log.latest = times.fold(log.latest, u64::max);
    // The tab may be on its way to another page by now.
    let source = Source { page: String::new(), frame: clip(frame, 400) };
    drained.messages.into_iter().for_each(|message| log.messages.push(Message { source: source.clone(), ..message }));
    drained.errors.into_iter().for_each(|error| log.errors.push(PageError { source: source.clone(), ..error }));
}

/// Takes the log of a document that may be about to go. The receiver tells when that is done.
fn rescue(browser: &Browser, tab: &Rc<TabState>, frame: FrameId) -> oneshot::Receiver<()> {
    let (done, receiver) = oneshot::channel();
    let (asker, tab) = (browser.clone(), tab.clone());
    browser.spawn(async move {
        let request = json!({"op": "drainLogs", "args": {}, "instrument": *tab.answers.borrow()});
        let reply =
            asker.call("tabs.sendMessage", json!([tab.id, request, {"frameId": frame}])).await.unwrap_or_default();
        let reply: Value = serde_json::from_str(text_at(&reply, "")).unwrap_or_default();
        reply
            .get("ok")
            .and_then(|ok| Drained::deserialize(ok).ok())
            .into_iter()
            .for_each(|drained| absorb(&tab, text_at(&reply, "/origin"), drained));
        done.send(()).ok();
    });
    receiver
}

pub struct Recorder;

#[async_trait(?Send)]
impl Observer for Recorder {
    fn session_commands(&self, tab: &TabState, session: Option<&str>) -> Vec<Command> {
        if session.is_none() {
            let log = tab.slots.get::<Log>();
            let mut log = log.borrow_mut();
            log.known_until = log.latest;
        }
        vec![("Log.enable", json!({}))]
    }

    fn cdp_event(&self, engine: &Rc<Engine>, tab: &Rc<TabState>, Event { method, params, session }: &Event) {
        let is_logged = matches!(*method, "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded");
        if !is_logged || engine.check_document(&tab.navigation.borrow().url).is_err() {
            return;
        }
        let (log, params) = (tab.slots.get::<Log>(), params.get("entry").unwrap_or(params));
        let (mut log, text) = (log.borrow_mut(), |pointer| text_at(params, pointer));
        let ts = number_at(params, "/timestamp").unwrap_or_default() as u64;
        let context =
            number_at(params, "/executionContextId").or(number_at(params, "/exceptionDetails/executionContextId"));
        let origin = context.and_then(|id| cdp::origin_of_context(tab, *session, id as i64));
        let source = Source::new(tab, origin.as_deref().unwrap_or(text("/url")));
        match *method {
            "Runtime.exceptionThrown" => {
                log.add_exception(source, params.get("exceptionDetails").unwrap_or(params), ts)
            }
            // The browser's own complaints, as of CORS and CSP. Failed requests are for `network` to list.
            "Log.entryAdded" if text("/level") == "error" && text("/source") != "network" => {
                log.add_message(source, "error", &Mask::default().prose(text("/text")), ts);
            }
            "Log.entryAdded" => {}
            _ if text("/type") == "endGroup" || is_of_an_extension(text("/stackTrace/callFrames/0/url")) => {}
            _ => log.add_message(source, text("/type"), &console_line(items_at(params, "/args")), ts),
        }
    }

    fn browser_event(&self, engine: &Rc<Engine>, name: &str, args: &[Value]) {
        let Some(details) = args.first().filter(|_| name == "webNavigation.onBeforeNavigate") else { return };
        let [tab, frame] = ["tabId", "frameId"].map(|key| details.get(key).and_then(Value::as_i64));
        let tab = tab.and_then(|id| engine.known_tab(id)).filter(|tab| tab.instrumented.get() && !tab.attached.get());
        let (Some(tab), Some(leaving)) = (tab, frame) else { return };
        let engine = engine.clone();
        engine.browser.clone().spawn(async move {
            for frame in engine.browser.frames(tab.id).await.unwrap_or_default() {
                if (leaving == TOP_FRAME || frame.frame_id == leaving) && engine.check_document(&frame.url).is_ok() {
                    drop(rescue(&engine.browser, &tab, frame.frame_id));
                }
            }
        });
    }

    async fn before_acting(&self, tab: &Tab<'_>) {
        if tab.state.instrumented.get() && !tab.state.attached.get() {
            tab.browser.within(RESCUE_MS, rescue(tab.browser, &tab.state, TOP_FRAME)).await;
        }
    }
}

/// The tab meant, with its log up to date.
async fn logged_tab(call: &Call) -> Result<Tab<'_>> {
    let tab = call.tab_out_of_turn().await?;
    if tab.is_debugging() {
        return Ok(tab);
    }
    let frames = tab.frames().await?;
    let drain = async |frame: FrameId| {
        let address = frames.iter().find(|info| info.frame_id == frame).map_or("", |info| &info.url);
        let (doc, drained) = tab.ask::<Drained>(frame, "drainLogs", json!({})).await?;
        let had_dialogs = !drained.dialogs.is_empty();
        absorb(&tab.state, address, drained);
        // The log also has the dialogs that an action has reported already.
        if had_dialogs {
            tab.report_answered(&tab.ask_in::<Vec<DialogRecord>>(&doc, "takeDialogs", json!({})).await?);
        }
        Ok::<_, Error>(())
    };
    let inner = frames.iter().filter(|frame| frame.frame_id != TOP_FRAME);
    let inner = join_all(inner.map(|frame| tab.browser.within(FRAME_ANSWER_MS, drain(frame.frame_id))));
    if let (Err(error), _) = futures::join!(drain(TOP_FRAME), inner) {
        call.note(format!("The current page's log could not be read. {}", error.message));
    }
    Ok(tab)
}

fn in_time_order(mut rows: Vec<Value>) -> Vec<Value> {
    rows.sort_by_key(|row| row.get("ts").and_then(Value::as_u64));
    rows
}

args!(
    struct ConsoleArgs {
        action: ViewAction = ViewAction::View,
        filter: Option<String>,
        /// log, info, warning, error, debug
        types: Vec<String> = vec![],
        clear: bool = false,
    }
);

pub const CONSOLE: Tool = tool! {
    name: "console",
    about: "List the console messages of the tab's frames. Uncaught exceptions are in errors.",
    details: "Keeps 1,000 across navigations and lists the newest 100, each cut at 2,000 characters. `filter` is a case-blind substring. \
              `clear` empties the buffer after reading. With the debugger, the browser's own errors (CORS, CSP) are included. Without it, \
              what a page logs in its first moments, or just as it is left, can be missed.",
    effect: Reads, on: Tab, needs: [], run: console(ConsoleArgs),
};

async fn console(call: &Call, args: ConsoleArgs) -> Result<Output> {
    let tab = logged_tab(call).await?;
    let log = tab.state.slots.get::<Log>();
    if args.action == ViewAction::Clear {
        log.borrow_mut().messages = Ring::default();
        return Ok(cleared());
    }
    let (mask, filter) = (Mask::of(&tab).await, Filter::new(args.filter.as_deref()));
    let is_wanted = |kind: &str| {
        let names =
            |name: &String| name.eq_ignore_ascii_case(kind) || (kind == "warning" && name.eq_ignore_ascii_case("warn"));
        args.types.is_empty() || args.types.iter().any(names)
    };
    let messages = &mut log.borrow_mut().messages;
    let is_open =
        |message: &&Message| message.source.is_open_to(call) && !was_private(&call.engine, tab.id, message.ts);
    let rows = messages.items.iter().filter(is_open).filter(|message| is_wanted(&message.kind)).filter_map(|message| {
        let text = mask.passwords(&message.text);
        filter.admits(&[&text]).then(|| json!({"type": message.kind, "text": text, "ts": message.ts}))
    });
    let rows = newest(call, in_time_order(rows.collect()), MESSAGES_LISTED, messages.dropped);
    if args.clear {
        *messages = Ring::default();
    }
    let note = if tab.is_debugging() {
        "Untrusted page text."
    } else {
        "Untrusted page text. A page's first messages may be missing."
    };
    Ok(Output::json(json!({"count": rows.len(), "messages": rows, "note": note})))
}

args!(
    struct ErrorsArgs { action: ViewAction = ViewAction::View, filter: Option<String>, clear: bool = false }
);

pub const ERRORS: Tool = tool! {
    name: "errors",
    about: "List uncaught exceptions and unhandled rejections in the tab's frames.",
    details: "Keeps 200 across navigations and lists the newest 50. Lines and columns count from 1; 0 means unknown. `filter` is a case-blind \
              substring of the text or URL. `clear` empties the buffer after reading. Without the debugger, errors in a page's first moments, \
              or just as it is left, can be missed.",
    effect: Reads, on: Tab, needs: [], run: errors(ErrorsArgs),
};

async fn errors(call: &Call, args: ErrorsArgs) -> Result<Output> {
    let tab = logged_tab(call).await?;
    let log = tab.state.slots.get::<Log>();
    if args.action == ViewAction::Clear {
        log.borrow_mut().errors = Ring::default();
        return Ok(cleared());
    }
    let (mask, filter) = (Mask::of(&tab).await, Filter::new(args.filter.as_deref()));
    let errors = &mut log.borrow_mut().errors;
    let is_open = |error: &&PageError| error.source.is_open_to(call) && !was_private(&call.engine, tab.id, error.ts);
    let rows = errors.items.iter().filter(is_open).filter_map(|error| {
        let (text, url) = (mask.passwords(&error.text), clip(&mask.url(&error.url), 300));
        let row = || json!({"text": text, "url": url, "line": error.line, "column": error.column, "ts": error.ts});
        filter.admits(&[&text, &url]).then(row)
    });
    let rows = newest(call, in_time_order(rows.collect()), ERRORS_LISTED, errors.dropped);
    if args.clear {
        *errors = Ring::default();
    }
    Ok(Output::json(json!({"count": rows.len(), "errors": rows})))
}
