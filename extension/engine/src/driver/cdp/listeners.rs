//! Finds the elements that have click listeners, which no script can see, and marks them for the page script.

use super::session::{send, sessions};
use crate::error::{Kind, Result};
use crate::page::frames::FRAME_ANSWER_MS;
use crate::state::tab::TabState;
use crate::tab::{ANSWER_MS, Tab};
use futures::future::join_all;
use serde_json::{Value, json};
use std::collections::HashSet;

const PRESSES: [&str; 6] = ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];
const MARK: &str = "function () { this.dispatchEvent(new Event('browser-mcp-listener', {composed: true})) }";
/// Each costs two commands. A page with more has the rest marked by its next snapshots.
const MOST_AT_ONCE: usize = 500;

/// The nodes that have been marked, by session.
#[derive(Default)]
struct Marked(HashSet<(Option<String>, i64)>);

/// A new renderer numbers its nodes afresh.
pub fn forget(tab: &TabState) {
    tab.debugger_slots.get::<Marked>().take();
}

/// A page can be read without the marks, so the only error is that the debugger has gone.
pub async fn mark(tab: &Tab<'_>) -> Result<()> {
    let each =
        sessions(&tab.state).into_iter().map(|session| tab.browser.within(FRAME_ANSWER_MS, mark_in(tab, session)));
    let answers = tab.guarded(ANSWER_MS, async { Ok(join_all(each).await) }).await.unwrap_or_default();
    let of_tab = answers.into_iter().next().flatten().and_then(Result::err);
    of_tab.filter(|error| error.kind == Kind::Detached).map_or(Ok(()), Err)
}

async fn mark_in(tab: &Tab<'_>, session: Option<String>) -> Result<()> {
    let command = |method, params| send(tab.browser, tab.id, session.as_deref(), method, params);
    // Without an object group, the debugger does not describe each handler.
    let document = command("Runtime.evaluate", json!({"expression": "document"})).await?;
    let document = document.pointer("/result/objectId");
    let (found, _) = futures::join!(
        command("DOMDebugger.getEventListeners", json!({"objectId": document, "depth": -1, "pierce": true})),
        command("Runtime.releaseObject", json!({"objectId": document})),
    );
    let (found, marked) = (found?, tab.state.debugger_slots.get::<Marked>());
    let listeners = found.get("listeners").and_then(Value::as_array).into_iter().flatten();
    let pressed = listeners.filter(|listener| PRESSES.contains(&crate::browser::text_at(listener, "/type")));
    let nodes = pressed.filter_map(|listener| listener.get("backendNodeId")?.as_i64());
    let new: Vec<_> =
        nodes.filter(|node| marked.borrow_mut().0.insert((session.clone(), *node))).take(MOST_AT_ONCE).collect();
    if new.is_empty() {
        return Ok(());
    }
    let mark = async |node: i64| {
        let resolved = command("DOM.resolveNode", json!({"backendNodeId": node, "objectGroup": "listeners"})).await?;
        command(
            "Runtime.callFunctionOn",
            json!({"objectId": resolved.pointer("/object/objectId"), "functionDeclaration": MARK}),
        )
        .await
    };
    join_all(new.into_iter().map(mark)).await;
    command("Runtime.releaseObjectGroup", json!({"objectGroup": "listeners"})).await.map(drop)
}
