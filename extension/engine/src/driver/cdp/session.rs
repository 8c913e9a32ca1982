//! Attaching the debugger to a tab and its cross-site frames, and following what it reports.

use super::{input, listeners, script};
use crate::browser::{Browser, TabId, text_at};
use crate::error::{Error, Kind, Result};
use crate::state::tab::{Dialog, TabState};
use crate::{Engine, tools};
use futures::future::join_all;
use serde_json::{Value, json};
use std::rc::Rc;

/// A page that hangs answers no command, which must not keep it from being reloaded or closed.
const SET_UP_MS: u64 = 2000;

/// A method and its parameters.
pub type Command = (&'static str, Value);

pub struct Event<'a> {
    /// Absent for the tab's own session.
    pub session: Option<&'a str>,
    pub method: &'a str,
    pub params: &'a Value,
}

/// The sessions of cross-site frames.
#[derive(Default)]
struct Children(Vec<String>);

/// The tab's own session, then those of its cross-site frames.
pub fn sessions(tab: &TabState) -> Vec<Option<String>> {
    let children = tab.debugger_slots.get::<Children>();
    std::iter::once(None).chain(children.borrow().0.iter().cloned().map(Some)).collect()
}

/// Sends one command, with no time limit. Tools use `Tab::cdp` unless the page may be held by a dialog.
pub async fn send(browser: &Browser, tab: TabId, session: Option<&str>, method: &str, params: Value) -> Result<Value> {
    let target = session.map_or_else(|| json!({"tabId": tab}), |session| json!({"tabId": tab, "sessionId": session}));
    browser.call("debugger.sendCommand", json!([target, method, params])).await.map_err(|error| {
        // The protocol's own errors come as JSON.
        let inner =
            serde_json::from_str::<Value>(&error.message).ok().map(|inner| text_at(&inner, "/message").to_owned());
        match inner.unwrap_or(error.message) {
            why if why.contains("not attached") || why.contains("Cannot access") => {
                Error::new(Kind::Detached, format!("The debugger is not attached: {why}"))
            }
            why if why.contains("Detached while") || why.contains("navigated or closed") => Error::new(
                Kind::Unloaded,
                format!("The page or the debugger went away during {method}, so its outcome is unknown."),
            ),
            why => Error::refused(format!("{method} failed: {why}")),
        }
    })
}

/// Fails if the debugger has been put out again.
async fn set_up(engine: &Engine, tab: &TabState, session: Option<&str>) -> Result<()> {
    let frames =
        json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "iframe"}]});
    let mut commands: Vec<Command> = vec![
        ("Page.enable", json!({})),
        ("Runtime.enable", json!({})),
        ("Network.enable", json!({"maxTotalBufferSize": 64 << 20, "maxResourceBufferSize": 16 << 20})),
        ("Target.setAutoAttach", frames),
    ];
    if session.is_none() {
        // Without it, a tab in the background draws nothing and takes seconds over a mouse move.
        commands.push(("Emulation.setFocusEmulationEnabled", json!({"enabled": true})));
        commands.push(("Inspector.enable", json!({})));
    }
    commands.extend(tools::observers().flat_map(|observer| observer.session_commands(tab, session)));
    commands.extend(session.map(|_| ("Runtime.runIfWaitingForDebugger", json!({}))));
    let sent =
        join_all(commands.into_iter().map(|(method, params)| send(&engine.browser, tab.id, session, method, params)));
    let answers = engine.browser.within(SET_UP_MS, sent).await;
    if answers.is_none() && session.is_none() {
        tab.unresponsive.set(true);
    }
    let mut errors = answers.into_iter().flatten().filter_map(Result::err);
    errors.find(|error| error.kind == Kind::Detached).map_or(Ok(()), Err)
}

fn refusal(error: Error) -> Error {
    match error.message.contains("different extension") {
        true => Error::refused("another extension has a frame in this tab"),
        false => error.reword(str::to_owned),
    }
}

