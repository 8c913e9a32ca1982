//! Messages to the offscreen document (`extension/ui/offscreen.ts`), which records and speaks.

use crate::Engine;
use crate::browser::parse;
use crate::sync::Queue;
use crate::tools::prelude::*;
use serde::de::DeserializeOwned;
use std::rc::Rc;

/// A browser allows one such document, so two calls must not both create it.
#[derive(Default)]
struct Opening(Rc<Queue>);

/// Gives nothing when there is no document.
pub async fn ask_if_open<T: DeserializeOwned>(engine: &Engine, op: &str, args: &Value) -> Result<Option<T>> {
    let message = json!([{"target": "offscreen", "op": op, "args": args}]);
    let mut reply = engine.browser.call("runtime.sendMessage", message).await.unwrap_or_default();
    if let Some(why) = reply.get("error").and_then(Value::as_str) {
        return Err(Error::refused(why));
    }
    reply.get_mut("ok").map(|answer| parse("The offscreen document", answer.take())).transpose()
}

pub async fn ask<T: DeserializeOwned>(engine: &Engine, op: &str, args: Value) -> Result<T> {
    if let Some(answer) = ask_if_open(engine, op, &args).await? {
        return Ok(answer);
    }
    open(engine).await?;
    ask_if_open(engine, op, &args).await?.ok_or_else(|| Error::refused("The offscreen document did not answer."))
}

async fn open(engine: &Engine) -> Result<()> {
    let queue = engine.slots.get::<Opening>().borrow().0.clone();
    let _turn = queue.turn().await;
    let document = json!({
        "url": "offscreen.html",
        "reasons": ["BLOBS", "DISPLAY_MEDIA", "USER_MEDIA"],
        "justification": "Encodes the recordings and speaks the narration that an agent asks for.",
    });
    match engine.browser.call("offscreen.createDocument", json!([document])).await {
        Err(error) if !error.message.contains("single offscreen") => Err(error),
        _ => Ok(()),
    }
}
