//! Answers `ui/handoff.ts` and `ui/phone.ts`.

use super::{Desk, Ending, Handoff, life, pairing, site_of, with_id};
use crate::Engine;
use crate::error::{Error, Result};
use crate::text::clip;
use serde::Deserialize;
use serde_json::{Value, json};
use std::rc::Rc;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Message {
    List,
    Open,
    Show { id: String },
    Done { id: String },
    Cancel { id: String },
    Phone,
    Pair,
    Forget,
}

pub async fn owner(engine: &Rc<Engine>, message: Value) -> std::result::Result<Value, String> {
    let message = Message::deserialize(message).map_err(|error| format!("Unknown message: {error}"))?;
    obey(engine, message).await.map_err(|error| error.message)
}

async fn obey(engine: &Rc<Engine>, message: Message) -> Result<Value> {
    match message {
        Message::List => {}
        Message::Open => life::show_page(engine, true).await?,
        Message::Show { id } => show(engine, &id).await?,
        Message::Done { id } => life::end(engine, &id, Ending::Done).await?,
        Message::Cancel { id } => life::end(engine, &id, Ending::Cancelled).await?,
        Message::Phone => return pairing::describe(engine).await,
        Message::Pair => return pairing::pair(engine).await,
        Message::Forget => return pairing::forget(engine).await,
    }
    let waiting: Vec<_> =
        Desk::of(engine).borrow().open().filter(|handoff| handoff.ending.is_none()).cloned().collect();
    Ok(futures::future::join_all(waiting.iter().map(|handoff| describe(engine, handoff))).await.into())
}

async fn describe(engine: &Engine, handoff: &Handoff) -> Value {
    let tab = engine.browser.tab(handoff.tabs.last().copied().unwrap_or(handoff.tab)).await.unwrap_or_default();
    json!({
        "id": handoff.id,
        "who": handoff.who,
        "via": if handoff.caller.starts_with("gateway:") { "gateway" } else { "local server" },
        "reason": handoff.reason,
        "site": site_of(&tab.url),
        "title": clip(&tab.title, 120),
        "expires": handoff.expires,
    })
}

async fn show(engine: &Engine, id: &str) -> Result<()> {
    let tab = with_id(engine, id).and_then(|handoff| handoff.tabs.last().copied());
    let tab = engine.browser.tab(tab.ok_or_else(|| Error::refused("That tab has closed."))?).await?;
    engine.browser.activate(tab.id).await?;
    engine.browser.call("windows.update", json!([tab.window_id, {"focused": true}])).await.ok();
    Ok(())
}