pub async fn attach(engine: &Engine, tab: &TabState) -> Result<()> {
    let _turn = tab.attaching.turn().await;
    crate::handoff::check(engine, tab.id)?;
    if tab.attached.get() {
        return Ok(());
    }
    let attach = || engine.browser.call("debugger.attach", json!([{"tabId": tab.id}, "1.3"]));
    let mut attached = attach().await;
    // An attachment outlives the service worker that made it.
    if attached.as_ref().is_err_and(|error| error.message.contains("already attached")) {
        engine.browser.call("debugger.detach", json!([{"tabId": tab.id}])).await.ok();
        attached = attach().await;
    }
    attached.map_err(refusal)?;
    tab.attached.set(true);
    // The news that the debugger was put out can overtake the news that it was let in.
    set_up(engine, tab, None).await.inspect_err(|_| engine.debugger_detached(tab)).map_err(refusal)
}

pub async fn detach(engine: &Engine, tab: &TabState) {
    let _turn = tab.attaching.turn().await;
    if tab.attached.get() {
        engine.debugger_detached(tab);
        engine.browser.call("debugger.detach", json!([{"tabId": tab.id}])).await.ok();
    }
}

pub fn on_event(engine: &Rc<Engine>, tab: &Rc<TabState>, event: &Event) {
    let text = |pointer| text_at(event.params, pointer);
    match event.method {
        "Target.attachedToTarget" => {
            let (engine, tab, child) = (engine.clone(), tab.clone(), text("/sessionId").to_owned());
            tab.debugger_slots.get::<Children>().borrow_mut().0.push(child.clone());
            engine.browser.clone().spawn(async move { drop(set_up(&engine, &tab, Some(&child)).await) });
        }
        "Target.detachedFromTarget" => {
            tab.debugger_slots.get::<Children>().borrow_mut().0.retain(|child| child != text("/sessionId"));
            script::forget_session(tab, Some(text("/sessionId")));
        }
        "Page.javascriptDialogOpening" => {
            let is_barred = !crate::policy::is_open_to_drivers(engine, tab, text("/url"));
            let [message, default_prompt] =
                ["/message", "/defaultPrompt"].map(|pointer| if is_barred { "" } else { text(pointer) }.to_owned());
            tab.dialog.replace(Some(Dialog { kind: text("/type").to_owned(), message, default_prompt, is_barred }));
            tab.changed.raise();
        }
        "Page.javascriptDialogClosed" => {
            tab.dialog.take();
            tab.changed.raise();
        }
        "Inspector.targetCrashed" | "Inspector.targetReloadedAfterCrash" if event.session.is_none() => {
            tab.crashed.set(event.method == "Inspector.targetCrashed");
            tab.changed.raise();
        }
        "Page.downloadWillBegin" => engine.download_from(tab, text("/url"), text("/suggestedFilename")),
        "Page.screencastFrame" => {
            let (browser, id, ack) =
                (engine.browser.clone(), tab.id, json!({"sessionId": event.params.get("sessionId")}));
            engine.browser.spawn(async move { drop(send(&browser, id, None, "Page.screencastFrameAck", ack).await) });
        }
        "Page.frameNavigated" => {
            listeners::forget(tab);
            if event.session.is_none() && event.params.pointer("/frame/parentId").is_none() {
                tab.requests.borrow_mut().clear();
            }
        }
        "Network.requestWillBeSent" if matches!(text("/type"), "XHR" | "Fetch" | "Script") => {
            tab.requests.borrow_mut().start(text("/requestId"), text("/request/url"), tab.acting.get() > 0);
        }
        // A reply that the page never reads never finishes, and a stream is not meant to.
        "Network.responseReceived" if text("/response/mimeType") == "text/event-stream" || text("/type") == "Fetch" => {
            tab.requests.borrow_mut().finish(text("/requestId"));
        }
        "Network.loadingFinished" | "Network.loadingFailed" => tab.requests.borrow_mut().finish(text("/requestId")),
        "Input.dragIntercepted" => input::drag_began(tab, event.params),
        _ => script::follow_contexts(tab, event),
    }
    if !crate::handoff::is_locked(engine, tab.id) {
        tools::observers().for_each(|observer| observer.cdp_event(engine, tab, event));
    }
}
